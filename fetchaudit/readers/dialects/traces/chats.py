"""OpenAI chat and Responses, Anthropic Messages and LangGraph state: a list of messages, or one message a record."""

from collections.abc import Iterable, Iterator

from xxhash import xxh3_64

from fetchaudit.model.loose_json import Json, as_id, dicts, dig, first, unstring
from fetchaudit.model.records import Step
from fetchaudit.readers.dialects.base import Context, Dialect
from fetchaudit.readers.dialects.traces.conversation import Conversation
from fetchaudit.readers.dialects.traces.messages import Said, events, is_message


class Chats(Dialect):
    name = "chat messages"
    keys = (
        "messages",
        "contents",
        "conversations",
        "values",
        "choices",
        "output",
        "input",
        "request",
        "response",
        "role",
        "type",
    )
    needs_whole_file = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._runs: list[Conversation] = []
        self._loose: dict[str | None, Conversation] = {}
        # Request logs repeat the whole history each time. This finds the run that a request continues.
        self._continued_by: dict[str, Conversation] = {}

    def matches(self, record: Json) -> bool:
        return _is_lone_message(record) or any(_request(record)) or any(_reply(record))

    def read(self, record: Json) -> Iterable[Step]:
        time = self.context.time(first(record, "timestamp", "created_at", "created"))
        if _is_lone_message(record):
            if (name := _run_name(record)) not in self._loose:
                self._loose[name] = self._new_run(record)
            return self._loose[name].add(events(record), time)
        request, reply = _request(record), _reply(record)
        histories = list(_running_digests(request))
        known = next((n for n in range(len(request) - 1, 0, -1) if histories[n - 1] in self._continued_by), 0)
        earlier = first(record, "previous_response_id") or dig(record, "response", "previous_response_id")
        run = self._continued_by.pop(histories[known - 1] if known else str(earlier), None) or self._new_run(record)
        new = request[known:]
        # The reply to the last request is in this one's history, and was read then.
        while known and reply and new and _is_assistants(new[0]):
            new = new[1:]
        for key in (*histories[-1:], as_id(record.get("id") or dig(record, "response", "id"))):
            self._continued_by[str(key)] = run
        self._continued_by.pop("None", None)
        system = record.get("system") or record.get("instructions")
        opening = [Said("system", system)] if isinstance(system, str) and not known else []
        return run.add([*opening, *(event for message in new + reply for event in events(message))], time)

    def finish(self) -> Iterable[Step]:
        return [step for run in self._runs for step in run.close()]

    def _new_run(self, record: Json) -> Conversation:
        named = _run_name(record)
        run_id = named or self.context.file_stem
        if self._runs and (not named or any(run.run_id == run_id for run in self._runs[-100:])):
            run_id += f":{self.context.position}"
        self._runs.append(Conversation(self.context, run_id))
        return self._runs[-1]


def _run_name(record: Json) -> str | None:
    named = first(record, "run_id", "conversation_id", "thread_id", "session_id")
    return as_id(named or dig(record, "metadata", "thread_id"))


def _is_lone_message(record: Json) -> bool:
    return (
        is_message(record)
        and "url" not in record
        and not record.keys().isdisjoint(("content", "parts", "data", "kwargs", "tool_calls", "call_id"))
    )


def _is_assistants(message: Json) -> bool:
    return message.get("role") == "assistant" or message.get("type") in ("function_call", "reasoning")


def _messages(value: object) -> list[Json]:
    messages = dicts(unstring(value))
    return messages if any(map(is_message, messages)) else []


def _request(record: Json) -> list[Json]:
    for holder in (record, record.get("values"), record.get("request"), dig(record, "request", "body")):
        if messages := _messages(first(holder, "messages", "conversations", "contents", "input")):
            return messages
        if isinstance(prompt := dig(holder, "input"), str) and _reply(record):
            return [{"role": "user", "content": prompt}]
    return []


def _reply(record: Json) -> list[Json]:
    for holder in (record, record.get("response"), dig(record, "response", "body")):
        choices = dicts(dig(holder, "choices"))
        if messages := _messages([choices[0].get("message")] if choices else dig(holder, "output")):
            return messages
        if holder is not record and dig(holder, "role") == "assistant":
            return dicts([holder])
    return []


def _running_digests(messages: list[Json]) -> Iterator[str]:
    hasher = xxh3_64()
    for message in messages:
        hasher.update(repr(list(events(message))).encode(errors="replace"))
        yield hasher.hexdigest()
