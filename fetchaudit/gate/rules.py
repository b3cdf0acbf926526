"""The default gate's rules, in order: the first that holds gives the verdict. A null condition does not hold."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from fetchaudit.gate import tool_speech
from fetchaudit.gate.phrases import MENU_LINKS, cue_count, heard, phrasebook, quote_cues, quote_heard
from fetchaudit.model.config import Marker, Profile, Thresholds
from fetchaudit.model.enums import Verdict
from fetchaudit.model.urls import mask_secrets


class Guard(NamedTuple):
    """A cheap condition that has to hold too. If it holds for no row, the rule's regexes are not even compiled."""

    name: str
    when: pl.Expr


@dataclass(frozen=True)
class Rule:
    name: str
    verdict: Verdict
    about: str
    when: pl.Expr
    reason: pl.Expr
    only_if: Guard | None = None


chars, text, kind, lead = pl.col("text_chars"), pl.col("text"), pl.col("content_kind"), pl.col("lead")
status, is_html = pl.col("final_status"), kind == "html"
# The text that is not the page's title.
content_chars = chars - pl.when(is_html).then(pl.col("title").str.strip_chars().str.len_chars()).fill_null(0)
readable = content_chars - pl.col("noscript_chars").fill_null(0)
whole_page = ~pl.col("paged") & ~pl.col("preview") & ~pl.col("summary")

LOGGED_FAILURE = ((pl.col("status") >= 400) | (pl.col("status") == 0) | pl.col("error").is_not_null()).fill_null(False)

_ASSET_TYPE = r"(?i)^\s*(?:image|font|audio|video)/|^\s*text/css|(?:java|ecma)script|font-|/wasm"
_ASSET_PATH = r"(?i)^[^?]*/[^?]*\.(?:png|jpe?g|gif|webp|avif|ico|svg|css|m?js|woff2?|ttf|otf|eot|mp[34]|webm)(?:\?|$)"
_LOGIN_URL = r"(?i)log[_-]?[io]n|sign[_-]?(?:in|on|up)|authwall|/(?:sso|o?auth2?|saml|register)(?:[/?]|$)"
_WALL_URL = r"(?i)://consent\.|/(?:sorry/|showcaptcha|captcha|authwall|checkpoint/|collectconsent|blocked)"
_FILE_MAGIC = (
    r"^(?:%PDF-\d|\x1f[\x8b\x{FFFD}‹]|PK\x03\x04|.PNG\r?\n\x1a|\([\xb5\x{FFFD}]/[\xfd\x{FFFD}]|JVBERi0x|H4sIA"
    r"|b['\"](?:%PDF-|\\x1f\\x8b))"
)
_OBJECT_NAME = (
    r"^(?:None|undefined|nan|b''|\[object [A-Za-z]+\]|<Response \[[^\]]*\]>"
    r"|<[^<>]{1,200} at 0x[0-9a-fA-F]+>|<200 http[^<>]*>)\s*$"
)
_LONGEST_FAILURE = 3000
_COMBINED_WORDINGS = (
    "to_visitor",
    "alarm",
    "innocent",
    "needs_javascript",
    "placeholder",
    "login_form",
    "forgot_password",
)


