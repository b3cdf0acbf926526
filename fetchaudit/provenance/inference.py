"""Infers the edges of a run that declares none, by following each specific and each page to where it is stated."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

import polars as pl

from fetchaudit.model.enums import GIVEN_KINDS, READING_KINDS, UNUSABLE, StepKind, Verdict
from fetchaudit.model.tables import IS_OK, IS_UNJUDGED_STEP, IS_UNUSABLE
from fetchaudit.model.urls import page_and_host
from fetchaudit.provenance.blame import Finding, Text
from fetchaudit.provenance.claims import FIGURES, FOLLOWED, Sentence, sentences_of
from fetchaudit.provenance.edges import EDGE, Carries, Edge
from fetchaudit.provenance.failures import Failure, Failures
from fetchaudit.provenance.sources import Wanted, address_key, figures_of, snippet_key
from fetchaudit.provenance.support import Origin, Support

# A tool's result that is shorter, and gives the agent fewer specifics, is a receipt and cannot stand in for a page.
_SUBSTANTIAL_CHARS, _SUBSTANTIAL_SPECIFICS = 500, 2
# An error is one line, with a figure or two.
_LEAST_DATA_CHARS, _LEAST_DATA_FIGURES = 200, 3
_QUOTE_CHARS = 240
_STEPS_AT_ONCE = 5000


class RunStep(NamedTuple):
    """A step, as the walk through its run needs it."""

    row: int
    family: str
    run_id: str
    kind: str
    is_answer: bool
    # It says in `depends_on` what it rests on.
    declares: bool
    child_run_id: str | None
    verdict: str | None
    status: int | None
    url: str | None
    page: int | None
    address: int | None
    text_chars: int | None
    # The run, or one of its sub-agents, has a good fetch of this page.
    is_read: bool
    is_retried: bool
    # No later step can repeat what it says.
    is_last: bool
    # The agent's own text, where it can matter.
    text: str | None
    words: bytes | None
    figures: bytes | None
    visible_figures: bytes | None
    # The log holds less of it than the agent was given.
    is_cut: bool


class Walk:
    """Goes through one run, step by step, and draws the edges into each."""

    def __init__(
        self, finished: dict[str, "Walk"], said: dict[int, list[Sentence]], wanted: Wanted, addresses: set[int]
    ) -> None:
        """`finished` has its sub-agents' walks, `said` each step's sentences, and `addresses` the failures' keys."""
        self._finished, self._said, self._wanted, self._addresses = finished, said, wanted, addresses
        self._support, self._failures = Support(), Failures()
        # By page: the row of its good fetch, or else its latest failure in any turn.
        self._read: dict[int, int] = {}
        self._failed: dict[int, Failure] = {}
        self._urls_read: list[str] = []
        self._awaiting_retry: set[int] = set()
        self.last_answer: int | None = None

    def take(self, step: RunStep) -> Iterator[Edge]:
        """Take the run's next step, and yield the edges into it."""
        if step.kind == StepKind.PROMPT and self.last_answer is not None:
            self._failures = Failures()
        if step.kind not in GIVEN_KINDS:
            self._failures.has_a_file |= step.kind == StepKind.WRITE
            for finding in _strongest(self._own_work(step, self._said.get(step.row, []))):
                yield from [_edge(finding, step.row)] * (not step.declares or finding.kind == "cites_unread")
            self._failures.note_writing()
        elif step.verdict in UNUSABLE:
            self._bad_fetch(step)
        elif (child := self._finished.get(step.child_run_id or "")) and child.last_answer is not None:
            yield Edge(child.last_answer, step.row, "sub_agent", "the sub-agent's answer", Carries.POISON)
            self._sub_agents_answer(step, child)
        else:
            self._source(step)
        if step.is_answer:
            self.last_answer = step.row

    def _held(self, step: RunStep) -> set[float]:
        return self._wanted.among_words(step.words) | self._wanted.among_figures(step.figures)

    def _source(self, step: RunStep) -> None:
        held = self._held(step)
        # However short a result is, it is a source of what the agent takes from it.
        taken = sum(not self._support.has(key) for key in held - self._addresses) if step.kind == StepKind.TOOL else 0
        # So is data that the agent turned to after a failure, unlike a link to the failed page.
        is_fallback = step.kind == StepKind.TOOL and any(self._failures) and held.isdisjoint(self._addresses)
        is_data = (step.text_chars or 0) >= _LEAST_DATA_CHARS or len(figures_of(step.figures)) >= _LEAST_DATA_FIGURES
        self._failures.has_sources |= taken > 0 or (is_fallback and is_data)
        if step.kind == StepKind.PROMPT:
            # To be asked about a page is not to have seen anything of it.
            self._support.add_prompt(step.row, held - self._addresses, step.figures)
        else:
            self._support.add_source(step.row, held, step.figures)
        self._support.has_gaps |= step.is_cut
        is_long = step.kind == StepKind.TOOL and (step.text_chars or 0) >= _SUBSTANTIAL_CHARS
        if step.kind in READING_KINDS or is_long or taken >= _SUBSTANTIAL_SPECIFICS:
            self._failures.note_reading(step.url)
            self._failures.has_results |= not step.url and (is_long or not held.isdisjoint(self._addresses))
        if step.page is not None and (
            step.verdict == Verdict.OK or not (step.page in self._read or step.page in self._failed)
        ):
            self._read[step.page] = step.row
            self._urls_read.append(step.url or "")
            self._support.add_host(page_and_host(step.url or "")[1])

    def _bad_fetch(self, step: RunStep) -> None:
        figures = self._wanted.among_figures(step.figures if step.visible_figures is None else step.visible_figures)
        # What did arrive of a cut page is the page's own text, though the rest may have put it otherwise.
        is_truncated = step.verdict == Verdict.TRUNCATED
        self._support.add_unless_known(figures, Origin(step.row, Carries.SUSPICION if is_truncated else Carries.POISON))
        if is_truncated:
            self._support.add_unless_known(self._wanted.among_words(step.words), Origin(step.row, is_quiet=True))
            self._failures.has_sources = True
        if step.page is None or step.is_read:
            return
        (self._awaiting_retry.add if step.is_retried else self._awaiting_retry.discard)(step.page)
        failure = Failure.of(step.row, step.page, step.address or 0, step.url or "", str(step.verdict), step.status)
        self._read.pop(step.page, None)
        self._failed[step.page] = failure
        self._failures.add(failure)

    def _sub_agents_answer(self, step: RunStep, child: "Walk") -> None:
        """What the sub-agent had from good pages is sound. The rest is as good as its answer."""
        self._failures.note_reading(None)
        self._failures.has_results = True
        # Its own mention of a failed page is no snippet of that.
        for key in self._held(step) - self._addresses | {*filter(child._support.has, self._addresses)}:
            theirs = child._support.origins.get(key)
            carries = theirs.carries if theirs and not theirs.is_quiet else None
            self._support.add_unless_known([key], Origin(step.row, carries, is_quiet=carries is None))
        self._failed = child._failed | self._failed

    def _own_work(self, step: RunStep, sentences: list[Sentence]) -> Iterator[Finding]:
        claims = [sentence for sentence in sentences if not sentence.is_excuse]
        uses = [*self._uses(step, claims)]
        yield from (finding for finding, _ in uses)
        text = Text(sentences, self._support, self._failures, is_answer=step.is_answer) if self._failed else None
        for sentence in (one for one in claims if not one.is_attempt):
            for page in (citation.page for citation in sentence.citations):
                if page in self._read:
                    yield Finding(self._read[page], "cites", Carries.POISON, "cites the page", sentence)
                elif text and page in self._failed and (step.is_answer or page not in self._awaiting_retry):
                    is_read_elsewhere = any(map(self._failed[page].is_read_at, self._urls_read))
                    yield from text.citation(sentence, self._failed[page], is_read_elsewhere=is_read_elsewhere)
        if text:
            yield from chain(text.unsupported(), text.assertions())
        if not step.is_last:
            is_poisoned = any(origin.carries == Carries.POISON for _, origin in uses)
            self._support.add_own(step.row, sentences, self._failures.by_order(), is_poisoned=is_poisoned)

    def _uses(self, step: RunStep, claims: list[Sentence]) -> Iterator[tuple[Finding, Origin]]:
        """The findings on the specifics that can be followed back to one step."""
        for sentence in claims:
            for specific in sentence.specifics:
                origin = self._support.origins.get(key := specific.keys[0])
                if not origin or origin.is_quiet or origin.row == step.row:
                    continue
                is_repeat = origin.row in self._said
                if specific.sort in (FIGURES if is_repeat else FOLLOWED):
                    verb, carries = "repeats" if is_repeat else "uses", origin.carries or Carries.POISON
                    claim = f"{verb} {specific.shown}" + " from an earlier step" * is_repeat
                    yield Finding(origin.row, f"{verb}_value", carries, claim, sentence, specific.shown), origin
                    if origin.carries:
                        # The next step to state it is taken to have it from this one.
                        self._support.origins[key] = origin._replace(row=step.row)


