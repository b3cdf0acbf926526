"""Draws the steps below a fetch as a tree that stays short: each step once, chains flat, side branches counted."""

from collections import deque
from collections.abc import Mapping
from itertools import pairwise

from rich.console import Group, RenderableType
from rich.text import Text
from rich.tree import Tree

from fetchaudit.model.enums import StepKind, Verdict
from fetchaudit.model.graph import reached
from fetchaudit.render.steps import SIGNS, step_standing
from fetchaudit.render.terminal.text import STYLES, indented, label, one_line, plain
from fetchaudit.render.text import count, printable, short_url, shorten
from fetchaudit.views.dag import Dag
from fetchaudit.views.rows import Node

_DEEPEST = 8
_NAME_CHARS = 20


class Forest:
    def __init__(self, dag: Dag, children: Mapping[Node, list[Node]], *, most: int | None, is_harm: bool) -> None:
        """`most` limits both the branches of a step and the length of a chain."""
        self._dag, self._children, self._most, self._is_harm = dag, children, most, is_harm
        self._drawn: set[Node] = set()
        self._below: dict[Node, list[Node]] = {}

    def tree(self, root: Node) -> Tree:
        self._span(root)
        step, is_hot = self._dag.steps[root], root in self._dag.to_answer
        lines: list[RenderableType] = [self._title(root)]
        if step.is_unusable:
            lines.append(indented(plain(step.reason, "dim")))
        tree = Tree(Group(*lines), guide_style=("bold red" if is_hot else "red") if self._is_harm else "green")
        self._grow(tree, root, 0)
        return tree

    def _span(self, root: Node) -> None:
        """Breadth first, so that the path to the answer is the shortest."""
        self._below, seen, queue = {}, {root}, deque([root])
        while queue:
            node = queue.popleft()
            self._below[node] = [child for child in self._children.get(node, ()) if child not in seen]
            seen.update(self._below[node])
            queue += (child for child in self._below[node] if child not in self._drawn)

    def _grow(self, tree: Tree, node: Node, depth: int) -> None:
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
            # An invented value is laid to several failures, with the same words for each.
            if not edge.is_declared and not (is_repeat and edge.kind == "unsourced_value"):
                evidence = plain(edge.evidence, "italic" if self._is_harm else "dim")
                lines.append(indented(evidence if self._is_harm else one_line(evidence), 4 if number else 2))
            self._drawn.add(child)
        return Group(*lines)

    def _title(self, node: Node, *, is_repeat: bool = False) -> Text:
        step, is_hot = self._dag.steps[node], self._is_harm and node in self._dag.to_answer
        name = Text(shorten(self._dag.name(node), _NAME_CHARS), "bold" if is_hot else "")
        if step.is_fetch:
            verdict = step.verdict or Verdict.UNJUDGED
            mark = "✗" if step.is_unusable else "✓" if verdict == Verdict.OK else "○"
            recovered = ("  recovered later" if step.recovered else "", "green")
            return one_line(
                (f"{mark} ", STYLES[verdict]), name, " ", label(verdict), recovered, f"  {short_url(step.url)}"
            )
        kind = (
            ("ANSWER", "bold reverse")
            if step.is_answer and step.kind != StepKind.WRITE
            else plain(step.tool or step.kind)
        )
        has_quote = not self._dag.run.declared and self._is_harm and not step.is_answer
        text = "(above)" if is_repeat else "" if has_quote else printable(step.excerpt)
        mark, standing = SIGNS.get(step.state, SIGNS["other"]), step_standing(step, has_unread=self._dag.has_unread)
        return one_line((f"{mark} ", STYLES[step.state]), name, " ", kind, " ", label(standing), (f"  {text}", "dim"))
