"""HTTP caches that keep each response in a file named by its key: requests-cache, and hishel before version 1."""

import re

from fetchaudit.readers.reader import Opened, Reader, Values
from fetchaudit.readers.stores import cached_responses

_KEY_NAME = re.compile(r"(?:^|/)[0-9a-f]{16,64}(?:\.\w+)?$")
_REQUESTS_CACHE = re.compile(rb'(?s)\{.*?"_(?:decoded_)?content" ?:|\x80[\x02-\x05].*?_content')
_HISHEL = re.compile(rb'\{\s*"response": \{\s*"status": \d+,\s*"headers"')


def _claims(opened: Opened) -> bool:
    is_named_by_key = _KEY_NAME.search(opened.shard.source.name)
    return bool(is_named_by_key and (_HISHEL.match(opened.head) or _REQUESTS_CACHE.match(opened.head)))


def _read(opened: Opened) -> Values:
    read = cached_responses.of_early_hishel if _HISHEL.match(opened.head) else cached_responses.of_requests_cache
    yield 1, read(opened.whole())


READER = Reader("cache files", _claims, _read)
