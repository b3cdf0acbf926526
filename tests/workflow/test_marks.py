import json
import shutil
from pathlib import Path

import pytest
from logs import column, fetch, history, jsonl, run, verdicts

from fetchaudit.store import publishing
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


@pytest.mark.parametrize(("stopped_in", "is_made"), [("publish", False), ("finish_publishing", True)])
def test_an_interrupted_mark_is_made_whole_or_not_at_all(cli, logs, monkeypatch, stopped_in, is_made):
    def killed(out, *_):
        if stopped_in == "publish" or publishing.staging_folder(out):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(publishing, stopped_in, killed)
        assert cli("mark", "4", "OK").code == 130
    assert ("1 mark" in cli("mark", "--list").out, letters() == "O" * 7) == (is_made, is_made)
    cli("mark", "4", "OK")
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


def after_marking(cli, write, records, *marks):
    cli("scan", write([record | {"id": f"f{number}"} for number, record in enumerate(records)]))
    printed = [cli("mark", *words.split()).out for words in marks]
    return verdicts(open_audit("fetchaudit-out")[0]), printed


def test_a_mark_on_a_page_with_no_text_reaches_no_other_such_page(cli, write):
    chart = '<title>Shop</title><img src="chart.png?{}"><script></script>'
    wall = '<title>Shop</title><script src="https://ct.captcha-delivery.com/c.js"></script>'
    found, _ = after_marking(cli, write, history([chart.format(1), wall, "", chart.format(2)]), "f0 OK")
    assert found == ["OK", "BLOCKED", "EMPTY_SHELL", "OK"]


def test_a_mark_holds_for_one_count_and_any_reference(cli, write):
    body = "<p>We found {} kettles in the harbour shop for you. Reference {}, made at 10:{}.</p>"
    records = history([body.format(count, 700 + n, 10 + n) for n, count in enumerate((12, 0, 40, 0))])
    assert after_marking(cli, write, records, "f1 EMPTY_SHELL")[0] == ["OK", "EMPTY_SHELL"] * 2


@pytest.mark.parametrize(("undone", "left"), [(0, ["GARBLED", "BLOCKED"]), (1, ["OK", "OK"])])
def test_the_printed_undo_removes_its_own_mark(cli, write, undone, left):
    records = [fetch(pages.challenge(), f"https://site.example/{n}") for n in range(2)]
    _, printed = after_marking(cli, write, records, "f0 OK --host", "f0 GARBLED")
    cli(*printed[undone].partition("To undo: fetchaudit ")[2].split())
    assert verdicts(open_audit("fetchaudit-out")[0]) == left


def test_export_refuses_tables_that_lag_behind_the_marks(cli, logs):
    cli("mark", "0", "BLOCKED")
    Path("fetchaudit-out/fetchaudit-marks.json").unlink()
    code, _, err = cli("export", "clean.jsonl")
    assert (code, "scan again" in err) == (2, True)
