"""The wording that the terminal and the HTML report share: conclusions, next commands, standings and signs.

A standing is the state of a step or an answer as it is shown, which may also be unusable, unread or unverified.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

from fetchaudit.model.enums import State, StepKind, Verdict
from fetchaudit.model.marks import MARKED
from fetchaudit.render.text import Advice, command_line, count, percent, period
from fetchaudit.views.chunks import IndexHealth
from fetchaudit.views.figures import Figures
from fetchaudit.views.health import Health
from fetchaudit.views.overview import LoggerCut, Overview
from fetchaudit.views.rows import FetchRow, RunRow, StepRow
from fetchaudit.views.window import Unsure, Window

GARBAGE_MEANING = "Garbage is a wall, an error, an empty shell or a part of a page."
NO_BODIES = "No body was found. If the logs have bodies, name them with --field body=PATH"
VERDICT_MEANINGS = {
    Verdict.OK: "The page that was asked for",
    Verdict.BLOCKED: "A bot check, login, paywall or other wall",
    Verdict.EMPTY_SHELL: "Nothing to read, or only a frame for scripts",
    Verdict.TRUNCATED: "Cut off before its end",
    Verdict.ERROR_PAGE: "An error notice in place of the page",
    Verdict.GARBLED: "Bytes that are not readable text",
    Verdict.DRIFTED: "Unlike what this URL or host normally returns",
    Verdict.FETCH_ERROR: "A failure that the log itself shows",
    Verdict.UNJUDGED: "The log holds too little to tell",
}

NOT_TO_REFETCH = "Pages that are gone, marked as known or only inside a browser are left out."
HOW_TO_LOG = "To have such calls judged, log the URL and the whole result of each."
_UNVERIFIED = "unverified"
_MOST_NAMED = 3
# The sign that stands for each kind of step, from the mildest to the worst.
SIGNS = {"other": "·", "good": "✓", "unread": "!", "suspect": "?", "poisoned": "●", "unusable": "✗"}
STATE_MEANINGS: dict[str, str] = {
    State.POISONED: "built on an unusable fetch",
    State.SUSPECT: "may rest on an unusable fetch; this is not proven",
    _UNVERIFIED: "came after a call that could not be read",
    State.EXPOSED: "came after an unusable fetch, with no sign of using it",
    State.CLEAN: "nothing unusable bears on it",
}


def totals(figures: Figures) -> list[str]:
    """List the phrases that say what an audit covers: its fetches, hosts, runs and period."""
    return [
        count(figures.fetches, "fetch"),
        count(figures.hosts, "host"),
        *[count(figures.runs, "run")] * bool(figures.runs),
        period(figures.start, figures.end),
        *["classic gate"] * (figures.intake.gate == "classic"),
    ]


def outcome(figures: Figures) -> Literal["bad", "incomplete", "good"]:
    """Grade an audit: bad with silent garbage or a poisoned answer, and good only if nothing is left in doubt."""
    if figures.silent or figures.answers[State.POISONED]:
        return "bad"
    doubts = figures.unread, figures.rejects, figures.answers[State.SUSPECT], figures.missing_hosts
    return "good" if figures.successful and not any(doubts) and figures.bad_pages == figures.known else "incomplete"


def garbage_claim(figures: Figures) -> str:
    """Say how many of the successful fetches were garbage."""
    if not figures.successful:
        return "No successful fetch to judge"
    verb = "was" if 1 in (figures.silent, figures.successful) else "were"
    return f"{figures.silent:,} of {count(figures.successful, 'successful fetch')} {verb} garbage"


def open_claim(figures: Figures) -> str:
    """Say how many fetches are unusable by the log's own word."""
    return f"{count(figures.failed_openly, 'more fetch' if figures.successful else 'fetch')} failed openly"


class Claim(NamedTuple):
    """A sentence of the headline. `tone` says whether it is a finding, a warning or an aside."""

    text: str
    tone: Literal["plain", "warning", "aside"] = "plain"


