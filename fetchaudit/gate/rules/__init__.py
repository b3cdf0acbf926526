"""Every rule of the gate, in order: the first that holds gives the verdict."""

from fetchaudit.gate.rules import cuts, errors, garbled, http, shells, tools, walls
from fetchaudit.gate.rules.base import Rule
from fetchaudit.gate.rules.vendors import VENDORS
from fetchaudit.model.enums import Verdict

RULES: tuple[Rule, ...] = (
    tools.tool_failure,
    # A wall is named even when it came with an error status, since it calls for other measures.
    *(vendor.as_rule() for vendor in VENDORS if vendor.verdict == Verdict.BLOCKED),
    *walls.RULES,
    *http.RULES,
    *tools.SUMMARY_RULES,
    *garbled.RULES,
    *(vendor.as_rule() for vendor in VENDORS if vendor.verdict != Verdict.BLOCKED),
    *errors.RULES,
    *cuts.RULES,
    *shells.RULES,
)
BY_NAME = {rule.name: rule for rule in RULES}
