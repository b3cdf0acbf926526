"""Passes states down the edges: each step's state and quarantine, and each bad fetch's damage."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from heapq import heapify, heappop, heappush

import polars as pl

from fetchaudit.model.enums import GIVEN_KINDS, READING_KINDS, Quarantine, State
from fetchaudit.model.graph import reached
from fetchaudit.model.tables import COUNT, FLAG, IS_UNJUDGED_STEP, IS_UNUSABLE
from fetchaudit.provenance.edges import ROW, Carries

row, is_answer = pl.col("row"), pl.col("is_answer")
is_inferred = pl.col("depends_on").is_null()
is_bad = IS_UNUSABLE.fill_null(False)

Graph = Mapping[int, Sequence[int]]

# Roots are followed this many at a time, one bit each, which bounds the memory for a step.
_ROOTS_AT_ONCE = 8192


def with_states(steps: pl.DataFrame, edges: pl.DataFrame) -> pl.DataFrame:
    """Add each step's state and quarantine, and the damage of each unusable fetch."""
    # A fetch stands or falls by its own verdict, whatever led to it.
    edges = edges.filter(~pl.lit(steps["kind"].gather(edges["to_row"]).is_in(READING_KINDS)))
    unsure = [
        *steps.filter(IS_UNJUDGED_STEP)["row"],
        *edges.filter(pl.col("from_row").is_null())["to_row"],
        *_on_cycles(edges),
    ]
    troubled = steps.filter((is_bad | row.is_in(unsure)).any().over("family"))
    edges = edges.join(troubled.select(from_row=row), on="from_row", how="semi")
    strong, every = _graph(edges.filter(pl.col("carries") == Carries.POISON.value)), _graph(edges)
    poison = _follow(troubled, strong)
    suspicion = poison if (edges["carries"] == Carries.POISON.value).all() else _follow(troubled, every)
    steps = _with_exposure(
        steps.join(poison, on="row", how="left", maintain_order="left").join(
            suspicion.select(row, suspected_by="behind", suspects_answer="reaches_answer"),
            on="row",
            how="left",
            maintain_order="left",
        )
    )
    poisoned, suspect = pl.col("behind").is_not_null(), pl.col("suspected_by").is_not_null()
    answer_follows = (row.filter(is_answer & is_inferred).max().over("run_id") > row).fill_null(False)
    source = pl.coalesce("behind", "suspected_by")
    source_run, source_step = pl.col("run_id").gather(source), pl.col("step_id").gather(source)
    return steps.with_columns(
        state=_strongest(poisoned, suspect, pl.col("exposed")),
        source_step=pl.when(source_run == pl.col("run_id")).then(source_step).otherwise(source_run + ":" + source_step),
        _source_fetch=pl.col("fetch_id").gather(source),
        answer_impact=pl.when(is_bad & is_answer.any().over("run_id")).then(
            _strongest(pl.col("reaches_answer"), pl.col("suspects_answer"), answer_follows)
        ),
        quarantine=pl.when(is_bad)
        .then(pl.lit(Quarantine.QUARANTINED.value))
        .when(poisoned)
        .then(pl.lit(Quarantine.BLOCKED.value))
        .when(suspect | row.is_in(list(reached(unsure, every))))
        .then(pl.lit(Quarantine.UNKNOWN.value))
        .otherwise(pl.lit(Quarantine.CONFIRMED.value)),
    )


def _on_cycles(edges: pl.DataFrame) -> set[int]:
    """The steps that rest on themselves, and some of those that rest on such a step."""
    edges = edges.drop_nulls("from_row")
    backward = edges.filter(pl.col("from_row") >= pl.col("to_row"))["to_row"].to_list()
    children = _graph(edges) if backward else {}
    left = reached(backward, children)
    parents = Counter(child for step in left for child in children.get(step, ()))
    free = [step for step in left if not parents[step]]
    while free:
        left.remove(step := free.pop())
        parents.subtract(children.get(step, ()))
        free += {child for child in children.get(step, ()) if not parents[child]}
    return left


def _strongest(poisoned: pl.Expr, suspect: pl.Expr, exposed: pl.Expr) -> pl.Expr:
    states = ((poisoned, State.POISONED), (suspect, State.SUSPECT), (exposed, State.EXPOSED))
    return pl.coalesce(
        *(pl.when(holds).then(pl.lit(state.value)) for holds, state in states), pl.lit(State.CLEAN.value)
    )


