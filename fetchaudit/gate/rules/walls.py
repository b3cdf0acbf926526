"""Walls: what the scorer names, and the few that their structure gives away."""

import re
from dataclasses import replace

from fetchaudit.gate.batch import Batch, Case
from fetchaudit.gate.columns import Mask
from fetchaudit.gate.rules.base import EXAMPLE_URL, Rule, quoted_on_page, rule
from fetchaudit.gate.rules.redirects import is_account_url, redirected_to_wall
from fetchaudit.model.enums import ToolWarning, Verdict
from fetchaudit.model.records import Fetch

_LOGIN_NAME = re.compile(r"(?i)\b(?:log ?[io]n|sign[ -]?[io]n)\b")
# Good pages have this banner too, so the scorer learns little from it.
_COOKIE_NOTICE = re.compile(
    r"(?i)(?=.*(?:agree|accept|consent|zustimm|akzept|acept|accett))"
    r"[^.]{0,80}\b(?:uses?|verwende[nt]|utilis\w+|utili[zs]\w+)(?: \w+)? cookies"
)
_POLICY = re.compile(r"(?i)policy|privacy|/cookie|terms|legal")
# A teaser is real text, which outweighs the one sentence that ends it.
_DEMAND = re.compile(
    r"(?:subscribe|upgrade|log ?in|sign (?:in|up)|register)[^.?!]{0,40} to (?:keep|continue) reading"
    r"|(?:continue|keep) reading [^.?!]{0,40}subscri"
    r"|this (?:post|article|story|content) is (?:only )?for (?:paid|paying) (?:subscribers|members)"
    r"|already a (?:paid )?subscriber\? (?:log|sign) ?in"
    r"|to read the (?:full|rest of the|rest of this) (?:story|article), "
)
_DECLARED = re.compile(r'isAccessibleForFree\\?"\s*:\s*\\?"?[Ff]alse')

_DEMAND_CHARS = 500
# In `short_chars`. With more text, the article is whole and the demand is for the next one.
_LONGEST_TEASER = 1.5
_SMALL_SCRIPT_CHARS = 10_000

_SIGN_IN = "<title>Sign in</title><h1>Please log in to continue</h1><p>You must be logged in to view this page.</p>"
_FORM = "<title>Sign in</title><form>Username <input name=user> Password <input type=password> Log in</form>"
_PAYWALLED = '<script>{"isAccessibleForFree": false}</script><h1>Bridge to reopen</h1>'
_PARAGRAPH = "<p>The county will reopen the footbridge in June, two years after floods shifted its pier.</p>"


def _may_be_a_teaser(batch: Batch) -> Mask:
    """Where a text is prose and no longer than a teaser."""
    is_brief = batch.length.main <= _LONGEST_TEASER * batch.limits.short_chars
    may_be: Mask = (batch.is_html | batch.is_text) & ~batch.flag.summary & is_brief
    return may_be


def _needs_no_phrase(batch: Batch) -> Mask:
    """Where scripts may declare a paywall, or where a teaser is too long to have been searched for phrases."""
    is_small = batch.flag.has_script & batch.is_whole & (batch.length.main <= 2 * batch.limits.tiny_chars)
    may_be: Mask = is_small | (_may_be_a_teaser(batch) & ~batch.flag.is_examined)
    return may_be


challenge = Rule(
    "challenge",
    Verdict.BLOCKED,
    "A bot check, captcha or queue in place of the page",
    hit="<title>One moment</title><p>Please confirm that you are not a robot before we continue.</p>",
    near_miss="<h1>Contact</h1><p>12 High Street, open on weekdays. This site is protected by reCAPTCHA.</p>",
)
rate_limit = Rule(
    "rate_limit",
    Verdict.BLOCKED,
    "A notice that the client sent too many requests",
    hit="<h1>Too many requests</h1><p>You have exceeded the rate limit. Slow down and try again in a minute.</p>",
    near_miss="<h1>Quotas</h1><p>Each key may send 60 requests a minute. The API answers 429 beyond that.</p>",
)
geo_block = Rule(
    "geo_block",
    Verdict.BLOCKED,
    "The site, a state or a network filter withholds the page here",
    hit="<h1>Sorry</h1><p>This website is not available in your country.</p>",
    near_miss="<h1>Shipping</h1><p>We deliver to every country in Europe within five working days.</p>",
)
denied = Rule(
    "denied",
    Verdict.BLOCKED,
    "A firewall or server refuses the client",
    hit="<title>Access Denied</title><h1>Access Denied</h1>You don't have permission to access this server.",
    near_miss="<h1>Planning</h1><p>The council denied permission for the car park after residents objected.</p>",
)


