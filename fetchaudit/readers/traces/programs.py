"""Finds the pages that a shell command or Python code fetched. Nothing is run: the source is only read."""

import ast
import re
import shlex
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from fetchaudit.model.enums import StepKind
from fetchaudit.model.loose_json import Json, dicts, dig, first, unstring
from fetchaudit.model.records import Fetch, Step, fetch_step
from fetchaudit.model.urls import is_web_url
from fetchaudit.readers.traces.calls import text_of
from fetchaudit.readers.traces.tool_use import Purpose, purpose_of

_SAVING_OPTION = re.compile(r"-[a-zA-Z]*[oO]|--output.*|--remote-name.*")
_SENDS = re.compile(r"-[dFT]|--data.*|--form|--json|--upload-file|POST|PUT|PATCH|DELETE|-X(?!GET).+")
_HEADERS_ONLY = re.compile(r"-[a-zA-Z]*I[a-zA-Z]*|--head")
_TAKES_A_URL = ("-e", "--referer", "-x", "--proxy", "-H", "--header")
_TO_STDOUT = re.compile(r"(?:^| )(?:-[a-zA-Z]*[oO] ?|--output(?:-document)?[ =])(?:-|/dev/stdout)(?: |$)")
_URL_VARIABLE = re.compile(r"(?i)\$\{?(?:u\b|\w*(?:url|link))")
_PASS_THROUGH = ("cat", "head", "tee")
_SILENT = ("cd", "export", "sleep", "source", "set", "true", "mkdir")
_SHELLS = ("bash", "sh", "zsh", "dash")
# They print the page that they are given.
_CLIENTS = ("curl", "wget", "http", "https", "xh", "curlie", "lynx", "w3m", "links", "elinks")
# They write a URL down, search for it, or install or download from it. Any other program may show what is there.
_NO_FETCH = re.compile(
    r"echo|printf|cat|tee|e?grep|rg|ag|sed|awk|find|test|\[+|for|case|export|git|gh|hg|svn|pipx?3?|uv|poetry|conda|npm|pnpm"
    r"|yarn|cargo|go|gem|brew|apt(?:-get)?|docker|podman|helm|kubectl|aws|gcloud|az|open|xdg-open|aria2c|yt-dlp|ffmpeg|pytest"
)
_BEFORE_A_PROGRAM = re.compile(r"\w+=.*|timeout|\d+s?|sudo|env|time|exec|nohup|command|do|then|else|if|while|[!{(]")
_HERE_DOCUMENT = re.compile(r"""(?ms)<<-? *(['"]?)(\w+)\1(?P<rest>[^\n]*)\n(?P<text>.*?)(?:^[ \t]*\2[ \t]*$|\Z)""")
# A quoted text, which stays, or else what means nothing here: a comment, a redirection of errors, or a line break.
_NOISE = re.compile(r"""('[^']*'|"(?:[^"\\]|\\.)*+"|\\[^\n])|(?<!\S)#[^\n]*|(?<!\S)2>>? ?&?[^\s;|&)]+|\\\n""")
_SUBSTITUTION = re.compile(r"""'[^']*'|\$\((?P<inner>(?:[^()]|\([^()]*\))*+)\)|`(?P<old>[^`]*)`""")
_CLIENT_AND_URL = re.compile(r"""\b(?:curl|wget)\b[^\n]{0,500}?(https?://[^\s"'`)]+)""")
_LONGEST_COMMAND, _DEEPEST = 200_000, 4

_WORTH_PARSING = re.compile(r"https?://|final_answer|requests|httpx|url")
_NOTEBOOK_LINE = re.compile(r"(?m)^([ \t]*)[!%]\w.*")
_LONGEST_CODE = 50_000
_HTTP_CLIENTS = ("requests.get", "httpx.get", "urlopen", "request.urlopen")
_SAME_TEXT = ("text", "content", "read", "decode", "strip")
_SAVING_METHODS = ("write", "write_bytes", "iter_content", "copyfileobj")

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


class ProgramFetch(NamedTuple):
    """A page that a command or a program asked for."""

    url: str  # empty where the program works it out
    # The command's output is this page and nothing else.
    verbatim: bool
    # The agent asked for only its start.
    shortened: bool
    # The function that code called.
    tool: str | None = None


