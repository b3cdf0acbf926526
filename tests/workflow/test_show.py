import gzip
import json
import shutil

import pytest
from containers import parquet, warc
from logs import DATA, fetch, jsonl, only

from fetchaudit.store.audit import open_audit
from scripts.synthetic import pages

PAGE = pages.article(1, 100, "The café opens at nine.")
CHAT = [
    {"role": "user", "content": "When does it open?"},
    {
        "role": "assistant",
        "tool_calls": [{"id": "c", "function": {"name": "fetch", "arguments": '{"url": "https://site.example/page"}'}}],
    },
    {"role": "tool", "tool_call_id": "c", "content": PAGE},
]


@pytest.mark.parametrize(
    "files",
    [
        {"log.jsonl.gz": gzip.compress(b"bad line\n" + jsonl([fetch(PAGE)]))},
        {"log.parquet": parquet([fetch(PAGE)])},
        {"log.warc": warc("https://site.example/page", PAGE.encode())},
        {"chat.json": json.dumps({"messages": CHAT})},
        {"saved/page.html": PAGE},
    ],
    ids=lambda files: next(iter(files)),
)
def test_the_body_and_its_text_come_back_from_any_reader(cli, write, files):
    cli("scan", write(files))
    fetch_id = only(open_audit("fetchaudit-out")[0].verdicts)["fetch_id"]
    assert cli("show", fetch_id, "--raw").out == PAGE
    text = cli("show", fetch_id[:6]).out
    assert "The café opens at nine." in text
    assert "<p>" not in text


def test_it_reads_the_log_with_the_scans_fields_from_any_folder(cli, write, tmp_path, monkeypatch):
    folder = write([{"id": "one", "where": "https://a.example/", "what": "Open daily."}])
    cli("scan", folder.name, "--field", "url=where", "--field", "body=what")
    monkeypatch.chdir(folder)
    assert cli("show", "one", "--out", tmp_path / "fetchaudit-out").out == "Open daily.\n"


def test_text_from_a_log_cannot_steer_the_terminal(cli, write):
    cli("scan", write([fetch("Open \x1b[2J daily.", id="one")]))
    assert "\x1b" not in cli("show", "one").out


def test_a_log_that_grew_will_do_and_one_that_changed_or_went_will_not(cli, write):
    log = write([fetch("Open daily.", id="one"), fetch(None, id="none")]) / "log.jsonl"
    cli("scan", log)
    log.write_bytes(log.read_bytes() + jsonl([fetch("More.")]))
    assert cli("show", "one").code == 0
    assert "has no body" in cli("show", "none").err
    log.write_bytes(log.read_bytes().replace(b"daily", b"never"))
    assert cli("show", "one")[:2] == (2, "")
    assert "log.jsonl:1 has changed" in cli("show", "one").err
    log.unlink()
    assert "is gone" in cli("show", "one").err
    assert "no fetch two" in cli("show", "two").err


def test_tables_of_format_1_can_be_compared_and_need_a_scan_for_the_rest(cli):
    folder = shutil.copytree(DATA / "format-1", "fetchaudit-out")
    fetch_id = open_audit(folder)[0].verdicts.collect()["fetch_id"][0]
    assert cli("diff", "--before", folder).out.startswith("0 broken")
    for command in [("show", fetch_id), ("export", "clean.jsonl"), ("mark", fetch_id, "OK")]:
        code, _, err = cli(*command)
        assert (code, err.strip().endswith("scan again")) == (2, True)
