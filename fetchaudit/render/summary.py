"""The report's conclusions in words, the same on a terminal and on a page."""

from collections.abc import Iterator

from fetchaudit.model.enums import State, Verdict
from fetchaudit.render.text import Advice, command_line, count, period
from fetchaudit.views.figures import Figures
from fetchaudit.views.overview import LoggerCut, Overview

NO_BODIES = "No body was found. If the logs have bodies, name them with --field body=PATH"
STATE_MEANINGS = {
    State.POISONED: "built on an unusable fetch",
    State.SUSPECT: "may rest on an unusable fetch; this is not proven",
    State.EXPOSED: "came after an unusable fetch, with no sign of using it",
    State.CLEAN: "nothing unusable bears on it",
}


def totals(figures: Figures) -> list[str]:
    return [
        count(figures.fetches, "fetch"),
        count(figures.hosts, "host"),
        *[count(figures.runs, "run")] * bool(figures.runs),
        period(figures.start, figures.end),
        *["classic gate"] * (figures.intake.gate == "classic"),
    ]


def garbage_claim(figures: Figures) -> str:
    if not figures.successful:
        return "No successful fetch to judge"
    verb = "was" if 1 in (figures.silent, figures.successful) else "were"
    return f"{figures.silent:,} of {count(figures.successful, 'successful fetch')} {verb} garbage"


def answers_claim(figures: Figures) -> str:
    poisoned, answers = figures.answers[State.POISONED], sum(figures.answers.values())
    verb = "was" if 1 in (poisoned, answers) else "were"
    return f"{poisoned:,} of {count(answers, 'answer')} {verb} built on an unusable fetch"


def logger_cut_note(cut: LoggerCut) -> str:
    advice = 'If your logger cuts them, set off = ["cut_markup"] in fetchaudit.toml'
    return f"{cut.pages:,} cut pages are all about {cut.usual_bytes:,.0f} bytes long. {advice}"


def next_steps(view: Overview, out: str | None) -> Iterator[Advice]:
    figures = view.figures
    for run in figures.top_runs[:1]:
        yield Advice(command_line("run", run.run_id, out=out), "from bad fetch to answer")
    for incident in figures.top_incidents[:1]:
        yield Advice(command_line("host", incident.host, out=out), "when it broke")
    if figures.verdicts[Verdict.DRIFTED]:
        yield Advice(command_line("suggest", out=out), "catch these on first sight")
    if figures.open_incidents:
        yield Advice(command_line("refetch", out=out), "what to fetch again")
