"""Masks credentials in URLs, and in any text that may quote a URL, a header or a command.

A masked value keeps a short hash, so that two URLs that differ only in it remain two pages. A password keeps none,
since it could be guessed from one. Mask first and shorten afterwards: a cut may take away what shows that a value is
secret.
"""

import re
from collections.abc import Callable
from hashlib import blake2b

from ahocorasick_rs import AhoCorasick, BytesAhoCorasick

MASK = "***"
# Text that has none of these, in any case, holds nothing to mask.
SIGNS = (
    *("@", "%40", "key", "token", "secret", "pass", "pw", "cred", "sig", "auth", "sess", "sid", "jwt", "appid"),
    *("hmac", "code", "ticket", "cookie", "bearer", "hook", "/bot", " -u", " -b", "user", "sk-", "sk_", "ghp_", "gho_"),
    *("ghu_", "ghs_", "ghr_", "github_pat", "xox", "akia", "aiza", "eyj", "glpat"),
)

_ANY_SIGN = BytesAhoCorasick([sign.encode() for sign in SIGNS])
# With what the names and the shapes of secrets start.
_NAME_SIGNS = AhoCorasick(
    [
        "key",
        "token",
        "secret",
        "pass",
        "pw",
        "cred",
        "sig",
        "auth",
        "cookie",
        "sess",
        "sid",
        "jwt",
        "appid",
        "hmac",
        "code",
        "ticket",
    ]
)
_SHAPE_SIGNS = AhoCorasick(
    [
        "bearer ",
        "/bot",
        "hooks.",
        "/api/webhooks/",
        " -",
        "?-",
        "sk-",
        "sk_",
        "gh",
        "github_pat",
        "glpat",
        "xox",
        "akia",
        "aiza",
        "eyj",
    ]
)
_BLANKS_AS_SPACES = bytes.maketrans(b"\t\n\r\x0b\x0c", b"     ")
_HASH_LETTERS = 10
_ALREADY_MASKED = re.compile(rf"\*\*\*(?:[a-z]{{{_HASH_LETTERS}}})?(?![A-Za-z0-9])")

_HOST = r"(?:[\w-]+\.[a-z][\w.-]*|\d{1,3}(?:\.\d{1,3}){3}(?![\w-])|\[[\da-fA-F]*:[\da-fA-F:.]+\]|localhost\b)"
# After the colon comes a password and no port, so this much may hold a slash too.
_ODD_LOGIN = (
    r"(?:[^\s/?#:\[]{1,100}:(?!\d{1,5}(?:[/?#\s]|$))"
    rf"|(?!localhost)[\w-]{{1,100}}:(?=[^\s@]{{0,200}}@{_HOST}))[^\s@]{{0,200}}(?:@[^\s/?#]{{0,200}})?"
)
# A password with an @ of its own: no host follows that one, nor a path or query, and a host follows the next.
_REST_OF_LOGIN = (
    r"(?!localhost)[^\s./?#:@]{0,100}"
    rf"(?:[?#][^\s/=]{{0,200}}@(?={_HOST})|/[^\s/=]{{1,200}}@(?={_HOST}[/:]))"
)
LOGIN = rf"(?:[^\s/?#]{{0,400}}|{_ODD_LOGIN})@(?:{_REST_OF_LOGIN})?"
_LOGINS = re.compile(
    rf"(?:(?<=://)|(?<=:\\/\\/)){LOGIN}(?=[\w\[])"
    r"|(?<=%3A%2F%2F)(?:(?!%2F)[^\s&/]){1,300}%40"
    r"|(?<![^\s'\"=(])(?!mailto:)[\w.+-]{1,100}:[^\s@/:'\"]{3,200}@(?=[\w-]+[.:]\w)",
    re.IGNORECASE,
)

