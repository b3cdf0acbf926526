"""Claude Code transcripts and stream-json output. A sub-agent is a run of its own."""

import re
from collections.abc import Iterable

from fetchaudit.model.loose_json import Json, as_id, dig, first
from fetchaudit.model.records import Step
from fetchaudit.readers.base import Context, Dialect
from fetchaudit.readers.traces.calls import Event, Returned, Said, text_of
from fetchaudit.readers.traces.conversation import Conversation
from fetchaudit.readers.traces.messages import events

_BACKGROUND_RESULT = re.compile(r"<task-notification>.*?<task-id>([^<]+)", re.DOTALL)
_STATUS_CODES = range(100, 1000)


class ClaudeCode(Dialect):
    """The dialect of Claude Code's transcripts and streams."""

    name = "Claude Code"
    keys = ("sessionId", "session_id", "leafUuid", "isSnapshotUpdate")
    needs_whole_file = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._runs: dict[str, Conversation] = {}
        self._seen: set[str] = set()

    def matches(self, record: Json) -> bool:
        """Whether a record is a message or the bookkeeping of a session."""
        if not isinstance(record.get("type"), str) or not record.keys().isdisjoint(("url", "messages", "role")):
            return False
        # Other logs have sessions and types too, and what they say must not pass for bookkeeping.
        is_own = isinstance(record.get("message"), dict) or "uuid" in record or record["type"] == "result"
        return is_own or next(events(record), None) is None

    def read(self, record: Json) -> Iterable[Step]:
        """Add a record to its session's run, or to that of a sub-agent."""
        session, uuid = str(first(record, "sessionId", "session_id")), as_id(record.get("uuid"))
        message = record.get("message")
        if uuid in self._seen or not (isinstance(message, dict) or record["type"] == "result"):
            self.context.intake.irrelevant += 1
            return []
        if uuid:
            self._seen.add(uuid)
        sidechain = record.get("isSidechain") and (record.get("agentId") or "sidechain")
        run = self._run(session, record.get("parent_tool_use_id") or sidechain)
        if not isinstance(message, dict):
            result = text_of(record.get("result"))
            closing = [Said("assistant", result)] if result and not run.ends_with_text else []
            return run.add(closing) + run.end_turn()
        time = self.context.time(record.get("timestamp"))
        steps: list[Step] = []
        found = [*events({"role": record["type"]} | message)]
        run.check([message], found)
        for event in found:
            steps += self._add(run, session, event, record, time)
        return steps

    def finish(self) -> Iterable[Step]:
        """Close every run."""
        return [step for run in self._runs.values() for step in run.close()]

    def _add(self, run: Conversation, session: str, event: Event, record: Json, time: int | None) -> list[Step]:
        if isinstance(event, Said) and (notice := _BACKGROUND_RESULT.match(event.text)):
            return run.end_turn() + run.add([Returned(f"task {notice[1]}", event.text)], time, f"{session}/{notice[1]}")
        if not isinstance(event, Returned):
            return run.add([event], time)
        details = first(record, "toolUseResult", "tool_use_result")
        has_finished = dig(details, "status") != "async_launched"
        steps, child_id = [], None
        if has_finished and (child := self._runs.get(f"{session}/{event.id}")):
            # The stream shows a sub-agent's last text only as its parent's tool result, with notes of the harness.
            if not child.ends_with_text and (answer := text_of(dig(details, "content") or event.content)):
                steps += child.add([Said("assistant", answer)], time)
            child_id = child.run_id
        elif has_finished and (agent := dig(details, "agentId")):
            child_id = f"{session}/{agent}"
        steps += run.add([event], time, child_id)
        if isinstance(code := dig(details, "code"), int) and code in _STATUS_CODES and steps and steps[-1].fetch:
            steps[-1].fetch.status = code
        return steps

    def _run(self, session: str, agent: object) -> Conversation:
        run_id = f"{session}/{agent}" if agent else session
        if run_id not in self._runs:
            self._runs[run_id] = Conversation(self.context, run_id, session if agent else None)
        return self._runs[run_id]
