"""Drift: fetches that pass the gate but that their URL's or host's other fetches contradict. Frames in, frames out."""

import polars as pl

from fetchaudit.drift.collapse import HOST_RULES, with_host_collapse
from fetchaudit.drift.columns import GIVES, TAKES
from fetchaudit.drift.history import URL_RULES
from fetchaudit.drift.replay import with_chunks, with_url_drift
from fetchaudit.model.config import Config
from fetchaudit.model.scopes import by_profile
from fetchaudit.model.tables import conform, in_fetch_order

DRIFT_RULES = URL_RULES | HOST_RULES


def detect(fetches: pl.DataFrame, config: Config) -> pl.DataFrame:
    """Turn contradicted `OK` verdicts into `DRIFTED`. The frame holds every fetch of its hosts."""
    taken = conform(fetches, TAKES).with_row_index("given_row")
    profiles, parts = [], []
    for number, (profile, rows) in enumerate(by_profile(taken, config)):
        ordered = with_chunks(in_fetch_order(rows, "page", "_view"))
        parts.append(with_url_drift(ordered, profile).with_columns(profile=number))
        profiles.append(profile)
    # A scope says which rows may be flagged. They are still compared with all the pages of their host.
    judged = pl.concat(parts)
    for number, profile in enumerate(profiles):
        judged = with_host_collapse(judged, profile, pl.col("profile") == number)
    return fetches.with_columns(judged.select(pl.col(*GIVES).sort_by("given_row")))
