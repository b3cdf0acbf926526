"""One pass over a run's steps, which follows each value and page from where it came in to where it is used."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from fetchaudit.model.enums import GIVEN_KINDS, UNUSABLE, StepKind, Verdict
from fetchaudit.provenance.edges import Carries, Edge
from fetchaudit.provenance.failures import Failures
from fetchaudit.provenance.mentions import Mention

# A tool's result that is shorter than this is a receipt or a figure, and cannot stand in for a page.
_SUBSTANTIAL_CHARS = 500
_ONLY_A_FIGURE = re.compile(r"(?i)\W*(?:(?:the )?(?:final )?answer(?: is)?\W*)?\d\S*(?: \S+)?")
_WHOLE_ANSWER = "it is the whole answer, while this page was never read"
_CLAIMS = {
    "cites": "cites the page",
    "cites_unread": "cites a page that was never read",
    "cites_truncated": "cites a page that was cut off",
    "uses_value": "uses {}",
    "repeats_value": "repeats {}",
    "unsourced_value": "states {}, which is in no prompt, tool result or good page",
    "reports_unread": "reports on a page that was never read",
}


class RunStep(NamedTuple):
    row: int
    family: str
    run_id: str
    kind: str
    is_answer: bool
    # It says in `depends_on` what it rests on.
    declares: bool
    child_run_id: str | None
    verdict: str | None
    url: str | None
    page: int | None
    text_chars: int | None
    # The run, or one of its sub-agents, has a good fetch of this page.
    is_read: bool
    is_retried: bool
    values: list[int] | None
    mentions: list[dict[str, Any]] | None


class _Origin(NamedTuple):
    """Where a value or a page came into the run, and the edge that using it draws."""

    row: int
    kind: str
    carries: Carries = Carries.POISON
    tainted: bool = True
    # The agent stated it first.
    invented: bool = False


class Walk:
    def __init__(self, finished: dict[str, "Walk"]) -> None:
        self._finished = finished
        self._origins: dict[int, _Origin] = {}
        self._failures = Failures()
        self._awaiting_retry: set[int] = set()
        self._cut_off: set[int] = set()
        self.last_answer: int | None = None

    def take(self, step: RunStep) -> Iterator[Edge]:
        if step.kind == "prompt" and self.last_answer is not None:
            self._failures = Failures()
        if step.kind not in GIVEN_KINDS:
            yield from (edge for edge in self._own_work(step) if not step.declares or edge.kind == "cites_unread")
        elif step.verdict in UNUSABLE:
            self._bad_fetch(step)
        elif (child := self._finished.get(step.child_run_id or "")) and child.last_answer is not None:
            yield Edge(child.last_answer, step.row, "sub_agent", "the sub-agent's answer", Carries.POISON)
            self._sub_agents_answer(step, child)
        else:
            self._source(step)
        if step.is_answer:
            self.last_answer = step.row

    def _source(self, step: RunStep) -> None:
        origin = _Origin(step.row, "uses_value", tainted=False)
        for key in step.values or ():
            if key not in self._origins or self._origins[key].tainted:
                self._origins[key] = origin
        if step.kind == StepKind.FETCH or (step.kind == StepKind.TOOL and (step.text_chars or 0) >= _SUBSTANTIAL_CHARS):
            self._failures.read(step.url)
        if step.page is not None and (step.verdict == Verdict.OK or step.page not in self._origins):
            self._origins[step.page] = origin._replace(kind="cites")

    def _bad_fetch(self, step: RunStep) -> None:
        for key in step.values or ():
            self._origins.setdefault(key, _Origin(step.row, "uses_value"))
        if step.page is None or step.is_read:
            return
        if step.verdict == Verdict.TRUNCATED:
            self._origins[step.page] = _Origin(step.row, "cites_truncated", Carries.SUSPICION)
            self._cut_off.add(step.row)
            self._failures.has_sources = True
        else:
            self._origins[step.page] = _Origin(step.row, "cites_unread")
        (self._awaiting_retry.add if step.is_retried else self._awaiting_retry.discard)(step.page)
        self._failures.add(step.page, step.row, step.url or "")

    def _sub_agents_answer(self, step: RunStep, child: "Walk") -> None:
        """What the sub-agent had from good pages is sound. The rest is as good as its answer."""
        self._failures.read(None)
        for key in step.values or ():
            theirs = child._origins.get(key)
            if theirs and theirs.tainted:
                self._origins.setdefault(key, theirs._replace(row=step.row, invented=False))
            else:
                self._origins.setdefault(key, _Origin(step.row, "vouched", tainted=False))
        for key, theirs in child._origins.items():
            if theirs.kind in ("cites_unread", "cites_truncated"):
                self._origins.setdefault(key, theirs)

    def _own_work(self, step: RunStep) -> Iterator[Edge]:
        mentions = [Mention(**fields) for fields in step.mentions or () if not fields["excused"]]
        known = [(mention, origin) for mention in mentions if (origin := self._origins.get(mention.key))]
        new = [mention for mention in mentions if mention.is_value and mention.key not in self._origins]
        sourced = sum(mention.is_value and not origin.invented for mention, origin in known)
        unsourced = new + [mention for mention, origin in known if origin.invented]
        uses = [(mention, origin) for mention, origin in known if self._shows_use(mention, origin, step)]
        drawn = [_edge(origin.row, step, origin.kind, origin.carries, mention) for mention, origin in uses]
        if self._failures:
            # Among figures that have sources, a new one is taken to be worked out from them.
            drawn += self._unsourced_values(step, unsourced, is_ungrounded=len(unsourced) >= sourced)
            drawn += self._unread_reports(step, mentions, has_sources=self._failures.has_sources or bool(sourced))
        poisoned = False
        for mention, origin in uses:
            if origin.tainted and mention.is_value:
                poisoned |= origin.carries == Carries.POISON
                # The next step to use the value is taken to have it from this one.
                self._origins[mention.key] = origin._replace(row=step.row, kind="repeats_value")
        for mention in new if self._failures or poisoned else ():
            # A new figure beside a poisoned one is taken to be worked out from it.
            carries = Carries.POISON if poisoned and mention.sort == "rare" else Carries.SUSPICION
            self._origins[mention.key] = _Origin(step.row, "repeats_value", carries, invented=True)
        strongest: dict[int, Edge] = {}
        for edge in drawn:
            if edge.from_row not in strongest or strongest[edge.from_row].carries < edge.carries:
                strongest[edge.from_row] = edge
        yield from strongest.values()

    def _unsourced_values(self, step: RunStep, unsourced: list[Mention], *, is_ungrounded: bool) -> Iterator[Edge]:
        for mention in unsourced:
            if step.is_answer and _is_whole_answer(mention, step):
                yield from (
                    _edge(row, step, "unsourced_value", Carries.SUSPICION, mention, _WHOLE_ANSWER)
                    for row in self._failures.rows
                )
            stated_at = origin.row if (origin := self._origins.get(mention.key)) else -1
            for row, tie in self._failures.tied_to(mention.quote, by_order=is_ungrounded, by_subject=is_ungrounded):
                if row > stated_at:
                    yield _edge(row, step, "unsourced_value", Carries.SUSPICION, mention, tie)

    def _unread_reports(self, step: RunStep, mentions: list[Mention], *, has_sources: bool) -> Iterator[Edge]:
        """With no other source, whatever an answer asserts stands in for the page."""
        for mention in mentions if step.is_answer else ():
            if mention.sort == "report" or (
                mention.sort == "statement" and not has_sources and step.kind != StepKind.WRITE
            ):
                # After other reading, "according to" may mean any of it.
                by_order = not self._failures.has_results
                for row, tie in self._failures.tied_to(mention.quote, by_order=by_order, by_subject=False):
                    if row not in self._cut_off:
                        yield _edge(row, step, "reports_unread", Carries.SUSPICION, mention, tie)

    def _shows_use(self, mention: Mention, origin: _Origin, step: RunStep) -> bool:
        if mention.sort == "url":
            return step.is_answer or mention.key not in self._awaiting_retry
        return origin.kind == "repeats_value" or (mention.sort == "rare" and origin.kind == "uses_value")


def _is_whole_answer(mention: Mention, step: RunStep) -> bool:
    """Such an answer has no words that could tie it to one fetch, and rests on nothing that was read."""
    return _ONLY_A_FIGURE.fullmatch(mention.quote) is not None and (
        "answer" in mention.quote.lower() or (step.text_chars or 0) <= len(mention.quote) + 1
    )


def _edge(row: int, step: RunStep, kind: str, carries: Carries, mention: Mention, tie: str | None = None) -> Edge:
    claim = _CLAIMS[kind].format(mention.shown) + (f", and {tie}" if tie else "")
    return Edge(row, step.row, kind, f'{claim}: "{mention.quote}"', carries)
