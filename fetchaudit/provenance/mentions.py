"""The values and URLs in a run's texts, as hashes, so that bodies can be dropped before any edge is drawn."""

from functools import partial
from typing import NamedTuple

import polars as pl

from fetchaudit.model.enums import GIVEN_KINDS
from fetchaudit.model.tables import FLAG, TEXT, Columns
from fetchaudit.model.text_columns import mask_secrets, named_by
from fetchaudit.model.urls import page_read
from fetchaudit.provenance.sentences import VALUE, find_claims
from fetchaudit.provenance.wording import FAILED_FETCH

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
    return frame.select(pl.all().str.replace_all(_ESCAPE, " ").str.extract_all(VALUE).list.unique().list.eval(keys))


def with_mentions(steps: pl.DataFrame) -> pl.DataFrame:
    """Add `mentions` and `admits` from the agent's own `text`. A step that declares its edges needs only URLs."""
    own_text = pl.when(~pl.col("kind").is_in(GIVEN_KINDS)).then("text")
    texts = steps.select(
        mask_secrets(
            pl.when(pl.col("depends_on").is_null() | own_text.str.contains("://", literal=True)).then(own_text)
        )
    ).to_series()
    found = pl.DataFrame([*zip(*find_claims(texts), strict=True)] or None, _FOUND, orient="col")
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
        .with_columns(admits=own_text.str.contains(FAILED_FETCH))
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
