import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from logs import fetch

from fetchaudit.cli import report


def exit_code(*arguments, **streams):
    return subprocess.run([sys.executable, "-m", "fetchaudit", *arguments], check=False, **streams).returncode


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (pl.exceptions.ComputeError("bad page header"), 2, "scan again"),
        (pl.exceptions.PanicException("index out of bounds"), 2, "scan again"),
        (KeyError("https://me:hunter2@a.example/"), 2, "unexpected error (KeyError"),
        (ValueError("\x1b[2J"), 2, "unexpected error (ValueError"),
        (EOFError("cut"), 2, "unexpected error (EOFError"),
        (MemoryError(), 2, "MemoryError"),
        (KeyboardInterrupt(), 130, ""),
    ],
    ids=repr,
)
def test_no_error_exits_1_or_shows_a_traceback(cli, sample_out, monkeypatch, error, code, message):
    def fail(*_):
        raise error

    monkeypatch.setattr(report, "figures_of", fail)
    done = cli("report", "--out", sample_out)
    assert (done.code, message in done.err) == (code, True)
    assert [text for text in ("Traceback", "hunter2", "\x1b") if text in done.err] == []


def test_a_table_that_is_damaged_inside_exits_2(cli, write):
    cli("scan", write([fetch("", f"https://a.example/{n}") for n in range(50)]))
    table = Path("fetchaudit-out/verdicts.parquet")
    content = table.read_bytes()
    footer = int.from_bytes(content[-8:-4], "little") + 8
    table.write_bytes(b"PAR1" + b"\xff" * (len(content) - footer - 4) + content[-footer:])
    for view in [("report",), ("host", "a.example"), ("refetch",), ("explain", "a")]:
        code, _, err = cli(*view)
        assert (code, "scan again" in err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["report", "--since", "1h"], 0),
        (["report", "--max-garbage", "0"], 1),
        (["url", "-h"], 2),
        (["url", "--help"], 0),
    ],
)
def test_closed_pipes_change_no_exit_code(sample_out, arguments, code):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        assert exit_code(*arguments, "--out", sample_out, stdout=closed, stderr=closed) == code


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_that_cannot_be_written_exits_2(sample_out, capfd):
    with Path("/dev/full").open("w") as full:
        assert exit_code("report", "--out", sample_out, stdout=full) == 2
    assert capfd.readouterr().err == "fetchaudit: standard output cannot be written: No space left on device\n"
