"""Tells a message from other objects, who speaks in it, and where the log of a model API keeps its messages."""

import re
from functools import lru_cache

from fetchaudit.model.loose_json import Json, dicts, dig, first, unstring
from fetchaudit.readers.traces.calls import kind_of, meaning_of

_ROLES = {
    **dict.fromkeys(("system", "developer", "session", "span"), "system"),
    **dict.fromkeys(("user", "human", "userinput"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "model", "agent", "bot", "gemini", "modeloutput"), "assistant"),
    **dict.fromkeys(("tool", "function", "toolresponse", "toolresult", "functionresponse", "ipython"), "tool"),
    **dict.fromkeys(("observation", "environment"), "tool"),
    **dict.fromkeys(("toolcall", "functioncall"), "assistant"),
}
# Members of a team of agents that only pass on what a browser or a program shows.
_OPERATORS = re.compile(r"(?i)surfer|terminal|executor")
_SPEAKERS = ("role", "from", "source", "speaker", "sender", "author")
_WRAPPERS = ("raw", "payload", "item", "raw_item", "rawItem")
_NAME_CHARS = 60
_LABELS = ("type", "kind", "event", "role", "event_type", "step_type", "step", "stage", "phase", "action")
# A crawl of a forum has questions and answers too, so these words alone do not make a record a message.
_PARTS_OF_A_RUN = {
    "user": re.compile(r"(?:user)?(?:task|question|prompt|goal|instruction)|user(?:input|query|request)"),
    "assistant": re.compile(
        r"(?:agent|assistant|model|llm|ai|final)(?:final)?(?:answer|response|reply|output|result|message|text|report)"
        r"|answer|reply|final|finish"
    ),
}

HISTORIES = ("messages", "conversations", "contents", "history", "chat_history", "conversation", "input")
_REQUESTS = ((), ("values",), ("request",), ("request", "body"), ("input", "inputBodyJson"), ("params",), ("body",))
_RESPONSES = ((), ("response",), ("response", "body"), ("output", "outputBodyJson"), ("result", "message"))


@lru_cache(maxsize=4096)
def _role(word: str) -> str | None:
    name = word.lower().removeprefix("messagerole.").partition(".")[0]
    return _ROLES.get(re.sub(r"[^a-z]|(?:message|prompt)(?:chunk)?$", "", name))


def speaker_of(message: Json) -> str | None:
    """The name under which a message's speaker is logged."""
    for key in _SPEAKERS:
        if isinstance(name := message.get(key), str) and len(name) <= _NAME_CHARS:
            return name
    return None


def role_of(message: Json) -> str | None:
    """Who speaks in a message: system, user, assistant or tool."""
    speaker, kind = speaker_of(message), kind_of(message)
    if role := (speaker and _role(speaker)) or ("call" not in kind.lower() and _role(kind)):
        return role
    if _is_a_models_step(message):
        return "assistant"
    if "parts" in message and kind in ("request", "response"):
        return "user" if kind == "request" else "assistant"
    is_named_member = speaker and "content" in message and ("role" in message or kind.endswith("Message"))
    if not (speaker and is_named_member):
        return None
    return "tool" if _OPERATORS.search(speaker) or meaning_of(speaker) == "result" else _part(speaker) or "assistant"


@lru_cache(maxsize=4096)
def _part(label: str) -> str | None:
    letters = re.sub("[^a-z]", "", label.lower())
    return next((role for role, pattern in _PARTS_OF_A_RUN.items() if pattern.fullmatch(letters)), None)


def role_by_label(record: Json) -> str | None:
    """The role of a record that is labelled as a run's task or its answer, and not by who speaks."""
    for key in _LABELS:
        if isinstance(label := record.get(key), str) and len(label) <= _NAME_CHARS and (role := _part(label)):
            return role
    return None


def is_message(value: object) -> bool:
    """Whether a value is one message of a conversation."""
    if not isinstance(value, dict):
        return False
    message = unwrapped(value)
    has_known_speaker = _role(speaker_of(message) or "") or _role(kind_of(message))
    is_item = kind_of(message).endswith(("_call", "_call_output"))
    return bool(has_known_speaker or is_item or _is_a_models_step(message) or ("parts" in message and role_of(message)))


def _is_a_models_step(record: Json) -> bool:
    return "finishReason" in record and isinstance(record.get("content"), list)


def unwrapped(message: Json) -> Json:
    """The message inside a framework's wrapping.

    LangChain serialises a message as {id: [..., class], kwargs} or {type, data}, and loggers keep the raw event.
    """
    if isinstance(kwargs := message.get("kwargs"), dict) and isinstance(path := message.get("id"), list) and path:
        return {"type": path[-1], **kwargs}
    if isinstance(data := message.get("data"), dict) and "content" in data:
        return {"type": message.get("type"), **data}
    for key in _WRAPPERS:
        if isinstance(inner := message.get(key), dict) and "type" in inner:
            return inner
    return message


def request_in(record: Json) -> list[Json]:
    """The messages that a record of a model call sends."""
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
    """The messages that a record of a model call gets back."""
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
