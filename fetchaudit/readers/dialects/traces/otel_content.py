"""Where each instrumentation keeps a span's input and output: in attributes, or in events."""

import re

from fetchaudit.model.loose_json import Json, dicts, dig, unstring
from fetchaudit.readers.dialects.traces.spans import Role

Events = list[tuple[str, Json]]

_INPUTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gen_ai.input.messages", "input.value", "tool_arguments"),
    *("ai.toolCall.args", "ai.toolCall.input", "ai.prompt.messages", "ai.prompt", "traceloop.entity.input"),
    *("gcp.vertex.agent.tool_call_args", "gcp.vertex.agent.llm_request", "mlflow.spanInputs"),
    *("langfuse.observation.input", "gen_ai.prompt", "input", "url"),
)
_OUTPUTS = (
    *("gen_ai.tool.call.result", "gen_ai.output.messages", "gen_ai.output", "output.value", "tool_response"),
    *("ai.toolCall.result", "ai.toolCall.output", "ai.response.text", "traceloop.entity.output", "final_result"),
    *("gcp.vertex.agent.tool_response", "gcp.vertex.agent.llm_response", "mlflow.spanOutputs"),
    *("langfuse.observation.output", "gen_ai.completion", "output", "result"),
)
# What Google ADK writes where it records no content.
_WITHHELD = ("{}", "N/A")
_MESSAGE_EVENT = re.compile(r"gen_ai\.(\w+)\.message")
_FLAT_MESSAGE = re.compile(r"(\d{1,9})\.(?:message\.)?(.+)")
_FLAT_CALL = re.compile(r"tool_calls\.(\d{1,9})\.(?:tool_call\.)?(?:function\.)?(.+)")


def input_of(attributes: Json, events: Events, role: Role) -> object:
    if flat := _flat_messages(attributes, "llm.input_messages") or _flat_messages(attributes, "gen_ai.prompt"):
        return flat
    if (given := _first_recorded(attributes, events, _INPUTS)) is not None:
        return given
    messages = [
        {"role": named[1], "tool_call_id": event.get("id"), "content": unstring(event.get("content"))}
        for name, event in events
        if (named := _MESSAGE_EVENT.fullmatch(name))
    ]
    if messages:
        return messages[0]["content"] if role == "tool" else messages
    monocle = dig(dict(events), "data.input", "input")
    return _monocle_messages(monocle) if role == "model" else monocle


def output_of(attributes: Json, events: Events, role: Role) -> object:
    if flat := _flat_messages(attributes, "llm.output_messages") or _flat_messages(attributes, "gen_ai.completion"):
        return flat
    if (output := _first_recorded(attributes, events, _OUTPUTS)) is not None:
        # any-agent logs a model's tool calls where its text would be.
        return None if role == "model" and str(output).startswith('[{"tool.name"') else output
    if (choice := dig(dict(events), "gen_ai.choice", "message")) is not None:
        return unstring(choice) if role == "tool" else {"role": "assistant", "content": unstring(choice)}
    monocle = dig(dict(events), "data.output", "response")
    return _monocle_messages([monocle]) if role == "model" else monocle


def _first_recorded(attributes: Json, events: Events, names: tuple[str, ...]) -> object:
    details = dict(events).get("gen_ai.client.inference.operation.details", {})
    for name in names:
        value = attributes.get(name, details.get(name))
        if value is not None and not (name.startswith("gcp.") and value in _WITHHELD):
            return value
    return None


def _monocle_messages(entries: object) -> list[Json]:
    """Monocle writes each message as the JSON of {role: text}. It has a span for every tool."""
    messages = dicts([unstring(entry) for entry in entries]) if isinstance(entries, list) else []
    pairs = [pair for message in messages for pair in message.items()]
    return [{"role": role, "content": text} for role, text in pairs if role != "tool" and isinstance(text, str)]


def _flat_messages(attributes: Json, prefix: str) -> list[Json]:
    """OpenInference spreads a list of messages over attributes named `prefix.0.message.role` and so on."""
    messages: dict[int, Json] = {}
    calls: dict[int, dict[int, Json]] = {}
    for key, value in attributes.items():
        if key.startswith(prefix) and (match := _FLAT_MESSAGE.fullmatch(key, len(prefix) + 1)):
            index, name = int(match[1]), match[2]
            message = messages.setdefault(index, {"role": "assistant"})
            if call := _FLAT_CALL.fullmatch(name):
                calls.setdefault(index, {}).setdefault(int(call[1]), {})[call[2]] = value
            elif name.endswith("message_content.text"):
                message["content"] = f"{message.get('content', '')}{value}"
            else:
                message[name] = value
    return [messages[index] | {"tool_calls": list(calls.get(index, {}).values())} for index in sorted(messages)]
