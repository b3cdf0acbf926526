"""Find the 200 OK responses that were garbage, and the agent answers built on them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fetchaudit.live.gate import Gate, sanity_check
    from fetchaudit.live.judging import Result
    from fetchaudit.live.ledger import Fact, Ledger
    from fetchaudit.model.errors import AuditError
    from fetchaudit.pipeline.scan import scan
    from fetchaudit.store.audit import Audit
    from fetchaudit.workflow.annotate import annotate

__version__ = "0.3.0"
__all__ = ["Audit", "AuditError", "Fact", "Gate", "Ledger", "Result", "annotate", "sanity_check", "scan"]

# Imported on first use, so that `fetchaudit --help` does not wait for polars.
_HOMES = {
    "Audit": "store.audit",
    "AuditError": "model.errors",
    "Fact": "live.ledger",
    "Gate": "live.gate",
    "Ledger": "live.ledger",
    "Result": "live.gate",
    "annotate": "workflow.annotate",
    "sanity_check": "live.gate",
    "scan": "pipeline.scan",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
