"""Finds what the agent's own texts claim: the URLs, the values and the reports in each sentence."""

import re
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import polars as pl

from fetchaudit.provenance import wording

# A time, a number with its separators, or a code of letters and digits. Python and polars read it alike.
VALUE = (
    r"[0-9]{1,2}:[0-9]{2}"
    r"|[A-Za-z]+-?[0-9][A-Za-z0-9]*|[0-9]+[A-Za-z]+[0-9][A-Za-z0-9]*"
    r"|[0-9]{1,3}(?:[,\u202f'][0-9]{3})+(?:\.[0-9]+)?|[0-9]{1,3}(?:\.[0-9]{3})+,[0-9]+|[0-9]+(?:\.[0-9]+|,[0-9]{1,2})?"
)
_URL = (
    r"(?:https?://|www\.|(?<![\w@./-])[\w.-]{1,60}\.[a-z]{2,6}/)"
    r"""(?:=\*\*\*|[^\s<>"'`()\[\]{}|\\*]|\([^\s()]{1,80}\))+"""
)
_WHOLE_VALUE = re.compile(f"(?<![A-Za-z0-9])(?=[A-Za-z]*+-?[0-9])(?:{VALUE})")
_URL_OR_VALUE = re.compile(f"(?P<url>{_URL})|{_WHOLE_VALUE.pattern}")
_LIKE_A_URL = r"""(?:https?://|www\.|[A-Za-z0-9.-]+\.[a-z]{2,6}/)[^\s<>"'`)\]|\\]*"""
_POINTER = re.compile(r"(?i)(?:\\|\.[a-z]+:|\b(?:line|step) |\d{4}-(?:\d\d-)?)\Z")
_LIST_NUMBER = re.compile(r"[\s#*>(\[|-]*(?:step |part |section |phase )?", re.IGNORECASE)
_LIST_NUMBER_CHARS = 4
_LEAD_CHARS = 20
_LEAST_ID_CHARS = 7
_QUOTE_MARGIN = 50
_QUOTED_MATCH_CHARS = 120
_QUOTED_SENTENCE_CHARS = 200
_MOST_MENTIONS = 2000
_MOST_REPORTS = 10
# Fewer words than this are a sign-off, such as "Done.".
_LEAST_STATEMENT_WORDS = 4


class Found(NamedTuple):
    row: int
    shown: str
    quote: str
    # "url", "value", "report" for a sentence that says what a source says, or "statement" for a text's first.
    form: str
    excused: bool


class _Sentence(NamedTuple):
    row: int
    text: str
    failed: bool
    trying: bool
    admits: bool
    reports: bool
    is_item: bool
    has_url: bool
    has_digit: bool


def find_claims(texts: pl.Series) -> Iterator[Found]:
    text, words = pl.col("text"), pl.col("words")
    lines = text.str.replace_all(r"([.!?。])\s+([^a-z0-9(\[\s])", "${1}\n${2}").str.replace_all(
        r"\n", "\n", literal=True
    )
    sentences = (
        texts.to_frame("text")
        .with_row_index("row")
        .drop_nulls()
        .with_columns(lines.str.split("\n"))
        .explode("text")
        .with_columns(words=text.str.replace_all(_LIKE_A_URL, ""))
        .with_columns(
            failed=words.str.contains(wording.FAILURE) | words.str.contains(wording.LOOK_YOURSELF),
            trying=words.str.contains(wording.TRYING),
            reports=words.str.contains(wording.REPORTING),
            is_item=~words.str.contains(r"\w{3}") | text.str.contains(r"^\s*[-*] "),
            has_url=words.str.len_bytes() < text.str.len_bytes(),
            has_digit=text.str.contains("[0-9]"),
        )
        # What a source says may be about failures too.
        .with_columns(
            admits=pl.when("reports")
            .then(words.str.contains(wording.FAILED_FETCH))
            .otherwise(pl.col("failed") | words.str.contains(wording.DOUBT))
        )
    )
    rows = map(_Sentence._make, sentences.select(_Sentence._fields).iter_rows())
    for _, group in groupby(rows, attrgetter("row")):
        whole = list(group)
        yield from _urls_and_values(whole)
        if not any(sentence.admits for sentence in whole):
            yield from _assertions([sentence for sentence in whole if not sentence.trying])


def _assertions(sentences: list[_Sentence]) -> Iterator[Found]:
    reports = [sentence for sentence in sentences if sentence.reports][:_MOST_REPORTS]
    statement = next(filter(_is_statement, sentences), None)
    for sentence in reports or filter(None, [statement]):
        quote = " ".join(sentence.text[:_QUOTED_SENTENCE_CHARS].split())
        yield Found(sentence.row, "", quote, "report" if reports else "statement", False)


def _is_statement(sentence: _Sentence) -> bool:
    words = sentence.text.split(maxsplit=_LEAST_STATEMENT_WORDS)
    return len(words) >= _LEAST_STATEMENT_WORDS and not sentence.text.rstrip().endswith("?")


def _urls_and_values(sentences: list[_Sentence]) -> Iterator[Found]:
    seen: set[tuple[str, bool]] = set()
    under_failure_heading = False
    for row, text, says_failed, trying, _, _, is_item, has_url, has_digit in sentences:
        failed = says_failed or (under_failure_heading and is_item)
        under_failure_heading = failed and (is_item or text.rstrip("* ").endswith(":") or text.startswith("#"))
        for match in (_URL_OR_VALUE if has_url else _WHOLE_VALUE).finditer(text) if has_url or has_digit else ():
            is_url, shown = match.lastgroup == "url", match[0].rstrip(".,;:!?")
            excused = failed or (is_url and trying)
            if (shown, excused) in seen or len(seen) >= _MOST_MENTIONS or not (is_url or _is_claim(text, match)):
                continue
            seen.add((shown, excused))
            quote = _around(text, match)
            yield Found(row, shown, quote, "url" if is_url else "value", excused)
            # An id in a link can be invented like any other value.
            for value in _WHOLE_VALUE.findall(shown) if is_url else ():
                if len(value) >= _LEAST_ID_CHARS:
                    yield Found(row, value, quote, "value", excused)


def _is_claim(sentence: str, match: re.Match[str]) -> bool:
    """Not the number of a list item, a heading, a footnote or a line of code, nor part of a date."""
    start, end = match.span()
    before, after = sentence[max(0, start - _LEAD_CHARS) : start], sentence[end : end + 2]
    may_point = before.endswith(("\\", ":", "e ", "p ", "E ", "P ", "-"))
    if (may_point and _POINTER.search(before)) or (before.endswith(("[", "[^")) and after.startswith("]")):
        return False
    is_numbering = start <= _LEAD_CHARS and end - start <= _LIST_NUMBER_CHARS and _LIST_NUMBER.fullmatch(before)
    return not (is_numbering and (after in (". ", ") ", ": ") or "#" in before))


def _around(sentence: str, match: re.Match[str]) -> str:
    """Without the words that the margin cuts through."""
    start = max(0, match.start() - _QUOTE_MARGIN)
    end = min(match.end(), match.start() + _QUOTED_MATCH_CHARS) + _QUOTE_MARGIN
    words = sentence[start:end].split()
    can_trim = bool(words[1:-1])
    head, tail = start > 0 and can_trim, end < len(sentence) and can_trim
    return "…" * head + " ".join(words[head : len(words) - tail]) + "…" * tail
