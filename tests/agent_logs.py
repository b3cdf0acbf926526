"""Reads records into steps with no gate and no tables, which is quick."""

import json

from fetchaudit.model.config import Config
from fetchaudit.model.records import Step
from fetchaudit.pipeline.rows import with_envelopes_opened
from fetchaudit.readers.router import Router
from fetchaudit.readers.shards import ShardIntake, Source

A, B = "https://port.example/ships", "https://port.example/forecast"
PAGES = {A: "Ships came and went all year.", B: "Verify you are human."}
TASK, ANSWER = "What is the forecast?", f"Traffic will double, says {B}"


def records_of(values, intake=None):
    router = Router(Source("log.jsonl", "log.jsonl"), Config(), intake or ShardIntake(container="JSONL"))
    routed = [record for line, value in enumerate(values, 1) for record in router.route(line, value)]
    return list(with_envelopes_opened([*routed, *router.finish()]))


def steps_of(*values):
    return sorted((record for record in records_of(values) if isinstance(record, Step)), key=lambda step: step.sequence)


def bodies(steps):
    return {step.fetch.url: step.fetch.body for step in steps if step.fetch}


def unread(steps):
    return [step.unread for step in steps if step.unread]


def said(role, content):
    return {"role": role, "content": content}


def called(*calls):
    """Each call is a tool, its arguments and perhaps an id."""
    listed = [
        {"id": next(iter(rest), None), "type": "function", "function": {"name": tool, "arguments": json.dumps(given)}}
        for tool, given, *rest in calls
    ]
    return {"role": "assistant", "content": None, "tool_calls": listed}


def one_call(tool, arguments, result="Some text."):
    return steps_of([said("user", TASK), called((tool, arguments, "c")), said("tool", result) | {"tool_call_id": "c"}])