def further_claims(figures: Figures) -> Iterator[Claim]:
    """Yield the sentences that follow `garbage_claim`. None of them has text from a log."""
    if figures.bad_pages:
        verb = "is" if 1 in (figures.bad_pages, figures.pages) else "are"
        known = f"; you have marked {figures.known:,} of them as known" * bool(figures.known)
        yield Claim(f"{figures.bad_pages:,} of {count(figures.pages, 'page')} {verb} still broken{known}")
    if figures.chunks or figures.answers_from_bad_chunks:
        yield Claim(index_claim(figures))
    if figures.fetches and not (figures.judged or figures.chunks):
        yield Claim(NO_BODIES, "warning")
    if any(figures.answers.values()):
        suspect = figures.answers[State.SUSPECT]
        yield Claim(answers_claim(figures) + f"; {suspect:,} more may have" * bool(suspect))
    if figures.unread:
        yield Claim(unread_claim(figures), "warning")
    if figures.doubtful:
        yield Claim(doubtful_claim(figures), "aside")


def index_claim(figures: Figures) -> str:
    """Say how much of the index is garbage, and how many runs' answers that has reached."""
    runs = figures.answers_from_bad_chunks
    if not figures.chunks:
        return f"Garbage from an index reached {count(runs, 'run')}"
    verb, share = "is" if figures.bad_chunks == 1 else "are", percent(figures.bad_chunks, figures.chunks)
    claim = f"{figures.bad_chunks:,} of {count(figures.chunks, 'indexed chunk')} {verb} garbage ({share})"
    return claim + f", which reached {count(runs, 'run')}" * bool(runs)


def missing_claim(hosts: Sequence[str]) -> str:
    """Name the first of the hosts that are no longer fetched."""
    more = f" and {len(hosts) - _MOST_NAMED:,} more" * (len(hosts) > _MOST_NAMED)
    verb = "is" if len(hosts) == 1 else "are"
    return f"{count(len(hosts), 'regular host')} {verb} no longer fetched: {', '.join(hosts[:_MOST_NAMED])}{more}"


def doubtful_claim(figures: Figures) -> str:
    """Say how many usable fetches are near the line."""
    return f"{count(figures.doubtful, 'usable fetch')} {'is' if figures.doubtful == 1 else 'are'} doubtful"


def split_of(health: Health) -> str:
    """Say how many of the unusable fetches of a host or URL are garbage, and how many failed openly."""
    parts = (health.silent, "garbage that the log calls successful"), (health.unusable - health.silent, "failed openly")
    return ", and ".join(f"{number:,} {what}" for number, what in parts if number)


def answers_claim(figures: Figures) -> str:
    """Say how many runs built an answer on an unusable fetch. A run may give several answers, and counts once."""
    poisoned, runs = figures.answers[State.POISONED], sum(figures.answers.values())
    return f"{poisoned:,} of {count(runs, 'run')} with an answer built it on an unusable fetch"


def answers_by_standing(figures: Figures) -> dict[str, int]:
    """Count the runs whose answers have each standing that occurs, the worst first."""
    counts = dict.fromkeys(STATE_MEANINGS, 0)
    counts |= {state: number - figures.unverified_answers[state] for state, number in figures.answers.items()}
    counts[_UNVERIFIED] = sum(figures.unverified_answers.values())
    return {standing: number for standing, number in counts.items() if number}


def unread_claim(figures: Figures) -> str:
    """Say how many calls could not be read, and how many runs' answers that leaves unverified."""
    calls = f"{count(figures.unread, 'call')} in {count(figures.runs_with_unread, 'run')} could not be read"
    unverified = answers_by_standing(figures).get(_UNVERIFIED)
    if not unverified:
        return calls
    return f"{count(unverified, 'run')} {'is' if unverified == 1 else 'are'} unverified: {calls}"


def unsure_note(unsure: Unsure) -> str:
    """Say how many fetches and runs are counted although they may be outside the window."""
    counts = [count(number, noun) for number, noun in ((unsure.fetches, "fetch"), (unsure.runs, "run")) if number]
    return f"Counted although their times are missing or coarse, since they may be in the window: {', '.join(counts)}."


def logger_cut_note(cut: LoggerCut) -> str:
    """Warn that a logger seems to cut pages at one size, and say how to turn that rule off."""
    advice = 'If your logger cuts them, set off = ["cut_markup"] in fetchaudit.toml'
    return f"{cut.pages:,} cut pages are all about {cut.usual_bytes:,.0f} bytes long. {advice}"


