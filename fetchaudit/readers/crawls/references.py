"""Bodies that a log does not hold but names, by a file's name or by a hash."""

import os
import re
from pathlib import Path

from fetchaudit.model.records import MAX_BYTES, Fetch
from fetchaudit.model.text import digest
from fetchaudit.readers.base import Context
from fetchaudit.readers.http import set_body

LONGEST_REFERENCE = 300
_FILE_NAME = re.compile(
    r"(?!https?:)[\w./\\:%=+@~-]+(?: [\w.-]+){0,2}\.(?:x?html?|md|txt|json|xml|pdf|bin|dat|body)(?:\.(?:gz|zst))?"
)
_HASH = re.compile(r"(?:\w{3,6}:)?(?=\d*[a-f])([0-9a-f]{16}|[0-9a-f]{32}|[0-9a-f]{40}|[0-9a-f]{64})")
_HASH_SUFFIXES = ("", ".html", ".html.gz", ".gz", ".md", ".txt")
# What a server sends for such a URL is a hash.
_CHECKSUM_URL = re.compile(r"(?i)sha\d*|md5|hash|checksum|token|commit|revision")


def is_reference(value: object, url: str) -> bool:
    """Whether what stands in a body's place is only the name of a file, or a hash."""
    if not isinstance(value, str) or len(value) > LONGEST_REFERENCE:
        return False
    is_name = _FILE_NAME.fullmatch(value) and (" " not in value or "/" in value or "\\" in value)
    return bool(is_name or (_HASH.fullmatch(value) and not _CHECKSUM_URL.search(url)))


def follow_reference(reference: str, fetch: Fetch, context: Context) -> None:
    """Give the fetch the body of the file that it names, or else say why it has none."""
    # The file may come, go or change while the log stays the same.
    context.intake.is_temporary = True
    if (file := _find(reference, context)) is None:
        context.note(
            "the log has only a file's name or a hash, and no such file is among the logs, so it is UNJUDGED", reference
        )
        fetch.absence = "the log has only the name or hash of a file that is not among the logs"
        return
    context.intake.followed.append(digest(file.as_posix()))
    with file.open("rb") as stream:
        set_body(fetch, stream.read(MAX_BYTES + 1), None)


def _find(reference: str, context: Context) -> Path | None:
    """Only below the scanned folder, since a log could name any file on the machine."""
    source = context.source
    if source.archive or not source.path.startswith("/"):
        return None
    folder = Path(source.path).parent
    root = Path(source.root or folder)
    if hashed := _HASH.fullmatch(reference):
        name = hashed[1]
        places = (
            f"{inner}/{path}"
            for inner in context.subfolders
            for path in (name, f"{name[:2]}/{name}", f"{name[:2]}/{name[2:]}")
        )
        candidates = (folder / f"{place}{suffix}" for place in places for suffix in _HASH_SUFFIXES)
    else:
        # The crawler ran in some other folder, or on another machine.
        parts = reference.replace("\\", "/").strip("/").split("/")
        candidates = (base.joinpath(*parts[start:]) for start in range(len(parts)) for base in (folder, root))
    found = (path.resolve() for path in candidates if os.path.isfile(path))  # noqa: PTH113
    return next((path for path in found if path.is_relative_to(root)), None)
