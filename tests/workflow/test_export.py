import json
from pathlib import Path

import polars as pl
import pytest
from containers import warc
from logs import fetch, jsonl, run, verdicts

import fetchaudit
from fetchaudit.store import exports
from scripts.synthetic import pages


def exported(cli, *options, name="clean.jsonl"):
    assert cli("export", name, *options).code == 0
    if name.endswith(".parquet"):
        return pl.read_parquet(name).to_dicts()
    return [json.loads(line) for line in Path(name).read_text(encoding="utf-8").splitlines()]


def ids(rows):
    return " ".join(row["id"] for row in rows)


@pytest.fixture
def logs(cli, write, night):
    folder = write(
        {"1.jsonl": night(0, "ab"), "2.jsonl": [*night(2, "bc"), fetch(None, id="none")], "3.jsonl": night(0, "ab")}
    )
    cli("scan", folder)
    return folder


@pytest.mark.parametrize("name", ["clean.jsonl", "clean.parquet"])
def test_usable_records_come_out_as_logged_in_order_and_once(cli, logs, night, name):
    good = [row for row in night(0, "ab") + night(2, "bc") if row["body"] != pages.challenge()]
    assert exported(cli, name=name) == good


def test_choosing_and_the_account_of_what_was_left_out(cli, logs):
    assert ids(exported(cli, "--unusable")) == "a0 b0 b2 c2 none"
    assert ids(exported(cli, "--latest")) == "c0 a2 d2"
    assert ids(exported(cli, "--since", "2026-03-02")) == "a2 d2"
    assert exported(cli, "--host", "other.example", name="none.parquet") == []
    assert cli("export", "clean.jsonl", "--latest").out.splitlines()[1:] == [
        "Left out 6 fetches:",
        "  4  BLOCKED",
        "  1  UNJUDGED",
        "  1  superseded by a later fetch of the page",
    ]


def test_other_formats_become_native_records_that_scan_clean(cli, write):
    page = pages.article(1)
    cli("scan", write({"a.warc": warc("https://a.example/", page.encode()), "b.jsonl": run(fetch(page), "Done.")}))
    assert [(row["url"], row["body"]) for row in exported(cli)] == [
        ("https://a.example/", page),
        (fetch("")["url"], page),
    ]
    assert verdicts(fetchaudit.scan("clean.jsonl")) == ["OK", "OK"]


@pytest.mark.parametrize("batch", [1, 100])
def test_parquet_takes_records_whose_fields_come_and_go_and_change_type(cli, write, monkeypatch, batch):
    monkeypatch.setattr(exports, "_BATCH_RECORDS", batch)
    extras = [
        {"size": 1, "code": 7, "meta": {"a": 1}, "empty": {}, "deep": {"x": 1}},
        {"size": 2.5, "code": "x\ud800", "meta": {"b": "two"}, "late": [1], "deep": {"x": "one"}, "huge": 1 << 70},
    ]
    lines = (json.dumps(fetch(pages.article(n), f"https://a.example/{n}") | extra) for n, extra in enumerate(extras))
    cli("scan", write({"log.jsonl": "\n".join(lines)}))
    first, second = exported(cli, name="clean.parquet")
    assert (first["size"], first["code"], first["meta"], first["empty"], first["late"]) == (
        1,
        "7",
        {"a": 1, "b": None},
        "{}",
        None,
    )
    assert (second["size"], second["code"], second["late"], second["deep"]) == (2.5, "x\ufffd", [1], '{"x":"one"}')
    assert len(exported(cli)) == 2


@pytest.mark.parametrize("batch", [1, 100])
@pytest.mark.parametrize("values", [(2**53 + 1, 0.5), (0.5, 2**53 + 1), ([2**53 + 1], [0.5])])
def test_parquet_keeps_a_large_integer_beside_a_float_as_text(monkeypatch, tmp_path, batch, values):
    monkeypatch.setattr(exports, "_BATCH_RECORDS", batch)
    with (tmp_path / "a.parquet").open("wb") as file:
        exports.write_parquet([{"id": value} for value in values], file)
    assert pl.read_parquet(tmp_path / "a.parquet")["id"].to_list() == [*map(str, values)]


def test_it_never_overwrites_a_log_or_a_table(cli, logs):
    Path("link.jsonl").symlink_to(logs / "1.jsonl")
    for target in (logs / "1.jsonl", logs / "3.jsonl", "link.jsonl", "fetchaudit-out/verdicts.parquet"):
        before = Path(target).read_bytes()
        assert (cli("export", target).code, Path(target).read_bytes()) == (2, before)


def test_a_failure_leaves_the_earlier_export_and_no_draft(cli, logs, night, tmp_path):
    before = exported(cli)
    (logs / "2.jsonl").write_bytes(jsonl(night(3)))
    listing = set(tmp_path.iterdir())
    code, _, err = cli("export", "clean.jsonl")
    assert (code, "2.jsonl has changed" in err) == (2, True)
    assert (len(Path("clean.jsonl").read_text().splitlines()), set(tmp_path.iterdir())) == (len(before), listing)


@pytest.mark.parametrize(("name", "message"), [("clean.csv", ".jsonl or .parquet"), ("file/a.jsonl", "file/a.jsonl: ")])
def test_a_target_that_cannot_be_written(cli, logs, name, message):
    Path("file").touch()
    code, _, err = cli("export", name)
    assert (code, message in err) == (2, True)
