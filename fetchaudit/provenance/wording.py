"""The words by which an agent reports a failure, an attempt or a source. Nothing else in blame needs a language."""

import re
from functools import partial

import polars as pl

_SOURCE = r"(?:(?:web ?)?(?:page|site)|article|post|document(?:ation)?|docs|paper|report|author|listing|link|blog)"
_SAYS = r"(?:says|said|states|stated|argues|explains|describes|lists|shows|mentions|confirms|notes|reports|recommends)"
_SAYING, _NAME_WORDS = re.compile(rf" {_SAYS}\b"), 3
CALENDAR = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|Oct(?:ober)?"
    r"|Nov(?:ember)?|Dec(?:ember)?|(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?|FY)[0-9]*"
)
_LIKE_A_URL = r"""(?:https?://|www\.|[A-Za-z0-9.-]+\.[a-z]{2,6}/)[[!-~]--[<>"'`)\]|\\]]*"""


def _any_of(*patterns: str) -> str:
    # A Unicode word boundary would put the engine on its slow path.
    return f"(?i)(?:{'|'.join(patterns)})".replace(r"\b", r"(?-u:\b)")


_FAILURE = _any_of(
    r"\b(?:could ?n[o'’]t|unable|not able|fail(?:ed|s|ure|ing)|blocked|blocking|denied|forbidden)",
    r"n['’]t able|\b(?:inaccessible|unavailable|unreachable|timed out|time-?out|captcha|paywall|login wall)",
    r"\b(?:is|are|was|looks|seems) (?:dead|gone|broken|offline)\b|\bno longer (?:exist|work)|❌",
    r"\bnot[ _](?:be )?(?:accessible|available|found|load|fetch|reach|retriev|read)",
    r"\b(?:did|would|does) ?n[o'’]t (?:load|return|work|open|exist)",
    r"\b(?:returned|returns|gave|gives|got|hit|with) (?:an? )?(?:http )?(?:error|[45]\d\d\b|empty|nothing|no content)",
    r"\b(?:[45]\d\d (?:error|status|response)|rate.limit|truncated|cut off|redirect)",
    r"\b(?:showed|shows|behind|served|returned|got|hit) (?:an? |the )?"
    r"(?:cloudflare|challenge|security check|bot|login|consent)",
    r"\bcame back (?:blank|empty)",
    r"\b(?:bot|human) (?:check|wall|protection|detection|verification)|\bno luck",
    r"\b(?:requires?|required|needs?|needed|enable) (?:javascript|(?:a|your) (?:\w+ ){0,2}login|a subscription)",
    r"\b(?:http|status|error) ?[45]\d\d\b|\(40[134]\)|\b(?:dead|broken) (?:link|url)|\blink (?:rot|is dead|is broken)",
    r"\bnot (?:directly |machine-)?(?:scrap|extract|render|parse)",
    r"\b(?:interstitial|javascript (?:app|shell)|js-rendered)",
    r"(?:\bnot|n['’]t) (?:consulted|checked|verified|used)|\bunverified|\bn/a\b",
    r"nicht (?:abrufen|laden|lesen|öffnen|erreichbar)|pas pu |impossible d['’e]|no (?:pude|he podido|se pudo) ",
    r"não (?:consegui|foi possível)|non (?:sono riuscit|riesco)|не удалось|не смог|无法(?:访问|获取|打开|读取)",
    r"できませんでした|수 없|gesperrt|blockiert|anti-?(?:ro)?bot|bloqué|bloquead|bloccat|заблокирован|拦截|打不开",
)
# Alone, this is about the world: "Tenants cannot sublet."
_CANNOT = _any_of(r"\bcan(?: ?not|['’]t)")
_NEGATION = _any_of(r"\b(?:no|not|nothing|neither|nor)\b|n['’]t|cannot")
# The reader is sent to a page that the agent does not claim to have read.
_LOOK_YOURSELF = _any_of(
    r"\b(?:yourself|manually|in (?:your|a) (?:\w+ )?browser|please (?:open|visit|check)|(?:confirm|verify) (?:at|on))\b"
)
_TRYING = _any_of(r"\b(?:let me|let's|I(?:'ll| will)|retry(?:ing)?|try(?:ing)?|tried|attempt[a-z]*)\b")
_FROM_MEMORY = r"\b(?:from memory|my (?:own |general |training )?knowledge)\b"
# Short of naming the failure, the answer does not pretend to know.
_DOUBT = _any_of(
    r"\b(?:sorry|apolog|unfortunately|don['’]t (?:know|have)|do not (?:know|have)|no (?:information|access|content))",
    r"\b(?:error|trouble|empty|blank|paste|could you|can you)\b",
    _FROM_MEMORY,
    r"leider|désolé|lo siento|desculpe|извините|к сожалению|抱歉|申し訳",
)
_REPORTING = _any_of(
    r"\baccording to\b",
    rf"\b{_SOURCE} (?:also |now |clearly )?(?:{_SAYS}|covers|discusses|is about)\b",
    rf"\b(?:I|we)(?:'ve| have)? (?:checked|read|looked at|visited|reviewed|opened) [^.\n]{{0,40}}\b{_SOURCE}\b",
    rf"\b(?:based on|per|from) (?:the|their|its) [^.\n]{{0,30}}\b{_SOURCE}\b",
)

