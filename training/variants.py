"""More examples from real pages, so that neither length, form nor menus tell the label."""

import random
from collections.abc import Iterator
from dataclasses import replace
from html import escape

import html2text
from selectolax.lexbor import LexborHTMLParser

from fetchaudit.extract import readable_text
from fetchaudit.model.enums import ContentKind
from fetchaudit.model.records import Fetch
from training.corpus import GOOD, Example
from training.written import SOURCE, URL, Written, fragments

_SHELLS = ("skeleton", "needs_javascript", "placeholder")
_LONGEST_CONVERTED = 60_000
_LEAST_MENU_LINKS = 12
_ARTICLE_CHARS = 1500
_PROMPTED_SHARE, _QUOTING_SHARE = 0.3, 0.15
_REFERENCES = 150
_STATUSES = {"denied": 403, "login_required": 401, "not_found": 404, "rate_limit": 429, "server_error": 500}


def variants(real: list[Example], written: list[Written], dice: random.Random) -> Iterator[Example]:
    pages = [page for page in written if page.is_page]
    good, notices = ([page for page in pages if (page.kind == GOOD) == is_good] for is_good in (True, False))
    prompts = [page for page in written if page.file == "en-prompts"]
    yield from _error_references(good, dice)
    for example in real:
        page = example.case.page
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
        for body, kind, weight in made:
            yield replace(example, fetch=Fetch(URL, body), kind=kind, weight=weight, label=None)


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


def _from_an_article(
    example: Example, prompt: Written, notice: Written, dice: random.Random
) -> Iterator[tuple[str, str, float]]:
    """A few of its sentences are a good page too, unless a demand to subscribe follows. It may quote a notice."""
    page = example.case.page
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
        yield scrap, GOOD, 0.2
    if dice.random() < _QUOTING_SHARE:
        quote = f'"{notice.text.splitlines()[-1][:120]}"'
        yield body(page.main[:400], quote, page.main[400 : dice.choice((700, 1000, 1500))]), GOOD, 0.3
    if dice.random() < _PROMPTED_SHARE:
        yield body(text, *prompt.text.split("\n")), GOOD if prompt.kind == GOOD else "login_required", 0.4


def _in_its_menus(source: str, notice: Written, good: Written, dice: random.Random) -> Iterator[tuple[str, str, float]]:
    for page in (notice, good, None):
        tree = LexborHTMLParser(source)
        tree.strip_tags(["style", "svg"])
        if not (main := tree.css_first("main")) or len(tree.tags("a")) - len(main.css("a")) < _LEAST_MENU_LINKS:
            return
        main.inner_html = page.blocks(dice) if page else ""
        for title in tree.tags("title")[:1] if page else ():
            title.inner_html = escape(page.title) if page else ""
        body = tree.html or ""
        for form in (body, html2text.html2text(body)) if dice.choice((True, False)) else (body,):
            yield form, page.kind if page else "skeleton", 0.3
