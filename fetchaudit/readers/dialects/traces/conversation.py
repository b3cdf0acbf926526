"""The machinery of message logs: makes steps of events, and finds each turn's answer."""

import re
from collections.abc import Iterable

from fetchaudit.model.enums import StepKind
from fetchaudit.model.records import Location, Step
from fetchaudit.readers.dialects.base import Context
from fetchaudit.readers.dialects.traces.events import Call, Event, Said
from fetchaudit.readers.dialects.traces.pairing import Exchange, Pairing
from fetchaudit.readers.dialects.traces.tool_names import Purpose, purpose_of
from fetchaudit.readers.dialects.traces.tools import tool_steps
from fetchaudit.readers.dialects.traces.unaccounted import unaccounted, unread_step, urls_of_calls

_BROWSER_STATE = re.compile(r"(?i:current (?:page(?: url)?|url):? *https?://)|RootWebArea")
_SHOWN_AS_A_PROMPT = "a browser's page was shown as a user's message: log it as a tool's result, with its URL"
_FINAL_ANSWER = re.compile(r"F(?:INAL ANSWER|inal Answer):")


class Conversation:
    def __init__(self, context: Context, run_id: str, parent_run_id: str | None = None) -> None:
        self.run_id, self._parent_run_id, self._context = run_id, parent_run_id, context
        self._steps = 0
        self._time: int | None = None
        self._pairing = Pairing()
        self._open_page: str | None = None
        # The URLs that calls were given, and those of parts that were not understood, each with the name of its part.
        self._called: set[str] = set()
        self._unaccounted: dict[str, str] = {}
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
            for settled in self._pairing.add(event):
                steps += self._said(settled) if isinstance(settled, Said) else self._exchanged(settled, child_run_id)
            if isinstance(event, Call) and not event.doubtful:
                steps += self._release(StepKind.MODEL)
        return steps

    def check(self, record: object, events: list[Event]) -> None:
        """Note what the record holds beside the events that were found in it."""
        self._called |= urls_of_calls(events)
        self._unaccounted.update(unaccounted(record, events))

    def end_turn(self) -> list[Step]:
        return self._release(StepKind.ANSWER)

    def close(self) -> list[Step]:
        last = self.end_turn()
        last += [step for exchange in self._pairing.close() for step in self._exchanged(exchange, None)]
        unknown = {url: name for url, name in self._unaccounted.items() if url not in self._called}
        return last + [self._step(unread_step(url, name)) for url, name in unknown.items()]

    def _said(self, said: Said) -> list[Step]:
        if said.role != "assistant":
            shows_a_page = self._latest and said.role == "user" and _BROWSER_STATE.search(said.text)
            prompt = Step(StepKind.PROMPT, said.text, unread=_SHOWN_AS_A_PROMPT if shows_a_page else None)
            return [*self.end_turn(), self._step(prompt)]
        if self._latest and not _FINAL_ANSWER.search(said.text):
            self._latest.text = f"{self._latest.text}\n{said.text}"
            return []
        earlier = self._release(StepKind.MODEL)
        self._latest = self._step(Step(StepKind.MODEL, said.text))
        return earlier

    def _exchanged(self, exchange: Exchange, child_run_id: str | None) -> list[Step]:
        steps = tool_steps(*exchange, self._context, self._open_page)
        first = steps[0]
        first.child_run_id = child_run_id
        if purpose_of(first.tool or "") is not Purpose.OPEN_PAGE:
            # Any other call may have moved the browser.
            self._open_page = first.fetch.url if first.fetch and not first.fetch.also_asked else None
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
