"""Records `tests/data/sdk/` with real agent SDKs, a scripted model and a page server on 127.0.0.1.

    pip install httpx langchain openinference-instrumentation-langchain opentelemetry-sdk \\
        opentelemetry-exporter-otlp-proto-common pydantic-ai-slim
    python -m scripts.record_sdk_traces

Spans stay in memory until they are written to files: no exporter sends anything anywhere.
"""

import json
import os
from pathlib import Path

import httpx
from google.protobuf.json_format import MessageToDict
from langchain.agents import create_agent
from langchain_core.language_models import FakeMessagesListChatModel
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage
from langchain_core.tracers.run_collector import RunCollectorCallbackHandler
from openinference.instrumentation.langchain import LangChainInstrumentor
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic_ai import Agent, InstrumentationSettings
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from scripts.synthetic import pages
from scripts.synthetic.server import serve

FOLDER = Path("tests/data/sdk")
TASK = "How many ships came last year, and what is the forecast?"
PAGES = {"/ships": pages.article("ships", 120, "Ships last year: 18450."), "/forecast": pages.challenge()}


def fetch_url(url: str) -> str:
    """Fetch a page."""
    return httpx.get(url, trust_env=False).text


class ScriptedModel(FakeMessagesListChatModel):
    def bind_tools(self, tools: object, **options: object) -> "ScriptedModel":
        return self


def recorder() -> tuple[TracerProvider, InMemorySpanExporter]:
    provider, spans = TracerProvider(resource=Resource({"service.name": "sample"})), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(spans))
    return provider, spans


def save(name: str, records: list[object]) -> None:
    (FOLDER / f"{name}.jsonl").write_text("".join(json.dumps(record, default=as_json) + "\n" for record in records))


def as_json(value: object) -> object:
    return value.model_dump() if hasattr(value, "model_dump") else str(value)


def save_spans(name: str, spans: InMemorySpanExporter) -> None:
    save(f"{name}-otlp", [MessageToDict(encode_spans(spans.get_finished_spans()))])
    save(f"{name}-sdk-dump", [json.loads(span.to_json()) for span in spans.get_finished_spans()])


def record_pydantic_ai(urls: list[str], answer: str) -> None:
    provider, spans = recorder()
    replies = iter([*(ToolCallPart("fetch_url", {"url": url}) for url in urls), TextPart(answer)])
    Agent.instrument_all(InstrumentationSettings(tracer_provider=provider))
    Agent(FunctionModel(lambda *_: ModelResponse([next(replies)])), tools=[fetch_url]).run_sync(TASK)
    save_spans("genai", spans)


def record_langgraph(urls: list[str], answer: str) -> None:
    provider, spans = recorder()
    LangChainInstrumentor().instrument(tracer_provider=provider)
    calls = [{"name": "fetch_url", "args": {"url": url}, "id": f"call_{number}"} for number, url in enumerate(urls)]
    model = ScriptedModel(responses=[*(AIMessage("", tool_calls=[call]) for call in calls), AIMessage(answer)])
    collector = RunCollectorCallbackHandler()
    state = create_agent(model, [fetch_url]).invoke({"messages": [("user", TASK)]}, {"callbacks": [collector]})
    save_spans("openinference", spans)
    save("langgraph-state", [dumpd(state)])
    runs = list(collector.traced_runs)
    for run in runs:
        runs += run.child_runs
    # These hold the recording machine's details, or a client.
    save("langsmith-runs", [run.model_dump(exclude={"child_runs", "extra", "ls_client", "parent_run"}) for run in runs])


if __name__ == "__main__":
    os.environ |= {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}
    with serve(lambda path: PAGES[path]) as origin:
        addresses = [origin + path for path in PAGES]
        for record in (record_pydantic_ai, record_langgraph):
            record(addresses, f"18,450 ships came. Traffic will double, according to {addresses[1]}")
