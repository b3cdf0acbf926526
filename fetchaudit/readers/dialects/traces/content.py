"""The text of a message or result. What is no plain text is kept as JSON, for the envelope opener."""

from fetchaudit.model.loose_json import as_text, dig, first

_REDACTED = ("__REDACTED__", "[REDACTED]", "<redacted>")
_BLOCKS = ("text", "input_text", "output_text", "image", "image_url", "input_image", "document")
_MESSAGE_FIELDS = ("tool_call_id", "role")


def text_of(content: object) -> str | None:
    """The text in a string, in content blocks or in a message. None if there is none, or it was redacted."""
    if content is None or isinstance(content, str):
        return None if content in _REDACTED else content
    if isinstance(content, bytes):
        return content.decode(errors="replace")
    if isinstance(content, list):
        return _text_of_blocks(content)
    if isinstance(content, dict):
        if content.get("type") == "document":
            source = content.get("source")
            is_text = dig(source, "type") not in ("base64", "url", "file")
            return text_of(first(source, "data", "content")) if is_text else None
        if _is_block(content):
            return text_of(first(content, "text", "content", "value"))
        if "content" in content and not content.keys().isdisjoint(_MESSAGE_FIELDS):
            return text_of(content["content"])
        if len(content) == 1 and content.keys() < {"content", "output", "result"}:
            return text_of(next(iter(content.values())))
    return as_text(content)


def _text_of_blocks(parts: list[object]) -> str | None:
    known = [part for part in parts if isinstance(part, str) or _is_block(part)]
    texts = [text for part in known if (text := text_of(part)) is not None]
    if len(known) < len(parts):
        # Blocks of other types give way to a text beside them, unless one of them may hold the page.
        others = [part for part in parts if not isinstance(part, str) and not _is_block(part)]
        if not (texts and all(dig(part, "type") for part in others)) or _longest_text(others) > max(map(len, texts)):
            return as_text(parts)
    return "\n".join(texts) if texts or not parts else None


def _longest_text(value: object) -> int:
    if isinstance(value, (dict, list)):
        return max(map(_longest_text, value.values() if isinstance(value, dict) else value), default=0)
    return len(value) if isinstance(value, str) else 0


def _is_block(part: object) -> bool:
    """One of a type that is not known is known by its text, unless it names a page."""
    if not isinstance(part, dict):
        return False
    is_text = (
        isinstance(part.get("text"), str)
        and (len(part) == 1 or "type" in part)
        and part.keys().isdisjoint(("url", "uri", "id"))
    )
    return is_text or part.get("type") in _BLOCKS
