import json
import shlex

import pytest
from logs import fetch, run

from fetchaudit.cli import html_file
from fetchaudit.views.report import Room
from scripts.draw_report import find_browser
from scripts.synthetic import pages

MAIN_VIEWS = ["overview", "hosts", "pages", "incidents", "garbage", "review", "index", "answers", "runs", "coverage"]
needs_print = pytest.mark.skipif("firefox" in (find_browser() or ""), reason="Firefox cannot be told to emulate print")
# Each text's contrast with the first background behind it, as WCAG defines it.
LEAST_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3).map((part) => part / 255)
    .map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)
    .reduce((sum, part, place) => sum + part * [0.2126, 0.7152, 0.0722][place], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(node.parentElement) : colour;
  };
  const hasText = (node) => [...node.childNodes].some((child) => child.nodeType === 3 && child.data.trim());
  return Math.min(...[...document.querySelectorAll("body *")].filter(hasText).map((node) => {
    const ratio = light(getComputedStyle(node).color) / light(behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


def shown(page):
    return page.locator(".view:visible").evaluate_all("views => views.map((view) => view.id)")


def first_column(page):
    return page.locator(".view:visible .searched tbody tr:visible td:first-child").all_inner_texts()


def test_the_first_screen_has_the_terminals_figures_and_what_to_do(visit, cli, sample_out):
    figures, page = json.loads(cli("report", "--json", "--out", sample_out).out), visit()
    for part in (
        page.get_by_text(f"{figures['silent']:,} of {figures['successful']:,} successful fetches were garbage"),
        page.get_by_role("img", name="Share of garbage over time"),
        page.get_by_role("link", name=f"{figures['answers']['poisoned']} of 19 runs"),
        page.get_by_role("link", name=f"{figures['verdicts']['UNJUDGED']} not read or judged"),
        page.locator(".actions li").first,
    ):
        box = part.bounding_box()
        assert box["y"] + box["height"] < 720


@pytest.mark.parametrize("scripts", [True, False])
def test_each_view_has_an_address_and_back_works(visit, scripts):
    page = visit("#no-such-view", java_script_enabled=scripts)
    assert page.locator("#overview").is_visible()
    page.click("nav >> text=Hosts")
    page.click("#hosts >> text=shop.example")
    page.reload()
    assert page.locator("h1:visible").all_inner_texts() == ["shop.example"]
    assert page.url.endswith("#host/shop.example")
    page.go_back()
    assert page.locator("h1:visible").all_inner_texts() == ["Hosts"]


def test_lists_can_be_searched_and_sorted_by_keyboard(visit):
    page = visit()
    for key in ("Tab", "Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_selector("#hosts h1:focus")
    assert page.locator("nav [aria-current]").inner_text().startswith("Hosts")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert first_column(page) == sorted(first_column(page))
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    assert first_column(page)[:2] == ["shop.example", "news.example"]
    page.keyboard.type("/RAIL")
    assert first_column(page) == ["rail.example"]
    page.keyboard.type("road")
    assert "Nothing in this list matches" in page.locator("#hosts output").inner_text()


def test_the_later_rows_of_a_long_list_are_searched_and_can_be_shown(visit, cli, write, tmp_path, monkeypatch):
    monkeypatch.setattr(html_file, "_ROOMS", [Room(details=1)])
    cli("scan", write([fetch("", f"https://h{n:03}.example/") for n in range(130)]), "--html", "long.html")
    page = visit("#hosts", file=tmp_path / "long.html")
    assert len(first_column(page)) == 100
    page.fill("#hosts input", "h129")
    assert first_column(page) == ["h129.example"]
    page.fill("#hosts input", "")
    page.click("#hosts >> text=Show 30 more")
    assert len(first_column(page)) == 130


def test_incidents_sort_by_time_and_not_by_its_wording(visit):
    page = visit("#incidents")
    page.get_by_role("button", name="Lasted").click()
    keys = page.locator("#incidents tbody td:nth-child(5)").evaluate_all("all => all.map((one) => +one.dataset.key)")
    assert (keys == sorted(keys, reverse=True), len(set(keys)) > 3) == (True, True)


def test_a_command_is_copied_whole_and_runs(visit, cli):
    page = visit("#garbage", permissions=["clipboard-read", "clipboard-write"])
    page.locator("#garbage .commands summary").first.click()
    page.locator("#garbage .commands .copy").first.click()
    page.wait_for_selector("button:text('Copied')")
    code, out, _ = cli(*shlex.split(page.evaluate("navigator.clipboard.readText()"))[1:])
    assert (code, "DRIFTED" in out) == (0, True)


@pytest.mark.parametrize("width", [340, 800])
def test_no_view_is_wider_than_the_screen(visit, width):
    page = visit(width=width)
    for view in [*MAIN_VIEWS, "host/docs.example", "run/ten-step-plan"]:
        page.evaluate("view => { location.hash = view }", view)
        assert (shown(page), page.evaluate("document.documentElement.scrollWidth") <= width) == ([view], True)
    assert page.locator(".graph:visible").count() == 1


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_all_text_has_enough_contrast(visit, scheme):
    assert visit(color_scheme=scheme).evaluate(LEAST_CONTRAST) >= 4.5


@needs_print
def test_print_is_light_and_has_no_controls(visit):
    page = visit("#hosts", color_scheme="dark")
    background = "getComputedStyle(document.documentElement).backgroundColor"
    assert page.evaluate(background) != "rgb(255, 255, 255)"
    page.emulate_media(media="print")
    assert (page.evaluate(background), shown(page)) == ("rgb(255, 255, 255)", ["hosts"])
    assert page.locator("nav:visible, input:visible").count() == 0


def test_a_graph_names_each_state_and_quotes_each_edge(visit):
    page = visit("#run/harbour-briefing")
    assert sorted(page.locator(".graph:visible .badge").all_inner_texts()) == ["BLOCKED", "OK", "poisoned"]
    evidence = page.locator(".evidence:visible li").first
    assert "cites a page that was never read" in evidence.inner_text()
    evidence.hover()
    assert page.locator(".graph:visible .edge.harm.lit").count() == 1


def test_text_from_logs_stays_text(visit, cli, write, tmp_path):
    trick = "</script></svg><b id=made>'\"{{7*7}} $(x) #%41"
    steps = run(
        fetch(pages.challenge(), f"https://a.example/{trick}", tool=trick),
        {"kind": "answer", "text": trick, "depends_on": ["s1"]},
        run_id=trick,
    )
    cli("scan", write({"<b id=made>.jsonl": steps}), "--html", "odd.html")
    page = visit(file=tmp_path / "odd.html")
    page.locator(".actions a").first.click()
    assert (page.locator("h1:visible").inner_text(), page.locator("#made").count()) == (trick, 0)
    command = page.locator(".command:visible code").first.inner_text()
    assert shlex.split(command) == ["fetchaudit", "run", trick, "--all"]


@pytest.mark.parametrize("asked", ["https://www.a.example/x?b=2&a=1&utm_source=mail#top", "www.a.example/x/?a=1&b=2"])
def test_a_pasted_url_is_found_however_it_is_spelt(visit, cli, write, tmp_path, asked):
    walled, other = fetch(pages.challenge(), "http://www.a.example/x?a=1&b=2"), fetch("", "https://www.a.example/y")
    cli("scan", write([walled, other]), "--html", "two.html")
    page = visit(file=tmp_path / "two.html")
    page.keyboard.press("/")
    page.wait_for_selector("#pages input:focus")
    page.keyboard.type(asked)
    (row,) = page.locator("#pages tbody tr:visible").all_inner_texts()
    assert "BLOCKED" in row


def test_what_is_not_in_the_report_gets_the_command_that_knows(visit):
    page = visit("#pages")
    page.fill("#pages input", "nowhere.example/it's?a=1")
    assert shlex.split(page.inner_text("#pages .elsewhere code"))[1::3] == ["url", "nowhere.example/it's?a=1"]
    page.fill("#pages input", "What came back")
    assert first_column(page) == []
    page.evaluate("location.hash = 'run/no-such-run'")
    page.wait_for_selector("#no-page:focus")
    assert "no page for run no-such-run" in page.inner_text("#no-page")


def test_back_returns_to_the_link_that_was_followed(visit):
    page = visit("#pages")
    link = page.locator("#pages .links a", has_text="What came back").last
    link.scroll_into_view_if_needed()
    top = link.bounding_box()["y"]
    link.click()
    page.wait_for_selector("article:focus")
    assert page.locator("article:focus").bounding_box()["y"] >= page.locator(".top").bounding_box()["height"]
    page.go_back()
    page.wait_for_selector("#pages a:focus")
    assert (link.evaluate("link => link === document.activeElement"), link.bounding_box()["y"]) == (
        True,
        pytest.approx(top, abs=1),
    )


def test_a_phone_loses_no_cell_of_a_table(visit):
    cells = ".view:visible tbody tr:visible td:not(:empty)"
    page = visit(width=360)
    for view in MAIN_VIEWS:
        page.evaluate("view => { location.hash = view }", view)
        assert page.locator(f"{cells}:visible").count() == page.locator(cells).count()
    assert page.locator(cells).count()


def test_a_graph_stays_readable_on_a_tablet(visit):
    graph = visit("#run/ten-step-plan", width=768).locator(".graph:visible")
    assert graph.bounding_box()["width"] >= 0.75 * float(graph.get_attribute("width"))


def test_a_charts_values_need_no_mouse(visit):
    page = visit()
    page.locator("#overview .values summary").press("Enter")
    assert page.locator("#overview .values li:visible").count() == page.locator("#overview .bars rect").count() > 5


@needs_print
def test_print_has_headings_that_repeat_and_the_folded_evidence(visit):
    page = visit("#pages")
    page.emulate_media(media="print")
    # Browsers repeat a heading's text on each sheet, and not its button.
    heading = page.locator("#pages th").first
    assert heading.evaluate("one => getComputedStyle(one, '::before').content") in ('"Page"', "attr(data-label)")
    page.evaluate("location.hash = 'run/ten-step-plan'; dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".view:visible .folded li").first.is_visible()


@pytest.mark.parametrize("width", [768, 920])
def test_an_incidents_place_has_room_on_a_tablet(visit, width):
    assert visit("#incidents", width=width).locator("#incidents td.name").first.bounding_box()["width"] >= 160
