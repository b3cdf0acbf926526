"""One-line charts of fetches over time. Their shapes carry the meaning, so they work without colour too."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl
from rich.text import Text

from fetchaudit.model.tables import IS_JUDGED, IS_UNUSABLE
from fetchaudit.report.text import STYLES

Span = tuple[datetime | None, datetime | None]

LEGEND = "· all good   ▁▄█ share unusable"
_LEVELS = "▁▂▃▄▅▆▇█"


def time_span(fetches: pl.LazyFrame) -> Span:
    start, end = fetches.select(start=pl.col("ts").min(), end=pl.col("ts").max()).collect().row(0)
    return start, end


def cells(fetches: pl.LazyFrame, by: str, span: Span, width: int) -> dict[str, pl.DataFrame]:
    """For each value of `by`, its fetches summed up in `width` cells: by time, or else in log order."""
    start, end = span
    fetches = fetches.filter(IS_JUDGED)
    if start and end and start < end:
        place = (pl.col("ts") - start).dt.total_microseconds() / ((end - start).total_seconds() * 1e6)
    else:
        fetches = fetches.sort("source", "position")
        place = pl.int_range(pl.len()).over(by) / pl.len().over(by).clip(lower_bound=width)
    summed = (
        fetches.with_columns(cell=(place * width + 1e-9).cast(pl.Int64).clip(0, width - 1))
        .drop_nulls("cell")
        .group_by(by, "cell")
        .agg(
            share=IS_UNUSABLE.mean(),
            verdict=pl.col("verdict").filter(IS_UNUSABLE).min(),
            chars=pl.col("text_chars").min(),
        )
        .collect()
    )
    return {str(name): rows for (name,), rows in summed.partition_by(by, as_dict=True).items()}


def failure_strip(summed: pl.DataFrame | None, width: int) -> Text:
    if summed is None:
        return Text("no times".ljust(width), "dim")
    marks = [(" ", "")] * width
    for cell, share, verdict in summed.select("cell", "share", "verdict").iter_rows():
        marks[cell] = (_level(share), STYLES[verdict]) if verdict else ("·", STYLES["OK"])
    return _joined(marks)


def size_strip(summed: pl.DataFrame, width: int) -> Text:
    marks = [(" ", "")] * width
    largest = summed.select(pl.col("chars").max()).item() or 1
    for cell, chars, verdict in summed.select("cell", "chars", "verdict").iter_rows():
        marks[cell] = _level((chars or 0) / largest), STYLES[verdict or "OK"]
    return _joined(marks)


def axis(span: Span, width: int) -> Text:
    start, end = span
    if not (start and end and start < end):
        return Text("in log order", "dim")
    pattern = "%H:%M" if start.date() == end.date() else "%b %d" if (end - start).days < 300 else "%Y-%m"
    marks = 2 if width < 36 else 3 if width < 60 else 5
    line = ""
    for mark in range(marks):
        share = mark / (marks - 1)
        text = f"{start + (end - start) * share:{pattern}}"
        line = line.ljust(round((width - len(text)) * share)) + text
    return Text(line, "dim")


def bar(share: float, width: int, style: str) -> Text:
    eighths = max(1, round(share * width * 8))
    return Text("█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip(), style)


def _level(share: float) -> str:
    return _LEVELS[round(share * (len(_LEVELS) - 1))]


def _joined(marks: Sequence[tuple[str, str]]) -> Text:
    return Text.assemble(*marks, no_wrap=True)
