"""A scan's way to the rules in `crowds`: sum up each page's texts, survey each host's, and judge the fetches."""

import polars as pl

from fetchaudit.drift.columns import CROWDS, OWNERS, TEXTS
from fetchaudit.drift.crowds import HOME, OTHER_TEXTS, PAGE_LIKE_CHARS, PATH, SECTION, STRUCTURED, Crowd, wrong_page
from fetchaudit.drift.findings import FINDINGS, PASSED_GATE, Finding, with_findings
from fetchaudit.model.config import Config, Profile, Thresholds
from fetchaudit.model.scopes import by_profile
from fetchaudit.model.tables import IS_OK, TEXT, TIME, conform

HOST_RULES = {
    "host_collapse": "`host_urls` or more URLs return one short text, or the home page, in place of their own",
    "wrong_page": "A settled page changes to exactly the text of another URL on its host",
}

page, chars, kind = pl.col("page"), pl.col("text_chars"), pl.col("content_kind")
digest = pl.col("_text_digest")

_IS_COMPARED = PASSED_GATE & pl.col("_view").is_not_null()
_NOTICE_KEY = pl.col("fingerprint").hash() ^ pl.col("_quantities").fill_null(0).cast(pl.UInt64)
_HASHES = {
    # Copies of a notice may differ in their ids. Any longer text has to be the same exactly.
    "text": pl.when("_notice").then(_NOTICE_KEY).otherwise(pl.coalesce(digest, "fingerprint").hash()),
    "digest": digest.hash(),
    "left_digest": pl.when(pl.col("left_text").is_not_null()).then(pl.col("left_text").hash()),
}
# The first few pages to have a text: perhaps the one that has changed to it, its owner, and a rival of that.
_OWNERS_THAT_MATTER = 3
_CROWD = ("host", "text")
_PLACES = {"path": page.str.extract(PATH, 0), "section": page.str.extract(SECTION, 0), "host": pl.col("host")}


def texts_of(fetches: pl.DataFrame, baseline: pl.DataFrame, part: int) -> pl.DataFrame:
    """All that `survey` needs of these pages."""
    earlier = baseline.lazy().drop_nulls("fingerprint")
    earlier = earlier.with_columns(_when=pl.lit(None, TIME), left_text=pl.lit(None, TEXT), drifted=False)
    now = fetches.lazy().filter(_IS_COMPARED).with_columns(drifted=~IS_OK)
    is_reply = kind.is_in(STRUCTURED) | ((kind == "text") & (chars < PAGE_LIKE_CHARS))
    texts = pl.concat(
        rows.select("host", page, chars, "_when", "drifted", is_notice="_notice", is_reply=is_reply, **_HASHES)
        for rows in (earlier, now)
    )
    texts = texts.group_by(page, *_HASHES, "drifted").agg(
        pl.col("host").first(), chars.max(), pl.col("is_notice", "is_reply").any(), since=pl.col("_when").min()
    )
    return conform(texts.with_columns(part=part).collect(), TEXTS)


