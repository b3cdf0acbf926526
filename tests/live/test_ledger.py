import pickle
import tracemalloc
from pathlib import Path
from random import Random

import pytest
from logs import column, only

import fetchaudit
from fetchaudit import AuditError, Fact, Gate, Ledger
from fetchaudit.live.ledger import Lineage
from scripts.synthetic import pages

BODIES = {"good": pages.article(1), "empty": "", "wall": pages.challenge(), "unlogged": None}
RESULTS = {name: Gate().check(body) for name, body in BODIES.items()}
GOOD, BAD = RESULTS["good"], RESULTS["empty"]


def ledger_of(*steps):
    """Each step is its name, and a result or the names that it depends on."""
    ledger = Ledger()
    for name, what in steps:
        ledger.derive(name, what) if isinstance(what, list) else ledger.fetched(name, what)
    return ledger


def test_a_ledger_blocks_and_a_good_refetch_confirms_again():
    ledger = ledger_of(("s1", BAD), ("s2", GOOD), ("s3", BAD), ("s4", ["s1", "s2"]))
    assert ledger.derive("s5", ["s4", "s3"]) == Fact("s5", "EMPTY_SHELL", "s1", False, ("s1", "s3"))
    assert ledger.derive("s6", ["s2"]).confirmed
    ledger.fetched("s1", GOOD)
    assert (ledger["s4"].confirmed, ledger["s5"].blocked_by) == (True, ("s3",))


def test_steps_computed_from_a_replaced_body_are_stale_until_done_again():
    ledger = ledger_of(("page", BAD), ("price", ["page"]), ("page", BAD), ("total", ["price", "page"]))
    assert (ledger.stale(), ledger["total"].blocked_by) == ([], ("page",))
    assert ledger.fetched("page", GOOD) == Fact("page", "OK", None, True, ())
    assert (ledger.stale(), ledger["total"].confirmed, ledger["total"].stale) == (["price", "total"], True, True)
    assert ledger.derive("total", ["price"]).stale
    assert not ledger.derive("price", ["page"]).stale
    assert ledger.stale() == ["total"]
    ledger.derive("total", ["price"])
    assert ledger.stale() == []


def test_a_step_that_was_never_recorded_confirms_nothing_until_it_is():
    ledger = Ledger()
    assert ledger.derive("s2", ["s1"]) == Fact("s2", "UNJUDGED", "s1", False, ("s1",))
    assert "s1" not in ledger
    with pytest.raises(KeyError):
        ledger["s1"]
    ledger.fetched("s1", GOOD)
    assert ledger["s2"] == Fact("s2", "OK", None, True, ())


def test_a_running_total_keeps_what_went_into_it():
    ledger = ledger_of(("bad", BAD), ("good", GOOD), ("sum", ["bad"]))
    assert ledger.derive("sum", ["sum", "good"]) == Fact("sum", "EMPTY_SHELL", "bad", False, ("bad",))
    assert ledger.derive("sum", ["good"]).confirmed


def test_a_cycle_is_no_evidence():
    ledger = ledger_of(("a", ["b"]), ("b", ["a"]), ("c", ["a"]), ("self", ["self"]))
    assert [(ledger[step].verdict, ledger[step].confirmed) for step in ledger] == [("UNJUDGED", False)] * 4


def test_a_long_ledger_can_be_listed_and_pickled():
    ledger = ledger_of(("0", BAD), *((str(step), [str(step - 1)]) for step in range(1, 3000)))
    copy = pickle.loads(pickle.dumps(ledger))
    assert (list(copy), len(copy), "7" in copy) == ([str(step) for step in range(3000)], 3000, True)
    copy.fetched("0", GOOD)
    assert (copy["2999"].confirmed, ledger["2999"].confirmed) == (True, False)
    assert Ledger()


def test_many_bad_fetches_are_all_named_in_linear_memory():
    sizes = []
    for links in (150, 600):
        tracemalloc.start()
        ledger = ledger_of(("d0", []))
        for link in range(1, links):
            ledger.fetched(f"f{link}", BAD)
            ledger.derive(f"d{link}", [f"d{link - 1}", f"f{link}"])
        sizes.append(tracemalloc.get_traced_memory()[0])
        tracemalloc.stop()
    assert sizes[1] < 6 * sizes[0]
    assert ledger["d599"].blocked_by == tuple(f"f{link}" for link in range(1, 600))
    ledger.fetched("f1", GOOD)
    assert len(ledger.stale()) == 599


def random_steps(seed):
    """Few names, so that refetches, running totals, missing steps and cycles are all common."""
    random = Random(seed)
    names = "abcdefgh"[: random.randint(2, 8)]
    for _ in range(random.randint(1, 14)):
        fetch = random.choice(["good", "good", *BODIES])
        yield random.choice(names), fetch if random.random() < 0.5 else random.sample(names, random.randint(0, 2))


