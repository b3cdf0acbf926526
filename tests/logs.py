"""Builders of records, and readers of an audit."""

from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

from fetchaudit.model.tables import TABLES
from scripts.make_sample_logs import jsonl
from scripts.synthetic.crawl import at

__all__ = ["jsonl"]

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests/data"
# Columns that differ between copies of a log.
OF_THE_FILE = ("_path", "_root", "_file", "_when", "_latest", "_record_digest")


def fetch(body, url="https://site.example/page", hour=None, **fields):
    return {"url": url, "status": 200, "body": body} | ({} if hour is None else {"ts": at(hour / 24)}) | fields


def history(bodies, url="https://site.example/page", first_hour=0):
    return [fetch(body, url, hour) for hour, body in enumerate(bodies, first_hour)]


def run(*steps, run_id="r"):
    """Steps s1, s2, ... A string is the agent's own text."""
    steps = [{"kind": "think", "text": step} if isinstance(step, str) else step for step in steps]
    return [{"run_id": run_id, "step_id": f"s{number}", "kind": "fetch"} | step for number, step in enumerate(steps, 1)]


def chat(question, body, url="https://site.example/page", **fields):
    """A whole run as one record with no id: a question, one fetch, and an answer that cites it."""
    call = {"id": "c1", "function": {"name": "fetch", "arguments": {"url": url}}}
    messages = [
        {"role": "user", "content": question},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": body},
        {"role": "assistant", "content": f"It costs 4,818, according to {url}."},
    ]
    return {"messages": messages} | fields


def column(table, name):
    frame = table.collect()
    return (frame.sort("source", "position") if "position" in frame.columns else frame)[name].to_list()


def verdicts(audit):
    return column(audit.verdicts, "verdict")


def only(table):
    (row,) = table.collect().to_dicts()
    return row


def assert_same_tables(one, other, *, ignore=()):
    for name in TABLES:
        frames = [
            getattr(audit, name).collect().drop(*ignore, *OF_THE_FILE * ("source" in ignore), strict=False)
            for audit in (one, other)
        ]
        assert_frame_equal(*(frame.sort(pl.all()) for frame in frames))
