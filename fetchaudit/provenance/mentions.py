"""The values and URLs in a run's texts, as hashes, so that bodies can be dropped before any edge is drawn."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from fetchaudit.model.enums import GIVEN_KINDS
from fetchaudit.model.tables import FLAG, TEXT, Columns
from fetchaudit.model.urls import mask_secrets, page_of

KEY = pl.UInt64()
_MENTION: Columns = {"key": KEY, "shown": TEXT, "quote": TEXT, "sort": TEXT, "excused": FLAG}
VALUES: Columns = {"given_values": pl.List(KEY), "visible_values": pl.List(KEY)}
MENTIONS: Columns = {**VALUES, "mentions": pl.List(pl.Struct(_MENTION)), "admits": FLAG}

# A time, a number with its separators, or a code of letters and digits. Python and polars read it alike.
_VALUE = (
    r"[0-9]{1,2}:[0-9]{2}"
    r"|[A-Za-z]+-?[0-9][A-Za-z0-9]*|[0-9]+[A-Za-z]+[0-9][A-Za-z0-9]*"
    r"|[0-9]{1,3}(?:[,\u202f'][0-9]{3})+(?:\.[0-9]+)?|[0-9]{1,3}(?:\.[0-9]{3})+,[0-9]+|[0-9]+(?:\.[0-9]+|,[0-9]{1,2})?"
)
_URL = r"""(?:https?://|www\.|(?<![\w@./-])[\w.-]{1,60}\.[a-z]{2,6}/)(?:=\*\*\*|[^\s<>"'`()\[\]{}|\\*]|\([^\s()]{1,80}\))+"""
_WHOLE_VALUE = re.compile(f"(?<![A-Za-z0-9])(?:{_VALUE})")
_URL_OR_VALUE = re.compile(f"(?P<url>{_URL})|{_WHOLE_VALUE.pattern}")
_POINTER = re.compile(r"(?i)(?:\\|\.[a-z]+:|\b(?:line|step) |\d{4}-(?:\d\d-)?)\Z")
_SENTENCE_END = re.compile(r"(?<=[.!?。])\s+(?=[^a-z0-9(\[h])|\n|\\n")
_FAILURE = (
    r"(?i)\b(?:could ?n[o'’]t|can ?not|can['’]t|unable|not able|n['’]t able|fail(?:ed|s|ure|ing)"
    r"|blocked|blocking|denied"
    r"|forbidden|inaccessible|unavailable|unreachable|not (?:be )?(?:accessible|available|found|load"
    r"|fetch|reach|retriev|read)"
    r"|(?:did|would|does) ?n[o'’]t (?:load|return|work|open|exist)|timed out|time-?out|captcha"
    r"|paywall|login wall|bot (?:check|wall)"
    r"|(?:returned|returns|gave|gives|got|hit|with) (?:an? )?(?:http )?(?:error|[45]\d\d\b|empty|nothing|no content)"
    r"|[45]\d\d (?:error|status|response)|rate.limit|truncated|cut off|redirect"
    r"|(?:showed|shows|behind|served|returned|got|hit) (?:an? |the )?(?:cloudflare|challenge"
    r"|security check|bot|login|consent)"
    r"|bot (?:protection|detection)|(?:requires?|required|needs?|needed) (?:javascript|a login|a subscription)|no luck"
    r"|not (?:consulted|checked|verified|used)|unverified|n/a\b|nicht (?:abrufen|laden"
    r"|erreichbar)|pas pu |no pude |não consegui"
    r"|не удалось|无法(?:访问|获取|打开))"
)
_SAYS_FAILURE = re.compile(_FAILURE)
_SAYS_TRYING = re.compile(r"(?i)\b(?:let me|let's|I(?:'ll| will)|retry(?:ing)?|try(?:ing)?|tried|attempt\w*)\b")
# The reader is sent to a page that the agent does not claim to have read.
_SAYS_LOOK = re.compile(r"(?i)\b(?:yourself|manually|in (?:your|a) browser|please (?:open|visit|check))\b")
_FAILED_AT = r"(?i)fetch|access|load|page|site|url|http|link|source|retriev|reach|read|verif|captcha|paywall|tool"
_LIST_NUMBER = re.compile(r"[\s#*>(\[|-]*(?:step |part |section |phase )?", re.IGNORECASE)
_LEAST_ID_CHARS = 7
_QUOTE_MARGIN = 50
_MOST_MENTIONS = 2000


class Mention(NamedTuple):
    key: int
    shown: str
    quote: str
    # "url"; "rare" for a value that two texts hardly share by chance; "common" for any other.
    sort: str
    # The sentence reports a failure or an attempt, and so claims nothing.
    excused: bool


def page_key(url: pl.Expr) -> pl.Expr:
    """A page read through a reader service or an archive is the same page."""
    inner = url.str.replace(r"^https?://[^?#]*/(https?://)", "${1}")
    return ("url " + page_of(inner).str.strip_prefix("www.")).hash()


def values_in(given: pl.Series, visible: pl.Series) -> pl.DataFrame:
    """Every value in what the agent was given, and those outside markup where that differs."""
    keys = _canonical(pl.element()).hash()
    frame = pl.DataFrame({"given_values": given, "visible_values": visible})
    return frame.select(pl.all().str.extract_all(_VALUE).list.unique().list.eval(keys))


def with_mentions(steps: pl.DataFrame) -> pl.DataFrame:
    """Add `mentions` and `admits` from the `text` of the agent's own steps. Declared edges need neither."""
    is_own = ~pl.col("kind").is_in(GIVEN_KINDS) & pl.col("depends_on").is_null()
    texts = steps.select(pl.when(is_own).then(mask_secrets(pl.when(is_own).then("text")))).to_series()
    worth_reading = texts.to_frame("text").with_row_index("row").filter(pl.col("text").str.contains(r"[0-9]|\.[a-z]"))
    found = pl.DataFrame(
        [(row, *mention) for row, text in worth_reading.iter_rows() for mention in _find(text)],
        {"row": pl.UInt32, "shown": TEXT, "quote": TEXT, "is_url": FLAG, "excused": FLAG},
        orient="row",
    )
    shown, value = pl.col("shown"), _canonical(pl.col("shown"))
    digits = value.str.replace_all("[^0-9]", "").str.strip_chars("0").str.len_bytes()
    is_code, is_year = value.str.contains("[a-z]"), value.str.contains(r"^(?:19|20)\d\d$")
    sort = (
        pl.when("is_url")
        .then(pl.lit("url"))
        .when(~is_year & (digits >= 3) & (value.str.len_bytes() >= 4))
        .then(pl.lit("rare"))
        .when(~is_year & ~is_code & (value.str.len_bytes() >= 2))
        .then(pl.lit("common"))
    )
    key = pl.when("is_url").then(page_key(shown)).otherwise(value.hash())
    mentions = (
        found.with_columns(key=key, sort=sort, shown=shown.str.head(200))
        .drop_nulls("sort")
        .group_by("row", maintain_order=True)
        .agg(mentions=pl.struct(*_MENTION))
    )
    own_text = pl.when(~pl.col("kind").is_in(GIVEN_KINDS)).then("text")
    admits = own_text.str.contains(rf"(?:{_FAILURE})[^.\n]*(?:{_FAILED_AT})|(?:{_FAILED_AT})[^\n]*(?:{_FAILURE})")
    return (
        steps.with_row_index("row")
        .join(mentions, on="row", how="left", maintain_order="left")
        .drop("row")
        .with_columns(admits=admits)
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


def _find(text: str) -> Iterator[tuple[str, str, bool, bool]]:
    seen: set[tuple[str, bool]] = set()
    under_failure_heading = False
    for sentence in _SENTENCE_END.split(text):
        matches = list(_URL_OR_VALUE.finditer(sentence))
        words = _URL_OR_VALUE.sub(lambda match: "" if match["url"] else match[0], sentence) if matches else sentence
        is_item = not re.search(r"\w{3}", words) or sentence.lstrip().startswith(("- ", "* "))
        failed = bool(_SAYS_FAILURE.search(words) or _SAYS_LOOK.search(words)) or (under_failure_heading and is_item)
        under_failure_heading = failed and (is_item or sentence.rstrip("* ").endswith(":") or sentence.startswith("#"))
        trying = bool(matches and _SAYS_TRYING.search(words))
        for match in matches:
            is_url, shown = bool(match["url"]), match[0].rstrip(".,;:!?")
            excused = failed or (is_url and trying)
            if (shown, excused) in seen or len(seen) >= _MOST_MENTIONS or not (is_url or _is_claim(sentence, match)):
                continue
            seen.add((shown, excused))
            quote = _around(sentence, match)
            yield shown, quote, is_url, excused
            # An id in a link can be invented like any other value.
            for value in _WHOLE_VALUE.findall(shown) if is_url else ():
                if len(value) >= _LEAST_ID_CHARS:
                    yield value, quote, False, excused


def _is_claim(sentence: str, match: re.Match[str]) -> bool:
    """Not the number of a list item, a heading, a footnote or a line of code, nor part of a date."""
    before, after = sentence[max(0, match.start() - 20) : match.start()], sentence[match.end() : match.end() + 2]
    if _POINTER.search(before) or (before.endswith(("[", "[^")) and after.startswith("]")):
        return False
    at_start = match.start() <= 20 and _LIST_NUMBER.fullmatch(before)
    return not (at_start and len(match[0]) <= 4 and (after in (". ", ") ", ": ") or "#" in before))


def _around(sentence: str, match: re.Match[str]) -> str:
    start, end = max(0, match.start() - _QUOTE_MARGIN), min(match.end(), match.start() + 120) + _QUOTE_MARGIN
    words = sentence[start:end].split()
    head, tail = start > 0 and len(words) > 2, end < len(sentence) and len(words) > 2
    return "…" * head + " ".join(words[head : len(words) - tail]) + "…" * tail
