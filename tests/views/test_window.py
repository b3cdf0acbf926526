import pytest
from logs import column, fetch, run

from fetchaudit.views.window import Untimed, Window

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
    assert column(Window.parse("2026-03-03", None, None).narrow(audit).runs, "run_id") == ["r"]
    assert column(Window.parse(None, "2026-03-02", None).narrow(audit).runs, "run_id") == []
    assert Window.parse("2026-03-03", None, None).untimed(audit) == Untimed(fetches=0, runs=1)
