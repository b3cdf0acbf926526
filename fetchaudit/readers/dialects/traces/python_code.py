"""Finds the pages that Python code fetched, and the answer that it gave, from its syntax tree."""

import ast
import re
import warnings
from typing import NamedTuple

from fetchaudit.readers.dialects.crawls.fields import is_web_url
from fetchaudit.readers.dialects.traces.shell import ProgramFetch, shell_fetches
from fetchaudit.readers.dialects.traces.tool_names import Purpose, purpose_of

_WORTH_PARSING = re.compile(r"https?://|final_answer|requests|httpx|url")
_NOTEBOOK_LINE = re.compile(r"(?m)^([ \t]*)[!%]\w.*")
_LONGEST_CODE = 50_000
_HTTP_CLIENTS = ("requests.get", "httpx.get", "urlopen", "request.urlopen")
_SAME_TEXT = ("text", "content", "read", "decode", "strip")
_SAVES = ("write", "write_bytes", "iter_content", "copyfileobj")


class Code(NamedTuple):
    fetches: list[ProgramFetch]
    answers: bool
    answer: str | None  # where it is written out


def read_code(source: str) -> Code | None:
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
            return [one._replace(verbatim=False) for one in shell_fetches(" ".join(self._strings(argument)))]
        purpose, urls = purpose_of(name), [url for url in self._strings(argument) if is_web_url(url)]
        is_fetch = name in _HTTP_CLIENTS or purpose is Purpose.WEB_PAGE
        if argument is None or name in self._own or not (is_fetch or (urls and _may_fetch(name))):
            return []
        printed = self._printed()
        ways = [self._way_to(call, shown) for shown in printed]
        verbatim = bool(ways) and None not in ways and len(urls) == 1
        if not verbatim and any(_name(other).rpartition(".")[2] in _SAVES for other in self._calls):
            return []
        return [ProgramFetch(url, verbatim, "part" in ways, name) for url in urls or [""]]

    def _printed(self) -> list[ast.expr]:
        """A label beside the page does not change it. Interpreters also show the value of the last line."""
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
        """Those that the node can stand for, as far as they are written out."""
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
