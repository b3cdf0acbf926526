"""What only the gate and drift know, for the views."""

from fetchaudit.drift.collapse import HOST_RULES
from fetchaudit.drift.history import URL_RULES
from fetchaudit.gate import default_rules
from fetchaudit.views.explain import RuleBook


def rule_book() -> RuleBook:
    return RuleBook({rule.name: rule.about for rule in default_rules()}, URL_RULES, HOST_RULES)
