"""From steps to their rows: the values and URLs in their texts are kept as hashes, and the texts dropped."""

from collections.abc import Sequence

import polars as pl

from fetchaudit.extract import visible_texts
from fetchaudit.model.enums import GIVEN_KINDS, StepKind
from fetchaudit.model.frames import column_of, frame_of
from fetchaudit.model.hashing import digest
from fetchaudit.model.records import Fetch, Step
from fetchaudit.model.tables import COUNT, TEXT, Columns, conform
from fetchaudit.model.text_columns import excerpt_of
from fetchaudit.pipeline.timing import ROUGHNESS, roughness_of
from fetchaudit.provenance.columns import STEP_FIELDS, STEP_TEXT
from fetchaudit.provenance.mentions import values_in, with_mentions

_LOCATION: Columns = {"position": COUNT, "_item": COUNT}
STEP_ROW: Columns = {**STEP_FIELDS, **STEP_TEXT, **_LOCATION, **ROUGHNESS}


def step_rows(steps: Sequence[Step]) -> pl.DataFrame:
    rows = frame_of(steps, STEP_FIELDS | {"text": TEXT})
    rows = rows.hstack(frame_of(steps, _LOCATION, ("location.position", "location.item")))
    given = [step.fetch or step.text if step.kind in GIVEN_KINDS else None for step in steps]
    # Tool results can hold anything, so none of their text is kept.
    excerpt = excerpt_of(pl.when(pl.col("kind") != StepKind.TOOL.value).then(pl.col("text").str.strip_chars_start()))
    rows = with_mentions(rows).with_columns(
        *values_of(given),
        *roughness_of([step.ts for step in steps]),
        text_chars=pl.col("text").str.len_chars(),
        excerpt=excerpt,
        identity=pl.Series(list(map(_identity, steps)), dtype=TEXT),
    )
    return conform(rows, STEP_ROW)


def values_of(given: Sequence[Fetch | str | None]) -> pl.DataFrame:
    """The values in what the agent was given: a fetch, or the text of a prompt or of a tool's result."""
    whole = [f"{one.body or ''} {one.url}" if isinstance(one, Fetch) else one for one in given]
    markup = [one.body if isinstance(one, Fetch) and (one.body or "").lstrip()[:1] == "<" else None for one in given]
    return values_in(column_of("", [*whole], TEXT), column_of("", [*visible_texts(markup)], TEXT))


def _identity(step: Step) -> str:
    """That of its fetch is added when the two are joined."""
    return digest(
        repr((step.ts, step.run_id, step.step_id, str(step.kind), step.depends_on, step.fetch_ref, step.text))
    )
