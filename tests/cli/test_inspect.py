import io
import json
import sys

import pytest
from logs import column, fetch, history, only, run, verdicts

from fetchaudit.store.audit import open_audit
from scripts.synthetic import pages

GOOD = "The ferry leaves from the north pier at nine, and is back by noon."


def test_check_takes_many_files_and_goes_on_after_a_missing_one(cli, write):
    folder = write({"wall.html": pages.challenge(), "good.txt": GOOD})
    code, out, err = cli("check", folder / "wall.html", "nowhere", folder, folder / "good.txt")
    assert [line.split()[:2] for line in out.splitlines()] == [
        ["BLOCKED", str(folder / "wall.html")],
        ["OK", str(folder / "good.txt")],
    ]
    assert (code, "nowhere: No such file" in err, "is a folder" in err) == (2, True, True)


def test_check_json_names_the_file_only_among_several(cli, write):
    wall = write({"wall.html": pages.challenge()}) / "wall.html"
    one = json.loads(cli("check", wall, "--json").out)
    assert list(one) == ["verdict", "rule", "reason", "score", "doubtful"]
    assert list(map(json.loads, cli("check", wall, wall, "--json").out.splitlines())) == [{"file": str(wall)} | one] * 2


def test_host_and_url_give_the_latest_fetch_although_it_is_good(cli, write):
    cli("scan", write(history([GOOD, GOOD])))
    latest = column(open_audit("fetchaudit-out")[0].verdicts, "fetch_id")[-1]
    for view in [("host", "site.example"), ("url", "site.example/page")]:
        assert f"Latest fetch {latest} OK" in cli(*view).out


def test_explain_offers_to_show_and_to_overrule(cli, write):
    cli("scan", write([fetch(pages.challenge(), id="bad"), fetch(GOOD, "https://b.example/", id="good")]))
    bad, good = column(open_audit("fetchaudit-out")[0].verdicts, "fetch_id")
    assert f"fetchaudit show {bad}" in cli("explain", "bad").out
    assert f"fetchaudit mark {bad} OK" in cli("explain", "bad").out
    assert f"fetchaudit mark {good} BLOCKED" in cli("explain", "good").out


def test_url_finds_a_page_by_its_real_or_its_masked_url(cli, write):
    real = "https://a.example/doc?api_key=Zq7xS3cr3tV4lu3"
    cli("scan", write([fetch("", real), fetch(GOOD, real + "2")]))
    masked = only(open_audit("fetchaudit-out")[0].verdicts.filter(silent=True))["url"]
    shown = cli("url", real).out
    assert shown == cli("url", masked).out
    assert ("1 fetch" in shown, "EMPTY_SHELL" in shown, "S3cr3t" in shown) == (True, True, False)


def test_piped_refetch_keeps_urls_usable_in_any_encoding(cli, write, monkeypatch):
    url = "https://bücher.example/книга?q=%20é"
    cli("scan", write([fetch("", url)]))
    assert cli("refetch").out == f"{url}\n"
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252", newline="\n"))
        cli("refetch")
    assert pipe.buffer.getvalue() == b"https://xn--bcher-kva.example/%D0%BA%D0%BD%D0%B8%D0%B3%D0%B0?q=%20%C3%A9\n"


def test_a_mark_is_counted_in_the_report_and_explained(cli, write):
    logs = write([fetch(pages.challenge(), id="wall")])
    cli("scan", logs)
    cli("mark", "wall", "OK")
    assert "1 verdict overruled" in cli("scan", logs).out
    shown = cli("explain", "wall").out
    assert ("overruled with `fetchaudit mark`" in shown, " --undo" in shown, "[[scope]]" in shown) == (
        True,
        True,
        False,
    )


def test_explain_shows_the_score(cli, write):
    cli("scan", write([fetch(pages.challenge(), id="wall")]))
    assert "1.000  from the scorer" in cli("explain", "wall").out


