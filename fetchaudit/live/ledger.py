"""The ledger: tracks the facts of a running agent, and confirms one only if every fetch behind it was good."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass, field
from datetime import datetime, timedelta
from functools import partial
from operator import attrgetter

from fetchaudit.live.judging import Result
from fetchaudit.live.lock import LOCK, Shared
from fetchaudit.live.log import append, local_path, logged_url, next_time
from fetchaudit.model.enums import UNUSABLE, StepKind, Verdict
from fetchaudit.model.loose_json import Json
from fetchaudit.model.secrets import masked
from fetchaudit.settings import PathLike
from fetchaudit.store.files import explained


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
    # The worst blocker behind it, which holds while `is_settled` and that blocker is not replaced.
    worst_blocker: int | None = None
    is_settled: bool = False


class Lineage:
    """Steps and what they rest on. A blocker is an entry that is not good, and has not been replaced."""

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

    def worst_blocker(self, number: int) -> Entry | None:
        """The earliest unusable fetch behind an entry, or else its earliest other blocker."""
        entries = self.entries
        unsettled = self._reached([number], lambda one: one.parents, lambda one: not self._is_settled(one))
        offers = [(blocker, one) for one in unsettled for blocker in self._blockers_offered(one, unsettled)]
        for one in unsettled:
            entries[one].worst_blocker, entries[one].is_settled = None, True
        for blocker, start in sorted(offers, key=lambda offer: self._severity(offer[0])):
            frontier = [start]
            while frontier:
                if (one := frontier.pop()) in unsettled:
                    unsettled.remove(one)
                    entries[one].worst_blocker = blocker
                    frontier += entries[one].children
        return None if (worst := entries[number].worst_blocker) is None else entries[worst]

    def blockers_at(self, number: int, time: datetime) -> list[Entry]:
        """All the blockers behind an entry as things stood at that time, earliest first."""

        def was_recorded(entry: Entry) -> bool:
            return entry.recorded is not None and entry.recorded <= time

        behind = map(self.entries.__getitem__, self._reached([number], lambda one: one.parents * was_recorded(one)))
        blockers = (one for one in behind if one.verdict is not Verdict.OK or not was_recorded(one))
        still = (one for one in blockers if one.replaced is None or one.replaced > time)
        return sorted(still, key=lambda one: (was_recorded(one) and one.recorded) or one.named)

    def _is_settled(self, entry: Entry) -> bool:
        return entry.is_settled and (entry.worst_blocker is None or not self.entries[entry.worst_blocker].replaced)

    def _blockers_offered(self, number: int, unsettled: set[int]) -> list[int]:
        entry = self.entries[number]
        own = [number] if entry.verdict is not Verdict.OK and not entry.replaced else []
        theirs = (self.entries[parent].worst_blocker for parent in entry.parents if parent not in unsettled)
        return own + [blocker for blocker in theirs if blocker is not None]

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


@dataclass(frozen=True)
class Fact:
    """How one step stood when it was asked for."""

    step: str
    # That of the earliest unusable fetch behind it; `UNJUDGED` if it rests on something unknown; otherwise `OK`.
    verdict: Verdict
    source_step: str | None
    confirmed: bool
    # The steps to fetch again, or to record, before this one can be confirmed.
    blocked_by: tuple[str, ...]
    # It was computed from a body that a good refetch has since replaced, and must be done again.
    stale: bool = False

    def __getattr__(self, name: str) -> tuple[str, ...]:
        # `blocked_by` can be as long as the run, so a ledger leaves it to be worked out when it is first read.
        if name != "blocked_by":
            raise AttributeError(name)
        with LOCK:
            if name not in vars(self):
                vars(self)[name] = tuple(dict.fromkeys(entry.name for entry in vars(self).pop("_find_blockers")()))
            return self.blocked_by

    def __dir__(self) -> list[str]:
        return [*{*super().__dir__(), "blocked_by"}]

    def __reduce__(self) -> tuple[type["Fact"], tuple[object, ...]]:
        return Fact, astuple(self)


class Ledger(Shared):
    """The facts of one run. `ledger[step]` is a step's fact as it stands now."""

    def __init__(self) -> None:
        self._lineage = Lineage()
        self._run_id = f"run-{os.urandom(6).hex()}"

    def fetched(self, step: str, result: Result) -> Fact:
        """Record a fetch. A good one in place of a bad one confirms again all that waited for it."""
        if not hasattr(result, "verdict"):
            raise TypeError(f"fetched() takes the Result of Gate.check, not a {type(result).__name__}")
        verdict, url = Verdict(result.verdict), logged_url(result.url)
        with LOCK:
            self._lineage.add_fetch(step, url, verdict)
            return self[step]

    def derive(self, step: str, depends_on: Iterable[str | Fact] | Fact) -> Fact:
        """Record a step that is built on others, as they stand now. It may be built on its own earlier value."""
        given = (depends_on,) if isinstance(depends_on, (str, Fact)) else depends_on
        parents = tuple(dict.fromkeys(one.step if isinstance(one, Fact) else one for one in given))
        with LOCK:
            self._lineage.add_derived(step, parents)
            return self[step]

    def stale(self) -> list[str]:
        """The steps that were computed from a body since replaced, in the order in which they were last done."""
        with LOCK:
            stale = (
                entry for number in self._lineage.latest.values() if (entry := self._lineage.entries[number]).is_stale
            )
            return [entry.name for entry in sorted(stale, key=attrgetter("recorded"))]

    def save(self, path: PathLike, run_id: str | None = None) -> None:
        """Append all that was recorded to a log, as native steps. A scan counts a step that is saved twice once."""
        with LOCK:
            recorded = [entry for entry in self._lineage.entries if entry.recorded]
        recorded.sort(key=attrgetter("recorded"))
        with explained(os.fspath(path)):
            append(local_path(path), (_native_step(entry, run_id or self._run_id) for entry in recorded))

    def __getitem__(self, step: str) -> Fact:
        with LOCK:
            lineage, number = self._lineage, self._lineage.latest[step]
            is_stale = lineage.entries[number].is_stale
            if (source := lineage.worst_blocker(number)) is None:
                return Fact(step, Verdict.OK, None, True, (), is_stale)
            fact = Fact(step, source.verdict, source.name, False, (), is_stale)
            del vars(fact)["blocked_by"]
            vars(fact)["_find_blockers"] = partial(lineage.blockers_at, number, lineage.time)
            return fact

    def __contains__(self, step: object) -> bool:
        return step in self._lineage.latest

    def __iter__(self) -> Iterator[str]:
        with LOCK:
            return iter(list(self._lineage.latest))

    def __len__(self) -> int:
        return len(self._lineage.latest)

    def __bool__(self) -> bool:
        # `ledger or Ledger()` must keep a ledger that is still empty.
        return True


def _native_step(entry: Entry, run_id: str) -> Json:
    # Callers often name a fetch by its URL.
    step_id, *depends_on = (masked(str(name)) for name in (entry.name, *entry.depends_on))
    step = {"ts": entry.recorded, "run_id": run_id, "step_id": step_id, "depends_on": depends_on}
    if entry.url is None:
        return step | {"kind": "derive"}
    return step | {"kind": StepKind.FETCH.value, "url": entry.url, "verdict": entry.verdict.value}
