"""The host of a URL, and the page that it names."""

import re
from contextlib import suppress
from functools import lru_cache

from w3lib.url import canonicalize_url

from fetchaudit.model.secrets import LOGIN, masked
from fetchaudit.model.text import whole_characters

_TRACKING = re.compile(
    r"(?:utm_[a-z_]*|gclid|gclsrc|dclid|gbraid|wbraid|fbclid|msclkid|msockid|yclid|twclid|ttclid|igshid|srsltid"
    r"|mc_cid|mc_eid|_ga|_gl|_hsenc|_hsmi|mkt_tok|ref_src|spm|__cf_chl_[a-z_]*)=",
    re.IGNORECASE,
)
# A fragment that starts with / or ! is a single-page app's route, and stays.
_PARTS = re.compile(
    rf"(?:[a-zA-Z][a-zA-Z0-9+.-]*://|//)?(?:{LOGIN})?"
    r"(?P<host>\[[^\]/]*\]|[^/?#:]*)(?P<port>[^/?#]*)(?P<rest>[^#]*(?:#[/!].*)?)",
    re.DOTALL,
)


# Text of only these characters is in its canonical form already, which spares the library's 50 microseconds.
_PLAIN_PATH = re.compile(r"(?:/(?!\.\.?(?:/|$))[A-Za-z0-9._~*,:=@+-]*)*")
_PLAIN_PARAMETER = re.compile(r"[A-Za-z0-9._~-]+=[A-Za-z0-9._~*-]*")
# A reader service or an archive takes the page's URL as its path, an archive after a date.
_THROUGH_A_SERVICE = re.compile(r"[^?#]*?/(?:(?P<date>\d{4,14})[a-z_]{0,3}/)?(?P<page>https?:/.*)", re.DOTALL)


@lru_cache(maxsize=4096)
def page_and_host(url: str) -> tuple[str, str]:
    """The one name for all spellings of a page, and its host. The name is a URL too, and is its own name.

    It has no scheme, login, default port, fragment, tracking parameter or secret, and its query is in order.
    """
    host, port, rest = _PARTS.match(url.strip()).groups()  # type: ignore[union-attr]
    host, port = host_name(host), "" if port in (":80", ":443", ":") else port.lower()
    rest, hash_sign, route = masked(host + port + rest)[len(host + port) :].partition("#")
    path, _, query = rest.partition("?")
    if not _PLAIN_PATH.fullmatch(path):
        path = _canonical(path.replace(" ", "%20"))
    kept = (one for one in query.split("&") if one and not _TRACKING.match(one))
    parameters = [
        one if _PLAIN_PARAMETER.fullmatch(one) else _canonical(f"/?{one}".replace(" ", "+"))[2:] for one in kept
    ]
    # The values of one name keep their order, which may mean something.
    parameters.sort(key=lambda parameter: parameter.partition("=")[0])
    query = "?" * bool(parameters) + "&".join(parameters)
    return host + port + path.rstrip("/") + query + (hash_sign + route).rstrip("/#"), host


def host_name(host: str) -> str:
    """A host in lower case, in Punycode, and without a final dot."""
    host = host.lower().removesuffix(".")
    if host.isascii():
        return host
    with suppress(ValueError):
        return canonicalize_url(f"http://{host}/")[len("http://") : -1]
    return host


def page_read(url: str, *, keeps_date: bool = True) -> str:
    """The page whose text a URL gives, whether directly, under www. or through a reader service.

    An archive's copy is a page of its own, since another date has another text, unless `keeps_date` is false.
    """
    service = _THROUGH_A_SERVICE.match(url, len("https://")) if url.count(":/") > 1 else None
    page = page_and_host(re.sub(r":/+", "://", service["page"], count=1) if service else url)[0].removeprefix("www.")
    return f"{page} {service['date']}" if service and service["date"] and keeps_date else page


def _canonical(path_and_query: str) -> str:
    with suppress(ValueError):
        canonical = canonicalize_url(f"http://h{whole_characters(path_and_query)}")
        # Stars are the mask of a secret.
        return canonical.removeprefix("http://h").replace("%2A", "*")
    return path_and_query


def is_web_url(value: object) -> bool:
    """Whether a value is a text that starts with http:// or https://."""
    return isinstance(value, str) and value.lstrip()[:8].lower().startswith(("http://", "https://"))
