"""Takes an agent's own texts apart into sentences, and finds what each cites and which specifics it states.

A *specific* is what a sentence could not say without a source: a figure, a name, a code, or a word of a quotation.
"""

import re
from collections.abc import Iterator, Sequence
from enum import Enum
from itertools import groupby, permutations
from operator import attrgetter

import polars as pl
from msgspec import Struct

from fetchaudit.provenance import wording
from fetchaudit.provenance.sources import FIGURE, address_key, figure_keys, page_key, word_keys

_URL = re.compile(
    r"(?:https?://|www\.|(?<![\w@./-])(?=[\w.-]{4,67}+/)[\w.-]{1,60}\.[a-z]{2,6}/)"
    r"""(?:[^\s<>"'`()\[\]{}|\\*，。）]++|(?<==)\*\*\*|\([^\s()]{1,80}\))+"""
)
_FIGURE_OR_WORD = re.compile(
    rf"(?=[0-9])(?<![^\W_])(?P<figure>{FIGURE})(?![A-Za-z]*[0-9])|[0-9A-Za-zÀ-ÖØ-öø-ɏͰ-ӿ]{{3,}}"
)
# The next figure or word, after any small words in ASCII. Those matter only in a quotation, or beside a citation.
_PAST_SMALL_WORDS = re.compile(
    rf"(?:[a-z]*+(?:[ ,.;:'()/-]++|\Z))*+(?:(?P<shown>{_FIGURE_OR_WORD.pattern})|.|\Z)", re.DOTALL
)
_QUOTATION = re.compile(r'(?<![^\s*])["“«„]([^\s"][^"“”«»„\n]{12,400})["”»“]')
_FENCED_CODE = re.compile(r"(?ms)^ *(```|~~~)(?!\s*(?:json|csv|markdown|md|text)\b)[^\n]*\n.*?(?:^ *\1|\Z)")
_STYLE_OR_TAG = re.compile(r"(?is)<(style|script)\b.*?(?:</\1>|\Z)|</?[a-z][\w-]*(?:\s(?![^<>]*href=)[^<>]*)?>")
_LINE_OF_CODE = re.compile(
    r"\s*(?:[\w.\[\]]+(?:: \w+)? [+*-]?= |(?:def|import|return|const|let|var|function|elif|raise|assert) "
    r"|(?:class|if|else|for|while|with|try|except)\b.*:$|@\w[\w.]*(?:\(|$)|\w+=\S|[)\]]+[,:]?$"
    r"|from \S+ import |[\w.]+\(.*\)$)"
    r"|.*(?:[{]|[;]\s*[}]?)$"
)
# A line that starts like this does not continue the one before it.
_BLOCK_START = re.compile(r"""\s*(?:[-*+•|#>\[{"]|\d{1,3}[.)] |https?://|[^\s:]{1,30}(?: [^\s:]{1,30})?: )""")
_SENTENCE_END = re.compile(r"([.!?](?<=[^\sA-Z].)(?=\s+[^a-z0-9(\[\s])|[。！？])\s*|\\n")
_BREAK = "\0"
_JSON_KEY = re.compile(r'(?=[",\[{])(?:"?,\s*|"?\[?\{\s*)\\*"\w{1,40}\\*": ?(?:\[\s*)?"?')
_JSON_ITEM_END = re.compile(r'",\s*"|"\s*[\]}]+(?=\s*(?:[,"\0\]}]|$))|[\]}]+(?=\s*(?:[,"\0\]}]|$))')
_LINK_TEXT = re.compile(r"\[[^\[\]]{0,300}\](?=\()")
_DATE = re.compile(r"\d{4}-\d\d(?:-\d\d)?(?:[T ]\d\d:\d\d(?::[\d.]+)?(?:Z|[+-]\d\d:?\d\d)?)?")
# Such a label is a heading.
_LABEL = re.compile(r"\W*\*\*[^*]{1,80}\*\*")
_WRAPPED_FROM_CHARS = 40
# A capital after one of these says nothing of a word.
_OPENERS = '.!?:|*"“([#>-–—•_/'
_POINTER = re.compile(r"(?i)(?:\\|\.[a-z]+:|\b(?:line|step) |\d{4}-(?:\d\d-)?|\[\^?)\Z")
_LIST_NUMBER = re.compile(r"(?i)[\s#*>(\[|-]*(?:(?:step|part|section|phase) )?[0-9.]{1,4}(?:[.):]\**\s|(?<=#.{2})\s)")
_RESULT_OF_A_SUM = re.compile(r"[0-9].*(?:[=≈→]|\\approx)[\s*$€£~-]{0,6}(?:\\boxed\{)?\Z")
_YEAR = re.compile(r"(?:1[5-9]|20)\d\d")
_RARE_DIGITS, _RARE_CHARS, _LEAST_ID_CHARS = 3, 4, 7
_LEAST_CONTENT_CHARS = 5
_MOST_SENTENCES, _MOST_SPECIFICS, _MOST_TERMS = 2000, 100, 8
# In a text of no more words, every word counts.
_BARE_ANSWER_WORDS, _BARE_LINK_WORDS = 10, 4
# With a larger share of capitalised words, a line is a heading, or its language capitalises nouns.
_MOST_CAPITALS = 0.6
# With a larger share of lines of code, a text is a program, and its comments claim nothing either.
_MOST_CODE = 0.2


