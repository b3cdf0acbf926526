"""The text of a message or result. What is no plain text is kept as JSON, for the envelope opener."""

from fetchaudit.model.loose_json import as_text, dig, first

_REDACTED = ("__REDACTED__", "[REDACTED]", "<redacted>")
_BLOCKS = ("text", "input_text", "output_text", "image", "image_url", "input_image", "document")
_MESSAGE_FIELDS = ("tool_call_id", "retrieved_at", "role")


def text_of(content: object) -> str | None:
    if content is None or isinstance(content, str):
        return None if content in _REDACTED else content
    if isinstance(content, bytes):
        return content.decode(errors="replace")
    if isinstance(content, list) and all(isinstance(part, str) or _is_block(part) for part in content):
        texts = [text for part in content if (text := text_of(part)) is not None]
        return "\n".join(texts) if texts or not content else None
    if isinstance(content, dict):
        if content.get("type") == "document":
            return text_of(dig(content, "source", "data")) if dig(content, "source", "type") == "text" else None
        if _is_block(content):
            return text_of(first(content, "text", "content", "value"))
        if "content" in content and not content.keys().isdisjoint(_MESSAGE_FIELDS):
            return text_of(content["content"])
        if len(content) == 1 and content.keys() < {"content", "output", "result"}:
            return text_of(next(iter(content.values())))
    return as_text(content)


def _is_block(part: object) -> bool:
    return isinstance(part, dict) and (part.keys() == {"text"} or part.get("type") in _BLOCKS)
