"""Where the logs of model APIs keep a request's messages, and the reply."""

from fetchaudit.model.loose_json import Json, dicts, dig, first, unstring
from fetchaudit.readers.dialects.traces.roles import is_message

HISTORIES = ("messages", "conversations", "contents", "history", "chat_history", "conversation", "input")
_REQUESTS = ((), ("values",), ("request",), ("request", "body"), ("input", "inputBodyJson"), ("params",), ("body",))
_RESPONSES = ((), ("response",), ("response", "body"), ("output", "outputBodyJson"), ("result", "message"))


def request_in(record: Json) -> list[Json]:
    for path in _REQUESTS:
        holder = dig(record, *path)
        if not isinstance(holder, dict):
            continue
        if messages := next(filter(None, (_messages(holder[key]) for key in HISTORIES if key in holder)), None):
            return messages
        if isinstance(prompt := first(holder, "input", "contents"), str) and reply_in(record):
            return [{"role": "user", "content": prompt}]
    return []


def reply_in(record: Json) -> list[Json]:
    for path in _RESPONSES:
        holder = dig(record, *path)
        if (candidates := dicts(dig(holder, "candidates"))) and is_message(content := candidates[0].get("content")):
            return dicts([first(candidates[0], "urlContextMetadata", "url_context_metadata"), content])
        choices = dicts(dig(holder, "choices"))
        message = choices[0].get("message") if choices else dig(holder, "output", "message")
        if messages := _messages([message] if message else dig(holder, "output")):
            return messages
        if path and dig(holder, "role") == "assistant":
            return dicts([holder])
    return []


def _messages(value: object) -> list[Json]:
    messages = dicts(unstring(value))
    return messages if any(map(is_message, messages)) else []
