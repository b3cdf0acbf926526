import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from logs import ROOT, history, verdicts

from examples import agent_loop
from fetchaudit import AuditError, Gate
from scripts.synthetic import pages
from scripts.synthetic.server import serve

URL, PAGE = "https://site.example/page", pages.article(1)
GOOD, BAD = Gate().check(PAGE), Gate().check("")


def test_the_observation_is_the_body_or_what_went_wrong():
    assert (GOOD.usable, GOOD.observation) == (True, PAGE)
    assert (BAD.usable, BAD.observation) == (False, "[fetch unusable: EMPTY_SHELL] the body is empty")
    assert Gate().check(PAGE.encode()).observation == PAGE
    assert Gate().check(b"%PDF-1.7").observation == "[no text] a binary file, not a page"
    assert not Gate().check(None, URL, error=TimeoutError())


def test_a_gate_gives_the_verdicts_of_a_scan(scan):
    long = pages.article(1, 3000)
    bodies = [long] * 3 + [pages.STUB, pages.challenge(), long] + [PAGE] * 5 + [pages.feed(1, 1)]
    gate = Gate()
    live = [gate.check(body, URL, 200).verdict for body in bodies]
    assert live == verdicts(scan(history(bodies)))
    assert live.count("DRIFTED") == 5


def test_a_gate_notices_a_host_that_collapses():
    gate = Gate()
    bodies = [*map(pages.article, range(3)), *map(pages.unknown_wall, range(100, 106))]
    found = [gate.check(body, f"{URL}/{number}").verdict for number, body in enumerate(bodies)]
    assert found == ["OK"] * 7 + ["DRIFTED"] * 2


def test_a_baseline_from_a_scan_catches_the_first_bad_fetch(cli, sample_out):
    assert cli("baseline", "baseline.parquet", "--out", sample_out).code == 0
    assert Gate().check(pages.STUB, "https://rail.example/terms").verdict == "OK"
    assert Gate("baseline.parquet").check(pages.STUB, "https://rail.example/terms").verdict == "DRIFTED"


def test_a_baseline_knows_a_change_that_has_settled(cli, write):
    cli("scan", write(history([pages.article(1, 3000)] * 9 + [PAGE] * 3)))
    cli("baseline", "baseline.parquet")
    assert Gate("baseline.parquet").check(PAGE, URL).verdict == "OK"


def test_a_gate_learns_from_many_threads_saves_itself_and_forgets_the_oldest():
    gate = Gate(max_urls=4)
    gate.check(PAGE, "https://old.example/")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: gate.check(PAGE, f"{URL}/{number % 4}"), range(24)))
    gate.save("learnt.parquet")
    assert pl.read_parquet("learnt.parquet")["page"].value_counts()["count"].to_list() == [6] * 4
    assert Gate("learnt.parquet").check(pages.STUB, f"{URL}/0").verdict == "DRIFTED"


def test_a_file_that_is_no_baseline_is_neither_read_nor_overwritten(tmp_path):
    (tmp_path / "mine.parquet").write_text("mine")
    with pytest.raises(AuditError, match="not a baseline"):
        Gate("mine.parquet")
    with pytest.raises(AuditError, match="not fetchaudit's"):
        Gate().save("mine.parquet")
    assert (tmp_path / "mine.parquet").read_text() == "mine"


def test_a_pickled_gate_keeps_its_history_its_config_and_its_log(tmp_path):
    (tmp_path / "config.toml").write_text('off = ["empty"]')
    gate = Gate(config="config.toml", log="log.jsonl")
    for _ in range(3):
        gate.check(PAGE, URL)
    copy = pickle.loads(pickle.dumps(gate))
    assert copy.check(pages.STUB, URL).verdict == "DRIFTED"
    assert copy.check("").rule != "empty" == Gate().check("").rule
    assert len((tmp_path / "log.jsonl").read_text().splitlines()) == 5


def test_importing_the_package_loads_no_frame_library_and_a_gate_no_http_client():
    code = (
        "import sys, fetchaudit; early = {'polars', 'numpy'} & set(sys.modules); fetchaudit.Gate().check('');"
        "print(early | {'httpx', 'requests', 'scrapy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"


def test_the_example_agent_is_blocked_then_refetches_and_answers(capsys):
    replies = iter([pages.challenge(), PAGE])
    with serve(lambda path: next(replies)) as origin:
        assert agent_loop.answer(origin, pause=0) == f"Answered from a summary of {len(PAGE):,} characters"
    assert capsys.readouterr().out.startswith("Blocked by page: [fetch unusable: BLOCKED]")
