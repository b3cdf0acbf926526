"""A column that holds a file's name or a hash is no body."""

import gzip

import pytest
from logs import column, fetch, only, verdicts

from scripts.synthetic import pages

HASH = "9f86d081884c7d65"


@pytest.mark.parametrize(
    ("reference", "file"),
    [
        ("pages/1.html", "pages/1.html"),
        ("/var/crawl/pages/1.html", "pages/1.html"),
        ("C:\\crawl\\pages\\1.html", "pages/1.html"),
        ("pages/1.html.gz", "pages/1.html.gz"),
        (HASH, f"html_content/{HASH}"),
        (f"sha1:{HASH}", f"blobs/{HASH[:2]}/{HASH[2:]}"),
    ],
)
def test_a_file_that_is_there_is_the_body_and_no_second_page(scan, reference, file):
    wall = pages.challenge().encode()
    audit = scan({"log.jsonl": [fetch(reference)], file: gzip.compress(wall) if file.endswith(".gz") else wall})
    assert (verdicts(audit), column(audit.verdicts, "url")) == (["BLOCKED"], ["https://site.example/page"])


@pytest.mark.parametrize("reference", ["pages/1.html", HASH, "../outside.html"])
def test_any_other_is_unjudged_and_says_so(scan, tmp_path, reference):
    (tmp_path / "outside.html").write_text(pages.challenge())
    row = only(scan([fetch(reference)]).verdicts)
    assert row["verdict"] == "UNJUDGED"
    assert "name or hash of a file" in row["reason"]


def test_a_checksum_that_was_asked_for_is_a_body(scan):
    assert verdicts(scan([fetch(HASH * 4, "https://site.example/release.sha256")])) == ["OK"]
