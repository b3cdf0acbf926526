"""Everything that passes between the stages after the gate, in the order that it flows."""

from fetchaudit.model.tables import COUNT, FLAG, SIGNATURE, TABLES, TEXT, Columns
from fetchaudit.pipeline.exchange import Channel
from fetchaudit.pipeline.rows import ROW
from fetchaudit.provenance.mentions import HOLDINGS


def _of(*names: str) -> Columns:
    return {name: ROW[name] for name in names}


_PLACE = _of("shard", "item") | {"line": COUNT}
_STEP = _of("family", "run_id", "step_id")
_FETCH = TABLES["verdicts"] | _PLACE | _of("chunk", "family")
_RECORD = {name: dtype for name, dtype in (ROW | _PLACE).items() if name != "rejected"}
_NOT_FOR_STEPS = {
    *SIGNATURE,
    *_PLACE,
    "record_id",
    "page",
    "host",
    "rule",
    "_rules",
    "reason",
    "fingerprint",
    "identity",
}
_NAMED = _of("fetch_id", "url", "verdict", "page_key")

UNSETTLED = Channel("unsettled", "family", _RECORD)
STEPS = Channel(
    "steps",
    "family",
    {name: dtype for name, dtype in _RECORD.items() if name not in _NOT_FOR_STEPS}
    | {"order": COUNT, "declared": FLAG, "logged_id": TEXT},
)
FETCHES = Channel("fetches", "host", _FETCH)
JUDGED = Channel("judged", "host", TABLES["verdicts"])
DRIFTED = Channel("drifted", "family", _of("family", "fetch_id"))

REFERENCES = Channel("references", "record_id", _STEP | _of("record_id", "source", "position") | {"declared": FLAG})
TARGETS = Channel("targets", "record_id", _NAMED | _PLACE | _of("record_id", "source", "position", "ts", "host"))
_RESOLVED = _STEP | _NAMED | _of("host") | {"fetch_problem": TEXT}
TO_REREAD = Channel("to_reread", "shard", _RESOLVED | _PLACE)
RESOLVED = Channel("resolved", "family", _RESOLVED | HOLDINGS)
USES = Channel("uses", "host", _of("host", "fetch_id", "run_id", "step_id"))
