"""Logs in archives, behind holes, and in several compressed streams."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile

import pytest
from logs import DATA, ROOT, fetch, jsonl, verdicts

from scripts.synthetic import pages

GOOD, WALL = fetch(pages.article(1), id="good"), fetch(pages.challenge(), "https://site.example/b", id="wall")
LIMIT = ("--max-garbage", "100")


def packed(name, members):
    buffer = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for inner, content in members.items():
                archive.writestr(inner, content)
        return buffer.getvalue()
    with tarfile.open(fileobj=buffer, mode="w:" + {"tar": "", "tgz": "gz", "xz": "xz"}[name.rpartition(".")[2]]) as tar:
        for inner, content in members.items():
            member = tarfile.TarInfo(f"./{inner}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tgz", "a.tar.xz"])
@pytest.mark.parametrize("folder", [ROOT / "sample_logs", DATA / "stores"])
def test_an_archive_gives_what_its_folder_gives(scan, name, folder):
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    tables = (
        audit.verdicts.select("url", "verdict").collect() for audit in (scan({name: packed(name, files)}), scan(files))
    )
    inside, outside = (sorted(table.rows()) for table in tables)
    assert inside == outside


@pytest.mark.parametrize("name", ["a.zip", "a.tgz"])
def test_a_member_can_be_shown_marked_and_exported(cli, write, tmp_path, name):
    members = {"z.jsonl": jsonl([GOOD]), "d/a.jsonl.gz": gzip.compress(jsonl([WALL]))}
    cli("scan", write({name: packed(name, members)}))
    assert cli("show", "wall", "--raw").out == WALL["body"]
    cli("mark", "wall", "OK")
    cli("export", "clean.jsonl")
    assert (tmp_path / "clean.jsonl").read_bytes() == jsonl([GOOD, WALL])


def damaged_second_stream(codec):
    second = codec.compress(jsonl([WALL]))
    return codec.compress(jsonl([GOOD])) + second[:8] + bytes(4) + second[12:]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("b.jsonl.bz2", damaged_second_stream(bz2)),
        ("b.jsonl.xz", damaged_second_stream(lzma)),
        ("b.jsonl.gz", gzip.compress(jsonl([WALL]))[:10] + b"\xff" * 50),
        ("b.zip", packed("b.zip", {"a.jsonl": jsonl([WALL])})[:-30]),
        ("b.zip", packed("b.zip", {"inner.tar": packed(".tar", {"a.jsonl": jsonl([WALL])})})),
        ("b.tar", packed(".tar", {"a.jsonl": b"{}", "b.jsonl": jsonl([WALL])}).replace(b"./b.jsonl", b"./b.jsonx")),
        ("b.7z", b"7z\xbc\xaf\x27\x1c"),
        ("b.jsonl", b'{"url": "https://a.example/", "body": oops}\n' * 3),
        ("b.jsonl", jsonl([{"adresse": "https://a.example/", "inhalt": pages.challenge()}])),
    ],
    ids=range(9),
)
def test_no_limit_passes_beside_a_log_that_was_not_read(cli, write, name, content):
    logs = write({"a.jsonl": [GOOD], name: content})
    code, _, err = cli("scan", logs, *LIMIT)
    assert (code, name in err, cli("report").code, cli("report", "--strict").code) == (1, True, 0, 1)


def test_a_half_written_last_line_fails_no_limit(cli, write):
    assert cli("scan", write({"a.jsonl": jsonl([GOOD, WALL])[:-40], "package.json": '{"name": "x"}'}), *LIMIT).code == 0


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("hole", [100, 65_536, 3_000_000])
def test_a_log_that_was_emptied_under_its_writer_is_read(scan, hole, pack):
    assert verdicts(scan({"a.jsonl": pack(bytes(hole) + jsonl([GOOD, WALL]))})) == ["OK", "BLOCKED"]


def test_a_body_under_an_unknown_name_is_offered_for_field(cli, write):
    out = cli("scan", write([{"url": "https://a.example/", "got": {"zq": pages.challenge()}}])).out
    assert "body=got.zq" in out


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ('https://a.example/,""\nhttps://b.example/,\n', ["EMPTY_SHELL", "UNJUDGED"]),
        ('"https://a.example/",""\n', ["UNJUDGED"]),
        (
            '"https://a.example/","Open ""daily"", 9 to 5, all the year round."\n"https://b.example/",""\n',
            ["OK", "EMPTY_SHELL"],
        ),
    ],
)
def test_a_quoted_empty_cell_is_an_empty_body(scan, rows, expected):
    assert verdicts(scan({"a.csv": f"url,body\n{rows}"})) == expected
