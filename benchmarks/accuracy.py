"""Scores the default and classic gates on a labelled corpus: python -m benchmarks.accuracy FOLDER...

FOLDER has `logs/` and `labels.jsonl`. Each label has the `id` of a record and a `label`: OK, or any other word for a
bad fetch. `set` groups the rows. With `series`, a stretch of bad fetches counts once: caught if any of it is.
"""

import argparse
from pathlib import Path

import polars as pl

import fetchaudit
from fetchaudit.model.tables import IS_UNUSABLE


def score(folder: Path, gate: str) -> pl.DataFrame:
    labels = pl.read_ndjson(folder / "labels.jsonl", infer_schema_length=None)
    verdicts = (
        fetchaudit.scan(folder / "logs", gate=gate).verdicts.select(id="record_id", flagged=IS_UNUSABLE).collect()
    )
    rows = labels.join(verdicts, on="id", how="left", maintain_order="left")
    if lost := rows["flagged"].null_count():
        raise SystemExit(f"{folder}: {lost} labelled records are not in the logs")
    stretch = pl.struct("series", "label").rle_id() if "series" in rows.columns else pl.col("id")
    is_good = pl.col("label") == "OK"
    return (
        rows.with_columns(set=pl.col("set") if "set" in rows.columns else pl.lit(folder.name), stretch=stretch)
        # The log itself gives these away.
        .filter(pl.col("label") != "FETCH_ERROR")
        .group_by("set", maintain_order=True)
        .agg(
            caught=pl.col("stretch").filter(~is_good & pl.col("flagged")).n_unique(),
            bad=pl.col("stretch").filter(~is_good).n_unique(),
            false_alarms=(is_good & pl.col("flagged")).sum(),
            good=is_good.sum(),
        )
    )


def rate(part: int, whole: int) -> str:
    return f"{part:,} of {whole:,} ({part / whole:.1%})" if whole else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path, metavar="FOLDER")
    print("| Set | Gate | Caught | False alarms |\n|---|---|---|---|")
    for folder in parser.parse_args().folders:
        scores = [(*row, gate) for gate in ("default", "classic") for row in score(folder, gate).iter_rows()]
        for name, caught, bad, false_alarms, good, gate in sorted(scores, key=lambda row: row[0]):
            print(f"| {name} | {gate} | {rate(caught, bad)} | {rate(false_alarms, good)} |")


if __name__ == "__main__":
    main()
