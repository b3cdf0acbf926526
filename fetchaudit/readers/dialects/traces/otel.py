"""OpenTelemetry spans (OTLP/JSON, SDK dumps, Phoenix exports) with GenAI, OpenInference or Monocle attributes."""

import base64
import re
from collections.abc import Iterator
from typing import Any, Literal

from fetchaudit.model.loose_json import Json, as_id, dicts, dig, first, unstring
from fetchaudit.readers.dialects.traces.spans import Span, SpanDialect

_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content", "call_llm")
_FLAT_MESSAGE = re.compile(r"(\d+)\.(?:message\.)?(.+)")
_FLAT_CALL = re.compile(r"tool_calls\.(\d+)\.(?:tool_call\.)?(?:function\.)?(.+)")


class OpenTelemetry(SpanDialect):
    name = "OpenTelemetry spans"
    keys = ("resourceSpans", "resource_spans", "context", "context.trace_id", "spanId")

    def matches(self, record: Json) -> bool:
        return "context" not in record or dig(record, "context", "span_id") is not None

    def spans(self, record: Json) -> Iterator[Span]:
        resources = first(record, "resourceSpans", "resource_spans")
        if resources is None:
            yield self._span(record)
        for resource in dicts(resources):
            for scope in dicts(first(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans")):
                yield from map(self._span, dicts(scope.get("spans")))

    def _span(self, span: Json) -> Span:
        attributes = _attributes(span)
        events = {event.get("name"): _attributes(event) for event in dicts(span.get("events"))}
        role = _role(span, attributes)
        status = str(first(span.get("status"), "code", "status_code") or span.get("status_code")).upper()
        message = first(span.get("status"), "message", "description") or span.get("status_message")
        failed = status == "2" or status.endswith("ERROR") or "error.type" in attributes
        error = message or dig(events, "exception", "exception.message") or attributes.get("error.type") or "error"
        name = first(attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name") or span.get("name")
        parent = first(span, "parentSpanId", "parent_span_id", "parent_id") or dig(span, "parent", "span_id")
        return Span(
            run_id=_hex(first(span, "traceId", "context.trace_id", "trace_id") or dig(span, "context", "trace_id"), 32),
            span_id=_hex(first(span, "spanId", "context.span_id", "span_id") or dig(span, "context", "span_id"), 16),
            is_root=not parent,
            role=role,
            name=str(name).removeprefix("execute_tool "),
            start=self.context.time(first(span, "startTimeUnixNano", "start_time_unix_nano", "start_time")),
            end=self.context.time(first(span, "endTimeUnixNano", "end_time_unix_nano", "end_time")),
            input=_input(attributes, events, role),
            output=_output(attributes, events, role),
            call_id=as_id(first(attributes, "gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")),
            error=str(error) if failed else None,
        )


def _role(span: Json, attributes: Json) -> Literal["tool", "model", "other"]:
    kind = str(attributes.get("openinference.span.kind") or span.get("span_kind")).upper()
    operation, monocle = attributes.get("gen_ai.operation.name"), str(attributes.get("span.type"))
    if (
        kind in ("TOOL", "RETRIEVER")
        or operation == "execute_tool"
        or "tool" in monocle
        or "ai.toolCall.name" in attributes
    ):
        return "tool"
    return "model" if kind == "LLM" or operation in _MODEL_OPERATIONS or monocle.startswith("inference") else "other"


def _input(attributes: Json, events: dict[Any, Json], role: str) -> object:
    monocle = dig(events, "data.input", "input")
    return (
        _flat_messages(attributes, "llm.input_messages")
        or first(attributes, "gen_ai.tool.call.arguments", "gen_ai.tool.args", "gen_ai.input.messages", "input.value")
        or attributes.get("ai.toolCall.args")
        or (_monocle_messages(monocle) if role == "model" else monocle)
    )


def _output(attributes: Json, events: dict[Any, Json], role: str) -> object:
    names = ("gen_ai.tool.call.result", "gen_ai.output.messages", "gen_ai.output", "output.value", "ai.toolCall.result")
    output = _flat_messages(attributes, "llm.output_messages") or first(attributes, *names)
    if output is None:
        monocle = dig(events, "data.output", "response")
        return _monocle_messages([monocle]) if role == "model" else monocle
    # any-agent logs a model's tool calls where its text would be.
    return None if role == "model" and str(output).startswith('[{"tool.name"') else output


def _monocle_messages(entries: object) -> list[Json]:
    """Monocle writes each message as the JSON of {role: text}. It has a span for every tool."""
    messages = dicts([unstring(entry) for entry in entries]) if isinstance(entries, list) else []
    pairs = [pair for message in messages for pair in message.items()]
    return [{"role": role, "content": text} for role, text in pairs if role != "tool" and isinstance(text, str)]


def _flat_messages(attributes: Json, prefix: str) -> list[Json]:
    """OpenInference spreads a list of messages over attributes named `prefix.0.message.role` and so on."""
    messages: dict[int, Json] = {}
    calls: dict[int, dict[int, Json]] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and (match := _FLAT_MESSAGE.fullmatch(key, len(prefix) + 1)):
            index, name = int(match[1]), match[2]
            message = messages.setdefault(index, {"role": "assistant"})
            if call := _FLAT_CALL.fullmatch(name):
                calls.setdefault(index, {}).setdefault(int(call[1]), {})[call[2]] = value
            elif name.endswith("message_content.text"):
                message["content"] = f"{message.get('content', '')}{value}"
            else:
                message[name] = value
    return [messages[index] | {"tool_calls": list(calls.get(index, {}).values())} for index in sorted(messages)]


def _attributes(span: Json) -> Json:
    """One flat map, from OTLP's list of pairs, a nested map, or a table's `attributes.*` columns."""
    given = span.get("attributes")
    if isinstance(given, list):
        return {str(pair.get("key")): _any_value(pair.get("value")) for pair in dicts(given)}
    columns = {key.removeprefix("attributes."): value for key, value in span.items() if key.startswith("attributes.")}
    given = unstring(given)
    return dict(_flattened(columns | (given if isinstance(given, dict) else {}), ""))


def _flattened(value: object, name: str) -> Iterator[tuple[str, object]]:
    is_payload = (name.startswith("gen_ai.") and name.endswith(("messages", "arguments", "result"))) or name.endswith(
        "value"
    )
    if isinstance(value, dict) and not is_payload:
        for key, inner in value.items():
            yield from _flattened(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list) and name.startswith(("llm.input_messages", "llm.output_messages")):
        yield from _flattened(dict(enumerate(value)), name)
    elif value is not None:
        yield name, value


def _any_value(value: object) -> object:
    if (pairs := dig(value, "kvlistValue")) is not None:
        return _attributes({"attributes": pairs.get("values", [])})
    if (items := dig(value, "arrayValue")) is not None:
        return [_any_value(item) for item in items.get("values", [])]
    return next(iter(value.values()), None) if isinstance(value, dict) else value


def _hex(value: object, digits: int) -> str | None:
    """Ids come as hex, 0x-hex, base64 and integers."""
    if isinstance(value, int):
        return f"{value:0{digits}x}"
    text = as_id(value)
    if text and re.fullmatch(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==", text):
        return base64.b64decode(text).hex()
    return text and text.lower().removeprefix("0x")
