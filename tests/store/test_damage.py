"""Damaged tables get advice that works, and an open audit keeps its own files."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from logs import DATA, column, fetch, history, verdicts

import fetchaudit
from fetchaudit import AuditError
from fetchaudit.model.tables import TABLES
from fetchaudit.store import audit
from fetchaudit.store.audit import open_audit

TABLE = Path("out/verdicts.parquet")
DAMAGE = {
    "cut": lambda content: content[:100],
    "emptied": lambda content: b"",
    "zeroed pages": lambda content: content[:4] + bytes(1000) + content[1004:],
    "zeroed footer": lambda content: content[:-2000] + bytes(1992) + content[-8:],
    "all zeros": lambda content: bytes(len(content)),
}


@pytest.fixture(params=["held in memory", "held open"])
def _size(request, monkeypatch):
    if request.param == "held open":
        monkeypatch.setattr(audit, "_SMALL_BYTES", 0)


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("is_old", [False, True])
def test_the_next_scan_replaces_a_damaged_table(scan, damage, is_old):
    shutil.copytree(DATA / "format-1", "out") if is_old else scan(history([""] * 9), out="out")
    TABLE.write_bytes(DAMAGE[damage](TABLE.read_bytes()))
    with pytest.raises(AuditError, match=r"verdicts\.parquet is missing or damaged: scan again$"):
        open_audit("out")
    assert verdicts(scan([fetch(None)], out="out")) == ["UNJUDGED"]


@pytest.mark.usefixtures("_size")
def test_one_changed_bit_is_noticed(scan):
    scan([fetch("")], out="out")
    content = bytearray(TABLE.read_bytes())
    content[40] ^= 1
    TABLE.write_bytes(content)
    with pytest.raises(AuditError, match="damaged"):
        open_audit("out")


@pytest.mark.parametrize(
    "write_it", [lambda: TABLE.write_text("mine"), lambda: pl.DataFrame({"a": [1]}).write_parquet(TABLE)]
)
def test_a_strangers_file_in_our_folder_stays(scan, write_it):
    scan([fetch("")], out="out")
    write_it()
    before = TABLE.read_bytes()
    for attempt in (lambda: open_audit("out"), lambda: scan([fetch("")], out="out")):
        with pytest.raises(AuditError, match="move it away"):
            attempt()
    assert TABLE.read_bytes() == before


def test_a_cut_file_in_a_folder_that_was_never_ours_stays(scan):
    TABLE.parent.mkdir()
    TABLE.write_bytes(b"PAR1 cut")
    with pytest.raises(AuditError, match="move it away"):
        scan([fetch("")], out="out")


@pytest.mark.usefixtures("_size")
def test_an_audit_stays_its_own_when_another_scan_publishes(scan):
    first = scan([fetch("")], out="out")
    assert (verdicts(scan([fetch(None)] * 2, out="out")), verdicts(first)) == (["UNJUDGED"] * 2, ["EMPTY_SHELL"])


def test_format_1_opens_with_todays_columns_and_its_own_values():
    audit, _ = open_audit(str(DATA / "format-1"))
    assert {name: getattr(audit, name).collect().schema for name in TABLES} == TABLES
    for name in TABLES.keys() - {"pages", "chunks"}:
        stored = pl.read_parquet(DATA / f"format-1/{name}.parquet")
        assert getattr(audit, name).collect().select(stored.columns).equals(stored)
    assert (sum(column(audit.pages, "fetches")), column(audit.chunks, "chunk_id")) == (len(verdicts(audit)), [])
    assert audit.verdicts.select("_extractor", "_text_digest", "score").unique().collect().rows() == [(1, None, None)]


def test_an_output_folder_that_cannot_be_made(write):
    Path("file").touch()
    with pytest.raises(AuditError, match="file/out: Not a directory"):
        fetchaudit.scan(write([fetch("")]), out="file/out")
