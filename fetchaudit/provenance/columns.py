"""The columns that provenance takes. It gives those of the `steps`, `edges` and `runs` tables."""

import polars as pl

from fetchaudit.model.tables import COUNT, FLAG, TEXT, TIME, TIMING, Columns
from fetchaudit.provenance.mentions import KEY, MENTIONS

# The fields of a `Step` that become columns as they are.
STEP_FIELDS: Columns = {
    **dict.fromkeys(("run_id", "step_id", "family", "parent_run_id", "child_run_id"), TEXT),
    **dict.fromkeys(("kind", "tool", "fetch_ref", "unread", "named_url"), TEXT),
    "ts": TIME,
    "sequence": COUNT,
    "depends_on": pl.List(TEXT),
    "copy": FLAG,
    "incomplete": FLAG,
}
# What is kept of a step's text. `identity` is a hash of what the step says, wherever it stands.
STEP_TEXT: Columns = {"excerpt": TEXT, "identity": TEXT, "text_chars": COUNT, **MENTIONS}
STEP_FETCH: Columns = {"fetch_id": TEXT, "url": TEXT, "verdict": TEXT, "page_key": KEY}

# What `assemble` takes and gives.
LOGGED_STEPS: Columns = {
    **STEP_FIELDS,
    **STEP_TEXT,
    **STEP_FETCH,
    **TIMING,
    "source": TEXT,
    "position": COUNT,
    "_item": COUNT,
}
ASSEMBLED_STEPS: Columns = {**LOGGED_STEPS, "order": COUNT, "declared": FLAG, "logged_id": TEXT}
# What `trace` takes.
RESOLVED_STEPS: Columns = {**ASSEMBLED_STEPS, "fetch_problem": TEXT}
