"""How a logged fetch ended: its status, its error, and what the logger itself made of it."""

import re

from fetchaudit.model.enums import ToolWarning, Verdict
from fetchaudit.model.records import Fetch
from fetchaudit.readers.dialects.crawls.found import Found, as_text
from fetchaudit.readers.dialects.crawls.names import CUT_FLAGS
from fetchaudit.readers.responses import STATUS_CODES

_FAILURE_WORDS = re.compile(r"(?i)fail|error|time[d_ ]*out|block|denied|refused|abort|exception|forbidden|not.found")
_CODE = re.compile(r"(?:HTTP(?:/[\d.]+)?[ _]?)?'?\+?0*([1-9]\d\d|0)(?:[.,]0*)?(?:\s|$)")


def read_outcome(found: Found, fetch: Fetch) -> None:
    values = found.values
    status = values.get("status")
    if found.layout.status_in_warning and "warning" in values:
        warned = re.search(found.layout.status_in_warning, str(values["warning"]))
        status, fetch.envelope_warning = warned[1] if warned else status, ToolWarning.in_text(str(values["warning"]))
    if status is not None:
        _read_status(found, fetch, status)
    if "error" in values and found.is_set("error"):
        fetch.error = (as_text(values["error"]) or "")[:1000]
    elif "failed" in values and found.is_set("failed"):
        fetch.error = fetch.error or "failed"
    elif "success" in values and str(values["success"]).strip().lower() in ("false", "0", "no"):
        fetch.error = fetch.error or f"{found.where['success']} is false"
    if "verdict" in values and (verdict := str(values["verdict"]).strip().upper()) in Verdict.__members__:
        fetch.logged_verdict = verdict
    if "cut" in values and found.is_set("cut"):
        if found.where["cut"] == "flags":
            fetch.logged_cut = next((flag for flag in CUT_FLAGS if flag in str(values["cut"])), None)
        else:
            fetch.logged_cut = f"{found.where['cut']}: {values['cut']}"[:60]


def _read_status(found: Found, fetch: Fetch, status: object) -> None:
    if type(status) is int and status in STATUS_CODES:
        fetch.status = status
    elif code := _CODE.match(str(status).strip()):
        fetch.status = int(code[1])
    elif _FAILURE_WORDS.search(str(status)) or str(status).startswith("-1"):
        fetch.error = str(status)[:200]
    elif re.search(r"\d", str(status)):
        found.context.note("a status is not an HTTP code, and was left out", status)
