"""Bytes that never became the text that they stand for."""

import re

from fetchaudit.gate.batch import SAMPLE_CHARS, Case
from fetchaudit.gate.rules.base import quoted, rule
from fetchaudit.model.enums import Verdict

_QUOTE_CHARS = 40
_FILE_MAGIC = re.compile(
    r"%PDF-\d|\x1f[\x8b\ufffd‹]|PK\x03\x04|.PNG\r?\n\x1a|\([\xb5\ufffd]/[\xfd\ufffd]|JVBERi0x|H4sIA"
    r"|b['\"](?:%PDF-|\\x1f\\x8b)"
)
_UNDECODED = re.compile(r"[\ufffd\x00-\x08\x0e-\x1a\x1c-\x1f\x7f]")
# Binary data has the first few control characters, if it has any.
_SIGNS_OF_BINARY = "\ufffd\0\1\2\3"
_LEAST_UNDECODED = 8
# A few wrong accents leave a text readable. With this share of foreign characters, it was in another script.
_OTHER_SCRIPT_SHARE = 0.4
_LEAST_FOREIGN = 20
_FOREIGN_RUN = re.compile(r"[^\x00-\x7f]{4,}")
_LATIN_1_RUN = re.compile(r"[\x80-\xff]{4,}")
_LATIN_1_LETTERS = 12
# Charsets in which UTF-8 is often read by mistake.
_WRONG_CHARSETS = ("cp1252", "cp1251", "cp1250", "cp1254", "cp1256", "mac_roman", "cp437", "koi8_r", "gbk", "cp932")
_MOST = 0.8
_FIRST_EAST_ASIAN = "\u2e80"
_GLYPH_CODE = re.compile(
    r"\(cid:\d+\)|GLYPH<[^>]*>|(?<![\w/])(?:/(?:\.notdef|uni[0-9A-F]{4}|[A-Za-z]{0,3}\d{1,5}))+(?![\w.])|[\ue000-\uf8ff]"
)
_GLYPH_SHARE = 0.5
_LEAST_GLYPH_CHARS = 40

_RUSSIAN = "Паром отходит от северного причала каждый час, пока не стемнеет."


@rule(
    Verdict.GARBLED,
    hit="%PDF-1.7\n1 0 obj",
    near_miss="A PDF file starts with %PDF-1.7.",
    where=lambda batch: batch.starts_with(_FILE_MAGIC),
)
def file_bytes(case: Case) -> str | None:
    """The first bytes of a PDF, gzip, zstd, zip or PNG file, logged as text."""
    return f"starts with {quoted(case.document.source, 8)}, as a binary file does"


@rule(
    Verdict.GARBLED,
    hit="\ufffd\ufffd\x03a " * 9,
    near_miss="Caf\ufffd Royal opens at nine.",
    where=lambda batch: batch.opens_with_any(_SIGNS_OF_BINARY),
)
def undecoded(case: Case) -> str | None:
    """Many replacement and control characters (see `garbled_share`)."""
    for text in (case.document.source, case.document.text):
        sample = text[:SAMPLE_CHARS]
        count = len(_UNDECODED.findall(sample))
        if count >= _LEAST_UNDECODED and count > case.limits.garbled_share * len(sample):
            return f"{count} of the first {len(sample)} characters are undecoded bytes"
    return None


@rule(
    Verdict.GARBLED,
    hit=_RUSSIAN.encode().decode("cp1251", "ignore"),
    near_miss=_RUSSIAN,
    where=lambda batch: ~batch.is_ascii(),
)
def wrong_charset(case: Case) -> str | None:
    """Text in another script that was decoded with the wrong charset."""
    sample = (case.document.main or case.document.text)[:SAMPLE_CHARS]
    least = max(_LEAST_FOREIGN, _OTHER_SCRIPT_SHARE * len(sample))
    if len(sample) - len(sample.encode("ascii", "ignore")) < least:
        return None
    # No language strings accented letters together, and a ruler or an ornament repeats one.
    latin = "".join(_LATIN_1_RUN.findall(sample))
    if len(latin) >= least / 2 and len(set(latin)) >= _LATIN_1_LETTERS:
        return f"{quoted(sample, _QUOTE_CHARS)} is another script, read as Latin-1"
    runs = " ".join(_FOREIGN_RUN.findall(sample))
    for charset in _WRONG_CHARSETS if len(runs) >= least / 2 else ():
        if _was_utf8(runs, charset):
            return f"{quoted(sample, _QUOTE_CHARS)} is UTF-8, read as {charset}"
    return None


def _was_utf8(text: str, charset: str) -> bool:
    """Other bytes are hardly ever valid UTF-8 by chance. Some are lost on the way, so most is enough."""
    original = text.encode(charset, "ignore")
    # Charsets of East Asia hold Greek and Cyrillic too, in bytes that pass for UTF-8.
    if len(original) > len(text) and sorted(text)[len(text) // 2] < _FIRST_EAST_ASIAN:
        return False
    valid = original.decode("utf-8", "ignore").encode()
    return (
        len(original) >= _MOST * len(text)
        and len(valid) >= _MOST * len(original)
        and len(set(valid)) >= _LATIN_1_LETTERS
    )


@rule(
    Verdict.GARBLED,
    hit="".join(f"(cid:{number})" for number in range(40)),
    near_miss="Spring tides (cid:2) come twice a month, and neap tides between them.",
    where=lambda batch: batch.is_text & (batch.length.text >= _LEAST_GLYPH_CHARS),
)
def glyph_codes(case: Case) -> str | None:
    """A PDF's glyph numbers in place of its letters."""
    sample = case.document.text[:SAMPLE_CHARS]
    if not _GLYPH_CODE.search(sample, len(sample) // 2, len(sample) // 2 + _QUOTE_CHARS):
        return None
    codes = "".join(_GLYPH_CODE.findall(sample))
    if len(codes) >= max(_LEAST_GLYPH_CHARS, _GLYPH_SHARE * len(sample)):
        return f"{len(codes)} of the first {len(sample)} characters are glyph codes: {quoted(codes, _QUOTE_CHARS)}"
    return None


RULES = (file_bytes, undecoded, wrong_charset, glyph_codes)
