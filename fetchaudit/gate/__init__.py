"""The gate: a verdict for each body, from that body alone. A live call is a batch of one."""

from fetchaudit.gate.engine import excerpts, judge, judge_classically
from fetchaudit.gate.rules import BY_NAME, RULES
from fetchaudit.gate.rules.base import Rule
from fetchaudit.gate.sites import SITE_RULES

__all__ = ["default_rules", "excerpts", "judge", "judge_classically", "rule_names"]


def default_rules() -> list[Rule]:
    """The gate's rules, in the order in which they decide."""
    return list(RULES)


def rule_names() -> set[str]:
    """The names of the gate's rules, with those that look at a whole site."""
    return {*BY_NAME, *SITE_RULES}
