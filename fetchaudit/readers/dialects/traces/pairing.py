"""Pairs calls with their results. Where it cannot tell which belongs to which, it pairs none."""

from collections.abc import Iterator
from typing import NamedTuple

from fetchaudit.readers.dialects.traces.arguments import any_urls, named_arguments
from fetchaudit.readers.dialects.traces.content import text_of
from fetchaudit.readers.dialects.traces.events import Call, Event, Returned, Said
from fetchaudit.readers.dialects.traces.tool_names import MAY_FETCH, purpose_of
from fetchaudit.readers.dialects.traces.tools import NO_CALL

# A result that names its URL does so this near its start.
_HEADER_CHARS = 400
_MOST_PARALLEL_CALLS = 200

NO_RESULT = Returned(None, None)


class Exchange(NamedTuple):
    call: Call
    result: Returned


class Pairing:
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
        if isinstance(event, Call):
            yield from self._called(event)
        elif isinstance(event, Returned):
            yield from self._returned(event)
        elif (
            event.role == "user"
            and any(call.in_text and not call.doubtful for call in self._latest)
            and not self._is_answering
        ):
            yield from self._returned(Returned(None, event.text))
        else:
            if event.role != "assistant":
                yield from (Exchange(call, NO_RESULT) for call in self._latest if _seems_answered(call, event.text))
            if event.role == "user" or self._is_answering:
                yield from self._settle()
            self._latest = [call for call in self._latest if not call.doubtful]
            yield event

    def close(self) -> Iterator[Exchange]:
        """A call that never got its result is kept, so that it counts as unread."""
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
        elif any(not other.doubtful for other in self._latest) and call.doubtful:
            return
        elif not call.doubtful:
            self._latest = [other for other in self._latest if not other.doubtful]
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
            elif results or not call.doubtful:
                yield Exchange(call, NO_RESULT)
        yield from (Exchange(Call(None, NO_CALL.tool, {}), result) for result in results)

    def _keep_waiting(self, call: Call, call_id: str) -> Iterator[Exchange]:
        if self._answered.get(call_id, (None,))[0] != call:
            if (displaced := self._earlier.get(call_id, call)) != call:
                yield Exchange(displaced, NO_RESULT)
            self._earlier[call_id] = call


def _seems_answered(call: Call, reply: str) -> bool:
    """A harness that marks its results in some way of its own still names the tool, or says more than a person."""
    is_fetch = call.doubtful and purpose_of(call.tool) in MAY_FETCH
    return is_fetch and (len(reply) > _HEADER_CHARS or call.tool in reply)


def _fits(call: Call, result: Returned) -> bool:
    return result.tool is None or call.tool.endswith(result.tool) or result.tool.endswith(call.tool)


def _is_named_in(call: Call, header: str) -> bool:
    """As a header names it. A link in a page proves nothing."""
    urls = any_urls(named_arguments(call.arguments))
    return any(
        f"{before}{url}{after}" in header for url in urls for before, after in (('": "', '"'), (": ", "\n"), (" ", ":"))
    )
