"""Finds what each sentence of an agent's cites, and which specifics it states, for many sentences at once.

A *specific* is what a sentence could not say without a source: a figure, a name, a code, or a word of a quotation.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import StrEnum
from itertools import chain, groupby, islice, pairwise, starmap
from operator import attrgetter
from typing import TypeVar

import numpy as np
import polars as pl
from msgspec import Struct

from fetchaudit.provenance import wording
from fetchaudit.provenance.arithmetic import follows_from, is_precise
from fetchaudit.provenance.sentences import split
from fetchaudit.provenance.sources import FIGURE, address_key, figure_keys, page_key, word_keys

Item = TypeVar("Item")

_MAY_HAVE_A_URL = r"://|www\.|\.[a-z]{2,6}/"
_URL = re.compile(
    r"(?:https?://|www\.|(?<![\w@./-])(?=[\w.-]{4,67}+/)[\w.-]{1,60}\.[a-z]{2,6}/)"
    r"""(?:[^\s<>"'`()\[\]{}|\\*，。）]++|(?<==)\*\*\*|\([^\s()]{1,80}\))+"""
)
_LINK_TEXT = re.compile(r"\[[^\[\]]{0,300}\](?=\()")
# An entry of a list of sources, and a sentence's reference to some: [2], [^2] or [1, 3].
_FOOTNOTE = re.compile(r"[-* ]*(?:\[\^?([0-9]{1,3})\]|([0-9]{1,3})\. )")
_FOOTNOTE_MARK = r"\[\^?[0-9]{1,3}(?:, ?[0-9]{1,3})*\]"
_LETTER = "[0-9A-Za-zÀ-ÖØ-öø-ɏͰ-ӿ]"
# A capital after one of these says nothing of a word.
_OPENERS = '.!?:|*"“([#>-–—•_/'
_EQUALS = r"(?:[=≈→]|\\approx)[\s*$€£~-]{0,6}(?:\\boxed\{)?"
# A code that starts with a digit, a figure, or a code that starts with a letter.
_WITH_DIGITS = (
    rf"[0-9]+[A-Za-z]+[0-9]{_LETTER}*|(?:{_EQUALS})?(?:{FIGURE})|[{_LETTER}--0-9]+[0-9]{_LETTER}*(?:\.[0-9]+)*"
)
_CURRENCY_CODE = r"(?-u:\b)(?:USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|AUD|CAD)"
_CAPITALISED = rf"(?:[{re.escape(_OPENERS)}]\s*)?(?:[{_LETTER}&&\p{{Lu}}]{_LETTER}|{_LETTER}+[A-Z]){_LETTER}+"
_YEAR = "^(?:1[5-9]|20)[0-9]{2}$"
_QUOTATION = r'(?:^|[\s*])["“«„][^\s"][^"“”«»„\n]{12,}["”»“]'
_LIST_NUMBER = r"(?i)^[\s#*>(\[|-]*(?:(?:step|part|section|phase) )?[0-9.]{1,4}[.):]\**\s|^#+ [0-9.]\s"
_DATE = r"[0-9]{4}-[0-9]{2}(?:-[0-9]{2})?(?:[T ][0-9]{2}:[0-9]{2}(?::[0-9.]+)?(?:Z|[+-][0-9]{2}:?[0-9]{2})?)?"
# Such a number points to a place in a text.
_POINTER = rf"(?:\\|\.[A-Za-z]+:|(?i-u:\b(?:line|step) )|\[\^?)(?:{FIGURE})(?-u:\b)"
# An agent coins the names in its code, or knows them from its own tools.
_SNAKE_CASE = r"(?-u:\b)[a-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)+"
_IDENTIFIER = rf"`[^` ]+`|{_SNAKE_CASE}|=[A-Z][A-Za-z]*|[A-Z][A-Za-z]*\([A-Za-z_]*[=)]"
# A bold label is a heading, so its capitals name nothing.
_LABEL = r"^\W*\*\*[^*]{1,80}\*\*"
# German capitalises every noun, so there a name is two capitalised words in a row.
_GERMAN_WORD = r" (?:der|das|dem|und|ist|sind|nicht|wird|eine?|für|mit|von|aus|auf|im|ich|Sie) "
_TWO_CAPITALISED = r"\p{Ll} \p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}+)+"
_RARE_DIGITS, _RARE_CHARS, _LEAST_ID_CHARS = 3, 4, 7
_LEAST_CONTENT_CHARS, _MOST_QUOTED_CHARS = 5, 400
_MOST_SPECIFICS = 100
_BARE_LINK_WORDS, _NOON = 4, 1200
# With a larger share of capitalised words, a line is a heading, or its language capitalises nouns.
_MOST_CAPITALS = 0.6

sentence, words, shown, sort = pl.col("sentence"), pl.col("words"), pl.col("shown"), pl.col("sort")


class Sort(StrEnum):
    """What kind of specific a word or figure is."""

    # Two texts hardly share such a figure by chance.
    RARE_FIGURE = "rare figure"
    FIGURE = "figure"
    YEAR = "year"
    CODE = "code"
    NAME = "name"
    QUOTED = "quoted word"
    # It only shows what a sentence that cites a page is about.
    WORD = "word"


FIGURES = (Sort.RARE_FIGURE, Sort.FIGURE, Sort.YEAR)
# These can be followed back to the one source that holds them.
FOLLOWED = (Sort.RARE_FIGURE, Sort.CODE)
AMOUNTS = (Sort.RARE_FIGURE, Sort.FIGURE)
_SORTS = {one.value: one for one in Sort}


class Specific(Struct, frozen=True, gc=False):
    """One specific of a sentence. A source that has any of its `keys` supports it."""

    shown: str
    sort: Sort
    keys: tuple[float, ...]
    # It follows an equals sign, and a figure stands before that.
    is_a_result: bool
    # The unit of a figure's last digit that is not a padding zero.
    precision: float

    @property
    def is_precise(self) -> bool:
        """Whether a figure has three digits that count."""
        return is_precise(self.keys[0], self.precision)


class Citation(Struct, gc=False):
    """The `page_key` and the `address_key` of a URL in a sentence."""

    page: int
    address: int


class Sentence(Struct, gc=False):
    """One sentence of an agent's text. `block` numbers its paragraph, list item or table row."""

    row: int
    block: int
    text: str
    # It is a list item, or has no words of its own.
    is_item: bool
    citations: list[Citation]
    specifics: list[Specific]
    # It says that a fetch failed, or sends the reader to look, and so claims nothing.
    is_excuse: bool
    is_attempt: bool
    is_doubt: bool
    is_from_memory: bool
    # It says what a source says, or that something does not exist.
    is_report: bool
    is_denial: bool
    # It may be about the page that it links to and not from it, as "URL is closed" is.
    speaks_of_a_page: bool
    # The sentence before it in its block.
    previous: "Sentence | None" = None
    # For an item of a list or a table, the heading or the row that opens that.
    heading: str = ""

    def works_out(self, specific: Specific) -> bool:
        """Whether a figure is given as a result, or follows from the figures before it."""
        if specific.is_a_result or specific.sort not in AMOUNTS:
            return specific.is_a_result
        before = self.specifics[: self.specifics.index(specific)]
        if specific.is_precise and self.previous:
            before = self.previous.specifics + before
        terms = [one.keys[0] for one in before if one.sort in AMOUNTS]
        return follows_from(specific.keys[0], specific.precision, terms, may_convert=specific.is_precise)


def sentences_of(rows: Sequence[int], texts: Sequence[str]) -> dict[int, list[Sentence]]:
    """The sentences of each step's text, by its row."""
    parts, links = _without_links(split(rows, texts).with_row_index("sentence"))
    url, is_item = pl.col("url"), pl.col("text").str.contains(r"^(?:[-*] |\|)") | ~words.str.contains(r"\p{L}")
    cited = [*starmap(Citation, links.select(page=page_key(url), address=address_key(url)).rows())]
    prose = parts.filter(~pl.col("is_program"))
    stated = _specifics_of(prose, links.filter(sentence.is_in(prose["sentence"].implode())))
    columns = parts.select("row", "block", "text", is_item=is_item, **wording.flags_of(parts["text"]))
    fields = columns.to_dict(as_series=False)
    fields["citations"] = _by_sentence(cited, links["sentence"], parts.height)
    fields["specifics"] = _by_sentence(_as_specifics(stated), stated["sentence"], parts.height)
    sentences = map(Sentence, *(fields[name] for name in Sentence.__struct_fields__ if name in fields))
    by_row = {row: [*group] for row, group in groupby(sentences, attrgetter("row"))}
    for group in by_row.values():
        _link(group)
        _follow_footnotes(group)
    return by_row


def _by_sentence(items: list[Item], owners: pl.Series, count: int) -> list[list[Item]]:
    return [items[a:b] for a, b in pairwise(np.searchsorted(owners.to_numpy(), np.arange(count + 1)).tolist())]


def _without_links(parts: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The sentences with their `words`, which leave out links and dates, and then the `url` of each link."""
    candidates = parts.filter(pl.col("text").str.contains(_MAY_HAVE_A_URL)).select("sentence", "text").rows()
    urls = [(number, url.rstrip(".,;:!?")) for number, text in candidates for url in _URL.findall(text)]
    links = pl.DataFrame(urls, {"sentence": pl.UInt32, "url": pl.String}, orient="row")
    rest = pl.Series([_URL.sub(" ", _LINK_TEXT.sub(_only_figures, text)) for _, text in candidates], dtype=pl.String)
    bare = parts["text"].clone().scatter([number for number, _ in candidates], rest)
    cites = sentence.is_in(links["sentence"].implode()) | pl.col("text").str.contains(_FOOTNOTE_MARK)
    return parts.with_columns(words=bare.str.replace_all(_DATE, " "), cites=cites), links


def _only_figures(link: re.Match[str]) -> str:
    """The text of a link is its page's title, and no claim, unless it is little more than a figure."""
    return link[0][1:-1] if link[0].count(" ") < _BARE_LINK_WORDS and re.search("[0-9]{2}", link[0]) else " "


def _specifics_of(parts: pl.DataFrame, links: pl.DataFrame) -> pl.DataFrame:
    """The `sentence`, `shown`, `sort` and `is_a_result` of each specific, in the order of the sentences."""
    content = f"{_LETTER}{{{_LEAST_CONTENT_CHARS},}}"
    quotations = _each(parts, words.str.extract_all(_QUOTATION)).filter(
        shown.str.len_chars() <= _MOST_QUOTED_CHARS, shown.str.strip_chars().str.count_matches(" ", literal=True) > 1
    )
    strong = pl.concat([_figures_and_codes(parts), _names(parts)], how="diagonal")
    plain = pl.concat(
        [
            _each(quotations, shown.str.extract_all(content)).with_columns(sort=pl.lit(Sort.QUOTED.value)),
            _each(parts.filter("cites"), words.str.extract_all(content)).with_columns(sort=pl.lit(Sort.WORD.value)),
        ]
    ).filter(~shown.str.contains("[0-9]"), ~_is_abbreviation_or_date(), pl.struct(sentence, shown).is_first_distinct())
    # An id in a link can be invented like any other.
    ids = _each(links, pl.col("url").str.extract_all(f"[A-Za-z0-9]{{{_LEAST_ID_CHARS},}}"))
    ids = ids.filter(shown.str.contains("[0-9]")).with_columns(sort=pl.lit(Sort.CODE.value))
    plain = plain.join(strong, ["sentence", "shown"], "anti", maintain_order="left")
    every = pl.concat([strong, ids, plain], how="diagonal")
    return (
        every.sort("sentence", maintain_order=True)
        .filter(_place() < _MOST_SPECIFICS)
        .with_columns(pl.col("is_a_result").fill_null(False))
    )


def _each(parts: pl.DataFrame, found: pl.Expr) -> pl.DataFrame:
    """A row for each item of a list that is found in a sentence."""
    return parts.select("sentence", shown=found).explode("shown").drop_nulls()


def _place() -> pl.Expr:
    """An expression for a row's place among those of its sentence, which stand together."""
    index = pl.int_range(pl.len())
    return index - pl.when(sentence.ne_missing(sentence.shift())).then(index).forward_fill()


def _is_abbreviation_or_date() -> pl.Expr:
    """An expression for abbreviations, months and weekdays, which an agent may well work out for itself."""
    return shown.str.contains(rf"^(?:\p{{Lu}}+s?|{wording.CALENDAR})$")


def _figures_and_codes(parts: pl.DataFrame) -> pl.DataFrame:
    found = _each(
        parts,
        words.str.replace(_LIST_NUMBER, "")
        .str.replace_all(f"{_SNAKE_CASE}|{_POINTER}|{_CURRENCY_CODE}", " ")
        .str.extract_all(_WITH_DIGITS),
    )
    bare, length = shown.str.replace(f"^{_EQUALS}", ""), shown.str.len_chars()
    digits = shown.str.replace_many([*".,:'\u202f\u00a0"], [""]).str.strip_chars("0").str.len_bytes()
    sorts = (
        pl.when(shown.str.contains(_YEAR))
        .then(pl.lit(Sort.YEAR.value))
        .when(shown.str.contains(f"^(?:{FIGURE})$") & (length > 1))
        .then(
            pl.when(digits >= _RARE_DIGITS, length >= _RARE_CHARS)
            .then(pl.lit(Sort.RARE_FIGURE.value))
            .otherwise(pl.lit(Sort.FIGURE.value))
        )
        .when(shown.str.contains(f"^{_LETTER}{{{_RARE_CHARS},}}$") & ~_is_abbreviation_or_date())
        .then(pl.lit(Sort.CODE.value))
    )
    follows_a_figure = (sentence == sentence.shift()) & bare.shift().str.contains("^[0-9]")
    found = found.with_columns(bare, is_a_result=(bare != shown) & follows_a_figure)
    return found.with_columns(sort=sorts).drop_nulls("sort")


def _names(parts: pl.DataFrame) -> pl.DataFrame:
    """The capitalised words that do not owe their capital to their place, to a heading or to their language."""
    capitals, count, is_bare = pl.col("capitals"), pl.col("count"), pl.col("is_bare")
    parts = parts.with_columns(words.str.replace(_LABEL, "").str.replace_all(_IDENTIFIER, " "))
    is_german = words.str.count_matches(_GERMAN_WORD).sum().over("row") > 1
    in_german = pl.when(is_german).then(words).str.extract_all(_TWO_CAPITALISED).list.join(" ")
    parts = parts.with_columns(shown=("." + pl.coalesce(in_german, words)).str.extract_all(_CAPITALISED))
    parts = parts.with_columns(capitals=shown.list.len()).filter(capitals > 0)
    parts = parts.with_columns(count=words.str.count_matches(f"{FIGURE}|{_LETTER}{{3,}}")).filter(
        is_bare | pl.col("cites") | ((capitals <= _MOST_CAPITALS * count) & ~words.str.starts_with("#"))
    )
    # An answer of a few words and no full stop, or of capitalised words alone, is a name from its first word on.
    is_a_name = is_bare & (words.str.contains(r"\w$") | ((capitals == count) & (count > 1)))
    bare = shown.str.strip_chars_start(_OPENERS).str.strip_chars_start()
    found = parts.select(sentence, shown, is_a_name=is_a_name).explode("shown")
    found = found.filter((bare == shown) | pl.col("is_a_name")).select(sentence, bare, sort=pl.lit(Sort.NAME.value))
    return found.filter(shown.str.contains(rf"^\p{{L}}{{{_RARE_CHARS},}}$"), ~_is_abbreviation_or_date())


def _as_specifics(stated: pl.DataFrame) -> list[Specific]:
    """A `Specific` for each row. Equal rows share one."""
    columns = ("shown", "sort", "is_a_result")
    distinct = stated.select(columns).unique()
    is_figure = sort.is_in([one.value for one in FIGURES])
    figures, others = distinct.filter(is_figure), distinct.filter(~is_figure)
    forms = [*map(_forms, others["shown"])]
    hashes = iter(word_keys([*chain.from_iterable(forms)]))
    keys = [*map(_on_either_clock, figure_keys(figures["shown"])), *(tuple(islice(hashes, len(one))) for one in forms)]
    distinct = pl.concat([figures.with_columns(precision=_precision()), others.with_columns(precision=0.0)])
    made = [
        Specific(text, _SORTS[name], key, *rest) for (text, name, *rest), key in zip(distinct.rows(), keys, strict=True)
    ]
    return [
        made[index]
        for index in stated.join(distinct.with_row_index(), columns, maintain_order="left")["index"].to_list()
    ]


def _precision() -> pl.Expr:
    decimals = shown.str.extract(r"(?:\.[0-9]+|,[0-9]{1,2})$", 0).str.len_bytes().cast(pl.Int64) - 1
    zeros = shown.str.extract("[0,.]*$", 0).str.count_matches("0", literal=True)
    return ("1e" + pl.coalesce(-decimals, zeros).cast(pl.String)).cast(pl.Float64)


def _on_either_clock(key: float) -> tuple[float, ...]:
    """A figure's key, and for a time such as 3:10 that of 15:10 too."""
    return (key, key - _NOON) if -_NOON < key < 0 else (key,)


def _forms(word: str) -> tuple[str, ...]:
    """A word, and what it may be inflected from or into, in any language that changes a word's end."""
    if not word.isalpha():
        return (word,)
    return word, f"{word}s", *(word[:-cut] for cut in (1, 2, 3) if len(word) - cut >= _LEAST_CONTENT_CHARS - 1)


def _link(sentences: list[Sentence]) -> None:
    """Tell each sentence what comes before it. The items under a line such as "Could not be read:" are excuses too."""
    is_under = False
    for before, one in pairwise(sentences):
        is_heading = before.text.rstrip("* ").endswith((":", "：")) or before.text.startswith("#")
        is_under = before.is_excuse and (is_heading or (is_under and before.is_item))
        one.is_excuse |= is_under and one.is_item
        opens_a_table = one.text.startswith("|") and not before.text.startswith("|")
        if one.is_item and not opens_a_table:
            one.heading = before.heading or before.text
        one.previous = before if before.block == one.block else None


def _follow_footnotes(sentences: list[Sentence]) -> None:
    """Move the citation in each numbered source to the claims that refer to it."""
    cited = {one.block: one for one in sentences if len(one.citations) == 1}
    notes = defaultdict(list)
    for one in sentences:
        if one.block in cited and not one.previous and (found := _FOOTNOTE.match(one.text)):
            notes[found[1] or found[2]].append(cited[one.block])
    # A number that stands in two lists refers to neither.
    citations = {number: found[0].citations for number, found in notes.items() if len(found) == 1}
    if not citations:
        return
    skipped = {one.block for one in chain(*notes.values())} | {one.block for one in sentences if one.is_excuse}
    for one in (one for one in sentences if one.block not in skipped and not one.is_attempt):
        for number in re.findall("[0-9]+", " ".join(re.findall(_FOOTNOTE_MARK, one.text))):
            if number in citations and not notes[number][0].is_excuse:
                one.citations, notes[number][0].citations = one.citations + citations[number], []
