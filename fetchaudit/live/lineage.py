"""The graph behind a ledger, in memory that grows in step with it.

A name that is recorded again gets a new entry, and what was built on the old one still rests on that, as in a scan.
Entries refer to each other by number, so that a long chain pickles without recursion.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from fetchaudit.live.journal import next_time
from fetchaudit.model.enums import Verdict
from fetchaudit.model.graph import reached

# With more doubts than this behind it, an entry points to its parents rather than copy theirs.
_MOST_COPIED = 32


@dataclass(slots=True)
class Entry:
    name: str
    # When it was recorded, or first named.
    time: datetime
    is_recorded: bool = False
    url: str | None = None  # None unless it is a fetch
    depends_on: tuple[str, ...] = ()
    # Its own, whatever is behind it: a fetch's verdict, or UNJUDGED while it is unrecorded or if it rests on itself.
    verdict: Verdict = Verdict.UNJUDGED
    # Entries through which every doubt behind it is reached.
    behind: tuple[int, ...] = ()


class Lineage:
    def __init__(self) -> None:
        self.entries: list[Entry] = []
        # The number of the latest entry of each name that is recorded, and of each that so far is only depended on.
        self.latest: dict[str, int] = {}
        self._awaited: dict[str, int] = {}
        self._time = next_time()

    def add_fetch(self, name: str, url: str, verdict: Verdict) -> int:
        number = self._record(name)
        self.entries[number].url, self.entries[number].verdict = url, verdict
        return number

    def add_derived(self, name: str, depends_on: tuple[str, ...]) -> None:
        parents = [self.latest[parent] if parent in self.latest else self._await(parent) for parent in depends_on]
        # Only a step that was depended on before it was recorded can close a cycle.
        is_circular = name in self._awaited and self._awaited[name] in self._reached(parents)
        behind = {number for parent in parents for number in self._stand_ins(parent)}
        entry = self.entries[self._record(name)]
        entry.depends_on, entry.behind = depends_on, tuple(behind if len(behind) <= _MOST_COPIED else parents)
        entry.verdict = Verdict.UNJUDGED if is_circular else Verdict.OK

    def doubts(self, number: int) -> list[int]:
        """The entries that are not good, among this one and all behind it, earliest first."""
        entries = self.entries
        found = [one for one in self._reached([number]) if entries[one].verdict is not Verdict.OK]
        return sorted(found, key=lambda one: entries[one].time)

    def built_on(self, doubts: set[int]) -> set[int]:
        """These entries, and all that have one of them behind."""
        children = defaultdict(list)
        for number, entry in enumerate(self.entries):
            for parent in entry.behind:
                children[parent].append(number)
        return reached(doubts, children)

    def _stand_ins(self, number: int) -> tuple[int, ...]:
        entry = self.entries[number]
        return entry.behind if entry.verdict is Verdict.OK and len(entry.behind) <= _MOST_COPIED else (number,)

    def _reached(self, roots: list[int]) -> set[int]:
        found, frontier = set(roots), set(roots)
        while frontier:
            frontier = set().union(*[self.entries[number].behind for number in frontier]) - found
            found |= frontier
        return found

    def _tick(self) -> datetime:
        # A pickled ledger may wake on a machine whose clock is behind.
        self._time = max(next_time(), self._time + timedelta.resolution)
        return self._time

    def _await(self, name: str) -> int:
        if name not in self._awaited:
            self._awaited[name] = len(self.entries)
            self.entries.append(Entry(name, self._tick()))
        return self._awaited[name]

    def _record(self, name: str) -> int:
        number = self.latest[name] = self._await(name)
        del self._awaited[name]
        self.entries[number].time, self.entries[number].is_recorded = self._tick(), True
        return number
