"""How text from logs enters the page. A page is sent on, so secrets are masked even if the tables keep them."""

import shlex
from urllib.parse import quote

from markupsafe import Markup, escape

from fetchaudit.model.judgement import EXCERPT_CHARS
from fetchaudit.model.secrets import masked
from fetchaudit.render.text import printable, short_url, shorten

_MOST_CHARS = 300
_MOST_URL_CHARS = 160


def shown(value: object) -> object:
    """Every value that a template prints passes here, and is escaped afterwards."""
    return value if isinstance(value, Markup | int | float) else masked(printable(value))


def clip(value: object, chars: int = _MOST_CHARS) -> str:
    return shorten(masked(printable(value)), chars)


def excerpt(text: str | None) -> str:
    """With a sign of it, if the tables hold only its start."""
    return clip(text) + "…" * (len(text or "") >= EXCERPT_CHARS - 1)


def url(value: str | None, chars: int = _MOST_URL_CHARS) -> str:
    return shorten(short_url(masked(value or "")), chars) or "(no URL)"


def anchor(name: str, kind: str) -> Markup:
    """The id of a view, which is its address too."""
    return escape(f"{kind}/{quote(masked(name), safe='')}")


def command(line: str) -> Markup:
    """Word by word, since a mask across the quotes could undo them."""
    return escape(shlex.join(map(masked, shlex.split(line))))
