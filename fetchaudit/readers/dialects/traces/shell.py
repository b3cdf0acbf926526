"""Finds the pages that a shell command fetched and showed to the agent."""

import re
import shlex
from collections.abc import Iterator
from typing import NamedTuple

from fetchaudit.readers.dialects.crawls.fields import is_web_url

_SAVES = re.compile(r"-[a-zA-Z]*[oO]|--output|--remote-name.*")
_SENDS = re.compile(r"-[dFT]|--data.*|--form|--json|--upload-file|POST|PUT|PATCH|DELETE|-X(?!GET).+")
_HEADERS_ONLY = re.compile(r"-[a-zA-Z]*I[a-zA-Z]*|--head")
_TAKES_A_URL = ("-e", "--referer", "-x", "--proxy", "-H", "--header")
_TO_STDOUT = re.compile(r"(?:^| )(?:-[a-zA-Z]*[oO] ?|--output(?:-document)?[ =])(?:-|/dev/stdout)(?: |$)")
_URL_VARIABLE = re.compile(r"(?i)\$\{?(?:u\b|\w*(?:url|link))")
_PASS_THROUGH = ("cat", "head", "tee")
_SILENT = ("cd", "export", "sleep", "source", "set", "true", "mkdir")


class ProgramFetch(NamedTuple):
    url: str  # empty where the program works it out
    # The command's output is this page and nothing else.
    verbatim: bool
    # The agent asked for only its start.
    shortened: bool
    # The function that code called.
    tool: str | None = None


def shell_fetches(command: str) -> list[ProgramFetch]:
    """A download to a file, which the agent never sees, is not a fetch."""
    if "curl" not in command and "wget" not in command:
        return []
    pipelines = [pipeline for pipeline in _pipelines(command) if pipeline[0][0] not in _SILENT]
    fetches = []
    for (program, *words), *filters in pipelines:
        to_stdout = _TO_STDOUT.search(" ".join(words))
        if program.rsplit("/")[-1] not in (("curl", "wget") if to_stdout else ("curl",)):
            continue
        saved = any(map(_SAVES.fullmatch, words)) and not to_stdout
        if saved or ">" in (filters[-1] if filters else words) or any(map(_SENDS.fullmatch, words)):
            continue
        urls = [
            word
            for before, word in zip(["", *words], words, strict=False)
            if (is_web_url(word) or _URL_VARIABLE.match(word)) and before not in _TAKES_A_URL
        ]
        unfiltered = all(stage[0] in _PASS_THROUGH for stage in filters) and not any(
            map(_HEADERS_ONLY.fullmatch, words)
        )
        shortened = any(stage[0] == "head" for stage in filters)
        fetches += [
            ProgramFetch("" if "$" in url else url, unfiltered and len(pipelines) == len(urls) == 1, shortened)
            for url in urls
        ]
    return fetches


def _pipelines(command: str) -> Iterator[list[list[str]]]:
    # A here-document is data, and redirections of standard error do not matter.
    command = re.sub(r"\\\n|2>&1|2> ?/dev/null|(?m:^\s*#.*)", " ", command.partition("<<")[0][:20_000])
    lexer = shlex.shlex(command, posix=True, punctuation_chars=";&|>\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = [*lexer, ";"]
    except ValueError:
        return
    stages: list[list[str]] = [[]]
    for word in words:
        if word == "|":
            stages.append([])
        elif word and (not word.strip(";&|\n")):
            if all(stages):
                yield stages
            stages = [[]]
        elif stages[-1] or not re.fullmatch(r"\w+=.*|timeout|\d+s?|sudo|time|do|then", word):
            stages[-1].append(">" if word in (">>", "&>") else word)