def build_rules(profile: Profile) -> list[Rule]:
    limits = profile.thresholds
    worded = [*_vendor_rules(limits), *_wording_rules()]
    anything_heard = Guard("anything heard", pl.col("heard") != "")
    may_not_be_a_page = pl.col("content_type").is_not_null() | is_html.ne_missing(True) | (status != 200)
    may_be_cut = pl.col("closed").ne_missing(True) | pl.col("wrapper").is_not_null()
    groups: list[tuple[Guard | None, Iterable[Rule]]] = [
        (None, map(_marker_rule, profile.markers)),
        (Guard("may be a failure text", chars < _LONGEST_FAILURE), _tool_failure_rules()),
        (anything_heard, (rule for rule in worded if rule.verdict == Verdict.BLOCKED)),
        (Guard("short", chars <= max(limits.short_chars, limits.tiny_chars)), _wall_rules(limits)),
        (None, _failure_rules()),
        (Guard("may not be a page", may_not_be_a_page), _unjudged_rules()),
        (Guard("complains", pl.col("complaint").is_not_null()), _summary_rules()),
        (None, _garbled_rules(limits)),
        (anything_heard, (rule for rule in worded if rule.verdict != Verdict.BLOCKED)),
        (Guard("error reply", pl.col("browser_error") | pl.col("api_error")), _api_rules()),
        (anything_heard, _notice_rules(limits)),
        (Guard("may be cut", may_be_cut), _cut_rules()),
        (Guard("little text", readable <= max(limits.tiny_chars, 2 * limits.shell_chars)), _shell_rules(limits)),
    ]
    return [
        replace(rule, only_if=only_if) for only_if, rules in groups for rule in rules if rule.name not in profile.off
    ]


def _quoted(source: pl.Expr, length: int = 120) -> pl.Expr:
    return pl.format('"{}"', mask_secrets(source.str.head(500)).str.strip_chars().str.head(length))


def _says(quote: pl.Expr) -> pl.Expr:
    return pl.format("{} on a page of {} characters", _quoted(quote), chars)


def _marker_rule(marker: Marker) -> Rule:
    found = pl.col(marker.where).str.extract(marker.pattern, 0)
    when = found.is_not_null() & (chars <= marker.max_chars if marker.max_chars is not None else True)
    return Rule(marker.name, Verdict(marker.verdict), "A marker from the config", when, _says(found))


def _tool_failure_rules() -> Iterator[Rule]:
    yield Rule(
        "tool_failure",
        Verdict.FETCH_ERROR,
        "A fetch tool's own failure text or redirect notice",
        lead.str.contains(tool_speech.FAILURE),
        pl.format("the tool reports {}", _quoted(text)),
    )


def _vendor_rules(limits: Thresholds) -> Iterator[Rule]:
    nothing_else = (content_chars <= limits.shell_chars) & ~pl.col("has_blocks").fill_null(False)
    for vendor in phrasebook().vendor:
        header = f"{vendor.name} header"
        confirmed = heard("challenge") | heard("denied") if vendor.verdict == Verdict.BLOCKED else pl.lit(False)
        in_markup = heard(vendor.name) & (nothing_else | confirmed)
        wording = pl.coalesce(quote_heard("challenge"), quote_heard("denied"))
        yield Rule(
            vendor.name,
            vendor.verdict,
            "Its markup on a page with nothing else to read" + (", or its header" if vendor.headers else ""),
            in_markup | heard(header) if vendor.headers else in_markup,
            pl.coalesce(
                pl.format("response header {}", _quoted(quote_heard(header))),
                pl.format("{} with {} in the markup", _quoted(wording), _quoted(quote_heard(vendor.name))),
                pl.format("markup has {}", _says(quote_heard(vendor.name))),
            ),
        )


def _wording_rules() -> Iterator[Rule]:
    for wording in phrasebook().wording:
        if wording.name not in _COMBINED_WORDINGS:
            when = heard(wording.name)
            if wording.name == "login_required":
                when &= ~pl.col("page").str.contains(_LOGIN_URL)
            yield Rule(wording.name, wording.verdict, wording.about, when, _says(quote_heard(wording.name)))


def _about(name: str) -> str:
    return next(wording.about for wording in phrasebook().wording if wording.name == name)


