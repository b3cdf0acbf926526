"""A scan inside a program that has a database open."""

import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from logs import verdicts

import fetchaudit
from scripts.synthetic import pages

TRY_TO_WRITE = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN EXCLUSIVE')"


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_the_caller_keeps_its_locks(tmp_path, journal):
    file = tmp_path / "pages.anything"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE pages (url, body)")
        database.execute("INSERT INTO pages VALUES ('https://a.example/', ?)", [pages.article(1)])
        database.execute("BEGIN IMMEDIATE")
        assert verdicts(fetchaudit.scan(sorted(tmp_path.glob("pages.*")))) == ["OK"]
        other = subprocess.run([sys.executable, "-c", TRY_TO_WRITE, file], capture_output=True, text=True)
        assert "database is locked" in other.stderr
