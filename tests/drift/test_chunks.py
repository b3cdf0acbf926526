"""Pieces of a split document are not compared, and nothing else is taken for them."""

import json
from pathlib import Path

import pytest
from logs import fetch, history, verdicts

from scripts.synthetic.pages import prose

WHOLE = prose(1, 900)
EDITS = [f"{WHOLE} {prose(edit, 12)}" for edit in range(4)]
STUBS = [f"Gone fishing, ask for {name}" for name in ("Ash", "Elm", "Oak")]
# What the scorer makes of a few words is not the question here.
NO_SCORER = "thresholds.score = 1"
PIECES = [*(prose(f"piece {n}", 240) for n in range(6)), "The last few words of it."]


@pytest.mark.parametrize("time", [{"hour": 1}, {}, {"ts": "2026-03-01"}], ids=["one second", "no time", "a date"])
def test_pieces_and_whole_pages_under_one_time(scan, time):
    pieces = [fetch(body, "https://a.example/split", **time) for body in PIECES]
    whole = [fetch(body, "https://a.example/whole", **time) for body in [*EDITS, STUBS[0]]]
    assert verdicts(scan([*pieces, *whole], NO_SCORER)) == ["OK"] * 11 + ["DRIFTED"]


def test_a_document_that_is_split_night_after_night(scan):
    assert set(verdicts(scan([fetch(body, hour=24 * night) for night in range(5) for body in PIECES], NO_SCORER))) == {
        "OK"
    }


def test_retries_in_one_second_stay_drifted(scan):
    log = [*history([WHOLE] * 4), *(fetch(body, hour=5) for body in STUBS)]
    assert verdicts(scan(log, NO_SCORER))[4:] == ["DRIFTED"] * 3


def test_untimed_retries_stay_drifted(scan):
    assert verdicts(scan([fetch(body) for body in [*[WHOLE] * 3, *STUBS]], NO_SCORER))[3:] == ["DRIFTED"] * 3


@pytest.mark.parametrize("time", [{"hour": 5}, {}], ids=["one second", "no time"])
def test_two_texts_side_by_side_are_a_fetch_and_its_retry_and_not_pieces(scan, cli, time):
    scan([fetch(WHOLE, **time), fetch(STUBS[0], **time)], NO_SCORER, out="out")
    cli("export", "latest.jsonl", "--latest", "--out", "out")
    assert [json.loads(line)["body"] for line in Path("latest.jsonl").read_text().splitlines()] == [STUBS[0]]
