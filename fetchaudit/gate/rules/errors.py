"""Error pages that were served as a success."""

import re

from fetchaudit.gate.batch import Case
from fetchaudit.gate.rules.base import EXAMPLE_URL, Rule, quoted, rule
from fetchaudit.gate.rules.redirects import redirected_away
from fetchaudit.model.enums import ToolWarning, Verdict
from fetchaudit.model.records import Fetch

API_REPLY_CHARS = 1000
_API_ERROR = re.compile(
    r'(?i)\{\s*"(?:\w+-)?errors?"\s*:\s*(?:"[^"]|\{\s*"|\[\s*[{"]|true)'
    r'|\{[^{\[]*"(?:(?:success|ok)"\s*:\s*false\s*,\s*(?:"code"\s*:\s*[^,]{1,12},\s*)?"(?:error|message|msg)'
    r'|status"\s*:\s*"(?:error|fail)"\s*,\s*"(?:error|message|msg|code))'
    r'|\{\s*"data"\s*:\s*null\s*,\s*"errors"\s*:\s*\[\s*\{'
    r'|\{\s*"(?:error_?message"\s*:\s*"[^"]|err(?:or)?_?code"\s*:\s*-?[1-9])'
    r'|\{\s*"code"\s*:\s*-[1-9][0-9]*\s*,\s*"(?:message|msg)"'
    # A failure's status beside its message, in any language, with no subject before them.
    r'|\{\s*(?:"(?:timestamp|type|title)"\s*:\s*"[^"]*"\s*,\s*)*"status(?:_?code)?"\s*:\s*"?[45][0-9]{2}"?'
    r'\s*,\s*"(?:err|mess|msg|detail|code|title)|\{\s*"code"\s*:\s*"?[45][0-9]{2}"?\s*,\s*"(?:err|mess|msg)'
    r"|(?:<\?xml[^>]*>\s*)?<(?:error|errorresponse)[\s>]"
)

_HOME = "<h1>Harbour Stores</h1><p>Rope, paint and charts for small boats, on the quay since 1921.</p>"

maintenance = Rule(
    "maintenance",
    Verdict.ERROR_PAGE,
    "A maintenance notice",
    hit="<h1>We'll be back soon</h1><p>Our site is down for scheduled maintenance.</p>",
    near_miss="<h1>Roads</h1><p>The bridge is closed for maintenance until Friday, and buses take the ring road.</p>",
)
parked = Rule(
    "parked",
    Verdict.ERROR_PAGE,
    "A parked, suspended or never configured site",
    hit="<title>site.example</title><p>This domain is for sale. Make an offer to buy this domain.</p>",
    near_miss="<h1>Cottage for sale</h1><p>Two bedrooms, a walled garden and parking, close to the station.</p>",
)
not_found = Rule(
    "not_found",
    Verdict.ERROR_PAGE,
    "A not-found page",
    hit="<h1>Oops</h1><p>We could not find the page that you were looking for.</p>",
    near_miss="<h1>Lost property</h1><p>A red scarf was found in the hall. Ask for it at the front desk.</p>",
)
server_error = Rule(
    "server_error",
    Verdict.ERROR_PAGE,
    "An error of the server, a proxy or the browser",
    hit="<h1>Internal Server Error</h1><p>The server encountered an error and could not complete your request.</p>",
    near_miss="<h1>Erratum</h1><p>The tide table for May had an error in its third row, now corrected.</p>",
)
error_notice = Rule(
    "error_notice",
    Verdict.ERROR_PAGE,
    "An error page of no clear kind",
    hit="<p>Error. This site is down, moved or expired.</p>",
    near_miss="<h1>Mug</h1><p>Stoneware, 300 ml, $12.99. Sorry, this item is temporarily out of stock.</p>",
)


@rule(
    Verdict.ERROR_PAGE,
    hit=Fetch(EXAMPLE_URL, "site.example", envelope_warning=ToolWarning.BROWSER_ERROR),
    near_miss=Fetch(EXAMPLE_URL, _HOME, envelope="playwright"),
    where=lambda batch: batch.flag.envelope_warning & batch.is_short,
)
def browser_error(case: Case) -> str | None:
    """The browser's own error page."""
    is_shown = case.fetch.envelope_warning == ToolWarning.BROWSER_ERROR
    return f"the browser shows its error page: {quoted(case.document.text)}" if is_shown else None


@rule(
    Verdict.ERROR_PAGE,
    hit='{"error": "backend unreachable"}',
    near_miss='{"error": null, "tide": 4.2}',
    where=lambda batch: (batch.is_json | batch.is_xml) & (batch.length.text <= API_REPLY_CHARS),
)
def api_error(case: Case) -> str | None:
    """A short JSON or XML reply that is only an error."""
    return f"the reply is an error: {quoted(case.document.text)}" if _API_ERROR.match(case.document.source) else None


RULES = (browser_error, maintenance, parked, not_found, server_error, api_error, error_notice, redirected_away)
