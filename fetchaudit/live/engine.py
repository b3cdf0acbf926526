"""One body through the reader, the envelope opener and the gate of a scan."""

from typing import Any

from fetchaudit import gate
from fetchaudit.extract import extract
from fetchaudit.extract.envelopes import open_envelope
from fetchaudit.model.config import Config
from fetchaudit.model.judgement import Judged
from fetchaudit.readers import read_fetch


def judge(record: dict[str, Any], config: Config, *, classic: bool = False) -> tuple[Judged, str | None]:
    """`record` is a native record, whose URL may be empty. Returns its body as text too."""
    fetch = read_fetch(record)
    body = fetch.body
    return gate.judge(extract(open_envelope(fetch)[:1], config), config, classic=classic)[0], body
