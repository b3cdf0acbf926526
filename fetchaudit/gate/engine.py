"""Runs the scorer over a batch, and then the rules over each fetch of it."""

import re
from collections.abc import Sequence

from fetchaudit.gate.classic import classic_judgement
from fetchaudit.gate.rules import RULES, http
from fetchaudit.gate.rules.base import Case, quoted_on_page
from fetchaudit.gate.rules.vendors import markup_ends, vendor_findings
from fetchaudit.gate.scorer import score
from fetchaudit.model.config import Config, Marker, Profile
from fetchaudit.model.enums import UNUSABLE, ContentKind, Verdict
from fetchaudit.model.judgement import (
    EXCERPT_CHARS,
    PASSED,
    REVIEW_SCORE,
    UNMASKED_EXCERPT_CHARS,
    Document,
    Extracted,
    Judged,
    Judgement,
)
from fetchaudit.model.records import Fetch
from fetchaudit.model.secrets import masked
from fetchaudit.model.urls import page_and_host

_REASON_CHARS = 240
# A marker is looked for in this much of the text, and in the markup of pages with no more.
_MARKER_CHARS = 4000
# Longer pages keep no excerpt, nor do good ones unless they may be reviewed or drift may yet flag them.
_EXCERPTED_CHARS = 3000
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")
_NO_PAGE = Document(ContentKind.TEXT, "", "", "", 0)

_RANK = {rule.name: rank for rank, rule in enumerate(RULES)}
_ON_SHORT_PAGES = [(rule.name, rule.find) for rule in RULES if rule.find]
_ON_LONG_PAGES = [(rule.name, rule.find) for rule in RULES if rule.find and not rule.short_only]


def judge(batch: Sequence[Extracted], config: Config, *, classic: bool = False) -> list[Judged]:
    places = [(one.fetch.url, *page_and_host(one.fetch.url)) for one in batch]
    if classic:
        judgements = [_classic(one.fetch) for one in batch]
    else:
        profiles = config.profiles((url, host) for url, _, host in places)
        cases = list(map(case_of, batch, profiles))
        judgements = list(map(_judgement, cases, score(cases), profiles))
    return [
        Judged(*place, judgement, one.signature, _excerpt(one, judgement))
        for one, place, judgement in zip(batch, places, judgements, strict=True)
    ]


def case_of(extracted: Extracted, profile: Profile) -> Case:
    fetch = extracted.fetch
    has_failed = fetch.status is not None and fetch.status >= http.FAILURE
    status = fetch.status if has_failed or fetch.envelope_status is None else fetch.envelope_status
    return Case(fetch, extracted.page or _NO_PAGE, profile.thresholds, status)


def findings(case: Case) -> dict[str, str]:
    """The evidence of each rule that holds."""
    is_short = case.page.is_examined or case.page is _NO_PAGE
    found = vendor_findings(case)
    if case.scored:
        found[case.scored.rule] = case.scored.reason
    for name, find in _ON_SHORT_PAGES if is_short else _ON_LONG_PAGES:
        if evidence := find(case):
            found[name] = evidence
    return found


def _judgement(case: Case, likelihood: float, profile: Profile) -> Judgement:
    fetch = case.fetch
    if fetch.body is None and fetch.logged_verdict:
        return _as_logged(fetch)
    found = findings(case)
    held = [
        (marker.name, Verdict(marker.verdict), text)
        for marker in profile.markers
        if (text := _marker_evidence(marker, case))
    ]
    if found:
        held += [(name, RULES[_RANK[name]].verdict, found[name]) for name in sorted(found, key=_RANK.__getitem__)]
    if not (held := held and [one for one in held if one[0] not in profile.off]):
        if fetch.body is None:
            return _as_logged(fetch)
        return Judgement(Verdict.OK, PASSED, f"{len(case.page.text)} characters of text", likelihood)
    name, verdict, evidence = held[0]
    judgement = _flagged(fetch, verdict, name, evidence)
    judgement.objections = "\n".join(name for name, verdict, _ in held if verdict in UNUSABLE)
    if fetch.body is not None and verdict != Verdict.UNJUDGED:
        is_sure = verdict != Verdict.OK and not (case.scored and case.scored.reason == evidence)
        judgement.score = 1.0 if is_sure else likelihood
    return judgement


def _marker_evidence(marker: Marker, case: Case) -> str | None:
    page = case.page
    if case.fetch.body is None or (marker.max_chars is not None and len(page.text) > marker.max_chars):
        return None
    if marker.where == "markup":
        found = marker.find(markup_ends(page)) if len(page.text) <= _MARKER_CHARS else None
    elif marker.where == "opening":
        found = marker.find((page.main or page.text)[:EXCERPT_CHARS])
    else:
        found = marker.find(page.title if marker.where == "title" else page.text[:_MARKER_CHARS])
    return None if found is None else quoted_on_page(found, page)


def _classic(fetch: Fetch) -> Judgement:
    if fetch.body is None:
        return _as_logged(fetch)
    found = classic_judgement(fetch.body)
    return _flagged(fetch, found.verdict, found.rule, found.reason)


def _as_logged(fetch: Fetch) -> Judgement:
    """These say what is known rather than judge, and so cannot be turned off."""
    if not fetch.logged_verdict:
        return _flagged(fetch, Verdict.UNJUDGED, "not_logged", fetch.absence or "no body was logged")
    reason = fetch.absence if fetch.stopped and fetch.absence else "the log gives this verdict, and no body"
    return _flagged(fetch, Verdict(fetch.logged_verdict), "logged_verdict", reason)


def _flagged(fetch: Fetch, verdict: Verdict, rule: str, reason: str) -> Judgement:
    is_open = verdict == Verdict.FETCH_ERROR or fetch.stopped or http.has_failed_openly(fetch)
    reason = masked(_UNPRINTABLE.sub(" ", reason))[:_REASON_CHARS]
    return Judgement(verdict, rule, reason, silent=verdict in UNUSABLE and not is_open)


def _excerpt(extracted: Extracted, judgement: Judgement) -> str | None:
    page = extracted.page
    is_wanted = judgement.verdict in UNUSABLE or extracted.signature.is_notice or (judgement.score or 0) >= REVIEW_SCORE
    if page is None or not is_wanted or len(page.main) > _EXCERPTED_CHARS:
        return None
    return (page.main or page.text)[:UNMASKED_EXCERPT_CHARS]
