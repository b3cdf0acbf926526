"""MCP JSON-RPC traffic. It holds no model text, so it gives verdicts and no blast radius."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from fetchaudit.model.loose_json import Json, as_id, dig, first
from fetchaudit.model.records import Fetch, Location
from fetchaudit.model.urls import is_web_url
from fetchaudit.readers.base import Context, Dialect
from fetchaudit.readers.traces.calls import Call, Returned, text_of
from fetchaudit.readers.traces.tool_use import lone_urls, named_arguments
from fetchaudit.readers.traces.tools import tool_steps

_SERVERS_METHODS = ("elicitation/", "sampling/", "roots/", "ping")
_CLIENTS_REPLY = ("action", "roots", "stopReason", "model")


class _Request(NamedTuple):
    position: int
    time: int | None
    # None for a request of the server's.
    call: Call | None = None
    # The task that it asks about, whose call it carries.
    task: str | None = None


class Mcp(Dialect):
    """The dialect of MCP's JSON-RPC messages."""

    name = "MCP JSON-RPC"
    keys = ("jsonrpc",)
    needs_whole_file = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # The requests that await a reply, by id. Each side numbers its own, so the later of two is the server's.
        self._waiting: dict[str, list[_Request]] = defaultdict(list)
        # The calls whose result is a task, by its id.
        self._tasks: dict[str, _Request] = {}

    def read(self, record: Json) -> Iterable[Fetch]:
        """Keep a request, or return the fetches of the request that a reply answers."""
        if "method" in record:
            return self._requested(record)
        waiting, result = self._waiting.get(str(record.get("id")), []), record.get("result")
        is_clients = record.get("from") == "client" or (
            isinstance(result, dict) and not result.keys().isdisjoint(_CLIENTS_REPLY)
        )
        is_for_a_tool = not is_clients and first(result, "content", "structuredContent", "task") is not None
        fitting = [one for one in waiting if (one.call is None if is_clients else one.call or not is_for_a_tool)]
        fetches = []
        if fitting:
            waiting.remove(request := fitting[-1])
            fetches = self._answered(request, record) if request.call else []
        self.context.intake.irrelevant += not fetches
        return fetches

    def finish(self) -> Iterable[Fetch]:
        """Return the fetches that never got a reply."""
        unanswered = [*chain(*self._waiting.values()), *self._tasks.values()]
        return [
            fetch for request in unanswered if request.call and not request.task for fetch in self._fetches(request, {})
        ]

    def _requested(self, record: Json) -> list[Fetch]:
        method, parameters = str(record["method"]), record.get("params")
        request = _Request(self.context.position, self.context.time(record.get("timestamp")))
        if method.startswith("tasks/") and (task := as_id(dig(parameters, "taskId"))) in self._tasks:
            request = self._tasks[task]._replace(task=task)
        elif (name := dig(parameters, "name")) and not method.startswith("prompts/"):
            request = request._replace(call=Call(None, str(name), dig(parameters, "arguments")))
        elif method == "resources/read" and is_web_url(dig(parameters, "uri")):
            request = request._replace(call=Call(None, "read_url", {"url": dig(parameters, "uri")}))
        self.context.intake.irrelevant += not request.call or bool(request.task)
        if "id" not in record or not (request.call or method.startswith(_SERVERS_METHODS)):
            return []
        waiting = self._waiting[str(record["id"])]
        # Ids start again with each connection.
        abandoned = waiting.copy() if request.call else []
        waiting[:] = [request] if request.call else [*waiting, request]
        return [fetch for one in abandoned if one.call and not one.task for fetch in self._fetches(one, {})]

    def _answered(self, request: _Request, reply: Json) -> list[Fetch]:
        result = reply.get("result")
        if request.task:
            # A task's status may hold its result, or say that it failed.
            result = dig(result, "result") or result
            if dig(result, "status") in ("failed", "cancelled"):
                reply = {"error": {"message": first(result, "statusMessage", "status")}}
            elif first(result, "content", "structuredContent") is not None:
                reply = {"result": result}
            elif "error" not in reply:
                return []
            return self._fetches(request, reply) if self._tasks.pop(request.task, None) else []
        if task := as_id(dig(result, "task", "taskId") or dig(result, "taskId")):
            self._tasks[task] = request
            return []
        # The client is to answer a question and call again.
        return [] if dig(result, "resultType") == "input_required" else self._fetches(request, reply)

    def _fetches(self, request: _Request, reply: Json) -> list[Fetch]:
        assert request.call
        result = reply.get("result")
        content = result if dig(result, "structuredContent") else first(result, "content", "contents")
        failure = dig(result, "isError") and (text_of(dig(result, "content")) or "error")
        error = dig(reply, "error", "message") or failure or None
        steps = tool_steps(request.call, Returned(None, content, text_of(error)), self.context)
        fetches = [step.fetch for step in steps if step.fetch]
        # There is no run to count an unread call in.
        unread = (step for step in steps if step.unread and not step.fetch)
        urls = lone_urls(named_arguments(request.call.arguments))
        fetches += [Fetch(url, tool=step.tool, absence=step.unread) for step in unread for url in urls]
        for fetch in fetches:
            fetch.location, fetch.ts = Location(request.position), request.time
        return fetches
