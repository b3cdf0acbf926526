"""One story in every trace format: a good page, a wall, and an answer that cites the wall."""

import json

from scripts.synthetic import pages, runs

PAGES = {"https://port.example/ships": pages.markdown(1), "https://port.example/forecast": pages.challenge()}
CALLS = [(f"call_{number}", url, body) for number, (url, body) in enumerate(PAGES.items())]
TASK, ANSWER = "What is the forecast?", "Traffic will double, according to https://port.example/forecast"


def anthropic(tool="WebFetch", arguments=lambda url: {"url": url}, calls=CALLS, answer=ANSWER):
    messages = [{"role": "user", "content": TASK}]
    for call, url, body in calls:
        messages += [
            {"role": "assistant", "content": [{"type": "tool_use", "id": call, "name": tool, "input": arguments(url)}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call, "content": body}]},
        ]
    return [*messages, {"role": "assistant", "content": [{"type": "text", "text": answer}]}]


def server_side_fetch():
    blocks = []
    for call, url, body in CALLS:
        document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": body}}
        result = {"type": "web_fetch_result", "url": url, "retrieved_at": "2026-03-01T00:00:00Z", "content": document}
        blocks += [
            {"type": "server_tool_use", "id": call, "name": "web_fetch", "input": {"url": url}},
            {"type": "web_fetch_tool_result", "tool_use_id": call, "content": result},
        ]
    return [{"type": "message", "role": "assistant", "content": [*blocks, {"type": "text", "text": ANSWER}]}]


def responses():
    items = [{"role": "user", "content": TASK}]
    for call, url, body in CALLS:
        items += [
            {"type": "function_call", "call_id": call, "name": "fetch", "arguments": json.dumps({"url": url})},
            {"type": "function_call_output", "call_id": call, "output": body},
        ]
    reply = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    return [{"input": items, "output": [reply]}]


def request_log():
    messages = anthropic()
    return [{"request": {"messages": messages[:end]}, "response": messages[end]} for end in (1, 3, 5)]


def keyed_blocks(messages, content, call, arguments, result, wrap):
    turns = [("user", {"text": TASK})]
    for _, url, body in CALLS:
        turns += [("assistant", {call: {"name": "fetch", arguments: {"url": url}}}), ("user", {result: wrap(body)})]
    return [{messages: [{"role": role, content: [block]} for role, block in [*turns, ("assistant", {"text": ANSWER})]]}]


def claude_code(messages, **fields):
    return [{"type": message["role"], "sessionId": "s", "message": message} | fields for message in messages]


def observations():
    common = {"traceId": "t", "parentObservationId": "root"}
    spans = [{"type": "TOOL", "name": "fetch", "input": {"url": url}, "output": body} for _, url, body in CALLS]
    spans.append({"type": "GENERATION", "name": "llm", "output": {"role": "assistant", "content": ANSWER}})
    return [common | span | {"id": f"o{n}", "startTime": f"2026-03-01T00:00:0{n}Z"} for n, span in enumerate(spans)]


def mcp():
    for number, (_, url, body) in enumerate(CALLS):
        call = {"name": "fetch", "arguments": {"url": url}}
        yield {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": call}
        yield {"jsonrpc": "2.0", "id": number, "result": {"content": [{"type": "text", "text": body}]}}


STORIES = {
    "OpenAI chat": [runs.chat_that_cites_a_wall()],
    "OpenAI Responses": responses(),
    "Anthropic Messages": [{"messages": anthropic()}],
    "Anthropic server-side fetch": server_side_fetch(),
    "a history repeated in each request": request_log(),
    "Claude Code transcript": claude_code(anthropic()),
    "Claude Code stream": [{"type": m["role"], "session_id": "s", "message": m} for m in anthropic()],
    "curl in a shell": [{"messages": anthropic("Bash", lambda url: {"command": f"cd /; curl -sL '{url}' 2>&1"})}],
    "one id for every call": [{"messages": anthropic(calls=[("call_0", url, body) for _, url, body in CALLS])}],
    "messages logged twice": [{"messages": [*anthropic()[:3], *anthropic()[1:]]}],
    "pages inside objects": [
        {"messages": anthropic(calls=[(call, url, repr({"status": 200, "text": body})) for call, url, body in CALLS])}
    ],
    "Bedrock": keyed_blocks(
        "messages", "content", "toolUse", "input", "toolResult", lambda b: {"content": [{"text": b}]}
    ),
    "Gemini": keyed_blocks(
        "contents", "parts", "functionCall", "args", "functionResponse", lambda b: {"response": {"result": b}}
    ),
    "Langfuse rows": observations()[::-1],
    "Langfuse trace": [{"trace": {"id": "t", "input": TASK, "output": ANSWER}, "observations": observations()}],
}
