"""How a run and its steps stand, in one word or one sign. An answer is never called clean beside an unread call."""

from collections.abc import Sequence

from fetchaudit.model.enums import State, Verdict
from fetchaudit.render.text import count
from fetchaudit.views.rows import StepRow

HOW_TO_LOG = "To have such calls judged, log the URL and the whole result of each."
UNVERIFIED = "unverified"
# From the mildest to the worst.
SIGNS = {"other": "·", "good": "✓", "unread": "!", "suspect": "?", "poisoned": "●", "unusable": "✗"}
STATE_MEANINGS: dict[str, str] = {
    State.POISONED: "built on an unusable fetch",
    State.SUSPECT: "may rest on an unusable fetch; this is not proven",
    UNVERIFIED: "came after a call that could not be read",
    State.EXPOSED: "came after an unusable fetch, with no sign of using it",
    State.CLEAN: "nothing unusable bears on it",
}


def answer_standing(state: State, *, has_unread: bool) -> str:
    return UNVERIFIED if has_unread and state not in (State.POISONED, State.SUSPECT) else state


def answer_meaning(state: State, unread: int) -> str:
    calls = f"{count(unread, 'call')} could not be read"
    if answer_standing(state, has_unread=bool(unread)) == UNVERIFIED:
        return f"{calls}, so it may rest on a bad page. By the rest of the log it is {state}"
    return STATE_MEANINGS[state] + f"; besides, {calls}" * bool(unread)


def step_standing(step: StepRow, *, has_unread: bool) -> str:
    """`has_unread` is about the step's run."""
    if step.is_unusable:
        return "unusable"
    if step.unread and not step.is_hurt:
        return "unread"
    return answer_standing(step.state, has_unread=has_unread and step.is_answer)


def sign_names(steps: Sequence[StepRow], most: int) -> list[str]:
    """A key of `SIGNS` for each step, or the worst of several if there are too many."""
    names, size = list(map(_sign_name, steps)), max(1, -(-len(steps) // max(1, most)))
    return [max(names[start : start + size], key=list(SIGNS).index) for start in range(0, len(names), size)]


def _sign_name(step: StepRow) -> str:
    standing = step_standing(step, has_unread=False)
    return standing if standing in SIGNS else "good" if step.verdict == Verdict.OK else "other"
