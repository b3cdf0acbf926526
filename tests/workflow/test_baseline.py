"""`scan --baseline`: one night's log is judged as if the earlier nights were there."""

import shutil

from logs import DATA, column, fetch, history, verdicts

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