def _wall_rules(limits: Thresholds) -> Iterator[Rule]:
    short, final_url = chars <= limits.short_chars, pl.col("final_url")
    asked_for_login = pl.col("page").str.contains(_LOGIN_URL)
    # Good pages have login boxes too, but they are not named after them.
    has_form = pl.when(is_html).then("has_password").otherwise(heard("forgot_password"))
    little_else = (
        (chars <= 2 * limits.tiny_chars) & is_html & (pl.col("links") <= 3) & ~text.str.contains("(?i)sign.?up")
    )
    yield Rule(
        "login_form",
        Verdict.BLOCKED,
        _about("login_form"),
        short
        & ~asked_for_login
        & whole_page
        & ((has_form & (heard("login_form") | little_else)) | (heard("login_form") & heard("forgot_password"))),
        pl.format("a password form on a page of {} characters", chars),
    )
    yield Rule(
        "redirected_to_wall",
        Verdict.BLOCKED,
        "`final_url` is a login, consent or captcha page that was not asked for",
        short
        & final_url.str.contains(f"{_LOGIN_URL}|{_WALL_URL}")
        & ~pl.col("url").str.contains(f"{_LOGIN_URL}|{_WALL_URL}"),
        pl.format("redirected to {}", _quoted(final_url)),
    )
    script = pl.when(content_chars <= limits.shell_chars).then("markup")
    yield Rule(
        "cookie_challenge",
        Verdict.BLOCKED,
        "A home-made check: only a script that sets a cookie and reloads",
        (pl.col("body_bytes") < 10_000)
        & script.str.contains("document.cookie", literal=True)
        & script.str.contains("location.reload", literal=True),
        pl.lit('only a script with "document.cookie" and "location.reload"'),
    )
    yield Rule(
        "reader_captcha",
        Verdict.BLOCKED,
        "The reader warns of a captcha, and the page is tiny",
        pl.col("wrapper_warning").str.contains("CAPTCHA", literal=True) & (chars <= limits.tiny_chars),
        _says(pl.col("wrapper_warning")),
    )


def _failure_rules() -> Iterator[Rule]:
    yield Rule(
        "http_status",
        Verdict.FETCH_ERROR,
        "Status 400 or above, in the log or in a tool's wrapper",
        status >= 400,
        pl.format("status {}", status),
    )
    yield Rule(
        "logged_error",
        Verdict.FETCH_ERROR,
        "The log records an error, or status 0",
        pl.col("error").is_not_null() | (status == 0),
        pl.format("the log says {}", _quoted(pl.col("error").fill_null("status 0"))),
    )


def _unjudged_rules() -> Iterator[Rule]:
    content_type = pl.col("content_type")
    yield Rule(
        "no_body_due",
        Verdict.UNJUDGED,
        "A redirect hop, 1xx, 204, 205 or 304",
        (status < 200) | status.is_in([204, 205, 304]) | ((status >= 300) & (chars.fill_null(0) < 500)),
        pl.format("status {} needs no body", status),
    )
    yield Rule(
        "asset",
        Verdict.UNJUDGED,
        "An image, font, script, style sheet or media file",
        (content_type.str.contains(_ASSET_TYPE) & (kind.ne_missing("json") | content_type.str.starts_with("image")))
        | (content_type.is_null() & pl.col("page").str.contains(_ASSET_PATH) & pl.col("tool").is_null() & ~is_html),
        pl.format("{} is not a page", content_type.str.head(60).fill_null("an image, script or style sheet")),
    )
    yield Rule(
        "snapshot_elsewhere",
        Verdict.UNJUDGED,
        "The browser tool logged no snapshot, or only a link to one",
        (pl.col("wrapper") == "playwright") & (chars == 0) & ~pl.col("browser_error"),
        pl.lit("the page's snapshot is not in the log"),
    )


def _summary_rules() -> Iterator[Rule]:
    for name, verdict, about, pattern in tool_speech.SUMMARIES:
        found = pl.col("complaint").str.extract(pattern, 0)
        yield Rule(name, verdict, about, found.is_not_null(), pl.format("the tool's model says {}", _quoted(found)))


