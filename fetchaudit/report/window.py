"""--since, --until and --host: the part of an audit that a report or a limit is about."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import polars as pl

from fetchaudit.model.errors import AuditError
from fetchaudit.model.urls import page_and_host
from fetchaudit.report.text import count
from fetchaudit.store.audit import Audit

_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@dataclass(frozen=True)
class Window:
    since: datetime | None = None
    until: datetime | None = None
    hosts: tuple[str, ...] = ()

    @classmethod
    def parse(cls, since: str | None, until: str | None, hosts: list[str] | None) -> "Window":
        names = tuple(page_and_host(host)[1] for host in hosts or ())
        window = cls(_time("--since", since), _time("--until", until), names)
        if window.since and window.until and window.since > window.until:
            raise AuditError("--since is later than --until")
        return window

    def __str__(self) -> str:
        limits = (("since", self.since), ("until", self.until))
        return ", ".join([*self.hosts, *(f"{word} {time:%Y-%m-%d %H:%M} UTC" for word, time in limits if time)])

    def narrow(self, audit: Audit) -> Audit:
        if self == Window():
            return audit
        host = pl.col("host")
        on_host = pl.any_horizontal(
            not self.hosts, *((host == name) | host.str.ends_with(f".{name}") for name in self.hosts)
        )
        runs = audit.runs.filter(self._overlaps("start", "end"))
        if self.hosts:
            visits = audit.steps.join(audit.verdicts.filter(on_host), on="fetch_id", how="semi")
            runs = runs.join(visits, on="run_id", how="semi")
        return replace(
            audit,
            verdicts=audit.verdicts.filter(on_host & self._overlaps("ts", "ts")),
            incidents=audit.incidents.filter(on_host & self._overlaps("start", "end")),
            runs=runs,
        )

    def warnings(self, audit: Audit, *, is_empty: bool) -> Iterator[str]:
        """So that a limit is not taken to hold for records that it never saw."""
        if self == Window():
            return
        fetches, latest = audit.verdicts.select(pl.col("ts").null_count(), latest=pl.col("ts").max()).collect().row(0)
        runs = audit.runs.select(pl.col("start").null_count()).collect().item()
        if (self.since or self.until) and (fetches or runs):
            yield f"Left out for having no time: {count(fetches, 'fetch')}, {count(runs, 'run')}."
        if is_empty:
            yield f"No fetch matches {self}." + (
                f" The latest in the logs is from {latest:%Y-%m-%d %H:%M} UTC." if latest else ""
            )

    def _overlaps(self, start: str, end: str) -> pl.Expr:
        after = pl.col(end) >= self.since if self.since else pl.lit(True)
        return after & (pl.col(start) <= self.until if self.until else pl.lit(True))


def _time(option: str, text: str | None) -> datetime | None:
    if text is None:
        return None
    try:
        if ago := re.fullmatch(r"(\d+) ?([mhdw])", text.strip()):
            return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
        time = datetime.fromisoformat(text.strip())
        if option == "--until" and len(text.strip()) <= len("2026-03-01"):
            time += timedelta(days=1, microseconds=-1)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise AuditError(
            f"{option} {text}: give a time such as 2026-03-01 or 2026-03-01T14:00, or an age: 24h, 7d"
        ) from None
