import json
import re
import shlex

import pytest
from logs import ROOT, fetch, run

GOOD = "The ferry leaves from the north pier at nine, and is back by noon."
UNREAD = run({"url": "https://a.example/doc", "tool": "browse"}, {"kind": "answer", "text": "All is well."})


@pytest.mark.parametrize(("options", "code"), [(["2"], 0), (["3"], 1), (["1", "--since", "1h"], 1)])
def test_min_fetches_counts_judged_fetches_in_the_window(cli, write, options, code):
    logs = write([fetch(body, f"https://a.example/{n}", hour=n) for n, body in enumerate([GOOD, "", None])])
    assert cli("scan", logs, "--min-fetches", *options).code == code


@pytest.mark.parametrize(
    ("record", "options", "warning"),
    [
        (fetch(None), ["--max-garbage", "0"], "none of 1 fetch could be judged. To fail on that, add --min-fetches"),
        (fetch("", status=503), ["--max-garbage", "0"], "every judged fetch failed openly"),
        (fetch("", hour=0), ["--max-garbage", "0", "--since", "1h"], "--max-garbage saw nothing: no fetch"),
        (fetch(GOOD), ["--max-poisoned", "0"], "--max-poisoned saw nothing"),
    ],
)
def test_a_limit_that_saw_nothing_says_so(cli, write, record, options, warning):
    code, _, err = cli("scan", write([record]), "--json", *options)
    assert (code, warning in err) == (0, True)


def test_a_limit_that_saw_something_passes_quietly(cli, write):
    assert cli("scan", write([fetch(GOOD)]), "--max-garbage", "0").err == ""


def test_the_documented_cron_line_fails_when_the_crawler_is_dead(cli):
    line = re.search(r"\* \* \* .*fetchaudit scan logs/ (.*?) >", (ROOT / "docs/operating.md").read_text("utf-8"))
    code, _, err = cli("scan", ROOT / "sample_logs/crawler/today.parquet", *shlex.split(line[1]))
    assert (code, "below --min-fetches" in err) == (1, True)


def test_a_run_with_an_unread_call_never_reads_as_clean(cli, write):
    assert "1 run is unverified: 1 call in 1 run could not be read" in cli("scan", write(UNREAD)).out
    figures = json.loads(cli("report", "--json").out)
    assert (figures["unread"], figures["runs_with_unread"], figures["unverified_answers"]["clean"]) == (1, 1, 1)
    shown = " ".join(cli("run", "r").out.split())
    assert "unverified: 1 call could not be read" in shown
    assert figures["top_unread"][0]["reason"] in shown
    assert "answer#58; unverified" in cli("run", "r", "--format", "mermaid").out


def test_strict_fails_on_an_unread_call(cli, write):
    code, _, err = cli("scan", write(UNREAD), "--max-poisoned", "0")
    assert (code, "cannot see 1 unread call" in err) == (0, True)
    assert cli("report", "--strict").code == 1


@pytest.mark.parametrize(
    ("limit", "code"), [("50%", 0), ("49.9%", 1), ("50", 0), ("101%", 2), ("-1", 2), ("nan", 2), ("%", 2), ("half", 2)]
)
def test_a_percentage_may_end_in_its_sign(cli, write, limit, code):
    done = cli("scan", write([fetch(GOOD), fetch("", "https://b.example/")]), "--max-garbage", limit)
    assert (done.code, "is not a percentage from 0 to 100" in done.err) == (code, code == 2)
