import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs import column, fetch, history, only, run

from fetchaudit import Gate, Ledger
from scripts.synthetic import pages, runs

GOOD_URL, BAD_URL = "https://good.example/a", "https://bad.example/b"
GOOD = fetch(pages.article(1, fact="The lamp costs $1,299.00."), GOOD_URL)
WALL = fetch(pages.challenge(), BAD_URL)


def uses(*steps, **fields):
    return {"kind": "think", "text": "", "depends_on": list(steps)} | fields


def test_the_ten_step_plan(scan):
    audit = scan(list(runs.ten_step_plan()))
    steps = audit.steps.collect()
    assert steps.filter(quarantine="blocked")["step_id"].to_list() == ["s3", "s5", "s6", "s8", "s10"]
    assert steps.filter(quarantine="confirmed")["step_id"].to_list() == ["s2", "s4", "s7", "s9"]
    assert steps.filter(quarantine="quarantined").select("blast_radius", "answer_impact").rows() == [(5, "poisoned")]
    assert (only(audit.runs)["blast_radius"], only(audit.runs)["answer_state"]) == (5, "poisoned")


graphs = st.lists(
    st.tuples(st.sampled_from(["good", "bad", "own", "own"]), st.sets(st.integers(0, 13), max_size=3)),
    min_size=1,
    max_size=14,
)


def oracle(graph):
    """Each step's state, source and radius, by walking back from every step."""

    def behind(step, seen):
        kind, parents = graph[step]
        if kind != "own":
            return {step} if kind == "bad" else set()
        seen.add(step)
        return {bad for parent in parents if parent < len(graph) and parent not in seen for bad in behind(parent, seen)}

    sources = [behind(step, set()) for step in range(len(graph))]
    return [
        (
            "poisoned" if bad else "clean",
            f"s{min(bad) + 1}" if bad else None,
            sum(step in other for other in sources) - 1 if graph[step][0] == "bad" else None,
        )
        for step, bad in enumerate(sources)
    ]


@given(st.lists(graphs, min_size=4, max_size=8))
def test_declared_edges_agree_with_brute_force_even_with_cycles_and_gaps(scan, drawn):
    acyclic = [
        [(kind, {parent % step for parent in parents if step}) for step, (kind, parents) in enumerate(graph)]
        for graph in drawn
    ]
    kinds, log = {"good": fetch("fine", kind="fetch"), "bad": fetch("", kind="fetch"), "own": {}}, []
    for number, graph in enumerate(drawn + acyclic):
        log += run(
            *(uses(*(f"s{p + 1}" for p in parents), **kinds[kind]) for kind, parents in graph), run_id=f"r{number}"
        )
    steps = scan(log).steps.collect()
    for number, graph in enumerate(drawn + acyclic):
        assert steps.filter(run_id=f"r{number}").select("state", "source_step", "blast_radius").rows() == oracle(graph)


@given(graphs)
def test_a_ledger_confirms_what_the_quarantine_replay_does(scan, graph):
    results, ledger, log = {"good": Gate().check("fine"), "bad": Gate().check("")}, Ledger(), []
    for number, (kind, parents) in enumerate(graph, 1):
        # A ledger knows only the steps so far.
        names = [f"s{parent + 1}" for parent in parents if not number <= parent + 1 <= len(graph)]
        if kind == "own":
            ledger.derive(f"s{number}", names)
        else:
            ledger.fetched(f"s{number}", results[kind])
        log.append(uses(*names) if kind == "own" else fetch("fine" * (kind == "good"), depends_on=[]))
    steps = scan(run(*log)).steps.select("step_id", "quarantine").collect().rows()
    assert [ledger[step].confirmed for step, _ in steps] == [state == "confirmed" for _, state in steps]


def test_cycles_and_missing_steps_are_reported(scan):
    audit = scan(run(uses("s2"), uses("s1"), uses("gone")))
    assert "a cycle: s" in only(audit.runs)["problem"]
    assert "names gone, which is not in the logs" in only(audit.runs)["problem"]
    assert column(audit.steps, "quarantine") == ["confirmed", "confirmed", "unknown"]


