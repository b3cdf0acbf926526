"""Formats of agents' runs. A new one is a module and an entry in `DIALECTS`."""

from fetchaudit.readers.base import Dialect
from fetchaudit.readers.traces.formats.chats import Chats
from fetchaudit.readers.traces.formats.claude_code import ClaudeCode
from fetchaudit.readers.traces.formats.langfuse import Langfuse
from fetchaudit.readers.traces.formats.langsmith import LangSmith
from fetchaudit.readers.traces.formats.mcp import Mcp
from fetchaudit.readers.traces.formats.openai_agents import OpenAIAgents
from fetchaudit.readers.traces.formats.opentelemetry import OpenTelemetry
from fetchaudit.readers.traces.formats.ragas import Ragas

DIALECTS: tuple[type[Dialect], ...] = (OpenTelemetry, OpenAIAgents, Langfuse, LangSmith, ClaudeCode, Mcp, Ragas, Chats)