@rule(
    Verdict.BLOCKED,
    hit="We and our partners use cookies to personalise ads. By continuing you agree. Accept all. Reject all.",
    near_miss="<h1>Oat cookies</h1><p>Cream the butter with the sugar, fold in the oats and bake until golden.</p>",
    phrases=("cookies",),
    where=lambda batch: batch.is_whole & (batch.length.text <= batch.limits.tiny_chars) & ~batch.flag.headings,
)
def consent(case: Case) -> str | None:
    """A cookie or age consent screen in place of the page, or a cookie notice and nothing else."""
    document = case.document
    is_notice = _COOKIE_NOTICE.match(document.text) and not _POLICY.search(f"{case.fetch.url} {document.title}")
    return quoted_on_page(document.text, document) if is_notice else None


login_required = Rule(
    "login_required",
    Verdict.BLOCKED,
    "The page asks for a login or a subscription, at a URL that is not a login page",
    hit=_SIGN_IN,
    near_miss=Fetch("https://site.example/login", _SIGN_IN),
)


@rule(
    Verdict.BLOCKED,
    hit=_FORM,
    near_miss=Fetch("https://site.example/account/sign-in", _FORM),
    where=lambda batch: batch.flag.has_password & batch.is_whole & (batch.length.main <= batch.limits.tiny_chars),
)
def login_form(case: Case) -> str | None:
    """A password form and little else, at a URL that is not a login page."""
    document = case.document
    if is_account_url(case.fetch.url):
        return None
    # Good pages have login boxes too, but they are not named after them.
    name = next((line for line in (document.title, *document.headings[:1]) if _LOGIN_NAME.search(line)), None)
    return f"a password form named {quoted_on_page(name, document)}" if name else None


wall_notice = Rule(
    "wall_notice",
    Verdict.BLOCKED,
    "A wall of no clear kind",
    hit="<p>You cannot continue. Please verify, accept or sign in, and try again later.</p>",
    near_miss="<h1>Roads</h1><p>The lane is blocked by a fallen tree, so drivers should use the bypass.</p>",
)


@rule(
    Verdict.BLOCKED,
    hit=_PAYWALLED + _PARAGRAPH * 2,
    near_miss=_PAYWALLED + _PARAGRAPH * 20,
    where=_needs_no_phrase,
)
def paywall(case: Case) -> str | None:
    """A teaser, on a page that declares `isAccessibleForFree: false` or that asks to subscribe to read on."""
    document = case.document
    if len(document.main) <= 2 * case.limits.tiny_chars and document.has_script and _DECLARED.search(document.source):
        return f'"isAccessibleForFree" is false, and the main text has only {len(document.main)} characters'
    found = _DEMAND.search(document.main[-_DEMAND_CHARS:].lower())
    return quoted_on_page(found[0], document) if found else None


@rule(
    Verdict.BLOCKED,
    hit='<script>document.cookie="a=1";location.reload()</script>',
    near_miss=f'{_PARAGRAPH * 2}<script>document.cookie="a=1";location.reload()</script>',
    markup=("location.reload",),
    where=lambda batch: batch.flag.has_script & (batch.length.source < _SMALL_SCRIPT_CHARS),
)
def cookie_challenge(case: Case) -> str | None:
    """A home-made check: only a script that sets a cookie and reloads."""
    is_check = case.readable_chars <= case.limits.shell_chars and "document.cookie" in case.document.source
    return 'only a script with "document.cookie" and "location.reload"' if is_check else None


@rule(
    Verdict.BLOCKED,
    hit=Fetch(EXAMPLE_URL, "Harbour Stores", envelope_warning=ToolWarning.CAPTCHA),
    near_miss=Fetch(EXAMPLE_URL, _PARAGRAPH * 8, envelope_warning=ToolWarning.CAPTCHA),
    where=lambda batch: batch.flag.envelope_warning & batch.is_short,
)
def reader_captcha(case: Case) -> str | None:
    """The reader warns of a captcha, and the page is tiny."""
    if case.fetch.envelope_warning == ToolWarning.CAPTCHA and len(case.document.text) <= case.limits.tiny_chars:
        return f"the reader warns of a captcha, and has {quoted_on_page(case.document.text, case.document)}"
    return None


# The same rule, for the short pages that have some words of a demand.
PAYWALL_BY_PHRASE = replace(
    paywall,
    where=_may_be_a_teaser,
    phrases=("keep reading", "continue reading", "for paid", "for paying", "already a", "to read the"),
)

RULES = (
    *(challenge, rate_limit, geo_block, denied, consent, login_required, login_form, paywall),
    *(redirected_to_wall, cookie_challenge, reader_captcha, wall_notice),
)