def _shell_fetches(command: str, depth: int = 0) -> list[ProgramFetch]:
    """The fetches of a command. A download to a file, which the agent never sees, is none."""
    if depth > _DEEPEST or not ("://" in command or "curl" in command or "wget" in command):
        return []
    inner: list[str] = []

    def without_document(found: re.Match[str]) -> str:
        line = found.string[: found.start()].rpartition("\n")[2]
        inner.extend([found["text"]] * bool(set(_SHELLS) & set(line.split())))
        return found["rest"]

    def without_substitution(found: re.Match[str]) -> str:
        inner.extend(filter(None, [script := found["inner"] or found["old"]]))
        return "$OUTPUT" if script else found[0]

    command = _NOISE.sub(lambda found: found[1] or " ", _HERE_DOCUMENT.sub(without_document, command))
    try:
        pipelines = [*_pipelines(_SUBSTITUTION.sub(without_substitution, command))]
    except ValueError:
        return [ProgramFetch(url, False, False) for url in _CLIENT_AND_URL.findall(command)]
    pipelines = [pipeline for pipeline in pipelines if pipeline[0][0] not in _SILENT]
    is_alone = len(pipelines) == 1 and not inner
    own = [
        one._replace(verbatim=one.verbatim and is_alone)
        for stages in pipelines
        for one in _pipeline_fetches(stages, depth)
    ]
    return own + [one._replace(verbatim=False) for script in inner for one in _shell_fetches(script, depth + 1)]


def _pipeline_fetches(stages: list[list[str]], depth: int) -> Iterator[ProgramFetch]:
    for place, (path, *words) in enumerate(stages):
        program, filters = path.rsplit("/")[-1], stages[place + 1 :]
        if ">" in stages[-1] or _NO_FETCH.fullmatch(program) or {"install", "clone"} & set(words[:3]):
            continue
        unfiltered = all(stage[0] in _PASS_THROUGH for stage in filters)
        shortened = any(stage[0] == "head" for stage in filters)
        if program in _SHELLS and len(words) > 1 and re.fullmatch(r"-\w*c", words[0]):
            for fetch in _shell_fetches(words[1], depth + 1):
                yield fetch._replace(verbatim=fetch.verbatim and unfiltered, shortened=fetch.shortened or shortened)
            continue
        to_stdout = _TO_STDOUT.search(" ".join(words))
        saves = (program == "wget" or any(map(_SAVING_OPTION.fullmatch, words))) and not to_stdout
        if saves or any(map(_SENDS.fullmatch, words)) or (filters and filters[-1][0] in _SHELLS):
            continue
        is_client = program in _CLIENTS
        given = zip(["", *words], (word.removeprefix("--url=") for word in words), strict=False)
        urls = [word for before, word in given if before not in _TAKES_A_URL and _is_an_address(word, is_client)]
        verbatim = is_client and unfiltered and len(urls) == 1 and not any(map(_HEADERS_ONLY.fullmatch, words))
        yield from (ProgramFetch("" if "$" in url else url, verbatim, shortened) for url in urls)


def _is_an_address(word: str, is_for_a_client: bool) -> bool:
    if is_for_a_client:
        return is_web_url(word) or bool(_URL_VARIABLE.match(word))
    return is_web_url(word) and " " not in word and not re.match(r"\w+://(?:localhost|127\.|0\.0\.0\.0)", word)


