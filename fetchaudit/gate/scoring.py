"""Puts the short documents of a batch before the scorer, and names the kind of those that it takes for garbage."""

import re
from collections.abc import Iterator

import numpy as np

from fetchaudit.gate.batch import Batch, Case, Scored
from fetchaudit.gate.rules import BY_NAME, http
from fetchaudit.gate.rules.base import is_plain_file, quoted_on_page
from fetchaudit.gate.rules.errors import API_REPLY_CHARS
from fetchaudit.gate.rules.redirects import is_account_url
from fetchaudit.gate.scorer import DIGITS, likelihoods
from fetchaudit.gate.scorer.features import Wording, parts_of, shapes_of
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


def scorable_rows(batch: Batch) -> list[int]:
    """The rows whose body is a short page, or a reply of an API that may be a refusal."""
    documents, is_short = batch.documents, batch.flag.is_examined & (batch.length.text > 0)
    rows = {
        *batch.rows(is_short & batch.is_html),
        *(row for row in batch.rows(is_short & batch.is_text) if not _FILE_FOR_CRAWLERS.match(documents[row].source)),
        *(row for row in batch.rows(batch.is_json | batch.is_xml) if _may_be_a_refusal(documents[row])),
    }
    return sorted(rows.difference(dict(http.no_body_due.findings(batch) + http.asset.findings(batch))))


class Scoring:
    """The scorer's look at some rows of a batch. `scores` says how likely each is garbage."""

    def __init__(self, batch: Batch, rows: list[int], weights: Weights) -> None:
        self._batch, self._rows, self._weights = batch, rows, weights
        fetches, documents = [batch.fetches[row] for row in rows], [batch.documents[row] for row in rows]
        self.wording = Wording([*map(parts_of, documents)], weights.wording)
        self._shapes = shapes_of(fetches, documents)
        found = likelihoods(self.wording, self._shapes, [fetch.url for fetch in fetches], weights)
        if batch.is_json | batch.is_xml:
            # An API's message is data unless it is clearly a refusal, and squaring lowers all but the highest scores.
            found = np.where([one.is_examined for one in documents], found, (found**2).round(DIGITS))
        self.scores: list[float] = found.tolist()

    def findings(self) -> Iterator[tuple[int, Scored]]:
        """The kind and the evidence of each row whose score is doubtful or worse."""
        limits, wording, kinds = self._batch.limits, self.wording, self._weights.kinds
        least = min(limits.doubtful, limits.score * _SHARE_IF_REFUSED)
        if not (numbers := [number for number, score in enumerate(self.scores) if score >= least]):
            return
        names = kinds.names.tolist()
        all_odds = kinds.odds(wording.words, wording.openings(numbers), self._shapes.take(numbers, 0)).tolist()
        for number, odds in zip(numbers, all_odds, strict=True):
            case, score = self._batch.case(self._rows[number]), self.scores[number]
            name = _likeliest({kind: odd for kind, odd in zip(names, odds, strict=True) if _can_be(kind, case)})
            threshold = limits.score * (_SHARE_IF_REFUSED if case.status in _REFUSALS else 1)
            is_sure = score >= threshold and len(case.document.main) <= limits.short_chars
            if (is_sure or score >= limits.doubtful) and not _is_as_asked(name, case):
                evidence = quoted_on_page(wording.heaviest_passage(number), case.document)
                yield self._rows[number], Scored(_for_form(name, case), evidence, is_sure)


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
