"""The machinery of message logs: pairs calls with their results, makes steps of them, and finds each answer."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fetchaudit.model.enums import StepKind
from fetchaudit.model.records import Location, Step
from fetchaudit.readers.base import Context
from fetchaudit.readers.traces.calls import Call, Event, Returned, Said, text_of
from fetchaudit.readers.traces.tool_use import MAY_FETCH, Purpose, any_urls, named_arguments, purpose_of
from fetchaudit.readers.traces.tools import NO_CALL, tool_steps
from fetchaudit.readers.traces.unaccounted import unaccounted, unread_step, urls_of_calls

# A result that names its URL does so this near its start.
_HEADER_CHARS = 400
_MOST_PARALLEL_CALLS = 200

NO_RESULT = Returned(None, None)

_BROWSER_STATE = re.compile(r"(?i:current (?:page(?: url)?|url):? *https?://)|RootWebArea")
_SHOWN_AS_A_PROMPT = "a browser's page was shown as a user's message: log it as a tool's result, with its URL"
_FINAL_ANSWER = re.compile(r"F(?:INAL ANSWER|inal Answer):")


class Exchange(NamedTuple):
    """A call with its result."""

    call: Call
    result: Returned


class Pairing:
    """Pairs calls with their results. Where it cannot tell which belongs to which, it pairs none."""

    def __init__(self) -> None:
        # The latest calls, made with no result between them. Only these can take a result that has no id.
        self._latest: list[Call] = []
        self._is_answering = False
        self._earlier: dict[str, Call] = {}
        # Results with no id, held until it is known whether there is one for each of the latest calls.
        self._held: list[Returned] = []
        # Some logs repeat messages, and some models give every call the same id. Only the content tells which.
        self._answered: dict[str, tuple[Call, int]] = {}

    def add(self, event: Event) -> Iterator[Said | Exchange]:
        """Take the next event, and yield what is settled by it."""
        if isinstance(event, Call):
            yield from self._called(event)
        elif isinstance(event, Returned):
            yield from self._returned(event)
        elif (
            event.role == "user"
            and any(call.in_text and not call.may_be_a_sample for call in self._latest)
            and not self._is_answering
        ):
            yield from self._returned(Returned(None, event.text))
        else:
            if event.role != "assistant":
                yield from (Exchange(call, NO_RESULT) for call in self._latest if _seems_answered(call, event.text))
            if event.role == "user" or self._is_answering:
                yield from self._settle()
            self._latest = [call for call in self._latest if not call.may_be_a_sample]
            yield event

    def close(self) -> Iterator[Exchange]:
        """Yield the calls that are still open.

        A call that never got its result is kept, so that it counts as unread.
        """
        yield from self._settle()
        earlier, self._earlier = self._earlier, {}
        yield from (Exchange(call, NO_RESULT) for call in earlier.values())

    def _called(self, call: Call) -> Iterator[Exchange]:
        if self._is_answering or len(self._latest) >= _MOST_PARALLEL_CALLS:
            yield from self._settle()
        # A result may repeat the call that it answers.
        if call.id and self._earlier.get(call.id) == call:
            del self._earlier[call.id]
        if not call.in_text:
            self._latest = [other for other in self._latest if not other.in_text]
        elif any(not other.may_be_a_sample for other in self._latest) and call.may_be_a_sample:
            return
        elif not call.may_be_a_sample:
            self._latest = [other for other in self._latest if not other.may_be_a_sample]
        if call.id is None or call not in self._latest:
            self._latest.append(call)

    def _returned(self, result: Returned) -> Iterator[Exchange]:
        self._is_answering = True
        same_id = [call for call in self._latest if call.id == result.id] if result.id else []
        if same_id:
            self._latest.remove(same_id[0])
            yield from self._once(same_id[0], result)
        elif call := self._earlier.pop(result.id or "", None):
            yield from self._once(call, result)
        elif result.id in self._answered:
            return
        elif not (takers := [call for call in self._latest if not (result.id and call.id) and _fits(call, result)]):
            yield Exchange(NO_CALL._replace(tool=result.tool or NO_CALL.tool), result)
        elif len(takers) == 1 and not self._held:
            self._latest.remove(takers[0])
            yield Exchange(takers[0], result)
        else:
            self._held.append(result)

    def _once(self, call: Call, result: Returned) -> Iterator[Exchange]:
        outcome = call, hash((text_of(result.content), result.error))
        if self._answered.get(str(call.id)) != outcome:
            self._answered[str(call.id)] = outcome
            yield Exchange(call, result)

    def _settle(self) -> Iterator[Exchange]:
        calls, results = self._latest, self._held
        self._latest, self._held, self._is_answering = [], [], False
        for result in [*results]:
            header = (text_of(result.content) or "")[:_HEADER_CHARS]
            named = [call for call in calls if _fits(call, result) and _is_named_in(call, header)]
            if len(named) == 1 and result.content is not None and len(results) == len(calls):
                calls.remove(named[0])
                results.remove(result)
                yield Exchange(named[0], result)
        for result in [*results]:
            takers = [call for call in calls if _fits(call, result)]
            if takers and len(takers) == sum(_fits(takers[0], other) for other in results):
                calls.remove(takers[0])
                results.remove(result)
                yield Exchange(takers[0], result)
        for call in calls:
            if call.id and not results:
                yield from self._keep_waiting(call, call.id)
            elif results or not call.may_be_a_sample:
                yield Exchange(call, NO_RESULT)
        yield from (Exchange(Call(None, NO_CALL.tool, {}), result) for result in results)

    def _keep_waiting(self, call: Call, call_id: str) -> Iterator[Exchange]:
        if self._answered.get(call_id, (None,))[0] != call:
            if (displaced := self._earlier.get(call_id, call)) != call:
                yield Exchange(displaced, NO_RESULT)
            self._earlier[call_id] = call


def _seems_answered(call: Call, reply: str) -> bool:
    """Whether a message looks like the result of a call that was written as text.

    A harness that marks its results in some way of its own still names the tool, or says more than a person.
    """
    is_fetch = call.may_be_a_sample and purpose_of(call.tool) in MAY_FETCH
    return is_fetch and (len(reply) > _HEADER_CHARS or call.tool in reply)


def _fits(call: Call, result: Returned) -> bool:
    return result.tool is None or call.tool.endswith(result.tool) or result.tool.endswith(call.tool)


def _is_named_in(call: Call, header: str) -> bool:
    """Whether the header of a result names a call's URL. A link in a page proves nothing."""
    urls = any_urls(named_arguments(call.arguments))
    return any(
        f"{before}{url}{after}" in header for url in urls for before, after in (('": "', '"'), (": ", "\n"), (" ", ":"))
    )


class Conversation:
    """One run of a message log. It takes events, and gives steps."""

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
        """Whether the assistant's text is the last thing so far."""
        return self._latest is not None

    def add(self, events: Iterable[Event], time: int | None = None, child_run_id: str | None = None) -> list[Step]:
        """Take events, and return the steps that are complete."""
        # Clocks and untimed lines must not reorder a conversation.
        self._time = max(filter(None, (time, self._time)), default=None)
        steps: list[Step] = []
        for event in events:
            for settled in self._pairing.add(event):
                steps += self._said(settled) if isinstance(settled, Said) else self._exchanged(settled, child_run_id)
            if isinstance(event, Call) and not event.may_be_a_sample:
                steps += self._release(StepKind.MODEL)
        return steps

    def check(self, record: object, events: list[Event]) -> None:
        """Note what the record holds beside the events that were found in it."""
        self._called |= urls_of_calls(events)
        self._unaccounted.update(unaccounted(record, events))

    def end_turn(self) -> list[Step]:
        """Return the assistant's last text as the turn's answer."""
        return self._release(StepKind.ANSWER)

    def close(self) -> list[Step]:
        """Return all the steps that are still open, and one for each call that was not understood."""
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
