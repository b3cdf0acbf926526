"""Applies the drift rules to frames of fetches, for a scan.

It takes three steps, so that no worker needs a whole host's rows: `with_url_drift` on any set of pages, `survey` on a
summary of each host's texts, and `with_host_drift` on the pages again.
"""

from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

import polars as pl

from fetchaudit.drift.chunks import MAY_BE_CHUNK, chunks_among
from fetchaudit.drift.host_rules import (
    HOME,
    LEAF,
    OTHER_TEXTS,
    PAGE_NUMBER,
    PATH,
    SECTION,
    SUMMARY,
    SharedText,
    is_reply,
    wrong_page,
)
from fetchaudit.drift.url_rules import SAME_SIZE, Finding, History
from fetchaudit.model.config import Config, Profile
from fetchaudit.model.enums import Verdict
from fetchaudit.model.frames import by_profile
from fetchaudit.model.judgement import PASSED, Signature
from fetchaudit.model.marks import MARKED
from fetchaudit.model.tables import (
    COUNT,
    FETCH_ORDER,
    FLAG,
    IS_OK,
    SIGNATURE,
    TABLES,
    TEXT,
    TIME,
    Columns,
    conform,
    in_fetch_order,
    only,
)

_VERDICTS = TABLES["verdicts"]
_HASH = pl.UInt64()

_TAKES = only(_VERDICTS, "source", *FETCH_ORDER, "ts", "url", "page", "host", "run_id", "verdict", *SIGNATURE)
# `overruled` says that a mark changed the verdict. `left_text` is the `_text_digest` that a settled page has just left.
GIVES: Columns = {
    **only(_VERDICTS, "verdict", "rule", "reason", "silent", "_view"),
    "overruled": FLAG,
    "left_text": TEXT,
}

# One row for each text of each page. Its hashes hold only within one scan.
TEXTS: Columns = {
    **only(_VERDICTS, "host", "page", "text_chars"),
    **dict.fromkeys(("text", "digest", "left_digest"), _HASH),
    **dict.fromkeys(("is_notice", "is_reply", "drifted"), FLAG),
    "since": TIME,
    # Which set of pages it came with, and so where the findings about it go.
    "part": pl.UInt32(),
}
_FOR_PART = only(TEXTS, "part", "host")
SHARED_TEXTS: Columns = {
    **_FOR_PART,
    "text": _HASH,
    **{name: FLAG if how == "any" else COUNT for name, (how, _) in SUMMARY.items()},
    # The lengths of the longest other texts in each neighbourhood.
    **dict.fromkeys(("in_path", "in_section", "in_host"), pl.List(COUNT)),
}
OWNERS: Columns = {**only(TEXTS, "part", "page", "digest", "left_digest"), "owner": TEXT}

_FINDINGS: Columns = {"row": pl.UInt32(), "rule": TEXT, "reason": TEXT}

_IS_MARKED = pl.col("rule") == MARKED
PASSED_GATE = IS_OK | ((pl.col("verdict") == Verdict.DRIFTED.value) & ~_IS_MARKED)
# A mark, or a config marker with the verdict OK, vouches for a page against history too.
_MAY_DRIFT = IS_OK & (pl.col("rule") == PASSED)

_SERIES = ("page", "_view")
_OUTCOMES = {**_FINDINGS, "left_text": TEXT, "is_chunk": FLAG}
_ROWS_AT_ONCE = 10_000

series = pl.col("series")
digest = pl.col("_text_digest")

page, chars, kind = pl.col("page"), pl.col("text_chars"), pl.col("content_kind")

