"""What every agent log comes down to, which is speech, tool calls and results, and how each is told by its shape."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from fetchaudit.model.loose_json import Json, as_id, as_text, dicts, dig, first
from fetchaudit.model.urls import is_web_url
from fetchaudit.readers.traces.tool_use import MAY_FETCH, Purpose, purpose_of

_REDACTED = ("__REDACTED__", "[REDACTED]", "<redacted>")
_BLOCKS = ("text", "input_text", "output_text", "image", "image_url", "input_image", "document")
_MESSAGE_FIELDS = ("tool_call_id", "role")

_TOOL_NAMES = ("tool_name", "toolName", "tool", "function_name", "functionName", "tool.name", "function", "action")
ARGUMENTS = (
    *("arguments", "args", "input", "tool_input", "toolInput", "tool_args", "tool_arguments", "tool.args"),
    *("action_input", "params", "parameters", "inputs", "tool_kwargs", "kwargs", "rawInput", "action"),
)
_CALL_IDS = (
    *("tool_call_id", "call_id", "tool_use_id", "toolCallId", "toolUseId", "callID", "callId", "tool_id"),
    *("mcp_tool_use_id", "custom_tool_use_id", "source_call_id", "cause"),
)
OUTPUTS = (
    "result",
    "output",
    "observation",
    "tool_result",
    "tool_output",
    "tool_response",
    "tool_return",
    "response",
    "outputs",
)
_FAILED = (
    *("error", "failed", "failure", "denied", "output-error", "output-denied", "retried", "timeout", "timed_out"),
    *("cancelled", "canceled", "interrupted", "rejected"),
)
_KINDS = {
    "result": re.compile(
        r"(?:tool|function|call|execution)(?:result|response|output|return|end|error|completed?)|retryprompt"
    ),
    "call": re.compile(r"tool(?:use|call|invocation|start)|call$|dynamictool"),
}
_IDENTIFIER = re.compile(r"[\w.-]{3,60}")
_KIND_CHARS = 80


class Said(NamedTuple):
    """A text of the system, the user or the assistant."""

    role: str  # system, user or assistant
    text: str


class Call(NamedTuple):
    """A call of a tool."""

    id: str | None
    tool: str
    arguments: object
    # Written in the model's text, so its result comes as a later message, unless the log has the same call as data.
    in_text: bool = False
    # It may be a sample of code. Only a result that is marked as one shows that it ran.
    may_be_a_sample: bool = False
    # Nothing but a tool's name beside a URL says that it is a call, and a crawler's log has those too.
    guessed: bool = False


class Returned(NamedTuple):
    """The result of a call."""

    id: str | None
    content: object
    error: str | None = None
    tool: str | None = None


Event = Said | Call | Returned


def text_of(content: object) -> str | None:
    """The text in a string, in content blocks or in a message. None if there is none, or it was redacted."""
    if content is None or isinstance(content, str):
        return None if content in _REDACTED else content
    if isinstance(content, bytes):
        return content.decode(errors="replace")
    if isinstance(content, list):
        return _text_of_blocks(content)
    if isinstance(content, dict):
        if content.get("type") == "document":
            source = content.get("source")
            is_text = dig(source, "type") not in ("base64", "url", "file")
            return text_of(first(source, "data", "content")) if is_text else None
        if _is_block(content):
            return text_of(first(content, "text", "content", "value"))
        if "content" in content and not content.keys().isdisjoint(_MESSAGE_FIELDS):
            return text_of(content["content"])
        if len(content) == 1 and content.keys() < {"content", "output", "result"}:
            return text_of(next(iter(content.values())))
    return as_text(content)


def _text_of_blocks(parts: list[object]) -> str | None:
    known = [part for part in parts if isinstance(part, str) or _is_block(part)]
    texts = [text for part in known if (text := text_of(part)) is not None]
    if len(known) < len(parts):
        # Blocks of other types give way to a text beside them, unless one of them may hold the page.
        others = [part for part in parts if not isinstance(part, str) and not _is_block(part)]
        if not (texts and all(dig(part, "type") for part in others)) or _longest_text(others) > max(map(len, texts)):
            return as_text(parts)
    return "\n".join(texts) if texts or not parts else None


def _longest_text(value: object) -> int:
    if isinstance(value, (dict, list)):
        return max(map(_longest_text, value.values() if isinstance(value, dict) else value), default=0)
    return len(value) if isinstance(value, str) else 0


def _is_block(part: object) -> bool:
    """Whether a value is a block of a message's content.

    One of a type that is not known is known by its text, unless it names a page.
    """
    if not isinstance(part, dict):
        return False
    is_text = (
        isinstance(part.get("text"), str)
        and (len(part) == 1 or "type" in part)
        and part.keys().isdisjoint(("url", "uri", "id"))
    )
    return is_text or part.get("type") in _BLOCKS


def kind_of(node: Json) -> str:
    """The type that an object gives itself, under any of the usual keys, or ""."""
    kind = (
        node.get("part_kind") or node.get("type") or node.get("kind") or node.get("event") or node.get("message_type")
    )
    return kind[:_KIND_CHARS] if isinstance(kind, str) else ""


@lru_cache(maxsize=4096)
def meaning_of(word: str) -> str | None:
    """Whether a type, a role or a key announces a "call" or a "result"."""
    letters = re.sub("[^a-z]", "", word.lower())
    return next((meaning for meaning, pattern in _KINDS.items() if pattern.search(letters)), None)


def call_in(node: Json, *, expected: bool) -> Call | None:
    """The call that an object is, if it is one.

    `expected` says that the object stands where calls do, so that a plain `name` is a tool's.
    """
    kind, holder = kind_of(node), node["function"] if isinstance(node.get("function"), dict) else node
    arguments = first(holder, *ARGUMENTS)
    name = _first_text(holder, _TOOL_NAMES)
    if name is not None and name is arguments:
        # An action with its arguments beside it.
        arguments = node if "url" in node and purpose_of(name) in MAY_FETCH else None
    # They may stand under the block's own type, or be the code that an interpreter ran.
    others = (
        dig(node, "state", "input"),
        node.get(kind) if "name" in node else None,
        kind.endswith("_call") and node.get("code"),
    )
    arguments = next(filter(None, others), None) if arguments is None else arguments
    expected = expected or holder is not node or meaning_of(kind) == "call"
    if name is None and (plain := _first_text(holder, ("name",))):
        name = plain if expected or "arguments" in node or purpose_of(plain) in MAY_FETCH else None
    if name is None and arguments is not None and "name" not in node:
        # The type is the tool: Vercel's `tool-NAME`, and OpenAI's `shell_call`.
        is_typed = (kind.startswith("tool-") and "toolCallId" in node) or kind.endswith("_call")
        name, expected = (kind.removeprefix("tool-").removesuffix("_call"), True) if is_typed else (None, False)
    is_definition = dig(arguments, "properties") is not None
    # The call that was approved is logged again when it is made.
    if name in (None, "message") or is_definition or "approval" in kind or (arguments is None and not expected):
        return None
    return Call(as_id(first(node, *_CALL_IDS, "id")), str(name), arguments)


def guessed_call(node: Json) -> Call | None:
    """The call that an object may be, since it has the name of a tool that fetches and a URL, under whatever keys."""
    if not (urls := [value for value in _values(node) if is_web_url(value)]):
        return None
    names = (value for value in node.values() if isinstance(value, str) and _IDENTIFIER.fullmatch(value))
    name = next((name for name in names if purpose_of(name) in (Purpose.WEB_PAGE, Purpose.FETCH)), None)
    return Call(as_id(first(node, *_CALL_IDS)), name, {"url": urls[0]}, guessed=True) if name else None


def _values(node: Json) -> Iterator[object]:
    for value in node.values():
        yield from value.values() if isinstance(value, dict) else value[:1] if isinstance(value, list) else [value]


def own_result(node: Json, call: Call) -> Returned | None:
    """The result that a call's record holds too."""
    holder = state if isinstance(state := node.get("state"), dict) else node
    content = first(holder, *OUTPUTS, "content")
    error = error_in(holder, content)
    return None if content is None and not error else Returned(call.id, content, error, call.tool)


