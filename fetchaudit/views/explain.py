"""The view behind `fetchaudit explain`: why one fetch got its verdict, and how to silence the rule."""

from collections.abc import Mapping

from msgspec import Struct

from fetchaudit.model.intake import Intake
from fetchaudit.model.marks import MARKED
from fetchaudit.store.audit import Audit
from fetchaudit.views.rows import FetchRow, StepRow, find_fetch, rows_of

_MOST_USES = 5
# These rules repeat what the log or the user said, so no config turns them off.
_NOT_OUR_JUDGEMENT = ("logged_verdict", MARKED)


class RuleBook(Struct):
    """A description of each rule, by name. The caller supplies it, since views may not import the gate or drift."""

    gate: Mapping[str, str]
    url_drift: Mapping[str, str]
    host_drift: Mapping[str, str]

    def about(self, rule: str) -> str:
        """Say what a rule looks for, or return "" for an unknown rule."""
        if rule == MARKED:
            return "The verdict was overruled with `fetchaudit mark`"
        return self.gate.get(rule) or self.url_drift.get(rule) or self.host_drift.get(rule) or ""


class Silencing(Struct):
    """The config scope that would let a fetch pass. It names every rule that objects, or the next would take over."""

    key: str
    value: str
    rules: list[str]


class Explanation(Struct):
    """One fetch, with a description of its rule, the first steps that used it, and a way to silence the rule."""

    fetch: FetchRow
    about_rule: str
    score_threshold: float | None
    uses: list[StepRow]
    silencing: Silencing | None


def explanation_of(audit: Audit, intake: Intake, given: str, rules: RuleBook) -> Explanation:
    """Explain the verdict of the fetch whose id a user gave."""
    fetch = find_fetch(audit, given)
    uses = audit.steps.filter(fetch_id=fetch.fetch_id).sort("run_id", "order").head(_MOST_USES)
    can_be_silenced = fetch.is_unusable and intake.gate != "classic" and fetch.rule not in _NOT_OUR_JUDGEMENT
    return Explanation(
        fetch,
        rules.about(fetch.rule),
        intake.score_threshold,
        rows_of(uses, StepRow),
        _silencing(fetch, rules) if can_be_silenced else None,
    )


def _silencing(fetch: FetchRow, rules: RuleBook) -> Silencing:
    if fetch.rule in rules.host_drift:
        return Silencing("host", fetch.host, list(rules.host_drift))
    if fetch.rule in rules.url_drift:
        return Silencing("url", fetch.url, [*rules.url_drift, *rules.host_drift])
    return Silencing("url", fetch.url, (fetch.objections or fetch.rule).split("\n"))
