"""Everything that passes between the stages after the gate, in the order that it flows."""

from fetchaudit.drift import columns as drift
from fetchaudit.drift import incidents
from fetchaudit.model import tables
from fetchaudit.model.tables import COUNT, FLAG, TABLES, TEXT, TIMING, Columns, only
from fetchaudit.pipeline.exchange import TO_BUCKET, Channel
from fetchaudit.pipeline.fetch_rows import FETCH_ROW
from fetchaudit.pipeline.rows import ORIGIN
from fetchaudit.pipeline.step_rows import STEP_ROW
from fetchaudit.provenance.columns import ASSEMBLED_STEPS, STEP_FETCH
from fetchaudit.provenance.mentions import VALUES

_VERDICTS = TABLES["verdicts"]
# Whether a fetch confirms its page is known only at the end.
_UNSETTLED = {name: dtype for name, dtype in _VERDICTS.items() if name != "_confirms"}
_STEP = only(STEP_ROW, "family", "run_id", "step_id")
# `line` is the position in the shard, from which a fetch can be read again.
_IN_SHARD: Columns = {"shard": TEXT, "line": COUNT, "_item": COUNT}

LOGGED_STEPS = Channel("logged_steps", "family", STEP_ROW | ORIGIN | TIMING | only(_VERDICTS, "source"))
RUN_FETCHES = Channel(
    "run_fetches",
    "family",
    FETCH_ROW
    | ORIGIN
    | TIMING
    | _IN_SHARD
    | only(_STEP, "family")
    | only(_VERDICTS, "fetch_id", "source", "_path", "_root", "_is_page"),
)
STEPS = Channel("steps", "family", ASSEMBLED_STEPS)
_HOP = only(FETCH_ROW, "final_url", "redirects_to")
FETCHES = Channel("fetches", "page", _UNSETTLED | _IN_SHARD | _STEP | _HOP | only(FETCH_ROW, "chunk", "logged_verdict"))
BASELINE = Channel("baseline", "page", tables.BASELINE)
JUDGED = Channel("judged", "page", _UNSETTLED | drift.GIVES | only(_STEP, "family") | _HOP)
# Steps whose fetch a live gate has logged too, as the fetch `same_as`.
ECHOES = Channel("echoes", "page", _STEP | only(_VERDICTS, "page", "fetch_id") | {"same_as": TEXT})
TEXTS = Channel("texts", "host", drift.TEXTS)
CROWDS = Channel("crowds", TO_BUCKET, drift.CROWDS)
OWNERS = Channel("owners", TO_BUCKET, drift.OWNERS)
DOUBTED_HOSTS = Channel("doubted_hosts", TO_BUCKET, only(drift.TEXTS, TO_BUCKET, "host"))
# Fetches of runs whose verdict is no longer the gate's.
REVISED = Channel(
    "revised", "family", only(_STEP, "family") | only(_VERDICTS, "fetch_id", "verdict") | {"same_as": TEXT}
)

REFERENCES = Channel(
    "references", "record_id", _STEP | only(_VERDICTS, "record_id", "source", "position") | {"declared": FLAG}
)
_PLACE = _IN_SHARD | only(_VERDICTS, "fetch_id", "record_id", "source", "position", "url", "page", "host") | TIMING
# Where each fetch with an id stands in the logs. A copy in another file has a place too.
PLACES = Channel("places", "page", _PLACE)
TARGETS = Channel("targets", "record_id", STEP_FETCH | _PLACE)
_RESOLVED = _STEP | STEP_FETCH | only(_VERDICTS, "host") | {"fetch_problem": TEXT}
TO_REREAD = Channel("to_reread", "shard", _RESOLVED | _IN_SHARD)
RESOLVED = Channel("resolved", "family", _RESOLVED | VALUES)
USES = Channel("uses", "page", only(_VERDICTS, "page", "fetch_id", "run_id", "step_id"))

TIMELINE = Channel("timeline", "host", incidents.TIMELINE)
