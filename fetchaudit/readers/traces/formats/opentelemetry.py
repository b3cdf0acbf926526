"""OpenTelemetry spans (OTLP/JSON, SDK dumps, Phoenix exports), whichever library named their attributes."""

import base64
import re
from collections.abc import Iterator

from fetchaudit.model.loose_json import Json, as_id, dicts, dig, first, unstring
from fetchaudit.readers.traces.owners import owner_among
from fetchaudit.readers.traces.spans import Role, Span, SpanDialect
from fetchaudit.readers.traces.tool_use import Purpose, purpose_of

_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "tool_name", "traceloop.entity.name")
_KINDS = (
    "openinference.span.kind",
    "traceloop.span.kind",
    "mlflow.spanType",
    "langfuse.observation.type",
    "langsmith.span.kind",
)
_MODEL_OPERATIONS = ("chat", "text_completion", "generate_content", "call_llm")
_MODEL_ATTRIBUTES = ("ai.prompt.messages", "gcp.vertex.agent.llm_request", "llm.request.type", "gen_ai.prompt.0.role")

Events = list[tuple[str, Json]]

_INPUTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gen_ai.input.messages", "input.value", "tool_arguments"),
    *("ai.toolCall.args", "ai.toolCall.input", "ai.prompt.messages", "ai.prompt", "traceloop.entity.input"),
    *("gcp.vertex.agent.tool_call_args", "gcp.vertex.agent.llm_request", "mlflow.spanInputs"),
    *("langfuse.observation.input", "gen_ai.prompt", "input", "url"),
)
_OUTPUTS = (
    *(
        "gen_ai.retrieval.documents",
        "gen_ai.tool.call.result",
        "gen_ai.output.messages",
        "gen_ai.output",
        "output.value",
        "tool_response",
    ),
    *("ai.toolCall.result", "ai.toolCall.output", "ai.response.text", "traceloop.entity.output", "final_result"),
    *("gcp.vertex.agent.tool_response", "gcp.vertex.agent.llm_response", "mlflow.spanOutputs"),
    *("langfuse.observation.output", "gen_ai.completion", "output", "result"),
)
# What Google ADK writes where it records no content.
_WITHHELD = ("{}", "N/A")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(\w+)\.message")
_FLAT_MESSAGE = re.compile(r"(\d{1,9})\.(?:message\.)?(.+)")
_DOCUMENTS = "retrieval.documents"
_FLAT_DOCUMENT = re.compile(rf"{_DOCUMENTS}\.(\d{{1,9}})\.document\.(?:metadata\.)?(.+)")
_FLAT_CALL = re.compile(r"tool_calls\.(\d{1,9})\.(?:tool_call\.)?(?:function\.)?(.+)")