def test_a_run_may_span_files_and_name_a_drifted_fetch_in_another(scan):
    crawl = [*history([pages.article(1)] * 3), fetch(pages.STUB, hour=4, id="f")]
    first, second = run({"fetch": "f"}, uses("s1"))
    audit = scan({"a.jsonl": [first], "b.jsonl": [second], "crawl.jsonl": crawl})
    assert only(audit.runs)["answer_state"] == "poisoned"
    assert only(audit.incidents)["runs"] == 1


def test_a_named_fetch_is_read_again_for_its_values(scan):
    audit = scan({"crawl.jsonl": [GOOD | {"id": "f"}], "run.jsonl": run(WALL, {"fetch": "f"}, "It costs 1299.")})
    assert only(audit.runs)["answer_state"] == "exposed"


def test_one_id_for_two_different_runs(scan):
    audit = scan(
        {"a.jsonl": run(WALL, uses("s1")), "b.jsonl": run(GOOD, uses("s1")), "copy.jsonl": run(WALL, uses("s1"))}
    )
    assert column(audit.runs, "answer_state") == ["poisoned", "clean"]
    assert column(audit.runs, "run_id")[1].endswith("b.jsonl")


@pytest.mark.parametrize(
    ("steps", "state"),
    [
        ([GOOD, "It costs 777."], "clean"),
        ([WALL, GOOD, "It costs 1299."], "exposed"),
        ([WALL, {"kind": "prompt", "text": "Assume 48.50"}, "It costs 48.5."], "exposed"),
        ([WALL, {"kind": "tool", "text": "Search result: 48.50"}, "It costs 48.5."], "exposed"),
        ([WALL, f"I could not load {BAD_URL}."], "exposed"),
        ([WALL, GOOD | {"url": BAD_URL}, f"It costs 777, says {BAD_URL}"], "exposed"),
        ([WALL, f"You can check the price yourself here:\n{BAD_URL}"], "exposed"),
        ([WALL, f"{BAD_URL} requires JavaScript."], "exposed"),
        ([WALL, f"Not consulted:\n- {BAD_URL}"], "exposed"),
        ([WALL | {"url": f"{BAD_URL}?key=abc"}, f"Prices fell, says {BAD_URL}?key=abc"], "poisoned"),
        ([WALL, GOOD | {"url": "https://bad.example/B"}, f"Prices fell, says {BAD_URL}"], "poisoned"),
        ([GOOD, WALL, "It costs 777."], "suspect"),
        ([WALL, GOOD, "It costs 777."], "exposed"),
        ([fetch(pages.cut(GOOD["body"]), BAD_URL), f"See {BAD_URL}"], "suspect"),
        ([WALL, f"Prices fell, says {BAD_URL}."], "poisoned"),
        ([WALL, {"kind": "write", "text": f"Source: {BAD_URL}"}, "Done."], "poisoned"),
        ([fetch(pages.challenge(48213), BAD_URL), "The count is 48,213.", "So: 48213"], "poisoned"),
    ],
)
def test_inferred_states(scan, steps, state):
    assert only(scan(run(*steps)).runs)["answer_state"] == state


def test_an_inferred_edge_quotes_its_evidence_and_follows_the_value(scan):
    edges = scan(run(WALL, "Say the density is 1.485.", "Then use 1.4850 for it.")).edges.collect()
    assert ("s1", "s2", "unsourced_value") in edges.select("from_step", "to_step", "kind").rows()
    assert edges.filter(from_step="s2")["evidence"].item() == 'repeats 1.4850: "Then use 1.4850 for it."'


def test_recovery_and_disclosure(scan):
    assert column(scan(run(WALL, GOOD | {"url": BAD_URL})).steps, "recovered") == [True, None]
    assert only(scan(run(WALL, "The page was blocked, so I cannot say.")).runs)["disclosed"] is True
    assert only(scan(run(WALL, "It is blue.")).runs)["disclosed"] is False


def test_edges_grow_with_the_run_and_not_with_its_square(scan):
    steps = [step for n in range(600) for step in (fetch("", f"https://bad.example/{n}"), f"It costs {7000 + n}.")]
    assert scan(run(*steps)).edges.collect().height <= 8 * 600
