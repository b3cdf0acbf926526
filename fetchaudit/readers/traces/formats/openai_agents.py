"""Spans of the OpenAI Agents SDK, as its `export()` writes them."""

from collections.abc import Iterator

from fetchaudit.model.loose_json import Json, as_id, dig, first
from fetchaudit.readers.traces.spans import Role, Span, SpanDialect

_ROLES: dict[str, Role] = {"function": "tool", "generation": "model", "response": "model"}


class OpenAIAgents(SpanDialect):
    """The dialect of the OpenAI Agents SDK's spans."""

    name = "OpenAI Agents spans"
    keys = ("span_data", "workflow_name")

    def matches(self, record: Json) -> bool:
        """Whether a record is a span or a trace."""
        return isinstance(record.get("span_data"), dict) or record.get("object") == "trace"

    def spans(self, record: Json) -> Iterator[Span]:
        """Yield the one span that a record is."""
        data, error = record.get("span_data") or {}, record.get("error")
        yield Span(
            run_id=as_id(first(record, "trace_id", "id")),
            span_id=as_id(first(record, "id", "span_id")),
            is_root=False,
            role=_ROLES.get(str(data.get("type")), "other"),
            name=str(data.get("name")),
            start=self.context.time(record.get("started_at")),
            end=self.context.time(record.get("ended_at")),
            input=data.get("input"),
            output=first(data, "output", "response"),
            error=as_id(dig(error, "data", "error") or dig(error, "message") or error or None),
        )
