"""Reads HTTP headers, in whatever shape they were kept."""

from fetchaudit.model.loose_json import dicts, first, unstring

Headers = dict[str, str]

# Several lines of one of these are one list.
_LISTS = ("content-encoding", "transfer-encoding")
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "x-sucuri-block")


def challenge_lines(headers: Headers) -> str:
    """Those of the headers that mark a challenge, as lower-case "name: value" lines."""
    return "\n".join(f"{name}: {headers[name].lower()}" for name in _CHALLENGE_HEADERS if name in headers)


def header_map(value: object) -> Headers:
    """From a map, a list of pairs or of {name, value}, or the lines as they were sent. Names are in lower case."""
    value = unstring(value)
    pairs: list[tuple[object, object]]
    if isinstance(value, dict):
        pairs = list(value.items())
    elif isinstance(value, list):
        pairs = [(first(pair, "name", "key"), pair.get("value")) for pair in dicts(value)]
        pairs += [(pair[0], pair[-1]) for pair in value if isinstance(pair, (list, tuple)) and pair]
    elif isinstance(value, (str, bytes)):
        pairs = [line.partition(":")[::2] for line in _text(value).split("\n")]
    else:
        return {}
    headers = Headers()
    for key, text in pairs:
        name = _text(key).lower().replace("_", "-")
        if text and name in _LISTS:
            headers[name] = ",".join(
                filter(None, map(_text, [headers.get(name), *(text if isinstance(text, list) else [text])]))
            )
        elif text:
            headers[name] = _text(text)
    return headers


def _text(value: object) -> str:
    if isinstance(value, list) and value:
        value = value[0]
    if isinstance(value, bytes):
        return value.decode("latin-1").strip()
    return str(value).strip() if isinstance(value, (str, int, float)) else ""