class Sort(Enum):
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


class Specific(Struct, gc=False):
    """One specific of a sentence. A source that has any of its `keys` supports it."""

    shown: str
    sort: Sort
    # The sentence works it out, from other figures that it shows.
    is_derived: bool = False
    keys: tuple[float, ...] = ()

    @property
    def precision(self) -> float:
        """The unit of a figure's last digit that is not a padding zero."""
        decimals = re.search(r"[.,](\d{1,2}|(?<=\.)\d+)$", self.shown)
        zeros = len(re.sub(r"\D", "", self.shown[len(self.shown.rstrip("0,.")) :]))
        return float(f"1e{-len(decimals[1]) if decimals else zeros}")


class Citation(Struct, gc=False):
    """A URL in a sentence, with its `page_key` and its `address_key`."""

    url: str
    page: int = 0
    address: int = 0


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
    is_excuse: bool = False
    is_attempt: bool = False
    is_doubt: bool = False
    # It says what a source says, or that something does not exist.
    is_report: bool = False
    is_denial: bool = False


def sentences_of(rows: Sequence[int], texts: Sequence[str]) -> dict[int, list[Sentence]]:
    """The sentences of each step's text, by its row."""
    sentences = [sentence for row, text in zip(rows, texts, strict=True) for sentence in _sentences(row, text)]
    _add_keys(sentences)
    flags = wording.flags_of(pl.Series([sentence.text for sentence in sentences], dtype=pl.String))
    for sentence, found in zip(sentences, flags.iter_rows(), strict=True):
        sentence.is_excuse, sentence.is_attempt, sentence.is_doubt, sentence.is_report, sentence.is_denial = found
    by_row = {row: [*group] for row, group in groupby(sentences, attrgetter("row"))}
    for group in by_row.values():
        _excuse_lists(group)
    return by_row