def _strongest(findings: Iterable[Finding]) -> Iterable[Finding]:
    """One finding for each earlier step: the first of those that carry the most."""
    strongest: dict[int, Finding] = {}
    for one in findings:
        if one.from_row not in strongest or strongest[one.from_row].carries < one.carries:
            strongest[one.from_row] = one
    return strongest.values()


def _edge(finding: Finding, row: int) -> Edge:
    text = " ".join(finding.sentence.text.split())
    start = max(0, min(text.find(finding.around) - _QUOTE_CHARS // 2, len(text) - _QUOTE_CHARS))
    quote = "…" * bool(start) + text[start : start + _QUOTE_CHARS] + "…" * (len(text) > start + _QUOTE_CHARS)
    return Edge(finding.from_row, row, finding.kind, f'{finding.claim}: "{quote}"', finding.carries)


def inferred_edges(steps: pl.DataFrame) -> pl.DataFrame:
    """The edges that the texts of some `run_steps` show. A family's edges depend on its own steps alone."""
    edges: list[Edge] = []
    for families in _in_batches(steps):
        own = [step for family in families for step in family if step.text]
        said = sentences_of([step.row for step in own], [step.text or "" for step in own]) if own else {}
        for family in families:
            sentences = [sentence for step in family for sentence in said.get(step.row, ())]
            keys = {key for sentence in sentences for one in sentence.specifics for key in one.keys}
            addresses = {step.address for step in family if step.address and step.verdict in UNUSABLE}
            addresses |= {*map(snippet_key, addresses)}
            wanted = Wanted(keys | addresses)
            finished: dict[str, Walk] = {}
            for run_id, run in groupby(family, attrgetter("run_id")):
                walk = Walk(finished, said, wanted, addresses)
                edges += (edge for step in run for edge in walk.take(step))
                finished[run_id] = walk
            # Each walk refers to this, and a cycle would outlast many thousands of runs.
            finished.clear()
    return pl.DataFrame(edges, EDGE, orient="row")


def run_steps(steps: pl.DataFrame) -> pl.DataFrame:
    """The fields of `RunStep` for whole families of runs, with sub-agents before their parent.

    Where no fetch failed, nothing can be blamed, and only the answers are read, for what they rest on.
    """
    is_troubled = (IS_UNUSABLE | IS_UNJUDGED_STEP).any().over("family")
    prepared = steps.with_columns(
        page="page_key",
        address=address_key(pl.col("url")),
        text=pl.when(is_troubled | pl.col("is_answer")).then("text"),
        declares=pl.col("depends_on").is_not_null(),
        is_read=IS_OK.any().over("family", "page_key"),
        is_retried=pl.col("row") < pl.col("row").max().over("run_id", "page_key"),
        is_last=pl.col("parent_run_id").is_null() & (pl.col("row") == pl.col("row").max().over("family")),
        is_cut=pl.col("is_cut").fill_null(False) | IS_UNJUDGED_STEP | pl.col("unread").is_not_null(),
    ).sort("family", pl.col("parent_run_id").is_null(), "row")
    return prepared.select(RunStep._fields)


def _in_batches(steps: pl.DataFrame) -> Iterator[list[list[RunStep]]]:
    """Families of steps, some at a time."""
    families: list[list[RunStep]] = []
    count = 0
    for _, family in groupby(map(RunStep._make, steps.iter_rows()), attrgetter("family")):
        families.append([*family])
        if (count := count + len(families[-1])) >= _STEPS_AT_ONCE:
            yield families
            families, count = [], 0
    yield families
