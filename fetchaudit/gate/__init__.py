"""The gate: a verdict for each body, from that body alone. Frames in, frames out.

`measure` reduces a few megabytes of bodies at a time; `classify` then judges thousands of the narrow rows at once.
Scans are parallel by process, so this uses polars' `_seq` methods, which spare a live call the thread pool.
"""

import polars as pl

from fetchaudit.gate.classic import with_classic_verdict
from fetchaudit.gate.classifier import classify
from fetchaudit.gate.features import measure as _measure
from fetchaudit.gate.frames import on_rows
from fetchaudit.gate.markup import visible_text
from fetchaudit.gate.rules import Rule, build_rules
from fetchaudit.model.config import Profile

__all__ = ["classify", "default_rules", "measure", "on_rows", "rule_names", "visible_text"]


def measure(fetches: pl.DataFrame, *, classic: bool = False) -> pl.DataFrame:
    return _measure(with_classic_verdict(fetches) if classic else fetches)


def default_rules() -> list[Rule]:
    return build_rules(Profile())


def rule_names() -> set[str]:
    return {rule.name for rule in default_rules()}