class OpenTelemetry(SpanDialect):
    """The dialect of OpenTelemetry's spans."""

    name = "OpenTelemetry spans"
    keys = ("resourceSpans", "resource_spans", "context", "context.trace_id", "spanId")

    def matches(self, record: Json) -> bool:
        """Whether a record is a span or a batch of them."""
        return "context" not in record or dig(record, "context", "span_id") is not None

    def spans(self, record: Json) -> Iterator[Span]:
        """Yield a span, or those of a batch."""
        resources = first(record, "resourceSpans", "resource_spans")
        if resources is None:
            yield self._span(record)
        for resource in dicts(resources):
            for scope in dicts(first(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans")):
                yield from map(self._span, dicts(scope.get("spans")))

    def _span(self, span: Json) -> Span:
        attributes = _attributes_of(span)
        events = [(str(event.get("name")), _attributes_of(event)) for event in dicts(span.get("events"))]
        name = str(first(attributes, *_TOOL_NAMES) or span.get("name")).removeprefix("execute_tool ")
        role = _role(span, attributes)
        status = str(first(span.get("status"), "code", "status_code") or span.get("status_code")).upper()
        message = first(span.get("status"), "message", "description") or span.get("status_message")
        failed = status == "2" or status.endswith("ERROR") or "error.type" in attributes
        failed |= attributes.get("gen_ai.tool.status") == "error"
        error = (
            message or dig(dict(events), "exception", "exception.message") or attributes.get("error.type") or "error"
        )
        parent = first(span, "parentSpanId", "parent_span_id", "parent_id") or dig(span, "parent", "span_id")
        return Span(
            run_id=_hex_id(
                first(span, "traceId", "context.trace_id", "trace_id") or dig(span, "context", "trace_id"), 32
            ),
            span_id=_hex_id(first(span, "spanId", "context.span_id", "span_id") or dig(span, "context", "span_id"), 16),
            is_root=not parent or attributes.get("langfuse.internal.is_app_root") is True,
            role=role,
            name=name,
            start=self.context.time(first(span, "startTimeUnixNano", "start_time_unix_nano", "start_time")),
            end=self.context.time(first(span, "endTimeUnixNano", "end_time_unix_nano", "end_time")),
            input=_input_of(attributes, events, role),
            output=_output_of(attributes, events, role),
            reply=attributes.get("output.value") if role == "model" else None,
            call_id=as_id(first(attributes, "gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")),
            error=str(error) if failed else None,
            owner=owner_among(attributes),
        )


def _role(span: Json, attributes: Json) -> Role:
    kind = str(first(attributes, *_KINDS) or span.get("span_kind") or "").strip('"').upper()
    operation, monocle = attributes.get("gen_ai.operation.name"), str(attributes.get("span.type", ""))
    if kind == "RETRIEVER" or operation == "retrieval":
        return "retriever"
    if kind == "TOOL" or operation == "execute_tool" or "tool" in monocle:
        return "tool"
    if kind in ("LLM", "CHAT_MODEL", "GENERATION") or operation in _MODEL_OPERATIONS or monocle.startswith("inference"):
        return "model"
    if kind or operation or monocle:
        return "other"
    if first(attributes, *_MODEL_ATTRIBUTES):
        return "model"
    # A home-made span says what it is only by its name. An HTTP client's lies inside the tool's own.
    is_request = first(attributes, "http.method", "http.request.method")
    is_fetch = purpose_of(str(span.get("name"))) is Purpose.WEB_PAGE and "url" in attributes and not is_request
    return "tool" if is_fetch or first(attributes, *_TOOL_NAMES) else "other"


def _attributes_of(span: Json) -> Json:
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
    elif isinstance(value, list) and name.startswith(("llm.input_messages", "llm.output_messages", _DOCUMENTS)):
        yield from _flattened(dict(enumerate(value)), name)
    elif value is not None:
        yield name, value


def _any_value(value: object) -> object:
    if (pairs := dig(value, "kvlistValue")) is not None:
        return _attributes_of({"attributes": dig(pairs, "values")})
    if (items := dig(value, "arrayValue")) is not None:
        return [_any_value(item) for item in dicts(dig(items, "values"))]
    # JSON has no 64-bit integers, so OTLP writes them as text.
    if isinstance(number := dig(value, "intValue"), str) and re.fullmatch(r"-?\d{1,19}", number):
        return int(number)
    return next(iter(value.values()), None) if isinstance(value, dict) else value


def _hex_id(value: object, digits: int) -> str | None:
    """An id in hex, whether it came as hex, 0x-hex, base64 or an integer."""
    if isinstance(value, int):
        return f"{value:0{digits}x}"
    text = as_id(value)
    if text and re.fullmatch(r"[A-Za-z0-9+/]{11}=|[A-Za-z0-9+/]{22}==", text):
        return base64.b64decode(text).hex()
    return text and text.lower().removeprefix("0x")


def _input_of(attributes: Json, events: Events, role: Role) -> object:
    if flat := _flat_messages(attributes, "llm.input_messages") or _flat_messages(attributes, "gen_ai.prompt"):
        return flat
    if (given := _first_recorded(attributes, events, _INPUTS)) is not None:
        return given
    messages = [
        {"role": named[1], "tool_call_id": event.get("id"), "content": unstring(event.get("content"))}
        for name, event in events
        if (named := _MESSAGE_EVENT.fullmatch(name))
    ]
    if messages:
        return messages[0]["content"] if role == "tool" else messages
    monocle = dig(dict(events), "data.input", "input")
    return _monocle_messages(monocle) if role == "model" else monocle


def _output_of(attributes: Json, events: Events, role: Role) -> object:
    if documents := _flat_documents(attributes):
        return documents
    if flat := _flat_messages(attributes, "llm.output_messages") or _flat_messages(attributes, "gen_ai.completion"):
        return flat
    if (output := _first_recorded(attributes, events, _OUTPUTS)) is not None:
        # any-agent logs a model's tool calls where its text would be.
        return None if role == "model" and str(output).startswith('[{"tool.name"') else output
    if (choice := dig(dict(events), "gen_ai.choice", "message")) is not None:
        return unstring(choice) if role == "tool" else {"role": "assistant", "content": unstring(choice)}
    monocle = dig(dict(events), "data.output", "response")
    return _monocle_messages([monocle]) if role == "model" else monocle


def _first_recorded(attributes: Json, events: Events, names: tuple[str, ...]) -> object:
    details = dict(events).get("gen_ai.client.inference.operation.details", {})
    for name in names:
        value = attributes.get(name, details.get(name))
        if value is not None and not (name.startswith("gcp.") and value in _WITHHELD):
            return value
    return None


def _monocle_messages(entries: object) -> list[Json]:
    """The messages of a Monocle span.

    Monocle writes each message as the JSON of {role: text}. It has a span for every tool.
    """
    messages = dicts([unstring(entry) for entry in entries]) if isinstance(entries, list) else []
    pairs = [pair for message in messages for pair in message.items()]
    return [{"role": role, "content": text} for role, text in pairs if role != "tool" and isinstance(text, str)]


def _flat_documents(attributes: Json) -> list[Json]:
    """Gather the chunks that OpenInference spreads over attributes such as `retrieval.documents.0.document.id`."""
    documents: dict[int, Json] = {}
    if any(f"{_DOCUMENTS}.0.document.{name}" in attributes for name in ("content", "id")):
        for key, value in attributes.items():
            if match := _FLAT_DOCUMENT.fullmatch(key):
                documents.setdefault(int(match[1]), {})[match[2]] = value
    return [documents[index] for index in sorted(documents)]


def _flat_messages(attributes: Json, prefix: str) -> list[Json]:
    """Gather the messages that OpenInference spreads over attributes such as `prefix.0.message.role`."""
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
