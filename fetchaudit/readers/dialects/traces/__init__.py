"""Formats of agents' runs. A new one is a module and an entry in `DIALECTS`."""

from fetchaudit.readers.dialects.base import Dialect
from fetchaudit.readers.dialects.traces.chats import Chats
from fetchaudit.readers.dialects.traces.claude_code import ClaudeCode
from fetchaudit.readers.dialects.traces.langfuse import Langfuse
from fetchaudit.readers.dialects.traces.langsmith import LangSmith
from fetchaudit.readers.dialects.traces.mcp import Mcp
from fetchaudit.readers.dialects.traces.openai_agents import OpenAIAgents
from fetchaudit.readers.dialects.traces.otel import OpenTelemetry

DIALECTS: tuple[type[Dialect], ...] = (OpenTelemetry, OpenAIAgents, Langfuse, LangSmith, ClaudeCode, Mcp, Chats)
