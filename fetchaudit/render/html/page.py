"""Fills the templates."""

from base64 import b64encode
from functools import cache, partial
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.filesize import decimal

from fetchaudit.render import reading, steps, summary, text
from fetchaudit.render.html import charts, drawing, safe
from fetchaudit.views.explain import RuleBook
from fetchaudit.views.refetch import advice
from fetchaudit.views.report import Report
from fetchaudit.views.run_graph import graph_of

_STYLES = ("base.css", "parts.css", "charts.css", "media.css")


def html_report(report: Report, rules: RuleBook, out: str | None, version: str) -> str:
    style, script = _static(*_STYLES), _static("report.js")
    policy = (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )
    shared = {
        "report": report,
        "figures": report.overview.figures,
        "rules": rules,
        "out": out,
        "command_line": partial(text.command_line, out=out),
    }
    # Macros see only globals, and those belong to one report, so each report has its own environment.
    environment = _environment()
    environment.globals.update(shared)
    return environment.get_template("page.html").render(
        style=Markup(style), script=Markup(script), policy=Markup(policy), version=version
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        finalize=safe.shown,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.globals.update(
        advice=advice, charts=charts, drawing=drawing, graph_of=graph_of, reading=reading, steps=steps, summary=summary
    )
    environment.globals.update(duration=text.duration, percent=text.percent, period=text.period)
    environment.filters.update(
        anchor=safe.anchor, clip=safe.clip, command=safe.command, excerpt=safe.excerpt, url=safe.url
    )
    environment.filters.update(count=text.count, moment=text.moment, number="{:,}".format, size=decimal)
    return environment


@cache
def _static(*names: str) -> str:
    return "".join((files(__package__) / "static" / name).read_text("utf-8") for name in names)


def _hash(content: str) -> str:
    return f"'sha256-{b64encode(sha256(content.encode()).digest()).decode()}'"
