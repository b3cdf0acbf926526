"""Cuts many texts of an agent's into sentences at once, and leaves out the code, styles and keys of JSON in them."""

import re
from collections.abc import Sequence

import polars as pl

from fetchaudit.model.frames import column_of
from fetchaudit.model.tables import TEXT

_FENCED_CODE = re.compile(r"(?ms)^ *(```|~~~)(?!\s*(?:json|csv|markdown|md|text)\b)[^\n]*\n.*?(?:^ *\1|\Z)")
_STYLE_OR_TAG = re.compile(r"(?is)<(style|script)\b.*?(?:</\1>|\Z)|</?[a-z][\w-]*(?:\s(?![^<>]*href=)[^<>]*)?>")
_BLOCK_TAG = re.compile(r"(?i)<(?:(h[1-6]|th|title)|li|p|div|td|br)\b[^<>]*>")
_LINE_OF_CODE = (
    r"(?-u)^\s*(?:[\w.\[\]]+(?:: \w+)? [+*-]?= |(?:def|import|return|const|let|var|function|elif|raise|assert) "
    r"|(?:class|if|else|for|while|with|try|except)\b(?u:.*):$|@\w[\w.]*(?:\(|$)|\w+=(?u:\S)|[)\]]+[,:]?$"
    r"|from (?u:\S+) import |[\w.]+\((?u:.*)\)$)"
)
_SIGN_OF_CODE = r"(?:[{]|;\s*[}]?)$| :=(?: |$)"
# A line that starts like this does not continue the one before it.
_BLOCK_START = r"""^(?:[-*+•|#>\[{"]|[0-9]{1,3}[.)] |https?://|[^ :]{1,30}(?: [^ :]{1,30})?: )"""
_SENTENCE_END = r"([^\sA-Z][.!?])\s+([^a-z0-9(\[\s])"
_BREAK = "\0"
_JSON_KEY = r'(?:"?,\s*|"?\[?\{\s*)\\*"\w+\\*": ?(?:\[\s*)?"?'
_JSON_ITEM_END = r'",\s*"|"\s*[\]}](?:\s*[\]}])*[ \t]*\n|(?:"\s*)?[\]}](?:\s*[\]}])*(\s*(?:[,"\x00]|$))'
_WRAPPED_FROM_CHARS, _LONGEST_LINE_OF_CODE = 40, 500
_MOST_SENTENCES = 2000
# In a text of no more words, every word counts.
_BARE_ANSWER_WORDS = 10
# With a larger share of lines of code, a text is a program, and its comments claim nothing either.
_MOST_CODE, _LEAST_LINES_OF_CODE = 0.2, 3

row, text = pl.col("row"), pl.col("text")


def split(rows: Sequence[int], texts: Sequence[str]) -> pl.DataFrame:
    """The `text` of each sentence, with the `row` of its step and the `block` that it is in.

    A block is a paragraph, a list item or a table row. `is_bare` says that the step's whole text is a few words, and
    `is_program` that most of it is code.
    """
    prose = [*map(_without_code, _json_as_prose(column_of("text", [*texts], TEXT)))]
    whole = pl.DataFrame(
        {
            "row": pl.Series(rows, dtype=pl.Int64),
            "text": pl.Series(prose, dtype=TEXT),
            "is_bare": [len(one.split(maxsplit=_BARE_ANSWER_WORDS)) <= _BARE_ANSWER_WORDS for one in prose],
        },
        schema_overrides={"is_bare": pl.Boolean},
    )
    ended = text.str.replace_all(_SENTENCE_END, f"${{1}}{_BREAK}${{2}}").str.replace_many(
        ["。", "！", "？", "\\n"], [f"。{_BREAK}", f"！{_BREAK}", f"？{_BREAK}", _BREAK]
    )
    return (
        _blocks(_lines(whole.lazy()))
        .with_columns(ended.str.split(_BREAK))
        .explode("text")
        .with_columns(text.str.strip_chars_start())
        .filter(text != "")
        .filter(pl.int_range(pl.len()).over(row) < _MOST_SENTENCES)
        .collect()
    )


def _json_as_prose(texts: pl.Series) -> pl.Series:
    """Lay out any JSON in the texts as prose: an object or a list's item is a paragraph, and a value a sentence."""
    with_json = texts.str.contains(_JSON_KEY).arg_true()
    unescaped = texts.gather(with_json).str.replace_all(r'\\+([nt"])', r"\$1")
    unescaped = unescaped.str.replace_many(["\\n", "\\t", '\\"'], ["\n", " ", '"'])
    return texts.scatter(
        with_json, unescaped.str.replace_all(_JSON_KEY, _BREAK).str.replace_all(_JSON_ITEM_END, "\n\n$1")
    )


def _without_code(prose: str) -> str:
    prose = _FENCED_CODE.sub("", prose) if "```" in prose or "~~~" in prose else prose
    if "<" not in prose:
        return prose
    return _STYLE_OR_TAG.sub(" ", _BLOCK_TAG.sub(lambda tag: "\n\n# " if tag[1] else "\n\n", prose))


def _lines(whole: pl.LazyFrame) -> pl.LazyFrame:
    """The lines of the texts. One of code is left blank."""
    start, is_code = text.str.head(_LONGEST_LINE_OF_CODE), pl.col("is_code")
    is_mostly_code = (is_code.sum() >= _LEAST_LINES_OF_CODE) & (is_code.sum() > _MOST_CODE * (text != "").sum())
    return (
        whole.with_columns(text.str.replace_all("\r\n?|[\u2028\u2029]", "\n").str.split("\n"))
        .explode("text")
        .with_columns(is_code=start.str.contains(_LINE_OF_CODE) | start.str.contains(_SIGN_OF_CODE))
        .with_columns(
            pl.when(is_code).then(pl.lit("")).otherwise(text.str.strip_chars()).alias("text"),
            is_program=(text.first().str.starts_with("#!") | is_mostly_code).over(row),
        )
    )


def _blocks(lines: pl.LazyFrame) -> pl.LazyFrame:
    """Join each line that was wrapped to the one before it."""
    is_whole = (text == "") | text.str.starts_with("#") | text.str.starts_with("|")
    may_go_on = (row == row.shift()) & ~is_whole.shift() & (text != "") & ~text.str.contains(_BLOCK_START)
    is_after_a_long_line = (text.str.len_chars() >= _WRAPPED_FROM_CHARS).shift()
    # Within a run of lines that may go on, all do from the first that follows a long one.
    goes_on = pl.when(~may_go_on.fill_null(False)).then(False).when(is_after_a_long_line).then(True).forward_fill()
    return (
        lines.with_columns(block=(~goes_on).cum_sum())
        .filter(text != "")
        .group_by("block", maintain_order=True)
        .agg(pl.col("row", "is_bare", "is_program").first(), text)
        .with_columns(text.list.join(" "))
    )
