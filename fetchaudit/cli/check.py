"""The `check` command, which judges saved bodies with no scan."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from fetchaudit.cli import options
from fetchaudit.cli.options import GateName
from fetchaudit.cli.terminal import ExitCode, emit, show_line, warn
from fetchaudit.live.judging import judge
from fetchaudit.model.enums import UNUSABLE
from fetchaudit.model.errors import AuditError
from fetchaudit.model.records import MAX_BYTES
from fetchaudit.readers import is_log
from fetchaudit.render.terminal.lines import judgement_line
from fetchaudit.render.text import printable, to_json
from fetchaudit.settings import config_in_working_folder, load_config
from fetchaudit.store import files
from fetchaudit.store.files import locate


def check(
    file: Annotated[list[str], Argument(metavar="FILE...", help="Saved bodies, or - for standard input.")],
    address: Annotated[str, Option("--url", metavar="URL", help="Where it came from. It is not requested.")] = "",
    status: Annotated[
        int | None, Option(min=100, max=999, metavar="CODE", help="The HTTP status that came with it.")
    ] = None,
    gate: options.GateChoice = GateName.default,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
    strict: Annotated[bool, Option("--strict", help="Exit 1 if a body is unusable.")] = False,
) -> None:
    """Give the verdict for saved bodies, a line each."""
    settings = load_config(config or config_in_working_folder())
    is_one_of_many, any_unread, any_unusable = len(file) > 1, False, False
    for name in file:
        if Path(name).is_file() and is_log(name, locate(name), settings):
            warn(f"fetchaudit: {name} looks like a log, not one body: audit it with `fetchaudit scan`")
        try:
            record = {"body": _saved_body(name), "url": address, "status": status}
        except AuditError as error:
            warn(f"fetchaudit: {error}")
            any_unread = True
            continue
        found = judge(record, settings, classic=gate == GateName.classic).judgement
        any_unusable |= found.verdict in UNUSABLE
        if as_json:
            fields = {name: getattr(found, name) for name in ("verdict", "rule", "reason", "score", "doubtful")}
            emit(to_json({"file": printable(name), **fields} if is_one_of_many else fields))
        else:
            show_line(judgement_line(found, name if is_one_of_many else None))
    if any_unread:
        raise Exit(ExitCode.FAILED)
    if strict and any_unusable:
        raise Exit(ExitCode.LIMIT_EXCEEDED)


def _saved_body(file: str) -> bytes:
    if Path(file).is_dir():
        raise AuditError(f"{file} is a folder: name its files, or audit it with `fetchaudit scan`")
    with files.explained(file):
        if file == "-":
            body = sys.stdin.buffer.read(MAX_BYTES + 1)
        else:
            with files.open_binary(files.locate(file)) as stream:
                body = stream.read(MAX_BYTES + 1)
    if len(body) > MAX_BYTES:
        raise AuditError(f"{file}: larger than the limit of {MAX_BYTES >> 20} MB for a body")
    return body
