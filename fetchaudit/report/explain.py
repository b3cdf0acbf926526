"""Why one fetch got its verdict."""

from collections.abc import Iterator

import polars as pl
from rich.console import RenderableType
from rich.text import Text

from fetchaudit.drift import DRIFT_RULES
from fetchaudit.gate import default_rules
from fetchaudit.model.enums import UNUSABLE
from fetchaudit.model.errors import AuditError
from fetchaudit.report.figures import Row
from fetchaudit.report.lookup import by_prefix
from fetchaudit.report.snippets import silencing
from fetchaudit.report.text import command, count, facts, heading, label, plain
from fetchaudit.store.audit import Audit

_MOST_USES = 5


def explain_view(audit: Audit, given: str, out: str | None, gate: str) -> Iterator[RenderableType]:
    fetch = _find(audit, given)
    about = DRIFT_RULES | {rule.name: rule.about for rule in default_rules()}
    is_bad = fetch["verdict"] in UNUSABLE
    openness = (
        "  silent: the log shows no failure" if fetch["silent"] else "  the log shows the failure" if is_bad else ""
    )
    details = [fetch["status"] and f"status {fetch['status']}", fetch["tool"], fetch["content_kind"]]
    if fetch["body_bytes"] is not None:
        details += [count(fetch["body_bytes"], "byte"), f"{count(fetch['text_chars'] or 0, 'character')} of text"]
    rows = {
        "Verdict": Text.assemble(label(fetch["verdict"]), (openness, "dim")),
        "Rule": Text.assemble(plain(fetch["rule"]), (f"  {about.get(fetch['rule'], '')}", "dim")),
        "Evidence": plain(fetch["reason"]),
        "Text": plain(fetch["excerpt"] if is_bad else None, "italic"),
        "URL": plain(fetch["url"]),
        "Response": plain(" · ".join(filter(None, details))),
        "Time": plain(fetch["ts"] and f"{fetch['ts']:%Y-%m-%d %H:%M:%S} UTC"),
        "Fetch": plain(fetch["fetch_id"] + (f"  (id {fetch['record_id']} in the log)" if fetch["record_id"] else "")),
    }
    yield facts((name, text) for name, text in rows.items() if text)
    yield Text.assemble(("Logged at ", "dim"), plain(f"{fetch['source']}:{fetch['position']}"))
    uses = audit.steps.filter(fetch_id=fetch["fetch_id"]).sort("run_id", "order").head(_MOST_USES).collect()
    if not uses.is_empty():
        yield heading("Used by")
    for step in uses.iter_rows(named=True):
        harm = f", radius {step['blast_radius']}, answer {step['answer_impact'] or 'none'}" * is_bad
        yield Text.assemble(
            "  ", command("run", step["run_id"], out=out), plain(f"  # step {step['step_id']}{harm}", "dim")
        )
    if is_bad and gate != "classic" and fetch["rule"] != "logged_verdict":
        yield heading("If this is a false alarm, add to fetchaudit.toml", "* in url or host matches anything")
        yield Text(silencing(fetch))


def _find(audit: Audit, given: str) -> Row:
    """The log's own id will do, if only one fetch has it."""
    named = audit.verdicts.filter((pl.col("fetch_id") == given) | (pl.col("record_id") == given)).head(2).collect()
    if named.is_empty() and "://" in given:
        raise AuditError(f"explain takes a fetch's id; for a URL, run: {command('url', given, out=None)}")
    if named.height != 1:
        named = audit.verdicts.filter(fetch_id=by_prefix(audit.verdicts, "fetch_id", given, "fetch")).collect()
    return named.row(0, named=True)
