"""URLs whose latest fetch is unusable, by the damage that they did, and what to try."""

import re
from collections.abc import Iterator
from urllib.parse import quote

import polars as pl
from rich.console import RenderableType
from rich.text import Text

from fetchaudit.model.enums import Verdict
from fetchaudit.model.tables import IS_JUDGED, IS_UNUSABLE, in_fetch_order
from fetchaudit.report.figures import HARM, harm_by_fetch
from fetchaudit.report.text import UNPRINTABLE, count, label, listing, plain, short_url
from fetchaudit.store.audit import Audit

_MOST_ROWS = 30
_IN_BROWSER = r"^(?:chrome[a-z-]*|about|data|blob):"
_BY_RULE = {
    "rate_limit": "back off",
    "host_collapse": "back off",
    "login_form": "sign in",
    "login_required": "sign in",
    "consent": "accept cookies",
    "geo_block": "other region",
    "not_found": "check the URL",
    "parked": "check the URL",
    "file_bytes": "parse the file",
    "cut_notice": "raise the limit",
    "tool_cap": "raise the limit",
}
_BY_STATUS = {
    401: "sign in",
    403: "browser",
    404: "check the URL",
    410: "check the URL",
    429: "back off",
    503: "back off",
}
_BY_VERDICT = {Verdict.BLOCKED: "browser", Verdict.EMPTY_SHELL: "browser", Verdict.GARBLED: "decode the body"}


def advice(verdict: Verdict, rule: str | None, status: int | None) -> str:
    by_status = _BY_STATUS.get(status or 0) if verdict == Verdict.FETCH_ERROR or status == 429 else None
    return "retry" if rule == "empty" else _BY_RULE.get(rule or "") or by_status or _BY_VERDICT.get(verdict, "retry")


def to_refetch(audit: Audit) -> pl.DataFrame:
    harm = harm_by_fetch(audit).group_by("page").agg(pl.col(HARM).sum(), failures=pl.len())
    columns = ("fetch_id", "source", "position", "ts", "page", "url", "status", "verdict", "rule")
    fetches = audit.verdicts.select(columns).filter(IS_JUDGED).join(harm, on="page").collect()
    latest = (
        in_fetch_order(fetches)
        .unique("page", keep="last")
        .filter(IS_UNUSABLE & ~pl.col("url").str.contains(_IN_BROWSER))
    )
    return latest.sort(*HARM, "failures", "page", descending=[True] * 4 + [False])


def as_line(url: str) -> str:
    """One line that a fetcher can take, whatever the log put in the URL."""
    return re.sub(rf"\s|^-|{UNPRINTABLE.pattern}", lambda found: quote(found[0]).replace("-", "%2D"), url)


def refetch_view(urls: pl.DataFrame) -> Iterator[RenderableType]:
    yield Text.assemble((f"{count(urls.height, 'URL')} to fetch again", "bold"), ("  most damage first", "dim"))
    table = listing("*url", "latest", ">fails", ">answers", ">radius", "try")
    for url in urls.head(_MOST_ROWS).iter_rows(named=True):
        harm = (url["failures"], url["poisoned_answers"] + url["suspect_answers"], url["blast_radius"])
        numbers = (f"{number:,}" if number else "" for number in harm)
        table.add_row(
            plain(short_url(url["url"])),
            label(url["verdict"]),
            *numbers,
            advice(url["verdict"], url["rule"], url["status"]),
        )
    yield table
    more = f"and {urls.height - _MOST_ROWS:,} more. " * (urls.height > _MOST_ROWS)
    yield Text(f"  {more}answers: poisoned or suspect. Piped, this prints every URL, one a line.", "dim")
