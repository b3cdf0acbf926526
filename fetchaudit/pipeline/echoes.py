"""Finds the fetches that both a live gate and the agent's trace or ledger have logged, so that each counts once."""

from collections import defaultdict, deque
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import polars as pl

from fetchaudit.model.tables import IN_A_RUN, TEXT, in_fetch_order

# A trace may give all its steps the time of its start or end.
_FARTHEST_APART = timedelta(hours=6)
_IS_FROM_A_GATE = ~IN_A_RUN & pl.col("logged_verdict").is_not_null() & pl.col("ts").is_not_null()
_COLUMNS = ("fetch_id", "page", "ts", "run_id", "tool", "verdict", "logged_verdict", "_body_digest")

Row = dict[str, Any]


def find_echoes(fetches: pl.DataFrame) -> pl.DataFrame:
    """The fetches of runs that a gate has logged too, each with the `fetch_id` of the gate's record as `same_as`."""
    pairs: list[tuple[str, str]] = []
    if fetches["logged_verdict"].count() and fetches["run_id"].count():
        both = fetches.filter(_IS_FROM_A_GATE | IN_A_RUN).filter((IN_A_RUN.any() & _IS_FROM_A_GATE.any()).over("page"))
        # From the latest back, since a gate's log outlives the traces.
        rows = in_fetch_order(both).select(_COLUMNS).reverse().rows(named=True)
        logged = [row for row in rows if row["run_id"] is None]
        # A trace names the tool and a ledger does not, and both may tell of one fetch.
        for has_tool in (True, False):
            pairs += _paired(logged, [row for row in rows if row["run_id"] and bool(row["tool"]) == has_tool])
    same = pl.DataFrame(pairs, {"fetch_id": TEXT, "same_as": TEXT}, orient="row")
    return fetches.join(same, on="fetch_id")


def _paired(logged: list[Row], steps: list[Row]) -> Iterator[tuple[str, str]]:
    waiting: dict[object, deque[Row]] = defaultdict(deque)
    for row in logged:
        for key in (("said", row["logged_verdict"]), *_keys_of_a_body(row)):
            waiting[row["page"], key].append(row)
    taken: set[str] = set()
    for step in steps:
        for key in _keys_of_a_body(step) if step["_body_digest"] else [("said", step["logged_verdict"])]:
            queue = waiting[step["page"], key]
            while queue and (queue[0]["fetch_id"] in taken or _lead(queue[0], step) > _FARTHEST_APART):
                queue.popleft()
            if queue and -_lead(queue[0], step) <= _FARTHEST_APART:
                taken.add(queue[0]["fetch_id"])
                yield step["fetch_id"], queue[0]["fetch_id"]
                break


def _keys_of_a_body(row: Row) -> list[tuple[object, ...]]:
    """A framework may reformat what a guarded tool returns, so the same verdict from the same tool will do too."""
    by_tool = [("tool", row["tool"].partition("#")[0], row["verdict"])] if row["tool"] else []
    return [("body", row["_body_digest"]), *by_tool]


def _lead(logged: Row, step: Row) -> timedelta:
    return logged["ts"] - step["ts"] if step["ts"] else timedelta(0)