def _with_exposure(steps: pl.DataFrame) -> pl.DataFrame:
    def after(trouble: pl.Expr) -> pl.Expr:
        return (trouble.cum_sum().over("run_id") > 0) & ~pl.col("kind").is_in(GIVEN_KINDS) & is_inferred

    exposed_runs = steps.filter(after(is_bad) & is_answer)["run_id"].implode()
    carried = pl.col("child_run_id").is_in(exposed_runs).fill_null(False)
    return steps.with_columns(exposed=carried | after(is_bad | carried))


def _graph(edges: pl.DataFrame) -> Graph:
    children = defaultdict(list)
    for parent, child in zip(edges["from_row"].to_list(), edges["to_row"].to_list(), strict=True):
        children[parent].append(child)
    return children


def _follow(steps: pl.DataFrame, children: Graph) -> pl.DataFrame:
    """The earliest bad fetch `behind` each step. For bad fetches also `blast_radius` and `reaches_answer`."""
    answers = dict(steps.filter(is_answer).select("row", "run_id").iter_rows())
    bad = steps.filter(is_bad)
    run_of = dict(bad.select("row", "run_id").iter_rows())
    earliest: dict[int, int] = {}
    damage: list[tuple[int, int, bool]] = []
    roots: Sequence[int]
    for (roots,) in bad.group_by("family").agg("row").select("row").iter_rows():
        for batch, behind in _spread(roots, children):
            in_answers: dict[str, int] = defaultdict(int)
            for step, mask in behind.items():
                earliest.setdefault(step, batch[_lowest_bit(mask)])
                if step in answers:
                    in_answers[answers[step]] |= mask
            for bit, (root, count) in enumerate(zip(batch, _count_bits(behind.values(), len(batch)), strict=True)):
                damage.append((root, count - 1, bool(in_answers[run_of[root]] >> bit & 1)))
    origins = pl.DataFrame([list(earliest), list(earliest.values())], {"row": ROW, "behind": ROW}, orient="col")
    totals = pl.DataFrame(damage, {"row": ROW, "blast_radius": COUNT, "reaches_answer": FLAG}, orient="row")
    return origins.join(totals, on="row", how="left")


def _spread(roots: Sequence[int], children: Graph) -> Iterator[tuple[Sequence[int], dict[int, int]]]:
    """For each batch of roots, a bit mask of those behind every step that they reach, the roots included."""
    for start in range(0, len(roots), _ROOTS_AT_ONCE):
        batch = roots[start : start + _ROOTS_AT_ONCE]
        behind = {root: 1 << bit for bit, root in enumerate(batch)}
        # In this order a step is done in one visit, unless it is on a cycle.
        rank = _ranks(batch, children)
        queue, waiting = [(rank[root], root) for root in batch], set(batch)
        heapify(queue)
        while queue:
            _, step = heappop(queue)
            waiting.remove(step)
            mask = behind[step]
            for child in children.get(step, ()):
                known = behind.get(child, 0)
                if (merged := known | mask if known else mask) != known:
                    behind[child] = merged
                    if child not in waiting:
                        waiting.add(child)
                        heappush(queue, (rank[child], child))
        yield batch, behind


def _ranks(roots: Sequence[int], children: Graph) -> dict[int, int]:
    """Reverse post-order: parents rank before their children."""
    ranks: dict[int, int] = {}
    seen: set[int] = set()
    stack = [(-1, iter(roots))]
    while stack:
        step, rest = stack[-1]
        child = next((child for child in rest if child not in seen), None)
        if child is None:
            ranks[step] = -len(ranks)
            stack.pop()
        else:
            seen.add(child)
            stack.append((child, iter(children.get(child, ()))))
    return ranks


def _count_bits(masks: Iterable[int], width: int) -> list[int]:
    """How many masks have each bit set. The counters are added in binary, all bits at once."""
    planes: list[int] = []
    for carry in masks:
        for place, plane in enumerate(planes):
            planes[place], carry = plane ^ carry, plane & carry
            if not carry:
                break
        if carry:
            planes.append(carry)
    return [sum((plane >> bit & 1) << place for place, plane in enumerate(planes)) for bit in range(width)]


def _lowest_bit(mask: int) -> int:
    return (mask & -mask).bit_length() - 1
