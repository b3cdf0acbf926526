"""The output of `fetchaudit explain`: why one fetch got its verdict."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.text import Text

from fetchaudit.render.snippets import silencing
from fetchaudit.render.summary import fetch_commands
from fetchaudit.render.terminal.text import command, facts, heading, label, next_commands, plain
from fetchaudit.render.text import count
from fetchaudit.views.explain import Explanation


def draw_explanation(view: Explanation, out: str | None, width: int) -> Iterator[RenderableType]:
    """Draw a fetch's verdict and evidence, the steps that used it, and the ways to overrule it."""
    fetch = view.fetch
    yield facts((name, text) for name, text in _facts(view).items() if text)
    yield Text.assemble(("Logged at ", "dim"), plain(f"{fetch.source}:{fetch.position}"))
    if view.uses:
        yield heading("Used by")
    for step in view.uses:
        harm = (
            f", {count(step.blast_radius or 0, 'step')} poisoned, answer {step.answer_impact or 'none'}"
            * fetch.is_unusable
        )
        yield Text.assemble("  ", command("run", step.run_id, out=out), plain(f"  # step {step.step_id}{harm}", "dim"))
    yield from next_commands(fetch_commands(fetch, out), width)
    if view.silencing:
        yield heading("Or turn rules off in fetchaudit.toml", "* in url or host matches anything")
        yield Text(silencing(view.silencing))


def _facts(view: Explanation) -> dict[str, Text]:
    fetch = view.fetch
    openness = "  garbage: the log shows no failure" if fetch.silent else "  the log shows the failure"
    details = [f"status {fetch.status}" if fetch.status else None, fetch.tool, fetch.content_kind]
    if fetch.body_bytes is not None:
        details += [count(fetch.body_bytes, "byte"), f"{count(fetch.text_chars or 0, 'character')} of text"]
    return {
        "Verdict": Text.assemble(
            label(fetch.verdict), (openness * fetch.is_unusable, "dim"), ("  doubtful" * fetch.doubtful, "yellow")
        ),
        "Rule": Text.assemble(plain(fetch.rule), plain(f"  {view.about_rule}", "dim")),
        "Evidence": plain(fetch.reason),
        "Score": _score(fetch.score, view.score_threshold),
        "Text": plain(fetch.excerpt, "italic"),
        "URL": plain(fetch.url),
        "Response": plain(" · ".join(filter(None, details))),
        "Time": plain(fetch.ts and f"{fetch.ts:%Y-%m-%d %H:%M:%S} UTC"),
        "Fetch": plain(fetch.fetch_id + (f"  (id {fetch.record_id} in the log)" if fetch.record_id else "")),
    }


def _score(score: float | None, threshold: float | None) -> Text:
    if score is None:
        return Text()
    limit = "" if threshold is None else f"; it flags from {threshold:.3g}"
    return Text.assemble(f"{score:.3f}", (f"  from the scorer, which sees the body alone{limit}", "dim"))
