"""Turns a message of any vendor into neutral events: something said, a tool called, a result returned."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fetchaudit.model.loose_json import Json, as_id, dicts, dig, first, unstring
from fetchaudit.readers.dialects.traces.tools import text_of


class Said(NamedTuple):
    role: str  # system, user or assistant
    text: str


class Call(NamedTuple):
    id: str | None
    tool: str
    arguments: object


class Returned(NamedTuple):
    id: str | None
    content: object
    error: str | None = None


Event = Said | Call | Returned

_ROLES = {
    **dict.fromkeys(("system", "developer", "systemmessage"), "system"),
    **dict.fromkeys(("user", "human", "humanmessage"), "user"),
    **dict.fromkeys(("assistant", "ai", "gpt", "model", "aimessage", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("tool", "function", "toolmessage", "tool-response", "observation"), "tool"),
}
_CALLS = ("tool_use", "server_tool_use", "mcp_tool_use", "tool_call", "tool-call", "server_tool_call", "function_call")
_INLINE = re.compile(r"<tool_(call|response)>\s*(.*?)\s*(?:</tool_\1>|\Z)", re.DOTALL)


def role_of(message: object) -> str | None:
    return _ROLES.get(str(first(message, "role", "type", "from")).lower())


def is_message(value: object) -> bool:
    return bool(role_of(_unwrapped(value))) or str(dig(value, "type")).endswith(("_call", "_call_output"))


def events(message: Json) -> Iterator[Event]:
    message = _unwrapped(message)
    role, content = role_of(message), first(message, "content", "parts", "value")
    if role is None:
        yield from _block(message, "assistant")
    elif role == "tool" and not any(_is_result(block) for block in dicts(content)):
        yield from _tool_message(message, content)
    else:
        for block in content if isinstance(content, list) else [content]:
            yield from _block(block, role) if isinstance(block, dict) else _text(text_of(block), role)
        listed = {block.get("id") for block in dicts(content)} - {None}
        for call in dicts(message.get("tool_calls")) or dicts([message.get("function_call")]):
            if call.get("id") not in listed:
                yield _call(call)


def _unwrapped(message: object) -> Json:
    """LangChain serialises a message as {id: [..., class], kwargs} or as {type, data}."""
    if not isinstance(message, dict):
        return {}
    if isinstance(message.get("kwargs"), dict) and isinstance(message.get("id"), list):
        return {"type": message["id"][-1], **message["kwargs"]}
    if isinstance(message.get("data"), dict) and "content" in message["data"]:
        return {"type": message.get("type"), **message["data"]}
    return message


def _tool_message(message: Json, content: object) -> Iterator[Event]:
    if (outputs := dicts(content)) and all("output" in part for part in outputs):
        yield from (Returned(as_id(part.get("tool_call_id")), part["output"]) for part in outputs)
    else:
        error = (text_of(content) or "error") if message.get("status") == "error" else None
        yield Returned(as_id(message.get("tool_call_id")), content, error)


def _is_result(block: Json) -> bool:
    return "functionResponse" in block or str(block.get("type")).endswith(
        ("tool_result", "tool-result", "tool_call_response", "_call_output")
    )


def _block(block: Json, role: str) -> Iterator[Event]:
    kind = block.get("type")
    # Bedrock and Gemini name a block by its only key.
    if isinstance(call := first(block, "toolUse", "functionCall"), dict):
        yield _call(call)
    elif isinstance(result := first(block, "toolResult", "functionResponse"), dict):
        yield from _block(result | {"type": "tool_result", "is_error": result.get("status") == "error"}, role)
    elif kind in _CALLS:
        yield _call(block)
    elif _is_result(block):
        content = first(block, "content", "response", "result", "output")
        failed = dig(content, "error_code") or (block.get("is_error") and (text_of(content) or "error"))
        call_id = first(block, "tool_use_id", "toolUseId", "call_id", "toolCallId", "id")
        yield Returned(as_id(call_id), None if dig(content, "error_code") else content, failed or None)
    elif kind == "mcp_call":
        yield _call(block)
        yield Returned(as_id(block.get("id")), block.get("output"), text_of(block.get("error")))
    elif kind == "web_search_call":
        # The page that the model opened is not logged.
        opened = dig(block, "action", "type") == "open_page"
        yield Call(as_id(block.get("id")), "open_page" if opened else "web_search", block.get("action"))
        failed = "the call failed" if block.get("status") == "failed" else None
        yield Returned(as_id(block.get("id")), None if opened else block.get("results"), failed)
    elif kind in ("text", "input_text", "output_text", None):
        notes = dicts(block.get("annotations")) + dicts(block.get("citations"))
        text = text_of(first(block, "text", "content")) or ""
        cited = [url for note in notes if isinstance(url := note.get("url"), str) and url not in text]
        yield from _text("\n".join([text, *cited]), role)


def _call(call: Json) -> Call:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    call_id = first(call, "call_id", "tool_call_id", "toolCallId", "toolUseId", "id")
    name = first(function, "name", "toolName", "tool.name") or "tool"
    return Call(as_id(call_id), str(name), first(function, "arguments", "args", "input", "tool.args"))


def _text(text: str | None, role: str) -> Iterator[Event]:
    """Open models write their calls and results as tags in the text."""
    tags = _INLINE.findall(text) if text and role != "system" and "<tool_" in text else []
    rest = _INLINE.sub("", text) if text and tags else text
    if rest and rest.strip():
        yield Said("user" if role == "tool" else role, rest)
    for tag, inside in tags:
        if tag == "response":
            yield Returned(None, inside)
        elif isinstance(call := unstring(inside), dict):
            yield _call(call)
