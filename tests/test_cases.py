"""Small logs as real libraries write them, each with one right answer. `what` in `labels.jsonl` says why it is hard.

A label may allow several values, as in `poisoned|suspect`.
"""

import json

import pytest
from logs import DATA

import fetchaudit
from fetchaudit.model.enums import State

CASES = [json.loads(line) for line in (DATA / "cases/labels.jsonl").read_text("utf-8").splitlines()]


def assert_allowed(found, allowed):
    assert found
    assert set(found) <= set(allowed.split("|"))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_case(case):
    audit = fetchaudit.scan(DATA / "cases/logs" / case["file"])
    fetches, runs, chunks = audit.verdicts.collect(), audit.runs.collect(), audit.chunks.collect()
    for part, allowed in case.get("urls", {}).items():
        assert_allowed([*fetches.filter(fetches["url"].str.contains(part, literal=True))["verdict"]], allowed)
    for part, allowed in case.get("chunks", {}).items():
        assert_allowed([*chunks.filter(chunks["url"].str.contains(part, literal=True))["verdict"]], allowed)
    for part, verdict in case.get("some", {}).items():
        assert verdict in fetches.filter(fetches["url"].str.contains(part, literal=True))["verdict"]
    for record_id, allowed in case.get("records", {}).items():
        assert_allowed([*fetches.filter(record_id=record_id)["verdict"]], allowed)
    for run_id, allowed in case.get("by_run", {}).items():
        assert_allowed([*runs.filter(run_id=run_id)["answer_state"]], allowed)
    if "answers" in case:
        states = sorted(runs["answer_state"].drop_nulls(), key=[*State].index)
        for state, allowed in zip(states, case["answers"], strict=True):
            assert_allowed([state], allowed)
    if "incidents_open" in case:
        assert [*audit.incidents.collect().sort("start")["open"]] == case["incidents_open"]
    if case.get("candid"):
        assert runs.filter(answer_state="clean", unread=0).is_empty()
    counts = {"fetches": len(fetches), "runs": len(runs), "chunk_count": len(chunks), "unread": runs["unread"].sum()}
    assert {key: counts[key] for key in counts if key in case} == {key: case[key] for key in counts if key in case}
