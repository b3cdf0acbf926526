"""The part of an audit that --since, --until and --host select for a report or a limit."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta

import polars as pl
from msgspec import Struct

from fetchaudit.model.errors import AuditError
from fetchaudit.model.tables import RANKED_STATE, TABLES, TEXT, TIME, pages_of
from fetchaudit.model.text import age_in
from fetchaudit.model.urls import page_and_host
from fetchaudit.store.audit import Audit

_REST_OF_DAY = timedelta(days=1, microseconds=-1)


class Unsure(Struct):
    """The counts of fetches and runs that are kept in a window although their times are missing or coarse."""

    fetches: int
    runs: int


@dataclass(frozen=True)
class Window:
    """A period and a list of hosts to which an audit is narrowed. A limit that is not set excludes nothing."""

    since: datetime | None = None
    until: datetime | None = None
    hosts: tuple[str, ...] = ()

    @classmethod
    def parse(cls, since: str | None, until: str | None, hosts: list[str] | None) -> "Window":
        """Make a window from the values of --since, --until and --host."""
        names = tuple(page_and_host(host)[1] for host in hosts or ())
        window = cls(_parse_time("--since", since), _parse_time("--until", until), names)
        if window.since and window.until and window.since > window.until:
            raise AuditError("--since is later than --until")
        return window

    def __str__(self) -> str:
        limits = (("since", self.since), ("until", self.until))
        return ", ".join([*self.hosts, *(f"{word} {at:%Y-%m-%d %H:%M} UTC" for word, at in limits if at)])

    @property
    def on_host(self) -> pl.Expr:
        """An expression for the rows whose `host` is one of the window's, or under one."""
        host = pl.col("host")
        return pl.any_horizontal(not self.hosts, *((host == one) | host.str.ends_with(f".{one}") for one in self.hosts))

    def narrow(self, audit: Audit) -> Audit:
        """Narrow an audit to what may be inside the window.

        A run, an incident or a day is kept whole. Rejects have no time or host, so all are kept.
        """
        if self == Window():
            return audit
        on_host, day = self.on_host, pl.col("day").cast(TIME)
        runs = _timed_runs(audit).filter(self._overlaps(pl.col("start"), pl.col("_latest")))
        if self.hosts:
            runs = runs.join(_visits(audit).filter(on_host), on="run_id", how="semi")
        # Steps, edges and every query on them would each work this out again.
        runs = self._by_their_answers(runs.collect().lazy(), audit.steps).collect().lazy()
        verdicts = audit.verdicts.filter(on_host & self._overlaps(pl.col("ts"), pl.col("_latest")))
        return replace(
            audit,
            verdicts=verdicts,
            pages=pages_of(verdicts),
            chunks=audit.chunks.join(verdicts, on="fetch_id", how="semi", maintain_order="left"),
            steps=audit.steps.join(runs, on="run_id", how="semi", maintain_order="left"),
            edges=audit.edges.join(runs, on="run_id", how="semi", maintain_order="left"),
            runs=runs,
            hosts=audit.hosts.filter(on_host & self._overlaps(day, day + _REST_OF_DAY)),
            incidents=audit.incidents.filter(on_host & self._overlaps(pl.col("start"), pl.col("_latest"))),
        )

    def options(self, *, with_hosts: bool = True) -> list[str]:
        """The options that give a command this window."""
        times = (("--since", self.since), ("--until", self.until))
        # A bare date is the start of its day to --since, and the end of it to --until.
        is_whole_day = {"--since": time.min, "--until": time.max}
        words = [("--host", host) for host in self.hosts if with_hosts]
        words += [
            (name, f"{at:%Y-%m-%d{'' if at.time() == is_whole_day[name] else 'T%H:%M:%S'}}") for name, at in times if at
        ]
        return [word for pair in words for word in pair]

    def answers(self, steps: pl.LazyFrame) -> pl.LazyFrame:
        """Keep the answers that may have been given inside the window. One with no time goes with its run."""
        return steps.filter("is_answer", pl.col("ts").is_null() | self._overlaps(pl.col("ts"), pl.col("_latest")))

    def _by_their_answers(self, runs: pl.LazyFrame, steps: pl.LazyFrame) -> pl.LazyFrame:
        """Give each run the state of its answers inside the window, since a thread may go on for months."""
        if not (self.since or self.until):
            return runs
        inside = self.answers(steps).group_by("run_id")
        states = inside.agg(
            pl.col("unverified").all(), answer_state=pl.col("state").cast(RANKED_STATE).max().cast(TEXT)
        )
        joined = runs.drop("answer_state", "unverified").join(states, on="run_id", how="left", maintain_order="left")
        return joined.with_columns(pl.col("unverified").fill_null(False)).select(*TABLES["runs"])

    def surely_inside(self, verdicts: pl.LazyFrame) -> pl.LazyFrame:
        """Keep the fetches whose times leave no doubt that they are inside the window."""
        after = pl.col("ts") >= self.since if self.since else pl.lit(True)
        return verdicts.filter(after & (pl.col("_latest") <= self.until if self.until else True))

    def unsure(self, audit: Audit) -> Unsure | None:
        """Count the records that are kept although they may be outside the window, or return None if there are none."""
        if not (self.since or self.until):
            return None
        inside = self.narrow(audit)
        counted, sure = (
            rows.select(pl.len()).collect().item() for rows in (inside.verdicts, self.surely_inside(inside.verdicts))
        )
        runs = inside.runs.select(pl.col("start").null_count()).collect().item()
        return Unsure(counted - sure, runs) if counted > sure or runs else None

    def _overlaps(self, start: pl.Expr, end: pl.Expr) -> pl.Expr:
        """Test whether a period may overlap the window. An end that is not known may be anywhere."""
        has_ended = (end < self.since).fill_null(False) if self.since else pl.lit(False)
        return ~has_ended & ((start <= self.until).fill_null(True) if self.until else True)


