"""What the commands write: exactly what the logs held, and never in the place of a user's file."""

import json
import sqlite3
from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from logs import column, fetch, history, jsonl, verdicts

import fetchaudit
from scripts.synthetic import pages

URL, PAGE, WALL = "https://site.example/page", pages.article(1), pages.challenge()
SECRET = "Zq7xS3cr3tV4lu3abcdefgh"


def exported(cli, logs, *options, name="clean.jsonl"):
    cli("scan", logs)
    assert cli("export", name, *options).code == 0
    return (
        pq.read_table(name) if name.endswith("parquet") else list(map(json.loads, Path(name).read_text().splitlines()))
    )


def test_a_line_is_exported_to_the_byte(cli, write):
    line = b'{"url": "%s", "body": %s, "price": 1.10, "big": 123456789012345678901234567890}\n' % (
        URL.encode(),
        json.dumps(PAGE).encode(),
    )
    exported(cli, write({"a.jsonl": line}))
    assert Path("clean.jsonl").read_bytes() == line


def test_parquet_keeps_its_types(cli, write):
    columns = {
        "url": [URL, f"{URL}2"],
        "body": pa.array([PAGE, pages.article(2)]).dictionary_encode(),
        "price": pa.array([1.5, None], pa.float32()),
        "cost": [Decimal("1.10"), Decimal("2.00")],
        "seen": pa.array([1, 2], pa.timestamp("ns", "Europe/Oslo")),
        "tags": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
        "day": [date(2026, 1, 1), None],
    }
    pq.write_table(pa.table(columns), (logs := write({"notes.txt": ""})) / "a.parquet")
    copy, original = exported(cli, logs, name="clean.parquet"), pq.read_table(logs / "a.parquet")
    assert (copy.schema, copy.drop("body")) == (original.schema, original.drop("body"))
    assert "000000001" in exported(cli, logs)[0]["seen"]


@pytest.mark.parametrize(
    "values",
    [[{"v": 1.5}, {"v": True}], [[1], [False]], [2**60 + 1, 0.5], [json.loads("[" * 900 + "]" * 900)]],
    ids=range(4),
)
def test_a_value_that_parquet_would_change_is_kept_as_json(cli, write, values):
    logs = write([fetch(PAGE, f"{URL}{number}", extra=value) for number, value in enumerate(values)])
    texts = exported(cli, logs, name="clean.parquet")["extra"].to_pylist()
    assert texts == [json.dumps(value, separators=(",", ":")) for value in values]


def test_a_row_with_bytes_keeps_every_column(cli, tmp_path):
    with closing(sqlite3.connect("pages.db")) as database, database:
        database.execute("CREATE TABLE pages (url, html, sku, sha1)")
        database.execute("INSERT INTO pages VALUES (?, ?, 'A-17', ?)", (URL, PAGE.encode(), b"\x01\xff"))
    assert exported(cli, "pages.db") == [{"url": URL, "html": PAGE, "sku": "A-17", "sha1": "Af8="}]


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", f"url,body\r\n{URL},BODY\r\n"), ("a.jsonl", f'{{"url": "{URL}", "body": "BODY"}}\n')]
)
def test_a_log_in_the_windows_code_page_keeps_its_letters(cli, write, name, text):
    body = "Café Müller sells its coffee for 5 € a cup and opens daily at nine."
    assert exported(cli, write({name: text.replace("BODY", body).encode("cp1252")}))[0]["body"] == body


@pytest.mark.parametrize("change", [{"status": 500}, {"price": 2}])
@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_a_record_that_has_changed_is_not_exported(cli, write, name, change):
    cli("scan", logs := write({name: [fetch(PAGE, price=1)]}))
    (logs / name).write_bytes(jsonl([fetch(PAGE, price=1) | change]))
    assert (cli("export", "clean.jsonl").code, list(Path().glob("*clean*"))) == (2, [])


def test_an_export_is_no_more_open_than_its_log_or_the_file_that_it_replaces(cli, write):
    (log := write([fetch(PAGE)]) / "log.jsonl").chmod(0o640)
    for expected in (0o640, 0o600):
        exported(cli, log)
        assert Path("clean.jsonl").stat().st_mode & 0o777 == expected
        Path("clean.jsonl").chmod(0o600)


def test_a_draft_that_a_kill_left_is_no_log_and_is_removed(cli, write):
    logs = write({"a.jsonl": [fetch(PAGE)], ".clean.jsonl.0123abcd.tmp": [fetch(PAGE, f"{URL}2")]})
    assert (len(exported(cli, logs, name=str(logs / "clean.jsonl"))), list(logs.glob(".clean*"))) == (1, [])


