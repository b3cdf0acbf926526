"""The machinery of span logs. Spans arrive in any order and any file, so each becomes steps by itself."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from msgspec.structs import replace

from fetchaudit.model.enums import StepKind
from fetchaudit.model.loose_json import Json, as_text, dicts, dig, first, unstring
from fetchaudit.model.records import LAST_STEP, PLACEHOLDER_STEP, Step
from fetchaudit.model.text import digest
from fetchaudit.readers.base import WRONG_TYPE_ERRORS, BadRecord, Context, Dialect, wrong_type_reason
from fetchaudit.readers.traces.calls import Call, Event, Returned, Said, text_of
from fetchaudit.readers.traces.conversation import NO_RESULT, Exchange, Pairing
from fetchaudit.readers.traces.messages import events
from fetchaudit.readers.traces.owners import Owner
from fetchaudit.readers.traces.roles import is_message, reply_in, role_of, unwrapped
from fetchaudit.readers.traces.tool_use import Purpose, lone_urls, named_arguments, purpose_of
from fetchaudit.readers.traces.tools import is_fetch_tool, tool_steps
from fetchaudit.readers.traces.unaccounted import unaccounted, unread_step, urls_of_calls

_REMEMBERED_COPIES = 100_000
# With more, an input is the state of a graph.
_MOST_ARGUMENTS = 4

Role = Literal["tool", "retriever", "model", "other"]

_FIRST_REPLY = re.compile(r"\n(?:AI|Assistant|Tool): ")
_HOLDERS = (
    "messages",
    "contents",
    "generations",
    "choices",
    "message",
    "output",
    "outputs",
    "input",
    "inputs",
    "content",
)
_DEEPEST = 6


@dataclass
class Span:
    """One span of any tracer, with what is needed to make steps of it."""

    run_id: str | None
    span_id: str | None
    is_root: bool
    role: Role
    name: str
    start: int | None
    end: int | None
    input: object
    output: object
    call_id: str | None = None
    error: str | None = None
    # A model's whole reply, where `output` has only the parts that its tracer knows.
    reply: object = None
    owner: Owner = field(default_factory=Owner)


class SpanDialect(Dialect):
    """A base for the formats of tracers. A subclass only has to yield spans."""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._copies: dict[tuple[str | None, str | None], int] = {}

    def spans(self, record: Json) -> Iterable[Span]:
        """The spans in a record."""
        raise NotImplementedError

    def read(self, record: Json) -> Iterator[Step]:
        """Yield the steps of each span in a record."""
        for span in self.spans(record):
            # One record may hold a whole trace, so a bad span costs only itself.
            try:
                yield from self._read_span(span)
            except BadRecord as error:
                self.context.intake.reject(self.context.position, str(error))
            except WRONG_TYPE_ERRORS as error:
                self.context.intake.reject(self.context.position, wrong_type_reason(error))

    def _read_span(self, span: Span) -> list[Step]:
        if not span.run_id or not span.span_id:
            raise BadRecord("a span has no trace id or no span id")
        steps = list(self._steps(span))
        if not steps:
            self.context.intake.irrelevant += 1
            if self._is_earliest(span, PLACEHOLDER_STEP) or (span.is_root and any(span.owner)):
                steps = [Step(step_id=PLACEHOLDER_STEP, kind=StepKind.TOOL, ts=span.start, copy=True)]
        for step in steps:
            step.run_id = step.family = step.trace_id = span.run_id
            step.span_id = span.span_id
        span.owner.give_to(steps)
        return steps

    def _is_earliest(self, span: Span, step_id: str) -> bool:
        """Whether no earlier span has shown this step.

        Each model input repeats the last. Dropping repeats here only saves work: runs drop them again.
        """
        if len(self._copies) > _REMEMBERED_COPIES:
            self._copies.clear()
        key, time = (span.run_id, step_id), span.start or 0
        if key in self._copies and self._copies[key] <= time:
            return False
        self._copies[key] = time
        return True

    def _steps(self, span: Span) -> Iterator[Step]:
        end = span.end or span.start
        urls = _urls_given(span)
        # A traced function is of no kind unless its author says so.
        if span.role == "retriever" and not is_fetch_tool(span.name, self.context):
            text = None if span.output is None else as_text(span.output)
            yield Step(StepKind.RETRIEVAL, text, span.name, step_id=str(span.span_id), ts=end)
        elif span.role in ("tool", "retriever") or (urls and purpose_of(span.name) is Purpose.WEB_PAGE):
            result = _tool_result(span.output)
            call = Call(span.call_id or result.id or span.span_id, span.name, span.input)
            yield from self._tool_steps(call, result._replace(error=span.error or result.error), end, copy=False)
        elif span.role == "model" or span.is_root:
            yield from self._copied_steps(span, _payload_events(span.input, "user"), span.start)
            output, reply = _payload_events(span.output, "assistant"), unstring(span.reply or span.output)
            whole = _payload_events(reply, "assistant") if span.reply else output
            # Hosted tools answer within the output, and a call that is never answered is seen only there.
            exchanged = whole if any(isinstance(event, Returned) for event in whole) else output
            yield from self._copied_steps(span, [event for event in exchanged if _is_logged_as_data(event)], end)
            if span.role == "model":
                called = urls_of_calls([*output, *whole])
                yield from self._guesses(span, (one for one in unaccounted([reply], whole) if one[0] not in called))
            said = [event.text for event in output if isinstance(event, Said) and event.role == "assistant"]
            if span.role == "model" and said:
                yield Step(step_id=str(span.span_id), kind=StepKind.MODEL, text="\n".join(said), ts=end)
            elif said:
                yield Step(step_id=str(span.span_id), kind=StepKind.ANSWER, text=said[-1], ts=end, sequence=LAST_STEP)
        else:
            yield from self._guesses(span, ((url, span.name) for url in urls))

    def _guesses(self, span: Span, found: Iterable[tuple[str, str]]) -> Iterator[Step]:
        for url, name in found:
            if self._is_earliest(span, step_id := f"unread-{digest(url)[:8]}"):
                yield replace(unread_step(url, name), step_id=step_id, ts=span.start)

    def _copied_steps(self, span: Span, events: list[Event], time: int | None) -> Iterator[Step]:
        pairing = Pairing()
        for settled in [*(settled for event in events for settled in pairing.add(event)), *pairing.close()]:
            if isinstance(settled, Exchange):
                call, result = settled
                step_id = call.id or result.id or f"result-{digest(f'{call.arguments}{result.content}')[:8]}"
                is_wanted = (
                    call.id and is_fetch_tool(call.tool, self.context)
                    if result is NO_RESULT
                    else self._is_earliest(span, step_id)
                )
                if is_wanted:
                    yield from self._tool_steps(call._replace(id=step_id), result, time, copy=True)
            elif settled.role != "assistant" and self._is_earliest(
                span, step_id := f"prompt-{digest(settled.text)[:8]}"
            ):
                yield Step(step_id=step_id, kind=StepKind.PROMPT, text=settled.text, ts=time, copy=True)

    def _tool_steps(self, call: Call, result: Returned, time: int | None, *, copy: bool) -> list[Step]:
        steps = tool_steps(call, result, self.context)
        for number, step in enumerate(steps):
            step.step_id, step.ts, step.copy = f"{call.id}.{number}" if number else str(call.id), time, copy
            step.incomplete = call.arguments is None or (result.content is None and not result.error)
        return steps


def _urls_given(span: Span) -> list[str]:
    """The URL of a span of no known kind that was given one and little else, and returned something."""
    if span.role != "other" or span.is_root or (span.output is None and not span.error):
        return []
    named = named_arguments(span.input)
    return lone_urls(named) if len(named) <= _MOST_ARGUMENTS else []


def _is_logged_as_data(event: Event) -> bool:
    return isinstance(event, Returned) or (isinstance(event, Call) and not event.in_text)


def _tool_result(output: object) -> Returned:
    """The result in a tool span's output. A tool span's output may be a tool message, with the id of its call."""
    value = unstring(output)
    message = dig(value, "output") or value
    if isinstance(message, dict) and "tool_call_id" in unwrapped(message):
        return next((event for event in events(message) if isinstance(event, Returned)), Returned(None, output))
    return Returned(None, value if isinstance(value, str) else output)


def _payload_events(payload: object, role: str) -> list[Event]:
    """The events in a span's input or output: its messages if it has any, and otherwise its text."""
    value = unstring(payload)
    if messages := _find_messages(value):
        return [*events(messages, role)]
    if isinstance(value, dict) and (strings := [item for item in value.values() if isinstance(item, str)]):
        value = first(value, "answer", "output", "result") or "\n".join(strings)
    text = text_of(first(value, "prompts") or value)
    if role == "user" and text:
        # A transcript flattened into one prompt must not vouch for what the model and its tools said.
        text = _FIRST_REPLY.split(text, maxsplit=1)[0].removeprefix("Human: ")
    return [Said(role, text)] if text and text.strip() and value else []


def _find_messages(value: object, depth: int = 0) -> list[Json]:
    match unstring(value) if depth <= _DEEPEST else None:
        case dict(reply) if "candidates" in reply:
            return reply_in(reply)
        case dict(message) if is_message(message):
            return [message]
        case {"output": list(items)} if any(map(is_message, items)):
            return dicts(items)
        case dict(holder):
            return _find_messages(first(holder, *_HOLDERS), depth + 1)
        case [str(role), content] if role_of({"role": role}):
            return [{"role": role, "content": content}]
        case list(items) if any(map(is_message, items)):
            return dicts(items)
        case list(items):
            return [message for item in items for message in _find_messages(item, depth + 1)]
    return []
