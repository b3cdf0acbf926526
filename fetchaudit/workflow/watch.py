"""Scans logs again whenever they change, and works out which events are new since the last scan."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec
import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from fetchaudit.model.enums import State
from fetchaudit.model.errors import AuditError
from fetchaudit.model.events import AnswerPoisoned, Event, IncidentClosed, IncidentEvent, IncidentOpened, Started
from fetchaudit.model.secrets import masked_path
from fetchaudit.model.tables import IS_JUDGED
from fetchaudit.model.urls import page_and_host
from fetchaudit.pipeline.history import are_the_same_logs
from fetchaudit.pipeline.scan import NothingToAudit, logs_under
from fetchaudit.readers.shards import STDIN
from fetchaudit.store import files
from fetchaudit.store.audit import Audit
from fetchaudit.store.marks import MARKS_FILE
from fetchaudit.store.publishing import PRIVATE_FOLDER

# So many incidents and runs that have left the logs are still known, in case their logs come back.
_MOST_GONE = 10_000


class _Incident(IncidentEvent, frozen=True):
    open: bool

    @property
    def place(self) -> tuple[str, str | None]:
        return self.host, self.url and page_and_host(self.url)[0]

    def told_as(self, event: type[IncidentOpened | IncidentClosed]) -> Event:
        return event(**{name: getattr(self, name) for name in IncidentEvent.__struct_fields__})


class News(Struct):
    """What `watch` has told of some logs, by which it knows what is new. It is saved, and so outlasts a restart."""

    paths: list[str]
    incidents: dict[str, _Incident] = {}
    poisoned_runs: list[str] = []

    def after(self, audit: Audit) -> list[Event]:
        """The events that this audit shows, and that were not told before."""
        poisoned = audit.runs.filter(answer_state=State.POISONED.value).sort("start", "run_id").collect()["run_id"]
        told, now = set(self.poisoned_runs), set(poisoned)
        self.poisoned_runs = [*[one for one in self.poisoned_runs if one not in now][-_MOST_GONE:], *poisoned]
        return [*self._incident_events(audit), *(AnswerPoisoned(run_id) for run_id in poisoned if run_id not in told)]

    def _incident_events(self, audit: Audit) -> Iterator[Event]:
        rows = audit.incidents.select(_Incident.__struct_fields__).sort("start", "host", "url", "open").collect()
        now = [_Incident(*row) for row in rows.iter_rows()]
        ids = {incident.incident_id for incident in now}
        gone = {name: incident for name, incident in self.incidents.items() if name not in ids}
        open_but_gone = {incident.place: name for name, incident in gone.items() if incident.open}
        for incident in now:
            # An incident gets a new id if its page was in no log for a while.
            was = self.incidents.get(incident.incident_id) or gone.pop(open_but_gone.pop(incident.place, ""), None)
            if was and was.url and not incident.url:
                # It has spread to its host, which is news. The page's own end is told too.
                gone[f"{incident.incident_id} {was.url}"], was = was, None
            if not was or (incident.open and not was.open):
                yield incident.told_as(IncidentOpened)
            if not incident.open and (not was or was.open):
                yield incident.told_as(IncidentClosed)
        over = _shown_to_be_over([incident for incident in gone.values() if incident.open], now, audit)
        yield from (incident.told_as(IncidentClosed) for incident in gone.values() if incident in over)
        left = [(name, incident) for name, incident in gone.items() if incident not in over]
        self.incidents = dict(left[-_MOST_GONE:]) | {incident.incident_id: incident for incident in now}


def _shown_to_be_over(vanished: list[_Incident], now: list[_Incident], audit: Audit) -> set[_Incident]:
    """Those of the vanished incidents that have really ended.

    An incident also vanishes when its log is rotated away, or when a wider one takes it in. Neither ends it.
    """
    if not vanished:
        return set()
    still_open = {incident.place for incident in now if incident.open}
    open_hosts = {host for host, _ in still_open}
    on_hosts = audit.verdicts.filter(IS_JUDGED, pl.col("host").is_in([incident.host for incident in vanished]))
    fetched = on_hosts.select("host", "page").unique().collect()
    pages, hosts = set(fetched["page"]), set(fetched["host"])

    def is_over(host: str, page: str | None) -> bool:
        if page is None:
            return host in hosts and host not in open_hosts
        return page in pages and still_open.isdisjoint({(host, page), (host, None)})

    return {incident for incident in vanished if is_over(*incident.place)}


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
        self._news_file = f"{self._out}/{PRIVATE_FOLDER}/told.json"
        self._news = News(sorted(masked_path(files.locate(path)) for path in paths))
        self._scanned: object = None
        self._saved_state: object = None
        self._trouble: str | None = None

    def follow(self, every: float) -> Iterator[Event]:
        """Yield events without end, looking this many seconds apart."""
        events = self.start()
        while True:
            yield from events
            # Saved only now, so that a kill repeats an event and never loses one.
            self.save()
            time.sleep(every)
            events = self.look()

    def start(self) -> list[Event]:
        """Make the first scan, and return `Started` and whatever has happened since the last `watch` of these logs.

        A fault here is the user's to mend, and is raised. But logs may start empty.
        """
        if any(path == STDIN or (not files.is_remote(path) and Path(path).is_fifo()) for path in self._paths):
            raise AuditError("watch reads its logs again and again, which a pipe does not allow; name files or folders")
        self._scanned, earlier = self._state(), self._saved_news()
        if earlier:
            self._news = replace(earlier, paths=self._news.paths)
        try:
            audit = self._scan()
        except NothingToAudit as error:
            self._tell_once(f"waiting: {error}")
            return [Started(0, 0, 0)]
        events = self._news.after(audit)
        counted = audit.verdicts, audit.incidents.filter("open"), audit.runs.filter(answer_state=State.POISONED.value)
        return [Started(*(rows.select(pl.len()).collect().item() for rows in counted)), *(events if earlier else ())]

    def save(self) -> None:
        """Save what has been told, if that has changed."""
        if self._saved_state != self._scanned:
            try:
                with files.explained(self._news_file):
                    files.replace_with(self._news_file, json.dumps(msgspec.to_builtins(self._news)).encode())
                self._saved_state = self._scanned
            except AuditError as error:
                self._tell_once(f"{error}; still watching")

    def _saved_news(self) -> News | None:
        try:
            saved = msgspec.convert(json.loads(files.read_bytes(self._news_file)), News)
        except (OSError, ValueError):
            return None
        return saved if are_the_same_logs(saved.paths, self._news.paths) else None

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
