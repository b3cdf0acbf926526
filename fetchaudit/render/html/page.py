"""The HTML report, filled in from templates. It is sent on, so secrets are masked even if the tables keep them."""

import shlex
from base64 import b64encode
from dataclasses import replace
from functools import cache, partial
from hashlib import sha256
from importlib.resources import files
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from rich.filesize import decimal

from fetchaudit.model.judgement import EXCERPT_CHARS
from fetchaudit.model.secrets import masked
from fetchaudit.render import reading, snippets, summary, text
from fetchaudit.render.html import charts, graph
from fetchaudit.render.text import printable, short_url, shorten
from fetchaudit.views.explain import RuleBook
from fetchaudit.views.refetch import advice
from fetchaudit.views.report import Report
from fetchaudit.views.rows import quoted_in
from fetchaudit.views.run_graph import graph_of

_MOST_CHARS = 300
_MOST_URL_CHARS = 160
_STYLES = ("base.css", "parts.css", "charts.css", "media.css")


def html_report(report: Report, rules: RuleBook, out: str | None, version: str) -> str:
    """Render the report as one HTML document, with its styles and script inline."""
    style, script = _static(*_STYLES), _static("report.js")
    policy = (
        f"default-src 'none'; style-src {_csp_hash(style)}; script-src {_csp_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    shared = {
        "report": report,
        "figures": report.overview.figures,
        "rules": rules,
        "out": out,
        "scope": str(report.window),
        "command_line": partial(text.command_line, out=out, window=report.window),
        "causes": {_cause_anchor(cause) for cause in report.garbage.causes.rows},
    }
    # Macros see only globals, and those belong to one report, so each report has its own environment.
    environment = _environment()
    environment.globals.update(shared)
    return environment.get_template("page.html").render(
        style=Markup(style), script=Markup(script), policy=Markup(policy), version=version
    )


def _shown(value: object) -> object:
    """Make a value printable and mask its secrets. All that a template prints passes here, and is then escaped."""
    return value if isinstance(value, Markup | int | float) else masked(printable(value))


def _clip(value: object, chars: int = _MOST_CHARS) -> str:
    return shorten(masked(printable(value)), chars)


def _excerpt(text: str | None) -> str:
    """Clip an excerpt, and end it with an ellipsis if the tables hold only the start of the text."""
    return _clip(text or "") + "…" * (len(text or "") >= EXCERPT_CHARS - 1)


def _url(value: str | None, chars: int = _MOST_URL_CHARS) -> str:
    return shorten(short_url(masked(value or "")), chars) or "(no URL)"


def _anchor(name: str, kind: str) -> Markup:
    """Make the HTML id of a view, which is also its address in the report."""
    return escape(f"{kind}/{quote(masked(name), safe='')}")


def _cause_anchor(fetch: Any) -> Markup:
    """Make the HTML id of the card that has the fetches of this one's verdict, rule and status."""
    return _anchor("-".join(filter(None, map(str, (fetch.verdict, fetch.rule, fetch.status or "")))), "garbage")


def _command(line: str) -> Markup:
    """Mask the secrets in a command line word by word, since a mask across the quotes could undo them."""
    return escape(shlex.join(map(masked, shlex.split(line))))


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=_shown,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.globals.update(
        advice=advice,
        charts=charts,
        drawing=graph,
        graph_of=graph_of,
        quoted_in=quoted_in,
        replace=replace,
        snippets=snippets,
        reading=reading,
        summary=summary,
    )
    environment.globals.update(duration=text.duration, percent=text.percent, period=text.period)
    environment.filters.update(
        anchor=_anchor, cause_anchor=_cause_anchor, clip=_clip, command=_command, excerpt=_excerpt, url=_url
    )
    environment.filters.update(count=text.count, moment=text.moment, number="{:,}".format, size=decimal)
    return environment


@cache
def _static(*names: str) -> str:
    return "".join((files(__package__) / "static" / name).read_text("utf-8") for name in names)


def _csp_hash(content: str) -> str:
    """Write the hash by which a Content Security Policy allows an inline style or script."""
    return f"'sha256-{b64encode(sha256(content.encode()).digest()).decode()}'"
