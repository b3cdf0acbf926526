"""Confirm-in-chain while an agent runs: a fact is confirmed only if every fetch behind it was good."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from functools import partial
from operator import attrgetter

from fetchaudit.live.journal import append, local_path, logged_url
from fetchaudit.live.lineage import Entry, Lineage
from fetchaudit.live.lock import LOCK, Shared
from fetchaudit.live.result import Result
from fetchaudit.model.enums import StepKind, Verdict
from fetchaudit.model.loose_json import Json
from fetchaudit.model.secrets import masked
from fetchaudit.settings import PathLike
from fetchaudit.store.files import explained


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
                vars(self)[name] = tuple(dict.fromkeys(entry.name for entry in vars(self).pop("_find_doubts")()))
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
            if (source := lineage.worst_doubt(number)) is None:
                return Fact(step, Verdict.OK, None, True, (), is_stale)
            fact = Fact(step, source.verdict, source.name, False, (), is_stale)
            del vars(fact)["blocked_by"]
            vars(fact)["_find_doubts"] = partial(lineage.doubts_at, number, lineage.time)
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
