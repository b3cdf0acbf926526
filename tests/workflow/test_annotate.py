import json
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import fetch, history

import fetchaudit
from fetchaudit import AuditError, annotate
from scripts.synthetic import pages

ADDED = ["verdict", "rule", "reason", "score", "usable", "doubtful"]
STUB = pages.html("Terms", "<p>Our shopkeeper counts the lanterns every morning.</p>")
ROWS = [
    fetch(pages.article(1), "https://a.example/1"),
    fetch(pages.challenge(), None),
    fetch(None, "https://a.example/3"),
]


@pytest.mark.parametrize(
    ("make", "to_dicts"),
    [
        (list, list),
        (pl.DataFrame, pl.DataFrame.to_dicts),
        (pl.LazyFrame, lambda frame: frame.collect().to_dicts()),
        (pa.Table.from_pylist, pa.Table.to_pylist),
        (lambda rows: pd.DataFrame(rows, index=[7] * len(rows)), lambda frame: frame.to_dict("records")),
    ],
    ids=["dicts", "polars", "lazy", "Arrow", "pandas"],
)
@pytest.mark.parametrize("copies", [1, 50])
def test_each_kind_of_data_comes_back_as_its_own_kind_in_order(make, to_dicts, copies):
    given = make(ROWS * copies)
    found = annotate(given)
    assert type(found) is type(given)
    assert [(row["verdict"], row["usable"]) for row in to_dicts(found)] == [
        ("OK", True),
        ("BLOCKED", False),
        ("UNJUDGED", True),
    ] * copies
    assert [[*to_dicts(one)[0]] for one in (given, found)] == [[*ROWS[0]], [*ROWS[0], *ADDED]]


BODIES = st.sampled_from([STUB, pages.challenge(), "", *map(pages.article, range(6)), pages.article(7, 0)])


@settings(max_examples=15)
@given(st.lists(BODIES, min_size=1, max_size=12), st.sampled_from([2, 100]))
def test_the_verdicts_are_a_scans(bodies, urls):
    rows = [fetch(body, f"https://a.example/{n % urls}/view", n) for n, body in enumerate(bodies)]
    scanned = (
        fetchaudit.scan(rows)
        .verdicts.sort("position")
        .select("verdict", "rule", "reason", "score", "doubtful")
        .collect()
    )
    assert annotate(pl.DataFrame(rows)).select(scanned.columns).rows() == scanned.rows()


def test_a_baseline_and_fields_count_and_a_repeated_row_has_its_verdict(cli, write):
    cli("scan", write(history([pages.article("terms")] * 4)))
    cli("baseline", "baseline.parquet")
    rows = [{"id": 1, "ts": "2026-04-01T10:00:00Z", "url": "https://site.example/page", "got": {"page": STUB}}] * 2
    found = annotate(rows, baseline="baseline.parquet", fields={"body": "got.page"}, prefix="a_")
    assert [row["a_verdict"] for row in found] == ["DRIFTED"] * 2


@dataclass
class Document:
    page_content: str
    metadata: dict
    excluded_embed_metadata_keys: list = field(default_factory=list)


@pytest.mark.parametrize("others", [0, 200])
def test_a_chunk_takes_its_pages_verdict_in_its_metadata(others):
    banner = "We use cookies. Accept all cookies to continue, or manage your cookie settings."
    texts = [(pages.prose(1, 400), "a"), (banner, "a"), ("Just a moment... Verify you are human", "b")]
    texts += [(pages.prose(n, 100), n) for n in range(others)]
    given = [Document(text, {"source": f"https://a.example/{name}"}) for text, name in texts]
    found = annotate(given)
    assert [one.metadata["verdict"] for one in found[:3]] == ["OK", "OK", "BLOCKED"]
    assert (found[0].excluded_embed_metadata_keys, [*given[0].metadata]) == (ADDED, ["source"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([ROWS[0] | {"score": 1}], "prefix="),
        ([{"name": "lamp"}], "no row has a body"),
        ("logs/", "cannot annotate a str"),
        ([3], "a int"),
    ],
)
def test_what_cannot_be_annotated_is_an_error(data, message):
    with pytest.raises(AuditError, match=message):
        annotate(data)


def test_no_rows_give_no_rows():
    assert (annotate([]), annotate(pl.DataFrame(ROWS).clear()).columns[-6:]) == ([], ADDED)


def test_an_export_adds_to_each_line_as_it_was_logged(cli, write):
    line = '{"url": "https://a.example/", "price": 1.50, "score": 3, "body": ""}'
    cli("scan", write({"log.jsonl": line}))
    assert "--prefix" in cli("export", "all.jsonl", "--all", "--annotate").err
    for name in ("all.jsonl", "all.parquet"):
        cli("export", name, "--all", "--annotate", "--prefix", "a_")
    assert Path("all.jsonl").read_text().startswith(f'{line[:-1]},"a_verdict":"EMPTY_SHELL"')
    assert pl.read_parquet("all.parquet").to_dicts() == [json.loads(Path("all.jsonl").read_text())]


def test_a_batch_whose_bodies_are_all_missing_is_unjudged():
    assert [row["verdict"] for row in fetchaudit.annotate([{"html": None}])] == ["UNJUDGED"]