def _pipelines(command: str) -> Iterator[list[list[str]]]:
    """The words of each stage of each pipeline. Raises ValueError for a command that cannot be taken apart."""
    if len(command) > _LONGEST_COMMAND:
        raise ValueError("the command is too long")
    lexer = shlex.shlex(command, posix=True, punctuation_chars=";&|>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    stages: list[list[str]] = [[]]
    for word in [*lexer, ";"]:
        if word == "|":
            stages.append([])
        elif word and (not word.strip(";&|\n")):
            if all(stages):
                yield stages
            stages = [[]]
        elif stages[-1] or not _BEFORE_A_PROGRAM.fullmatch(word):
            stages[-1].append(">" if word in (">>", "&>") else word if stages[-1] else word.lstrip("("))


class Code(NamedTuple):
    """What a piece of Python fetches, and the answer that it gives."""

    fetches: list[ProgramFetch]
    answers: bool
    answer: str | None  # where it is written out


def _read_code(source: str) -> Code | None:
    if len(source) > _LONGEST_CODE or not _WORTH_PARSING.search(source):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return _Program(ast.parse(_NOTEBOOK_LINE.sub(r"\1pass", source))).read()
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


class _Program:
    def __init__(self, tree: ast.Module) -> None:
        nodes = [*ast.walk(tree)]
        self._last = tree.body[-1] if tree.body else None
        self._calls = sorted((node for node in nodes if isinstance(node, ast.Call)), key=lambda call: call.lineno)
        self._own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
        self._values: dict[str, list[ast.expr]] = {}
        for node in nodes:
            if isinstance(node, ast.Assign) and isinstance(name := node.targets[0], ast.Name):
                self._values.setdefault(name.id, []).append(node.value)
            elif isinstance(node, ast.For) and isinstance(node.target, ast.Name):
                self._values.setdefault(node.target.id, []).append(node.iter)

    def read(self) -> Code:
        answers = [call for call in self._calls if _name(call) == "final_answer"]
        answer = "\n".join(self._strings(_first_argument(answers[-1], "answer"))) if answers else None
        return Code([fetch for call in self._calls for fetch in self._fetches(call)], bool(answers), answer or None)

    def _fetches(self, call: ast.Call) -> list[ProgramFetch]:
        name, argument = _name(call), _first_argument(call, "url")
        if name.startswith(("subprocess.", "os.system", "os.popen")):
            return [one._replace(verbatim=False) for one in _shell_fetches(" ".join(self._strings(argument)))]
        purpose, urls = purpose_of(name), [url for url in self._strings(argument) if is_web_url(url)]
        is_fetch = name in _HTTP_CLIENTS or purpose is Purpose.WEB_PAGE
        if argument is None or name in self._own or not (is_fetch or (urls and _may_fetch(name))):
            return []
        printed = self._printed()
        ways = [self._way_to(call, shown) for shown in printed]
        verbatim = bool(ways) and None not in ways and len(urls) == 1
        if not verbatim and any(_name(other).rpartition(".")[2] in _SAVING_METHODS for other in self._calls):
            return []
        return [ProgramFetch(url, verbatim, "part" in ways, name) for url in urls or [""]]

    def _printed(self) -> list[ast.expr]:
        """The expressions that the program shows.

        A label beside the page does not change it. Interpreters also show the value of the last line.
        """
        shown = [argument for call in self._calls if _name(call) == "print" for argument in call.args]
        last = self._last.value if isinstance(self._last, ast.Expr) else None
        if last and not (isinstance(last, ast.Call) and _name(last) == "print"):
            shown.append(last)
        return [value for value in shown if not isinstance(value, ast.Constant)]

    def _way_to(self, call: ast.Call, node: ast.expr, seen: frozenset[str] = frozenset()) -> str | None:
        """Whether `node` is the "whole" result of the call, a "part" of it, or something else."""
        match node:
            case _ if node is call:
                return "whole"
            case ast.Name(id=name) if len(self._values.get(name, ())) == 1 and name not in seen:
                return self._way_to(call, self._values[name][0], seen | {name})
            case ast.Attribute(value=inner, attr=attribute) | ast.Call(func=ast.Attribute(value=inner, attr=attribute)):
                return self._way_to(call, inner, seen) if attribute in _SAME_TEXT else None
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice) and node.slice.lower is None:
            return self._way_to(call, node.value, seen) and "part"
        return None

    def _strings(self, node: ast.expr | None, seen: frozenset[str] = frozenset()) -> list[str]:
        """The texts that a node can stand for, as far as they are written out."""
        if isinstance(node, ast.Constant):
            return [str(node.value)]
        match node:
            case ast.Name(id=name) if name not in seen and len(self._values.get(name, ())) == 1:
                return self._strings(self._values[name][0], seen | {name})
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [str(item.value) for item in items if isinstance(item, ast.Constant)]
        return []


def _name(call: ast.Call) -> str:
    match call.func:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name(id=owner) | ast.Attribute(attr=owner), attr=name):
            return f"{owner}.{name}"
        case ast.Attribute(attr=name):
            return name
    return ""


def _may_fetch(name: str) -> bool:
    last = name.rpartition(".")[2]
    return purpose_of(last) in (Purpose.WEB_PAGE, Purpose.FETCH) or last in (
        "Request",
        "read_html",
        "read_csv",
        "read_json",
    )


def _first_argument(call: ast.Call, keyword: str) -> ast.expr | None:
    return next((given.value for given in call.keywords if given.arg == keyword), call.args[0] if call.args else None)


def program_steps(tool: str, named: Json, output: str | None, error: str | None) -> list[Step]:
    """The steps of a call that runs a shell command or Python code."""
    source = source_in(named)
    output, error = _printed(output, error)
    code = _read_code(source)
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
    return _fetches(source, _read_code(source))


def _fetches(source: str, code: Code | None) -> list[ProgramFetch]:
    if code and code.fetches:
        return code.fetches
    if inline := _PYTHON_IN_SHELL.search(source):
        code = _read_code((inline[2] or inline[4] or "").replace('\\"', '"'))
        return (code.fetches if code else []) + _shell_fetches(source)
    # A notebook runs a line that starts with ! in a shell. Many commands are valid Python too.
    is_python = code and ("(" in source or "import " in source)
    commands = "\n".join(_NOTEBOOK_COMMAND.findall(source)) if is_python else source
    if code or not _RUNS_CODE.search(source):
        return _shell_fetches(commands)
    return [ProgramFetch(url, False, False) for url in _FETCH_IN_CODE.findall(source)] or _shell_fetches(commands)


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
    """A program's output and its error. Some runners return an object with the output and the exit code."""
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
