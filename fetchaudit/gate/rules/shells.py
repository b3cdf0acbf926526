"""Bodies with nothing to read."""

import re

from fetchaudit.gate.batch import Case
from fetchaudit.gate.rules.base import EXAMPLE_URL, Rule, is_plain_file, quoted, quoted_on_page, rule
from fetchaudit.gate.scorer.features import names_a_file
from fetchaudit.model.enums import ToolWarning, Verdict
from fetchaudit.model.records import Fetch

_OBJECT_NAME = re.compile(
    r"None|undefined|nan|b''|\[object [A-Za-z]+\]|<Response \[[^\]]*\]>"
    r"|<[^<>]{1,200} at 0x[0-9a-fA-F]+>|<200 http[^<>]*>"
)
_LONGEST_OBJECT_NAME = 250
# No page needs this much markup for a line of text.
_APP_CHARS = 10_000
_LONE_LINK_CHARS = 30
_SMALL_PRINT_SHARE = 0.6
_MENU_LINKS, _LABEL_CHARS = 6, 14
_SMALL_PRINT = re.compile(r"(?i)©|privacy|datenschutz|confidentialité|privacidad|конфиденциальност")

# A page's name beside its site's, and a few words that make no sentence.
_TITLE = re.compile(r"[^\W\d][^|\n]{2,}(?: \| [^\W\d][^|\n]{2,}){1,2}(?<![.!?])")
_FEW_WORDS = r"[^\W\d]+(?: [^\W\d]+){0,3}"
_LABEL = re.compile(f"{_FEW_WORDS}(?: [-–—·] {_FEW_WORDS})?")
_ARTICLE_PATH = re.compile(r"/[^\W_]+(?:-[^\W_]+){2,}(?:/|\.html?)?(?:[?#]|$)")

_MENU = "".join(
    f"* [{name}](/{name.lower()})\n" for name in ("Products", "Pricing", "Blog", "About", "Contact", "Privacy")
)


@rule(
    Verdict.EMPTY_SHELL,
    hit=" \n",
    near_miss="pong",
    where=lambda batch: batch.has_body & batch.is_text & (batch.length.text == 0),
)
def empty(case: Case) -> str | None:
    """An empty body, or a tool's envelope around nothing."""
    # An empty one allows everything.
    if case.fetch.url.endswith("/robots.txt"):
        return None
    return f"0 characters inside the {case.fetch.envelope} wrapper" if case.fetch.envelope else "the body is empty"


@rule(
    Verdict.EMPTY_SHELL,
    hit="<Response [200]>",
    near_miss="None of the ferries run on Sunday.",
    where=lambda batch: batch.length.source <= _LONGEST_OBJECT_NAME,
)
def logged_object(case: Case) -> str | None:
    """A program's name for an object or for nothing, in place of the body."""
    return f"the whole body is {quoted(case.document.source)}" if _OBJECT_NAME.fullmatch(case.document.source) else None


needs_javascript = Rule(
    "needs_javascript",
    Verdict.EMPTY_SHELL,
    "Only a request to enable JavaScript or change browser",
    hit="<title>App</title><noscript>You need to enable JavaScript to run this app.</noscript><div id=root></div>",
    near_miss="<noscript>Enable JavaScript</noscript><h1>Hours</h1><p>We open Monday to Friday from nine to five,"
    " and on the first Saturday of each month until noon.</p>",
)


@rule(
    Verdict.EMPTY_SHELL,
    hit="<p>Loading, please wait...</p>",
    near_miss="<p>Loading the kiln takes two people and an hour.</p>",
    where=lambda batch: batch.flag.envelope_warning & batch.is_short,
)
def placeholder(case: Case) -> str | None:
    """Only a loading or redirect notice, or an extractor's placeholder."""
    if case.fetch.envelope_warning == ToolWarning.NOT_LOADED and case.readable_chars <= 2 * case.limits.shell_chars:
        return f"the reader warns that it had not loaded, and has {quoted_on_page(case.document.text, case.document)}"
    return None


@rule(
    Verdict.EMPTY_SHELL,
    hit='<div id=root class="[&>p]:mt-4"></div><template><p>Basket</p></template><script src=app.js></script>',
    near_miss="<p>Open daily, 9 to 5.</p><script src=stats.js></script>",
    where=lambda batch: (
        batch.is_html & batch.is_short & batch.is_whole & (batch.readable_chars <= batch.limits.shell_chars)
    ),
)
def skeleton(case: Case) -> str | None:
    """Markup with no text, or scripts with very little (see `shell_chars`)."""
    document, chars = case.document, case.readable_chars
    if chars <= 1 or (document.has_script and (not document.has_paragraph or len(document.source) > _APP_CHARS)):
        return f"{max(0, chars)} characters of text in {len(document.source)} of markup"
    return None


@rule(
    Verdict.EMPTY_SHELL,
    hit=f"{_MENU}\n© Harbour Stores. All rights reserved.",
    near_miss=Fetch(EXAMPLE_URL, f"{_MENU}\n# Rope\n\nThree-strand polyester, 12 mm, sold by the metre at $2.40."),
    where=lambda batch: batch.is_text & batch.is_whole & batch.flag.links,
)
def links_only(case: Case) -> str | None:
    """Nothing but a site's menus, or a link or two."""
    document = case.document
    is_lone = 0 < len(document.text) <= min(_LONE_LINK_CHARS, document.link_chars)
    # An index is only links too, but has longer ones, or none of a site's small print.
    is_menu = (
        document.links >= _MENU_LINKS
        and document.link_chars <= _LABEL_CHARS * document.links
        and len(document.main) - len(document.title) <= case.limits.shell_chars * _SMALL_PRINT_SHARE
        and _SMALL_PRINT.search(document.text)
    )
    return (
        f"only links: {quoted(document.text)}"
        if (is_lone or is_menu) and not is_plain_file(case.fetch, document)
        else None
    )


@rule(
    Verdict.EMPTY_SHELL,
    hit="Rope and twine | Harbour Stores",
    near_miss=Fetch("https://site.example/api/tide", "High water | noon"),
    where=lambda batch: batch.is_text & batch.is_whole & (batch.length.source <= batch.limits.shell_chars),
)
def title_only(case: Case) -> str | None:
    """Only a page's title, or only a label where the URL names an article. An API or a file may say as little."""
    text, url = case.document.text, case.fetch.url
    is_label = _LABEL.fullmatch(text) and _ARTICLE_PATH.search(url)
    is_page = (is_label or _TITLE.fullmatch(case.document.source)) and not names_a_file(url)
    return f"the whole body is {quoted(text)}" if is_page and not is_plain_file(case.fetch, case.document) else None


RULES = (empty, logged_object, needs_javascript, placeholder, title_only, skeleton, links_only)
