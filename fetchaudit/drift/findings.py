"""How a drift rule's finding becomes a verdict."""

from typing import NamedTuple

import polars as pl

from fetchaudit.model.enums import Verdict
from fetchaudit.model.judgement import PASSED
from fetchaudit.model.tables import IS_OK

PASSED_GATE = pl.col("verdict").is_in([Verdict.OK.value, Verdict.DRIFTED.value])
# A config marker with the verdict OK vouches for a page, against history too.
OPEN_TO_DOUBT = IS_OK & (pl.col("rule") == PASSED)


class Finding(NamedTuple):
    rule: str
    reason: str


def with_findings(fetches: pl.DataFrame, findings: pl.DataFrame) -> pl.DataFrame:
    """`findings` has the `row` of each contradicted fetch, with a `rule` and a `reason`."""
    if findings.is_empty():
        return fetches
    rows = pl.DataFrame({"row": pl.int_range(fetches.height, dtype=pl.UInt32, eager=True)})
    found = rows.join(findings, on="row", how="left", maintain_order="left")
    drifted = pl.lit(found["rule"].is_not_null()) & OPEN_TO_DOUBT
    return fetches.with_columns(
        verdict=pl.when(drifted).then(pl.lit(Verdict.DRIFTED.value)).otherwise("verdict"),
        rule=pl.when(drifted).then(found["rule"]).otherwise("rule"),
        reason=pl.when(drifted).then(found["reason"]).otherwise("reason"),
        silent=drifted | pl.col("silent"),
    )
