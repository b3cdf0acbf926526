import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fetchaudit.extract import html, parse_body, readable_text
from fetchaudit.model.records import Fetch
from scripts.synthetic import pages

LINKS = ("Rope", "Paint", "Charts", "Contact")
TEXT = "High water is at noon, and the slipway is clear for three hours."
FORMS = {
    "tags": f"<nav>{' '.join(LINKS)}</nav><main><h1>Tides</h1><p>{TEXT}</p></main><footer>Since 1921</footer>",
    "bare links": "<p>" + " | ".join(f"<a href=/>{link}</a>" for link in LINKS) + f"<h1>Tides</h1><p>{TEXT}",
    "Markdown": "".join(f"* [{link}](/a_(b))\n" for link in LINKS) + f"\n# Tides\n\n{TEXT}\n![a chart](c.png)",
}


@pytest.mark.parametrize("form", FORMS)
def test_main_text_is_the_same_in_any_form(form):
    page = parse_body(FORMS[form])
    assert (page.main, page.headings) == (f"Tides {TEXT}", ("Tides",))
    assert "Rope" in page.text


def test_what_a_browser_does_not_show_is_not_text():
    hidden = "<template><p>a</p></template><!-- <p>b</p> --><script>'<p>c</p>'</script><svg><title>d</title></svg>"
    page = parse_body(f'<html><title>A &amp; B</title><div class="[&>p]:mt-4">{hidden}</div></html>')
    assert (page.title, page.text, page.main, page.has_script) == ("A & B", "A & B", "", True)


@pytest.mark.parametrize("head", ['<script src="a.js"/>', "<noscript><iframe src=a.html></noscript>", "<title/>"])
def test_an_element_that_only_seems_open_does_not_swallow_the_page(head):
    assert parse_body(f"<html><head>{head}</head><body><p>{TEXT}</p></body></html>").main == TEXT


def test_forms_and_metadata():
    page = parse_body(
        '<meta name=robots content="NOINDEX"><body class="error404"><noscript>Turn scripts on</noscript>'
        "<input name=user><input type=password><input type=hidden>"
    )
    assert (page.form_fields, page.has_password, page.is_unindexed, page.is_styled_as_error) == (2, True, True, True)
    assert (page.noscript, page.main) == ("Turn scripts on", "")


def test_a_thread_served_inside_noscript_is_content():
    assert parse_body(f"<div id=app></div><noscript><p>{TEXT * 20}</p></noscript>").main == TEXT * 20


@pytest.mark.parametrize(
    ("body", "cut"),
    [
        ("<html><p>Whole, with no closing tags.", None),
        ("<html><frameset><frame src=a.html></frameset>", None),
        ('<html><p>Text <a href="/ne', "ends inside a tag or script"),
        ("<html><p>Text</p><!-- unfinished", "ends inside a tag or script"),
        ("<html><div><table><tr><td>Hal", "ends with 2 elements left open"),
        ("<html><head><title>A</title><meta charset=utf-8>", "ends before the page's body"),
        ('{"a": [1, "]}"', "JSON ends 2 levels deep"),
        ('<?xml version="1.0"?><rss><item>', "<rss> is never closed"),
    ],
)
def test_cuts(body, cut):
    assert parse_body(body).cut == cut


@pytest.mark.parametrize("unit", ["<div>", "<li><ul>", "<div></x>"])
def test_endless_nesting_is_flattened_and_keeps_its_text(unit):
    assert parse_body(f"<p>first</p>{unit * 200_000}last</html>").text == "first last"


def test_readable_text_has_a_line_for_each_block():
    assert readable_text(Fetch("", "<title>T</title><h1>A <b>b</b></h1><p>c<br>d<script>e</script>")) == "T\nA b\nc\nd"


TAGS = "p nav header main svg title noscript h1 a th script template table input".split()  # noqa: SIM905


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*(f"<{tag}>" for tag in TAGS), *(f"</{tag}>" for tag in TAGS), "one ", TEXT])))
def test_an_indexed_tree_and_a_cheap_look_give_what_the_plain_way_does(pieces):
    body = "<div>" + "".join(pieces)
    indexed = parse_body(body)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(html, "LISTED_CHARS", 0)
        assert parse_body(body) == indexed
    cleared = parse_body(body, long_chars=10)
    assert (cleared.text, cleared.title, cleared.main_chars) == (indexed.text, indexed.title, indexed.main_chars)


def test_json_that_is_mostly_one_document_is_that_document():
    wall = pages.challenge()
    assert parse_body(json.dumps({"job": {"delivered": wall, "credits": 1}})).text == parse_body(wall).text
    assert parse_body(json.dumps({"sample": wall, "notes": "A long note. " * 200})).kind == "json"


def test_a_sloppy_page_takes_little_memory():
    code = """if True:
        import resource
        from fetchaudit.extract import parse_body
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        fonts = "".join(f"<p><font color=c{n}>row {n}</p>" for n in range(2000))
        rows = "<table>" + "".join(f"x{n}<tr><td>{n}</td></tr>" for n in range(20_000))
        assert all("1999" in parse_body(f"<html><body>{body}</body></html>").text for body in (fonts, rows))
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / before)"""
    assert float(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout) < 2
