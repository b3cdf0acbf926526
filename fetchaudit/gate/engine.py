"""Runs the scorer and the rules over a batch, and turns their findings into a judgement for each fetch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import repeat

from fetchaudit.gate.batch import Batch, Case
from fetchaudit.gate.classic import classic_judgement
from fetchaudit.gate.rules import BY_NAME, RULES, http
from fetchaudit.gate.rules.base import quoted_on_page, tidy_reason
from fetchaudit.gate.rules.notices import STOCK_RULES
from fetchaudit.gate.rules.vendors import markup_ends
from fetchaudit.gate.rules.walls import PAYWALL_BY_PHRASE
from fetchaudit.gate.scorer.weights import Weights, shipped_weights
from fetchaudit.gate.scoring import Scoring, scorable_rows
from fetchaudit.gate.search import Candidates, Search
from fetchaudit.model.config import Marker, Profile
from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.judgement import (
    EXCERPT_CHARS,
    PASSED,
    UNMASKED_EXCERPT_CHARS,
    Document,
    Judgement,
)
from fetchaudit.model.records import Fetch

# A marker is looked for in this much of the text, and in the markup of pages with no more.
_MARKER_CHARS = 4000
# Longer pages keep no excerpt, nor do good ones unless they may be reviewed or drift may yet flag them.
_EXCERPTED_CHARS = 3000

_PART_OF_GOOD_PAGES = (
    "consent",
    "login_required",
    "login_form",
    "paywall",
    "wall_notice",
    "error_notice",
    "cut_notice",
)
_SURE_OF_A_PIECE = 0.8
_PIECE_ALONE = "this chunk may be a banner or a menu of a good page: scan its crawl or its index too"

_RANK = {rule.name: rank for rank, rule in enumerate(RULES)}
# The words of this many pages fit a processor's cache.
_PAGES_AT_ONCE = 256
_SEARCH = Search((*RULES, PAYWALL_BY_PHRASE, *STOCK_RULES))
_BY_COLUMNS = dict.fromkeys(rule for rule in RULES if rule.where and not (rule.phrases or rule.markup))

# The evidence of each rule that holds, by row.
Findings = dict[int, dict[str, str]]


def judge(
    fetches: Sequence[Fetch], documents: Sequence[Document | None], profiles: Sequence[Profile]
) -> list[Judgement]:
    """Judge each fetch by its own body, under its own settings. Equal profiles are one object."""
    if len(set(map(id, profiles))) == 1:
        return _judgements(Batch(fetches, documents, profiles[0].thresholds), profiles[0])
    groups, found = defaultdict(list), dict[int, Judgement]()
    for row, profile in enumerate(profiles):
        groups[id(profile)].append(row)
    for rows in groups.values():
        some = [fetches[row] for row in rows], [documents[row] for row in rows], [profiles[row] for row in rows]
        found.update(zip(rows, judge(*some), strict=True))
    return [found[row] for row in range(len(fetches))]


def judge_classically(fetches: Sequence[Fetch]) -> list[Judgement]:
    """Judge each fetch by the three checks of the classic gate."""
    return [*map(_classic, fetches)]


def findings(batch: Batch, weights: Weights) -> tuple[Findings, list[float]]:
    """What the scorer and the rules hold against the fetches of a batch, and the score of each."""
    scores, scorable = [0.0] * batch.size, scorable_rows(batch)
    candidates: Candidates = defaultdict(set)
    for start in range(0, len(scorable), _PAGES_AT_ONCE):
        scoring = Scoring(batch, rows := scorable[start : start + _PAGES_AT_ONCE], weights)
        for row, score in zip(rows, scoring.scores, strict=True):
            scores[row] = score
        for row, scored in scoring.findings():
            (batch.scored if scored.is_sure else batch.doubts)[row] = scored
        for rule, with_a_phrase in _SEARCH.in_words(scoring.wording.words, rows).items():
            candidates[rule] |= with_a_phrase
    found: Findings = defaultdict(dict, {row: {one.rule: one.reason} for row, one in batch.scored.items()})
    searched = candidates | _SEARCH.in_titles(batch) | _SEARCH.in_markup(batch)
    for rule, among in (_BY_COLUMNS | searched).items():
        for row, evidence in rule.findings(batch, among):
            found[row][rule.name] = evidence
    return found, scores


def excerpts(documents: Sequence[Document | None], wanted: Iterable[object]) -> list[str | None]:
    """The start of each short document that is wanted as evidence. It is not yet masked."""
    return [
        (one.main or one.text)[:UNMASKED_EXCERPT_CHARS]
        if is_wanted and one and len(one.main) <= _EXCERPTED_CHARS
        else None
        for one, is_wanted in zip(documents, wanted, strict=True)
    ]


def _judgements(batch: Batch, profile: Profile) -> list[Judgement]:
    found, scores = findings(batch, shipped_weights())
    reasons = map("%d characters of text".__mod__, batch.length.text.values)
    judgements = [*map(Judgement, repeat(Verdict.OK), repeat(PASSED), reasons, scores)]
    for row, doubt in batch.doubts.items():
        if doubt.rule not in profile.off:
            judgements[row].doubtful, judgements[row].reason = True, tidy_reason(f"near the line: {doubt.reason}")
    for row in range(batch.size) if profile.markers else {*found, *batch.rows(~batch.has_body)}:
        judgements[row] = _objection(batch.case(row), found.get(row, {}), scores[row], profile) or judgements[row]
    return judgements


def _objection(case: Case, found: dict[str, str], likelihood: float, profile: Profile) -> Judgement | None:
    """The judgement of the first marker or rule that holds and is not turned off."""
    fetch = case.fetch
    if fetch.body is None and fetch.logged_verdict:
        return _as_logged(fetch)
    held = [(one.name, Verdict(one.verdict), text) for one in profile.markers if (text := _marker_evidence(one, case))]
    if case.scored and any(
        BY_NAME[name].verdict == Verdict.GARBLED != BY_NAME[case.scored.rule].verdict for name in found
    ):
        # The scorer cannot read such text.
        found = {name: evidence for name, evidence in found.items() if name != case.scored.rule}
    held += [(name, BY_NAME[name].verdict, found[name]) for name in sorted(found, key=_RANK.__getitem__)]
    if not (held := [one for one in held if one[0] not in profile.off]):
        return _as_logged(fetch) if fetch.body is None else None
    name, verdict, evidence = held[0]
    judgement = _flagged(fetch, verdict, name, evidence)
    judgement.objections = "\n".join(name for name, verdict, _ in held if verdict in UNUSABLE)
    if fetch.body is not None and verdict != Verdict.UNJUDGED:
        is_sure = verdict != Verdict.OK and not (case.scored and case.scored.reason == evidence)
        judgement.score = 1.0 if is_sure else likelihood
    if fetch.is_retrieved and name in BY_NAME and verdict in UNUSABLE and not _condemns_its_page(judgement):
        return Judgement(Verdict.UNJUDGED, "not_logged", _PIECE_ALONE)
    return judgement


def _condemns_its_page(judgement: Judgement) -> bool:
    """Whether a chunk that is judged so shows its whole page to be garbage. A good page has menus and banners too."""
    is_a_notice = judgement.verdict != Verdict.EMPTY_SHELL or judgement.rule == "needs_javascript"
    return is_a_notice and judgement.rule not in _PART_OF_GOOD_PAGES and (judgement.score or 0) >= _SURE_OF_A_PIECE


def _marker_evidence(marker: Marker, case: Case) -> str | None:
    document = case.document
    if case.fetch.body is None or (marker.max_chars is not None and len(document.text) > marker.max_chars):
        return None
    if marker.where == "markup":
        found = marker.find(markup_ends(document)) if len(document.text) <= _MARKER_CHARS else None
    elif marker.where == "opening":
        found = marker.find((document.main or document.text)[:EXCERPT_CHARS])
    else:
        found = marker.find(document.title if marker.where == "title" else document.text[:_MARKER_CHARS])
    return None if found is None else quoted_on_page(found, document)


def _classic(fetch: Fetch) -> Judgement:
    if fetch.body is None:
        return _as_logged(fetch)
    found = classic_judgement(fetch.body)
    return _flagged(fetch, found.verdict, found.rule, found.reason)


def _as_logged(fetch: Fetch) -> Judgement:
    """The judgement on a fetch with no body. It says what is known and does not judge, and so cannot be turned off."""
    if not fetch.logged_verdict:
        return _flagged(fetch, Verdict.UNJUDGED, "not_logged", fetch.absence or "no body was logged")
    reason = fetch.absence if fetch.stopped and fetch.absence else "the log gives this verdict, and no body"
    return _flagged(fetch, Verdict(fetch.logged_verdict), "logged_verdict", reason)


def _flagged(fetch: Fetch, verdict: Verdict, rule: str, reason: str) -> Judgement:
    is_open = verdict == Verdict.FETCH_ERROR or fetch.stopped or http.has_failed_openly(fetch)
    return Judgement(verdict, rule, tidy_reason(reason), silent=verdict in UNUSABLE and not is_open)
