"""What drift remembers of the fetches whose logs are gone: the last few samples of each page, and each site."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import polars as pl

from fetchaudit.drift import DRIFT_RULES
from fetchaudit.drift.url_rules import URL_RULES, History
from fetchaudit.model.config import Config, Profile
from fetchaudit.model.frames import by_profile
from fetchaudit.model.judgement import Signature
from fetchaudit.model.marks import MARKED
from fetchaudit.model.tables import FLAG, HISTORY, IN_A_RUN, IS_OK, IS_SAMPLE, SIGNATURE, conform, in_fetch_order

_SERIES, _SITE = ("page", "_view"), ("host", "_view")
_STATE = {"row": pl.UInt32(), "rotates": FLAG, "pending": FLAG}
series, is_new, pending = pl.col("series"), pl.col("is_new"), pl.col("pending")


def remembered(history: pl.DataFrame, gone: pl.DataFrame, config: Config) -> pl.DataFrame:
    """A history with some more fetches in it. `gone` has rows of the verdicts table, of the same pages."""
    if gone.is_empty():
        return history
    gone = in_fetch_order(gone).with_columns(
        rotates=False, pending=False, is_crawled=~IN_A_RUN & pl.col("ts").is_not_null()
    )
    sites = pl.concat([history, conform(gone, HISTORY)]).filter(~IS_SAMPLE).sort("_when").unique(_SITE, keep="last")
    learnt = gone.filter(IS_OK | pl.col("rule").is_in([*DRIFT_RULES]), pl.col("_view").is_not_null())
    learnt = learnt.with_columns(_site=pl.lit(None, pl.Binary), is_odd=pl.col("rule").is_in([*URL_RULES, MARKED]))
    samples = pl.concat(
        [
            history.filter(IS_SAMPLE).with_columns(is_odd=pending, is_new=False),
            learnt.select(*HISTORY, "is_odd", is_new=True),
        ]
    )
    samples = samples.with_columns(series=pl.struct(_SERIES).hash()).sort("_when", maintain_order=True)
    # A fetch that no rule objected to is simply its page's latest sample.
    needs_replay = (pl.col("is_odd").any() & is_new.any()).over(series)
    parts = [samples.filter(~needs_replay).with_columns(pl.col("rotates").any().over(series))]
    odd = samples.filter(needs_replay).with_columns(url="https://" + pl.col("page"))
    for profile, some in by_profile(odd, config):
        rows = some.drop("url").sort(series, maintain_order=True)
        states = pl.DataFrame([*_states(rows, profile)], _STATE, orient="row")
        parts.append(rows[states["row"]].with_columns(states["rotates"], states["pending"]))
    most = max(config.values_of("history"))
    recent = pl.concat(parts).filter(pending | ((~pending).cum_sum(reverse=True).over(series) <= most))
    return pl.concat([conform(recent, HISTORY), sites])


def _states(samples: pl.DataFrame, profile: Profile) -> Iterator[tuple[int, bool, bool]]:
    """The `_STATE` of each sample that is still in its page's history once the new ones have been observed."""
    rows = samples.with_row_index("row").select(series, "row", is_new, "rotates", pending, *SIGNATURE).iter_rows()
    for _, group in groupby(rows, itemgetter(0)):
        history, seen = History(profile.thresholds), [(row[1:5], Signature(*row[5:])) for row in group]
        for (_, new, rotates, is_pending), sample in seen:
            if new:
                history.observe(sample, profile)
            else:
                history.restore(sample, rotates=rotates, pending=is_pending)
        places = {id(sample): facts[0] for facts, sample in seen}
        yield from ((places[id(sample)], history.rotates, False) for sample in history.normal)
        yield from ((places[id(sample)], history.rotates, True) for sample in history.pending)


def within_room(history: pl.DataFrame, fetched: pl.DataFrame, room: int) -> pl.DataFrame:
    """Forget the pages that were fetched longest ago, until those that are not in `fetched` have only so many rows."""
    if history.height <= room:
        return history
    absent = history.join(fetched, on="page", how="anti").group_by("page").agg(pl.len(), pl.col("_when").max())
    forgotten = absent.sort("_when", "page", descending=True).filter(pl.col("len").cum_sum() > room)
    return history.join(forgotten, on="page", how="anti", maintain_order="left")
