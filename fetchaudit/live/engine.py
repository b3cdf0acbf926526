"""One body through the reader, the envelope opener and the gate of a scan."""

from typing import Any

from fetchaudit import gate
from fetchaudit.extract import extract
from fetchaudit.extract.envelopes import open_envelope
from fetchaudit.model.config import Config
from fetchaudit.model.enums import UNUSABLE
from fetchaudit.model.judgement import Judged
from fetchaudit.readers import read_fetch


def judge(record: dict[str, Any], config: Config, *, classic: bool = False) -> tuple[Judged, str | None]:
    """The first unusable page of the record, or else its first page, and its body as text."""
    pages, body = judge_pages(record, config, classic=classic)
    return next((page for page in pages if page.judgement.verdict in UNUSABLE), pages[0]), body


def judge_pages(record: dict[str, Any], config: Config, *, classic: bool = False) -> tuple[list[Judged], str | None]:
    """`record` is a native record, whose URL may be empty. Returns its body as text too."""
    fetch = read_fetch(record)
    body = fetch.body
    return gate.judge(extract(open_envelope(fetch), config), config, classic=classic), body
