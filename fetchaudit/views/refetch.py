"""The URLs whose latest fetch is unusable, ranked by the harm that they did, and advice on what to try."""

import re
from datetime import datetime
from http import HTTPStatus

import polars as pl
from msgspec import Struct

from fetchaudit.model.enums import Verdict
from fetchaudit.model.records import SENDING_METHODS
from fetchaudit.model.secrets import MASK
from fetchaudit.model.tables import FETCH_ORDER, IS_UNUSABLE, TELLS_OF_PAGE, latest_of_each_page
from fetchaudit.store.audit import Audit
from fetchaudit.views.figures import HARM, harm_by_fetch
from fetchaudit.views.rows import rows_of

_IN_BROWSER = r"^(?:chrome[a-z-]*|about|data|blob):"
_NO_ADDRESS = re.compile("file:|no-url-")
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
    410: "it is gone",
    429: "back off",
    503: "back off",
}
_BY_VERDICT: dict[Verdict | None, str] = {
    Verdict.BLOCKED: "browser",
    Verdict.EMPTY_SHELL: "browser",
    Verdict.GARBLED: "decode the body",
}


class Refetch(Struct, gc=False):
    """A URL to fetch again, with its latest verdict and the harm that its failures did to runs."""

    url: str
    verdict: Verdict
    rule: str
    reason: str | None
    fetch_id: str
    ts: datetime | None
    status: int | None
    method: str | None
    failures: int
    poisoned_answers: int
    suspect_answers: int
    blast_radius: int

    @property
    def obstacle(self) -> str | None:
        """The reason why a plain GET of the URL would not repeat the fetch, or None if it would."""
        if self.method in SENDING_METHODS:
            return "requests that sent data, which a GET would not repeat"
        if _NO_ADDRESS.match(self.url):
            return "pages whose URL is not known"
        return "URLs with masked credentials (scan with --keep-secrets for them)" if MASK in self.url else None


def advice(verdict: Verdict | None, rule: str | None, status: int | None) -> str:
    """Say in a few words what to try after an unusable fetch, such as "back off" or "sign in"."""
    status_decides = verdict == Verdict.FETCH_ERROR or status == HTTPStatus.TOO_MANY_REQUESTS
    by_status = _BY_STATUS.get(status or 0) if status_decides else None
    return "retry" if rule == "empty" else _BY_RULE.get(rule or "") or by_status or _BY_VERDICT.get(verdict, "retry")


def to_refetch(audit: Audit) -> list[Refetch]:
    """List the URLs whose latest fetch is unusable, the most harmful first.

    URLs that are gone (410), that are marked as known, or that exist only in a browser are left out.
    """
    harm = harm_by_fetch(audit).group_by("page").agg(pl.col(HARM).sum(), failures=pl.len())
    columns = (
        "fetch_id",
        *FETCH_ORDER,
        "_method",
        "_part",
        "page",
        "url",
        "status",
        "verdict",
        "rule",
        "reason",
        "known",
        "ts",
    )
    fetches = audit.verdicts.filter(TELLS_OF_PAGE).select(*columns, method="_method").join(harm, on="page").collect()
    is_gone = pl.col("status").eq_missing(HTTPStatus.GONE.value)
    is_left_out = is_gone | pl.col("known") | pl.col("url").str.contains(_IN_BROWSER)
    latest = latest_of_each_page(fetches).filter(IS_UNUSABLE, ~is_left_out)
    return rows_of(latest.sort(*HARM, "failures", "page", descending=[True] * 4 + [False]), Refetch)