_NAME_ENDS = (
    "key|token|secret|pass(?:word|wd|phrase|code)?|pwd?|credentials?|sig(?:nature)?|auth(?:orization)?|cookie"
    "|sess(?:ion)?(?:[_-]?id)?|sid|jwt|appid|hmac|code|ticket"
)
# These go on to name the secret itself, as in password1, token_v2 and password_confirmation.
_SAME_SECRET = r"[_-]?(?:v?\d{1,2}|confirm[a-z]*|again|repeat|verify|new|old|value|hash|raw|b64|base64|str(?:ing)?)"
_OTHER_SUFFIX = rf"(?![\w-]{{0,24}}(?:{_NAME_ENDS})(?:{_SAME_SECRET})?(?![\w-]))[_-][a-z0-9_-]{{1,24}}"
# As in user[password] and api_key[].
_BRACKETS = r"(?:\]|%5D)?(?:(?:\[|%5B)\w{0,20}(?:\]|%5D)){0,3}"
_QUOTE = r"""\\*['"]"""
_NAMED_VALUE = re.compile(
    rf"(?P<name>{_NAME_ENDS})(?:(?P<same>{_SAME_SECRET})|(?P<suffix>{_OTHER_SUFFIX}))?{_BRACKETS}(?:"
    # 'name': 'value', name="value", ('name', 'value') and {"name": "name", "value": "value"}, perhaps escaped
    rf"""(?:\\*['"]?\]?\s{{0,9}}(?::|=>?)|(?P<listed>(?:{_QUOTE})?\s?,)|{_QUOTE},?\s{{0,20}}(?:{_QUOTE})?value(?:{_QUOTE})?\s?[:=])"""
    rf"\s{{0,9}}\[?b?(?P<quote>{_QUOTE})(?P<quoted>(?:(?!(?P=quote))(?:\\.|[^\n])){{1,4000}}+)"
    # What follows a comma may be the next name.
    r"(?(listed)(?!(?P=quote)\s?:))"
    rf"|{_QUOTE}\s?:\s?(?P<number>\d+)"
    r"""|=(?P<parameter>(?:(?!\\u0026)[^&#\s"'<>])+)"""
    # Only in a URL that is encoded as a whole does an encoded & end the value.
    r"""|%3D(?P<encoded>(?:(?!%26)[^&#\s"'<>])+)"""
    r"|>(?P<element>[^\s<>]{1,4000})(?=</[\w:.-]{0,40}(?P=name))"
    r"""|:\s?(?:(?:basic|bearer|token|digest|bot|apikey)\s)?(?P<header>(?:[^\s"'<>,;]|;\s?(?=[\w.-]+=))+)"""
    r")",
    re.IGNORECASE,
)
_NAME_START = re.compile(r"(?:%3F|%26|%5B|\\u0026)?((?:(?!%3F|%26|%5B)[\w.-])*)$", re.IGNORECASE)
_LONGEST_NAME, _LONGEST_LOGIN = 40, 400
# Whatever value these have is masked. Under any other name it has to be long enough to be a credential.
_SURE_NAME = re.compile(
    r"(?:key|token|sid|pass|pwd?|sig|jwt|auth|session|appid)"
    r"|.*(?:secret|password|passwd|passphrase|passcode|credentials?|signature|authorization|sess(?:ion)?[_-]?id"
    r"|(?:api|access|auth|app|private|license|subscription|secret|user)[_-]?key|[_-](?:pass|pwd?)"
    r"|(?:access|auth|api|app|bot|csrf|xsrf|id|login|refresh|reset|security|session|user|private|bearer)[_-]?token)"
)
_INNOCENT_NAME = re.compile(
    r".*(?:(?:sort|order|group|cache|partition|row|primary|foreign|project|issue|search|public|hot)[_-]?key"
    r"|(?:page|next|continuation|cursor)[_-]?token|(?:by|com|sur)pass|(?:ob|pos)session"
    r"|.(?<!auth)(?<!auth[_-])(?<!access[_-])code)"
)
# As in newsid and whiskey. A capital starts a word, as in mapKey.
_END_OF_A_WORD = re.compile(r".*(?:[A-Za-z](?:key|sid|sId|sID)|[A-Z](?:KEY|SID))")
_COMPOUND_NAME = re.compile(
    r".*(?:\bws|api|php|sess|session|access|auth|app|private|license|subscription|secret|user|client|consumer|account"
    r"|dev|developer|master|admin|service|security|signing|token|pass|share|resource|rl)key"
    r"|(?:.*[^a-z])?(?:ws|s?api|php|j?session|sess|auth|user|login)sid"
)
_PASSWORD_NAME = re.compile(r".*(?:pass(?:word|wd|phrase|code)?|pwd?)")
# Under any suffix that is not about the secret, these still name one, as in api_key_prod.
_STRONG_NAME = re.compile(r".*(?:password|passwd|secret|token|api[_-]?key|access[_-]?key)")
_ABOUT_A_SECRET = re.compile(
    r"(?i).*(?:types?|id|name|count|used|usage|limit|length|size|ur[il]|path|file|expir\w*|at|time|address|endpoint"
    r"|policy|scope|method|field|label|hint|reset|required|error)"
)
# Basic authentication is a password in base64.
_PASSWORD_SIGN = re.compile(r"""(?i)\s--[\w-]*password\s|[\w'"\\]+\s?[:=,][\s\[b'"\\]*basic\s""")
_LEAST_CHARS, _LEAST_CHARS_OF_A_CODE = 8, 20

