"""Langfuse traces and observations, from the UI, the API or a blob export."""

from collections.abc import Iterator

from fetchaudit.model.loose_json import Json, as_id, dicts, dig, first, unstring
from fetchaudit.readers.traces.spans import Span, SpanDialect
from fetchaudit.readers.traces.tools import is_fetch_tool


class Langfuse(SpanDialect):
    """The dialect of Langfuse's traces and observations."""

    name = "Langfuse"
    keys = ("observations", "traceId", "trace_id", "bookmarked")

    def matches(self, record: Json) -> bool:
        """Whether a record is an observation or a trace."""
        is_observation = "type" in record and first(record, "startTime", "start_time") is not None
        return is_observation or ("bookmarked" in record and "input" in record) or self._is_envelope(record)

    def spans(self, record: Json) -> Iterator[Span]:
        """Yield an observation, or a trace's observations and then the trace itself."""
        if "type" in record:
            yield self._observation(record, in_a_trace=False)
            return
        trace = record["trace"] if isinstance(record.get("trace"), dict) else record
        observations = dicts(record.get("observations")) or dicts(trace.get("observations"))
        spans = [
            self._observation(observation, in_a_trace=trace.get("output") is not None) for observation in observations
        ]
        start = self.context.time(trace.get("timestamp"))
        # A trace has no end time of its own, and its output comes after everything in it.
        end = max((span.end or span.start or 0 for span in spans), default=0) or None
        yield from spans
        run_id = as_id(trace.get("id"))
        output = trace.get("output") if spans else None
        yield Span(run_id, "trace", True, "other", str(trace.get("name")), start, end, trace.get("input"), output)

    @property
    def _keeps_empty_text(self) -> bool:
        """Whether an empty output is a result. In CSV it could as well be one that was not recorded."""
        return self.context.intake.container != "CSV"

    @staticmethod
    def _is_envelope(record: Json) -> bool:
        return isinstance(record.get("observations"), list) and (
            "trace" in record or {"id", "timestamp"} <= record.keys()
        )

    def _observation(self, observation: Json, *, in_a_trace: bool) -> Span:
        kind, attributes = (
            str(observation.get("type")).upper(),
            dig(unstring(observation.get("metadata")), "attributes"),
        )
        # The Vercel AI SDK names every tool span alike.
        tool = dig(unstring(attributes), "ai.toolCall.name")
        name = str(tool or observation.get("name"))
        is_tool = kind in ("TOOL", "RETRIEVER") or tool or (kind == "SPAN" and is_fetch_tool(name, self.context))
        failed = observation.get("level") == "ERROR"
        return Span(
            run_id=as_id(first(observation, "traceId", "trace_id")),
            span_id=as_id(observation.get("id")),
            is_root=not in_a_trace
            and (
                first(observation, "isRootObservation", "is_root_observation") is True
                or not first(observation, "parentObservationId", "parent_observation_id")
            ),
            role="retriever"
            if kind == "RETRIEVER"
            else "tool"
            if is_tool
            else "model"
            if kind == "GENERATION"
            else "other",
            name=name,
            start=self.context.time(first(observation, "startTime", "start_time")),
            end=self.context.time(first(observation, "endTime", "end_time")),
            input=observation.get("input") or None,
            output=observation.get("output")
            if is_tool and self._keeps_empty_text
            else observation.get("output") or None,
            call_id=as_id(dig(unstring(attributes), "ai.toolCall.id")),
            error=str(first(observation, "statusMessage", "status_message") or "error") if failed else None,
        )
