"""Turns the bytes of a log into text."""

import codecs

# The name of an error handler. Windows programs write their own code page, and mix it into UTF-8 logs.
STRAY_BYTES = "fetchaudit-cp1252"


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    # A character that a logger cut in half is no letter of a code page.
    is_cut = error.reason == "unexpected end of data" and len(stray) > 1
    return "\ufffd" if is_cut else stray.decode("cp1252", "replace"), error.end


codecs.register_error(STRAY_BYTES, _as_cp1252)


def decoded(content: bytes) -> str:
    """Read bytes as UTF-8, and any that are not as Windows-1252."""
    return content.decode("utf-8", STRAY_BYTES)
