"""Rules about where a request ended up: on a wall, or away from the page that it asked for."""

import re
from urllib.parse import unquote

from fetchaudit.gate.batch import Case
from fetchaudit.gate.rules.base import EXAMPLE_URL, quoted, rule
from fetchaudit.model.config import Profile
from fetchaudit.model.enums import ContentKind, Verdict
from fetchaudit.model.records import Fetch
from fetchaudit.model.urls import page_and_host

_LOGIN_URL = re.compile(r"(?i)log[_-]?[io]n|sign[_-]?(?:in|on|up)|authwall|/(?:sso|o?auth2?|saml|register)(?:[/?]|$)")
_ACCOUNT_URL = re.compile(
    r"(?i)regist|forgot|lost[_-]?pass|reset|recover|(?:new|create)[_-]?(?:account|user)|anmeld|connexion|/join\b"
)
_GOES_ON_TO = re.compile(
    r"(?i)[?&](?:next|continue|dest\w*|(?:return|redirect)\w*|from|goto|back\w*)=(?:https?)?(?:/|%2F|:|%3A)\S{2}"
)
_WALL_URL = re.compile(
    _LOGIN_URL.pattern + r"|://consent\.|/(?:sorry/|showcaptcha|captcha|checkpoint/|collectconsent|blocked)"
)
_ERROR_PATH = re.compile(r"(?i)/(?:404|410|(?:page[_-]?)?not[_-]?found|error(?:[_-]?404)?|gone|expired)(?:\.\w+)?$")
# Segments that say which edition of a site or folder is meant, and not which page.
_EDITION = re.compile(
    r"(?i)[a-z]{2}(?:[_-][a-z]{2,4})?|(?:index|default|home|main|start|welcome)(?:\.\w+)?|latest|stable"
)
_LISTING = re.compile(r"(?i)search|jobs|careers|vacancies|products|listings|catalog(?:ue)?|shop|news|blog|articles|all")
# An item's number, or a slug of three words.
_NAMES_AN_ITEM = re.compile(r"\d{4,}|[^\W_]+(?:[_-][^\W_]+){2,}")

_HOME = "<h1>Harbour Stores</h1><p>Rope, paint and charts for small boats, on the quay since 1921.</p>"


def is_login_url(url: str) -> bool:
    """Whether a URL asks for a login page. One that names a page to go on to stands in the way of that page."""
    return bool(_LOGIN_URL.search(url)) and not _GOES_ON_TO.search(url)


def is_account_url(url: str) -> bool:
    """Whether a URL asks for a page to log in, to register or to recover a password."""
    return is_login_url(url) or bool(_ACCOUNT_URL.search(url.partition("://")[2].partition("/")[2]))


@rule(
    Verdict.BLOCKED,
    hit=Fetch(EXAMPLE_URL, _HOME, final_url="https://site.example/login?next=item"),
    near_miss=Fetch("https://site.example/sign-in", _HOME, final_url="https://site.example/login"),
    where=lambda batch: batch.flag.final_url & batch.is_short & (batch.length.main <= batch.limits.short_chars),
)
def redirected_to_wall(case: Case) -> str | None:
    """`final_url` is a login, consent or captcha page that was not asked for."""
    return _led_to_wall(case.fetch.url, case.fetch.final_url or "") if case.document.source else None


@rule(
    Verdict.ERROR_PAGE,
    hit=Fetch(EXAMPLE_URL, _HOME, final_url="https://www.site.example/en/"),
    near_miss=Fetch(EXAMPLE_URL, _HOME, final_url="https://site.example/products?sku=4711"),
    where=lambda batch: batch.flag.final_url & batch.has_body & ~batch.is_json,
)
def redirected_away(case: Case) -> str | None:
    """A deep link was redirected to the home page, a listing or an error path."""
    fetch = case.fetch
    return _led_away(fetch.url, fetch.final_url or "", case.document.title) if fetch.method in (None, "GET") else None


REDIRECT_RULES = (redirected_to_wall.name, redirected_away.name)


def redirect_finding(
    url: str, final_url: str, kind: str, main_chars: int, profile: Profile
) -> tuple[str, str, str] | None:
    """The verdict, rule and evidence of these rules, for a redirect whose end was logged and judged by itself."""
    found = {
        redirected_to_wall: (main_chars or 0) <= profile.thresholds.short_chars and _led_to_wall(url, final_url),
        redirected_away: kind != ContentKind.JSON and _led_away(url, final_url, ""),
    }
    held = ((one.verdict.value, one.name, evidence) for one, evidence in found.items() if evidence)
    return next((finding for finding in held if finding[1] not in profile.off), None)


def _led_to_wall(url: str, final_url: str) -> str | None:
    return f"redirected to {quoted(final_url)}" if _WALL_URL.search(final_url) and not _WALL_URL.search(url) else None


def _led_away(url: str, final_url: str, title: str) -> str | None:
    (asked, host), (final, final_host) = page_and_host(url), page_and_host(final_url)
    asked_path, final_path = _segments(asked), _segments(final)
    if final_path == asked_path:
        return None
    if _ERROR_PATH.search(final.partition("?")[0]) and not _ERROR_PATH.search(asked.partition("?")[0]):
        return f"redirected to the error page {quoted(final_url)}"
    # A link shortener leads to home pages too, and an item may move as long as it keeps its name.
    items = _NAMES_AN_ITEM.findall(unquote("/".join(asked_path)).lower())
    if host.removeprefix("www.") != final_host.removeprefix("www.") or _is_named(items, unquote(final) + title):
        return None
    if not final_path and "?" not in final and (items or len(asked_path) > 1):
        return f"a deep link was redirected to the home page {quoted(final_url)}"
    is_above = len(final_path) < len(asked_path) and final_path == asked_path[: len(final_path)]
    lost_item = _NAMES_AN_ITEM.search("/".join(asked_path[len(final_path) :] if is_above else asked_path))
    if final_path and lost_item and (is_above or _LISTING.fullmatch(final_path[-1])):
        return f"a deep link was redirected to the listing {quoted(final_url)}"
    return None


def _segments(page: str) -> list[str]:
    return [part for part in page.partition("?")[0].lower().split("/")[1:] if part and not _EDITION.fullmatch(part)]


def _is_named(items: list[str], text: str) -> bool:
    numbers = [number for item in items for number in re.findall(r"\d{4,}", item)]
    return any(name in text.lower() for name in (*items, *numbers))
