"""The fields that were found in one record."""

import json
from typing import Any

from fetchaudit.model.decoding import decoded
from fetchaudit.model.headers import Headers
from fetchaudit.readers.dialects.base import Context
from fetchaudit.readers.dialects.crawls.layouts import Layout

_NOTHING = ("", "null", "none", "nan", "false", "0", "n/a", "na", "-", "[]", "{}", "no", "ok")


class Found:
    context: Context
    layout: Layout
    # By the field's native name: its value, and the path at which the record has it.
    values: dict[str, Any]
    where: dict[str, str]
    headers: Headers

    def is_set(self, name: str) -> bool:
        value = self.values.get(name)
        return bool(value) and str(value).strip().lower() not in _NOTHING


def as_text(value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return decoded(value)
    if isinstance(value, float) and value != value:
        return None
    # Selectors export a list of strings, and API clients the parsed JSON.
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    return json.dumps(value, ensure_ascii=False, default=str)
