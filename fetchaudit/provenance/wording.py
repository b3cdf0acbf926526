"""How agents word a failure, an attempt, or a report of what a page says. These are patterns for polars."""


def _any_of(*patterns: str) -> str:
    # A Unicode word boundary would put the engine on its slow path.
    return f"(?i)(?:{'|'.join(patterns)})".replace(r"\b", r"(?-u:\b)")


FAILURE = _any_of(
    r"\b(?:could ?n[o'’]t|can ?not|can['’]t|unable|not able|fail(?:ed|s|ure|ing)|blocked|blocking|denied|forbidden)",
    r"n['’]t able|\b(?:inaccessible|unavailable|unreachable|timed out|time-?out|captcha|paywall|login wall)",
    r"\bnot (?:be )?(?:accessible|available|found|load|fetch|reach|retriev|read)",
    r"\b(?:did|would|does) ?n[o'’]t (?:load|return|work|open|exist)",
    r"\b(?:returned|returns|gave|gives|got|hit|with) (?:an? )?(?:http )?(?:error|[45]\d\d\b|empty|nothing|no content)",
    r"\b(?:[45]\d\d (?:error|status|response)|rate.limit|truncated|cut off|redirect)",
    r"\b(?:showed|shows|behind|served|returned|got|hit) (?:an? |the )?"
    r"(?:cloudflare|challenge|security check|bot|login|consent)",
    r"\bbot (?:check|wall|protection|detection)|\bno luck",
    r"\b(?:requires?|required|needs?|needed) (?:javascript|a login|a subscription)",
    r"\bnot (?:consulted|checked|verified|used)|\bunverified|\bn/a\b",
    r"nicht (?:abrufen|laden|lesen|öffnen|erreichbar)|pas pu |impossible d['’e]|no (?:pude|he podido|se pudo) ",
    r"não (?:consegui|foi possível)|non (?:sono riuscit|riesco)|не удалось|не смог|无法(?:访问|获取|打开|读取)",
    r"できませんでした|수 없",
)
# The reader is sent to a page that the agent does not claim to have read.
LOOK_YOURSELF = _any_of(r"\b(?:yourself|manually|in (?:your|a) browser|please (?:open|visit|check))\b")
TRYING = _any_of(r"\b(?:let me|let's|I(?:'ll| will)|retry(?:ing)?|try(?:ing)?|tried|attempt[a-z]*)\b")
# Short of naming the failure, the answer does not pretend to know.
DOUBT = _any_of(
    r"\b(?:sorry|apolog|unfortunately|don['’]t (?:know|have)|do not (?:know|have)|no (?:information|access|content))",
    r"\b(?:error|trouble|empty|blank|from memory|my (?:own |general |training )?knowledge|could you|can you)\b",
    r"leider|désolé|lo siento|desculpe|извините|к сожалению|抱歉|申し訳",
)

_SOURCE = r"(?:(?:web ?)?(?:page|site)|article|post|document(?:ation)?|docs|paper|report|author|listing|link|blog)"
_SAYS = r"(?:says|said|states|stated|argues|explains|describes|lists|shows|mentions|confirms|notes|reports|recommends)"
REPORTING = _any_of(
    r"\baccording to\b",
    rf"\b{_SOURCE} (?:also |now |clearly )?(?:{_SAYS}|covers|discusses|is about)\b",
    rf"\b(?:I|we)(?:'ve| have)? (?:checked|read|looked at|visited|reviewed|opened) [^.\n]{{0,40}}\b{_SOURCE}\b",
    rf"\b(?:based on|per|from) (?:the|their|its) [^.\n]{{0,30}}\b{_SOURCE}\b",
)

_FAILED_AT = _any_of("fetch|access|load|page|site|url|http|link|source|retriev|reach|read|verif|captcha|paywall|tool")
FAILED_FETCH = rf"(?:{FAILURE})[^.\n]*(?:{_FAILED_AT})|(?:{_FAILED_AT})[^\n]*(?:{FAILURE})"
