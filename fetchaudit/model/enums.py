"""Verdicts, states and kinds, as the tables spell them."""

from enum import StrEnum


class Verdict(StrEnum):
    """What a fetch turned out to be."""

    OK = "OK"
    BLOCKED = "BLOCKED"
    EMPTY_SHELL = "EMPTY_SHELL"
    TRUNCATED = "TRUNCATED"
    ERROR_PAGE = "ERROR_PAGE"
    GARBLED = "GARBLED"
    DRIFTED = "DRIFTED"
    FETCH_ERROR = "FETCH_ERROR"
    UNJUDGED = "UNJUDGED"


class State(StrEnum):
    """How far a step rests on an unusable fetch, from weakest to strongest."""

    CLEAN = "clean"
    EXPOSED = "exposed"
    SUSPECT = "suspect"
    POISONED = "poisoned"


class Quarantine(StrEnum):
    """Whether a step may be relied on, if every unusable fetch and all that rests on it is set aside."""

    CONFIRMED = "confirmed"
    UNKNOWN = "unknown"
    BLOCKED = "blocked"
    QUARANTINED = "quarantined"


class StepKind(StrEnum):
    """What a step of a run does. A native log may use other words too, which count as the agent's own work."""

    PROMPT = "prompt"
    FETCH = "fetch"
    RETRIEVAL = "retrieval"
    TOOL = "tool"
    MODEL = "model"
    WRITE = "write"
    ANSWER = "answer"


class ContentKind(StrEnum):
    """The format of a body."""

    HTML = "html"
    JSON = "json"
    XML = "xml"
    TEXT = "text"


class ToolWarning(StrEnum):
    """What a tool's envelope says of the page in it, whatever words that tool has for it."""

    CAPTCHA = "captcha"
    NOT_LOADED = "not loaded"
    BROWSER_ERROR = "browser error"
    NO_SNAPSHOT = "no snapshot"

    @classmethod
    def in_text(cls, warning: str) -> "ToolWarning | None":
        """What a reader service's warning is about."""
        warning = warning.lower()
        return cls.CAPTCHA if "captcha" in warning else cls.NOT_LOADED if "not yet fully loaded" in warning else None


UNUSABLE = frozenset(verdict.value for verdict in Verdict) - {"OK", "UNJUDGED"}
# Steps of these kinds hand the agent something; any other kind is its own work.
GIVEN_KINDS = (StepKind.PROMPT.value, StepKind.FETCH.value, StepKind.RETRIEVAL.value, StepKind.TOOL.value)
# Steps of these kinds hand it a page or a chunk of one, and so can have a verdict.
READING_KINDS = (StepKind.FETCH.value, StepKind.RETRIEVAL.value)