def result_in(node: Json, *, expected: bool) -> Returned | None:
    """The result that an object is, if it is one. `expected` says that it stands where results do."""
    kind, call_id = kind_of(node), as_id(first(node, *_CALL_IDS))
    content = first(node, "content", *OUTPUTS, "results", "parts", "value", "text", "data", kind)
    if "approval" in kind:
        return None
    if not (expected or meaning_of(kind) == "result" or (call_id and content is not None and meaning_of(kind) is None)):
        return None
    name = _first_text(node, ("name", *_TOOL_NAMES))
    if kind == "retry-prompt":
        return Returned(call_id, content, as_text(content), name) if name else None
    if code := dig(content, "error_code"):
        return Returned(call_id, None, as_text(code), name)
    # A message's own id is not its call's.
    own_id = None if "role" in node or kind in ("tool", "function") else as_id(node.get("id"))
    return Returned(call_id or own_id, content, error_in(node, content), name)


def error_in(node: Json, content: object) -> str | None:
    """The failure that an object reports, in words."""
    if (error := node.get("error") or node.get("errorText")) and error is not True:
        return text_of(first(error, "message") or error)
    flagged = error or node.get("is_error") is True or node.get("isError") is True or node.get("success") is False
    if flagged or any(
        isinstance(word := node.get(key), str) and word.lower() in _FAILED for key in ("status", "outcome", "state")
    ):
        return text_of(content) or "error"
    return None


def _first_text(node: Json, keys: tuple[str, ...]) -> str | None:
    for key in keys:
        if isinstance(value := node.get(key), str) and value:
            return value
    return None


def hosted_events(node: Json) -> list[Event]:
    """The events of a tool that the model's provider ran. Its log says which pages were opened, and not their text."""
    if node.get("type") == "web_search_call":
        opened, call_id = dig(node, "action", "type") == "open_page", as_id(node.get("id"))
        failed = "the call failed" if node.get("status") == "failed" else None
        call = Call(call_id, "open_page" if opened else "web_search", node.get("action"))
        return [call, Returned(call_id, None if opened else node.get("results"), failed)]
    if node.get("type") == "file_search_call":
        call_id, results = as_id(node.get("id")), node.get("results")
        return [
            Call(call_id, "file_search", {"queries": node.get("queries")}),
            Returned(call_id, results and as_text(results)),
        ]
    found: list[Event] = []
    for page in dicts(node.get("urlMetadata") or node.get("url_metadata")):
        status = str(first(page, "urlRetrievalStatus", "url_retrieval_status"))
        failed = None if status.endswith(("SUCCESS", "UNSPECIFIED", "None")) else status
        found += [
            Call(None, "url_context", {"url": first(page, "retrievedUrl", "retrieved_url")}),
            Returned(None, None, failed),
        ]
    return found
