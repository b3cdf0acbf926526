"""The steps of a call that runs a shell command or Python code. Nothing is run: the source is only read."""

import re

from fetchaudit.model.enums import StepKind
from fetchaudit.model.loose_json import Json, dicts, dig, first, unstring
from fetchaudit.model.records import Fetch, Step, fetch_step
from fetchaudit.readers.dialects.traces.content import text_of
from fetchaudit.readers.dialects.traces.python_code import Code, read_code
from fetchaudit.readers.dialects.traces.shell import ProgramFetch, shell_fetches

SOURCES = ("command", "commands", "cmd", "code", "code_block", "script", "input", "query")
_PYTHON_IN_SHELL = re.compile(r"""(?s)\bpython[0-9.]* +(?:-c +(["'])(.*)\1|(?:- +)?<< *['"]?(\w+)['"]?\n(.*?)\n\3)""")
_NOTEBOOK_COMMAND = re.compile(r"(?m)^\s*!(.*)")
# Code that is not Python, or that could not be parsed, and that is run here and not written to a file.
_RUNS_CODE = re.compile(r"\A(?!\s*(?:cat|tee|echo|printf|sed|apply_patch|git|grep|rg)\b)(?!(?s:.*)\bcat +(?:>|<<))")
_FETCH_IN_CODE = re.compile(r"""\b(?:fetch|get|goto|axios|urlopen|request)\(\s*\\?["'`](https?://[^\s"'`\\]+)""")
# What runners print around a program's own output.
_RUNNERS_WORDS = re.compile(
    r"\A(?:Execution logs:\n|\(\w+ completed with no output\)\Z|exitcode: 0[^\n]*\nCode output: ?"
    r"|(?:(?:Chunk ID|Wall time|Exit code|Process exited|Original token count)[^\n]*\n)+Output:\n)"
    r"|\n?Last output from code snippet:\n(?:None\s*\Z)?"
)
_FAILED_TO_FETCH = re.compile(r"(?i)http|connect|time[d ]*out|ssl|resolve|urlopen")
_FILTERED = "the command filtered the page, or mixed it with other output: print the page alone, or use a fetch tool"
_COMPUTED = "the program fetches a URL that it works out as it runs: log each fetch with its URL and body"


def program_steps(tool: str, named: Json, output: str | None, error: str | None) -> list[Step]:
    source = source_in(named)
    output, error = _printed(output, error)
    code = read_code(source)
    found, answer = (
        _fetches(source, code),
        code and (code.answer if code.answer is not None else (code.answers and output) or None),
    )
    if answer is not None and not error:
        # Its output is the agent's own answer, and vouches for nothing.
        return [*_fetch_steps(tool, found, None, None), Step(StepKind.ANSWER, answer, tool)]
    steps = _fetch_steps(tool, found, output, error)
    is_all_read = steps and all(step.fetch and not step.fetch.absence for step in steps)
    return steps if is_all_read else [*steps, Step(StepKind.TOOL, output, tool)]


def fetches_in(source: str) -> list[ProgramFetch]:
    """The pages that a command or a program asks for, in whatever language it is."""
    return _fetches(source, read_code(source))


def _fetches(source: str, code: Code | None) -> list[ProgramFetch]:
    if code and code.fetches:
        return code.fetches
    if inline := _PYTHON_IN_SHELL.search(source):
        code = read_code((inline[2] or inline[4] or "").replace('\\"', '"'))
        return (code.fetches if code else []) + shell_fetches(source)
    # A notebook runs a line that starts with ! in a shell. Many commands are valid Python too.
    is_python = code and ("(" in source or "import " in source)
    commands = "\n".join(_NOTEBOOK_COMMAND.findall(source)) if is_python else source
    if code or not _RUNS_CODE.search(source):
        return shell_fetches(commands)
    return [ProgramFetch(url, False, False) for url in _FETCH_IN_CODE.findall(source)] or shell_fetches(commands)


def _fetch_steps(tool: str, found: list[ProgramFetch], output: str | None, error: str | None) -> list[Step]:
    only = found[0] if len(found) == 1 else None
    if only and only.url and (only.verbatim or (error and only.tool and _FAILED_TO_FETCH.search(error))):
        return [fetch_step(Fetch(only.url, output, tool=only.tool or tool, error=error, preview=only.shortened))]
    return [
        fetch_step(Fetch(one.url, tool=one.tool or tool, absence=_FILTERED))
        if one.url
        else Step(StepKind.TOOL, tool=one.tool or tool, unread=_COMPUTED)
        for one in found
    ]


def source_in(named: Json) -> str:
    """The command or code among a call's arguments."""
    source = first(named, *SOURCES)
    if isinstance(source, list):
        words = [*map(str, source)]
        # Either commands, one command's words, or a shell and its script.
        return "\n".join(words) if "commands" in named else words[-1] if {"-c", "-lc"} & {*words} else " ".join(words)
    return source if isinstance(source, str) else ""


def _printed(output: str | None, error: str | None) -> tuple[str | None, str | None]:
    """Some runners return an object with the output and the exit code."""
    value = unstring(output) if output and any(map(output.__contains__, ('"stdout"', "exit_code", '"logs"'))) else None
    results = dicts(value if isinstance(value, list) else [value])
    if results and all(first(result, "stdout", "output", "logs") is not None for result in results):
        output = "\n".join(text_of(first(result, "stdout", "output", "logs")) or "" for result in results)
        last = results[-1]
        ending = first(last, "outcome", "metadata") or last
        if code := first(ending, "exit_code", "exitCode", "return_code", "returncode"):
            error = error or text_of(last.get("stderr")) or f"exit code {code}"
        elif dig(ending, "type") == "timeout" or last.get("interrupted") is True or last.get("timed_out") is True:
            error = error or "the command timed out"
    return output and _RUNNERS_WORDS.sub("", output), error
