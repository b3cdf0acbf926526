"""Joins a redirect that was logged by itself with the fetch that it led to, in whatever file or order they stand."""

from typing import Any

import polars as pl

from fetchaudit.gate.rules.redirects import REDIRECT_RULES, redirect_finding
from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.frames import page_of
from fetchaudit.model.marks import MARKED
from fetchaudit.model.secrets import masked
from fetchaudit.model.tables import FETCH_ORDER, FLAG, IS_JUDGED, TABLES, TEXT, Columns, in_fetch_order, only
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.shuffle import Channel

MOST_HOPS = 10

_VERDICTS = TABLES["verdicts"]
# `at` is the page that a fetch arrived at, or that a redirect is being followed to.
_PLACE: Columns = {"at": TEXT, **only(_VERDICTS, *FETCH_ORDER)}
_JUDGEMENT = only(_VERDICTS, "verdict", "rule", "reason", "silent")
_LANDING = only(_VERDICTS, "fetch_id", "page", "_main_chars", "content_kind") | {"redirects_to": TEXT} | _JUDGEMENT
_LANDINGS = Channel("landings", "at", _PLACE | _LANDING)
# The first hop of a chain, and the address that it has been followed to.
_CHAIN: Columns = {"hop_id": TEXT, "asked": TEXT, "asked_page": TEXT, "host": TEXT, "address": TEXT}
_OUTCOMES = Channel("redirect_outcomes", "page", only(_VERDICTS, "page", "fetch_id") | _JUDGEMENT | {"works": FLAG})
_LATER_HOPS = Channel("later_hops", "page", only(_VERDICTS, "page", "fetch_id"))

IS_HOP = ~IS_JUDGED & pl.col("redirects_to").is_not_null()


def _chains(hop: int) -> Channel:
    return Channel(f"redirect_chains_{hop}", "at", _PLACE | _CHAIN)


def send_landings(job: Job, bucket: int, fetches: pl.DataFrame) -> None:
    """Offer the fetches of one bucket as the ends of redirects, and start a chain at each of its hops."""
    fetches = fetches.with_columns(redirects_to=pl.when(IS_HOP).then("redirects_to"))
    fetches = fetches.with_columns(
        next=page_of(pl.col("redirects_to")), at=pl.coalesce(page_of(pl.col("final_url")), "page")
    )
    # A redirect to another spelling of its own page needs no joining.
    hops = fetches.filter(pl.col("next") != pl.col("page"))
    landings = pl.concat([fetches.filter(pl.col("redirects_to").is_null()), hops])
    _LANDINGS.send(job, str(bucket), landings)
    starts = hops.with_columns(hop_id="fetch_id", asked="url", asked_page="page", address="redirects_to", at="next")
    _chains(0).send(job, str(bucket), starts)


def follow(job: Job, task: tuple[int, int]) -> int:
    """Take each chain one hop further. Returns how many have not yet ended."""
    bucket, hop = task
    chains = _chains(hop).receive(job, bucket)
    if chains.is_empty():
        return 0
    landings = _LANDINGS.receive(job, bucket).join(chains, on="at", how="semi")
    both = in_fetch_order(pl.concat([chains, landings.with_row_index("landing")], how="diagonal"), "at")
    # The next fetch of that address, or else the last: a crawler does not ask twice for a page that it has.
    landing = pl.coalesce(pl.col("landing").backward_fill(), pl.col("landing").forward_fill()).over("at")
    found = both.select(*_CHAIN, landing=landing).drop_nulls(["hop_id", "landing"])
    reached = found.hstack(landings[found["landing"]])
    going_on = reached.filter(pl.col("redirects_to").is_not_null(), pl.col("fetch_id") != pl.col("hop_id"))
    _LATER_HOPS.send(job, f"{hop}-{bucket}", going_on)
    _chains(hop + 1).send(
        job, str(bucket), going_on.with_columns(address="redirects_to", at=page_of(pl.col("redirects_to")))
    )
    # A fetch that is logged under the page which was asked for has been joined already.
    ended = reached.filter(IS_JUDGED, pl.col("page") != pl.col("asked_page"))
    outcomes = [_outcome(chain, job) for chain in ended.iter_rows(named=True)]
    _OUTCOMES.send(job, f"{hop}-{bucket}", pl.DataFrame(outcomes, _OUTCOMES.columns, orient="row"))
    return going_on.height


def _outcome(chain: dict[str, Any], job: Job) -> tuple[object, ...]:
    hop, led_to = (chain["asked_page"], chain["hop_id"]), f'redirected to "{masked(chain["address"])[:120]}"'
    if chain["verdict"] in UNUSABLE and chain["rule"] not in REDIRECT_RULES:
        return *hop, chain["verdict"], chain["rule"], f"{led_to}: {chain['reason']}", chain["silent"], False
    profile = job.config.profiles([(chain["asked"], chain["host"])])[0]
    finding = redirect_finding(chain["asked"], chain["address"], chain["content_kind"], chain["_main_chars"], profile)
    if finding and not job.classic:
        return *hop, *finding, True, False
    return *hop, Verdict.UNJUDGED.value, "no_body_due", f"{led_to}, which is usable", False, True


def with_outcomes(job: Job, bucket: int, fetches: pl.DataFrame) -> pl.DataFrame:
    """Give the first hop of each chain the verdict of its end. Adds `works`, for a hop that led to a good page."""
    outcomes = _OUTCOMES.receive(job, bucket).join(_LATER_HOPS.receive(job, bucket), on="fetch_id", how="anti")
    fetches = fetches.with_columns(works=False)
    if outcomes.is_empty():
        return fetches
    unmarked = outcomes.join(fetches.filter(pl.col("rule") == MARKED), on="fetch_id", how="anti")
    return fetches.update(unmarked.drop("page"), on="fetch_id")
