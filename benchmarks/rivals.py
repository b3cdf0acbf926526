"""What a scan is timed against: python -m benchmarks.rivals loop|duckdb|parse PATH

`loop` and `duckdb` apply the classic gate's three checks to each `body`, and print the count of each verdict.
"""

import io
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

MARKERS = (
    r"just a moment\.\.\.|enable javascript and cookies to continue|attention required|access denied"
    r"|verify you are (?:a )?human|are you a robot|complete the security check|cf-ray|px-captcha|hcaptcha|g-recaptcha"
    r"|/recaptcha/|request unsuccessful\. incapsula"
)
HIDDEN = r"(?is)<script\b.*?</script>|<style\b.*?</style>"
QUERY = rf"""
    SELECT CASE
        WHEN regexp_matches(lower(body), '{MARKERS}') THEN 'BLOCKED'
        WHEN regexp_full_match(body, '\s*') OR (is_markup AND visible < 200 AND visible < 0.1 * length(body))
            THEN 'EMPTY_SHELL'
        WHEN is_markup AND (contains(lower(body), '<html') AND NOT contains(lower(body), '</html>')
            OR regexp_matches(body, '<[a-zA-Z][^>]*$')) THEN 'TRUNCATED'
        ELSE 'OK' END, count(*)
    FROM (
        SELECT body, contains(body, '<') AND contains(body, '>') AS is_markup, length(trim(regexp_replace(
            regexp_replace(regexp_replace(body, '{HIDDEN}', ' ', 'g'), '<[^>]+>', ' ', 'g'), '\s+', ' ', 'g'
        ))) AS visible
        FROM bodies WHERE body IS NOT NULL
    ) GROUP BY 1
"""


def classic_verdict(body: str) -> str:
    lower = body.lower()
    if any(re.search(marker, lower) for marker in MARKERS.split("|")):
        return "BLOCKED"
    is_markup = "<" in body and ">" in body
    visible = len(re.sub(r"\s+", " ", re.sub("<[^>]+>", " ", re.sub(HIDDEN, " ", body))).strip())
    if not body.strip() or (is_markup and visible < min(200, 0.1 * len(body))):
        return "EMPTY_SHELL"
    is_cut = ("<html" in lower and "</html>" not in lower) or re.search("<[a-zA-Z][^>]*$", body)
    return "TRUNCATED" if is_markup and is_cut else "OK"


def _bodies(path: Path) -> Iterator[str | None]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if path.suffix == ".parquet":
        for batch in pq.ParquetFile(path).iter_batches(64, columns=["body"]):
            yield from batch["body"].to_pylist()
    else:
        with io.BufferedReader(pa.input_stream(path), 1 << 20) as lines:
            yield from (json.loads(line).get("body") for line in lines)


def loop(files: list[Path]) -> object:
    return Counter(classic_verdict(body) for path in files for body in _bodies(path) if body is not None)


def duckdb(files: list[Path]) -> object:
    import duckdb

    names = list(map(str, files))
    if files[0].suffix == ".parquet":
        duckdb.read_parquet(names).create_view("bodies")
    else:
        duckdb.read_json(names, columns={"body": "VARCHAR"}, format="newline_delimited").create_view("bodies")
    return dict(duckdb.sql(QUERY).fetchall())


def parse(files: list[Path]) -> object:
    import polars as pl

    is_parquet = files[0].suffix == ".parquet"
    rows = pl.scan_parquet(files) if is_parquet else pl.scan_ndjson(files, schema={"body": pl.String})
    return rows.select(pl.col("body").str.len_bytes().cast(pl.Int64).sum()).collect(engine="streaming").item()


if __name__ == "__main__":
    given = Path(sys.argv[2])
    print({"loop": loop, "duckdb": duckdb, "parse": parse}[sys.argv[1]](sorted(given.rglob("*.*")) or [given]))
