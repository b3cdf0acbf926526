"""Labelled pages: a folder with `labels.jsonl`, and JSONL logs of the bodies in it or below it."""

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from fetchaudit.extract import parse_bodies, parse_body
from fetchaudit.extract.envelopes import open_envelope
from fetchaudit.gate.batch import Batch
from fetchaudit.gate.scorer.features import Floats, shapes_of
from fetchaudit.model.config import Config, Thresholds
from fetchaudit.model.judgement import Document
from fetchaudit.model.records import Fetch
from fetchaudit.readers import read_fetch

GOOD = "ok"
# A label's `kind` may be the name of a rule, or one of these.
_RULE_OF_KIND = {
    "geo": "geo_block",
    "age_gate": "consent",
    "login": "login_required",
    "paywall": "login_required",
    "soft_404": "not_found",
    "default": "parked",
    "redirect_stub": "placeholder",
    "spa_shell": "skeleton",
    "password": "login_required",
    "loading": "placeholder",
}
_RULE_OF_VERDICT = {
    "BLOCKED": "denied",
    "ERROR_PAGE": "server_error",
    "EMPTY_SHELL": "skeleton",
    "FETCH_ERROR": "tool_failure",
}
_RULE_OF_SUMMARY = {
    "BLOCKED": "summary_of_wall",
    "ERROR_PAGE": "summary_of_error",
    "EMPTY_SHELL": "summary_of_shell",
    "GARBLED": "summary_of_bytes",
    "TRUNCATED": "summary_of_cut",
}
_RULES = ("challenge", "rate_limit", "denied", "consent", "maintenance", "parked", "server_error", "not_found")


@dataclass
class Example:
    fetch: Fetch
    kind: str | None  # GOOD, the name of a rule, or None for garbage that is no business of the scorer
    source: str
    site: str
    weight: float = 1.0
    # The label as the corpus has it. Made-up examples have none, and are never measured.
    label: dict[str, str] | None = None

    @cached_property
    def document(self) -> Document:
        return parse_bodies([self.fetch], Config())[0]


def shapes_in(examples: Sequence[Example]) -> Floats:
    return shapes_of([one.fetch for one in examples], [one.document for one in examples])


def batch_of(examples: Sequence[Example]) -> Batch:
    return Batch([one.fetch for one in examples], [one.document for one in examples], Thresholds())


def read_corpus(folder: Path, set_aside: Collection[str] = ()) -> Iterator[Example]:
    """The labelled pages of a folder, without those of the crawls that are set aside."""
    labels = {label["id"]: label for label in _read_jsonl(folder / "labels.jsonl")}
    for log in sorted(path for path in folder.rglob("*.jsonl*") if path.name != "labels.jsonl"):
        for record in _read_jsonl(log):
            label = labels.get(record["id"])
            if label and label["label"] != "UNSURE" and label.get("crawl") not in set_aside:
                fetch, origin = open_envelope(read_fetch(record))[0], label.get("from", folder.name)
                fetch.body = fetch.body or ""
                site = label.get("site") or label.get("crawl") or origin
                yield Example(fetch, _kind(label, fetch), origin.partition(":")[0], site, label=label)


def _read_jsonl(path: Path) -> list[dict[str, str]]:
    with pa.input_stream(path) as stream:
        return [json.loads(line) for line in stream.read().splitlines()]


def _kind(label: dict[str, str], fetch: Fetch) -> str | None:
    verdict, kind = label["label"], label.get("kind", "")
    if verdict == "OK":
        return GOOD
    if fetch.summary and verdict in _RULE_OF_SUMMARY:
        return _RULE_OF_SUMMARY[verdict]
    if kind == "spa_shell" and "javascript" in parse_body(fetch.body).text.lower():
        return "needs_javascript"
    return kind if kind in _RULES else _RULE_OF_KIND.get(kind) or _RULE_OF_VERDICT.get(verdict)
