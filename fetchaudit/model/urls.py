"""URLs as polars expressions: their host, the page that they name, and their secrets masked."""

import polars as pl

MASK = "***"
EXCERPT_CHARS = 200

_SECRET_NAMES = (
    r"[a-z0-9_.-]{0,30}(?:api[_-]?key|access[_-]?key|secret|password|passwd|credential|signature"
    r"|(?:access|auth|api|app|bot|csrf|xsrf|id|login|refresh|reset|security|session|user|private|bearer)[_-]?token"
    r"|(?:auth|private|license|subscription)[_-]?key|sess(?:ion)?[_-]?id)"
    r"|secret[_-]?key|pass|pwd|sig|jwt|auth|authorization|session|appid|app[_-]?key"
)
# Sites use these both for credentials and to say which page is meant.
_AMBIGUOUS_NAMES = "key|token|sid"
_TRACKING_NAMES = (
    "utm_[a-z_]*|gclid|gclsrc|dclid|gbraid|wbraid|fbclid|msclkid|msockid|yclid|twclid|ttclid|igshid|srsltid"
    "|mc_cid|mc_eid|_ga|_gl|_hsenc|_hsmi|mkt_tok|ref_src|spm|__cf_chl_[a-z_]*"
)
_SECRET = (
    # In turn: user:password@, token@, name=value (plain or inside another URL), "name": "value", a header or a path
    r"(?i)(://[^/?#\s:@]*:)[^/?\s]*(@)|(://)[^/\s:@]{16,}(@)"
    rf"|((?:^|[?&;#\s]|%3F|%26)(?:{_SECRET_NAMES}|{_AMBIGUOUS_NAMES})(?:=|%3D))[^&#\s\"'<>]+"
    rf"|(\"(?:{_SECRET_NAMES}|token|cookie)\" ?: ?\")[^\"]+"
    r"|(bearer |authorization: basic |/bot[0-9]{5,}:|hooks\.slack\.com/services/"
    r"|/api/webhooks/)[a-z0-9._~+=-][a-z0-9._~+/=-]{11,}"
)
_PARTS = r"(?s)^(?:[a-zA-Z][a-zA-Z0-9+.-]*://|//)?(?:[^/?#]*@)?"


def mask_secrets(text: pl.Expr) -> pl.Expr:
    """Works on a URL and on any text that may quote one. Mask first and shorten afterwards."""
    return text.str.replace_all(_SECRET, f"${{1}}${{3}}${{5}}${{6}}${{7}}{MASK}${{2}}${{4}}")


def excerpt_of(text: pl.Expr) -> pl.Expr:
    return mask_secrets(text.str.head(2 * EXCERPT_CHARS)).str.head(EXCERPT_CHARS)


def page_of(url: pl.Expr) -> pl.Expr:
    """One name for all spellings of a page: no scheme, login, default port, fragment or tracking parameter."""
    # A fragment that starts with / or ! is a single-page app's route, and stays.
    bare = url.str.strip_chars().str.replace_all(_PARTS + r"|#(?:[^/!].*)?$", "")
    authority = bare.str.extract(r"^[^/?#]*", 0)
    rest = (
        bare.str.strip_prefix(authority)
        .str.replace("?", "?&", literal=True)
        .str.replace_all(rf"(?i)&(?:{_TRACKING_NAMES})=[^&]*", "")
        .str.replace("?&", "?", literal=True)
        .str.replace("/?", "?", literal=True)
        .str.strip_chars_end("/?")
    )
    return mask_secrets(authority.str.to_lowercase().str.strip_suffix(":443").str.strip_suffix(":80") + rest)


def page_selector(url: pl.Expr) -> pl.Expr:
    """The masked parameters that may yet choose the page, so that their histories can be kept apart."""
    return url.str.extract(rf"(?i)[?&](?:{_AMBIGUOUS_NAMES})=[^&#]+", 0)


_PAGE, _HOST = page_of(pl.col("url")), pl.col("page").str.extract(r"^(?:\[[^\]/]*\]|[^/?#:]*)", 0)


def with_page_and_host(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(page=_PAGE).with_columns(host=_HOST)


def page_and_host(url: str) -> tuple[str, str]:
    page, host = with_page_and_host(pl.DataFrame({"url": [url]})).select("page", "host").row(0)
    return page, host
