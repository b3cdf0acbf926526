"""A program's log, with JSON on some of its lines, alone or after the logger's prefix."""

import re

from fetchaudit.model.decoding import decoded
from fetchaudit.readers import lenient
from fetchaudit.readers.containers.lines import numbered_lines, second_try
from fetchaudit.readers.reader import Opened, Reader, Values

_SUFFIXES = ("log", "out", "err")
# Claude Desktop writes MCP traffic this way.
_MCP_LINE = re.compile(r"(\S+) (?:\[[^\]]*\] ?){1,2}Message from (client|server): (?=\{)")
_JSON_LINE = re.compile(rb'(?m)^(?:\{"|[^"\n]{0,300}\{".*\}\r?$)|Message from (?:client|server): \{')
_RECORD_KEY = re.compile(r'(?i)"\w*(?:url|uri|run_id|jsonrpc)" ?:')


def _claims(opened: Opened) -> bool:
    if opened.suffix in _SUFFIXES:
        return bool(opened.start)
    # A saved page may quote JSON too.
    is_page = opened.shard.source.is_page and not _RECORD_KEY.search(opened.head.decode("latin-1"))
    may_be_log = not opened.suffix or bool(re.search(r"(?i)\.(?:log|out|txt)\b[^/]*$", opened.shard.source.name))
    return may_be_log and not is_page and bool(_JSON_LINE.search(opened.head))


def _read(opened: Opened) -> Values:
    intake, has_json = opened.intake, False
    for number, line in numbered_lines(opened):
        if b'{"' not in line:
            intake.irrelevant += bool(line.strip())
            continue
        has_json, text = True, decoded(line).lstrip("\ufeff")
        if text.startswith('{"'):
            yield from second_try(number, line, intake)
            continue
        try:
            value, _ = lenient.after_prefix(text)
        except (ValueError, RecursionError) as error:
            if _RECORD_KEY.search(text) or _MCP_LINE.match(text):
                intake.reject(number, lenient.why_invalid(error))
            else:
                intake.irrelevant += 1
        else:
            mcp = _MCP_LINE.match(text)
            yield number, value | {"timestamp": mcp[1], "from": mcp[2]} if mcp and isinstance(value, dict) else value
    if not has_json:
        intake.skipped, intake.irrelevant = "a text log with no JSON in it", 0


READER = Reader("text log", _claims, _read)
