"""A rule for each vendor in `vendors.toml`."""

import tomllib
from importlib.resources import files

import msgspec

from fetchaudit.gate.rules.base import EXAMPLE_URL, Case, Rule, quoted, quoted_on_page
from fetchaudit.model.enums import Verdict
from fetchaudit.model.judgement import Document
from fetchaudit.model.records import Fetch

_MARKUP_CHARS = 20_000
_CONFIRMING_RULES = ("challenge", "denied")


class Vendor(msgspec.Struct, frozen=True):
    name: str
    markup: tuple[str, ...]
    headers: tuple[str, ...] = ()
    verdict: Verdict = Verdict.BLOCKED

    def evidence(self, case: Case) -> str | None:
        """Good pages load the same scripts, so a mark counts only where nothing else is to be read."""
        if header := next((header for header in self.headers if header in (case.fetch.headers or "")), None):
            return f"response header {quoted(header)}"
        is_wall = self.verdict == Verdict.BLOCKED and case.scored and case.scored.rule in _CONFIRMING_RULES
        if not (is_wall or _is_bare(case)):
            return None
        markup = markup_ends(case.page)
        if mark := next((mark for mark in self.markup if mark in markup), None):
            if is_wall and case.scored:
                return f"{quoted(mark)} in the markup, and {case.scored.reason}"
            return f"markup has {quoted_on_page(mark, case.page)}"
        return None

    def as_rule(self) -> Rule:
        about = "Its markup on a wall, or on a page with nothing else to read" + ", or its header" * bool(self.headers)
        script = f"<script>load('{self.markup[0]}')</script>"
        article = "<h1>Tides</h1><p>High water is at noon, and the slipway is clear for three hours on either side.</p>"
        return Rule(self.name, self.verdict, about, script, Fetch(EXAMPLE_URL, article + script))


def markup_ends(page: Document) -> str:
    half = _MARKUP_CHARS // 2
    return page.source if len(page.source) <= _MARKUP_CHARS else page.source[:half] + page.source[-half:]


def vendor_findings(case: Case) -> dict[str, str]:
    if not (case.fetch.headers or case.scored or _is_bare(case)):
        return {}
    return {vendor.name: found for vendor in VENDORS if (found := vendor.evidence(case))}


def _is_bare(case: Case) -> bool:
    page = case.page
    return page.is_examined and not page.has_paragraph and case.readable_chars <= case.limits.shell_chars


VENDORS = msgspec.convert(
    tomllib.loads((files("fetchaudit.gate") / "vendors.toml").read_text("utf-8"))["vendor"], list[Vendor]
)