_IS_COMPARED = PASSED_GATE & pl.col("_view").is_not_null()
_NOTICE_KEY = pl.col("fingerprint").hash() ^ pl.col("_quantities").fill_null(0).cast(pl.UInt64)
_HASHES = {
    # Copies of a notice may differ in their ids. Any longer text has to be the same exactly.
    "text": pl.when("_notice").then(_NOTICE_KEY).otherwise(pl.coalesce(digest, "fingerprint").hash()),
    "digest": digest.hash(),
    "left_digest": pl.when(pl.col("left_text").is_not_null()).then(pl.col("left_text").hash()),
}
# The first few pages to have a text: perhaps the one that has changed to it, its owner, and one more that had it.
_OWNERS_THAT_MATTER = 3
_HOST_TEXT = ("host", "text")
_SUMMING: dict[str, Callable[[pl.Expr], pl.Expr]] = {
    "distinct": lambda fact: fact.drop_nulls().n_unique(),
    "median": pl.Expr.median,
    "any": pl.Expr.any,
    "least": pl.Expr.min,
}
_PLACES = {"path": page.str.extract(PATH, 0), "section": page.str.extract(SECTION, 0), "host": pl.col("host")}


def _with_findings(fetches: pl.DataFrame, findings: pl.DataFrame) -> pl.DataFrame:
    """Turn the fetches that a rule contradicts into `DRIFTED`.

    `findings` has the `row` of each contradicted fetch, with a `rule` and a `reason`. A row's first one counts.
    """
    if findings.is_empty():
        return fetches
    found = _by_row(findings.unique("row", keep="first"), fetches.height)
    is_found = pl.lit(found["rule"].is_not_null())
    drifted = is_found & _MAY_DRIFT
    return fetches.with_columns(
        verdict=pl.when(drifted).then(pl.lit(Verdict.DRIFTED.value)).otherwise("verdict"),
        rule=pl.when(drifted).then(found["rule"]).otherwise("rule"),
        reason=pl.when(drifted).then(found["reason"]).otherwise("reason"),
        silent=drifted | pl.col("silent"),
        overruled=pl.col("overruled") | (is_found & IS_OK & _IS_MARKED),
    )


def _by_row(sparse: pl.DataFrame, height: int) -> pl.DataFrame:
    """Spread a frame that has only some `row` numbers out to one line for each."""
    rows = pl.DataFrame({"row": pl.int_range(height, dtype=pl.UInt32, eager=True)})
    return rows.join(sparse, on="row", how="left", maintain_order="left")


def with_url_drift(fetches: pl.DataFrame, samples: pl.DataFrame, config: Config) -> pl.DataFrame:
    """Judge each fetch by its page's history.

    The frames hold every fetch, and every saved sample, of their pages. A sample with no `_when` comes before all
    fetches. Adds `left_text`.
    """
    compared = conform(fetches, _TAKES).with_row_index("row").filter(IS_OK & pl.col("_view").is_not_null())
    compared = compared.with_columns(series=pl.struct(_SERIES).hash())
    saved = samples.select(*SIGNATURE, "rotates", "pending", "_when", series=pl.struct(_SERIES).hash())
    saved = saved.join(compared.unique("series").select("series", "url", "host"), on="series", maintain_order="left")
    both = pl.concat([saved, compared], how="diagonal").with_columns(has_past=series.is_in(saved["series"].implode()))
    # Most histories never change, and need no sorting.
    changing = both.filter((digest.hash().min() != digest.hash().max()).over(series))
    found: list[tuple[Any, ...]] = []
    for profile, rows in by_profile(changing, config):
        found += _replay(_worth_replaying(in_fetch_order(rows, "series"), profile), profile)
    outcomes = pl.DataFrame(found, _OUTCOMES, orient="row")
    spread = _by_row(outcomes.select("row", "left_text", "is_chunk"), fetches.height)
    fetches = fetches.with_columns(
        spread["left_text"],
        _view=pl.when(~spread["is_chunk"].fill_null(False)).then("_view"),
        _part=pl.coalesce("_part", pl.when(spread["is_chunk"]).then("_body_digest")),
    )
    return _with_findings(fetches, outcomes.drop_nulls("rule").select(*_FINDINGS))