def _visits(audit: Audit) -> pl.LazyFrame:
    """List the host and time of each run's fetches. A sub-agent's fetches count for its parent too."""
    own = audit.steps.select("run_id", "fetch_id").join(
        audit.verdicts.select("fetch_id", "host", "ts", "_latest"), on="fetch_id"
    )
    delegated = own.join(audit.runs.select("run_id", "parent_run_id").drop_nulls(), on="run_id")
    return pl.concat([own, delegated.with_columns(run_id="parent_run_id").drop("parent_run_id")])


def _timed_runs(audit: Audit) -> pl.LazyFrame:
    """List the runs, giving the times of its fetches to a run whose steps have none."""
    spans = (
        _visits(audit)
        .group_by("run_id")
        .agg(first=pl.col("ts").min(), last=pl.col("_latest").filter(pl.col("ts").is_not_null()).max())
    )
    return (
        audit.runs.join(spans, on="run_id", how="left")
        .with_columns(
            start=pl.coalesce("start", "first"),
            end=pl.coalesce("end", "last"),
            _latest=pl.when(pl.col("end").is_null()).then(pl.coalesce("last", "_latest")).otherwise("_latest"),
        )
        .drop("first", "last")
    )


def _parse_time(option: str, text: str | None) -> datetime | None:
    """Parse an option's time or age into UTC. For --until, a bare date means the end of that day."""
    if text is None:
        return None
    try:
        if (age := age_in(text)) is not None:
            return datetime.now(UTC) - age
        given = datetime.fromisoformat(text.strip())
        if option == "--until" and len(text.strip()) <= len("2026-03-01"):
            given += _REST_OF_DAY
        return given.astimezone(UTC) if given.tzinfo else given.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise AuditError(
            f"{option} {text}: give a time such as 2026-03-01 or 2026-03-01T14:00, or an age: 24h, 7d"
        ) from None