def survey(texts: pl.DataFrame, config: Config) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The `CROWDS` and `OWNERS` among all the `TEXTS` of some hosts."""
    sections = (config, *config.scope)
    fewest = min(section.thresholds.get("host_urls", Thresholds().host_urls) for section in sections)
    return _crowds(texts, fewest), _owners(texts)


def _crowds(texts: pl.DataFrame, fewest_urls: int) -> pl.DataFrame:
    is_home = page.str.contains(HOME)
    crowded = texts.filter(pl.len().over("text") >= fewest_urls)
    crowded = crowded.filter((pl.col("is_notice") | is_home).any().over(_CROWD))
    crowds = (
        crowded.with_columns(**_PLACES, is_home=is_home)
        .group_by(_CROWD)
        .agg(
            pl.col("path", "section").min(),
            pl.col("is_notice", "is_reply").any(),
            pl.col("part").unique(),
            urls=page.n_unique(),
            paths=pl.col("path").n_unique(),
            sections=pl.col("section").n_unique(),
            chars=chars.median(),
            dead_paths=pl.col("path").filter(~pl.col("is_home")).n_unique(),
            is_exact=pl.col("digest").n_unique() == 1,
            has_home=pl.col("is_home").any(),
        )
        .filter(pl.col("urls") >= fewest_urls)
    )
    if crowds.is_empty():
        return pl.DataFrame(schema=CROWDS)
    for name, place in _PLACES.items():
        around = texts.lazy().select(place.alias(name), chars, other="text").join(crowds.lazy(), on=name, how="semi")
        # One of the longest may be the crowd's own.
        longest = (
            around.group_by(name, "other")
            .agg(chars.max())
            .filter(chars.rank("ordinal", descending=True).over(name) <= OTHER_TEXTS + 1)
        )
        others = crowds.lazy().join(longest, on=name).filter(pl.col("other") != pl.col("text"))
        lengths = others.group_by(_CROWD).agg(chars.alias(f"in_{name}"))
        crowds = crowds.join(lengths.collect(), on=_CROWD, how="left")
    return conform(crowds.explode("part"), CROWDS)


def _owners(texts: pl.DataFrame) -> pl.DataFrame:
    changes = texts.drop_nulls("left_digest")
    if changes.is_empty():
        return pl.DataFrame(schema=OWNERS)
    owned = texts.filter(pl.col("left_digest").is_null() & ~pl.col("drifted"))
    owned = (
        owned.join(changes, on="digest", how="semi")
        .sort("since", "page")
        .unique(("page", "digest"), keep="first", maintain_order=True)
    )
    owned = owned.filter(pl.int_range(pl.len()).over("host", "digest") < _OWNERS_THAT_MATTER)
    found = changes.join(owned.select("host", "digest", owner=page, owned_since="since"), on=("host", "digest"))
    found = found.filter(page != pl.col("owner"), (pl.col("owned_since") <= pl.col("since")).fill_null(True))
    # A text that several pages had is a crowd's, or no one's.
    found = found.filter(pl.col("owner").n_unique().over("page", "digest") == 1)
    # Two names for one page change together.
    found = found.join(texts, left_on=("owner", "left_digest"), right_on=("page", "digest"), how="anti")
    return conform(found, OWNERS).unique()


def doubted_hosts(texts: pl.DataFrame, crowds: pl.DataFrame, owners: pl.DataFrame, config: Config) -> pl.DataFrame:
    """Each `host` on which some text has drifted, once for each `part` that has pages of it."""
    candidates = crowds.unique(_CROWD).with_columns(url="https://" + pl.col("host"))
    collapsed = [host for profile, rows in by_profile(candidates, config) for host, _ in _flagged(rows, profile)]
    is_doubted = pl.col("drifted") | page.is_in(owners["page"].implode()) | pl.col("host").is_in(collapsed)
    hosts = texts.lazy().filter(is_doubted).select("host").unique()
    return texts.lazy().select("part", "host").unique().join(hosts, on="host", how="semi").collect()


def with_host_drift(fetches: pl.DataFrame, crowds: pl.DataFrame, owners: pl.DataFrame, config: Config) -> pl.DataFrame:
    if crowds.is_empty() and owners.is_empty():
        return fetches
    compared = (
        fetches.with_row_index("row")
        .filter(_IS_COMPARED)
        .select("row", "url", "host", page, longest=chars.max().over(page), **_HASHES)
    )
    found = [pl.DataFrame(schema=FINDINGS)]
    # A scope says which rows may be flagged. They are still compared with all the pages of their host.
    for profile, rows in by_profile(compared.join(crowds, on=_CROWD, how="semi"), config):
        if "host_collapse" not in profile.off:
            found.append(_in_crowds(rows, _flagged(crowds, profile)))
    for profile, rows in by_profile(compared.join(owners, on=("page", "digest", "left_digest")), config):
        if "wrong_page" not in profile.off:
            wrong = [(row, *wrong_page(owner)) for row, owner in rows.select("row", "owner").iter_rows()]
            found.append(pl.DataFrame(wrong, FINDINGS, orient="row"))
    return with_findings(fetches, pl.concat(found))


def _flagged(crowds: pl.DataFrame, profile: Profile) -> dict[tuple[str, int], tuple[Crowd, Finding]]:
    limits, flagged = profile.thresholds, {}
    for row in crowds.iter_rows(named=True):
        crowd = Crowd(*(row[name] for name in Crowd._fields))
        if finding := crowd.finding(row[f"in_{crowd.neighbourhood(limits)}"] or (), limits):
            flagged[row["host"], row["text"]] = crowd, finding
    return flagged


def _in_crowds(fetches: pl.DataFrame, flagged: dict[tuple[str, int], tuple[Crowd, Finding]]) -> pl.DataFrame:
    found = []
    for row, host, text, name, longest in (
        fetches.select("row", *_CROWD, page, "longest").iter_rows() if flagged else ()
    ):
        if (entry := flagged.get((host, text))) and not entry[0].spares(name, longest):
            found.append((row, *entry[1]))
    return pl.DataFrame(found, FINDINGS, orient="row")