@pytest.mark.parametrize("logged_by", ["hand", "save"])
def test_a_ledger_agrees_with_a_scan_of_the_same_steps(scan, logged_by):
    ledgers, records = {}, []
    for run_id in map(str, range(300)):
        steps = list(random_steps(run_id))
        ledger = ledgers[run_id] = ledger_of(*((name, RESULTS.get(str(what), what)) for name, what in steps))
        ledger.save("saved.jsonl", run_id)
        for number, (name, what) in enumerate(steps):
            step = {"run_id": run_id, "step_id": name, "ts": 1_800_000_000 + number, "depends_on": []}
            if isinstance(what, list):
                records.append(step | {"kind": "think", "depends_on": what})
            else:
                records.append(step | {"url": f"https://site.example/{run_id}/{number}", "body": BODIES[what]})
    audit = scan(records) if logged_by == "hand" else fetchaudit.scan("saved.jsonl")
    rows = audit.steps.sort("run_id", "order").collect().to_dicts()
    latest = {(row["run_id"], row["step_id"].split("~")[0]): row for row in rows}
    assert set(latest) == {(run_id, step) for run_id, ledger in ledgers.items() for step in ledger}
    seen = set()
    for (run_id, step), row in latest.items():
        ledger = ledgers[run_id]
        fact = ledger[step]
        seen.add((fact.verdict, fact.stale))
        assert fact.stale == (step in ledger.stale())
        if fact.stale:
            # A scan shows what the step was computed from, whatever was fetched later.
            assert row["quarantine"] in ("blocked", "unknown")
        elif fact.verdict == "UNJUDGED":
            assert row["quarantine"] == "unknown" or rests_on_a_cycle(run_id)
            assert row["state"] == "clean"
        else:
            assert row["quarantine"] in (("confirmed",) if fact.confirmed else ("blocked", "quarantined"))
            assert fact.source_step == (row["source_step"] and row["source_step"].split("~")[0])
    assert seen >= {(verdict, stale) for verdict in ("OK", "BLOCKED", "UNJUDGED") for stale in (False, True)}


def rests_on_a_cycle(run_id):
    steps = list(random_steps(run_id))

    def place(name, before):
        places = [number for number, (other, _) in enumerate(steps) if other == name]
        return max((number for number in places if number < before), default=min(places, default=None))

    def loops(path):
        what = steps[path[-1]][1]
        parents = {place(name, path[-1]) for name in what} - {None} if isinstance(what, list) else ()
        return any(parent in path or loops([*path, parent]) for parent in parents)

    return any(loops([number]) for number in range(len(steps)))


def test_saving_again_adds_only_what_is_new_and_no_secret():
    url = "https://site.example/page?api_key=Zq7xS3cr3tV4lu3"
    ledger = ledger_of((url, Gate().check("", url)))
    ledger.save("steps.jsonl")
    ledger.derive("answer", [url])
    ledger.save("steps.jsonl")
    audit = fetchaudit.scan("steps.jsonl")
    assert (only(audit.runs)["steps"], only(audit.runs)["answer_state"]) == (2, "poisoned")
    assert column(audit.verdicts, "verdict") == ["EMPTY_SHELL"]
    assert "S3cr3t" not in Path("steps.jsonl").read_text()
    with pytest.raises(AuditError, match="directory"):
        ledger.save(".")


def test_a_fact_stands_for_its_step():
    ledger = Ledger()
    price = ledger.fetched("price", Gate().check('{"price": 4}'))
    assert ledger.derive("total", [price]).confirmed
    assert ledger.derive("tax", price).confirmed


def test_easy_mistakes_are_named():
    with pytest.raises(TypeError, match=r"Result of Gate\.check"):
        Ledger().fetched("price", "the body")
    with pytest.raises(TypeError, match="config is the path"):
        Gate(config={"off": ["empty"]})
    with pytest.warns(RuntimeWarning, match="the body goes first"):
        Gate().check("https://shop.example/p", "<title>Just a moment...</title>")


def test_a_fact_keeps_what_blocked_it_when_it_was_made():
    gate, ledger = Gate(), Ledger()
    ledger.fetched("a", gate.check(""))
    fact = ledger.derive("sum", ["a", "b"])
    for step in "ab":
        ledger.fetched(step, gate.check('{"price": 41.9}'))
    assert (pickle.loads(pickle.dumps(fact)).blocked_by, ledger["sum"].blocked_by) == (("a", "b"), ())


def test_a_step_of_a_long_chain_does_not_walk_the_chain(monkeypatch):
    bad, ledger = Gate().check(""), Ledger()
    for number in range(500):
        ledger.fetched(f"f{number}", bad)
        ledger.derive("sum", [f"f{number}", *["sum"] * bool(number)])
    visited = []
    monkeypatch.setattr(Lineage, "_is_settled", lambda self, entry: visited.append(entry) or entry.is_settled)
    assert (ledger.derive("last", "sum").source_step, len(visited)) == ("f0", 2)
