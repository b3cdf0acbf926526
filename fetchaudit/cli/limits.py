"""The limits that can fail a build, such as `--max-bad-pages`."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
import typer

from fetchaudit.cli.terminal import ExitCode, warn
from fetchaudit.model.enums import State
from fetchaudit.model.tables import pages_of
from fetchaudit.render.summary import missing_claim
from fetchaudit.render.text import count
from fetchaudit.store.audit import Audit
from fetchaudit.views.figures import Figures, bad_page_percent, garbage_percent
from fetchaudit.views.window import Window

_MOST_NAMED = 3


@dataclass(frozen=True)
class Limits:
    """The limits that the user set. Pages that are marked as known count in none of them."""

    max_garbage: float | None
    max_bad_pages: float | None
    max_missing_hosts: int | None
    max_poisoned: int | None
    max_suspect: int | None
    min_fetches: int | None
    strict: bool

    def enforce(self, figures: Figures, whole: Audit, window: Window) -> None:
        """Exit 1 if a limit is exceeded, or cannot be shown to hold."""
        breaches = [*self._shares(whole, window), *self._counts(figures), *self._unread_logs(figures, window)]
        for message in (*self._blind_spots(figures), *breaches):
            warn(f"fetchaudit: {message}")
        if breaches:
            raise typer.Exit(ExitCode.LIMIT_EXCEEDED)

    def _shares(self, whole: Audit, window: Window) -> Iterator[str]:
        if self.max_garbage is None and self.max_bad_pages is None:
            return
        audit = window.narrow(whole)
        parts = {"": (audit.verdicts, audit.pages)}
        if window.unsure(whole):
            # Good fetches that may be older must not water down a share.
            sure = window.surely_inside(audit.verdicts)
            parts[" that are surely in the window"] = sure, pages_of(sure)
        limits = (
            (
                "garbage is {} of the successful fetches",
                "--max-garbage",
                self.max_garbage,
                lambda fetches, _: garbage_percent(fetches.filter(~pl.col("known"))),
            ),
            (
                "broken pages are {} of the judged pages",
                "--max-bad-pages",
                self.max_bad_pages,
                lambda _, pages: bad_page_percent(pages),
            ),
        )
        for words, option, most, share_of in limits:
            for where, tables in parts.items():
                if most is not None and (share := share_of(*tables)) > most:
                    yield f"{words.format(f'{share:.2f}%')}{where}, above {option} {most:g}"
                    break

    def _counts(self, figures: Figures) -> Iterator[str]:
        if self.min_fetches is not None and figures.judged < self.min_fetches:
            yield f"judged fetches: {figures.judged:,}, below --min-fetches {self.min_fetches}"
        if self.max_missing_hosts is not None and len(figures.missing_hosts) > self.max_missing_hosts:
            yield f"{missing_claim(figures.missing_hosts)}, above --max-missing-hosts {self.max_missing_hosts}"
        for state, most in ((State.POISONED, self.max_poisoned), (State.SUSPECT, self.max_suspect)):
            if most is not None and figures.answers[state] > most:
                yield f"runs with a {state} answer: {figures.answers[state]:,}, above --max-{state} {most}"
        if self.strict and figures.rejects:
            yield f"rejected lines or files: {figures.rejects:,}, and --strict allows none"
        if self.strict and figures.unread:
            yield f"unread calls: {figures.unread:,}, and --strict allows none"

    def _unread_logs(self, figures: Figures, window: Window) -> Iterator[str]:
        limits = self.max_garbage, self.max_bad_pages, self.max_poisoned, self.max_suspect
        has_limit = any(limit is not None for limit in limits)
        for log in figures.intake.unread_logs[:_MOST_NAMED] if has_limit or self.strict else ():
            if self.strict or not (window.since and log.modified and log.modified < window.since):
                yield f"no limit can hold while {log.source} cannot be read: {log.reason}"

    def _blind_spots(self, figures: Figures) -> Iterator[str]:
        """Warnings for limits that saw no record, so that they are not taken to hold."""
        why = f"none of {count(figures.fetches, 'fetch')} could be judged" if figures.fetches else "no fetch"
        remedy = "" if self.min_fetches else ". To fail on that, add --min-fetches N"
        for option, most in (("--max-garbage", self.max_garbage), ("--max-bad-pages", self.max_bad_pages)):
            if most is not None and not figures.judged:
                yield f"{option} saw nothing: {why}{remedy}"
        if self.max_garbage is not None and figures.judged and not figures.successful:
            yield "--max-garbage saw nothing: every judged fetch failed openly. --max-bad-pages counts those"
        for option, most in (("--max-poisoned", self.max_poisoned), ("--max-suspect", self.max_suspect)):
            if most is not None and not any(figures.answers.values()):
                yield f"{option} saw nothing: no run with an answer"
            if most is not None and figures.unread and not self.strict:
                yield f"{option} cannot see {count(figures.unread, 'unread call')}. To fail on those, add --strict"
