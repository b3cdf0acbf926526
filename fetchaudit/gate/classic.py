"""The classic gate: three checks from Aleksey Spinov's article "Your AI Agent Trusts a 200 OK".

It gives the article's verdict on every body, in linear time. Status and history play no part.
"""

import re

from fetchaudit.model.enums import Verdict
from fetchaudit.model.judgement import Judgement

_MARKERS = (
    r"just a moment\.\.\.",
    "enable javascript and cookies to continue",
    "attention required",
    "access denied",
    "verify you are (?:a )?human",
    "are you a robot",
    "complete the security check",
    "cf-ray",
    "px-captcha",
    "hcaptcha",
    "g-recaptcha",
    "/recaptcha/",
    r"request unsuccessful\. incapsula",
)
_MIN_VISIBLE, _MIN_RATIO = 200, 0.10
_MARKER = re.compile("|".join(_MARKERS).replace("i", "[iı]").replace("s", "[sſ]"))
_BLOCK_START = re.compile(r"(?i)<(script|style)\b")
_TAG = re.compile("<[^>]+>")
_TAG_START = re.compile("(?i)<[a-z]")


def classic_judgement(body: str) -> Judgement:
    """Judge a body by its markers, by whether it is empty, and by its share of text."""
    lower = body.lower()
    if marker := _MARKER.search(lower):
        return Judgement(Verdict.BLOCKED, "classic_marker", f'marker "{marker[0]}" in the markup')
    if not body.strip():
        return Judgement(Verdict.EMPTY_SHELL, "classic_empty", "the body is empty")
    if "<" in body and ">" in body:
        ratio = _visible_chars(body) / len(body)
        if (chars := int(ratio * len(body))) < _MIN_VISIBLE and ratio < _MIN_RATIO:
            return Judgement(Verdict.EMPTY_SHELL, "classic_ratio", f"{chars} visible characters of {len(body)}")
        if ("<html" in lower and "</html>" not in lower) or _TAG_START.search(body, body.rfind(">")):
            return Judgement(Verdict.TRUNCATED, "classic_unclosed", "no </html>, or it ends inside a tag")
    return Judgement(Verdict.OK, "classic_passed", "none of the three checks tripped")


def _visible_chars(body: str) -> int:
    """A tag that is never closed would cost a search to the end each time, so each is searched for once."""
    kept, done = [], 0
    ends = {len(name): re.compile(f"(?i)</{name}>") for name in ("script", "style")}
    for start in _BLOCK_START.finditer(body):
        if start.start() < done or len(start[1]) not in ends:
            continue
        if end := ends[len(start[1])].search(body, start.end()):
            kept.append(body[done : start.start()])
            done = end.end()
        else:
            del ends[len(start[1])]
    tagged, last, rest = " ".join([*kept, body[done:]]).rpartition(">")
    return len(" ".join((_TAG.sub(" ", tagged + last) + rest).split()))
