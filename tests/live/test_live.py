from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from logs import history, verdicts

from examples import agent_loop
from fetchaudit import AuditError, Fact, Gate, Ledger
from fetchaudit.gate import classifier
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


def test_rules_hold_when_each_thread_has_built_its_own(monkeypatch):
    # Threads that meet a cold cache each get their own copy of the rules.
    monkeypatch.setattr(classifier, "_rulebook", classifier._rulebook.__wrapped__)
    monkeypatch.setattr(classifier, "_compiled", classifier._compiled.__wrapped__)
    assert [Gate().check(body).verdict for body in (pages.challenge(), "", PAGE)] == ["BLOCKED", "EMPTY_SHELL", "OK"]


def test_a_file_that_is_no_baseline_is_neither_read_nor_overwritten(tmp_path):
    (tmp_path / "mine.parquet").write_text("mine")
    with pytest.raises(AuditError, match="not a baseline"):
        Gate("mine.parquet")
    with pytest.raises(AuditError, match="not fetchaudit's"):
        Gate().save("mine.parquet")
    assert (tmp_path / "mine.parquet").read_text() == "mine"


def test_a_ledger_blocks_and_a_good_refetch_confirms_again():
    ledger = Ledger()
    for step, result in {"s1": BAD, "s2": GOOD, "s3": BAD}.items():
        ledger.fetched(step, result)
    ledger.derive("s4", ["s1", "s2"])
    assert ledger.derive("s5", ["s4", "s3"]) == Fact("s5", "EMPTY_SHELL", "s1", False, ("s1", "s3"))
    assert ledger.derive("s6", ["s2"]).confirmed
    ledger.fetched("s1", GOOD)
    assert (ledger["s4"].confirmed, ledger["s5"].blocked_by) == (True, ("s3",))


def test_a_step_that_was_never_recorded_confirms_nothing():
    assert Ledger().derive("s2", ["s1"]) == Fact("s2", "UNJUDGED", "s1", False, ("s1",))


def test_the_example_agent_is_blocked_then_refetches_and_answers(capsys):
    replies = iter([pages.challenge(), PAGE])
    with serve(lambda path: next(replies)) as origin:
        assert agent_loop.answer(origin, pause=0) == f"Answered from a summary of {len(PAGE):,} characters"
    assert capsys.readouterr().out.startswith("Blocked by page: [fetch unusable: BLOCKED]")
