"""LangSmith runs, from a dump or a bulk export."""

from collections.abc import Iterator

from fetchaudit.model.loose_json import Json, as_id, dicts, dig, unstring
from fetchaudit.readers.traces.spans import Span, SpanDialect


class LangSmith(SpanDialect):
    """The dialect of LangSmith's runs."""

    name = "LangSmith"
    keys = ("run_type", "dotted_order", "inputs")

    def matches(self, record: Json) -> bool:
        """Whether a record has the id and the type or time of a run."""
        return "id" in record and not record.keys().isdisjoint(("run_type", "dotted_order", "start_time"))

    def spans(self, record: Json, trace_id: str | None = None) -> Iterator[Span]:
        """Yield a run and the runs inside it."""
        root_in_order = str(record.get("dotted_order") or "").partition(".")[0].partition("Z")[2]
        run_id = as_id(
            record.get("trace_id") or trace_id or root_in_order or record.get("parent_run_id") or record["id"]
        )
        kind, output = str(record.get("run_type")).lower(), unstring(record.get("outputs"))
        is_tool = kind in ("tool", "retriever")
        yield Span(
            run_id=run_id,
            span_id=as_id(record["id"]),
            is_root=record.get("is_root") is True
            or run_id == as_id(record["id"])
            or ("parent_run_id" in record and not record["parent_run_id"]),
            role="retriever" if kind == "retriever" else "tool" if is_tool else "model" if kind == "llm" else "other",
            name=str(record.get("name")),
            start=self.context.time(record.get("start_time")),
            end=self.context.time(record.get("end_time")),
            input=record.get("inputs"),
            output=dig(output, "output")
            if (is_tool or (kind != "llm" and run_id != as_id(record["id"]))) and dig(output, "output") is not None
            else output or None,
            error=as_id(record.get("error")) or ("error" if str(record.get("status")).lower() == "error" else None),
        )
        for child in dicts(record.get("child_runs")):
            yield from self.spans(child, run_id)
