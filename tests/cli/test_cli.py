import io
import json
import os
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from logs import ROOT, assert_same_tables, fetch, history, jsonl, run

import fetchaudit
from fetchaudit.store.audit import open_audit
from scripts import make_sample_logs
from scripts.synthetic import pages

VIEWS = [("report",), ("report", "--all"), ("host", "shop.example"), ("url", "rail.example/terms"), ("run", "harb")]


def test_the_sample_logs_tell_their_story(cli, sample_out):
    figures = json.loads(cli("report", "--json", "--out", sample_out).out)
    assert all(figures["verdicts"].values())
    assert figures["answers"] == {"clean": 13, "exposed": 0, "suspect": 1, "poisoned": 5}
    assert (figures["rejects"], figures["verdicts"]["DRIFTED"]) == (0, 6 * 10 + 18)
    assert [row["host"] for row in figures["top_incidents"][:2]] == ["news.example", "shop.example"]


def test_the_sample_logs_are_what_their_generator_writes(tmp_path, sample_out):
    make_sample_logs.write(tmp_path / "made")
    assert_same_tables(fetchaudit.scan("made"), open_audit(str(sample_out))[0], ignore=["source"])
    assert sum(path.stat().st_size for path in (ROOT / "sample_logs").rglob("*")) < 2_000_000


@pytest.mark.parametrize("width", [80, 120])
@pytest.mark.parametrize("view", VIEWS, ids=" ".join)
def test_piped_views_are_plain_and_fit(cli, sample_out, monkeypatch, view, width):
    monkeypatch.setenv("COLUMNS", str(width))
    monkeypatch.chdir(sample_out.parent)
    code, out, err = cli(*view, "--out", sample_out.name)
    assert (code, err, "\x1b" in out) == (0, "", False)
    assert [line for line in out.splitlines() if len(line) > width or line.endswith(" ")] == []


def test_the_run_view_shows_damage_survivors_and_what_to_refetch(cli, sample_out):
    sections = cli("run", "ten", "--out", sample_out).out.split("\n\n")
    assert "s10 ANSWER poisoned" in sections[1]
    assert ("s9 reason clean" in sections[2], "poisoned" in sections[2]) == (True, False)
    assert "5 steps blocked (s3, s5, s6, s8, s10)" in sections[3]
    assert "https://quotes.example/price  try: retry; unblocks 5 steps" in sections[4]


def test_a_long_run_stays_short(cli, write):
    chain = [{"kind": "think", "text": "and so", "depends_on": [f"s{n}", "s1"][: 1 + n % 2]} for n in range(1, 200)]
    cli("scan", write(run(fetch(""), *chain)))
    out = cli("run", "r").out
    assert "s200 ANSWER" in out
    assert len(out.splitlines()) < 45


def test_timelines_say_when_it_broke_and_whether_it_recovered(cli, sample_out):
    assert "Good since Mar 11 12:00" in cli("host", "Shop.example", "--out", sample_out).out
    assert "Broken since Mar 12 00:00" in cli("host", "news.example", "--out", sample_out).out
    assert "Broken since Mar 10 12:01" in cli("url", "https://rail.example/terms#x", "--out", sample_out).out


def test_refetch_lists_what_is_still_broken(cli, write, monkeypatch):
    urls = ["https://a.example/still", "https://a.example/?token=1", "https://a.example/two\nlines"]
    cli("scan", write([*history(["", "good"]), *(fetch(pages.challenge(), url) for url in urls)]))
    _, out, err = cli("refetch")
    assert out.splitlines() == ["https://a.example/still", "https://a.example/two%0Alines"]
    assert "--keep-secrets" in err
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "browser" in cli("refetch").out


def test_text_from_logs_stays_text(cli, write):
    trick = '[/bold]\x1b[2J\u202e:smile:"]-->x<b>'
    url = f"https://a.example/{trick}"
    cli(
        "scan",
        write(run(fetch("", url, id="f"), {"kind": "answer", "text": trick, "depends_on": ["s1"]}, run_id=trick)),
    )
    for view in [("report",), ("run", "[/"), ("host", "a.example"), ("url", url), ("explain", "f")]:
        code, out, _ = cli(*view)
        assert (code, "[/bold]" in out, "\x1b" in out, "\u202e" in out) == (0, True, False, False)
    chart = cli("run", "[/", "--format", "mermaid").out
    assert (chart.count('"'), "<b>" in chart, "n0 ==> n1" in chart) == (4, False, True)


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ([], 0),
        (["--max-garbage", "50"], 0),
        (["--max-garbage", "49"], 1),
        (["--max-garbage", "0", "--since", "24h"], 0),
        (["--max-garbage", "0", "--host", "good.example"], 0),
        (["--max-garbage", "99", "--until", "2026-03-01"], 1),
        (["--max-poisoned", "0"], 1),
        (["--max-poisoned", "1"], 0),
        (["--max-poisoned", "0", "--since", "7d"], 0),
        (["--strict"], 1),
    ],
)
def test_limits_set_the_exit_code(cli, write, options, code):
    old = run(fetch("", hour=0), {"kind": "answer", "depends_on": ["s1"]})
    recent = fetch("fine", "https://www.good.example/", ts=datetime.now(UTC).isoformat())
    assert cli("scan", write({"log.jsonl": jsonl([*old, recent]) + b"{cut"}), *options).code == code


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["scan", "nowhere"], "nowhere: No such file"),
        (["scan", "."], "no fetch or step found"),
        (["scan", "https://a.example/log"], "never requests a URL"),
        (["scan", ".", "--field", "bdy=x"], "did you mean 'body'"),
        (["scan", ".", "--since", "soon"], "--since soon"),
        (["report"], "run `fetchaudit scan PATH` first"),
        (["check", "nowhere"], "nowhere: No such file"),
    ],
)
def test_what_cannot_be_audited_exits_2_with_the_cause(cli, arguments, message):
    code, out, err = cli(*arguments)
    assert (code, out, message in err) == (2, "", True)


def test_an_ambiguous_prefix_lists_the_runs(cli, sample_out):
    assert "newsletter-01, newsletter-02" in cli("run", "news", "--out", sample_out).err


def test_standard_input(cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(jsonl([fetch("")]))))
    assert json.loads(cli("scan", "-", "--json").out)["silent"] == 1
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pages.challenge().encode())))
    assert cli("check", "-").out.startswith("BLOCKED")


def test_help_needs_no_polars_and_a_local_scan_no_dask():
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "fetchaudit", *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stderr

    assert " polars\n" not in imported("--help")
    in_a_scan = imported("scan", ROOT / "sample_logs/exports")
    assert (" polars\n" in in_a_scan, " dask\n" in in_a_scan) == (True, False)


def test_no_color_wins_over_a_terminal(sample_out):
    command = [sys.executable, "-m", "fetchaudit", "report", "--out", sample_out]
    terminal = os.environ | {"FORCE_COLOR": "1", "TERM": "xterm"}
    assert b"\x1b[" in subprocess.check_output(command, env=terminal)
    assert b"\x1b[" not in subprocess.check_output(command, env=terminal | {"NO_COLOR": "1"})


def test_a_window_with_no_fetch_says_so(cli, sample_out):
    assert "The latest in the logs is from 2026-03-14" in cli("report", "--since", "1h", "--out", sample_out).err


def test_a_reader_that_stops_early_is_no_failure(sample_out):
    command = [sys.executable, "-m", "fetchaudit", "report", "--out", sample_out]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.close()
    assert process.returncode == 0