def _garbled_rules(limits: Thresholds) -> Iterator[Rule]:
    undecoded = lead.str.count_matches(r"[\x{FFFD}\x00-\x08\x0e-\x1a\x1c-\x1f\x7f-\x9f]")
    yield Rule(
        "file_bytes",
        Verdict.GARBLED,
        "The first bytes of a PDF, gzip, zstd, zip or PNG file, logged as text",
        lead.str.contains(_FILE_MAGIC),
        pl.format("starts with {}, the mark of a binary file", _quoted(lead, 8)),
    )
    yield Rule(
        "undecoded",
        Verdict.GARBLED,
        "Replacement and control characters above `garbled_share`",
        (undecoded >= 8) & (undecoded > limits.garbled_share * lead.str.len_chars()),
        pl.format("{} of the first {} characters are undecoded bytes", undecoded, lead.str.len_chars()),
    )


def _api_rules() -> Iterator[Rule]:
    yield Rule(
        "browser_error",
        Verdict.ERROR_PAGE,
        "The browser's own error page",
        pl.col("browser_error"),
        pl.format("the browser shows its error page: {}", _quoted(text)),
    )
    yield Rule(
        "api_error",
        Verdict.ERROR_PAGE,
        "A short JSON or XML reply that is only an error",
        pl.col("api_error") & lead.str.contains(tool_speech.API_ERROR),
        pl.format("the reply is an error: {}", _quoted(text)),
    )


