"""Works out which incidents and poisoned answers of an audit are new since the last scan."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import State
from fetchaudit.model.events import AnswerPoisoned, Event, IncidentClosed, IncidentEvent, IncidentOpened
from fetchaudit.model.tables import IS_JUDGED, IS_UNUSABLE
from fetchaudit.model.text import digest
from fetchaudit.model.urls import page_and_host
from fetchaudit.store.audit import Audit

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
    poisoned_runs: list[tuple[str, str]] = []

    def after(self, audit: Audit) -> list[Event]:
        """The events that this audit shows, and that were not told before."""
        return [*self._incident_events(audit), *self._poisoned_answers(audit)]

    def _poisoned_answers(self, audit: Audit) -> Iterator[Event]:
        now = _poisoned_runs(audit)
        told, current, gone = set(self.poisoned_runs), set(now), defaultdict(list)
        for opening, name in (one for one in self.poisoned_runs if one not in current):
            gone[opening].append(name)
        for opening, name in (one for one in now if one not in told):
            if gone[opening]:
                # It has only changed its name, as a run does that is named after a rotated file.
                gone[opening].pop()
            else:
                yield AnswerPoisoned(name)
        self.poisoned_runs = [(opening, name) for opening, names in gone.items() for name in names][-_MOST_GONE:] + now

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


def _poisoned_runs(audit: Audit) -> list[tuple[str, str]]:
    """A hash of how each poisoned run opens, up to its first unusable fetch, and the run's id."""
    order = pl.col("order")
    runs = audit.runs.filter(answer_state=State.POISONED.value).select("run_id", "start")
    steps = audit.steps.join(runs, on="run_id").sort("start", "run_id", order)
    openings = (
        steps.filter(order <= order.filter(IS_UNUSABLE).min().over("run_id").fill_null(1))
        .group_by("run_id", maintain_order=True)
        .agg(pl.col("source").first(), "_record_digest", pl.col("ts").cast(pl.Int64))
    )
    return [(digest(repr((_own_name(name, source), said))), name) for name, source, *said in openings.collect().rows()]


def _own_name(run_id: str, source: str) -> str:
    """The name that a log gives a run. It is empty if the run is only named after its file and line."""
    name = run_id.partition("@")[0]
    return "" if source.rpartition("/")[2].startswith(name.partition(":")[0] + ".") else name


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
