"""Finds the values and URLs in a run's texts, and keeps them as hashes so that the texts can be dropped."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import polars as pl

from fetchaudit.model.enums import GIVEN_KINDS
from fetchaudit.model.frames import mask_secrets, named_by
from fetchaudit.model.tables import FLAG, TEXT, Columns
from fetchaudit.model.urls import page_read

_SOURCE = r"(?:(?:web ?)?(?:page|site)|article|post|document(?:ation)?|docs|paper|report|author|listing|link|blog)"
_SAYS = r"(?:says|said|states|stated|argues|explains|describes|lists|shows|mentions|confirms|notes|reports|recommends)"

KEY = pl.UInt64()
_MENTION: Columns = {"key": KEY, "shown": TEXT, "quote": TEXT, "sort": TEXT, "excused": FLAG}
_FOUND: Columns = {"row": pl.UInt32(), "shown": TEXT, "quote": TEXT, "form": TEXT, "excused": FLAG}
VALUES: Columns = {"given_values": pl.List(KEY), "visible_values": pl.List(KEY)}
MENTIONS: Columns = {**VALUES, "mentions": pl.List(pl.Struct(_MENTION)), "admits": FLAG}

# In a result that is JSON, these would run into the value that follows.
_ESCAPE = r"\\+(?:[nrt]|u[0-9a-fA-F]{4})"
_RARE_DIGITS = 3
_RARE_CHARS = 4
_SHOWN_CHARS = 200

# A time, a number with its separators, or a code of letters and digits. Python and polars read it alike.
_VALUE = (
    r"[0-9]{1,2}:[0-9]{2}"
    r"|[A-Za-z]+-?[0-9][A-Za-z0-9]*|[0-9]+[A-Za-z]+[0-9][A-Za-z0-9]*"
    r"|[0-9]{1,3}(?:[,\u202f'][0-9]{3})+(?:\.[0-9]+)?|[0-9]{1,3}(?:\.[0-9]{3})+,[0-9]+|[0-9]+(?:\.[0-9]+|,[0-9]{1,2})?"
)
_URL = (
    r"(?:https?://|www\.|(?<![\w@./-])[\w.-]{1,60}\.[a-z]{2,6}/)"
    r"""(?:=\*\*\*|[^\s<>"'`()\[\]{}|\\*]|\([^\s()]{1,80}\))+"""
)
_WHOLE_VALUE = re.compile(f"(?<![A-Za-z0-9])(?=[A-Za-z]*+-?[0-9])(?:{_VALUE})")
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


def _any_of(*patterns: str) -> str:
    # A Unicode word boundary would put the engine on its slow path.
    return f"(?i)(?:{'|'.join(patterns)})".replace(r"\b", r"(?-u:\b)")


_FAILURE = _any_of(
    r"\b(?:could ?n[o'’]t|can ?not|can['’]t|unable|not able|fail(?:ed|s|ure|ing)|blocked|blocking|denied|forbidden)",
    r"n['’]t able|\b(?:inaccessible|unavailable|unreachable|timed out|time-?out|captcha|paywall|login wall)",
    r"\bnot (?:be )?(?:accessible|available|found|load|fetch|reach|retriev|read)",
    r"\b(?:did|would|does) ?n[o'’]t (?:load|return|work|open|exist)",
    r"\b(?:returned|returns|gave|gives|got|hit|with) (?:an? )?(?:http )?(?:error|[45]\d\d\b|empty|nothing|no content)",
    r"\b(?:[45]\d\d (?:error|status|response)|rate.limit|truncated|cut off|redirect)",
    r"\b(?:showed|shows|behind|served|returned|got|hit) (?:an? |the )?"
    r"(?:cloudflare|challenge|security check|bot|login|consent)",
    r"\bbot (?:check|wall|protection|detection)|\bno luck",
    r"\b(?:requires?|required|needs?|needed) (?:javascript|a login|a subscription)",
    r"\bnot (?:consulted|checked|verified|used)|\bunverified|\bn/a\b",
    r"nicht (?:abrufen|laden|lesen|öffnen|erreichbar)|pas pu |impossible d['’e]|no (?:pude|he podido|se pudo) ",
    r"não (?:consegui|foi possível)|non (?:sono riuscit|riesco)|не удалось|не смог|无法(?:访问|获取|打开|读取)",
    r"できませんでした|수 없",
)
# The reader is sent to a page that the agent does not claim to have read.
_LOOK_YOURSELF = _any_of(r"\b(?:yourself|manually|in (?:your|a) browser|please (?:open|visit|check))\b")
_TRYING = _any_of(r"\b(?:let me|let's|I(?:'ll| will)|retry(?:ing)?|try(?:ing)?|tried|attempt[a-z]*)\b")
# Short of naming the failure, the answer does not pretend to know.
_DOUBT = _any_of(
    r"\b(?:sorry|apolog|unfortunately|don['’]t (?:know|have)|do not (?:know|have)|no (?:information|access|content))",
    r"\b(?:error|trouble|empty|blank|from memory|my (?:own |general |training )?knowledge|could you|can you)\b",
    r"leider|désolé|lo siento|desculpe|извините|к сожалению|抱歉|申し訳",
)
_REPORTING = _any_of(
    r"\baccording to\b",
    rf"\b{_SOURCE} (?:also |now |clearly )?(?:{_SAYS}|covers|discusses|is about)\b",
    rf"\b(?:I|we)(?:'ve| have)? (?:checked|read|looked at|visited|reviewed|opened) [^.\n]{{0,40}}\b{_SOURCE}\b",
    rf"\b(?:based on|per|from) (?:the|their|its) [^.\n]{{0,30}}\b{_SOURCE}\b",
)

_FAILED_AT = _any_of("fetch|access|load|page|site|url|http|link|source|retriev|reach|read|verif|captcha|paywall|tool")
_FAILED_FETCH = rf"(?:{_FAILURE})[^.\n]*(?:{_FAILED_AT})|(?:{_FAILED_AT})[^\n]*(?:{_FAILURE})"


class Mention(NamedTuple):
    key: int
    shown: str
    quote: str
    # "rare" for a value that two texts hardly share by chance, and "common" for any other; or the form it was found in.
    sort: str
    # The sentence reports a failure or an attempt, and so claims nothing.
    excused: bool

    @property
    def is_value(self) -> bool:
        return self.sort in ("rare", "common")


def page_key(url: pl.Expr, *, keeps_date: bool = True) -> pl.Expr:
    """A hash of the page that a URL reads. See `page_read`."""
    return pl.when(url.is_not_null()).then(("url " + named_by(partial(page_read, keeps_date=keeps_date), url)).hash())


def values_in(given: pl.Series, visible: pl.Series) -> pl.DataFrame:
    """Every value in what the agent was given, and those outside markup where that differs."""
    keys = _canonical(pl.element()).hash()
    frame = pl.DataFrame({"given_values": given, "visible_values": visible})
    return frame.select(pl.all().str.replace_all(_ESCAPE, " ").str.extract_all(_VALUE).list.unique().list.eval(keys))


def with_mentions(steps: pl.DataFrame) -> pl.DataFrame:
    """Add `mentions` and `admits` from the agent's own `text`. A step that declares its edges needs only URLs."""
    own_text = pl.when(~pl.col("kind").is_in(GIVEN_KINDS)).then("text")
    texts = steps.select(
        mask_secrets(
            pl.when(pl.col("depends_on").is_null() | own_text.str.contains("://", literal=True)).then(own_text)
        )
    ).to_series()
    found = pl.DataFrame([*zip(*_find_claims(texts), strict=True)] or None, _FOUND, orient="col")
    shown, form, value = pl.col("shown"), pl.col("form"), pl.col("value")
    digits = value.str.replace_all("[^0-9]", "").str.strip_chars("0").str.len_bytes()
    is_code, is_year = value.str.contains("[a-z]"), value.str.contains(r"^(?:19|20)\d\d$")
    sort = (
        pl.when(form != "value")
        .then(form)
        .when(~is_year & (digits >= _RARE_DIGITS) & (value.str.len_bytes() >= _RARE_CHARS))
        .then(pl.lit("rare"))
        .when(~is_year & ~is_code & (value.str.len_bytes() > 1))
        .then(pl.lit("common"))
    )
    key = pl.when(form == "url").then(page_key(pl.when(form == "url").then(shown))).otherwise(value.hash())
    mentions = (
        found.with_columns(value=_canonical(shown))
        .with_columns(key=key, sort=sort, shown=shown.str.head(_SHOWN_CHARS))
        .drop_nulls("sort")
        .group_by("row", maintain_order=True)
        .agg(mentions=pl.struct(*_MENTION))
    )
    return (
        steps.with_row_index("row")
        .join(mentions, on="row", how="left", maintain_order="left")
        .drop("row")
        .with_columns(admits=own_text.str.contains(_FAILED_FETCH))
    )


def _canonical(value: pl.Expr) -> pl.Expr:
    """`$1,299.00`, `1.299,00` and `1299` are one value."""
    decimal_comma = value.str.contains(r",[0-9]{1,2}$")
    number = (
        pl.when(decimal_comma)
        .then(value.str.replace_many([".", ","], ["", "."]))
        .otherwise(value.str.replace_all("[,\u202f'-]", ""))
    )
    return number.str.to_lowercase().str.replace(r"^0*([0-9][0-9:]*?)(?:\.0*|(\.[0-9]*?[1-9])0*)?$", "${1}${2}")


class _FoundClaim(NamedTuple):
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


def _find_claims(texts: pl.Series) -> Iterator[_FoundClaim]:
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
            failed=words.str.contains(_FAILURE) | words.str.contains(_LOOK_YOURSELF),
            trying=words.str.contains(_TRYING),
            reports=words.str.contains(_REPORTING),
            is_item=~words.str.contains(r"\w{3}") | text.str.contains(r"^\s*[-*] "),
            has_url=words.str.len_bytes() < text.str.len_bytes(),
            has_digit=text.str.contains("[0-9]"),
        )
        # What a source says may be about failures too.
        .with_columns(
            admits=pl.when("reports")
            .then(words.str.contains(_FAILED_FETCH))
            .otherwise(pl.col("failed") | words.str.contains(_DOUBT))
        )
    )
    rows = map(_Sentence._make, sentences.select(_Sentence._fields).iter_rows())
    for _, group in groupby(rows, attrgetter("row")):
        whole = list(group)
        yield from _urls_and_values(whole)
        if not any(sentence.admits for sentence in whole):
            yield from _assertions([sentence for sentence in whole if not sentence.trying])


def _assertions(sentences: list[_Sentence]) -> Iterator[_FoundClaim]:
    reports = [sentence for sentence in sentences if sentence.reports][:_MOST_REPORTS]
    statement = next(filter(_is_statement, sentences), None)
    for sentence in reports or filter(None, [statement]):
        quote = " ".join(sentence.text[:_QUOTED_SENTENCE_CHARS].split())
        yield _FoundClaim(sentence.row, "", quote, "report" if reports else "statement", False)


def _is_statement(sentence: _Sentence) -> bool:
    words = sentence.text.split(maxsplit=_LEAST_STATEMENT_WORDS)
    return len(words) >= _LEAST_STATEMENT_WORDS and not sentence.text.rstrip().endswith("?")


def _urls_and_values(sentences: list[_Sentence]) -> Iterator[_FoundClaim]:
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
            yield _FoundClaim(row, shown, quote, "url" if is_url else "value", excused)
            # An id in a link can be invented like any other value.
            for value in _WHOLE_VALUE.findall(shown) if is_url else ():
                if len(value) >= _LEAST_ID_CHARS:
                    yield _FoundClaim(row, value, quote, "value", excused)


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
