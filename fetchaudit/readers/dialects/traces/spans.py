"""The machinery of span logs. Spans arrive in any order and any file, so each becomes steps by itself."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from fetchaudit.model.enums import StepKind
from fetchaudit.model.hashing import digest
from fetchaudit.model.loose_json import Json, dicts, dig, first, unstring
from fetchaudit.model.records import PLACEHOLDER_STEP, Step
from fetchaudit.readers.dialects.base import BadRecord, Context, Dialect
from fetchaudit.readers.dialects.traces.messages import Call, Event, Returned, Said, events, is_message
from fetchaudit.readers.dialects.traces.tools import text_of, tool_steps

_REMEMBERED_COPIES = 100_000
_FIRST_REPLY = re.compile(r"\n(?:AI|Assistant|Tool): ")


@dataclass
class Span:
    run_id: str | None
    span_id: str | None
    is_root: bool
    role: Literal["tool", "model", "other"]
    name: str
    start: int | None
    end: int | None
    input: object
    output: object
    call_id: str | None = None
    error: str | None = None


class SpanDialect(Dialect):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._copies: dict[tuple[str | None, str | None], int] = {}

    def spans(self, record: Json) -> Iterable[Span]:
        raise NotImplementedError

    def read(self, record: Json) -> Iterator[Step]:
        for span in self.spans(record):
            if not span.run_id or not span.span_id:
                raise BadRecord("a span has no trace id or no span id")
            steps = list(self._steps(span))
            self.context.intake.irrelevant += not steps
            for step in steps or [Step(step_id=PLACEHOLDER_STEP, kind=StepKind.TOOL, ts=span.start, copy=True)]:
                step.run_id = step.family = span.run_id
                if not step.copy or self._is_earliest(step):
                    yield step

    def _is_earliest(self, copy: Step) -> bool:
        """Each model input repeats the last. Dropping repeats here only saves work: runs drop them again."""
        if len(self._copies) > _REMEMBERED_COPIES:
            self._copies.clear()
        key, time = (copy.run_id, copy.step_id), copy.ts or 0
        if key in self._copies and self._copies[key] <= time:
            return False
        self._copies[key] = time
        return True

    def _steps(self, span: Span) -> Iterator[Step]:
        end = span.end or span.start
        if span.role == "tool":
            returned = _returned(span.output)
            call = Call(span.call_id or returned.id or span.span_id, span.name, span.input)
            yield from self._tool_steps(call, returned.content, span.error or returned.error, end, copy=False)
        elif span.role == "model" or span.is_root:
            yield from self._input_steps(span)
            output = _events(span.output, "assistant")
            said = [event.text for event in output if isinstance(event, Said) and event.role == "assistant"]
            if span.role == "model" and said:
                yield Step(step_id=str(span.span_id), kind=StepKind.MODEL, text="\n".join(said), ts=end)
            elif said:
                yield Step(step_id=str(span.span_id), kind=StepKind.ANSWER, text=said[-1], ts=end)

    def _input_steps(self, span: Span) -> Iterator[Step]:
        calls: dict[str | None, Call] = {}
        for event in _events(span.input, "user"):
            if isinstance(event, Call):
                calls[event.id] = event
            elif isinstance(event, Returned):
                call = calls.get(event.id) or Call(None, "tool", None)
                call = call._replace(id=event.id or f"result-{digest(str(event.content))[:8]}")
                yield from self._tool_steps(call, event.content, event.error, span.start, copy=True)
            elif event.role != "assistant":
                step_id = f"prompt-{digest(event.text)[:8]}"
                yield Step(step_id=step_id, kind=StepKind.PROMPT, text=event.text, ts=span.start, copy=True)

    def _tool_steps(
        self, call: Call, content: object, error: str | None, time: int | None, *, copy: bool
    ) -> list[Step]:
        steps = tool_steps(call.tool, call.arguments, content, error, self.context)
        for number, step in enumerate(steps):
            step.step_id, step.ts, step.copy = f"{call.id}.{number}" if number else str(call.id), time, copy
        return steps


def _returned(output: object) -> Returned:
    """A tool span's output may be a tool message, with the id of its call."""
    value = unstring(output)
    if isinstance(value, str) or dig(value, "tool_call_id") or dig(value, "data", "tool_call_id"):
        return next((event for event in _events(value, "tool") if isinstance(event, Returned)), Returned(None, output))
    return Returned(None, output)


def _events(payload: object, role: str) -> list[Event]:
    """The events in a span's input or output: its messages if it has any, and otherwise its text."""
    value = unstring(payload)
    if messages := _find_messages(value):
        return [event for message in messages for event in events(message)]
    if isinstance(value, dict) and (strings := [item for item in value.values() if isinstance(item, str)]):
        value = first(value, "answer", "output", "result") or "\n".join(strings)
    text = text_of(first(value, "prompts") or value)
    if role == "tool":
        return [Returned(None, text)]
    if role == "user" and text:
        # A transcript flattened into one prompt must not vouch for what the model and its tools said.
        text = _FIRST_REPLY.split(text, maxsplit=1)[0].removeprefix("Human: ")
    return [Said(role, text)] if text and text.strip() and value else []


def _find_messages(value: object, depth: int = 0) -> list[Json]:
    value = unstring(value)
    if isinstance(value, dict):
        if is_message(value) and value.get("type") != "text":
            return [value]
        inner = first(value, "messages", "generations", "choices", "message", "output", "input")
        return _find_messages(inner, depth + 1) if depth < 6 else []
    if isinstance(value, list):
        if len(value) == 2 and is_message(pair := {"role": value[0], "content": value[1]}):
            return [pair]
        if any(map(is_message, dicts(value))):
            return dicts(value)
        return [message for item in value for message in _find_messages(item, depth + 1)] if depth < 6 else []
    return []
