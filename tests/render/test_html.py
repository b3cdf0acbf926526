import re
import shlex
import shutil
from html import unescape
from pathlib import Path

import polars as pl
import pytest
from logs import fetch, history, run

from fetchaudit.cli import html_file
from fetchaudit.views.report import Room
from scripts.synthetic import pages

GOOD = "The ferry leaves from the north pier at nine, and is back by noon."


def markup():
    return Path("page.html").read_text("utf-8")


def words(view=None):
    part = markup().split(f'id="{view}"')[1].split("</section>")[0] if view else markup()
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", part)).split())


def test_every_link_leads_to_a_view_and_the_policy_forbids_the_rest(cli, sample_out):
    cli("report", "--out", sample_out, "--html", "page.html")
    links = set(re.findall(r'(?:href|src)="([^"]*)"', markup()))
    assert links - {f"#{view}" for view in re.findall(r'class="(?:view|card text)" id="([^"]*)"', markup())} == {
        "data:,"
    }
    assert "default-src 'none'; style-src 'sha256-" in markup()


def test_it_obeys_the_window_and_is_written_when_a_limit_fails(cli, sample_out):
    done = cli("report", "--out", sample_out, "--host", "rail.example", "--max-garbage", "0", "--html", "page.html")
    claim = re.search(r"\d+ of \d+ successful fetches were garbage", done.out)[0]
    assert (done.code, claim in words("overview"), "Only rail.example" in words()) == (1, True, True)
    assert "shop.example" not in words("hosts") + words("garbage") + words("incidents")


@pytest.mark.parametrize(
    ("records", "options", "reasons"),
    [
        ([fetch(GOOD)], [], {"garbage": "Every judged fetch was usable", "runs": "no agent's trace"}),
        ([fetch(None)], [], {"overview": "--field body=PATH", "incidents": "No fetch could be judged"}),
        ([fetch(GOOD, hour=0)], ["--since", "1h"], {"hosts": "No fetch matches since"}),
        ([fetch(GOOD)], ["--gate", "classic"], {"review": "The classic gate gives no score"}),
        (run("Just a thought."), [], {"hosts": "no fetch", "run/r": "nothing to draw"}),
    ],
)
def test_empty_views_say_why(cli, write, records, options, reasons):
    assert cli("scan", write(records), "--html", "page.html", *options).code == 0
    assert {view: reason for view, reason in reasons.items() if reason not in words(view)} == {}


def test_a_run_with_an_unread_call_is_not_called_clean(cli, write):
    cli("scan", write(run({"url": "https://a.example/"}, {"kind": "answer", "text": "Fine."})), "--html", "page.html")
    assert ("r 1 unread call unverified" in words("runs"), "clean" in words("runs")) == (True, False)
    assert "1 not read or judged" in words("overview")


def test_secrets_are_masked_although_the_tables_keep_them(cli, write):
    url = "https://me:hunter2pw@a.example/?api_key=Zq7xS3cr3tV4lu3"
    steps = run(fetch(pages.challenge(), url), {"kind": "answer", "text": url, "depends_on": ["s1"]}, run_id=url)
    cli("scan", write(steps), "--keep-secrets", "--html", "page.html")
    assert ("a.example" in markup(), "hunter2" in markup(), "S3cr3t" in markup()) == (True, False, False)


def test_lists_are_shortened_until_the_page_fits_and_say_so(cli, write, monkeypatch):
    cli("scan", write([fetch("", f"https://h{n}.example/") for n in range(12)]), "--html", "page.html")
    monkeypatch.setattr(html_file, "_MOST_BYTES", len(markup()) - 1)
    monkeypatch.setattr(html_file, "_ROOMS", (Room(), Room(5, 2), Room(1, 1)))
    cli("report", "--html", "page.html")
    assert "it has the first 5 of 12 hosts" in words("hosts")
    assert "Only 2 hosts have a page here" in words("hosts")


def test_garbage_is_grouped_by_its_cause(cli, write):
    walls = [fetch(pages.challenge(), f"https://h{n}.example/") for n in range(5)]
    cli("scan", write([*walls, *history([""])]), "--html", "page.html")
    assert re.findall(r"\d fetch(?:es)? [A-Z_]+", words("garbage")) == ["5 fetches BLOCKED", "1 fetch EMPTY_SHELL"]
    assert "5 URLs on h0.example , h1.example , h2.example , h3.example , h4.example" in words("garbage")


@pytest.mark.parametrize("name", ["log.jsonl", "saved.html", "."])
def test_a_log_named_by_mistake_is_left_alone(cli, write, name):
    logs = write({"log.jsonl": [fetch("")], "saved.html": GOOD})
    before = {path: path.read_bytes() for path in logs.iterdir()}
    code, _, err = cli("scan", logs / "log.jsonl", "--html", logs / name)
    assert (code, "left alone" in err) == (2, True)
    assert {path: path.read_bytes() for path in logs.iterdir()} == before


def test_a_file_that_cannot_be_written_exits_2_and_keeps_the_tables(cli, write):
    Path("file").touch()
    code, _, err = cli("scan", write([fetch("")]), "--html", "file/page.html")
    assert (code, err.startswith("fetchaudit: file/page.html: ")) == (2, True)
    assert pl.read_parquet("fetchaudit-out/verdicts.parquet").height == 1


@pytest.mark.parametrize("window", [(), ("--host", "shop.example", "--since", "2026-03-05")], ids=["all", "window"])
def test_every_offered_command_works_and_keeps_the_window(cli, sample_out, window):
    shutil.copytree(sample_out, "out")
    cli("report", "--out", "out", "--html", "page.html", *window)
    offered = [
        shlex.split(unescape(line).partition(" > ")[0])[1:]
        for line in re.findall(r"<code>(fetchaudit [^<]*)</code><button", markup())
    ]
    assert {"explain", "show", "mark", "host"} <= {command[0] for command in offered}
    # A mark makes the tables again, so it runs last, and once for each kind of fetch and option.
    marks = {
        (*command[2:], cli("explain", command[1], "--out", "out", "--json").out.partition('"rule"')[2][:20]): command
        for command in offered
        if command[0] == "mark"
    }
    reading = dict.fromkeys(tuple(command) for command in offered if command[0] != "mark")
    assert [
        command
        for command in (*reading, *sorted(marks.values(), key=lambda one: "--known" not in one))
        if cli(*command).code
    ] == []
    lists = [command for command in reading if command[0] in ("refetch", "answers", "review", "report")]
    assert [command for command in lists if window and "--since" not in command] == []


def test_an_untimed_page_that_was_never_good_says_so(cli, write):
    cli("scan", write([fetch(pages.challenge())]), "--html", "page.html")
    assert words("pages").endswith("no time never")


def test_a_tools_name_is_escaped_once_in_a_graph(cli, write):
    steps = run({"step_id": "s1", "kind": "fetch", "tool": "a->b", **fetch(pages.challenge())})
    cli("scan", write(steps), "--html", "page.html")
    assert "<b>a-&gt;b</b>" in markup()
