"""One run: what it was asked, what went wrong, what still stands and what to do."""

from collections.abc import Iterator
from textwrap import shorten as shorten_words

from rich.console import RenderableType
from rich.text import Text

from fetchaudit.model.enums import State
from fetchaudit.render.steps import HOW_TO_LOG, SIGNS, answer_meaning, answer_standing, sign_names
from fetchaudit.render.terminal.text import STYLES, facts, heading, indented, label, one_line, plain
from fetchaudit.render.terminal.tree import Forest
from fetchaudit.render.text import count, period, printable, short_url
from fetchaudit.views.refetch import advice
from fetchaudit.views.rows import Node, StepRow
from fetchaudit.views.run import RunView

_MOST = 4
_MOST_HARMFUL = 6
_MOST_SOUND = 3
_MOST_NAMES = 8
_STRIP_LINES = 3
_LABEL_WIDTH = 10
_SIGN_STYLES = STYLES | {"other": "dim", "good": "green", "unusable": "bold red"}


def draw_run(view: RunView, width: int, *, in_full: bool) -> Iterator[RenderableType]:
    dag, most = view.dag, None if in_full else _MOST
    yield Text.assemble(("Run ", "bold"), plain(dag.run.run_id, "bold"))
    yield facts(_facts(view, width - _LABEL_WIDTH))
    edges = "edges as the log declares them" if dag.run.declared else "edges inferred from the text"
    harm = Forest(dag, dag.harm, most=most, is_harm=True)
    yield from _section("What was built on bad fetches", edges, harm, view.harmful, most and _MOST_HARMFUL)
    yield from _section("Bad fetches with no sign of use", "", harm, view.harmless, most)
    yield from _unread(view, most)
    sound = Forest(dag, dag.sound, most=most and _MOST_SOUND, is_harm=False)
    yield from _section("What still stands", "", sound, view.sound_sources, most and _MOST_SOUND)
    if dag.bad:
        yield from _replay(view, most and _MOST_NAMES)
        yield from _refetch(view.to_refetch, most)


def _facts(view: RunView, width: int) -> Iterator[tuple[str, Text]]:
    run, answer = view.dag.run, view.answer
    totals = [count(run.steps, "step"), f"{count(run.fetches, 'fetch')}, {run.unusable:,} unusable"]
    totals += [f"{run.unjudged:,} unjudged"] * bool(run.unjudged)
    totals += [f"{len(view.unread):,} unread"] * bool(view.unread)
    totals += [period(run.start, run.end)] * bool(run.start)
    yield "Log", plain(run.source, "dim")
    if run.parent_run_id:
        yield "Parent", plain(run.parent_run_id)
    if run.problem:
        yield "Problem", plain(run.problem, "yellow")
    yield "Steps", Text(" · ".join(totals))
    yield "", _strip(view.dag.own, width)
    yield (
        "",
        Text(f"✓ good fetch  ✗ bad fetch  ● poisoned  ? suspect  {'! unread  ' * bool(view.unread)}· other", "dim"),
    )
    if view.task:
        yield "Task", _two_lines(view.task, width)
    if answer is None:
        yield "Answer", Text("the run has none", "dim")
        return
    yield "Answer", _two_lines(answer.excerpt, width, "bold")
    standing = answer_standing(answer.state, has_unread=view.dag.has_unread)
    yield "", Text.assemble(label(standing), f": {answer_meaning(answer.state, len(view.unread))}")
    if run.disclosed is not None and answer.state != State.CLEAN:
        yield "", Text("It mentions a failure." if run.disclosed else "It does not mention any failure.")


def _two_lines(text: str | None, width: int, style: str = "") -> Text:
    return Text(shorten_words(printable(text), max(1, 2 * width - _LABEL_WIDTH), placeholder="…"), style)


def _strip(steps: list[StepRow], width: int) -> Text:
    return Text.assemble(*((SIGNS[name], _SIGN_STYLES[name]) for name in sign_names(steps, _STRIP_LINES * width)))


def _section(title: str, note: str, forest: Forest, roots: list[Node], most: int | None) -> Iterator[RenderableType]:
    if roots:
        yield heading(title, note)
        yield from (indented(forest.tree(root)) for root in roots[:most])
        if rest := roots[most:] if most else []:
            yield Text(f"  … and {len(rest):,} more; --all shows them", "dim")


def _unread(view: RunView, most: int | None) -> Iterator[RenderableType]:
    if not view.unread:
        return
    yield heading("Calls that could not be read", _so_many_of(most, len(view.unread)))
    for step in view.unread[:most]:
        call = f"{view.dag.name(step.node)} {step.tool or step.kind}"
        yield indented(one_line(("! ", "yellow"), plain(call), plain(f"  {short_url(step.url)}", "dim")))
        yield indented(plain(step.unread), 4)
    yield indented(Text(HOW_TO_LOG, "dim"))


def _so_many_of(most: int | None, total: int) -> str:
    return f"{most} of {total:,}" if most and total > most else ""


def _replay(view: RunView, most_names: int | None) -> Iterator[RenderableType]:
    replay = view.replay
    names = [step.step_id for step in replay.blocked[:most_names]]
    names += ["…"] * (len(replay.blocked) > len(names))
    costs = [f"{count(replay.quarantined, 'fetch')} quarantined"]
    costs += [f"{count(len(replay.blocked), 'step')} blocked ({', '.join(names)})"] * bool(replay.blocked)
    costs += [f"{count(replay.unconfirmed, 'step')} unconfirmed"] * bool(replay.unconfirmed)
    withheld = count(replay.answers_withheld, "answer") if replay.answers_withheld else "no answer"
    yield heading("With quarantine")
    yield indented(plain(", ".join(costs)))
    yield indented(Text(f"{replay.confirmed:,} of {count(len(view.dag.own), 'step')} survive, {withheld} withheld"))


def _refetch(steps: list[StepRow], most: int | None) -> Iterator[RenderableType]:
    if steps:
        yield heading("Refetch", _so_many_of(most, len(steps)))
    for step in steps[:most]:
        effect = f"; unblocks {count(step.blast_radius, 'step')}" if step.blast_radius else ""
        hint = f"  try: {advice(step.verdict, step.rule, step.status)}{effect}"
        yield Text.assemble("  ", plain(step.url), (hint, "dim"))
