"""The gate: a verdict for each body, from that body alone. A live call is a batch of one."""

from fetchaudit.gate.engine import judge
from fetchaudit.gate.rules import BY_NAME, RULES
from fetchaudit.gate.rules.base import Rule

__all__ = ["default_rules", "judge", "rule_names"]


def default_rules() -> list[Rule]:
    return list(RULES)


def rule_names() -> set[str]:
    return set(BY_NAME)
