"""Infers the edges of a run that declares none, by following each value and page to where it is used."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple
from urllib.parse import unquote

import polars as pl

from fetchaudit.model.enums import GIVEN_KINDS, UNUSABLE, StepKind, Verdict
from fetchaudit.model.tables import IS_OK, IS_UNUSABLE
from fetchaudit.model.urls import page_and_host
from fetchaudit.provenance.claims import Mention
from fetchaudit.provenance.edges import EDGE, Carries, Edge

# A claim is laid to this many of the latest failures at most, which keeps the number of edges linear.
BLAMED_FETCHES = 8

_WORD = re.compile(r"[^\W\d_]{4,}")
# Hosts and paths of any subject have these.
_EMPTY_WORD = re.compile(
    "html|index|wiki|news|articles?|pages?|blog|docs|posts?|search|content|example|data|info|site|online|home|view"
    "|with|from|that|this|what|about"
)
_LEAST_SHARED_WORDS = 2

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


@dataclass
class _Failure:
    row: int
    host: str
    site: frozenset[str]
    subject: frozenset[str]
    # The agent went on to read something else.
    is_replaced: bool = False


class Failures:
    """Those of one turn that no later fetch recovers."""

    def __init__(self) -> None:
        self._by_page: dict[int, _Failure] = {}
        self._hosts_read: set[str] = set()
        self.has_sources = False

    def __bool__(self) -> bool:
        return bool(self._by_page)

    @property
    def rows(self) -> list[int]:
        return [failure.row for failure in self._by_page.values()]

    @property
    def has_results(self) -> bool:
        """Of searches and the like, which may quote any site."""
        return "" in self._hosts_read

    def add(self, page: int, row: int, url: str) -> None:
        name, host = page_and_host(url)
        self._by_page.pop(page, None)
        self._by_page[page] = _Failure(row, host, _words(host.rpartition(".")[0]), _words(unquote(name[len(host) :])))
        if len(self._by_page) > BLAMED_FETCHES:
            del self._by_page[next(iter(self._by_page))]

    def read(self, url: str | None) -> None:
        """The agent was given a page, or a tool's result of some substance."""
        self.has_sources = True
        self._hosts_read.add(page_and_host(url)[1] if url else "")
        for failure in self._by_page.values():
            failure.is_replaced = True

    def tied_to(self, quote: str, *, by_order: bool, by_subject: bool) -> Iterator[tuple[int, str]]:
        """The row of each failure that the quoted claim is tied to, and the tie in words."""
        words = _words(quote)
        for failure in self._by_page.values():
            if by_order and not failure.is_replaced:
                yield failure.row, "nothing was read after this fetch"
            elif failure.site & words and failure.host not in self._hosts_read and not self.has_results:
                yield failure.row, "it names this fetch's site"
            elif by_subject and len(shared := sorted(failure.subject & words)) >= _LEAST_SHARED_WORDS:
                yield failure.row, f"it shares {' and '.join(shared[:_LEAST_SHARED_WORDS])} with this fetch's URL"


def _words(text: str) -> frozenset[str]:
    return frozenset(word for word in _WORD.findall(text.lower()) if not _EMPTY_WORD.fullmatch(word))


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


def inferred_edges(steps: pl.DataFrame) -> pl.DataFrame:
    edges: list[Edge] = []
    for _, family in groupby(_prepared(steps), key=lambda step: step.family):
        finished: dict[str, Walk] = {}
        for run_id, run in groupby(family, key=lambda step: step.run_id):
            walk = Walk(finished)
            edges += (edge for step in run for edge in walk.take(step))
            finished[run_id] = walk
    return pl.DataFrame(edges, EDGE, orient="row")


def _prepared(steps: pl.DataFrame) -> Iterator[RunStep]:
    """Sub-agents come before their parent, and each source keeps only the values that some step states."""
    stated = steps.select("family", pl.col("mentions").list.eval(pl.element().struct.field("key")).alias("key"))
    held = (
        steps.select(
            "row",
            "family",
            key=pl.when(IS_UNUSABLE).then(pl.coalesce("visible_values", "given_values")).otherwise("given_values"),
        )
        .explode("key")
        .join(stated.explode("key"), on=("family", "key"), how="semi")
        .group_by("row")
        .agg(values="key")
    )
    prepared = (
        steps.drop("given_values", "visible_values")
        .join(held, on="row", how="left")
        .with_columns(
            page="page_key",
            declares=pl.col("depends_on").is_not_null(),
            is_read=IS_OK.any().over("family", "page_key"),
            is_retried=pl.col("row") < pl.col("row").max().over("run_id", "page_key"),
        )
        .sort("family", pl.col("parent_run_id").is_null(), "row")
    )
    return map(RunStep._make, prepared.select(RunStep._fields).iter_rows())