_SHAPES = re.compile(
    r"""(?:(?i:bearer) |/bot[0-9]{5,}:|hooks\.slack\.com/services/|/api/webhooks/)"""
    r"""(?P<after_sign>[\w.~+=-][\w.~+/=-]{11,})"""
    r"""|\s(?:-[ub]|--(?:proxy-)?user)[ =]['"]?(?P<login>(?=[^\s'"]*[:=])[^\s'"]+)"""
    r"""|\s--(?:[\w-]{0,20}(?:password|token|api-?key|secret)|cookie)\s['"]?(?P<option>[^\s'"-][^\s'"]*)"""
    r"|(?<![\w-])(?P<token>(?:sk-(?:[a-z0-9]{2,8}-){0,2}|sk_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-\d)"
    r"(?=[\w-]{0,30}[A-Z])[\w-]{16,}|AKIA[A-Z0-9]{16}|AIza[\w-]{35}|eyJ[\w-]{8,2000}\.eyJ[\w-]+\.[\w-]+)"
)
# Text that does not match this holds nothing to mask. It is for polars, which is quick at finding that out.
MAY_HOLD_SECRET = (
    rf"""(?i)[:/][^\s]*(?:@|%40)|%3A%2F%2F|(?:{_NAME_ENDS})[\w%\[\]-]*(?:[\\'"\]\s]*[:=>]|%3D|[\\'"\s]*,[\s\[b\\]*['"]|[\\'",\s]+value)"""
    r"|bearer |/bot[0-9]|hooks|\s-[ub][ =]|\s--[\w-]*(?:user|password|token|key|secret|cookie)"
    r"|sk[-_]|gh[pousr]_|github_pat|glpat|xox|akia|aiza|eyj"
)


def masked(text: str) -> str:
    """Mask every secret in a text. Masking what is masked changes nothing."""
    if not _ANY_SIGN.find_matches_as_indexes(text.lower().encode(errors="replace")):
        return text
    if "@" in text or "%40" in text:
        text = _LOGINS.sub(lambda login: MASK + ("@" if login[0].endswith("@") else "%40"), text)
    text = _sub_at_signs(_NAMED_VALUE, _NAME_SIGNS, _hide_if_secret, text)
    return _sub_at_signs(_SHAPES, _SHAPE_SIGNS, _hide_value, text)