def test_no_output_replaces_an_input(cli, write):
    logs = write({"a.jsonl": [fetch(PAGE)], "site.example/p.html": PAGE})
    Path("link").symlink_to(logs)
    cli("scan", "link")
    cli("baseline", "history.parquet")
    (logs / "later.jsonl").write_bytes(jsonl([fetch(WALL)]))
    Path("alias.jsonl").symlink_to(logs / "a.jsonl")
    names = ["link/a.jsonl", "alias.jsonl", "link/later.jsonl", "history.parquet", "fetchaudit-out/runs.parquet"]
    before = [Path(name).read_bytes() for name in names]
    assert [cli("export", name).code for name in names] == [2] * 5
    assert cli("report", "--html", "link/site.example/p.html").code == cli("baseline", "link/a.jsonl").code == 2
    assert [Path(name).read_bytes() for name in names] == before


def test_no_output_is_read_back_as_a_log(cli, write):
    logs = write(history([PAGE, WALL]))
    (logs / "report.json").write_text(cli("scan", logs, "--json").out)
    (logs / "diff.json").write_text(cli("diff", "--since", "2026-01-01", "--json").out)
    for command in (
        ["export", logs / "clean.jsonl"],
        ["export", logs / "clean.parquet"],
        ["baseline", logs / "b.parquet"],
    ) * 2:
        assert cli(*command).code == 0
    (logs / "log.jsonl").write_bytes(jsonl([fetch(PAGE), fetch(WALL)]))
    assert verdicts(fetchaudit.scan(logs)) == ["OK", "BLOCKED"]
    assert verdicts(fetchaudit.scan(logs / "clean.jsonl")) == ["OK"]


@pytest.mark.parametrize("name", [f"a.example/p?api_key={SECRET}.html", f"token={SECRET}/a.example/p.html"])
def test_a_secret_in_a_files_name_is_stored_nowhere(cli, write, name):
    logs = write({name: WALL, f"broken?password={SECRET}.jsonl": "{]"})
    said = [cli("scan", logs, "--json", "--html", "report.html").out, Path("report.html").read_text()]
    (fetch_id,) = column(fetchaudit.scan(logs, out="fetchaudit-out").verdicts, "fetch_id")
    for path in filter(Path.is_file, Path("fetchaudit-out").rglob("*")):
        said.append(str(pq.read_table(path).to_pylist()) if path.suffix == ".parquet" else str(path.read_bytes()))
    assert SECRET not in "".join(said)
    assert (cli("show", fetch_id, "--raw").out, "1 verdict changed" in cli("mark", fetch_id, "OK").out) == (WALL, True)


def chunks(*seeds, **fields):
    texts = [pages.prose(seed, 150) for seed in seeds]
    described = [{"source": URL} | {name: step * n for name, step in fields.items()} for n in range(len(seeds))]
    return [
        {"id": seed, "page_content": text, "metadata": one}
        for seed, text, one in zip(seeds, texts, described, strict=True)
    ]


def post(name, sent):
    return fetch(json.dumps({"data": pages.prose(name, 30)}), id=name, method="POST", request_body=sent)


@pytest.mark.parametrize(
    ("records", "kept"),
    [
        (chunks(*"abcd"), "abcd"),
        (chunks(*"abcd", start_index=900) + chunks(*"ef", start_index=900), "ef"),
        ([post("a", "id=1"), post("b", "id=2"), post("c", "id=1")], "bc"),
        ([post("a", None), post("b", None)], "ab"),
        ([fetch(PAGE, id="a"), fetch("Gone", status=410), fetch(PAGE, f"{URL}2", id="b")], "b"),
        ([fetch(PAGE, id="a"), fetch("No", status=404), fetch(PAGE, id="b"), fetch("Busy", status=503)], "b"),
    ],
    ids=range(6),
)
def test_latest_keeps_all_of_what_still_stands(cli, write, records, kept):
    assert "".join(record["id"] for record in exported(cli, write(records), "--latest")) == kept


def test_a_pipe_gets_only_what_a_get_would_fetch_again(cli, write):
    records = [fetch(WALL, f"{URL}/cancel", method="POST"), fetch("Gone", f"{URL}/old", status=410), fetch(WALL)]
    cli("scan", write({"a.jsonl": [*records, fetch(PAGE, method="POST")], "saved.html": WALL}))
    _, out, err = cli("refetch")
    assert (out.split(), err.count("Left out")) == ([URL], 2)