def _worth_replaying(ordered: pl.DataFrame, profile: Profile) -> pl.DataFrame:
    """Leave out the histories in which no rule can find anything."""
    least = profile.thresholds.min_history
    has_text = pl.col("content_kind") == "text"
    ordered = ordered.with_columns(
        may_be_chunk=MAY_BE_CHUNK & ~pl.col("has_past") if ordered.select(has_text.any()).item() else False,
        was_settled=(digest != digest.shift()) & (digest.shift() == digest.shift(least)),
    )
    changes = pl.any_horizontal(
        pl.col("was_settled").any(),
        *(pl.col(name).min() < SAME_SIZE * pl.col(name).max() for name in ("text_chars", "_main_chars")),
        *(pl.col(name).n_unique() > 1 for name in ("content_kind", "_title", "_keys")),
    )
    return ordered.filter((pl.col("may_be_chunk").any() | ((pl.len() > least) & changes)).over(series))


def _replay(ordered: pl.DataFrame, profile: Profile) -> Iterator[tuple[Any, ...]]:
    """The `_OUTCOMES` of the fetches that have any. A saved sample has no `row`."""
    columns = "series", "row", "may_be_chunk", "rotates", "pending", *SIGNATURE
    for _, group in groupby(ordered.select(columns).iter_rows(buffer_size=_ROWS_AT_ONCE), itemgetter(0)):
        history, rows = History(profile.thresholds), [*group]
        samples, may_be_chunk = [Signature(*row[5:]) for row in rows], [row[2] for row in rows]
        chunks = chunks_among(samples, may_be_chunk) if any(may_be_chunk) else ()
        for place, ((_, row, _, rotates, pending, *_), sample) in enumerate(zip(rows, samples, strict=True)):
            if row is None:
                history.restore(sample, rotates=rotates, pending=pending)
            elif place in chunks:
                yield row, None, None, None, True
            elif (finding := history.observe(sample, profile)) or history.left_text:
                yield row, *(finding or (None, None)), history.left_text, False


def texts_of(fetches: pl.DataFrame, samples: pl.DataFrame, part: int) -> pl.DataFrame:
    """Sum up each text of each page, which is all that `survey` needs."""
    earlier = samples.lazy().drop_nulls("fingerprint")
    earlier = earlier.with_columns(left_text=pl.lit(None, TEXT), drifted=False)
    now = fetches.lazy().filter(_IS_COMPARED).with_columns(drifted=~IS_OK)
    texts = pl.concat(
        rows.select(
            "host", page, chars, "_when", "drifted", is_notice="_notice", is_reply=is_reply(kind, chars), **_HASHES
        )
        for rows in (earlier, now)
    )
    texts = texts.group_by(page, *_HASHES, "drifted").agg(
        pl.col("host").first(), chars.max(), pl.col("is_notice", "is_reply").any(), since=pl.col("_when").min()
    )
    return conform(texts.with_columns(part=part).collect(), TEXTS)


