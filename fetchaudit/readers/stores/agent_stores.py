"""The conversations in LangGraph's checkpoints and in OpenAI Agents' sessions, each as one record of messages."""

import json
from collections import Counter
from contextlib import suppress
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec

from fetchaudit.model.loose_json import Json, dicts, dig
from fetchaudit.readers.base import Values
from fetchaudit.readers.stores import pickles
from fetchaudit.readers.stores.database import Database
from fetchaudit.readers.traces.calls import text_of
from fetchaudit.readers.traces.roles import role_of

# LangGraph packs an object as [module, class, arguments] under most codes, and a channel's snapshot under this one.
_SNAPSHOT_CODE = 7
_ARGUMENTS = 2
_MESSAGE_CHANNEL = "messages"


def read_openai_sessions(database: Database) -> Values:
    """Yield each session of the OpenAI Agents SDK as one record of messages."""
    database.opened.intake.container = "OpenAI Agents sessions"
    database.opened.intake.needs_whole_file = True
    sessions = "SELECT min(_rowid_), session_id, max(created_at) FROM agent_messages GROUP BY session_id ORDER BY 1"
    for position, session, time in database.query(sessions):
        rows = database.query(
            "SELECT _rowid_, message_data FROM agent_messages WHERE session_id = ? ORDER BY 1", session
        )
        messages = [message for rowid, data in rows for _, message in database.guarded(rowid, json.loads, data)]
        yield position, {"run_id": session, "timestamp": time, "messages": messages}


def read_langgraph(database: Database) -> Values:
    """Yield each thread of LangGraph's checkpoints as one record of messages."""
    database.opened.intake.container = "LangGraph checkpoints"
    database.opened.intake.needs_whole_file = True
    graphs = "SELECT min(_rowid_), thread_id, checkpoint_ns FROM checkpoints GROUP BY 2, 3 ORDER BY 2, 3"
    for thread, of_thread in groupby(database.query(graphs), itemgetter(1)):
        histories = {
            namespace: (position, _History(database, thread, namespace)) for position, _, namespace in of_thread
        }
        # The deepest first, since a subgraph may have subgraphs.
        for namespace in sorted(filter(None, histories), key=len, reverse=True):
            parent = histories.get(namespace.rpartition("|")[0])
            if parent and parent[1].take_in(histories[namespace][1]):
                del histories[namespace]
        for namespace, (position, history) in histories.items():
            run_id = f"{thread}/{namespace}" if namespace else thread
            if history.messages:
                messages = [*history.messages.values()]
                yield position, {"run_id": run_id, "timestamp": history.time, "messages": messages}
            elif history.state:
                yield position, {"run_id": run_id, **history.state}


class _History:
    """Every message on the way to a thread's latest checkpoint, including those that were later trimmed away."""

    def __init__(self, database: Database, thread: str, namespace: str) -> None:
        self._database, self._graph = database, (thread, namespace)
        self.messages: dict[object, Json] = {}
        self.state: Json = {}
        self.time: object = None
        before = None
        for at in self._lineage():
            stored = []
            for _, checkpoint in database.guarded(at[0], self._checkpoint, at[0]):
                self.time, state = dig(checkpoint, "ts"), dig(checkpoint, "channel_values")
                self.state = state if isinstance(state, dict) else {}
                stored = _messages_in(self.state)
            # Between its snapshots, a delta channel keeps messages only as the writes of the step before.
            self._add(stored or self._written_after(before))
            before = at
        # These are of a step that was interrupted.
        self._add(self._written_after(before))

    def take_in(self, subgraph: "_History") -> bool:
        """Put a subgraph's work before the message that hands on its last one. False if none does."""
        own = {key: message for key, message in subgraph.messages.items() if key not in self.messages}
        if not own:
            return bool(subgraph.messages)
        last_key, last = [*subgraph.messages.items()][-1]
        said, messages = text_of(last.get("content")), [*self.messages.items()]
        for place, (key, message) in enumerate(messages):
            if key == last_key or (said and said in (text_of(message.get("content")) or "")):
                # Its prompts are the parent's own words, and its last text is about to be repeated.
                work = [
                    (name, one)
                    for name, one in own.items()
                    if one is not last and role_of(one) not in ("user", "system")
                ]
                self.messages = dict([*messages[:place], *work, *messages[place:]])
                return True
        return False

    def _written_after(self, at: tuple[int, str] | None) -> list[Json]:
        if at is None or not self._database.has("writes", "channel", "value"):
            return []
        return [
            message for _, written in self._database.guarded(at[0], self._written, at[1]) for message in dicts(written)
        ]

    def _lineage(self) -> list[tuple[int, str]]:
        """Rowids and ids, oldest first. Checkpoints on a branch that was abandoned are left out."""
        statement = "SELECT checkpoint_id, parent_checkpoint_id, _rowid_ FROM checkpoints"
        rows = self._database.query(f"{statement} WHERE thread_id = ? AND checkpoint_ns = ? ORDER BY 1", *self._graph)
        parents, lineage = {row[0]: row[1:] for row in rows}, []
        at = rows[-1][0] if rows else None
        while at in parents:
            parent, rowid = parents.pop(at)
            lineage.append((rowid, str(at)))
            at = parent
        return lineage[::-1]

    def _checkpoint(self, rowid: int) -> object:
        rows = self._database.query("SELECT type, checkpoint FROM checkpoints WHERE _rowid_ = ?", rowid)
        return _decoded(*rows[0]) if rows else None

    def _written(self, checkpoint_id: str) -> list[object]:
        where = "thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ? AND channel = ?"
        statement = f"SELECT type, value FROM writes WHERE {where} ORDER BY _rowid_"
        values = (
            _decoded(*row) for row in self._database.query(statement, *self._graph, checkpoint_id, _MESSAGE_CHANNEL)
        )
        return [message for value in values for message in (value if isinstance(value, list) else [value])]

    def _add(self, messages: list[Json]) -> None:
        repeats: Counter[str] = Counter()
        for message in messages:
            if message.get("type") != "remove":
                # One with no id is known by what it says, and by how often that was said before.
                repeats[name := str(message.get("id") or message)] += 1
                self.messages[name, repeats[name]] = message


def _messages_in(state: Json) -> list[Json]:
    lists = (dicts(value) for value in (state.get(_MESSAGE_CHANNEL), *state.values()))
    return next((found for found in lists if found and _is_message(found[0])), [])


def _is_message(value: Json) -> bool:
    return "role" in value or "additional_kwargs" in value or "messages" in str(value.get("id"))


def _decoded(kind: str, content: bytes) -> object:
    if kind == "msgpack":
        return msgspec.msgpack.decode(content, ext_hook=_arguments)
    if kind == "json":
        return json.loads(content)
    if kind == "pickle":
        return pickles.data_of(content)
    if kind == "null":
        return None
    raise ValueError(
        f"it is stored as {kind}, not msgpack or json: export the thread's messages as JSON, and scan that"
    )


def _arguments(code: int, packed: memoryview) -> Any:
    """What a packed object would be built from. Nothing that it names is imported."""
    value = msgspec.msgpack.decode(packed, ext_hook=_arguments)
    with suppress(LookupError, TypeError):
        return value if code == _SNAPSHOT_CODE else value[_ARGUMENTS]
    return None
