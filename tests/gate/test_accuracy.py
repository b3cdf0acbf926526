"""The shipped weights keep their accuracy on pages that they were not fitted to, and never miss a stock notice."""

import tomllib

import pytest
from bodies import judgements
from logs import DATA

from fetchaudit.gate.rules.base import EXAMPLE_URL
from fetchaudit.gate.rules.notices import STOCK_RULES
from fetchaudit.model.records import Fetch
from scripts.synthetic.pages import WORDS, html, prose

UNSEEN = tomllib.loads((DATA / "unseen-pages.toml").read_text("utf-8"))
MENU = " ".join(word.title() for word in WORDS[:30])
FORMS = {
    "HTML": lambda title, text: html(title, "".join(f"<p>{line}</p>" for line in text.splitlines())),
    "text": lambda title, text: f"{title}\n\n{text}",
}


def judged(*bodies, url=EXAMPLE_URL):
    return judgements(*(Fetch(url, body, 200) for body in bodies))


@pytest.mark.parametrize("form", FORMS)
def test_the_floor(form):
    """The good pages here are hard ones: each is tiny, and most use the words of a notice."""
    garbage, good = (judged(*(FORMS[form](*page) for page in UNSEEN[side])) for side in ("garbage", "good"))
    assert sum(one.verdict != "OK" for one in garbage) >= 0.85 * len(garbage)
    assert sum(one.verdict != "OK" or one.doubtful for one in garbage) >= 0.93 * len(garbage)
    assert sum(one.verdict != "OK" for one in good) <= 0.13 * len(good)


@pytest.mark.parametrize("rule", [rule for rule in STOCK_RULES if rule.phrases], ids=lambda rule: rule.name)
@pytest.mark.parametrize("setting", ["{}", "Tides and charts - Harbour Stores {}", f"{MENU} {{}} {MENU[:100]}"])
def test_a_stock_phrase_is_never_missed(rule, setting):
    bodies = [setting.format(f"{phrase[0].upper()}{phrase[1:]}.") for phrase in rule.phrases]
    assert [body for body, one in zip(bodies, judged(*bodies), strict=True) if one.verdict == "OK"] == []


@pytest.mark.parametrize("rule", [rule for rule in STOCK_RULES if rule.titles], ids=lambda rule: rule.name)
def test_a_stock_title_is_never_missed(rule):
    bodies = [html(f"{title.capitalize()} | Harbour Stores", f"<p>{prose(1, 48)}</p>") for title in rule.titles]
    assert [body for body, one in zip(bodies, judged(*bodies), strict=True) if one.verdict == "OK"] == []


@pytest.mark.parametrize(
    ("body", "path"),
    [
        (html("Proxies", f'<p>{prose(1, 60)} It logs "502 Bad Gateway" at such times.</p>'), "a"),
        (html("Proxies", f"<p>{prose(1, 60)} Clients then get a 502 Bad Gateway.</p>"), "a"),
        (html("Proxies", f"<p>502 Bad Gateway. {prose(1, 200)}</p>"), "a"),
        (html("Page not found | Notes", f"<p>{prose(1, 120)}</p>"), "notes/page-not-found"),
        (html("Forbidden - Film club", f"<p>{prose(1, 200)}</p>"), "films/17"),
        (f"{prose(1, 24)} Please enable JavaScript to view the comments.", "a"),
    ],
)
def test_a_page_that_only_mentions_one_passes(body, path):
    assert judged(body, url=f"https://site.example/{path}")[0].verdict == "OK"
