"""How a drift rule's finding becomes a verdict."""

from typing import NamedTuple

import polars as pl

from fetchaudit.model.enums import Verdict
from fetchaudit.model.judgement import PASSED
from fetchaudit.model.marks import MARKED
from fetchaudit.model.tables import IS_OK, TEXT, Columns

FINDINGS: Columns = {"row": pl.UInt32(), "rule": TEXT, "reason": TEXT}

_IS_MARKED = pl.col("rule") == MARKED
PASSED_GATE = IS_OK | ((pl.col("verdict") == Verdict.DRIFTED.value) & ~_IS_MARKED)
# A mark, or a config marker with the verdict OK, vouches for a page against history too.
_OPEN_TO_DOUBT = IS_OK & (pl.col("rule") == PASSED)


class Finding(NamedTuple):
    rule: str
    reason: str


def with_findings(fetches: pl.DataFrame, findings: pl.DataFrame) -> pl.DataFrame:
    """`findings` has the `row` of each contradicted fetch, with a `rule` and a `reason`. A row's first one counts."""
    if findings.is_empty():
        return fetches
    found = by_row(findings.unique("row", keep="first"), fetches.height)
    is_found = pl.lit(found["rule"].is_not_null())
    drifted = is_found & _OPEN_TO_DOUBT
    return fetches.with_columns(
        verdict=pl.when(drifted).then(pl.lit(Verdict.DRIFTED.value)).otherwise("verdict"),
        rule=pl.when(drifted).then(found["rule"]).otherwise("rule"),
        reason=pl.when(drifted).then(found["reason"]).otherwise("reason"),
        silent=drifted | pl.col("silent"),
        overruled=pl.col("overruled") | (is_found & IS_OK & _IS_MARKED),
    )


def by_row(sparse: pl.DataFrame, height: int) -> pl.DataFrame:
    """Spread out to one line for each `row`."""
    rows = pl.DataFrame({"row": pl.int_range(height, dtype=pl.UInt32, eager=True)})
    return rows.join(sparse, on="row", how="left", maintain_order="left")
