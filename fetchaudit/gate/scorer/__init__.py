"""The learned part of the gate: how likely a short page is garbage, of what kind, and which words say so."""

import re
from collections.abc import Sequence

import numpy as np

from fetchaudit.gate.rules import BY_NAME, http
from fetchaudit.gate.rules.base import Case, Scored, quoted_on_page
from fetchaudit.gate.rules.errors import API_REPLY_CHARS
from fetchaudit.gate.rules.redirects import is_login_url
from fetchaudit.gate.scorer.features import Floats, heaviest_passage, opening_of, shape_features, wording_features
from fetchaudit.gate.scorer.weights import DIGITS, Weights, shipped_weights
from fetchaudit.model.enums import ContentKind, Verdict
from fetchaudit.model.judgement import Document

# The characters of this many pages fit a processor's cache.
_PAGES_AT_ONCE = 128
# APIs put their refusals in a field with one of a few names. Other JSON is data, whatever it says.
_API_MESSAGE = re.compile(
    r'(?i)"(?:errors?|error_?(?:message|description|msg|code)|errmsg|message|msg|detail|note|information)"'
    r' ?: ?(?:"[^"]|\{ ?"|\[ ?[{"])|"(?:success|ok)" ?: ?false'
)
# A record, such as a failed job's, starts with its subject. A refusal starts with a word about the reply itself.
_ABOUT_THE_REPLY = re.compile(
    r"(?i)\{\s*\"[\w@-]*(?:err|mess|msg|code|stat|detail|note|info|succe|ok|time|type|title|req|trace|res|ret|data"
    r"|reason|descr|fault|exception|meta|sys|rpc|version|url)"
)
# Such a fetch is unusable anyway, so less is needed to call it a wall.
_REFUSALS, _SHARE_IF_REFUSED = (401, 403, 429), 0.5
# Below this share of its verdict's odds, no one kind is clear.
_CLEAR_KIND = 0.4
_UNCLEAR = {Verdict.BLOCKED: "wall_notice", Verdict.ERROR_PAGE: "error_notice"}
_OF_A_SUMMARY = {
    Verdict.BLOCKED: "summary_of_wall",
    Verdict.ERROR_PAGE: "summary_of_error",
    Verdict.EMPTY_SHELL: "summary_of_shell",
}


def score(cases: Sequence[Case], weights: Weights | None = None) -> list[float]:
    """How likely each body is garbage. Those at or above their threshold get `scored` set."""
    likelihoods = [0.0] * len(cases)
    numbers = [number for number, case in enumerate(cases) if is_scorable(case)]
    for start in range(0, len(numbers), _PAGES_AT_ONCE):
        weights, some = weights or shipped_weights(), numbers[start : start + _PAGES_AT_ONCE]
        pages = [cases[number].page for number in some]
        shapes = shape_features([cases[number].fetch for number in some], pages)
        found = weights.likelihoods(np.hstack((wording_features(pages, weights.wording), shapes)))
        # An API's message is data unless it is clearly a refusal, and squaring lowers all but the highest scores.
        found = np.where([page.keys is None for page in pages], found, np.round(found**2, DIGITS))
        for row, (number, likelihood) in enumerate(zip(some, found.tolist(), strict=True)):
            likelihoods[number], case = likelihood, cases[number]
            threshold = case.limits.score * (_SHARE_IF_REFUSED if case.status in _REFUSALS else 1)
            if likelihood >= threshold and len(case.page.main) <= case.limits.short_chars:
                case.scored = _named(case, shapes[row], weights)
    return likelihoods


def is_scorable(case: Case) -> bool:
    page = case.page
    is_read = _may_be_a_refusal(page) if page.keys is not None else page.is_examined and bool(page.text)
    return is_read and not http.is_no_page(case)


def _may_be_a_refusal(reply: Document) -> bool:
    if len(reply.text) > API_REPLY_CHARS:
        return False
    if reply.kind == ContentKind.XML:
        return str(reply.keys).lower().startswith("error")
    return bool(_ABOUT_THE_REPLY.match(reply.source) and _API_MESSAGE.search(reply.text))


def _named(case: Case, shape: Floats, weights: Weights) -> Scored | None:
    odds = zip(weights.kinds.tolist(), weights.kind_odds(opening_of(case.page), shape).tolist(), strict=True)
    by_verdict: dict[Verdict, dict[str, float]] = {}
    for kind, odd in odds:
        if _can_be(kind, case):
            by_verdict.setdefault(BY_NAME[kind].verdict, {})[kind] = odd
    verdict, kinds = max(by_verdict.items(), key=lambda item: sum(item[1].values()))
    name = max(kinds, key=kinds.__getitem__)
    if kinds[name] < _CLEAR_KIND * sum(kinds.values()):
        name = _UNCLEAR.get(verdict, name)
    if name == "login_required" and is_login_url(case.fetch.url):
        return None
    return Scored(_for_form(name, case), quoted_on_page(heaviest_passage(case.page, weights.wording), case.page))


def _can_be(kind: str, case: Case) -> bool:
    """A tool speaks in plain text."""
    if kind.startswith("summary_of"):
        return case.page.kind == ContentKind.TEXT and (case.fetch.summary or case.fetch.tool is not None)
    return kind != "tool_failure" or case.page.kind != ContentKind.HTML


def _for_form(name: str, case: Case) -> str:
    """One kind has several rules, by the form that it comes in."""
    verdict = BY_NAME[name].verdict
    if case.fetch.summary:
        return _OF_A_SUMMARY.get(verdict, name)
    if case.page.keys is not None and verdict != Verdict.BLOCKED:
        return "api_error"
    if name == "login_required" and case.page.has_password:
        return "login_form"
    return "links_only" if name == "skeleton" and case.page.kind == ContentKind.TEXT and case.page.links else name
