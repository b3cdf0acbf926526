import os
import time
from datetime import UTC, datetime

import pytest
from logs import column, fetch, run

from fetchaudit.views.window import Unsure, Window
from scripts.synthetic import pages

ANSWER = {"kind": "answer", "depends_on": ["s1"]}


@pytest.mark.parametrize("limits", [("2026-03-03", None, None), (None, None, ["new.example"])])
def test_every_table_is_narrowed_alike(scan, limits):
    old = run(fetch("", "https://old.example/", hour=0), ANSWER, run_id="old")
    new = run(fetch("", "https://www.new.example/", hour=72), ANSWER, run_id="new")
    audit = Window.parse(*limits).narrow(scan([*old, *new]))
    for table in (audit.verdicts, audit.hosts, audit.incidents):
        assert column(table, "host") == ["www.new.example"]
    for table in (audit.runs, audit.steps, audit.edges):
        assert set(column(table, "run_id")) == {"new"}


def test_a_run_with_no_time_takes_that_of_its_fetches(scan):
    records = [fetch("", hour=72, id="f"), *run({"fetch": "f"}, ANSWER), *run("no fetch", run_id="untimed")]
    audit = scan(records)
    assert sorted(column(Window.parse("2026-03-03", None, None).narrow(audit).runs, "run_id")) == ["r", "untimed"]
    assert column(Window.parse("2026-03-09", None, None).narrow(audit).runs, "run_id") == ["untimed"]
    assert Window.parse("2026-03-03", None, None).unsure(audit) == Unsure(fetches=0, runs=1)


TODAY = datetime.now(UTC).date()
WALL = fetch(pages.challenge())
LIMITS = ("--since", "20h", "--max-garbage", "5", "--max-poisoned", "0")


@pytest.mark.parametrize(
    ("name", "records"),
    [
        ("a.jsonl", [WALL]),
        ("a.jsonl", [fetch(pages.article(1), hour=0), WALL | {"ts": "03/04/2026 10:00"}]),
        ("a.jsonl", [WALL | {"ts": str(TODAY)}]),
        (f"{TODAY}/a.jsonl", [WALL]),
        ("a.jsonl", run(fetch("", status=500), ANSWER)),
    ],
)
def test_a_record_that_may_be_in_the_window_counts_unless_its_file_is_older(cli, write, name, records):
    logs = write({name: records})
    assert cli("scan", logs, *LIMITS).code == 1
    os.utime(logs / name, (0, time.time() - 3 * 86400))
    assert cli("scan", logs, *LIMITS).code == (str(TODAY) in f"{name}{records}")


def test_a_dated_dump_lasts_its_whole_day(cli, write):
    logs = write({"2026-03-01/a.jsonl": [WALL]})
    codes = [
        cli("scan", logs, "--since", since, "--max-garbage", "0").code for since in ("2026-03-01T23:00", "2026-03-02")
    ]
    assert codes == [1, 0]


def test_a_project_that_is_named_for_its_start_dates_no_log(cli, write):
    logs = write({"shop-2025-01-15/logs/a.jsonl": [WALL]}) / "shop-2025-01-15"
    assert [cli("scan", path, *LIMITS).code for path in (logs, logs / "logs")] == [1, 1]


def test_good_fetches_of_unknown_time_water_down_no_limit(cli, write):
    good = [fetch(pages.article(n), f"https://a.example/{n}") for n in range(30)]
    logs = write({"old.jsonl": good, "new.jsonl": [WALL | {"ts": time.time()}]})
    code, _, err = cli("scan", logs, *LIMITS)
    assert (code, "surely in the window" in err) == (1, True)
