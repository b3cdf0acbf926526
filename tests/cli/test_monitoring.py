"""What cron, CI and Prometheus are told of a crawl that breaks in one way or another."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import duckdb
import polars as pl
import pytest
from logs import ROOT, column, fetch, jsonl
from prometheus_client.parser import text_string_to_metric_families

from fetchaudit.store.audit import open_audit
from scripts.synthetic import pages

HOSTS = ("shop.example", "help.example")
OUTAGES = {
    "none": lambda record: record,
    "walls": lambda record: record | {"body": pages.challenge()},
    "refusals": lambda record: record | {"status": 403, "body": "Forbidden"},
    "timeouts": lambda record: record | {"status": None, "body": None, "error": "timed out"},
    "not crawled": lambda record: None,
}


def crawl(outage):
    """Three good nights, and a fourth on which 19 of the 20 pages of one host break."""
    for day in range(4):
        for host in HOSTS:
            for n in range(20):
                record = fetch(pages.markdown((host, n), 60), f"https://{host}/{n}", 24 * day, id=f"{host[0]}{day}-{n}")
                is_hit = day == 3 and host == HOSTS[0] and (n or outage == "not crawled")
                yield from filter(None, [OUTAGES[outage](record) if is_hit else record])


def gauges():
    families = text_string_to_metric_families(Path("out.prom").read_text())
    return {
        (one.name.removeprefix("fetchaudit_"), *one.labels.values()): one.value
        for family in families
        for one in family.samples
    }


@pytest.mark.parametrize("outage", OUTAGES)
def test_the_documented_cron_line_and_chart_show_an_outage_of_any_kind(cli, write, outage):
    line = re.search(r"fetchaudit (scan logs/ --since 24h.*?) >", (ROOT / "docs/operating.md").read_text())[1]
    line = line.replace("24h", "2026-03-04").replace("--min-fetches 100", "--min-fetches 10")
    write([*crawl(outage)]).rename("logs")
    assert cli(*shlex.split(line)).code == (outage != "none")
    chart = duckdb.sql(re.search(r"(?s)```sql\n(.*?)```", (ROOT / "docs/tables.md").read_text())[1]).df()
    assert [percent > 40 for percent in chart.iloc[:, 1]] == [False] * 3 + [outage != "none"]


def test_metrics_keep_a_host_that_is_no_longer_fetched(cli, write):
    cli("scan", write([*crawl("not crawled")]), "--since", "2026-03-04", "--metrics", "out.prom")
    found = gauges()
    assert (found["judged_pages", HOSTS[0]], found["judged_pages", HOSTS[1]], found["missing_hosts",]) == (0, 20, 1)
    assert found["last_fetch_timestamp_seconds", HOSTS[1]] - found["last_fetch_timestamp_seconds", HOSTS[0]] == 86400
    assert "shop.example" in cli("diff", "--since", "2026-03-04").out


def test_metrics_name_a_bounded_number_of_hosts_and_replace_no_other_file(cli, write):
    logs = write([fetch("", f"https://h{n}.example/") for n in range(230)])
    cli("scan", logs, "--metrics", "out.prom")
    bad = {key[1]: value for key, value in gauges().items() if key[0] == "bad_pages"}
    assert (len(bad), bad["(other)"], sum(bad.values())) == (201, 30, 230)
    assert cli("report", "--metrics", logs / "log.jsonl").code == 2


@pytest.mark.skipif(
    not (shutil.which("promtool") or os.environ.get("FETCHAUDIT_REQUIRE_PROMTOOL")), reason="needs promtool"
)
@pytest.mark.parametrize(
    ("outage", "alerts"),
    [("none", []), ("refusals", ["FetchauditPagesBroken"]), ("not crawled", ["FetchauditHostMissing"])],
)
def test_the_alert_rules_fire_on_what_a_scan_writes(cli, write, outage, alerts):
    cli("scan", write([*crawl(outage)]), "--metrics", "out.prom")
    lines = (line.rpartition(" ") for line in Path("out.prom").read_text().splitlines() if line[0] != "#")
    series = [{"series": name, "values": f"{float(value):.0f}+0x60"} for name, _, value in lines]
    firing = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts]
    query = {"expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "30m", "exp_samples": firing}
    test = {"interval": "1m", "input_series": series, "promql_expr_test": [query]}
    Path("test.yml").write_text(json.dumps({"rule_files": [str(ROOT / "examples/alerts.yml")], "tests": [test]}))
    done = subprocess.run(["promtool", "test", "rules", "test.yml"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_text_from_logs_stays_text_in_markdown(cli, write):
    hostile = "`|@all ![x](https://evil.example/x) <img src=x>"
    out = cli("scan", write([fetch("", f"https://a.example/{hostile}", error=hostile, status=None)]), "--markdown").out
    outside_code = re.sub("`[^`\n]*`", "", out)
    assert "evil.example" in out
    assert not re.search("@all|evil|<img|`", outside_code)
    assert len({line.count("|") for line in out.split("### ")[2].splitlines() if line.startswith("|")}) == 1


@pytest.mark.parametrize("outage", ["walls", "refusals", "timeouts"])
def test_a_known_page_is_no_news_until_it_breaks_in_another_way(cli, write, outage):
    logs = write([*crawl(outage)])
    cli("scan", logs)
    cli("mark", "s3-1", "--known", "--host")
    figures = json.loads(cli("report", "--json").out)
    assert [figures[key] for key in ("pages", "bad_pages", "known", "open_incidents")] == [40, 19, 19, 0]
    assert (cli("report", "--max-bad-pages", 0, "--max-garbage", 0).code, cli("refetch").out) == (0, "")
    (logs / "more.jsonl").write_bytes(jsonl([fetch("", "https://shop.example/1", 100)]))
    assert cli("scan", logs, "--max-bad-pages", 0).code == 1
    assert [one["url"] for one in json.loads(cli("refetch", "--json").out)] == ["https://shop.example/1"]


def test_only_garbage_can_be_known_and_the_mark_can_be_undone(cli, write):
    cli("scan", write([*crawl("walls")]))
    assert "only garbage" in cli("mark", "s0-1", "--known").err
    cli(*cli("mark", "s3-1", "--known").out.partition("To undo: fetchaudit ")[2].split())
    assert not any(column(open_audit("fetchaudit-out")[0].verdicts, "known"))


@pytest.mark.parametrize("suffix", ["parquet", "jsonl"])
def test_a_data_lake_keeps_its_partitions_and_has_no_drafts(cli, write, suffix):
    rows = [fetch(pages.article(1))]
    pl.DataFrame(rows).write_parquet("part")
    part = Path("part").read_bytes() if suffix == "parquet" else jsonl(rows)
    names = (f"dt=2026-03-01/region=eu/part-0.{suffix}", f"_temporary/0/part-0.{suffix}", "dt=2026-03-01/_metadata")
    lake = write(dict.fromkeys(names, part) | {"_SUCCESS": b""})
    for path in (lake, lake / "**/part-*"):
        figures = json.loads(cli("scan", path, "--json").out)
        assert (figures["fetches"], figures["intake"]["skipped"]) == (1, [])
    cli("export", "clean.jsonl")
    assert json.loads(Path("clean.jsonl").read_text()) == rows[0] | {"dt": "2026-03-01", "region": "eu"}
    assert "no match for it as a pattern" in cli("scan", lake / "*.csv").err
