"""More examples from real pages, so that neither length, form nor menus tell the label."""

import random
import re
from collections.abc import Iterator
from dataclasses import replace
from html import escape

import html2text
import turbohtml
from msgspec.structs import replace as changed

from fetchaudit.extract import parse_body, readable_text
from fetchaudit.model.enums import ContentKind
from fetchaudit.model.records import Fetch
from training.corpus import GOOD, Example
from training.written import SOURCE, URL, Written, fragments

_SHELLS = ("skeleton", "needs_javascript", "placeholder")
_LONGEST_CONVERTED = 60_000
_LEAST_MENU_LINKS = 12
_ARTICLE_CHARS = 1500
_PROMPTED_SHARE, _QUOTING_SHARE = 0.3, 0.15
_TITLED_SHARE, _LOADING_SHARE = 0.3, 0.12
_REFERENCES = 150
_SITE = URL.removesuffix("page")
_FILES = ("robots.txt", "llms.txt", "api/v1/status", "data/latest.csv", "feed.xml", "api/items/12")
_FOLDERS = ("", "", "docs/", "blog/", "help/", "en/", "news/2024/05/", "products/", "wiki/", "reference/")
_STATUSES = {"denied": 403, "login_required": 401, "not_found": 404, "rate_limit": 429, "server_error": 500}


def variants(real: list[Example], written: list[Written], dice: random.Random) -> Iterator[Example]:
    pages = [page for page in written if page.is_page]
    good, notices = ([page for page in pages if (page.kind == GOOD) == is_good] for is_good in (True, False))
    prompts = [page for page in written if page.file == "en-prompts"]
    yield from _error_references(good, dice)
    for example in real:
        page = example.document
        if example.kind is None or example.fetch.tool or page.keys is not None:
            continue
        made: list[tuple[str, str | None, float]] = []
        if page.kind == ContentKind.HTML and page.is_examined and len(page.source) < _LONGEST_CONVERTED:
            made += [(body, example.kind, 0.3) for body in _as_text(page.source)]
        if example.kind == GOOD and len(page.main) > _ARTICLE_CHARS:
            made += _from_an_article(example, dice.choice(prompts), dice.choice(notices), dice)
            made += (
                _in_its_menus(page.source, dice.choice(notices), dice.choice(good), dice)
                if page.kind == ContentKind.HTML
                else []
            )
        if example.kind == GOOD and page.kind == ContentKind.HTML and dice.random() < _TITLED_SHARE:
            made += _only_its_title(page.title, dice)
        if example.kind == GOOD and page.kind == ContentKind.HTML and dice.random() < _LOADING_SHARE:
            made += _still_loading(page.title, page.main, dice)
        for body, kind, weight in made:
            yield replace(example, fetch=Fetch(URL, body), kind=kind, weight=weight, label=None)


def with_urls(examples: list[Example], dice: random.Random) -> list[Example]:
    """Give made-up pages URLs as real ones have them: named after the page, after something else, or after nothing."""
    titles = [one.document.title for one in examples if one.kind == GOOD and one.document.title]

    def path(example: Example) -> str:
        document, chance = example.document, dice.random()
        own = _slug(dice.choice([*document.headings[:1], document.title or document.text[:40]]), dice)
        if example.fetch.url != URL:
            return example.fetch.url.removeprefix(_SITE)
        if chance < 0.3:
            return "page"
        if chance < 0.36:
            return dice.choice(_FILES)
        # A page that has lost its content, or that shows only a teaser, still has its name.
        is_named = example.kind in (GOOD, "skeleton", "login_required", "placeholder") and len(document.text) > 12
        name = (
            own
            if chance < (0.7 if example.kind == GOOD else 0.5 if is_named else 0.38)
            else _slug(dice.choice(titles), dice)
        )
        return dice.choice(_FOLDERS) + name + dice.choice(("", "", "/", ".html"))

    return [replace(one, fetch=changed(one.fetch, url=_SITE + path(one))) for one in examples]


def _slug(name: str, dice: random.Random) -> str:
    words = re.findall(r"[^\W_]+", re.split(r" [|–—-] ", name)[0])[: dice.randint(2, 8)]
    return dice.choice("--_").join(words).lower() or "page"


def _only_its_title(title: str, dice: random.Random) -> Iterator[tuple[str, str, float]]:
    """What is left of a page that needs scripts, once its text is extracted."""
    if not 4 <= len(title) <= 120 or title.endswith("."):
        return
    name = re.split(r" [|–—-] ", title)[-1]
    forms = title, title, f"# {title}", f"{title}\n\n{title}", f"{title}\n{name}", f"{title}\n\nSkip to main content"
    yield dice.choice(forms), "skeleton", 0.5


