"""Logs that are a sequence of messages or steps: a whole run in each record, or one part of a run."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain

from fetchaudit.model.loose_json import Json, as_id, dig, first
from fetchaudit.model.records import Step
from fetchaudit.readers.base import Context, Dialect
from fetchaudit.readers.traces.calls import Call, Event, Returned, Said
from fetchaudit.readers.traces.conversation import Conversation
from fetchaudit.readers.traces.histories import Histories, running_hashes
from fetchaudit.readers.traces.messages import events
from fetchaudit.readers.traces.roles import HISTORIES, is_message, reply_in, request_in, role_by_label

_MESSAGE_PARTS = ("content", "parts", "data", "kwargs", "tool_calls", "call_id", "raw", "processed_at", "payload")
# The first that a record has names its run. A bare `thread` comes last, since loggers put their own there.
_RUN_NAMES = (
    *("runid", "conversationid", "threadid", "sessionid", "traceid", "episodeid", "trajectoryid", "chatid", "customid"),
    *("run", "conversation", "session", "episode", "trajectory", "chat", "trace", "thread"),
)
# Under a bare word there may as well be a transcript or a traceback.
_LONGEST_RUN_NAME = 200
_TIMES = ("timestamp", "created_at", "created", "processed_at", "createdAt")
_LINK_HOLDERS = (("request",), ("request", "body"), ("response",), ("thread",), ("request", "thread"))
_OPENING_RECORDS = 8


class Chats(Dialect):
    """The dialect of message logs of any vendor."""

    name = "chat messages"
    keys = (
        *HISTORIES,
        "values",
        "choices",
        "candidates",
        "output",
        "request",
        "response",
        "role",
        "type",
        "parts",
        "finishReason",
        "custom_id",
    )
    needs_whole_file = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._runs: dict[str, Conversation] = {}
        self._loose: dict[str | None, Conversation] = {}
        self._histories = Histories()
        # By the id of a reply, a call or a stored conversation: the run that a request continues if it names that.
        self._continued_by: dict[str, Conversation] = {}
        # Records of no known format that only say something. They count once the file shows a call.
        self._opening: deque[Json] = deque(maxlen=_OPENING_RECORDS)

    def matches(self, record: Json) -> bool:
        """Whether a record is a message, or holds a request or a reply."""
        return is_lone_message(record) or any(request_in(record)) or any(reply_in(record))

    def read(self, record: Json) -> Iterable[Step]:
        """Add a record to the run that it starts or continues."""
        if is_lone_message(record):
            return self._add_part(record, [*events(record)])
        request, reply = request_in(record), reply_in(record)
        said = [[*events(message)] for message in request]
        hashes = [*running_hashes(said)]
        run, known = self._histories.continued(hashes)
        # A request may send only what is new, and name what it follows, or just answer the calls of that.
        links = [*_links(record), *(event.id for event in chain(*said[:1]) if isinstance(event, Returned))]
        earlier = (self._continued_by.pop(key, None) for key in filter(None, links))
        run = run or next(filter(None, earlier), None) or self._new_run(record)
        system = record.get("system") or record.get("instructions")
        opening = [Said("system", system)] if isinstance(system, str) and not known else []
        # The reply to the last request is in this one's history, and was read then.
        while 0 < known < len(request) and reply and _is_assistants(request[known]):
            known += 1
        answered = [*events(reply)]
        calls = (event.id for event in answered if isinstance(event, Call))
        reply_id = as_id(record.get("id") or dig(record, "response", "id"))
        for key in filter(None, (reply_id, _conversation(record), *calls)):
            self._continued_by[key] = run
        has_failed = not reply and bool(record.get("error") or dig(record, "response", "error") or "request" in record)
        self._histories.move(run, hashes[-1] if hashes else None, answered, awaits_a_reply=has_failed)
        found = [*opening, *chain(*said[known:]), *answered]
        if not reply and all(isinstance(event, Said) for event in chain(*said)):
            found = _with_calls_beside(record, found)
        run.check(record if not known else [[*request[known:], *reply]], found)
        return run.add(found, self._time(record))

    def read_by_structure(self, record: Json, *, has_url: bool) -> list[Step] | None:
        """Read a record of no known format as part of a run.

        For a record of no known format. None unless it, or an earlier record of the file, shows an agent at work.
        """
        found = [*events(record)]
        is_agents = self._loose or self._opening or any(isinstance(event, Said) for event in found)
        has_calls = any(isinstance(event, Call) and (is_agents or not event.guessed) for event in found)
        # The URLs in an answer are its sources, not fetches.
        has_url = has_url and not (self._loose and role_by_label(record) == "assistant")
        if not has_calls and (has_url or not (found and self._loose)):
            self._opening += [record] if found and not has_url else []
            return None
        if has_calls and any(isinstance(event, Said) and event.role == "user" for event in found):
            (run := self._new_run(record)).check(record, found)
            return run.add(found, self._time(record))
        return self._add_part(record, found)

    def finish(self) -> Iterable[Step]:
        """Close every run."""
        return [step for run in self._runs.values() for step in run.close()]

    def _add_part(self, record: Json, found: list[Event]) -> list[Step]:
        steps = []
        while self._opening:
            earlier = self._opening.popleft()
            self.context.intake.unrecognised = max(0, self.context.intake.unrecognised - 1)
            steps += self._loose_run(earlier).add(events(earlier), self._time(earlier))
        self.context.intake.irrelevant += not found
        run = self._loose_run(record)
        run.check([record], found)
        steps += run.add(found, self._time(record))
        return steps + run.end_turn() if record.get("stop_reason") == "end_turn" else steps

    def _loose_run(self, record: Json) -> Conversation:
        if (name := _run_name(record)) not in self._loose:
            self._loose[name] = self._new_run(record)
        return self._loose[name]

    def _new_run(self, record: Json) -> Conversation:
        named = _run_name(record)
        run_id = named or self.context.file_stem
        if self._runs and (not named or run_id in self._runs):
            run_id += f":{self.context.position}"
        if run_id in self._runs:
            run_id += f".{len(self._runs)}"
        self._runs[run_id] = Conversation(self.context, run_id)
        return self._runs[run_id]

    def _time(self, record: Json) -> int | None:
        time = first(record, *_TIMES) or dig(record, "timing", "end_time")
        # A number under `time` is as often a duration.
        return self.context.time(time or (record["time"] if isinstance(record.get("time"), str) else None))


@lru_cache(maxsize=1000)
def _run_keys(keys: tuple[str, ...]) -> list[str]:
    letters = {key: re.sub("[^a-z]", "", str(key).lower()) for key in keys}
    return [key for name in _RUN_NAMES for key in keys if letters[key] == name]


def _run_name(record: Json) -> str | None:
    # Pydantic AI gives each turn of a conversation a run id of its own.
    if "parts" in record and record.get("conversation_id"):
        return as_id(record["conversation_id"])
    if "stepNumber" in record and record.get("callId"):
        return as_id(record["callId"])
    for key in _run_keys(tuple(record)):
        value = record[key].get("id") if isinstance(record[key], dict) else record[key]
        name = None if isinstance(value, bool | list) else as_id(value)
        if name and (key[-2:].lower() == "id" or (len(name) <= _LONGEST_RUN_NAME and "\n" not in name)):
            return name
    return as_id(dig(record, "metadata", "thread_id"))


def _links(record: Json) -> Iterator[str | None]:
    """The ids by which a request says what it continues."""
    for holder in (record, *(dig(record, *path) for path in _LINK_HOLDERS)):
        yield as_id(first(holder, "previous_response_id", "previous_message_id", "previous_interaction_id"))
    yield _conversation(record)


def _conversation(record: Json) -> str | None:
    """The id of a conversation that the provider stores."""
    named = (dig(record, *path, "conversation") for path in ((), *_LINK_HOLDERS))
    return next(
        (found for one in named if isinstance(found := dig(one, "id") or one, str) and len(found) <= _LONGEST_RUN_NAME),
        None,
    )


def is_lone_message(record: Json) -> bool:
    """Whether a record is one message by itself."""
    return "url" not in record and not record.keys().isdisjoint(_MESSAGE_PARTS) and is_message(record)


def _is_assistants(message: Json) -> bool:
    return message.get("role") in ("assistant", "model") or message.get("type") in ("function_call", "reasoning")


def _with_calls_beside(record: Json, said: list[Event]) -> list[Event]:
    """Add the calls and results that a record holds outside its messages.

    Some logs keep the tools' work apart from the messages. It came before the last of them.
    """
    beside = events({key: value for key, value in record.items() if key not in HISTORIES})
    return [*said[:-1], *(event for event in beside if not isinstance(event, Said)), *said[-1:]]
