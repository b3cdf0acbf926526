"""Confirm-in-chain while an agent runs: a fact is confirmed only if every fetch behind it was good."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from fetchaudit.live.gate import Result
from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.graph import reached


@dataclass(frozen=True)
class Fact:
    step: str
    # That of the earliest unusable fetch behind it; `UNJUDGED` if it rests on something unknown; otherwise `OK`.
    verdict: Verdict
    source_step: str | None
    confirmed: bool
    # The steps to fetch again, or to record, before this one can be confirmed.
    blocked_by: tuple[str, ...]


class Ledger:
    """The facts of one run. `ledger[step]` is a step's fact as it stands now."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._verdicts: dict[str, Verdict] = {}
        self._parents: dict[str, tuple[str, ...]] = {}
        self._children: dict[str, list[str]] = defaultdict(list)
        self._order: dict[str, int] = {}
        # For each step, the fetches and unrecorded steps behind it that are not good.
        self._doubts: dict[str, frozenset[str]] = {}

    def fetched(self, step: str, result: Result) -> Fact:
        """Record a fetch. A good one in place of a bad one confirms again all that waited for it."""
        with self._lock:
            self._verdicts[step] = Verdict(result.verdict)
            return self._record(step, ())

    def derive(self, step: str, depends_on: Iterable[str]) -> Fact:
        """Record a step that is built on others."""
        with self._lock:
            self._verdicts.pop(step, None)
            return self._record(step, (depends_on,) if isinstance(depends_on, str) else tuple(depends_on))

    def __getitem__(self, step: str) -> Fact:
        with self._lock:
            if step not in self._parents:
                raise KeyError(step)
            doubts = sorted(self._doubts[step], key=self._order.__getitem__)
            source = next(
                (name for name in doubts if self._verdicts.get(name) in UNUSABLE), doubts[0] if doubts else None
            )
            verdict = Verdict.OK if source is None else self._verdicts.get(source, Verdict.UNJUDGED)
            return Fact(step, verdict, source, not doubts, tuple(doubts))

    def _record(self, step: str, parents: tuple[str, ...]) -> Fact:
        for parent in self._parents.get(step, ()):
            self._children[parent].remove(step)
        for name in (*parents, step):
            self._order.setdefault(name, len(self._order))
            self._doubts.setdefault(name, frozenset({name}))
        for parent in parents:
            self._children[parent].append(step)
        self._parents[step] = parents
        self._settle(reached([step], self._children))
        return self[step]

    def _settle(self, stale: set[str]) -> None:
        for step in stale:
            self._doubts[step] = frozenset({step} if self._verdicts.get(step, Verdict.OK) != Verdict.OK else ())
        changed, ordered = True, sorted(stale, key=self._order.__getitem__)
        while changed:
            changed = False
            for step in ordered:
                doubts = self._doubts[step].union(*(self._doubts[parent] for parent in self._parents[step]))
                changed |= doubts != self._doubts[step]
                self._doubts[step] = doubts
