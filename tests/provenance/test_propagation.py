from hypothesis import given
from hypothesis import strategies as st
from logs import fetch, only, run

from fetchaudit import Gate, Ledger
from scripts.synthetic import runs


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
