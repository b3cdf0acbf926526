"""Config that is ready to paste. Text from logs stays inside its quotes."""

from fetchaudit.drift.collapse import HOST_RULES
from fetchaudit.drift.history import URL_RULES
from fetchaudit.report.figures import Row
from fetchaudit.report.suggest import Suggestion
from fetchaudit.report.text import UNPRINTABLE, count, printable


def quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", escaped) + '"'


def silencing(fetch: Row) -> str:
    """Every rule that held is named, or the next one would take over."""
    if fetch["rule"] in HOST_RULES:
        scope, rules = f"host = {quoted(fetch['host'])}", list(HOST_RULES)
    else:
        scope = f"url = {quoted(fetch['url'])}"
        rules = (
            [*URL_RULES, *HOST_RULES] if fetch["rule"] in URL_RULES else (fetch["_rules"] or fetch["rule"]).split("\n")
        )
    return f"[[scope]]\n{scope}\noff = [{', '.join(map(quoted, rules))}]"


def marker(suggestion: Suggestion) -> str:
    hosts = ", ".join(map(printable, suggestion.hosts[:3]))
    seen = f"{count(suggestion.fetches, 'fetch')} of {count(suggestion.urls, 'URL')}"
    lines = [f"# {seen} on {hosts}, such as {suggestion.example}"]
    if suggestion.is_distinctive:
        lines.append("[[marker]]")
    else:
        lines += ["[[scope]]", f"host = {quoted(suggestion.hosts[0])}", "[[scope.marker]]"]
    lines += [f"name = {quoted(suggestion.name)}", f"text = {quoted(suggestion.text)}"]
    return "\n".join([*lines, f'verdict = "{suggestion.verdict}"', f"max_chars = {suggestion.max_chars}"])
