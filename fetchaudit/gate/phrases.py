"""Finds the wording and the vendor signatures of `phrases.toml` in measured pages."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal

import msgspec
import polars as pl

from fetchaudit.config import Thresholds
from fetchaudit.gate.features import MENU_CHARS
from fetchaudit.schema import Verdict

Tier = Literal["titles", "says", "hints", "cues"]

_FEW_LINKS = 6
_MENU_LINKS = 20
_FEW_SENTENCES = 12
_SEPARATOR = r"(?:\s+[–—·•»/-]+\s+|\s*[:|!#=*\n]+\s*|[.…?]+(?:\s+|$))+|^\s+|\s+$"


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
    return pl.col("heard").str.contains(f"\n{name}=", literal=True)


def quote_heard(name: str) -> pl.Expr:
    return pl.col("heard").str.split(f"\n{name}=").list.get(1, null_on_oob=True).str.split("\n").list.first()


def cue_count(name: str = "") -> pl.Expr:
    """How many different cues of this kind the page has, or of any kind."""
    return pl.col("heard").str.count_matches(f"\ncue {name}", literal=True)


def quote_cues() -> pl.Expr:
    return pl.col("heard").str.replace(r"(?s)^.*?\ncue [a-z_]+=", "").str.replace_all(r" ?\n[a-z_ ]+= ?", '", "')


def with_phrases(pages: pl.DataFrame, limits: Thresholds) -> pl.DataFrame:
    """Add `heard`: a line of `name=phrase` for each match. The surer a tier, the longer the page it is trusted on."""
    found = pages.lazy().select(*_searches(limits)).collect(engine="in-memory")
    lines = [pl.lit("")]
    for matches in found.iter_columns():
        if phrases := matches.explode().drop_nulls().unique().to_list():
            named = {phrase: f"\n{_name_of(matches.name, phrase)}={phrase}" for phrase in phrases}
            distinct = matches.list.unique(maintain_order=True)
            lines.append(pl.lit(distinct.list.eval(pl.element().replace_strict(named)).list.join("")))
    return pages.with_columns(heard=pl.concat_str(lines, ignore_nulls=True))


@lru_cache(maxsize=64)
def _searches(limits: Thresholds) -> list[pl.Expr]:
    chars, text = pl.col("text_chars"), pl.col("text")
    is_page = ~pl.col("summary") & pl.col("content_kind").is_in(["html", "text"])
    whole = is_page & ~pl.col("paged") & ~pl.col("preview")
    short, tiny = chars <= limits.short_chars, chars <= limits.tiny_chars
    mostly_menus = (chars <= MENU_CHARS) & (pl.col("sentences") <= _FEW_SENTENCES + chars // 1000)
    few_links = pl.col("links") <= _FEW_LINKS
    titles = pl.concat_str("wrapper_title", "title", "headings", separator="\n", ignore_nulls=True)
    # APIs put their refusals in a field with one of a few names.
    api_message = pl.when(pl.col("api_error")).then(text)
    # Fuller pages carry hidden dialogs with error texts, usually at their end.
    said = pl.when((chars > 1500) & (pl.col("links") > _MENU_LINKS)).then(text.str.head(800)).otherwise(text)
    sources: dict[Tier, pl.Expr] = {
        "titles": pl.when(is_page & (short | mostly_menus)).then(titles.str.replace_all(_SEPARATOR, "\n")),
        "says": pl.when(is_page & (short | (mostly_menus & few_links))).then(said).otherwise(api_message),
        "hints": pl.when(whole & tiny & few_links).then(text).otherwise(api_message),
        "cues": pl.when(whole & short & (pl.col("links") <= _MENU_LINKS)).then(text),
    }
    searches = [
        source.str.to_lowercase().str.replace_all("’", "'", literal=True).str.extract_all(_any_of(tier)).alias(tier)
        for tier, source in sources.items()
    ]
    bare = pl.when(is_page & (chars <= limits.short_chars)).then("markup")
    for column, source in (("markup", bare), ("headers", pl.col("headers"))):
        signatures = [signature for vendor in phrasebook().vendor for signature in getattr(vendor, column)]
        searches.append(source.str.extract_all("|".join(map(pl.escape_regex, signatures))).alias(column))
    return searches


def _any_of(tier: Tier) -> str:
    alternatives = "|".join(pattern for wording in phrasebook().wording for pattern in getattr(wording, tier))
    return f"(?m)^(?:{alternatives})$" if tier == "titles" else alternatives


@lru_cache(maxsize=4096)
def _name_of(tier: str, phrase: str) -> str:
    """One regex finds all phrases, since polars caches few. This names each distinct find."""
    if tier in ("markup", "headers"):
        vendor = next(vendor for vendor in phrasebook().vendor if phrase in getattr(vendor, tier))
        return vendor.name if tier == "markup" else f"{vendor.name} header"
    wordings = phrasebook().wording
    name = next((w.name for w in wordings if re.fullmatch("|".join(getattr(w, tier)), phrase)), "")
    return f"cue {name}" if tier == "cues" else name
