"""The stages for steps that name a fetch by its `id`: they find that fetch, and read it again where needed."""

from itertools import islice

import polars as pl

from fetchaudit.model.enums import Verdict
from fetchaudit.model.frames import frame_of
from fetchaudit.model.records import BY_CHUNK_ID, BY_CHUNK_TEXT, Location, fetch_of
from fetchaudit.model.tables import COUNT, Columns, in_fetch_order
from fetchaudit.pipeline import shuffle
from fetchaudit.pipeline.job import Job
from fetchaudit.pipeline.reread import reread
from fetchaudit.pipeline.rows import held_by_given
from fetchaudit.provenance.sources import HELD
from fetchaudit.readers.archives import archives_kept_open
from fetchaudit.readers.shards import Shard

_PLACE: Columns = {"line": COUNT, "_item": COUNT}
_NO_VALUES = dict.fromkeys(HELD)
_STEP = ("run_id", "step_id")
_OWN_FILE = ("record_id", "source")
_BATCH_RECORDS = 16
is_chunk, is_retrieved_text = pl.col("record_id").str.starts_with(BY_CHUNK_ID), pl.col("is_retrieved_text")
is_spare, folder = pl.col("is_spare"), pl.col("source").str.replace("[^/]*$", "").alias("folder")


def by_each_name(steps: pl.DataFrame) -> pl.DataFrame:
    """The steps that name a fetch, with that name as `record_id`.

    Ids change when an index is rebuilt, so a chunk is asked for by its text too, in a row that `is_spare`.
    """
    spares = steps.drop_nulls("spare_ref").with_columns(record_id="spare_ref", is_spare=True)
    return pl.concat([steps.with_columns(record_id="fetch_ref", is_spare=False), spares])


def resolve(job: Job, bucket: int) -> int:
    """Find the fetch that each step names: in its own file, or else its folder, or else anywhere.

    Returns how many fetches have to be read again.
    """
    references = shuffle.REFERENCES.receive(job, bucket).sort("position")
    if references.is_empty():
        return 0
    targets = shuffle.TARGETS.receive(job, bucket).join(references, on="record_id", how="semi")
    targets = in_fetch_order(targets).with_row_index("target")
    in_file = targets.select(*_OWN_FILE, "position", "target").sort("position")
    anywhere = targets.group_by("record_id").agg(first=pl.col("target").min(), namesakes=pl.col("fetch_id").n_unique())
    nearby = targets.group_by("record_id", folder).agg(
        near=pl.col("target").min(), rivals=pl.col("fetch_id").n_unique()
    )
    own = pl.coalesce("target", "target_right")
    chosen = (
        references.join_asof(in_file, on="position", by=_OWN_FILE, check_sortedness=False)
        .join_asof(in_file, on="position", by=_OWN_FILE, strategy="forward", check_sortedness=False)
        .with_columns(folder)
        .join(nearby, on=("record_id", "folder"), how="left")
        .join(anywhere, on="record_id", how="left")
        .with_columns(namesakes=pl.coalesce("rivals", "namesakes"))
        .select(
            "family",
            *_STEP,
            "declared",
            "is_spare",
            is_retrieved_text=is_chunk & (pl.col("text_chars") > 0),
            target=pl.coalesce(own, "near", "first"),
            fetch_problem=pl.when(pl.col("first").is_null())
            .then(
                pl.format(
                    "{}{} is not in the logs",
                    pl.when(is_chunk).then(pl.lit("")).otherwise(pl.lit("fetch ")),
                    "record_id",
                )
            )
            .when(own.is_null() & (pl.col("namesakes") > 1) & ~pl.col("record_id").str.starts_with(BY_CHUNK_TEXT))
            .then(pl.format("{} fetches in other files have the id {}; the first was taken", "namesakes", "record_id")),
        )
        .join(targets, on="target", how="left")
        # A chunk whose text is in the trace may well be from no web page, or from an index that is not scanned.
        .filter(pl.col("fetch_id").is_not_null() | ~(is_retrieved_text | is_spare))
    )
    needs_values = ~(pl.col("declared") | is_retrieved_text | is_spare) & pl.col("shard").is_not_null()
    to_reread = chosen.filter(needs_values)
    shuffle.USES.send(job, str(bucket), chosen.filter(~is_spare).drop_nulls("fetch_id"))
    shuffle.TO_REREAD.send(job, str(bucket), to_reread)
    shuffle.RESOLVED.send(job, f"named-{bucket}", chosen.filter(~needs_values).with_columns(**_NO_VALUES))
    return to_reread.height


@archives_kept_open()
def read_named_fetches(job: Job, task: tuple[int, dict[str, Shard]]) -> None:
    """Read named fetches again from their logs, for the values that later steps may repeat."""
    bucket, shards = task
    for (key,), wanted in shuffle.TO_REREAD.receive(job, bucket).partition_by("shard", as_dict=True).items():
        if not shards[key].source.is_stored:
            lost = "its fetch came through a pipe and cannot be read again, so its values were not followed"
            wanted = wanted.with_columns(fetch_problem=pl.lit(lost), **_NO_VALUES)
        else:
            wanted = wanted.join(_values(job, shards[key], wanted), on=[*_PLACE], how="left")
        shuffle.RESOLVED.send(job, f"reread-{key}", wanted)


def _values(job: Job, shard: Shard, wanted: pl.DataFrame) -> pl.DataFrame:
    locations = {Location(*place) for place in wanted.select(*_PLACE).iter_rows()}
    fetches = filter(None, map(fetch_of, reread(shard, locations, job.config)))
    frames = [pl.DataFrame(schema=HELD | _PLACE)]
    while batch := list(islice(fetches, _BATCH_RECORDS)):
        frames.append(held_by_given(batch, {}).hstack(frame_of(batch, _PLACE, ("location.position", "location.item"))))
    return pl.concat(frames).unique([*_PLACE], keep="first")


def with_named_fetches(steps: pl.DataFrame, resolved: pl.DataFrame) -> pl.DataFrame:
    """Give the steps that name a fetch its URL, verdict and values."""
    if resolved.is_empty():
        return steps.with_columns(fetch_problem=pl.lit(None, pl.String))
    resolved = resolved.sort(is_spare, maintain_order=True).unique(_STEP, keep="first", maintain_order=True)
    named = resolved.drop("family", "host", "is_spare").with_columns(
        pl.col("verdict").fill_null(Verdict.UNJUDGED.value)
    )
    filled = [name for name in named.columns if name in steps.columns and name not in _STEP]
    steps = steps.join(named, on=_STEP, how="left", maintain_order="left")
    return steps.with_columns(pl.coalesce(f"{name}_right", name).alias(name) for name in filled).drop(
        f"{name}_right" for name in filled
    )
