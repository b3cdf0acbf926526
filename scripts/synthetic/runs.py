"""Agent runs: native steps with declared edges, and a trace of the span family and of the message family."""

import json
from collections.abc import Iterator
from datetime import datetime

from scripts.synthetic import pages
from scripts.synthetic.crawl import VISITS_A_DAY, Json, at, fetch_id


def ten_step_plan() -> Iterator[Json]:
    """The shape of the plan in Aleksey Spinov's article on blast radius: one empty 200 poisons five steps."""

    def fetch(path: str, body: str) -> Json:
        return {"kind": "fetch", "url": f"https://quotes.example/{path}", "status": 200, "body": body}

    def use(text: str, *steps: int, kind: str = "reason") -> Json:
        return {"kind": kind, "depends_on": [f"s{step}" for step in steps], "text": text}

    plan = [
        fetch("price", ""),
        fetch("currency", '{"currency": "EUR"}'),
        use("No price given, so assume 10.00 a unit", 1),
        fetch("stock", '{"in_stock": 42}'),
        use("42 units at 10.00 come to 420.00", 1, 4),
        use("Quote 10.00 a unit", 3),
        fetch("rating", '{"stars": 4.6}'),
        use("Round the total to 420", 5),
        use("Amounts are in euros", 2),
        use("The whole stock costs 420 euros.", 8, 9, kind="answer"),
    ]
    for number, step in enumerate(plan, 1):
        yield {"run_id": "ten-step-plan", "step_id": f"s{number}", "ts": at(12.4, number)} | step


def price_watch(day: int) -> Iterator[Json]:
    """A daily job that names its fetches in the crawler's log."""
    visit = day * VISITS_A_DAY + 3
    steps: list[Json] = [
        {"kind": "fetch", "fetch": fetch_id(visit, "shop.example", "/p/kettle")},
        {"kind": "fetch", "fetch": fetch_id(visit, "recipes.example", "/soup")},
        {"kind": "extract", "depends_on": ["s1"], "text": "Read the kettle's price"},
        {"kind": "extract", "depends_on": ["s2"], "text": "Pick the soup of the day"},
        {"kind": "answer", "depends_on": ["s3", "s4"], "text": "Newsletter: the kettle's price has not changed."},
    ]
    for number, step in enumerate(steps, 1):
        yield {"run_id": f"newsletter-{day + 1:02}", "step_id": f"s{number}", "ts": at(day + 0.8, number)} | step


def chat_that_cites_a_wall() -> Json:
    def call(number: int, url: str, body: str) -> list[Json]:
        function = {"name": "fetch", "arguments": json.dumps({"url": url})}
        return [
            {"role": "assistant", "tool_calls": [{"id": f"call_{number}", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": f"call_{number}", "content": f"Contents of {url}:\n{body}"},
        ]

    answer = (
        "The harbour handled 18,450 ships last year (https://museum.example/harbour). "
        "Traffic is set to double, according to https://news.example/business/harbour."
    )
    return {
        "conversation_id": "harbour-briefing",
        "timestamp": at(12.6),
        "messages": [
            {"role": "user", "content": "Brief me on harbour traffic, with sources."},
            *call(1, "https://museum.example/harbour", pages.markdown("harbour", fact="Ships last year: 18450.")),
            *call(2, "https://news.example/business/harbour", "Just a moment...\n\nVerify you are human"),
            {"role": "assistant", "content": answer},
        ],
    }


def spans_that_invent_a_value() -> Json:
    """OTLP/JSON with GenAI attributes."""
    start = int(datetime.fromisoformat(at(4.3)).timestamp())

    def span(number: int, name: str, attributes: dict[str, str], seconds: int = 1) -> Json:
        return {
            "traceId": "5b8efff798038103d269b633813fc60c",
            "spanId": f"{0xA100 + number:04x}7ec3c1b174ee",
            **({"parentSpanId": "a1007ec3c1b174ee"} if number else {}),
            "name": name,
            "startTimeUnixNano": str((start + 2 * number) * 10**9),
            "endTimeUnixNano": str((start + 2 * number + seconds) * 10**9),
            "attributes": [
                {"key": f"gen_ai.{key}", "value": {"stringValue": text}} for key, text in attributes.items()
            ],
        }

    def said(role: str, text: str) -> str:
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    def fetch(number: int, url: str, body: str) -> Json:
        call = {"tool.call.arguments": json.dumps({"url": url}), "tool.call.result": body}
        return span(
            number, "execute_tool fetch_url", {"operation.name": "execute_tool", "tool.name": "fetch_url"} | call
        )

    task = said("user", "What do designers earn at the moment?")
    answer = said("assistant", "Design roles pay about 61,500 a year.")
    spans = [
        span(
            0, "invoke_agent", {"operation.name": "invoke_agent", "input.messages": task, "output.messages": answer}, 9
        ),
        fetch(1, "https://blog.example/careers", pages.article("careers")),
        fetch(2, "https://jobs.example/design", pages.SHELL),
        span(3, "chat", {"operation.name": "chat", "output.messages": said("assistant", "A typical salary is 61500.")}),
    ]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
