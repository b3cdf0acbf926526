"""MCP JSON-RPC traffic. It holds no model text, so it gives verdicts and no blast radius."""

from collections.abc import Iterable

from fetchaudit.model.loose_json import Json, dig, first
from fetchaudit.model.records import Fetch, Location
from fetchaudit.readers.dialects.base import Context, Dialect
from fetchaudit.readers.dialects.traces.content import text_of
from fetchaudit.readers.dialects.traces.events import Call, Returned
from fetchaudit.readers.dialects.traces.tools import tool_steps


class Mcp(Dialect):
    name = "MCP JSON-RPC"
    keys = ("jsonrpc",)
    needs_whole_file = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._waiting: dict[str, tuple[int, Json]] = {}

    def read(self, record: Json) -> Iterable[Fetch]:
        call_id = str(record.get("id"))
        if record.get("method") == "tools/call":
            # Ids start again with each connection.
            abandoned = self._fetches(call_id, {}) if call_id in self._waiting else []
            self._waiting[call_id] = self.context.position, record
            return abandoned
        is_reply = "method" not in record and record.get("from") != "client"
        fetches = self._fetches(call_id, record) if is_reply and call_id in self._waiting else []
        self.context.intake.irrelevant += not fetches
        return fetches

    def finish(self) -> Iterable[Fetch]:
        return [fetch for call_id in list(self._waiting) for fetch in self._fetches(call_id, {})]

    def _fetches(self, call_id: str, reply: Json) -> list[Fetch]:
        position, call = self._waiting.pop(call_id)
        result = reply.get("result")
        content = dig(result, "content") or first(result, "structuredContent", "content")
        error = dig(reply, "error", "message") or (dig(result, "isError") and (text_of(content) or "error")) or None
        tool, arguments = str(dig(call, "params", "name")), dig(call, "params", "arguments")
        steps = tool_steps(Call(call_id, tool, arguments), Returned(call_id, content, text_of(error)), self.context)
        fetches = [step.fetch for step in steps if step.fetch]
        for fetch in fetches:
            fetch.location, fetch.ts = Location(position), self.context.time(call.get("timestamp"))
        return fetches
