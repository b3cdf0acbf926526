"""The `explain` command."""

from fetchaudit.cli import options
from fetchaudit.cli.options import DEFAULT_OUT, unless_default
from fetchaudit.cli.terminal import show
from fetchaudit.drift.host_rules import HOST_RULES
from fetchaudit.drift.url_rules import URL_RULES
from fetchaudit.gate import default_rules
from fetchaudit.gate.sites import SITE_RULES
from fetchaudit.render.terminal.explain import draw_explanation
from fetchaudit.store.audit import open_audit
from fetchaudit.views.explain import RuleBook, explanation_of


def explain(
    fetch_id: options.FetchId,
    out: options.Out = DEFAULT_OUT,
) -> None:
    """Show why a fetch got its verdict, and how to overrule it."""
    view = explanation_of(*open_audit(out), fetch_id, rule_book())
    show(lambda width: draw_explanation(view, unless_default(out), width))


def rule_book() -> RuleBook:
    """What each rule of the gate and of drift is about, for the views, which may import neither."""
    return RuleBook({rule.name: rule.about for rule in default_rules()} | SITE_RULES, URL_RULES, HOST_RULES)
