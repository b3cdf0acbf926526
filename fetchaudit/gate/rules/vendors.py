"""A rule for each vendor in `vendors.toml`."""

import tomllib
from importlib.resources import files

import msgspec

from fetchaudit.gate.batch import Case
from fetchaudit.gate.rules.base import EXAMPLE_URL, Rule, quoted, quoted_on_page
from fetchaudit.model.enums import Verdict
from fetchaudit.model.judgement import Document
from fetchaudit.model.records import Fetch

_MARKUP_CHARS = 20_000
_CONFIRMING_RULES = ("challenge", "denied")


class Vendor(msgspec.Struct, frozen=True):
    """A maker of firewalls or bot checks, with the markup and the headers that its pages have."""

    name: str
    markup: tuple[str, ...]
    headers: tuple[str, ...] = ()
    verdict: Verdict = Verdict.BLOCKED

    def evidence(self, case: Case) -> str | None:
        """Good pages load the same scripts, so a mark counts only where nothing else is to be read."""
        if header := next((header for header in self.headers if header in (case.fetch.headers or "")), None):
            return f"response header {quoted(header)}"
        is_wall = self.verdict == Verdict.BLOCKED and case.scored and case.scored.rule in _CONFIRMING_RULES
        is_bare = case.document.is_examined and not case.document.has_paragraph
        if not (is_wall or (is_bare and case.readable_chars <= case.limits.shell_chars)):
            return None
        markup = markup_ends(case.document)
        if sign := next((sign for sign in self.markup if sign in markup), None):
            if is_wall and case.scored:
                return f"{quoted(sign)} in the markup, and {case.scored.reason}"
            return f"markup has {quoted_on_page(sign, case.document)}"
        return None

    def as_rule(self) -> Rule:
        """The rule that finds this vendor's pages, with a page that it flags and one that it must not."""
        about = "The page shows this vendor's markup" + " or header" * bool(self.headers) + ", and little else to read"
        script = f"<script>load('{self.markup[0]}')</script>"
        article = "<h1>Tides</h1><p>High water is at noon, and the slipway is clear for three hours on either side.</p>"
        near_miss = Fetch(EXAMPLE_URL, article + script)
        return Rule(self.name, self.verdict, about, script, near_miss, self.evidence, markup=self.markup + self.headers)


def markup_ends(document: Document) -> str:
    """The start and the end of a page's markup, where scripts are loaded."""
    half = _MARKUP_CHARS // 2
    return (
        document.source if len(document.source) <= _MARKUP_CHARS else document.source[:half] + document.source[-half:]
    )


VENDORS = msgspec.convert(
    tomllib.loads((files("fetchaudit.gate") / "vendors.toml").read_text("utf-8"))["vendor"], list[Vendor]
)
