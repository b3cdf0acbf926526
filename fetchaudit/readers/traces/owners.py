"""Finds whose run a record belongs to: the user's id and the session's, under the names that tracers give them."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fetchaudit.model.loose_json import Json, as_id, dig, first, unstring
from fetchaudit.model.records import Step

_PREFIXES = ("", "metadata.", "ai.telemetry.metadata.", "traceloop.association.properties.", "langsmith.metadata.")
_USER = (
    "user.id",
    "enduser.id",
    "langfuse.user.id",
    *(one + name for one in _PREFIXES for name in ("user_id", "userId")),
)
_SESSION = (
    *("session.id", "gen_ai.conversation.id", "langfuse.session.id", "group_id"),
    *(one + name for one in _PREFIXES for name in ("session_id", "sessionId", "thread_id", "conversation_id")),
)
_HOLDERS = ("metadata", "request", "trace", "extra")


class Owner(NamedTuple):
    """The user and the session of a run, where they are known."""

    user_id: str | None = None
    session_id: str | None = None

    def give_to(self, records: Iterable[object]) -> None:
        """Set these ids on the steps that have none."""
        for step in (one for one in records if isinstance(one, Step)) if any(self) else ():
            step.user_id, step.session_id = step.user_id or self.user_id, step.session_id or self.session_id


def owner_among(attributes: Json) -> Owner:
    """The owner that a flat map of attributes names."""
    return Owner(as_id(first(attributes, *_USER)), as_id(first(attributes, *_SESSION)))


def owner_of(record: Json, chosen: Mapping[str, str]) -> Owner:
    """The owner that a record names, itself or in its metadata. `chosen` has the paths that the user gave."""
    # LangSmith's own session_id is that of the project.
    places = [] if "run_type" in record or "dotted_order" in record else [record]
    for holder in (unstring(record[name]) for name in _HOLDERS if name in record):
        places += [one for one in (holder, dig(holder, "metadata")) if isinstance(one, dict)]
    given = (chosen.get(name) for name in Owner._fields)
    named = Owner(*(as_id(record.get(path) or dig(record, *path.split("."))) if path else None for path in given))
    found = [
        named,
        *map(owner_among, places),
        Owner(as_id(record["user"]) if isinstance(record.get("user"), str) and "messages" in record else None),
    ]
    return Owner(*(next(filter(None, ids), None) for ids in zip(*found, strict=True)))