def survey(texts: pl.DataFrame, config: Config) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Find the texts that several pages share, and the page that owns each text which another has changed to."""
    return _shared_texts(texts, int(min(config.values_of("host_urls")))), _owners(texts)


def _shared_texts(texts: pl.DataFrame, fewest_urls: int) -> pl.DataFrame:
    is_home = page.str.contains(HOME)
    copies = texts.filter(pl.len().over("text") >= fewest_urls)
    number = page.str.extract(PAGE_NUMBER).cast(pl.Int64)
    copies = copies.filter((pl.col("is_notice") | is_home | number.is_not_null()).any().over(_HOST_TEXT))
    listing = pl.when(number.is_not_null()).then(page.str.replace(PAGE_NUMBER, ""))
    copies = copies.with_columns(leaf=page.str.extract(LEAF, 0), listing=listing, number=number)
    summary = {name: _SUMMING[how](pl.col(fact)) for name, (how, fact) in SUMMARY.items()}
    shared = (
        copies.with_columns(**_PLACES, is_home=is_home, path_beside_home=pl.when(~is_home).then(_PLACES["path"]))
        .group_by(_HOST_TEXT)
        .agg(pl.col("path", "section").min(), pl.col("part").unique(), **summary)
        .filter(pl.col("urls") >= fewest_urls)
    )
    if shared.is_empty():
        return pl.DataFrame(schema=SHARED_TEXTS)
    for name, place in _PLACES.items():
        around = texts.lazy().select(place.alias(name), chars, other="text").join(shared.lazy(), on=name, how="semi")
        # One of the longest may be the shared text itself.
        longest = (
            around.group_by(name, "other")
            .agg(chars.max())
            .filter(chars.rank("ordinal", descending=True).over(name) <= OTHER_TEXTS + 1)
        )
        others = shared.lazy().join(longest, on=name).filter(pl.col("other") != pl.col("text"))
        lengths = others.group_by(_HOST_TEXT).agg(chars.alias(f"in_{name}"))
        shared = shared.join(lengths.collect(), on=_HOST_TEXT, how="left")
    return conform(shared.explode("part"), SHARED_TEXTS)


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
    # A text that several pages had belongs to none of them.
    found = found.filter(pl.col("owner").n_unique().over("page", "digest") == 1)
    # Two names for one page change together.
    found = found.join(texts, left_on=("owner", "left_digest"), right_on=("page", "digest"), how="anti")
    return conform(found, OWNERS).unique()


def drifted_hosts(texts: pl.DataFrame, shared: pl.DataFrame, owners: pl.DataFrame, config: Config) -> pl.DataFrame:
    """Each `host` on which some text has drifted, once for each `part` that has pages of it."""
    candidates = shared.unique(_HOST_TEXT).with_columns(url="https://" + pl.col("host"))
    collapsed = [host for profile, rows in by_profile(candidates, config) for host, _ in _flagged(rows, profile)]
    has_drifted = pl.col("drifted") | page.is_in(owners["page"].implode()) | pl.col("host").is_in(collapsed)
    hosts = texts.lazy().filter(has_drifted).select("host").unique()
    return texts.lazy().select("part", "host").unique().join(hosts, on="host", how="semi").collect()


def with_host_drift(fetches: pl.DataFrame, shared: pl.DataFrame, owners: pl.DataFrame, config: Config) -> pl.DataFrame:
    """Judge each fetch by what `survey` found on its host."""
    if shared.is_empty() and owners.is_empty():
        return fetches
    compared = (
        fetches.with_row_index("row")
        .filter(_IS_COMPARED)
        .select("row", "url", "host", page, longest=chars.max().over(page), **_HASHES)
    )
    found = [pl.DataFrame(schema=_FINDINGS)]
    # A scope says which rows may be flagged. They are still compared with all the pages of their host.
    for profile, rows in by_profile(compared.join(shared, on=_HOST_TEXT, how="semi"), config):
        found.append(_collapse_findings(rows, _flagged(shared, profile), profile))
    for profile, rows in by_profile(compared.join(owners, on=("page", "digest", "left_digest")), config):
        if "wrong_page" not in profile.off:
            wrong = [(row, *wrong_page(owner)) for row, owner in rows.select("row", "owner").iter_rows()]
            found.append(pl.DataFrame(wrong, _FINDINGS, orient="row"))
    return _with_findings(fetches, pl.concat(found))


def _flagged(shared: pl.DataFrame, profile: Profile) -> dict[tuple[str, int], tuple[SharedText, Finding]]:
    limits, flagged = profile.thresholds, {}
    for row in shared.iter_rows(named=True):
        shared_text = SharedText(*(row[name] for name in SharedText._fields))
        if (
            finding := shared_text.finding(row[f"in_{shared_text.neighbourhood(limits)}"] or (), limits)
        ) and finding.rule not in profile.off:
            flagged[row["host"], row["text"]] = shared_text, finding
    return flagged


def _collapse_findings(
    fetches: pl.DataFrame, flagged: dict[tuple[str, int], tuple[SharedText, Finding]], profile: Profile
) -> pl.DataFrame:
    found = []
    for row, host, text, name, longest in (
        fetches.select("row", *_HOST_TEXT, page, "longest").iter_rows() if flagged else ()
    ):
        if (entry := flagged.get((host, text))) and not entry[0].spares(name, longest, profile.thresholds):
            found.append((row, *entry[1]))
    return pl.DataFrame(found, _FINDINGS, orient="row")
