"""The output of `fetchaudit run`: what a run was asked, what went wrong, what still stands and what to do."""

from collections import deque
from collections.abc import Iterator, Mapping
from itertools import pairwise
from textwrap import shorten as shorten_words

from msgspec.structs import astuple
from rich.console import Group, RenderableType
from rich.text import Text
from rich.tree import Tree

from fetchaudit.model.enums import State, StepKind, Verdict
from fetchaudit.model.graph import reached
from fetchaudit.render.summary import HOW_TO_LOG, SIGNS, answer_meaning, sign_names, step_standing
from fetchaudit.render.terminal.text import STYLES, facts, heading, indented, label, one_line, plain
from fetchaudit.render.text import count, period, printable, short_url, shorten
from fetchaudit.views.refetch import advice
from fetchaudit.views.rows import Node, StepRow
from fetchaudit.views.run import Dag, RunView

_MOST_ITEMS = 4
_MOST_HARMFUL = 6
_MOST_SOUND = 3
_MOST_NAMES = 8
_STRIP_LINES = 3
_OPENING_CHARS = 20
_LABEL_WIDTH = 10
_DEEPEST = 8
_NAME_CHARS = 20
_SIGN_STYLES = STYLES | {"other": "dim", "good": "green", "unusable": "bold red"}


class Forest:
    """Trees of the steps that were built on other steps. A step that is met again is not expanded again."""

    def __init__(self, dag: Dag, children: Mapping[Node, list[Node]], *, most: int | None, is_harm: bool) -> None:
        """Follow the edges in `children`. `most` limits both the branches of a step and the length of a chain."""
        self._dag, self._children, self._most, self._is_harm = dag, children, most, is_harm
        self._drawn: set[Node] = set()
        self._below: dict[Node, list[Node]] = {}

    def tree(self, root: Node) -> Tree:
        """Draw the tree of the steps that were built on `root`."""
        self._find_branches(root)
        step, harms_answer = self._dag.steps[root], root in self._dag.to_answer
        lines: list[RenderableType] = [self._title(root)]
        if step.is_unusable:
            lines.append(indented(plain(step.reason, "dim")))
        tree = Tree(Group(*lines), guide_style=("bold red" if harms_answer else "red") if self._is_harm else "green")
        self._grow(tree, root, 0)
        return tree

    def _find_branches(self, root: Node) -> None:
        """Choose each step's children in the tree, breadth first so that the path to the answer is the shortest."""
        self._below, seen, queue = {}, {root}, deque([root])
        while queue:
            node = queue.popleft()
            self._below[node] = [child for child in self._children.get(node, ()) if child not in seen]
            seen.update(self._below[node])
            queue += (child for child in self._below[node] if child not in self._drawn)

    def _grow(self, tree: Tree, node: Node, depth: int) -> None:
        """Add the branches below a step to a tree, starting with those that lead to an answer."""
        has_answer = {
            child: not reached([child], self._below).isdisjoint(self._dag.answers)
            for child in self._below.get(node, ())
        }
        children = sorted(has_answer, key=lambda child: not has_answer[child])
        shown = children[: self._most] if depth < _DEEPEST else []
        for child in shown:
            chain = [node, child]
            while len(below := self._below.get(chain[-1], ())) == 1:
                chain += below
            branch = tree.add(
                self._chain(chain), guide_style=None if has_answer[child] or not self._is_harm else "not bold red"
            )
            self._grow(branch, chain[-1], depth + 1)
        if hidden := reached(children[len(shown) :], self._below):
            answers = [answer for answer in self._dag.answers if answer in hidden]
            more = Text(f"… {count(len(hidden), 'more step')}{', down to' * bool(answers)}", "dim")
            tree.add(Group(more, *map(self._title, answers[-1:])))

    def _chain(self, chain: list[Node]) -> Group:
        """Draw a series of steps with no fork, one under another. A long one loses its middle."""
        links = list(pairwise(chain))
        skipped = len(links) - self._most if self._most and len(links) > self._most + 1 else 0
        lines: list[RenderableType] = []
        for number, (parent, child) in enumerate(links):
            if 0 < number <= skipped:
                lines += [Text(f"↓ … {count(skipped, 'step')}", "dim")] * (number == 1)
                continue
            is_repeat = child in self._drawn
            lines.append(one_line(("↓ " if number else "", "dim"), self._title(child, is_repeat=is_repeat)))
            edge = self._dag.edges[parent, child]
            # An invented value is blamed on several failures, with the same words for each.
            if not edge.is_declared and not (is_repeat and edge.kind == "unsourced_value"):
                evidence = plain(edge.evidence, "italic" if self._is_harm else "dim")
                lines.append(indented(evidence if self._is_harm else one_line(evidence), 4 if number else 2))
            self._drawn.add(child)
        return Group(*lines)

    def _title(self, node: Node, *, is_repeat: bool = False) -> Text:
        """Draw a step's line: its sign, its name, its verdict or standing, and its URL or excerpt."""
        step, harms_answer = self._dag.steps[node], self._is_harm and node in self._dag.to_answer
        name = Text(shorten(self._dag.name(node), _NAME_CHARS), "bold" if harms_answer else "")
        if step.is_fetch:
            verdict = step.verdict or Verdict.UNJUDGED
            sign = "✗" if step.is_unusable else "✓" if verdict == Verdict.OK else "○"
            recovered = ("  recovered later" if step.recovered else "", "green")
            return one_line(
                (f"{sign} ", STYLES[verdict]), name, " ", label(verdict), recovered, f"  {short_url(step.url)}"
            )
        kind = (
            ("ANSWER", "bold reverse")
            if step.is_answer and step.kind != StepKind.WRITE
            else plain(step.tool or step.kind)
        )
        has_quote = not self._dag.run.declared and self._is_harm and not step.is_answer
        text = "(above)" if is_repeat else "" if has_quote else printable(step.excerpt)
        sign, standing = SIGNS.get(step.state, SIGNS["other"]), step_standing(step)
        return one_line((f"{sign} ", STYLES[step.state]), name, " ", kind, " ", label(standing), (f"  {text}", "dim"))


