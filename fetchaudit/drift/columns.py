"""The columns that drift takes and gives. It leaves any others as they are."""

from fetchaudit.model.tables import FLAG, SIGNATURE_COLUMNS, TABLES, Columns, only

_VERDICTS = TABLES["verdicts"]

GIVES: Columns = only(_VERDICTS, "verdict", "rule", "reason", "silent", "_view")
TAKES: Columns = {
    **only(_VERDICTS, "fetch_id", "source", "position", "ts", "url", "page", "host", "run_id", *SIGNATURE_COLUMNS),
    **GIVES,
    "chunk": FLAG,
}