def test_a_scan_starts_from_a_baseline(cli, write):
    cli("scan", write(history([pages.article("terms")] * 6)))
    cli("baseline", "baseline.parquet")
    tonight = write([fetch(GOOD, hour=9)])
    assert json.loads(cli("scan", tonight, "--json").out)["silent"] == 0
    assert json.loads(cli("scan", tonight, "--json", "--baseline", "baseline.parquet").out)["silent"] == 1


@pytest.mark.parametrize(
    ("name", "text", "is_log"),
    [
        ("crawl.jsonl", json.dumps({"url": "https://a.example/", "body": GOOD}) + "\n", True),
        ("crawl.csv", f'url,status,body\nhttps://a.example/,200,"{GOOD}"\n', True),
        ("chat.json", json.dumps({"messages": [{"role": "user", "content": GOOD}]}), True),
        ("reply.json", json.dumps([{"url": "https://a.example/", "stars": 3}]), False),
        ("page.html", pages.article("ferry"), False),
        ("page.txt", GOOD, False),
    ],
    ids=lambda value: str(value)[:12],
)
def test_check_points_to_scan_for_a_log(cli, write, name, text, is_log):
    code, out, err = cli("check", write({name: text}) / name)
    assert (code, len(out.splitlines()), err.count("`fetchaudit scan`")) == (0, 1, is_log)


def test_a_host_names_its_subdomains(cli, write):
    cli(
        "scan",
        write(
            [
                fetch(pages.article(1), "https://a.example/"),
                fetch("", "https://www.a.example/"),
                fetch("", "https://www.b.example/"),
            ]
        ),
    )
    assert ("www.a.example" in cli("host", "a.example").out, "www.b.example" in cli("host", "b.example").out) == (
        True,
        True,
    )


def test_an_answer_stands_under_its_own_question(cli, write):
    turns = [{"kind": "prompt", "text": "Which tide?"}, {"kind": "answer", "text": "The spring tide."}]
    turns += [
        {"kind": "prompt", "text": "Which fare?"},
        fetch(""),
        {"kind": "answer", "text": "See https://site.example/page"},
    ]
    cli("scan", write(run(*turns)))
    assert "Task    Which fare?" in cli("run", "r").out


def test_the_scope_that_explain_prints_holds_for_a_masked_url(cli, write, scan):
    records = [
        fetch("", f"https://a.example/ack?token={token}", id=token[:1]) for token in ("abcdefgh1234", "zyxwvuts9876")
    ]
    cli("scan", write(records))
    assert verdicts(scan(records, "[[scope]]" + cli("explain", "a").out.partition("[[scope]]")[2])) == [
        "OK",
        "EMPTY_SHELL",
    ]


def test_a_window_with_no_chunk_does_not_deny_the_index(cli, sample_out):
    late = "--out", sample_out, "--since", "2026-03-14"
    assert "26 of the 26 that were scanned are left out" in cli("chunks", *late).err
    assert "Garbage from an index reached 1 run" in cli("report", *late).out


def test_a_domain_with_no_fetches_says_which_host_stands_for_it(cli, write):
    cli("scan", write([fetch(pages.challenge(), "https://a.site.example/"), fetch(GOOD, "https://b.site.example/")]))
    out = cli("host", "site.example").out
    assert out.startswith("site.example has no fetches of its own")
    assert "Other hosts under site.example" in out


def test_url_takes_the_id_of_an_earlier_fetch(cli, write):
    cli("scan", write([fetch(GOOD, hour=0, id="first"), fetch(GOOD, hour=1, id="second")]))
    assert cli("url", "first").out == cli("url", "site.example/page").out != ""


def test_run_takes_an_id_as_a_table_shortens_it(cli, sample_out):
    assert (
        cli("run", "ten-s…plan", "--out", sample_out).out == cli("run", "ten-step-plan", "--out", sample_out).out != ""
    )


def test_a_broken_host_counts_all_its_open_incidents_and_keeps_the_ends_of_its_paths(cli, write):
    walls = [fetch(pages.challenge(), f"https://site.example/{'shelf/' * 9}item?id={number}") for number in range(8)]
    cli("scan", write([fetch("", "https://site.example/empty"), *walls]))
    out = cli("host", "site.example").out
    assert "Broken (9 unusable fetches)" in out
    assert "item?id=7" in out
