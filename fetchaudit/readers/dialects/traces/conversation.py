"""The machinery of message logs: pairs calls with their results and finds each turn's answer."""

from collections.abc import Iterable

from fetchaudit.model.records import Record
from fetchaudit.readers.dialects.base import Context
from fetchaudit.readers.dialects.traces.messages import Call, Event, Returned, Said
from fetchaudit.readers.dialects.traces.tools import tool_records

_PARALLEL_CALLS = 50


class Conversation:
    def __init__(self, context: Context, run_id: str, parent_run_id: str | None = None) -> None:
        self.run_id, self._parent_run_id, self._context = run_id, parent_run_id, context
        self._steps = 0
        self._time: int | None = None
        self._waiting: list[Call] = []
        # Some logs repeat messages, and some models give every call the same id. Only the content tells which.
        self._answered: dict[str, tuple[Call, int]] = {}
        # The latest text is held back until it is known whether the turn ends with it.
        self._latest: Record | None = None

    @property
    def ends_with_text(self) -> bool:
        return self._latest is not None

    def add(self, events: Iterable[Event], time: int | None = None, child_run_id: str | None = None) -> list[Record]:
        # Clocks and untimed lines must not reorder a conversation.
        self._time = max(filter(None, (time, self._time)), default=None)
        steps: list[Record] = []
        for event in events:
            if isinstance(event, Said):
                steps += self._said(event)
            elif isinstance(event, Call):
                steps += self._release("model")
                if event.id is None or event not in self._waiting[-_PARALLEL_CALLS:]:
                    self._waiting.append(event)
            else:
                steps += self._returned(event, child_run_id)
        return steps

    def end_turn(self) -> list[Record]:
        return self._release("answer")

    def close(self) -> list[Record]:
        """A call that never got its result is kept, so that a fetch without one counts as unjudged."""
        last = self.end_turn()
        self._waiting = [call for call in self._waiting if call != self._answered.get(call.id or "", (None,))[0]]
        return last + self.add([Returned(None, None)] * len(self._waiting))

    def _said(self, said: Said) -> list[Record]:
        if said.role != "assistant":
            return [*self.end_turn(), self._step(Record(kind="prompt", text=said.text))]
        if self._latest:
            self._latest.text = f"{self._latest.text}\n{said.text}"
        else:
            self._latest = self._step(Record(text=said.text))
        return []

    def _returned(self, result: Returned, child_run_id: str | None) -> list[Record]:
        place = next((n for n, call in enumerate(self._waiting) if result.id in (None, call.id)), None)
        earlier = self._answered.get(result.id or "")
        call = self._waiting.pop(place) if place is not None else Call(None, "tool", None)
        outcome = call, hash(repr(result))
        if earlier and (place is None or earlier == outcome):
            return []
        if result.id:
            self._answered[result.id] = outcome
        records = tool_records(call.tool, call.arguments, result.content, result.error, self._context)
        records[0].child_run_id = child_run_id
        return [*self._release("model"), *map(self._step, records)]

    def _release(self, kind: str) -> list[Record]:
        latest, self._latest = self._latest, None
        if latest is None:
            return []
        latest.kind = kind
        return [latest]

    def _step(self, record: Record) -> Record:
        self._steps += 1
        record.run_id, record.step_id, record.ts = self.run_id, f"s{self._steps}", self._time
        record.parent_run_id, record.family = self._parent_run_id, self._parent_run_id or self.run_id
        record.position, record.sequence = self._context.position, self._steps
        return record