def _sentences(row: int, text: str) -> Iterator[Sentence]:
    prose = _json_as_prose(text) if '":' in text and _JSON_KEY.search(text) else text
    prose = _FENCED_CODE.sub("", prose) if "```" in prose or "~~~" in prose else prose
    prose = _STYLE_OR_TAG.sub(" ", prose) if "<" in prose else prose
    lines = prose.splitlines()
    is_code = [bool(_LINE_OF_CODE.match(line[:500])) for line in lines]
    is_program = prose.startswith("#!") or sum(is_code) > max(2, _MOST_CODE * sum(map(bool, lines)))
    blocks = _blocks(["" if code else line for line, code in zip(lines, is_code, strict=True)])
    is_bare = len(prose.split(maxsplit=_BARE_ANSWER_WORDS)) <= _BARE_ANSWER_WORDS
    ended = (_SENTENCE_END.sub(lambda end: f"{end[1] or ''}{_BREAK}", block) for block in blocks)
    parts = ((number, part) for number, block in enumerate(ended) for part in block.split(_BREAK))
    for _, (number, part) in zip(range(_MOST_SENTENCES), parts, strict=False):
        urls = [url.rstrip(".,;:!?") for url in _URL.findall(part)] if "/" in part or "www." in part else []
        words = _URL.sub(" ", _LINK_TEXT.sub(_only_figures, part)) if urls else part
        words = _DATE.sub(" ", words) if "-" in words[4:] else words
        specifics = [*_specifics(words, is_bare=is_bare, cites=bool(urls))][:_MOST_SPECIFICS]
        # An id in a link can be invented like any other.
        ids = (one for url in urls for one in re.findall(r"[A-Za-z0-9]+", url) if len(one) >= _LEAST_ID_CHARS)
        specifics += [Specific(one, Sort.CODE) for one in ids if not one.isalpha()]
        specifics *= not is_program
        is_item = part.startswith(("- ", "* ", "|")) or not any(map(str.isalpha, words))
        if part.strip():
            yield Sentence(row, number, part, is_item, [*map(Citation, urls)], specifics)


def _only_figures(link: re.Match[str]) -> str:
    """The text of a link is its page's title, and no claim, unless it is little more than a figure."""
    return link[0][1:-1] if link[0].count(" ") < _BARE_LINK_WORDS and re.search("[0-9]{2}", link[0]) else " "


def _json_as_prose(text: str) -> str:
    """Lay out any JSON in a text as prose: an object or a list's item is a paragraph, and a value a sentence."""
    text = re.sub(r"\\+([nt\"])", lambda escape: {"n": "\n", "t": " ", '"': '"'}[escape[1]], text)
    return _JSON_ITEM_END.sub("\n\n", _JSON_KEY.sub(_BREAK, text))


def _blocks(lines: list[str]) -> Iterator[str]:
    """The paragraphs, list items and table rows of a text, each on one line."""
    block = ""
    for line in lines:
        if len(block) >= _WRAPPED_FROM_CHARS and line.strip() and not _BLOCK_START.match(line) and block[0] not in "#|":
            block = f"{block} {line.strip()}"
            continue
        yield from filter(None, [block])
        block = line.strip()
    yield from filter(None, [block])


def _specifics(text: str, *, is_bare: bool, cites: bool) -> Iterator[Specific]:
    quotations = [found.span(1) for found in _QUOTATION.finditer(text) if found[1].count(" ") > 1]
    if cites or quotations:
        matches = [(one[0], one.start(), one["figure"]) for one in _FIGURE_OR_WORD.finditer(text)]
    else:
        matches = [(one[1], one.start(1), one["figure"]) for one in _PAST_SMALL_WORDS.finditer(text) if one[1]]
    if not matches:
        return
    capitals = sum(shown[0].isupper() for shown, _, _ in matches)
    words = len(matches) if cites or quotations or not capitals else len(_FIGURE_OR_WORD.findall(text))
    has_names = is_bare or cites or (capitals <= _MOST_CAPITALS * words and not text.startswith("#"))
    # An answer of a few words and no full stop, or of capitalised words alone, is a name from its first word on.
    is_a_name = is_bare and (text[-1:].isalnum() or capitals == words > 1)
    has_a_sum = any(sign in text for sign in ("=", "≈", "→", "\\approx"))
    label = found.end() if (found := _LABEL.match(text)) else 0
    numbering = found.end() if (found := _LIST_NUMBER.match(text)) else 0
    for shown, start, is_figure in matches:
        if is_figure:
            before = text[max(0, start - 100) : start]
            if start >= numbering and len(shown) > 1 and not _POINTER.search(before[-12:]):
                yield Specific(shown, _sort_of_figure(shown), has_a_sum and bool(_RESULT_OF_A_SUM.search(before)))
        elif not shown.isalpha():
            yield from [Specific(shown, Sort.CODE)] * (len(shown) >= _RARE_CHARS and not wording.is_calendar(shown))
        elif (
            shown.islower()
            or not has_names
            or start < label
            or (text[:start].rstrip()[-1:] in _OPENERS and not is_a_name)
        ):
            if len(shown) >= _LEAST_CONTENT_CHARS and any(first <= start < last for first, last in quotations):
                yield Specific(shown, Sort.QUOTED)
            elif len(shown) >= _LEAST_CONTENT_CHARS and cites:
                yield Specific(shown, Sort.WORD)
        elif len(shown) >= _RARE_CHARS and not shown.rstrip("s").isupper() and not wording.is_calendar(shown):
            yield Specific(shown, Sort.NAME)


