"""The machinery of message logs: pairs calls with their results and finds each turn's answer."""

from collections.abc import Iterable

from fetchaudit.model.enums import StepKind
from fetchaudit.model.records import Location, Step
from fetchaudit.readers.dialects.base import Context
from fetchaudit.readers.dialects.traces.messages import Call, Event, Returned, Said
from fetchaudit.readers.dialects.traces.tools import tool_steps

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
        self._latest: Step | None = None

    @property
    def ends_with_text(self) -> bool:
        return self._latest is not None

    def add(self, events: Iterable[Event], time: int | None = None, child_run_id: str | None = None) -> list[Step]:
        # Clocks and untimed lines must not reorder a conversation.
        self._time = max(filter(None, (time, self._time)), default=None)
        steps: list[Step] = []
        for event in events:
            if isinstance(event, Said):
                steps += self._said(event)
            elif isinstance(event, Call):
                steps += self._release(StepKind.MODEL)
                if event.id is None or event not in self._waiting[-_PARALLEL_CALLS:]:
                    self._waiting.append(event)
            else:
                steps += self._returned(event, child_run_id)
        return steps

    def end_turn(self) -> list[Step]:
        return self._release(StepKind.ANSWER)

    def close(self) -> list[Step]:
        """A call that never got its result is kept, so that a fetch without one counts as unjudged."""
        last = self.end_turn()
        self._waiting = [call for call in self._waiting if call != self._answered.get(call.id or "", (None,))[0]]
        return last + self.add([Returned(None, None)] * len(self._waiting))

    def _said(self, said: Said) -> list[Step]:
        if said.role != "assistant":
            return [*self.end_turn(), self._step(Step(kind=StepKind.PROMPT, text=said.text))]
        if self._latest:
            self._latest.text = f"{self._latest.text}\n{said.text}"
        else:
            self._latest = self._step(Step(StepKind.MODEL, said.text))
        return []

    def _returned(self, result: Returned, child_run_id: str | None) -> list[Step]:
        place = next((n for n, call in enumerate(self._waiting) if result.id in (None, call.id)), None)
        earlier = self._answered.get(result.id or "")
        call = self._waiting.pop(place) if place is not None else Call(None, "tool", None)
        outcome = call, hash(repr(result))
        if earlier and (place is None or earlier == outcome):
            return []
        if result.id:
            self._answered[result.id] = outcome
        steps = tool_steps(call.tool, call.arguments, result.content, result.error, self._context)
        steps[0].child_run_id = child_run_id
        return [*self._release(StepKind.MODEL), *map(self._step, steps)]

    def _release(self, kind: StepKind) -> list[Step]:
        latest, self._latest = self._latest, None
        if latest is None:
            return []
        latest.kind = kind
        return [latest]

    def _step(self, step: Step) -> Step:
        self._steps += 1
        step.run_id, step.step_id, step.ts = self.run_id, f"s{self._steps}", self._time
        step.parent_run_id, step.family = self._parent_run_id, self._parent_run_id or self.run_id
        step.location, step.sequence = Location(self._context.position), self._steps
        return step
