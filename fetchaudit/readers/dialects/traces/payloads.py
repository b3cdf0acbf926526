"""The events in a span's input or output."""

import re

from fetchaudit.model.loose_json import Json, dicts, dig, first, unstring
from fetchaudit.readers.dialects.traces.content import text_of
from fetchaudit.readers.dialects.traces.events import Event, Returned, Said
from fetchaudit.readers.dialects.traces.messages import events
from fetchaudit.readers.dialects.traces.model_calls import reply_in
from fetchaudit.readers.dialects.traces.roles import is_message, role_of, unwrapped

_FIRST_REPLY = re.compile(r"\n(?:AI|Assistant|Tool): ")
_HOLDERS = (
    "messages",
    "contents",
    "generations",
    "choices",
    "message",
    "output",
    "outputs",
    "input",
    "inputs",
    "content",
)
_DEEPEST = 6


def tool_result(output: object) -> Returned:
    """A tool span's output may be a tool message, with the id of its call."""
    value = unstring(output)
    message = dig(value, "output") or value
    if isinstance(message, dict) and "tool_call_id" in unwrapped(message):
        return next((event for event in events(message) if isinstance(event, Returned)), Returned(None, output))
    return Returned(None, value if isinstance(value, str) else output)


def payload_events(payload: object, role: str) -> list[Event]:
    """Its messages if it has any, and otherwise its text."""
    value = unstring(payload)
    if messages := _find_messages(value):
        return [*events(messages, role)]
    if isinstance(value, dict) and (strings := [item for item in value.values() if isinstance(item, str)]):
        value = first(value, "answer", "output", "result") or "\n".join(strings)
    text = text_of(first(value, "prompts") or value)
    if role == "user" and text:
        # A transcript flattened into one prompt must not vouch for what the model and its tools said.
        text = _FIRST_REPLY.split(text, maxsplit=1)[0].removeprefix("Human: ")
    return [Said(role, text)] if text and text.strip() and value else []


def _find_messages(value: object, depth: int = 0) -> list[Json]:
    match unstring(value) if depth <= _DEEPEST else None:
        case dict(reply) if "candidates" in reply:
            return reply_in(reply)
        case dict(message) if is_message(message):
            return [message]
        case {"output": list(items)} if any(map(is_message, items)):
            return dicts(items)
        case dict(holder):
            return _find_messages(first(holder, *_HOLDERS), depth + 1)
        case [str(role), content] if role_of({"role": role}):
            return [{"role": role, "content": content}]
        case list(items) if any(map(is_message, items)):
            return dicts(items)
        case list(items):
            return [message for item in items for message in _find_messages(item, depth + 1)]
    return []
