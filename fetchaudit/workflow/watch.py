"""Scans logs again whenever they change, and works out which events are new since the last scan."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import polars as pl

from fetchaudit.model.enums import State
from fetchaudit.model.errors import AuditError
from fetchaudit.model.events import AnswerPoisoned, Event, IncidentClosed, IncidentEvent, IncidentOpened, Started
from fetchaudit.model.tables import IS_JUDGED
from fetchaudit.model.urls import page_and_host
from fetchaudit.pipeline.scan import NothingToAudit, logs_under
from fetchaudit.readers.shards import STDIN
from fetchaudit.store import files
from fetchaudit.store.audit import Audit
from fetchaudit.store.marks import MARKS_FILE


class _Incident(IncidentEvent, frozen=True):
    open: bool

    @property
    def place(self) -> tuple[str, str | None, str | None]:
        return (self.host, page_and_host(self.url)[0], None) if self.url else (self.host, None, self.verdict)

    def overlaps(self, other: "_Incident") -> bool:
        if self.start and self.end and other.start and other.end:
            return self.start <= other.end and other.start <= self.end
        return False

    def told_as(self, event: type[IncidentOpened | IncidentClosed]) -> Event:
        return event(**{name: getattr(self, name) for name in IncidentEvent.__struct_fields__})


class News:
    """Works out what is new from one audit to the next.

    Incidents have no ids: they grow, merge, and lose their start as old logs go. So it keeps what it told.
    """

    def __init__(self) -> None:
        self._told: Counter[_Incident] = Counter()
        self._poisoned: set[str] = set()

    def start(self, audit: Audit | None) -> Started:
        """Take note of the first audit. What is in the logs already is no news."""
        if audit is None:
            return Started(0, 0, 0)
        self.after(audit)
        fetches = audit.verdicts.select(pl.len()).collect().item()
        return Started(fetches, sum(incident.open for incident in self._told.elements()), len(self._poisoned))

    def after(self, audit: Audit) -> list[Event]:
        """The events that this audit shows, and that were not told before."""
        poisoned = audit.runs.filter(answer_state=State.POISONED.value).sort("start", "run_id").collect()["run_id"]
        answers = [AnswerPoisoned(run_id) for run_id in poisoned if run_id not in self._poisoned]
        self._poisoned.update(poisoned)
        return [*self._incident_events(audit), *answers]

    def _incident_events(self, audit: Audit) -> Iterator[Event]:
        rows = audit.incidents.select(_Incident.__struct_fields__).sort("start", "host", "url", "open").collect()
        now = Counter(_Incident(*row) for row in rows.iter_rows())
        earlier = defaultdict(list)
        for incident in (self._told - now).elements():
            earlier[incident.place].append(incident)
        for incident in (now - self._told).elements():
            at_its_place = earlier[incident.place]
            same = [one for one in at_its_place if one.overlaps(incident)] or [one for one in at_its_place if one.open][
                :1
            ]
            earlier[incident.place] = [one for one in at_its_place if one not in same]
            was_open = any(one.open for one in same)
            if not same or (incident.open and not was_open):
                yield incident.told_as(IncidentOpened)
            if not incident.open and (was_open or not same):
                yield incident.told_as(IncidentClosed)
        gone = [incident for incidents in earlier.values() for incident in incidents]
        over = _shown_to_be_over([incident for incident in gone if incident.open], now, audit)
        yield from (incident.told_as(IncidentClosed) for incident in over)
        self._told = now + (Counter(gone) - Counter(over))


def _shown_to_be_over(vanished: list[_Incident], now: Counter[_Incident], audit: Audit) -> list[_Incident]:
    """Those of the vanished incidents that have really ended.

    An incident also vanishes when its log is rotated away, or when a wider one takes it in. Neither ends it.
    """
    if not vanished:
        return []
    still_open = {incident.place[:2] for incident in now if incident.open}
    open_hosts = {host for host, _ in still_open}
    on_hosts = audit.verdicts.filter(IS_JUDGED, pl.col("host").is_in([incident.host for incident in vanished]))
    fetched = on_hosts.select("host", "page").unique().collect()
    pages, hosts = set(fetched["page"]), set(fetched["host"])

    def is_over(host: str, page: str | None) -> bool:
        if page is None:
            return host in hosts and host not in open_hosts
        return page in pages and still_open.isdisjoint({(host, page), (host, None)})

    return [incident for incident in vanished if is_over(*incident.place[:2])]


class Watcher:
    """Scans logs again whenever they change. The cache makes each scan read only what is new."""

    def __init__(
        self,
        paths: Sequence[str],
        out: str,
        config: Path | None,
        scan: Callable[[], Audit],
        warn: Callable[[str], None],
    ) -> None:
        self._paths, self._out, self._scan, self._warn = paths, files.locate(out), scan, warn
        self._settings = [Path(self._out, MARKS_FILE), *filter(None, [config])]
        self._news = News()
        self._scanned: object = None
        self._trouble: str | None = None

    def follow(self, every: float) -> Iterator[Event]:
        """Yield events without end, looking this many seconds apart."""
        yield self.start()
        while True:
            time.sleep(every)
            yield from self.look()

    def start(self) -> Event:
        """Make the first scan. A fault here is the user's to mend, and is raised. But logs may start empty."""
        if any(path == STDIN or (not files.is_remote(path) and Path(path).is_fifo()) for path in self._paths):
            raise AuditError("watch reads its logs again and again, which a pipe does not allow; name files or folders")
        self._scanned = self._state()
        try:
            return self._news.start(self._scan())
        except NothingToAudit as error:
            self._tell_once(f"waiting: {error}")
            return self._news.start(None)

    def look(self) -> list[Event]:
        """Scan again if anything has changed, and return the events. A fault may pass, so it only gets a warning."""
        try:
            if (state := self._state()) == self._scanned:
                return []
            events = self._news.after(self._scan())
        except NothingToAudit as error:
            self._scanned = state
            self._tell_once(f"waiting: {error}")
            return []
        except AuditError as error:
            self._tell_once(f"{error}; still watching")
            return []
        self._scanned, self._trouble = state, None
        return events

    def _state(self) -> object:
        logs = [(source.path, source.version) for source in logs_under(self._paths, self._out)]
        return logs, [path.exists() and path.stat().st_mtime_ns for path in self._settings]

    def _tell_once(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            self._warn(f"fetchaudit: {trouble}")