def _sort_of_figure(shown: str) -> Sort:
    if _YEAR.fullmatch(shown):
        return Sort.YEAR
    is_rare = len(re.sub(r"\D", "", shown).strip("0")) >= _RARE_DIGITS and len(shown) >= _RARE_CHARS
    return Sort.RARE_FIGURE if is_rare else Sort.FIGURE


def _add_keys(sentences: list[Sentence]) -> None:
    """Work out the keys of all specifics and citations, in one go for each kind."""
    specifics = [specific for sentence in sentences for specific in sentence.specifics]
    figures = [*{one.shown for one in specifics if one.sort in FIGURES}]
    keys: dict[str, tuple[float, ...]] = {
        shown: (key,) for shown, key in zip(figures, figure_keys(pl.Series(figures, dtype=pl.String)), strict=True)
    }
    words = [*{one.shown for one in specifics} - keys.keys()]
    forms = iter(word_keys([form for word in words for form in _forms(word)]))
    keys |= {word: tuple(next(forms) for _ in _forms(word)) for word in words}
    for specific in specifics:
        specific.keys = keys[specific.shown]
    citations, url = [one for sentence in sentences for one in sentence.citations], pl.col("url")
    urls = pl.DataFrame({"url": [one.url for one in citations]}, {"url": pl.String})
    for one, found in zip(citations, urls.select(page=page_key(url), address=address_key(url)).rows(), strict=True):
        one.page, one.address = found
    for sentence in sentences:
        _mark_sums([one for one in sentence.specifics if one.sort in (Sort.RARE_FIGURE, Sort.FIGURE)])


def _forms(word: str) -> tuple[str, ...]:
    """A word, and what it may be inflected from or into, in any language that changes a word's end."""
    if not word.isalpha():
        return (word,)
    return word, f"{word}s", *(word[:-cut] for cut in (1, 2, 3) if len(word) - cut >= _LEAST_CONTENT_CHARS - 1)


def _mark_sums(figures: list[Specific]) -> None:
    """Mark each figure that is the sum, difference, product or ratio of two before it."""
    for count, figure in enumerate(figures[2:_MOST_TERMS], 2):
        value, leeway = figure.keys[0], figure.precision / 2
        terms = permutations([one.keys[0] for one in figures[:count] if one.keys[0] > 0], 2)
        results = (one for a, b in terms for one in (a + b, a - b, a * b, a / b, 100 * a / b, 100 * abs(a - b) / b))
        figure.is_derived |= any(abs(result - value) <= leeway for result in results)


def _excuse_lists(sentences: list[Sentence]) -> None:
    """The items under a line such as "Could not be read:" are excuses too."""
    is_under = False
    for sentence in sentences:
        sentence.is_excuse |= is_under and sentence.is_item
        is_heading = sentence.text.rstrip("* ").endswith((":", "：")) or sentence.text.startswith("#")
        is_under = sentence.is_excuse and (is_heading or (is_under and sentence.is_item))
