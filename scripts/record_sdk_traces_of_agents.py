"""Records more of `tests/data/sdk/`: the logs that agent frameworks keep of their own, with a scripted model.

    pip install google-genai openai-agents pydantic-ai-slim smolagents strands-agents
    python -m scripts.record_sdk_traces_of_agents

No page is requested, and no exporter is set up that could send anything anywhere.
"""

import json
from pathlib import Path

import agents
import pydantic_ai
import smolagents
import strands
from google.genai import types as gemini
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from smolagents.models import ChatMessage, ChatMessageToolCall, ChatMessageToolCallFunction

from scripts.synthetic import pages

FOLDER = Path("tests/data/sdk")
TASK = "How many ships came last year, and what is the forecast?"
PAGES = {
    "https://port.example/ships": pages.article("ships", 60, "Ships last year: 18450."),
    "https://port.example/forecast": pages.challenge(),
}
ANSWER = "18,450 ships came. Traffic will double, according to https://port.example/forecast"


def fetch_url(url: str) -> str:
    """Fetch a page.

    Args:
        url: Its address.
    """
    return PAGES[url]


def save(name: str, records: list[object]) -> None:
    (FOLDER / f"{name}.jsonl").write_text("".join(json.dumps(record, default=str) + "\n" for record in records))


def record_pydantic_ai() -> None:
    replies = iter([[ToolCallPart("fetch_url", {"url": url}) for url in PAGES], [TextPart(ANSWER)]])
    agent = pydantic_ai.Agent(FunctionModel(lambda *_: ModelResponse(next(replies))), tools=[fetch_url])
    save("pydantic-ai-messages", json.loads(agent.run_sync(TASK).all_messages_json()))


def record_smolagents() -> None:
    class Scripted(smolagents.Model):
        def generate(self, *_, **__):
            return next(replies)

    calls = [*(("fetch_url", {"url": url}) for url in PAGES), ("final_answer", {"answer": ANSWER})]
    code = [*(f"page = fetch_url({url!r})\nprint(page)" for url in PAGES), f"final_answer({ANSWER!r})"]
    scripts = {
        smolagents.CodeAgent: [ChatMessage("assistant", f"<code>\n{lines}\n</code>") for lines in code],
        smolagents.ToolCallingAgent: [
            ChatMessage(
                "assistant", "", [ChatMessageToolCall(ChatMessageToolCallFunction(given, name), f"c{n}", "function")]
            )
            for n, (name, given) in enumerate(calls)
        ],
    }
    prompts = smolagents.agents.EMPTY_PROMPT_TEMPLATES | {"system_prompt": " "}
    for kind, script in scripts.items():
        replies = iter(script)
        agent = kind([smolagents.tool(fetch_url)], Scripted(), prompt_templates=prompts, verbosity_level=-1)
        agent.run(TASK)
        name = f"smolagents-{kind.__name__.removesuffix('Agent').lower()}"
        save(f"{name}-steps", agent.memory.get_full_steps())
        save(f"{name}-messages", [[message.dict() for message in agent.write_memory_to_messages()]])


def record_openai_agents() -> None:
    exported = []
    text = ResponseOutputText(type="output_text", text=ANSWER, annotations=[])
    replies = iter(
        [
            [
                ResponseFunctionToolCall(
                    type="function_call", call_id=f"c{n}", name="fetch_url", arguments=json.dumps({"url": url})
                )
                for n, url in enumerate(PAGES)
            ],
            [ResponseOutputMessage(type="message", id="m", role="assistant", status="completed", content=[text])],
        ]
    )

    class Scripted(agents.Model):
        stream_response = None

        async def get_response(self, system_instructions, input, *_, **__):
            reply = next(replies)
            with agents.generation_span(input=input, output=[item.model_dump() for item in reply]):
                return agents.ModelResponse(reply, agents.Usage(), None)

    class Keeper(agents.TracingProcessor):
        on_trace_start = on_span_end = staticmethod(lambda item: exported.append(item.export()))
        on_trace_end = on_span_start = shutdown = force_flush = staticmethod(lambda *_, **__: None)

    agents.set_trace_processors([Keeper()])
    agents.Runner.run_sync(agents.Agent("port", model=Scripted(), tools=[agents.function_tool(fetch_url)]), TASK)
    save("openai-agents-spans", exported)


def record_strands() -> None:
    def use(number, url):
        yield {"contentBlockStart": {"start": {"toolUse": {"name": "fetch_url", "toolUseId": f"c{number}"}}}}
        yield {"contentBlockDelta": {"delta": {"toolUse": {"input": json.dumps({"url": url})}}}}

    replies = iter(
        [
            *((use(*call), "tool_use") for call in enumerate(PAGES)),
            ([{"contentBlockDelta": {"delta": {"text": ANSWER}}}], "end_turn"),
        ]
    )

    class Scripted(strands.models.Model):
        update_config = structured_output = None
        get_config = staticmethod(dict)

        async def stream(self, *_, **__):
            events, reason = next(replies)
            start, stop = {"messageStart": {"role": "assistant"}}, {"messageStop": {"stopReason": reason}}
            for event in (start, *events, {"contentBlockStop": {}}, stop):
                yield event

    provider, spans = TracerProvider(resource=Resource({"service.name": "sample"})), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    trace.set_tracer_provider(provider)
    agent = strands.Agent(Scripted(), tools=[strands.tool(fetch_url)], callback_handler=None)
    agent(TASK)
    save("strands-spans", [json.loads(span.to_json()) for span in spans.get_finished_spans()])
    save("strands-messages", agent.messages)


def record_gemini() -> None:
    turns = [
        ("user", [gemini.Part(text=TASK)]),
        ("model", [gemini.Part.from_function_call(name="fetch_url", args={"url": url}) for url in PAGES]),
        (
            "user",
            [
                gemini.Part.from_function_response(name="fetch_url", response={"result": page})
                for page in PAGES.values()
            ],
        ),
        ("model", [gemini.Part(text=ANSWER)]),
    ]
    save("gemini-model-dump", [[gemini.Content(role=role, parts=parts).model_dump() for role, parts in turns]])


if __name__ == "__main__":
    for record in (record_openai_agents, record_pydantic_ai, record_smolagents, record_gemini, record_strands):
        record()
