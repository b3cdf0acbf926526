"""The graph behind a ledger, in time and memory that grow in step with it.

A name that is recorded again gets a new entry, and what was built on the old one still rests on that, as in a scan.
Entries refer to each other by number, so that a long chain pickles without recursion.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from fetchaudit.live.journal import next_time
from fetchaudit.model.enums import UNUSABLE, Verdict


@dataclass(slots=True)
class Entry:
    """One step of a run, as it was recorded once."""

    name: str
    # When it was first named, when it was recorded, and when a good fetch replaced it.
    named: datetime
    recorded: datetime | None = None
    replaced: datetime | None = None
    url: str | None = None  # None unless it is a fetch
    depends_on: tuple[str, ...] = ()
    # Its own, whatever is behind it: a fetch's verdict, or UNJUDGED while it is unrecorded or if it rests on itself.
    verdict: Verdict = Verdict.UNJUDGED
    parents: tuple[int, ...] = ()
    children: list[int] = field(default_factory=list)
    # It was computed from a body that has been replaced.
    is_stale: bool = False
    # The worst doubt behind it, which holds while `is_settled` and that doubt is not replaced.
    worst_doubt: int | None = None
    is_settled: bool = False


class Lineage:
    """Steps and what they rest on. A doubt is an entry that is not good, and has not been replaced."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        # The number of the latest entry of each name that is recorded, and of each that so far is only depended on.
        self.latest: dict[str, int] = {}
        self._awaited: dict[str, int] = {}
        # The fetches that were not good, by name, while they wait for a good one.
        self._waiting: dict[str, list[int]] = {}
        self.time = next_time()

    def add_fetch(self, name: str, url: str, verdict: Verdict) -> None:
        """Record a fetch. A good one replaces the bad ones of its name."""
        entry = self.entries[number := self._record(name)]
        entry.url, entry.verdict = url, verdict
        if verdict is not Verdict.OK:
            self._waiting.setdefault(name, []).append(number)
            return
        for bad in self._waiting.pop(name, ()):
            self.entries[bad].replaced = self.time
            self._make_stale(bad)

    def add_derived(self, name: str, depends_on: tuple[str, ...]) -> None:
        """Record a step that rests on others."""
        parents = tuple(self.latest[parent] if parent in self.latest else self._await(parent) for parent in depends_on)
        # Only a step that was depended on before it was recorded can close a cycle.
        is_circular = name in self._awaited and self._awaited[name] in self._reached(parents, lambda one: one.parents)
        entry = self.entries[number := self._record(name)]
        entry.depends_on, entry.parents = depends_on, parents
        entry.verdict = Verdict.UNJUDGED if is_circular else Verdict.OK
        for parent in parents:
            self.entries[parent].children.append(number)
        if any(self.entries[parent].is_stale for parent in parents):
            self._make_stale(number)

    def worst_doubt(self, number: int) -> Entry | None:
        """The earliest unusable fetch behind an entry, or else its earliest other doubt."""
        entries = self.entries
        unsettled = self._reached([number], lambda one: one.parents, lambda one: not self._is_settled(one))
        offers = [(doubt, one) for one in unsettled for doubt in self._doubts_offered(one, unsettled)]
        for one in unsettled:
            entries[one].worst_doubt, entries[one].is_settled = None, True
        for doubt, start in sorted(offers, key=lambda offer: self._severity(offer[0])):
            frontier = [start]
            while frontier:
                if (one := frontier.pop()) in unsettled:
                    unsettled.remove(one)
                    entries[one].worst_doubt = doubt
                    frontier += entries[one].children
        return None if (worst := entries[number].worst_doubt) is None else entries[worst]

    def doubts_at(self, number: int, time: datetime) -> list[Entry]:
        """All the doubts behind an entry as things stood at that time, earliest first."""

        def was_recorded(entry: Entry) -> bool:
            return entry.recorded is not None and entry.recorded <= time

        behind = map(self.entries.__getitem__, self._reached([number], lambda one: one.parents * was_recorded(one)))
        doubts = (one for one in behind if one.verdict is not Verdict.OK or not was_recorded(one))
        still = (one for one in doubts if one.replaced is None or one.replaced > time)
        return sorted(still, key=lambda one: (was_recorded(one) and one.recorded) or one.named)

    def _is_settled(self, entry: Entry) -> bool:
        return entry.is_settled and (entry.worst_doubt is None or not self.entries[entry.worst_doubt].replaced)

    def _doubts_offered(self, number: int, unsettled: set[int]) -> list[int]:
        entry = self.entries[number]
        own = [number] if entry.verdict is not Verdict.OK and not entry.replaced else []
        theirs = (self.entries[parent].worst_doubt for parent in entry.parents if parent not in unsettled)
        return own + [doubt for doubt in theirs if doubt is not None]

    def _severity(self, number: int) -> tuple[bool, datetime]:
        entry = self.entries[number]
        return entry.verdict not in UNUSABLE, entry.recorded or entry.named

    def _make_stale(self, number: int) -> None:
        for one in self._reached([number], lambda entry: entry.children, lambda entry: not entry.is_stale):
            self.entries[one].is_stale = True

    def _reached(
        self,
        roots: Iterable[int],
        neighbours: Callable[[Entry], Iterable[int]],
        is_open: Callable[[Entry], bool] = lambda entry: True,
    ) -> set[int]:
        found, frontier = set(), list(roots)
        while frontier:
            if (number := frontier.pop()) not in found and is_open(self.entries[number]):
                found.add(number)
                frontier += neighbours(self.entries[number])
        return found

    def _tick(self) -> datetime:
        # A pickled ledger may wake on a machine whose clock is behind.
        self.time = max(next_time(), self.time + timedelta.resolution)
        return self.time

    def _await(self, name: str) -> int:
        if name not in self._awaited:
            self._awaited[name] = len(self.entries)
            self.entries.append(Entry(name, self._tick()))
        return self._awaited[name]

    def _record(self, name: str) -> int:
        number = self.latest[name] = self._await(name)
        del self._awaited[name]
        self.entries[number].recorded = self._tick()
        for one in self._reached([number], lambda entry: entry.children, lambda entry: entry.is_settled):
            self.entries[one].is_settled = False
        return number
