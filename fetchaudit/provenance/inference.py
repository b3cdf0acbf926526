"""Infers edges, each with quoted evidence, for runs that declare none. One pass over each run."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

import polars as pl

from fetchaudit.model.enums import GIVEN_KINDS, UNUSABLE, Verdict
from fetchaudit.model.tables import IS_OK, IS_UNUSABLE
from fetchaudit.provenance.edges import EDGE, Carries, Edge
from fetchaudit.provenance.mentions import Mention

# An invented value is laid to this many of the latest failures, which keeps the number of edges linear.
BLAMED_FETCHES = 8


class _Step(NamedTuple):
    row: int
    family: str
    run_id: str
    kind: str
    is_answer: bool
    child_run_id: str | None
    verdict: str | None
    page: int | None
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


def inferred_edges(steps: pl.DataFrame) -> pl.DataFrame:
    edges: list[Edge] = []
    for _, family in groupby(_prepared(steps), key=lambda step: step.family):
        finished: dict[str, _Walk] = {}
        for run_id, run in groupby(family, key=lambda step: step.run_id):
            walk = _Walk(finished)
            edges += (edge for step in run for edge in walk.take(step))
            finished[run_id] = walk
    return pl.DataFrame(edges, EDGE, orient="row")


def _prepared(steps: pl.DataFrame) -> Iterator[_Step]:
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
            is_read=IS_OK.any().over("family", "page_key"),
            is_retried=pl.col("row") < pl.col("row").max().over("run_id", "page_key"),
        )
        .sort("family", pl.col("parent_run_id").is_null(), "row")
    )
    return map(_Step._make, prepared.select(_Step._fields).iter_rows())


class _Walk:
    def __init__(self, finished: dict[str, "_Walk"]) -> None:
        self._finished = finished
        self._origins: dict[int, _Origin] = {}
        # The latest failure of each page that was never read, in this turn.
        self._failures: dict[int, int] = {}
        self._awaiting_retry: set[int] = set()
        self.last_answer: int | None = None

    def take(self, step: _Step) -> Iterator[Edge]:
        if step.kind == "prompt" and self.last_answer is not None:
            self._failures.clear()
        if step.kind not in GIVEN_KINDS:
            yield from self._own_work(step)
        elif step.verdict in UNUSABLE:
            self._bad_fetch(step)
        elif (child := self._finished.get(step.child_run_id or "")) and child.last_answer is not None:
            yield Edge(child.last_answer, step.row, "sub_agent", "the sub-agent's answer", Carries.POISON)
            self._sub_agents_answer(step, child)
        else:
            self._source(step)
        if step.is_answer:
            self.last_answer = step.row

    def _source(self, step: _Step) -> None:
        origin = _Origin(step.row, "uses_value", tainted=False)
        for key in step.values or ():
            if key not in self._origins or self._origins[key].tainted:
                self._origins[key] = origin
        if step.page is not None and (step.verdict == Verdict.OK or step.page not in self._origins):
            self._origins[step.page] = origin._replace(kind="cites")

    def _bad_fetch(self, step: _Step) -> None:
        for key in step.values or ():
            self._origins.setdefault(key, _Origin(step.row, "uses_value"))
        if step.page is None or step.is_read:
            return
        if step.verdict == Verdict.TRUNCATED:
            self._origins[step.page] = _Origin(step.row, "cites_truncated", Carries.SUSPICION)
        else:
            self._origins[step.page] = _Origin(step.row, "cites_unread")
        (self._awaiting_retry.add if step.is_retried else self._awaiting_retry.discard)(step.page)
        self._failures.pop(step.page, None)
        self._failures[step.page] = step.row
        if len(self._failures) > BLAMED_FETCHES:
            del self._failures[next(iter(self._failures))]

    def _sub_agents_answer(self, step: _Step, child: "_Walk") -> None:
        """What the sub-agent had from good pages is sound. The rest is as good as its answer."""
        for key in step.values or ():
            theirs = child._origins.get(key)
            if theirs and theirs.tainted:
                self._origins.setdefault(key, theirs._replace(row=step.row, invented=False))
            else:
                self._origins.setdefault(key, _Origin(step.row, "vouched", tainted=False))
        for key, theirs in child._origins.items():
            if theirs.kind in ("cites_unread", "cites_truncated"):
                self._origins.setdefault(key, theirs)

    def _own_work(self, step: _Step) -> Iterator[Edge]:
        edges: dict[int, Edge] = {}

        def draw(row: int, kind: str, carries: Carries, mention: Mention) -> None:
            if row not in edges or edges[row].carries < carries:
                edges[row] = Edge(row, step.row, kind, _evidence(kind, mention), carries)

        mentions = [Mention(**fields) for fields in step.mentions or () if not fields["excused"]]
        known = [(mention, origin) for mention in mentions if (origin := self._origins.get(mention.key))]
        new = [mention for mention in mentions if mention.sort != "url" and mention.key not in self._origins]
        poisoned = False
        for mention, origin in known:
            if not self._shows_use(mention, origin, step):
                continue
            draw(origin.row, origin.kind, origin.carries, mention)
            if origin.tainted and mention.sort != "url":
                poisoned |= origin.carries == Carries.POISON
                # The next step to use the value is taken to have it from this one.
                self._origins[mention.key] = origin._replace(row=step.row, kind="repeats_value")
            for failure in self._failures.values() if origin.invented else ():
                if failure > origin.row:
                    draw(failure, "unsourced_value", Carries.SUSPICION, mention)
        for mention in new if self._failures or poisoned else ():
            for failure in self._failures.values():
                draw(failure, "unsourced_value", Carries.SUSPICION, mention)
            # A new figure beside a poisoned one is taken to be worked out from it.
            carries = Carries.POISON if poisoned and mention.sort == "rare" else Carries.SUSPICION
            self._origins[mention.key] = _Origin(step.row, "repeats_value", carries, invented=True)
        yield from edges.values()

    def _shows_use(self, mention: Mention, origin: _Origin, step: _Step) -> bool:
        if mention.sort == "url":
            return step.is_answer or mention.key not in self._awaiting_retry
        return origin.kind == "repeats_value" or (mention.sort == "rare" and origin.kind == "uses_value")


def _evidence(kind: str, mention: Mention) -> str:
    claim = {
        "cites": "cites the page",
        "cites_unread": "cites a page that was never read",
        "cites_truncated": "cites a page that was cut off",
        "uses_value": f"uses {mention.shown}",
        "repeats_value": f"repeats {mention.shown}",
        "unsourced_value": f"states {mention.shown}, which is in no prompt, tool result or good page",
    }[kind]
    return f'{claim}: "{mention.quote}"'
