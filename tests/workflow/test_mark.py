import json
import shutil
from pathlib import Path

import pytest
from logs import column, fetch, history, jsonl, run, verdicts

from fetchaudit.pipeline import remarking
from fetchaudit.store.audit import open_audit
from scripts.synthetic import pages

MARKS = Path("fetchaudit-out/fetchaudit-marks.json")
LONG = pages.article(1, 1500)


def taken(time):
    return pages.html("Appointments", f"<h1>Appointments</h1><p>All of this week's are taken, as of {time}.</p>")


def audit():
    return open_audit("fetchaudit-out")[0]


def letters():
    return "".join(verdict[0] for verdict in verdicts(audit()))


@pytest.fixture
def logs(cli, write):
    log = history([*[LONG] * 4, taken("09:30"), LONG, taken("11:45")])
    folder = write([record | {"id": str(number)} for number, record in enumerate(log)])
    cli("scan", folder)
    assert letters() == "OOOODOD"
    return folder


def test_one_mark_silences_a_state_that_keeps_coming_back_and_nothing_else(cli, logs):
    assert "2 verdicts changed" in cli("mark", "4", "ok").out
    assert (letters(), column(audit().verdicts, "rule")[4], column(audit().incidents, "open")) == (
        "O" * 7,
        "marked",
        [],
    )
    assert open_audit("fetchaudit-out")[1].overruled == 2
    later = history([taken("15:00"), pages.STUB, pages.challenge()], first_hour=20)
    (logs / "more.jsonl").write_bytes(jsonl([*later, fetch(taken("16:00"), hour=30, status=503)]))
    cli("scan", logs, "--no-cache")
    assert letters()[7:] == "ODBF"


def test_a_miss_reaches_incidents_blast_radius_and_export(cli, write):
    page = pages.article(2, 100, "The fare is 41.90 EUR.")
    steps = run(fetch(page, id="miss"), {"kind": "answer", "depends_on": ["s1"], "text": "It is 41.90 EUR."})
    named = run({"fetch": "loose"}, {"kind": "answer", "depends_on": ["s1"], "text": "Yes."}, run_id="named")
    cli("scan", write([*steps, fetch(page, id="loose"), *named]))
    cli("mark", "loose", "ERROR_PAGE")
    assert (column(audit().verdicts, "silent"), column(audit().runs, "answer_state")) == ([True] * 2, ["poisoned"] * 2)
    assert column(audit().incidents, "runs") == [2]
    assert ": 0 usable fetches" in cli("export", "clean.jsonl").out


def test_a_page_marked_good_becomes_history(cli, write):
    Path("fetchaudit.toml").write_text('[[marker]]\nname = "mine"\ntext = "night market"\nmax_chars = 99999')
    log = history([*[pages.article(1, 1500, "A night market.")] * 3, pages.STUB])
    cli("scan", write([record | {"id": str(number)} for number, record in enumerate(log)]))
    assert letters() == "BBBO"
    Path("fetchaudit.toml").unlink()
    cli("mark", "0", "OK")
    assert letters() == "OOOD"


def test_widening_replacing_listing_and_undoing(cli, write, night):
    cli("scan", write(night(0, "abc") + night(1, "a", "other.example")))
    cli("mark", "a0", "OK")
    assert letters() == "OBBOBOOO"
    cli("mark", "a0", "OK", "--host")
    cli("mark", "b0", "EMPTY_SHELL")
    assert letters() == "OEOOBOOO"
    listed = cli("mark", "--list").out
    assert (listed[:7], "every page of shop.example" in listed) == ("2 marks", True)
    cli("mark", "c0", "--undo")
    assert letters() == "BEBOBOOO"
    cli("mark", json.loads(MARKS.read_text())["marks"][0]["id"], "--undo")
    assert (letters(), cli("mark", "--list").out) == ("BBBOBOOO", "")


def test_it_needs_no_log_while_there_is_a_cache(cli, logs):
    shutil.rmtree(logs)
    assert cli("mark", "4", "OK").err == ""
    assert letters() == "O" * 7


def test_without_a_cache_it_reads_the_logs_or_waits_for_the_next_scan(cli, logs):
    cli("scan", logs, "--no-cache")
    cli("mark", "4", "OK")
    assert letters() == "O" * 7
    moved = logs.rename("moved")
    code, _, err = cli("mark", "4", "--undo")
    assert (code, "at the next scan" in err, letters()) == (0, True, "O" * 7)
    cli("scan", moved)
    assert letters() == "OOOODOD"


def test_a_mark_outlasts_a_kill(cli, logs, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(remarking, "publish_audit", killed)
    assert cli("mark", "4", "OK").code == 130
    cli("scan", logs)
    assert letters() == "O" * 7


@pytest.mark.parametrize(
    ("content", "message"), [('{"version": 1, "mar', "mend the file"), ('{"version": 9}', "later")]
)
def test_a_file_that_cannot_be_read_stops_all_and_is_kept(cli, logs, content, message):
    MARKS.write_text(content)
    for command in [("scan", logs), ("mark", "4", "OK"), ("mark", "--list")]:
        code, _, err = cli(*command)
        assert (code, message in err, MARKS.read_text()) == (2, True, content)


def test_marks_among_the_logs_are_not_read_as_one(cli, logs):
    cli("scan", logs, "--out", logs / "out")
    cli("mark", "4", "OK", "--out", logs / "out")
    cli("scan", logs, "--out", logs / "out")
    assert open_audit(str(logs / "out"))[1].unrecognised == []


def test_bad_arguments_change_nothing(cli, write):
    cli("scan", write([fetch(None, id="none"), fetch("Open daily.", id="good")]))
    for arguments in [(), ("good",), ("good", "FINE"), ("none", "OK"), ("absent", "OK"), ("good", "--undo")]:
        assert (cli("mark", *arguments).code, MARKS.exists()) == (2, False)