def next_steps(view: Overview, out: str | None, window: Window) -> Iterator[Advice]:
    """Yield the commands that are worth running after this overview."""
    figures, command = view.figures, partial(command_line, out=out, window=window)
    for run in figures.top_runs[:1]:
        yield Advice(command("run", run.run_id), "from the fetch to the answer")
    if figures.answers[State.POISONED] or figures.answers[State.SUSPECT]:
        yield Advice(command("answers"), "what to withdraw")
    if figures.bad_chunks:
        yield Advice(command("chunks"), "what to delete from the index")
    for unread in figures.top_unread[:1]:
        if unread.run_id not in (run.run_id for run in figures.top_runs[:1]):
            yield Advice(command("run", unread.run_id), "the calls that could not be read")
    for incident in figures.top_incidents[:1]:
        yield Advice(command("host", incident.host), "when it broke")
    if view.has_suggestions:
        yield Advice(command("suggest"), "catch these on first sight")
    if figures.doubtful:
        yield Advice(command("review"), "the pages that are near the line")
    if figures.bad_pages > figures.known:
        yield Advice(command("refetch"), "what to fetch again")
    if figures.verdicts[Verdict.OK]:
        yield Advice(command("export", "clean.jsonl"), "take the usable fetches away")


def ids_command(index: IndexHealth, out: str | None, window: Window) -> str:
    """The command that lists the ids of one index's unusable chunks."""
    options = [f"--source={index.source}", *[f"--collection={index.collection}"] * bool(index.collection)]
    return command_line("chunks", out=out, options=options, window=window)


def fetch_commands(fetch: FetchRow, out: str | None) -> list[Advice]:
    """List the commands that show a fetch and overrule its verdict, of those that can work on it."""
    command = partial(command_line, out=out)
    advice = [Advice(command("show", fetch.fetch_id), "read the page")] * fetch.can_be_read_again
    if fetch.rule == MARKED or fetch.known:
        return [*advice, Advice(command("mark", fetch.fetch_id, options=["--undo"]), "remove the mark")]
    if fetch.is_unusable and fetch.silent and fetch.has_text:
        advice.append(Advice(command("mark", fetch.fetch_id, Verdict.OK), "if this is a false alarm"))
    if fetch.is_unusable and fetch.path:
        advice.append(Advice(command("mark", fetch.fetch_id, options=["--known"]), "if it will stay so"))
    elif fetch.has_text:
        advice.append(Advice(command("mark", fetch.fetch_id, Verdict.BLOCKED), "if it is garbage"))
    return advice


def answer_title(kind: str) -> str:
    """Say what kind of output an answer is, since it may be a file that the agent wrote."""
    return "A file that it wrote" if kind == StepKind.WRITE else "Answer"


def box_title(step: StepRow) -> str:
    """Name a step in a run's graph."""
    return ("File" if step.kind == StepKind.WRITE else "Answer") if step.is_answer else step.tool or step.kind


def run_standing(run: RunRow) -> str:
    """Return the word that says how a run's answers stand."""
    return _UNVERIFIED if run.unverified else run.answer_state or "none"


def answer_meaning(answer: StepRow, unread: int) -> str:
    """Explain an answer's standing in words, given the number of unread calls in its run."""
    calls = f"{count(unread, 'call')} could not be read"
    if answer.unverified:
        return f"{calls}, so it may rest on an unusable page. By the rest of the log it is {answer.state}"
    return STATE_MEANINGS[answer.state] + f"; besides, {calls}" * bool(unread)


def step_standing(step: StepRow) -> str:
    """Return the word that says how a step stands."""
    if step.is_unusable:
        return "unusable"
    if step.unread and not step.is_hurt:
        return "unread"
    return _UNVERIFIED if step.unverified else step.state


def sign_names(steps: Sequence[StepRow], most: int) -> list[str]:
    """Choose a key of `SIGNS` for each step. With over `most` steps, neighbours share the worst of their signs."""
    names, size = list(map(_sign_name, steps)), max(1, -(-len(steps) // max(1, most)))
    return [max(names[start : start + size], key=list(SIGNS).index) for start in range(0, len(names), size)]


def _sign_name(step: StepRow) -> str:
    standing = step_standing(step)
    return standing if standing in SIGNS else "good" if step.verdict == Verdict.OK else "other"
