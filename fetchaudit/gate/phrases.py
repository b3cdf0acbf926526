"""Finds the wording and the vendor signatures of `phrases.toml` in measured pages."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

import msgspec
import polars as pl

from fetchaudit.gate.features import MENU_CHARS
from fetchaudit.gate.frames import on_rows
from fetchaudit.model.config import Thresholds
from fetchaudit.model.enums import Verdict

Tier = Literal["titles", "says", "hints", "cues"]

_FEW_LINKS = 6
MENU_LINKS = 20
_FEW_SENTENCES = 12
_STARTS_A_WORD = re.compile(r"[a-z]|\(\?:[a-z][^|()]*(?:\|[a-z][^|()]*)*\)")
_SEPARATOR = r"(?:\s+[–—·•»/-]+\s+|\s*[:|!#=*\n]+\s*|[.…?]+(?:\s+|$))+|^\s+|\s+$"

chars, text = pl.col("text_chars"), pl.col("text")
_MOSTLY_MENUS = (chars <= MENU_CHARS) & (pl.col("sentences") <= _FEW_SENTENCES + chars // 1000)
# Inside a site's menus, a notice is what follows the first heading.
_HEADING = pl.col("headings").str.splitn("\n", 2).struct[0].str.strip_chars("# ")
_UNTITLED = text.str.strip_prefix(pl.col("title").str.strip_chars().fill_null(""))
_LEDE = pl.when(_MOSTLY_MENUS & (_HEADING != "")).then(_UNTITLED).str.splitn(_HEADING, 2).struct[1].str.head(250)

_CUE_COUNTS = {
    f"cues {topic}": pl.col("heard").str.split(f"\ncue {topic}=").list.len() - 1
    for topic in ("to_visitor", Verdict.BLOCKED, Verdict.ERROR_PAGE)
}
_NOTHING_HEARD = {"heard": pl.lit(""), **dict.fromkeys(_CUE_COUNTS, pl.lit(0, pl.UInt32))}


class Wording(msgspec.Struct, frozen=True):
    name: str
    verdict: Verdict
    about: str
    titles: tuple[str, ...] = ()
    says: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    cues: tuple[str, ...] = ()


class Vendor(msgspec.Struct, frozen=True):
    name: str
    markup: tuple[str, ...]
    headers: tuple[str, ...] = ()
    verdict: Verdict = Verdict.BLOCKED


class Phrasebook(msgspec.Struct, frozen=True):
    wording: tuple[Wording, ...]
    vendor: tuple[Vendor, ...]


@cache
def phrasebook() -> Phrasebook:
    return msgspec.convert(tomllib.loads((files(__package__) / "phrases.toml").read_text("utf-8")), Phrasebook)


def heard(name: str) -> pl.Expr:
    """Whether the page has wording or a signature of this name."""
    return pl.col("heard").str.contains_any([f"\n{name}="])


def quote_heard(name: str) -> pl.Expr:
    return pl.col("heard").str.split(f"\n{name}=").list.get(1, null_on_oob=True).str.split("\n").list.first()


def cue_count(topic: str) -> pl.Expr:
    """How many different cues the page has that are `to_visitor`, or that point to this verdict."""
    return pl.col(f"cues {topic}")


def quote_cues() -> pl.Expr:
    cues = pl.col("heard").str.extract_all(r"\ncue [^\n]*").list.join("")
    return cues.str.replace_all(r" ?\ncue [A-Za-z_]+= ?", '", "').str.strip_prefix('", "')


def with_phrases(pages: pl.DataFrame, limits: Thresholds) -> pl.DataFrame:
    """Add `heard`: a line of `name=phrase` for each match. The surer a tier, the longer the page it is trusted on."""
    worth_hearing = (chars <= limits.short_chars) | _MOSTLY_MENUS | (pl.col("headers") != "") | pl.col("api_error")
    return on_rows(pages.with_columns_seq(**_NOTHING_HEARD), worth_hearing, lambda rows: _listen(rows, limits))


def _listen(pages: pl.DataFrame, limits: Thresholds) -> pl.DataFrame:
    lines = [pl.lit("")]
    sources = pages.with_columns_seq(lede=_LEDE).select_seq(*_sources(limits))
    searches = {
        f"{source.name} {number}": pl.col(source.name).str.extract_all(pattern)
        for source in sources
        for number, pattern in enumerate(_patterns(source.name) if source.count() else ())
    }
    # Each thread caches 32 regexes. On the pool's threads these large ones are not pushed out by those of `measure`.
    for matches in sources.select(**searches):
        if phrases := matches.explode().drop_nulls().unique().to_list():
            named = {phrase: f"\n{_name_of(matches.name.split()[0], phrase)}={phrase}" for phrase in phrases}
            distinct = matches.list.unique(maintain_order=True)
            lines.append(pl.lit(distinct.list.eval(pl.element().replace_strict(named)).list.join("")))
    if len(lines) == 1:
        return pages
    return pages.with_columns_seq(heard=pl.concat_str(lines, ignore_nulls=True)).with_columns_seq(**_CUE_COUNTS)


@lru_cache(maxsize=64)
def _sources(limits: Thresholds) -> list[pl.Expr]:
    """The text that each tier, and each kind of signature, is looked for in."""
    is_page = ~pl.col("summary") & pl.col("content_kind").is_in(["html", "text"])
    whole = is_page & ~pl.col("paged") & ~pl.col("preview")
    short, tiny = chars <= limits.short_chars, chars <= limits.tiny_chars
    few_links = pl.col("links") <= _FEW_LINKS
    titles = pl.concat_str("wrapper_title", "title", "headings", separator="\n", ignore_nulls=True)
    # APIs put their refusals in a field with one of a few names.
    api_message = pl.when(pl.col("api_error")).then(text)
    is_plain, lede = pl.col("links") <= MENU_LINKS, pl.col("lede")
    # Fuller pages carry hidden dialogs with error texts, usually at their end.
    opening = pl.concat_str(pl.when(short).then(text.str.head(800)), lede, separator=" ", ignore_nulls=True)
    said = pl.when(((chars <= 1500) | is_plain) & (short | few_links)).then(text).otherwise(opening)
    sources: dict[Tier, pl.Expr] = {
        "titles": pl.when(is_page & (short | _MOSTLY_MENUS)).then(titles.str.replace_all(_SEPARATOR, "\n")),
        "says": pl.when(is_page & (short | _MOSTLY_MENUS)).then(said).otherwise(api_message),
        "hints": pl.when(whole & tiny & few_links).then(text).otherwise(api_message),
        "cues": pl.when(whole & short & is_plain).then(text).when(whole).then(lede),
    }
    return [
        *(
            source.str.to_lowercase().str.replace_all("’", "'", literal=True).alias(tier)
            for tier, source in sources.items()
        ),
        pl.when(is_page & short).then("markup"),
        pl.col("headers").replace("", None),
    ]


@cache
def _patterns(tier: str) -> list[str]:
    if tier in ("markup", "headers"):
        return ["|".join(pl.escape_regex(mark) for vendor in phrasebook().vendor for mark in getattr(vendor, tier))]
    innocent_first = sorted(phrasebook().wording, key=lambda wording: wording.verdict != Verdict.OK)
    phrases = [phrase for wording in innocent_first for phrase in getattr(wording, tier)]
    if tier == "titles":
        return [f"(?m)^(?:{'|'.join(phrases)})$"]
    # One regex of them all outgrows the matcher's cache, and is five times as slow as these two.
    plain = [phrase for phrase in phrases if phrase.isascii() and _STARTS_A_WORD.match(phrase)]
    return [rf"(?-u:\b)(?:{'|'.join(plain)})", "|".join(phrase for phrase in phrases if phrase not in plain)]


@lru_cache(maxsize=4096)
def _name_of(tier: str, phrase: str) -> str:
    """Few regexes find all phrases, since polars caches few. This names each distinct find."""
    if tier in ("markup", "headers"):
        vendor = next(vendor for vendor in phrasebook().vendor if phrase in getattr(vendor, tier))
        return vendor.name if tier == "markup" else f"{vendor.name} header"
    wordings = phrasebook().wording
    found = next((w for w in wordings if re.fullmatch("|".join(getattr(w, tier)), phrase)), None)
    if found is None or tier != "cues":
        return found.name if found else ""
    return f"cue {found.name if found.name == 'to_visitor' else found.verdict}"
