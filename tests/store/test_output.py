"""The output folder: replaced as a whole, never at a stranger's cost, and free of bodies and secrets."""

import errno
import json
import re
import shutil

import polars as pl
import pyarrow.parquet as pq
import pytest
from logs import DATA, column, fetch, run, verdicts

import fetchaudit
from fetchaudit import AuditError, Gate
from fetchaudit.model.tables import TABLES
from fetchaudit.store import files, formats
from fetchaudit.store.audit import open_audit
from scripts.synthetic import pages


class Killed(BaseException):
    pass


def test_all_tables_have_their_columns_and_versions_even_when_empty(scan):
    scan([fetch("text")], out="out")
    for name, columns in TABLES.items():
        assert pl.read_parquet_schema(f"out/{name}.parquet") == columns
        stamp = json.loads(pq.read_metadata(f"out/{name}.parquet").metadata[b"fetchaudit"])
        assert {"format_version", "ruleset_version"} <= stamp.keys()


@pytest.mark.parametrize("moves", range(12))
def test_a_scan_killed_while_it_publishes_leaves_one_whole_audit(scan, monkeypatch, moves):
    scan([fetch("text")], out="out")
    allowed, move = iter(range(moves)), files.move

    def move_or_die(source, target):
        if next(allowed, None) is None:
            raise Killed
        move(source, target)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(files, "move", move_or_die)
        scan([fetch("")], out="out")
    audit, _ = open_audit("out")
    # The first move is that of the pointer file.
    is_published = moves > 0
    assert (verdicts(audit), column(audit.hosts, "silent")) == (
        (["EMPTY_SHELL"], [1]) if is_published else (["OK"], [0])
    )
    assert verdicts(scan([fetch(None)], out="out")) == ["UNJUDGED"]


def test_a_full_disk_leaves_the_previous_audit(scan, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    scan([fetch("text")], out="out")
    monkeypatch.setattr(pq.ParquetWriter, "write_table", full)
    with pytest.raises(AuditError, match="out: No space left"):
        scan([fetch("")], out="out")
    assert verdicts(open_audit("out")[0]) == ["OK"]


def test_files_that_are_not_ours_stay(scan, write):
    out = write({"notes.txt": "mine", "runs.parquet": "mine too"})
    with pytest.raises(AuditError, match=r"runs\.parquet is not fetchaudit's"):
        scan([fetch("")], out=out)
    (out / "runs.parquet").rename(out / "my-runs.parquet")
    scan([fetch("")], out=out)
    assert [(out / name).read_text() for name in ("notes.txt", "my-runs.parquet")] == ["mine", "mine too"]


def test_an_output_folder_among_the_logs_is_not_read_as_a_log(write):
    folder = write([fetch("")])
    for name in ("out", "out", "other"):
        assert verdicts(fetchaudit.scan(folder, out=folder / name)) == ["EMPTY_SHELL"]


def test_no_secret_header_or_body_is_stored(scan, tmp_path):
    url = "https://me:SECRET@a.example/p?api_key=SECRET&page=2"
    page = pages.article(1).replace("</article>", "<p>SECRET</p></article>")
    failed = fetch(f"Failed to fetch {url}", url, headers={"Set-Cookie": "SECRET"}, final_url=url)
    log = [fetch(page, url, id=url), *run(failed, {"fetch": url}, f"It is 777, says {url}")]
    log.append(fetch('{"account": "SECRET"}', "https://a.example/bot12345:SECRETSECRETSECRET/me?user_token=SECRET"))
    audit = scan(log, out="out")
    assert re.fullmatch(r"https://\S*\*\*\*@a.example/p\?api_key=\*\*\*\w*&page=2", column(audit.verdicts, "url")[0])
    assert column(audit.runs, "problem") == [None]
    for path in filter(lambda path: path.is_file(), (tmp_path / "out").rglob("*")):
        assert "SECRET" not in (str(pl.read_parquet(path).rows()) if path.suffix == ".parquet" else path.read_text())
    assert column(scan(log, keep_secrets=True).verdicts, "url")[0] == url


def test_what_format_1_stored_still_opens(cli):
    folder = shutil.copytree(DATA / "format-1", "stored")
    assert "3 of 7 successful fetches were garbage" in cli("report", "--out", folder).out
    assert "ANSWER poisoned" in cli("run", "r", "--out", folder).out
    gate = Gate("stored/baseline.parquet", config="stored/fetchaudit.toml")
    assert gate.check(pages.STUB, "https://site.example/page").verdict == "DRIFTED"
    assert gate.check(pages.unknown_wall()).rule == "stocktaking"


def test_a_later_format_is_refused_by_name(scan, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(AuditError, match="format 99, from a later fetchaudit"):
        stamp = formats.Stamp
        patch.setattr(formats, "Stamp", lambda table, _, *rest: stamp(table, 99, *rest))
        scan([fetch("")], out="out")
