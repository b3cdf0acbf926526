"""What the docs show is run, and what they list is compared with the code."""

import json
import re
import shlex
from pathlib import Path

import duckdb
import msgspec
import pandas as pd
import pytest
import typer
from logs import ROOT, column, fetch, only

from fetchaudit.cli import COMMANDS, app
from fetchaudit.drift import DRIFT_RULES
from fetchaudit.gate import default_rules
from fetchaudit.gate.sites import SITE_RULES
from fetchaudit.model.config import Thresholds
from fetchaudit.model.tables import TABLES
from scripts.synthetic import pages

PAGES = {path.stem: path for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
TYPES = {
    "String": "text",
    "Int64": "integer",
    "Float64": "number",
    "Boolean": "boolean",
    "Datetime": "time",
    "Date": "date",
}


def text(page):
    return PAGES[page].read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text(page), re.DOTALL)


@pytest.fixture
def _beside_the_samples():
    for name in ("sample_logs", "examples"):
        Path(name).symlink_to(ROOT / name)


@pytest.mark.usefixtures("_beside_the_samples")
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "console")])
def test_commands_run(cli, page):
    for line in "".join(blocks(page, "console")).splitlines():
        code, out, _ = cli(*shlex.split(line.removeprefix("$ fetchaudit"), comments=True))
        assert (code, bool(out)) == (0, True), line


@pytest.mark.usefixtures("_beside_the_samples")
@pytest.mark.parametrize("code", [*blocks("README", "python"), *blocks("python", "python")], ids=lambda code: code[:50])
def test_python_examples_hold(code):
    assert "assert " in code
    exec(code, {})


def test_the_readmes_story_is_true(cli, sample_out):
    out = ("--out", sample_out)
    assert "Verify you are human" in cli("show", "news-48-1", *out).out
    assert "Broken since Mar 12" in cli("host", "news.example", *out).out
    line = shlex.split(blocks("README", "sh")[-1])[1:]
    assert [cli(*(word.replace("03-12", day) for word in line), *out).code for day in ("03-11", "03-12")] == [0, 1]


def test_the_example_chunk_and_retrieval_are_read(scan):
    audit = scan({"log.jsonl": "".join(blocks("indexes", "jsonl"))})
    assert (only(audit.chunks)["chunk_id"], column(audit.steps, "kind").count("retrieval")) == ("c7", 2)


def test_the_example_config_and_records_work(scan):
    config = blocks("config", "toml")[0]
    assert column(scan([fetch(None, response={"html": pages.unknown_wall()})], config).verdicts, "rule") == [
        "stocktaking"
    ]
    assert only(scan({"log.jsonl": blocks("formats", "jsonl")[0]}).runs)["answer_state"] == "poisoned"


@pytest.mark.parametrize("table", TABLES)
def test_every_column_is_documented_and_opens_with_its_type(table, sample_out):
    section = text("tables").split(f"## {table}\n")[1].split("\n## ")[0]
    rows = re.findall(r"(?m)^\| (`.*?`) \| (\w+) \|", section)
    documented = {name: kind for names, kind in rows for name in re.findall(r"\w+", names)}
    assert documented == {name: TYPES[type(kind).__name__] for name, kind in TABLES[table].items() if name[0] != "_"}
    in_sql = {"text": "VARCHAR", "integer": "BIGINT", "number": "DOUBLE", "time": "TIMESTAMP WITH TIME ZONE"}
    opened = duckdb.read_parquet(str(sample_out / f"{table}.parquet"))
    frame = pd.read_parquet(sample_out / f"{table}.parquet")
    for name, kind in documented.items():
        assert str(opened.types[opened.columns.index(name)]) == in_sql.get(kind, kind.upper())
        assert (kind == "time") == isinstance(frame[name].dtype, pd.DatetimeTZDtype)


def test_the_dashboard_queries(sample_out):
    Path("fetchaudit-out").symlink_to(sample_out)
    missed, by_day, worst, incidents, answers, damage = (duckdb.sql(query).df() for query in blocks("tables", "sql"))
    assert (len(by_day), by_day["garbage_percent"][0] < by_day["garbage_percent"][9]) == (14, True)
    assert missed["percent_missed"][0] < 5 < missed["percent_missed"][7]
    assert worst.iloc[0].tolist() == ["shop.example", "DRIFTED", 60]
    assert incidents["place"][0] == "shop.example"
    assert answers["runs"].sum() == 19
    assert damage.iloc[0].tolist() == ["shop.example", 2, 4]


def test_rules_thresholds_options_and_json_keys_are_listed(cli, sample_out):
    rules = text("gate").split("## Rules")[1]
    listed = [
        (name, verdict)
        for names, verdict in re.findall(r"(?m)^\| (`.*?`) \| `(\w+)`", rules)
        for name in re.findall(r"\w+", names)
    ]
    assert listed == [(rule.name, rule.verdict) for rule in default_rules()]
    assert re.findall(r"(?m)^\| `(\w+)`", text("drift")) == list(DRIFT_RULES)
    thresholds = re.findall(r"(?m)^\| `(\w+)` \| ([\d.]+) \|", text("config"))
    assert {name: float(value) for name, value in thresholds} == msgspec.structs.asdict(Thresholds())
    assert re.findall(r"(?m)^\| `(\w+)` \| [A-Z`]", text("gate").split("## Rules")[0])[-len(SITE_RULES) :] == [
        *SITE_RULES
    ]
    commands = {name: typer.main.get_command(app).get_command(None, name) for name in COMMANDS}
    options = {name for command in commands.values() for one in command.params for name in one.opts if name[0] == "-"}
    keys = json.loads(cli("report", "--json", "--out", sample_out).out)
    manual = "".join(map(text, PAGES))
    assert [name for name in [*commands, *options, *keys] if not re.search(f"`([\\w ]+ )?{name}", manual)] == []


def test_links_lead_somewhere():
    links = [(path, link) for page, path in PAGES.items() for link in re.findall(r"\]\(([^)#]+)", text(page))]
    assert [link for path, link in links if not (path.parent / link).exists()] == []


def test_links_name_headings_that_exist():
    def anchors(page):
        return {
            re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", text(page))
        }

    links = [
        (Path(file).stem or page, anchor)
        for page in PAGES
        for file, anchor in re.findall(r"\]\(([^)#]*)#([^)]+)", text(page))
    ]
    assert [(page, anchor) for page, anchor in links if anchor not in anchors(page)] == []
