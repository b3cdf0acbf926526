"""Stock notices: the phrases and titles in `notices.toml`, which count even where the scorer has passed the page."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib.resources import files

from fetchaudit.gate.batch import Batch, Case
from fetchaudit.gate.columns import Mask
from fetchaudit.gate.rules import BY_NAME
from fetchaudit.gate.rules.base import Rule, headline, quoted_on_page
from fetchaudit.gate.rules.redirects import is_account_url
from fetchaudit.gate.scorer.features import echoed_words, parts_of
from fetchaudit.model.enums import Verdict

# Menus are mostly in capitals, so these words measure what else a page says. Two wide characters are about one word.
_WORD_OF_PROSE = re.compile(r"(?<!\w)[^\W\dA-ZÀ-ÞΑ-ΩА-Я_\u0900-\uffff][^\W\d]*|[\u0900-\u1fff\u3040-\uffff]{2}")
_MOST_OTHER_WORDS, _MOST_WORDS_UNDER_A_TITLE = 90, 300
# Good pages ask for JavaScript too, beside their content.
_MOST_OTHER_WORDS_OF_A_SHELL = 25
_LONGEST_SHELL_CHARS = 400
_FOR_A_PART = re.compile(r"(?i).{0,45}(?:comments|this form|video|map\b)")
_BETWEEN_PARTS = re.compile(r" [|–—»«·•/:-]+ |[:|,!] |\n")
# A page that is about a notice quotes it, or leads up to it.
_LEAD_IN = re.compile(
    r"""(?i)(?:["'“‘«„`(]"""
    r"""|\b(?:an?|the|with|if|when|why|returns?|gets?|getting|sees?|says|shows|fix(?:e[sd]|ing)?|or) )$"""
)


def _phrase_evidence(phrases: tuple[str, ...], verdict: Verdict, case: Case) -> str | None:
    document = case.document
    if case.scored:
        return None
    pattern = "|".join(r"\W+".join(re.findall(r"\w+", phrase)) for phrase in phrases)
    if not (found := re.search(rf"(?i)\b(?:{pattern})\b", document.text)):
        return None
    other_words = len(_WORD_OF_PROSE.findall(f"{document.main} {document.noscript}".replace(found[0], "")))
    if verdict == Verdict.EMPTY_SHELL:
        is_notice = other_words <= _MOST_OTHER_WORDS_OF_A_SHELL and case.readable_chars <= _LONGEST_SHELL_CHARS
        is_notice &= not (document.noscript and document.has_paragraph)
        is_notice &= not _FOR_A_PART.match(document.text, found.end())
    else:
        is_notice = other_words <= _MOST_OTHER_WORDS and not _LEAD_IN.search(document.text[: found.start()][-12:])
    return _unless_asked_for(found[0], case) if is_notice else None


def _title_evidence(titles: tuple[str, ...], case: Case) -> str | None:
    document = case.document
    parts = (part.strip(" .!?…") for part in _BETWEEN_PARTS.split(headline(document)))
    found = next((part for part in parts if part.lower() in titles), None)
    if case.scored or not found:
        return None
    # A single word may be the name of a song or a car.
    most_words = _MOST_WORDS_UNDER_A_TITLE if " " in found or not found.isascii() else _MOST_OTHER_WORDS
    return _unless_asked_for(found, case) if len(_WORD_OF_PROSE.findall(document.main)) <= most_words else None


def _unless_asked_for(notice: str, case: Case) -> str | None:
    """The evidence for a notice, unless the URL says that it is the page's subject."""
    asked = {word.lower() for word in echoed_words(parts_of(case.document), case.fetch.url)}
    words = notice.lower().split()
    shared = [word for word in words if word.strip(".,:") in asked]
    if is_account_url(case.fetch.url) or len(shared) >= min(2, len(words)) or any(map(str.isdigit, shared)):
        return None
    return quoted_on_page(notice, case.document)


def _is_plain_page(batch: Batch) -> Mask:
    is_plain: Mask = batch.is_whole & ~(batch.flag.has_code | batch.flag.has_table | batch.is_json | batch.is_xml)
    return is_plain


def _rules() -> Iterator[Rule]:
    notices = tomllib.loads((files("fetchaudit.gate") / "notices.toml").read_text("utf-8"))
    for name, phrases in notices["phrases"].items():
        find = partial(_phrase_evidence, phrases, BY_NAME[name].verdict)
        yield replace(BY_NAME[name], find=find, where=_is_plain_page, phrases=tuple(phrases))
    for name, titles in notices["titles"].items():
        yield replace(BY_NAME[name], find=partial(_title_evidence, titles), where=_is_plain_page, titles=tuple(titles))


# Each is a further way for the rule of its name to hold.
STOCK_RULES = tuple(_rules())
