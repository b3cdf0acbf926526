"""OpenTelemetry spans (OTLP/JSON, SDK dumps, Phoenix exports), whichever library named their attributes."""

from collections.abc import Iterator

from fetchaudit.model.loose_json import Json, as_id, dicts, dig, first
from fetchaudit.readers.dialects.traces.otel_attributes import attributes_of, hex_id
from fetchaudit.readers.dialects.traces.otel_content import input_of, output_of
from fetchaudit.readers.dialects.traces.spans import Role, Span, SpanDialect
from fetchaudit.readers.dialects.traces.tool_names import Purpose, purpose_of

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
        attributes = attributes_of(span)
        events = [(str(event.get("name")), attributes_of(event)) for event in dicts(span.get("events"))]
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
            run_id=hex_id(
                first(span, "traceId", "context.trace_id", "trace_id") or dig(span, "context", "trace_id"), 32
            ),
            span_id=hex_id(first(span, "spanId", "context.span_id", "span_id") or dig(span, "context", "span_id"), 16),
            is_root=not parent or attributes.get("langfuse.internal.is_app_root") is True,
            role=role,
            name=name,
            start=self.context.time(first(span, "startTimeUnixNano", "start_time_unix_nano", "start_time")),
            end=self.context.time(first(span, "endTimeUnixNano", "end_time_unix_nano", "end_time")),
            input=input_of(attributes, events, role),
            output=output_of(attributes, events, role),
            reply=attributes.get("output.value") if role == "model" else None,
            call_id=as_id(first(attributes, "gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")),
            error=str(error) if failed else None,
        )


def _role(span: Json, attributes: Json) -> Role:
    kind = str(first(attributes, *_KINDS) or span.get("span_kind") or "").strip('"').upper()
    operation, monocle = attributes.get("gen_ai.operation.name"), str(attributes.get("span.type", ""))
    if kind in ("TOOL", "RETRIEVER") or operation == "execute_tool" or "tool" in monocle:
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
