"""The synthetic pages of `written/`, each in several of the forms that such a page comes in."""

import random
import string
import tomllib
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

from fetchaudit.model.records import Fetch
from training.corpus import GOOD, Example

URL = "https://site.example/page"
SOURCE = "written"
_FOLDER = Path(__file__).parent
_ENGLISH_MENU = "Home About Products Services News Blog Pricing Careers Help Contact Search Login Privacy Terms".split()  # noqa: SIM905
_BUTTONS = (
    *("Skip to content", "Skip navigation", "Menu", "Open sidebar", "Close", "Search", "Log in", "Sign in", "Sign up"),
    *("Download the app", "Continue with Google", "Continue with phone", "Settings", "Dark mode", "Explore", "Popular"),
)
_INVITATIONS = (
    *("Join today to follow the people you like.", "Don't have an account? Sign up.", "Sign up to see more."),
    *("Log in to save your favourites and post replies.", "Create a free account to take part.", "New to the site?"),
    *("First visit? Make an account and join in.", "Become a member and share your thoughts.", "Continue with Apple"),
)
_SMALL_PRINT = ("Terms", "Privacy", "Privacy Policy", "Cookie Policy", "Terms of Service", "Help", "Careers", "Imprint")
_UNKNOWN_TONGUES, _BARE_MENUS = 250, 120


class Written(NamedTuple):
    kind: str
    title: str
    text: str
    file: str
    menu: list[str]

    @property
    def weight(self) -> float:
        """A false alarm costs more than a miss."""
        return 8.0 if self.file == "en-false-alarms" else 2.2 if self.kind == GOOD else 1.0

    @property
    def is_page(self) -> bool:
        return self.file not in ("en-tools", "en-terse", "en-prompts", "en-shells")

    def blocks(self, dice: random.Random) -> str:
        first, *rest = map(escape, self.text.split("\n"))
        tag = dice.choice(("h1", "h1", "h2", "h3", "div")) if rest else dice.choice(("p", "p", "div"))
        return f"<{tag}>{first}</{tag}>" + "".join(f"<p>{line}</p>" for line in rest)


def written_pages() -> list[Written]:
    pages = []
    for path in sorted((_FOLDER / "written").glob("*.toml")):
        kinds = tomllib.loads(path.read_text("utf-8"))
        menu = kinds.pop("menu", _ENGLISH_MENU)
        pages += [Written(kind, *page, path.stem, menu) for kind, entries in kinds.items() for page in entries]
    return pages


def fragments() -> list[tuple[str, str]]:
    """The kind and text of each fragment of a notice."""
    kinds = tomllib.loads((_FOLDER / "wording.toml").read_text("utf-8"))
    return [(kind, text) for kind, texts in kinds.items() for text in texts]


def written_examples(pages: list[Written], dice: random.Random) -> Iterator[Example]:
    yield from _bare_menus(pages, dice)
    for number, page in enumerate([*pages, *(_in_an_unknown_tongue(dice) for _ in range(_UNKNOWN_TONGUES))]):
        if page.is_page:
            fetches = [Fetch(URL, body) for body in _forms(page, dice)]
            # Readers such as Jina and Firecrawl give the title beside the Markdown.
            fetches += [Fetch(URL, _markdown(page, dice), envelope_title=page.title)] * bool(page.title)
        elif page.file == "en-tools":
            fetches = [Fetch(URL, page.text, tool="fetch", summary=summary) for summary in (False, True)]
        elif page.file == "en-prompts":
            continue
        else:
            fetches = [Fetch(URL, f"{page.title}\n{page.text}")]
        if page.kind == GOOD and page.is_page:
            fetches.append(Fetch(URL, page.text.splitlines()[-1].partition(". ")[0].rstrip(".") + "."))
            # An endpoint's plain reply is a few words with no full stop.
            words = page.text.splitlines()[-1].rstrip(".").split()
            fetches += [Fetch(URL, " ".join(words[: dice.randint(3, 6)]))] * (len(words) > 6 and "tiny" in page.file)
        weight = page.weight / len(fetches)
        yield from (Example(fetch, page.kind, SOURCE, f"{SOURCE} {number}", weight) for fetch in fetches)


def _bare_menus(pages: list[Written], dice: random.Random) -> Iterator[Example]:
    """What an extractor leaves of a page whose content never loaded."""
    for number, page in enumerate(
        dice.sample([page for page in pages if page.kind == GOOD and page.title], _BARE_MENUS)
    ):
        labels = dice.choices(page.menu, k=dice.choice((6, 10, 20, 40)))
        menu = "".join(f"* [{label}](/{place})\n" for place, label in enumerate(labels))
        notice = dice.choice(("", "© 2025 Example Ltd", "Copyright 2019 Example, Inc. All rights reserved."))
        body = f"{dice.choice(('', page.title[:30]))}\n\n{menu}\n{notice}"
        yield Example(Fetch(URL, body), "skeleton", SOURCE, f"menu {number}")
        # An app's frame, as plain text: buttons, an invitation to join, and the small print.
        lines = [*dice.sample(_BUTTONS, dice.randint(3, 7)), *dice.sample(_INVITATIONS, dice.randint(0, 2))]
        lines += [" ".join(dice.sample(_SMALL_PRINT, dice.randint(2, 5))), notice]
        body = dice.choice(("\n", "\n\n", " ")).join(filter(None, [dice.choice(("", page.title[:30])), *lines]))
        yield Example(Fetch(URL, body), "skeleton", SOURCE, f"menu {number}", 2.0)


def _forms(page: Written, dice: random.Random) -> Iterator[str]:
    head = f"<html><head><title>{escape(page.title)}</title>" + dice.choice(("", "<script src=/app.js></script>"))
    labels = dice.sample(page.menu, dice.randint(3, len(page.menu)))
    links = "".join(f'<li><a href="/{number}">{label}</a></li>' for number, label in enumerate(labels))
    blocks = page.blocks(dice)
    yield f"{head}</head><body>{blocks}</body></html>"
    if dice.choice((True, False)):
        yield f"{head}</head><body><nav><ul>{links}</ul></nav><main>{blocks}</main></body></html>"
    else:
        yield f"{head}</head><body><ul>{links}</ul><div>{blocks}</div></body></html>"
    yield dice.choice(("", f"{page.title}\n\n", f"{page.title} ")) + dice.choice(
        (page.text, page.text.replace("\n", " "))
    )
    yield _markdown(page, dice)


def _markdown(page: Written, dice: random.Random) -> str:
    labels = dice.sample(page.menu, dice.randint(2, len(page.menu)))
    menu = "".join(f"* [{label}](/{number})\n" for number, label in enumerate(labels))
    return dice.choice(("", menu)) + "\n" + "# " * ("\n" in page.text) + page.text.replace("\n", "\n\n")


def _in_an_unknown_tongue(dice: random.Random) -> Written:
    """Words that the scorer has never seen are no sign of garbage, however few they are."""
    letters = dice.choice((string.ascii_lowercase + "aeiou" * 3, "აბგდევზთიკლმნოპ", "கஙசஞடணதநபமயரலவ"))

    def words(count: int) -> str:
        return " ".join("".join(dice.choices(letters, k=dice.randint(2, 9))) for _ in range(count))

    return Written(GOOD, words(3), words(dice.choice((5, 8, 12, 20, 40, 80, 200))) + ".", "unknown", _ENGLISH_MENU)