def _notice_rules(limits: Thresholds) -> Iterator[Rule]:
    """Home-made notices: the longer the page, the more cues it takes."""
    topics = {verdict: cue_count(verdict) for verdict in (Verdict.BLOCKED, Verdict.ERROR_PAGE)}
    needed = 2 + (chars > limits.tiny_chars // 2) + chars // max(1, 2 * limits.tiny_chars) + (pl.col("links") > 6)
    addressed, on_topic = cue_count("to_visitor"), sum(topics.values(), pl.lit(0))
    is_notice = (addressed > 0) & (on_topic > 0) & (addressed + on_topic >= needed) & (pl.col("links") <= MENU_LINKS)
    # Under a heading such as "Error" or "Sorry", the cues come from the words that follow it, whatever the menus.
    is_notice |= (
        heard("alarm") & (on_topic > 0) & (addressed + on_topic >= 3 - (addressed > 0) - (pl.col("links") <= 3))
    )
    reason = pl.format("{} together on a page of {} characters", _quoted(quote_cues()), chars)
    about = "A short page with several words of {}, some addressed to the visitor"
    is_wall = is_notice & (topics[Verdict.BLOCKED] >= topics[Verdict.ERROR_PAGE])
    yield Rule("wall_notice", Verdict.BLOCKED, about.format("refusal"), is_wall, reason)
    yield Rule("error_notice", Verdict.ERROR_PAGE, about.format("failure"), is_notice & ~is_wall, reason)


def _cut_rules() -> Iterator[Rule]:
    tail, length, size = mask_secrets(pl.col("tail")).str.tail(40), pl.col("content_length"), pl.col("body_bytes")
    cuttable = whole_page & ~pl.col("chunk") & ~pl.col("tool").is_in(tool_speech.PAGING_TOOLS).fill_null(False)
    yield Rule(
        "cut_markup",
        Verdict.TRUNCATED,
        "HTML, XML or JSON that stops in the middle",
        cuttable & pl.col("cut").is_not_null(),
        pl.format('{}: "…{}"', "cut", tail),
    )
    yield Rule(
        "cut_notice",
        Verdict.TRUNCATED,
        "A tool's notice that it cut the text, with no way to page on",
        cuttable & pl.col("cut_notice").is_not_null(),
        pl.format("the text has {}", _quoted(pl.col("cut_notice"))),
    )
    # DeerFlow's web_fetch returns a heading and Markdown, and stops at 4,096 characters.
    cap = pl.col("wrapper_cap").fill_null(
        pl.when((pl.col("tool") == "web_fetch") & lead.str.starts_with("# ") & (pl.col("body_chars") == 4096)).then(
            4096
        )
    )
    yield Rule(
        "tool_cap",
        Verdict.TRUNCATED,
        "Exactly as long as the limit at which the tool cuts without notice",
        cap.is_not_null(),
        pl.format('stops at the tool\'s limit of {} characters: "…{}"', cap, tail),
    )
    yield Rule(
        "logged_cut",
        Verdict.TRUNCATED,
        "The log says that the transfer was cut, and the body does not look whole",
        pl.col("logged_cut").is_not_null() & ~pl.col("closed").fill_null(kind == "json"),
        pl.format("the log marks it as cut ({})", "logged_cut"),
    )
    # The header counts the bytes sent, so it says nothing of extracted text or of a page that ends properly.
    as_sent = (is_html & ~pl.col("closed") & lead.str.contains("(?i)<html")) | (
        (kind == "text") & pl.col("content_type").str.contains("(?i)^text/(?:plain|csv)")
    )
    yield Rule(
        "short_of_length",
        Verdict.TRUNCATED,
        "Far fewer bytes than `content_length`, in a body logged as it was sent",
        cuttable & as_sent & (size > 0) & (size < 0.9 * length) & (length - size > 200),
        pl.format("{} bytes of the {} that were announced", size, length),
    )


def _shell_rules(limits: Thresholds) -> Iterator[Rule]:
    wrapped = pl.col("wrapper").is_not_null()
    # The request is in <noscript>, and the page has a heading and text of its own beside it.
    has_fallback = ((pl.col("noscript_chars") > 0) & (pl.col("headings") != "") & pl.col("has_blocks")).fill_null(False)
    yield Rule(
        "empty",
        Verdict.EMPTY_SHELL,
        "An empty body, or a tool's wrapper around nothing",
        (lead == "") | ((kind == "text") & (chars == 0)) | ((pl.col("wrapper") == "web_surfer") & (chars < 20)),
        pl.when(wrapped)
        .then(pl.format("{} characters inside the {} wrapper", chars, "wrapper"))
        .otherwise(pl.lit("the body is empty")),
    )
    yield Rule(
        "logged_object",
        Verdict.EMPTY_SHELL,
        "A program's name for an object or for nothing, in place of the body",
        lead.str.contains(_OBJECT_NAME),
        pl.format("the whole body is {}", _quoted(lead)),
    )
    yield Rule(
        "needs_javascript",
        Verdict.EMPTY_SHELL,
        _about("needs_javascript"),
        heard("needs_javascript")
        & (
            (readable <= limits.shell_chars)
            | ((readable <= limits.tiny_chars) & (pl.col("links") <= 8) & ~has_fallback)
        ),
        _says(quote_heard("needs_javascript")),
    )
    yield Rule(
        "placeholder",
        Verdict.EMPTY_SHELL,
        _about("placeholder"),
        (heard("placeholder") | pl.col("wrapper_warning").str.contains("not yet", literal=True))
        & (content_chars <= 2 * limits.shell_chars),
        _says(pl.coalesce(quote_heard("placeholder"), "wrapper_warning")),
    )
    scripted = pl.col("has_script") & (readable <= limits.shell_chars)
    yield Rule(
        "skeleton",
        Verdict.EMPTY_SHELL,
        "Markup with no text, or scripts with less than `shell_chars` of it",
        is_html
        & whole_page
        & ((readable <= 1) | (scripted & (~pl.col("has_blocks") | (pl.col("body_bytes") > 10_000)))),
        pl.format("{} characters of text in {} bytes of markup", readable.clip(0), "body_bytes"),
    )
    unlinked = content_chars - pl.col("link_chars")
    footer = (
        (chars <= limits.tiny_chars)
        & (pl.col("links") >= 4)
        & (unlinked <= 40)
        & text.str.contains("(?i)privacy|datenschutz|confidentialité|privacidad|конфиденциальност")
    )
    yield Rule(
        "links_only",
        Verdict.EMPTY_SHELL,
        "Nothing but a site's footer links, or a link or two",
        whole_page & (footer | ((kind == "text") & chars.is_between(1, 30) & (unlinked <= 0))),
        pl.format("only links: {}", _quoted(text)),
    )
