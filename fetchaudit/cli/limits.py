"""The limits that can fail a build."""

from collections.abc import Iterator
from dataclasses import dataclass

import typer

from fetchaudit.cli.exits import ExitCode
from fetchaudit.cli.terminal import warn
from fetchaudit.model.enums import State
from fetchaudit.render.text import count
from fetchaudit.store.audit import Audit
from fetchaudit.views.figures import Figures, garbage_percent
from fetchaudit.views.window import Window

_MOST_NAMED = 3


@dataclass(frozen=True, kw_only=True)
class Limits:
    max_garbage: float | None
    max_poisoned: int | None
    min_fetches: int | None
    strict: bool

    def enforce(self, figures: Figures, whole: Audit, window: Window) -> None:
        """Exit 1 if a limit is exceeded, or cannot be shown to hold."""
        breaches = [*self._breaches(figures), *self._unread_logs(figures, window)]
        if self.max_garbage is not None and figures.garbage_percent <= self.max_garbage and window.unsure(whole):
            # Good fetches that may be older must not water down the share.
            share = garbage_percent(window.surely_inside(window.narrow(whole).verdicts))
            where = "of the fetches that are surely in the window"
            breaches += [f"garbage is {share:.2f}% {where}, above --max-garbage {self.max_garbage:g}"] * (
                share > self.max_garbage
            )
        for message in (*self._blind_spots(figures), *breaches):
            warn(f"fetchaudit: {message}")
        if breaches:
            raise typer.Exit(ExitCode.LIMIT_EXCEEDED)

    def _breaches(self, figures: Figures) -> Iterator[str]:
        poisoned = figures.answers[State.POISONED]
        if self.min_fetches is not None and figures.judged < self.min_fetches:
            yield f"judged fetches: {figures.judged:,}, below --min-fetches {self.min_fetches}"
        if self.max_garbage is not None and figures.garbage_percent > self.max_garbage:
            yield f"garbage is {figures.garbage_percent:.2f}%, above --max-garbage {self.max_garbage:g}"
        if self.max_poisoned is not None and poisoned > self.max_poisoned:
            yield f"poisoned answers: {poisoned:,}, above --max-poisoned {self.max_poisoned}"
        if self.strict and figures.rejects:
            yield f"rejected lines or files: {figures.rejects:,}, and --strict allows none"
        if self.strict and figures.unread:
            yield f"unread calls: {figures.unread:,}, and --strict allows none"

    def _unread_logs(self, figures: Figures, window: Window) -> Iterator[str]:
        has_limit = self.max_garbage is not None or self.max_poisoned is not None
        for log in figures.intake.unread_logs[:_MOST_NAMED] if has_limit or self.strict else ():
            if self.strict or not (window.since and log.modified and log.modified < window.since):
                yield f"no limit can hold while {log.source} is unread: {log.reason}"

    def _blind_spots(self, figures: Figures) -> Iterator[str]:
        """So that a limit is not taken to hold for records that it never saw."""
        if self.max_garbage is not None and not figures.successful:
            if figures.judged:
                why, remedy = "every judged fetch failed openly", ""
            else:
                why = f"none of {count(figures.fetches, 'fetch')} could be judged" if figures.fetches else "no fetch"
                remedy = "" if self.min_fetches else ". To fail on that, add --min-fetches N"
            yield f"--max-garbage saw nothing: {why}{remedy}"
        if self.max_poisoned is not None and not any(figures.answers.values()):
            yield "--max-poisoned saw nothing: no run with an answer"
        if self.max_poisoned is not None and figures.unread and not self.strict:
            yield f"--max-poisoned cannot see {count(figures.unread, 'unread call')}. To fail on those, add --strict"
