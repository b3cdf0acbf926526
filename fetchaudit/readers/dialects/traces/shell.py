"""Finds the pages that a shell command fetched and showed to the agent. Nothing is run."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from fetchaudit.readers.dialects.crawls.fields import is_web_url

_SAVES = re.compile(r"-[a-zA-Z]*[oO]|--output.*|--remote-name.*")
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


class ProgramFetch(NamedTuple):
    """A page that a command or a program asked for."""

    url: str  # empty where the program works it out
    # The command's output is this page and nothing else.
    verbatim: bool
    # The agent asked for only its start.
    shortened: bool
    # The function that code called.
    tool: str | None = None


def shell_fetches(command: str, depth: int = 0) -> list[ProgramFetch]:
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
    own = [one._replace(verbatim=one.verbatim and is_alone) for stages in pipelines for one in _fetches(stages, depth)]
    return own + [one._replace(verbatim=False) for script in inner for one in shell_fetches(script, depth + 1)]


def _fetches(stages: list[list[str]], depth: int) -> Iterator[ProgramFetch]:
    for place, (path, *words) in enumerate(stages):
        program, filters = path.rsplit("/")[-1], stages[place + 1 :]
        if ">" in stages[-1] or _NO_FETCH.fullmatch(program) or {"install", "clone"} & set(words[:3]):
            continue
        unfiltered = all(stage[0] in _PASS_THROUGH for stage in filters)
        shortened = any(stage[0] == "head" for stage in filters)
        if program in _SHELLS and len(words) > 1 and re.fullmatch(r"-\w*c", words[0]):
            for fetch in shell_fetches(words[1], depth + 1):
                yield fetch._replace(verbatim=fetch.verbatim and unfiltered, shortened=fetch.shortened or shortened)
            continue
        to_stdout = _TO_STDOUT.search(" ".join(words))
        saves = (program == "wget" or any(map(_SAVES.fullmatch, words))) and not to_stdout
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
