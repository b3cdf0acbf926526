"""Judges the pages of one live call through the extractor and the gate of a scan."""

from dataclasses import dataclass
from typing import Any

from fetchaudit import gate
from fetchaudit.extract import parse_bodies
from fetchaudit.extract.envelopes import open_envelope
from fetchaudit.extract.signature import signatures
from fetchaudit.gate.sites import has_an_outline
from fetchaudit.model.config import Config
from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.judgement import Judged
from fetchaudit.model.records import Fetch
from fetchaudit.model.urls import page_and_host
from fetchaudit.readers import read_fetch


@dataclass(frozen=True)
class Result:
    """What a live check says of one fetch."""

    verdict: Verdict
    rule: str
    reason: str
    url: str
    # What to show the model: the body if it is usable, and otherwise what went wrong.
    observation: str
    # From 0 to 1: how likely the body is garbage. None where no body was judged.
    score: float | None = None
    # It is usable, but near the line, and so worth a look.
    doubtful: bool = False

    @property
    def usable(self) -> bool:
        """Whether nothing is known against the body."""
        return self.verdict not in UNUSABLE

    def __bool__(self) -> bool:
        return self.usable


def judge(record: dict[str, Any], config: Config, *, classic: bool = False) -> Judged:
    """The first unusable page of a native record, or else its first page."""
    pages = judge_pages(open_envelope(read_fetch(record)), config, classic=classic)
    return next((page for page in pages if page.judgement.verdict in UNUSABLE), pages[0])


def judge_pages(pages: list[Fetch], config: Config, *, classic: bool = False) -> list[Judged]:
    """Judge pages whose envelopes are open."""
    documents, names = parse_bodies(pages, config), [page_and_host(page.url) for page in pages]
    profiles = config.profiles((page.url, host) for page, (_, host) in zip(pages, names, strict=True))
    judgements = gate.judge_classically(pages) if classic else gate.judge(pages, documents, profiles)
    good = [one if its.verdict == Verdict.OK else None for one, its in zip(documents, judgements, strict=True)]
    found = zip(pages, names, judgements, signatures(pages, good), good, strict=True)
    return [
        Judged(page.url, *name, judgement, signature, document if has_an_outline(page, document, judgement) else None)
        for page, name, judgement, signature, document in found
    ]
