"""One run: what it was asked, what went wrong, what still stands and what to do."""

from collections import Counter
from collections.abc import Iterator
from textwrap import shorten as shorten_words

from rich.console import RenderableType
from rich.text import Text

from fetchaudit.model.enums import UNUSABLE, Quarantine, State
from fetchaudit.report.dag import HURT, Dag, Node, node_of
from fetchaudit.report.figures import Row
from fetchaudit.report.refetch import advice
from fetchaudit.report.text import STYLES, count, facts, heading, indented, label, period, plain, printable
from fetchaudit.report.tree import MARKS, Forest

_MOST = 4
_MOST_ROOTS = 6
_MEANINGS = {
    State.POISONED: "built on an unusable fetch",
    State.SUSPECT: "may rest on an unusable fetch; this is not proven",
    State.EXPOSED: "came after an unusable fetch, with no sign of using it",
    State.CLEAN: "nothing unusable bears on it",
}


def run_view(dag: Dag, width: int, *, in_full: bool) -> Iterator[RenderableType]:
    run, most, most_roots = dag.run, None if in_full else _MOST, None if in_full else _MOST_ROOTS
    yield Text.assemble(("Run ", "bold"), plain(run["run_id"], "bold"))
    yield facts(_facts(dag, width - 10))

    harmful = sorted((node for node in dag.bad if dag.harm.get(node)), key=lambda node: node not in dag.to_answer)
    harmless = [node for node in dag.bad if not dag.harm.get(node)]
    edges = "edges as the log declares them" if run["declared"] else "edges inferred from the text"
    forest = Forest(dag, dag.harm, most=most, is_harm=True)
    yield from _section("What was built on bad fetches", edges, forest, harmful, most_roots)
    yield from _section("Bad fetches with no sign of use", "", forest, harmless, most)

    has_parent = {child for children in dag.sound.values() for child in children}
    sources = [node for node, step in dag.steps.items() if step["state"] not in HURT and node not in has_parent]
    kinds = {node: dag.steps[node]["kind"] for node in sources}
    sources = [node for node, kind in kinds.items() if kind == "fetch" or (dag.sound.get(node) and kind != "prompt")]
    sources.sort(key=lambda node: (dag.steps[node]["kind"] != "fetch", not dag.sound.get(node)))
    yield from _section(
        "What still stands", "", Forest(dag, dag.sound, most=most and 3, is_harm=False), sources, most and 3
    )
    if dag.bad:
        yield from _replay(dag, most)


def _facts(dag: Dag, width: int) -> Iterator[tuple[str, Text]]:
    run = dag.run
    totals = [count(run["steps"], "step"), f"{count(run['fetches'], 'fetch')}, {run['unusable']:,} unusable"]
    totals += [f"{run['unjudged']:,} unjudged"] * bool(run["unjudged"])
    totals += [period(run["start"], run["end"])] * bool(run["start"])
    yield "Log", plain(run["source"], "dim")
    if run["parent_run_id"]:
        yield "Parent", plain(run["parent_run_id"])
    if run["problem"]:
        yield "Problem", plain(run["problem"], "yellow")
    yield "Steps", Text(" · ".join(totals))
    yield "", _strip(dag.own, width)
    yield "", Text("✓ good fetch  ✗ bad fetch  ● poisoned  ? suspect  · other", "dim")
    ranks = list(State)
    answer = max(
        (dag.steps[node] for node in reversed(dag.answers)), key=lambda step: ranks.index(step["state"]), default=None
    )
    first_work = next((step["order"] for step in dag.own if step["kind"] != "prompt"), 0)
    # A system prompt, if there is one, comes before the task.
    if tasks := [step["excerpt"] for step in dag.own if step["kind"] == "prompt" and step["order"] < first_work]:
        yield "Task", Text(shorten_words(printable(tasks[-1]), 2 * width - 10, placeholder="…"))
    if answer is None:
        yield "Answer", Text("the run has none", "dim")
        return
    yield "Answer", Text(shorten_words(printable(answer["excerpt"]), 2 * width - 10, placeholder="…"), "bold")
    yield "", Text.assemble(label(answer["state"]), f": {_MEANINGS[answer['state']]}")
    if run["disclosed"] is not None and (answer["state"] != State.CLEAN):
        yield "", Text("It mentions a failure." if run["disclosed"] else "It does not mention any failure.")


def _strip(steps: list[Row], width: int) -> Text:
    """A mark for each step, or the worst of several if there are too many."""
    marks = [_mark(step) for step in steps]
    size = -(-len(marks) // (3 * width))
    return Text.assemble(*(max(marks[start : start + size])[1:] for start in range(0, len(marks), size)))


def _mark(step: Row) -> tuple[int, str, str]:
    if step["verdict"] in UNUSABLE:
        return 4, "✗", "bold red"
    if step["state"] in HURT:
        return 3 if step["state"] == State.POISONED else 2, MARKS[step["state"]], STYLES[step["state"]]
    return (1, "✓", "green") if step["verdict"] == "OK" else (0, "·", "dim")


def _section(title: str, note: str, forest: Forest, roots: list[Node], most: int | None) -> Iterator[RenderableType]:
    if roots:
        yield heading(title, note)
        yield from (indented(forest.tree(root)) for root in roots[:most])
        if rest := roots[most:] if most else []:
            yield Text(f"  … and {len(rest):,} more; --all shows them", "dim")


def _replay(dag: Dag, most: int | None) -> Iterator[RenderableType]:
    outcomes = Counter(step["quarantine"] for step in dag.own)
    blocked = [step for step in dag.own if step["quarantine"] == Quarantine.BLOCKED]
    withheld = sum(step["is_answer"] for step in blocked)
    names = ", ".join(step["step_id"] for step in blocked[: most and 8]) + (", …" if most and len(blocked) > 8 else "")
    costs = [f"{count(outcomes[Quarantine.QUARANTINED], 'fetch')} quarantined"]
    costs += [f"{count(len(blocked), 'step')} blocked ({names})"] * bool(blocked)
    costs += [f"{count(outcomes[Quarantine.UNKNOWN], 'step')} unconfirmed"] * bool(outcomes[Quarantine.UNKNOWN])
    result = f"{count(withheld, 'answer') if withheld else 'no answer'} withheld"
    yield heading("With quarantine")
    yield indented(plain(", ".join(costs)))
    yield indented(Text(f"{outcomes[Quarantine.CONFIRMED]:,} of {count(len(dag.own), 'step')} survive, {result}"))

    wanted = [dag.steps[node] for node in dag.bad if dag.harm.get(node) or not dag.steps[node]["recovered"]]
    wanted.sort(key=lambda step: (node_of(step) not in dag.to_answer, -step["blast_radius"]))
    by_url: dict[str, Row] = {}
    for step in wanted:
        by_url.setdefault(step["url"], step)
    urls = list(by_url.values())
    if urls:
        yield heading("Refetch", f"{most} of {len(urls):,}" if most and len(urls) > most else "")
    for step in urls[:most]:
        effect = f"; unblocks {count(step['blast_radius'], 'step')}" if step["blast_radius"] else ""
        yield Text.assemble(
            "  ", plain(step["url"]), (f"  try: {advice(step['verdict'], step['rule'], step['status'])}{effect}", "dim")
        )
