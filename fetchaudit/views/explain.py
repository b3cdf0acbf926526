"""Why one fetch got its verdict."""

from collections.abc import Mapping

from msgspec import Struct

from fetchaudit.model.intake import Intake
from fetchaudit.model.marks import MARKED
from fetchaudit.store.audit import Audit
from fetchaudit.views.rows import FetchRow, StepRow, find_fetch, rows_of

_MOST_USES = 5
# These repeat what the log or the user said, so no config turns them off.
_NOT_OUR_JUDGEMENT = ("logged_verdict", MARKED)


class RuleBook(Struct):
    """What each rule looks for, by name. Only the gate and drift know, so the caller hands it in."""

    gate: Mapping[str, str]
    url_drift: Mapping[str, str]
    host_drift: Mapping[str, str]

    def about(self, rule: str) -> str:
        if rule == MARKED:
            return "The verdict was overruled with `fetchaudit mark`"
        return self.gate.get(rule) or self.url_drift.get(rule) or self.host_drift.get(rule) or ""


class Silencing(Struct):
    """The scope that would let a fetch pass. Every rule that objects is named, or the next one would take over."""

    key: str
    value: str
    rules: list[str]


class Explanation(Struct):
    fetch: FetchRow
    about_rule: str
    score_threshold: float | None
    uses: list[StepRow]
    silencing: Silencing | None


def explanation_of(audit: Audit, intake: Intake, given: str, rules: RuleBook) -> Explanation:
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
