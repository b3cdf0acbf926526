"""Groups the rows of a frame by the settings that hold for them."""

from collections.abc import Iterator

import polars as pl

from fetchaudit.model.config import Config, Profile


def by_profile(fetches: pl.DataFrame, config: Config) -> Iterator[tuple[Profile, pl.DataFrame]]:
    """`fetches` has a `url` and a `host`."""
    if not config.scope or fetches.is_empty():
        yield config.profiles([("", "")])[0], fetches
        return
    profiles = config.profiles(fetches.select("url", "host").iter_rows())
    numbers = pl.Series("profile", list(map(id, profiles)), pl.UInt64)
    by_number = {id(profile): profile for profile in profiles}
    for (number,), rows in fetches.hstack([numbers]).partition_by("profile", as_dict=True, include_key=False).items():
        yield by_number[number], rows