def _still_loading(title: str, main: str, dice: random.Random) -> Iterator[tuple[str, str, float]]:
    """An app's description and title, as some extractors give them, and the word that it shows until it has loaded."""
    description = next((one for one in main.split(". ")[1:] if 40 <= len(one) <= 160), None)
    if description and 4 <= len(title) <= 120:
        thing = dice.choice(("", "", " data", " the app", " map", f" {title.split()[0]}", ", please wait"))
        waiting = f"Loading{thing}{dice.choice(('...', '…', '', '.'))}"
        between = dice.choice((" ", "\n", "\n\n"))
        yield between.join(dice.choice(((f"{description}.", title, waiting), (title, waiting)))), "placeholder", 0.5
        yield between.join((title, f"{description}.")), GOOD, 0.2


def _error_references(good: list[Written], dice: random.Random) -> Iterator[Example]:
    """Manuals list the very words of notices, in tables."""
    errors = [(_STATUSES[kind], text) for kind, text in fragments() if kind in _STATUSES and text.isascii()]
    for number in range(_REFERENCES):
        page = dice.choice([page for page in good if page.file == "en-good"])
        rows = "".join(
            f"<tr><td>{code}</td><td>{text}</td></tr>" for code, text in sorted(dice.sample(errors, dice.randint(2, 7)))
        )
        code = dice.choice(
            ("", f"<pre><code>{dice.choice(('GET', 'POST'))} /v1/{dice.choice(page.menu).lower()}</code></pre>")
        )
        table = f"<table><tr><th>Status</th><th>Description</th></tr>{rows}</table>"
        body = f"<title>{page.title}</title>{page.blocks(dice)}{code}{table}"
        yield from (
            Example(Fetch(URL, form), GOOD, SOURCE, f"reference {number}", 0.5)
            for form in (body, html2text.html2text(body))
        )


def _as_text(source: str) -> list[str]:
    return [html2text.html2text(source), readable_text(Fetch(URL, source))]


def _run_together(source: str) -> tuple[str]:
    """All of a page's text on one line, menus too, as the simplest extractors give it."""
    return (parse_body(source).text,)


def _from_an_article(
    example: Example, prompt: Written, notice: Written, dice: random.Random
) -> Iterator[tuple[str, str, float]]:
    """A few of its sentences are a good page too, unless a demand to subscribe follows. It may quote a notice."""
    page = example.document
    start = page.main.find(". ", dice.randrange(len(page.main) // 2)) + 2
    text = page.main[start : start + dice.choice((80, 150, 300, 500, 900))]
    text = text[: text.rfind(". ") + 1] or text
    title, is_html = page.title[:100], dice.choice((True, False))

    def body(*paragraphs: str) -> str:
        if is_html:
            return f"<title>{escape(title)}</title><h1>{escape(title)}</h1>" + "".join(
                f"<p>{escape(p)}</p>" for p in paragraphs
            )
        return "\n\n".join([title, *paragraphs])

    yield body(text), GOOD, 0.3
    # A terse reply is no shell. A shell's few words are its site's name, in capitals.
    words = text.split()
    yield " ".join(words[: dice.randint(3, 14)]).rstrip(".,") + ".", GOOD, 0.3
    if scrap := " ".join([word for word in words if word.islower()][: dice.randint(1, 6)]):
        yield scrap, GOOD, 0.1
    if dice.random() < _QUOTING_SHARE:
        quote = f'"{notice.text.splitlines()[-1][:120]}"'
        yield body(page.main[:400], quote, page.main[400 : dice.choice((700, 1000, 1500))]), GOOD, 0.3
    if dice.random() < _PROMPTED_SHARE:
        yield body(text, *prompt.text.split("\n")), GOOD if prompt.kind == GOOD else "login_required", 0.4


def _in_its_menus(source: str, notice: Written, good: Written, dice: random.Random) -> Iterator[tuple[str, str, float]]:
    for page in (notice, good, None):
        tree = turbohtml.parse(source, positions=False).remove("style, svg")
        if not (main := tree.find("main")) or len(tree.find_all("a")) - len(main.find_all("a")) < _LEAST_MENU_LINKS:
            return
        main.set_inner_html(page.blocks(dice) if page else "")
        if page and (title := tree.find("title")):
            title.text = page.title
        body = tree.html
        for form in (body, *dice.choice(((), (html2text.html2text(body),), _run_together(body)))):
            yield form, page.kind if page else "skeleton", 0.3
