"""The host of a URL, and the page that it names."""

import re
from functools import lru_cache

from fetchaudit.model.secrets import LOGIN, masked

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


@lru_cache(maxsize=4096)
def page_and_host(url: str) -> tuple[str, str]:
    """One name for all spellings of a page: no scheme, login, default port, fragment or tracking parameter."""
    host, port, rest = _PARTS.match(url.strip()).groups()  # type: ignore[union-attr]
    host = host.lower()
    if "?" in rest:
        path, _, query = rest.partition("?")
        kept = "&".join(parameter for parameter in query.split("&") if not _TRACKING.match(parameter))
        rest = f"{path.removesuffix('/')}?{kept}"
    return masked(host + ("" if port in (":80", ":443") else port.lower()) + rest.rstrip("/?")), host