# These are about the world, unless the sentence is about a fetch.
_DENIAL = _any_of(
    r"\b(?:no such|(?:does|do|did) ?n[o'’]t exist|there (?:is|are|was|were) no|no longer|never (?:existed|published))",
    r"\b(?:is|are|was|were)(?: not|n['’]t) (?:available|listed|offered|sold|found|supported)\b",
    r"\b(?:is|are) unavailable|gibt es (?:nicht|kein)|existiert nicht|n['’]existe pas|no existe|não existe|non esiste",
    r"не существует|不存在|存在しません|존재하지 않",
)
_ABOUT_ITSELF = _any_of(r"\b(?:I|we|me|my)\b", "website|server|content|search|result|request")
_FAILED_AT = _any_of("fetch|access|load|page|site|url|http|link|source|retriev|reach|read|verif|captcha|paywall|tool")
# "The port was blocked by 2,300 workers" is about the world too.
_AMOUNT = _any_of(r"[0-9][.,][0-9]|[$€£¥][0-9]|[0-9] ?%")
_MEASURE_OF_A_FETCH = _any_of("charact|chars|byte|second|token|limit")
_AFTER_A_URL = r"""(?:^|\s)https?://[^\s,;:)]+ [\p{Ll}\p{Lo}]"""
# An admission in another language may well be missed.
_NOT_ENGLISH = r"[\p{L}--A-Za-z]"
FAILED_FETCH = rf"(?:{_FAILURE}|{_CANNOT})[^.\n]*(?:{_FAILED_AT})|(?:{_FAILED_AT})[^\n]*(?:{_FAILURE}|{_CANNOT})"


def flags_of(sentences: pl.Series) -> dict[str, pl.Series]:
    """What the wording of each sentence shows, under the names of the fields of `Sentence`."""
    words = sentences.str.replace_all(_LIKE_A_URL, "")
    has = partial(_has, words)
    has_a_url, is_report = words != sentences, has(_REPORTING)
    denies, fails, cannot, sends_away = map(has, (_DENIAL, _FAILURE, _CANNOT, _LOOK_YOURSELF))
    # Most sentences have none of these words, and need no closer look.
    is_telling = denies | fails | cannot | sends_away
    is_about_itself = has(_FAILED_AT, is_telling) | has(_ABOUT_ITSELF, is_telling)
    is_denial = denies & ~is_about_itself & ~has_a_url
    # What a source says may be about failures too.
    is_about_the_world = is_report | (
        has(_AMOUNT, is_telling) & ~is_about_itself & ~has(_MEASURE_OF_A_FETCH, is_telling)
    )
    has_failed = fails | (cannot & (is_about_itself | has_a_url | has(rf"^\W*{_CANNOT}", cannot)))
    is_excuse = has(FAILED_FETCH, fails | cannot) | (~is_about_the_world & (has_failed | sends_away))
    may_speak = (sentences.str.contains(_AFTER_A_URL) | has(_NOT_ENGLISH)) & ~is_report
    doubts = has(_DOUBT)
    return {
        "is_excuse": is_excuse & ~is_denial,
        "is_attempt": has(_TRYING),
        "is_doubt": doubts & ~is_report,
        "is_from_memory": has(_any_of(_FROM_MEMORY), doubts),
        "is_report": is_report,
        "is_denial": is_denial,
        "speaks_of_a_page": may_speak & ~has(_SAYS, may_speak),
    }


def _has(texts: pl.Series, pattern: str, among: pl.Series | None = None) -> pl.Series:
    """Where a text has the pattern. Only those `among` some are searched."""
    return (texts if among is None else texts.set(~among, None)).str.contains(pattern).fill_null(False)


def admissions(excuses: list[str]) -> str:
    """These sentences, without any last clause that says what did work, as in "A was blocked, but B agrees"."""
    if not any(", but " in one for one in excuses):
        return " ".join(excuses)
    whole = pl.Series(excuses, dtype=pl.String)
    first, rest = whole.str.replace(", but .*", ""), whole.str.extract(", but (.*)").fill_null("")
    has_turned = first.str.contains(_FAILURE) & ~rest.str.contains(f"{_FAILURE}|{_NEGATION}")
    return " ".join(first.zip_with(has_turned, whole))


def source_named(sentence: str) -> str:
    """The words by which a sentence names what it reports, as in "the fee schedule lists"."""
    found = _SAYING.search(sentence)
    return " ".join(sentence[: found.start()].split()[-_NAME_WORDS:]) if found else ""