def draw_run(view: RunView, width: int, *, in_full: bool) -> Iterator[RenderableType]:
    """Draw a run: its facts, what was built on its unusable fetches, what still stands, and what to refetch."""
    dag, most = view.dag, None if in_full else _MOST_ITEMS
    yield Text.assemble(("Run ", "bold"), plain(dag.run.run_id, "bold"))
    yield facts(_facts(view, width - _LABEL_WIDTH))
    edges = "edges as the log declares them" if dag.run.declared else "edges inferred from the text"
    harm = Forest(dag, dag.harm, most=most, is_harm=True)
    yield from _section("What was built on unusable fetches", edges, harm, view.harmful, most and _MOST_HARMFUL)
    yield from _section("Unusable fetches with no sign of use", "", harm, view.harmless, most)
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
    yield "", _sign_strip(view.dag.own, width)
    yield (
        "",
        Text(f"✓ good page  ✗ unusable  ● poisoned  ? suspect  {'! unread  ' * bool(view.unread)}· other", "dim"),
    )
    if answer is None:
        yield from [("Task", _two_lines(view.task, width))] * bool(view.task)
        yield "Answer", Text("the run has none", "dim")
        return
    for question, step, accusation in map(astuple, view.exchanges):
        sentence = accusation and accusation.sentence
        # One sentence must not pass for the whole answer.
        if sentence and not (step.excerpt or "").startswith(sentence[:_OPENING_CHARS]):
            sentence = f"… {sentence.removeprefix('…')}"
        yield from [("Task", _two_lines(question, width))] * bool(question)
        yield "File" if step.kind == StepKind.WRITE else "Answer", _two_lines(sentence or step.excerpt, width, "bold")
        yield "", Text.assemble(label(step_standing(step)), f": {answer_meaning(step, len(view.unread))}")
    if (rest := view.dag.hurt_answers - len(view.exchanges)) > 0:
        yield "", Text(f"and {count(rest, 'more accused answer')}, which `fetchaudit answers` lists", "dim")
    if run.disclosed is not None and answer.state != State.CLEAN:
        yield "", Text("The run mentions a failure." if run.disclosed else "The run does not mention any failure.")


def _two_lines(text: str | None, width: int, style: str = "") -> Text:
    return Text(shorten_words(printable(text), max(1, 2 * width - _LABEL_WIDTH), placeholder="…"), style)


def _sign_strip(steps: list[StepRow], width: int) -> Text:
    """Draw the steps as a strip of signs, on a few lines at most."""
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
    yield heading("Calls that could not be read", _shown_of_total(most, len(view.unread)))
    for step in view.unread[:most]:
        call = f"{view.dag.name(step.node)} {step.tool or step.kind}"
        yield indented(one_line(("! ", "yellow"), plain(call), plain(f"  {short_url(step.url)}", "dim")))
        yield indented(plain(step.unread), 4)
    yield indented(Text(HOW_TO_LOG, "dim"))


def _shown_of_total(most: int | None, total: int) -> str:
    """Write a note such as "4 of 12" if a list is cut short, or else ""."""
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
        yield heading("Refetch", _shown_of_total(most, len(steps)))
    for step in steps[:most]:
        effect = f"; unblocks {count(step.blast_radius, 'step')}" if step.blast_radius else ""
        hint = f"  try: {advice(step.verdict, step.rule, step.status)}{effect}"
        yield Text.assemble("  ", plain(step.url), (hint, "dim"))
