"""A gate's log: each check as a native record, with what a scan needs for the same verdict and no credential."""

import os
import re
import warnings
from collections.abc import Iterable
from datetime import datetime
from itertools import starmap

from fetchaudit.live.journal import append, local_path, logged_url
from fetchaudit.model.enums import Verdict
from fetchaudit.model.hashing import digest
from fetchaudit.model.loose_json import Json
from fetchaudit.model.records import Fetch
from fetchaudit.model.secrets import MASK, masked
from fetchaudit.settings import PathLike

# What `curl -i` prints before the body, once for each hop.
_HEADER_BLOCKS = re.compile(r"(?:HTTP/[\d.]+ \d{3}.*\n(?:[\w-]+:.*\n?)*\s*)+")
_COOKIE = re.compile(r"(?im)^(set-cookie:)[^\r\n]*")
_KEY = os.urandom(16).hex()


class FetchLog:
    def __init__(self, path: PathLike) -> None:
        self._path = local_path(path)
        self._is_failing = False

    def write(self, checks: Iterable[tuple[Fetch, Verdict, datetime]]) -> None:
        """A crawl matters more than its log, so a failure is a warning, once until the log works again."""
        try:
            append(self._path, starmap(_entry, checks))
        except OSError as error:
            was_failing, self._is_failing = self._is_failing, True
            if not was_failing:
                message = f"cannot write the log {self._path}: {error.strerror or error}; checks go on unlogged"
                warnings.warn(f"fetchaudit {message}", RuntimeWarning, stacklevel=4)
        else:
            self._is_failing = False


def _entry(fetch: Fetch, verdict: Verdict, time: datetime) -> Json:
    body, final_url = fetch.body, fetch.final_url if fetch.final_url != fetch.url else None
    entry: Json = {
        "ts": time,
        "url": logged_url(fetch.url),
        "final_url": final_url and masked(final_url),
        "method": fetch.method,
        # It tells one request from another. What was sent may be a password, so the hash has a key that is not kept.
        "request_body": fetch.part and digest(_KEY + fetch.part),
        "status": fetch.status or fetch.envelope_status,
        "headers": _headers_that_count(fetch, verdict) or None,
        "truncated": True if fetch.logged_cut else None,
        "error": fetch.error and masked(fetch.error),
        "tool": fetch.tool,
        "verdict": verdict.value,
    }
    if body:
        # Walls and reader services quote the URL that was asked for.
        for given in filter(None, (final_url, fetch.url.strip(), fetch.redirects_to)):
            if (hidden := masked(given)) != given:
                body = body.replace(given, hidden).replace(given.replace("&", "&amp;"), hidden.replace("&", "&amp;"))
        if head := _HEADER_BLOCKS.match(body):
            body = masked(_COOKIE.sub(rf"\1 {MASK}", head[0])) + body[head.end() :]
    return {name: value for name, value in (entry | {"body": body}).items() if value is not None}


def _headers_that_count(fetch: Fetch, verdict: Verdict) -> dict[str, str]:
    """Those that the reader of a scan keeps."""
    # Decoding and masking change a body's size, so beside a whole body the length would make a scan see a cut.
    length = fetch.content_length if verdict == Verdict.TRUNCATED else None
    location = fetch.redirects_to and masked(fetch.redirects_to)
    kept = {"content-type": fetch.content_type, "content-length": length, "location": location}
    challenges = (line.partition(": ") for line in (fetch.headers or "").splitlines())
    return {name: str(value) for name, value in kept.items() if value is not None} | {
        name: value for name, _, value in challenges
    }
