"""A gate's log: each check as a native record, with what a scan needs for the same verdict and no credential."""

import re
import warnings
from datetime import datetime

from fetchaudit.live.journal import append, local_path, logged_url
from fetchaudit.model.enums import Verdict
from fetchaudit.model.loose_json import Json
from fetchaudit.model.secrets import MASK, masked
from fetchaudit.readers import read_fetch
from fetchaudit.settings import PathLike

# What `curl -i` prints before the body, once for each hop.
_HEADER_BLOCKS = re.compile(r"(?:HTTP/[\d.]+ \d{3}.*\n(?:[\w-]+:.*\n?)*\s*)+")
_COOKIE = re.compile(r"(?im)^(set-cookie:)[^\r\n]*")


class FetchLog:
    def __init__(self, path: PathLike) -> None:
        self._path = local_path(path)
        self._is_failing = False

    def write(self, record: Json, body: str | None, verdict: Verdict | None, time: datetime) -> None:
        """A crawl matters more than its log, so a failure is a warning, once until the log works again."""
        try:
            append(self._path, [_entry(record, body, verdict, time)])
        except OSError as error:
            was_failing, self._is_failing = self._is_failing, True
            if not was_failing:
                message = f"cannot write the log {self._path}: {error.strerror or error}; checks go on unlogged"
                warnings.warn(f"fetchaudit {message}", RuntimeWarning, stacklevel=3)
        else:
            self._is_failing = False


def _entry(record: Json, body: str | None, verdict: Verdict | None, time: datetime) -> Json:
    url, final_url, error = record["url"], record.get("final_url"), record.get("error")
    entry: Json = {
        "ts": time,
        "url": logged_url(url),
        "final_url": final_url and masked(final_url),
        "method": record.get("method"),
        "status": record.get("status"),
        "headers": _headers_that_count(record["headers"], verdict) if record.get("headers") else None,
        "error": error and masked(error),
        "tool": record.get("tool"),
        "verdict": verdict and verdict.value,
    }
    if body:
        # Walls and reader services quote the URL that was asked for.
        for name in ("final_url", "url"):
            if (given := record.get(name)) and given.strip() and given != entry[name]:
                body = body.replace(given, entry[name])
                body = body.replace(given.replace("&", "&amp;"), entry[name].replace("&", "&amp;"))
        if head := _HEADER_BLOCKS.match(body):
            body = masked(_COOKIE.sub(rf"\1 {MASK}", head[0])) + body[head.end() :]
    return {name: value for name, value in (entry | {"body": body}).items() if value is not None}


def _headers_that_count(headers: dict[str, str], verdict: Verdict | None) -> dict[str, str]:
    """Those that the reader of a scan keeps."""
    fetch = read_fetch({"headers": headers})
    # Decoding and masking change a body's size, so beside a whole body the length would make a scan see a cut.
    length = fetch.content_length if verdict == Verdict.TRUNCATED else None
    kept = {"content-type": fetch.content_type, "content-length": length}
    challenges = (line.partition(": ") for line in (fetch.headers or "").splitlines())
    return {name: str(value) for name, value in kept.items() if value is not None} | {
        name: value for name, _, value in challenges
    }