def _sub_at_signs(pattern: re.Pattern[str], signs: AhoCorasick, hide: Callable[[re.Match[str]], str], text: str) -> str:
    """Do as `pattern.sub` does, for a pattern that matches only at one of the signs. That is many times as fast."""
    # This keeps every character in its place.
    lowered = text.encode("ascii", "replace").lower().translate(_BLANKS_AS_SPACES).decode()
    parts, end = list[str](), 0
    for start in sorted({start for _, start, _ in signs.find_matches_as_indexes(lowered, overlapping=True)}):
        if start >= end and (found := pattern.match(text, start)):
            parts += text[end:start], hide(found)
            end = found.end()
    return "".join((*parts, text[end:]))


def masked_path(path: str) -> str:
    """Mask each name in a file's path. A mirror saves a page under its URL, query and all."""
    return "/".join(map(masked, path.split("/"))) if masked(path) != path else path


def masked_start(text: str, chars: int) -> str:
    """The start of a text, masked before it is cut."""
    return masked(text[: chars + _LONGEST_LOGIN])[:chars]


def _hide_if_secret(pair: re.Match[str]) -> str:
    before = _NAME_START.search(pair.string[max(0, pair.start() - _LONGEST_NAME) : pair.start()])
    written, value = f"{before[1] if before else ''}{pair['name']}", pair[str(pair.lastgroup)]
    name = written.lower()
    is_innocent = _INNOCENT_NAME.fullmatch(name) or (
        _END_OF_A_WORD.fullmatch(written)
        and pair["name"].lower() in ("key", "sid")
        and not _COMPOUND_NAME.fullmatch(name)
    )
    is_long = len(value) >= (_LEAST_CHARS_OF_A_CODE if name.endswith(("code", "ticket")) else _LEAST_CHARS)
    is_password = bool(_PASSWORD_NAME.fullmatch(name))
    if pair["suffix"]:
        is_prose = pair["header"] and value.rstrip(".!?:").isalpha()
        is_strong = _STRONG_NAME.fullmatch(name) and not _ABOUT_A_SECRET.fullmatch(pair["suffix"])
        is_secret = bool(is_strong and is_long and not is_innocent and not is_prose)
    elif pair["same"] and not is_password:
        is_secret = is_long and not is_innocent and not (pair["header"] and value.rstrip(".!?:").isalpha())
    elif pair["header"] or pair["number"]:
        # Prose has colons too, but plain words after them.
        word = value.rstrip(".!?:")
        is_secret = is_long and not word.isalpha() and "://" not in value and not is_innocent
        # A form's text runs from one label to the next, as in "Password: Forgotten?".
        is_label = pair["name"].istitle() and word.isalpha() and word.istitle()
        is_secret |= name.endswith(("password", "passwd", "passphrase", "pwd", "secret")) and not is_label
        is_secret |= is_long and name.endswith(("-key", "_key", "apikey", "-token", "_token", "authorization"))
    else:
        is_secret = bool(_SURE_NAME.fullmatch(name)) or (is_long and not is_innocent)
    if is_secret:
        return _hide_value(pair, is_password=is_password)
    # An innocent value may be a URL with secrets of its own.
    start = pair.start(str(pair.lastgroup)) - pair.start()
    return pair[0][:start] + (masked(value) if len(_NAMED_VALUE.findall(value)) else value)


def _hide_value(found: re.Match[str], *, is_password: bool = False) -> str:
    """Mask the last group of a match."""
    group = str(found.lastgroup)
    if _ALREADY_MASKED.match(found[group]):
        return found[0]
    # A sentence's full stop is no part of the URL that it cites.
    value = found[group].rstrip(".,;:!?)]") or found[group]
    hashed = blake2b(value.encode(errors="replace"), digest_size=_HASH_LETTERS).digest()
    is_password |= group == "login" or bool(_PASSWORD_SIGN.match(found[0]))
    letters = "" if is_password else "".join(chr(ord("a") + byte % 26) for byte in hashed)
    return found[0][: found.start(group) - found.start()] + MASK + letters + found[group][len(value) :]
