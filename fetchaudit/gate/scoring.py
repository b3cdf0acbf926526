"""Puts the short documents of a batch before the scorer, and names the kind of those that it takes for garbage."""

import re
from collections.abc import Iterator

import numpy as np

from fetchaudit.gate.batch import Batch, Case, Mask, Scored
from fetchaudit.gate.rules import BY_NAME, http
from fetchaudit.gate.rules.base import is_plain_file, quoted_on_page
from fetchaudit.gate.rules.errors import API_REPLY_CHARS
from fetchaudit.gate.rules.redirects import is_account_url
from fetchaudit.gate.scorer import DIGITS, likelihoods
from fetchaudit.gate.scorer.features import Floats, Wording
from fetchaudit.gate.scorer.weights import Weights
from fetchaudit.model.enums import ContentKind, Verdict
from fetchaudit.model.judgement import Document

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
# The "Disallow" of a robots.txt reads like a refusal, and a site map in text has no words at all.
_FILE_FOR_CRAWLERS = re.compile(
    r"(?i)(?:#[^\n]*+\s++)*+user-agent ?: ?(?:\*|[\w.-]+)\s*(?:$|#|(?:user-agent|disallow|allow|crawl-delay) ?:)"
    r"|(?:https?://\S++\s*+){2,}+$"
)
_UNCLEAR = {Verdict.BLOCKED: "wall_notice", Verdict.ERROR_PAGE: "error_notice"}
_OF_A_SUMMARY = {
    Verdict.BLOCKED: "summary_of_wall",
    Verdict.ERROR_PAGE: "summary_of_error",
    Verdict.EMPTY_SHELL: "summary_of_shell",
}
# Such a fetch is unusable anyway, so less is needed to call it a wall.
_REFUSALS, _SHARE_IF_REFUSED = (401, 403, 429), 0.5
# Below this share of its verdict's odds, no one kind is clear.
_CLEAR_KIND = 0.4


def is_scorable(batch: Batch) -> Mask:
    """Where the body is a short page, or a reply of an API that may be a refusal."""
    scorable: Mask = batch.flag.is_examined & (batch.length.text > 0)
    for row in ((batch.is_json | batch.is_xml) & (batch.length.text <= API_REPLY_CHARS)).nonzero()[0].tolist():
        scorable[row] = _may_be_a_refusal(batch.documents[row])
    for row in (scorable & batch.is_text).nonzero()[0].tolist():
        scorable[row] = not _FILE_FOR_CRAWLERS.match(batch.documents[row].source)
    for rule in (http.no_body_due, http.asset):
        for row, _ in rule.findings(batch):
            scorable[row] = False
    return scorable


def score(batch: Batch, rows: list[int], wording: Wording, weights: Weights) -> Floats:
    """How likely each of these rows is garbage. `wording` has their texts."""
    found = likelihoods(wording, batch.shapes[rows], [batch.fetches[row].url for row in rows], weights)
    # An API's message is data unless it is clearly a refusal, and squaring lowers all but the highest scores.
    return np.where(batch.flag.is_examined[rows], found, (found**2).round(DIGITS))


def named(
    batch: Batch, rows: list[int], scores: Floats, wording: Wording, weights: Weights
) -> Iterator[tuple[int, Scored]]:
    """The kind and the evidence of each of these rows whose score is doubtful or worse."""
    limits = batch.limits
    numbers = (scores >= min(limits.doubtful, limits.score * _SHARE_IF_REFUSED)).nonzero()[0].tolist()
    if not numbers:
        return
    shapes, kinds = batch.shapes[[rows[number] for number in numbers]], weights.kinds.names.tolist()
    for number, odds in zip(
        numbers, weights.kinds.odds(wording.words, wording.openings(numbers), shapes).tolist(), strict=True
    ):
        case = batch.case(rows[number])
        name = _likeliest({kind: odd for kind, odd in zip(kinds, odds, strict=True) if _can_be(kind, case)})
        threshold = limits.score * (_SHARE_IF_REFUSED if case.status in _REFUSALS else 1)
        is_sure = scores[number] >= threshold and len(case.document.main) <= limits.short_chars
        if (is_sure or scores[number] >= limits.doubtful) and not _is_as_asked(name, case):
            evidence = quoted_on_page(wording.heaviest_passage(number), case.document)
            yield rows[number], Scored(_for_form(name, case), evidence, bool(is_sure))


def _is_as_asked(kind: str, case: Case) -> bool:
    """Whether a body of this kind is what the request calls for: a login page, or a file or part with little in it."""
    if kind in ("skeleton", "placeholder") and is_plain_file(case.fetch, case.document):
        return True
    if kind == "skeleton":
        return case.fetch.paged or case.fetch.preview
    return kind == "login_required" and is_account_url(case.fetch.url)


def _likeliest(odds: dict[str, float]) -> str:
    """The likeliest rule of the likeliest verdict, or that verdict's rule for what is of no clear kind."""
    by_verdict: dict[Verdict, dict[str, float]] = {}
    for kind, odd in odds.items():
        by_verdict.setdefault(BY_NAME[kind].verdict, {})[kind] = odd
    verdict, kinds = max(by_verdict.items(), key=lambda item: sum(item[1].values()))
    name = max(kinds, key=kinds.__getitem__)
    return _UNCLEAR.get(verdict, name) if kinds[name] < _CLEAR_KIND * sum(kinds.values()) else name


def _may_be_a_refusal(reply: Document) -> bool:
    if len(reply.text) > API_REPLY_CHARS:
        return False
    if reply.kind == ContentKind.XML:
        return str(reply.keys).lower().startswith("error")
    return bool(_ABOUT_THE_REPLY.match(reply.source) and _API_MESSAGE.search(reply.text))


def _can_be(kind: str, case: Case) -> bool:
    """Whether a body of this form can be of this kind. A tool speaks in plain text."""
    if kind.startswith("summary_of"):
        return case.document.kind == ContentKind.TEXT and (case.fetch.summary or case.fetch.tool is not None)
    return kind != "tool_failure" or case.document.kind != ContentKind.HTML


def _for_form(name: str, case: Case) -> str:
    """The rule for a kind of notice in the form that it came in."""
    verdict = BY_NAME[name].verdict
    if case.fetch.summary:
        return _OF_A_SUMMARY.get(verdict, name)
    if case.document.keys is not None and verdict != Verdict.BLOCKED:
        return "api_error"
    if name == "login_required" and case.document.has_password:
        return "login_form"
    return (
        "links_only" if name == "skeleton" and case.document.kind == ContentKind.TEXT and case.document.links else name
    )
