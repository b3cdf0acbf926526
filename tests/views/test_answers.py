import csv
import json

import pytest
from logs import fetch, run

from scripts.synthetic import pages

WALL = fetch(pages.challenge(), "https://bad.example/b")
LONG = f"=SUM(A1) {pages.prose(1, 6)} It costs 512.40, says https://bad.example/b"


def turn(day, question, *steps, answer):
    steps = ({"kind": "prompt", "text": question}, *steps, {"kind": "answer", "text": answer})
    return [step | {"ts": f"2026-03-0{day}T10:00:00Z", "user_id": "u7", "session_id": "s9"} for step in steps]


@pytest.fixture(autouse=True)
def logs(cli, write):
    logs = write({"thread.jsonl": run(*turn(1, "How much?", WALL, answer=LONG), *turn(5, "Thanks", answer="Welcome."))})
    cli("scan", logs)
    return logs


def test_an_answer_has_its_question_owner_whole_text_and_evidence(cli):
    (found,) = json.loads(cli("answers", "--json").out)
    keys = ("question", "answer", "state", "user_id", "session_id", "url", "verdict")
    assert [found[key] for key in keys] == ["How much?", LONG, "poisoned", "u7", "s9", WALL["url"], "BLOCKED"]
    assert "It costs 512.40" in found["evidence"]
    assert [one["question"] for one in json.loads(cli("answers", "--json", "--all").out)] == ["How much?", "Thanks"]


def test_csv_holds_no_formula(cli):
    (found,) = csv.DictReader(cli("answers", "--csv").out.splitlines())
    assert found["answer"] == f"'{LONG}"


def test_windows_and_limits_take_an_answer_by_its_own_time(cli):
    assert json.loads(cli("answers", "--json", "--since", "2026-03-03").out) == []
    codes = [cli("report", "--max-poisoned", 0, side, "2026-03-03").code for side in ("--until", "--since")]
    assert codes == [1, 0]


def test_without_its_log_an_answer_is_only_its_start(cli, logs):
    (logs / "thread.jsonl").unlink()
    _, out, err = cli("answers", "--json")
    (found,) = json.loads(out)
    assert (found["is_whole"], found["answer"][:20], "Only the start" in err) == (False, LONG[:20], True)


def test_run_takes_the_name_of_its_log_and_show_takes_a_step(cli):
    assert json.loads(cli("run", "thread.jsonl", "--json").out)["answer_state"] == "poisoned"
    assert cli("show", "r", "s3").out.strip() == LONG
    assert "Just a moment" in cli("show", "r", "s2").out


def test_the_evidence_of_a_poisoned_answer_is_what_poisons_it(cli, write):
    wall = WALL | {"body": pages.challenge(48213)}
    cli(
        "scan",
        write(
            {
                "count.jsonl": run(
                    wall, "Say 512.40.", "The count is 48,213.", "It is 512.40. So 48213 came, with Marisol."
                )
            }
        ),
    )
    found = next(one for one in json.loads(cli("answers", "--json").out) if one["source"].endswith("count.jsonl"))
    assert (found["state"], found["evidence"][:13]) == ("poisoned", "repeats 48213")
