"""`scan --baseline`: one night's log is judged as if the earlier nights were there."""

import shutil

import polars as pl
from logs import DATA, column, fetch, history, verdicts

import fetchaudit
from fetchaudit import Gate
from fetchaudit.store.audit import open_audit
from scripts.synthetic import pages

LONG, SHORTER = pages.article(1, 3000), pages.article(1)


def test_night_by_night_gives_the_verdicts_of_one_scan(cli, write, scan):
    log, found = history([*[LONG] * 3, pages.STUB, *[SHORTER] * 4]), []
    for night, record in enumerate(log):
        assert cli("scan", write([record]), *["--baseline", "history.parquet"] * bool(night)).code == 0
        found += verdicts(open_audit("fetchaudit-out")[0])
        cli("baseline", "history.parquet")
    assert found == verdicts(scan(log)) == [*["OK"] * 3, *["DRIFTED"] * 4, "OK"]


def test_its_pages_show_up_a_host_that_is_all_wall(cli, write, scan):
    cli("scan", write([fetch(pages.article(n), f"https://shop.example/{n}") for n in range(3)]))
    cli("baseline", "history.parquet")
    walls = [fetch(pages.unknown_wall(n), f"https://shop.example/new/{n}") for n in range(5)]
    assert set(column(scan(walls, baseline="history.parquet").verdicts, "rule")) == {"host_collapse"}


def test_a_mark_keeps_the_history_that_the_scan_had(cli, write):
    shutil.copy(DATA / "format-1/baseline.parquet", "history.parquet")
    cli(
        "scan", write([fetch(pages.STUB), fetch("", "https://a.example/", id="empty")]), "--baseline", "history.parquet"
    )
    shutil.move("history.parquet", "elsewhere.parquet")
    cli("mark", "empty", "OK")
    assert verdicts(open_audit("fetchaudit-out")[0]) == ["DRIFTED", "OK"]


def test_a_missing_baseline_is_an_error(cli, write):
    code, _, err = cli("scan", write([fetch("")]), "--baseline", "absent.parquet")
    assert (code, "absent.parquet: No such file" in err) == (2, True)


def pages_in(file):
    return set(pl.read_parquet(file)["page"])


def test_saving_loses_no_history(cli, write):
    gate = Gate()
    gate.check(pages.article(1), "https://a.example/1")
    gate.save("history.parquet")
    cli("scan", write([fetch(pages.article(2), "https://a.example/2")]))
    cli("baseline", "history.parquet")
    small = Gate("history.parquet", max_urls=1)
    small.check(pages.article(3), "https://a.example/3")
    small.save("history.parquet")
    assert pages_in("history.parquet") == {f"a.example/{n}" for n in (1, 2, 3)}


def test_a_gate_has_room_for_its_whole_baseline(monkeypatch):
    gate = Gate()
    for number in range(5):
        gate.check(pages.article(number), f"https://a.example/{number}")
    gate.save("history.parquet")
    monkeypatch.setattr("fetchaudit.live.gate.MOST_URLS", 2)
    Gate("history.parquet").save("copy.parquet")
    assert len(pages_in("copy.parquet")) == 5


def test_a_night_that_is_run_again_gets_the_same_verdicts(cli, write):
    short, long = pages.article(1, 100), pages.article(1, 900)
    cli("scan", write(history([short] * 3)))
    cli("baseline", "history.parquet")
    night = write(history([pages.STUB, *[short] * 3, *[long] * 30], first_hour=10))
    for _ in range(3):
        audit = fetchaudit.scan(night, out="fetchaudit-out", baseline="history.parquet")
        assert verdicts(audit) == ["DRIFTED"] + ["OK"] * 33
        cli("baseline", "history.parquet")
    assert verdicts(fetchaudit.scan([fetch(short)], baseline="history.parquet")) == ["DRIFTED"]
