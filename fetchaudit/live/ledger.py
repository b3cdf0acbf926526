"""Confirm-in-chain while an agent runs: a fact is confirmed only if every fetch behind it was good."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fetchaudit.live.journal import append, local_path, logged_url
from fetchaudit.live.lineage import Entry, Lineage
from fetchaudit.live.lock import LOCK, Shared
from fetchaudit.live.result import Result
from fetchaudit.model.enums import UNUSABLE, StepKind, Verdict
from fetchaudit.model.loose_json import Json
from fetchaudit.model.secrets import masked
from fetchaudit.settings import PathLike
from fetchaudit.store.files import explained


@dataclass(frozen=True)
class Fact:
    step: str
    # That of the earliest unusable fetch behind it; `UNJUDGED` if it rests on something unknown; otherwise `OK`.
    verdict: Verdict
    source_step: str | None
    confirmed: bool
    # The steps to fetch again, or to record, before this one can be confirmed.
    blocked_by: tuple[str, ...]
    # It was computed from a body that a good refetch has since replaced, and must be done again.
    stale: bool = False


class Ledger(Shared):
    """The facts of one run. `ledger[step]` is a step's fact as it stands now."""

    def __init__(self) -> None:
        self._lineage = Lineage()
        self._run_id = f"run-{os.urandom(6).hex()}"
        # The fetches that were not good: by name while they wait for a good one, and then as replaced.
        self._waiting: dict[str, list[int]] = {}
        self._replaced: set[int] = set()

    def fetched(self, step: str, result: Result) -> Fact:
        """Record a fetch. A good one in place of a bad one confirms again all that waited for it."""
        if not hasattr(result, "verdict"):
            raise TypeError(f"fetched() takes the Result of Gate.check, not a {type(result).__name__}")
        verdict, url = Verdict(result.verdict), logged_url(result.url)
        with LOCK:
            number = self._lineage.add_fetch(step, url, verdict)
            if verdict is Verdict.OK:
                self._replaced.update(self._waiting.pop(step, ()))
            else:
                self._waiting.setdefault(step, []).append(number)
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
            entries, latest = self._lineage.entries, self._lineage.latest
            built_on = self._lineage.built_on(self._replaced)
            steps = [step for step, number in latest.items() if number in built_on]
            return sorted(steps, key=lambda step: entries[latest[step]].time)

    def save(self, path: PathLike, run_id: str | None = None) -> None:
        """Append all that was recorded to a log, as native steps. A scan counts a step that is saved twice once."""
        with LOCK:
            recorded = [entry for entry in self._lineage.entries if entry.is_recorded]
        recorded.sort(key=lambda entry: entry.time)
        with explained(os.fspath(path)):
            append(local_path(path), (_native_step(entry, run_id or self._run_id) for entry in recorded))

    def __getitem__(self, step: str) -> Fact:
        with LOCK:
            entries, behind = self._lineage.entries, self._lineage.doubts(self._lineage.latest[step])
            doubts = [entries[number] for number in behind if number not in self._replaced]
            is_stale = len(doubts) < len(behind)
            if not doubts:
                return Fact(step, Verdict.OK, None, True, (), is_stale)
            source = next((entry for entry in doubts if entry.verdict in UNUSABLE), doubts[0])
            blocked_by = tuple(dict.fromkeys([entry.name for entry in doubts]))
            return Fact(step, source.verdict, source.name, False, blocked_by, is_stale)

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
    step = {"ts": entry.time, "run_id": run_id, "step_id": step_id, "depends_on": depends_on}
    if entry.url is None:
        return step | {"kind": "derive"}
    return step | {"kind": StepKind.FETCH.value, "url": entry.url, "verdict": entry.verdict.value}
