"""A page is judged by its own text, beside the other pages of its site."""

import pytest
from logs import assert_same_tables, column, fetch, verdicts

import fetchaudit
from fetchaudit import Gate
from fetchaudit.gate.sites import SITE_RULES
from fetchaudit.pipeline import cache, placement
from scripts.synthetic.pages import html, prose

HOST = "https://harbour.example"
# So much that the gate, which sees a page alone, takes any page for a long one.
MENUS, FOOTER = prose("menus", 500).replace(".", ""), prose("footer", 150).replace(".", "")
FORMS = {
    "text": lambda own: f"{MENUS}\n{own}\n{FOOTER}",
    "one line": lambda own: f"{MENUS} {own} {FOOTER}",
    "HTML": lambda own: html("Harbour", f"<div>{MENUS}</div><div>{own}</div><div>{FOOTER}</div>"),
}
GOOD = [prose(number, 300) for number in range(12)]
WALL = "You must be logged in to view this page. Please sign in or register to continue."
ERROR = "Sorry, the page that you requested could not be found. It may have been moved or deleted."
STUB = "The keeper counts ropes and lanterns in the loft today."


def crawl(*own_texts, form="text"):
    texts = [*GOOD, *own_texts]
    return [fetch(FORMS[form](own), f"{HOST}/p/{number}", number) for number, own in enumerate(texts)]


def rules(audit):
    return column(audit.verdicts, "rule")[len(GOOD) :]


@pytest.mark.parametrize("form", FORMS)
def test_a_notice_or_a_bare_heading_inside_long_menus(scan, form):
    audit = scan(crawl(WALL, ERROR, "Moorings", prose("short", 48), form=form))
    assert verdicts(audit) == ["OK"] * len(GOOD) + ["BLOCKED", "ERROR_PAGE", "EMPTY_SHELL", "OK"]
    reason = column(audit.verdicts, "reason")[len(GOOD)]
    assert ("logged in to view" in reason, "beside 16 pages of its site" in reason) == (True, True)


def test_alone_the_same_pages_pass(scan):
    assert set(verdicts(scan(crawl(WALL, ERROR, "Moorings")[-3:]))) == {"OK"}


def test_a_wall_on_most_pages_is_not_taken_for_the_template(scan):
    assert rules(scan(crawl(*(f"Item {number}\n{WALL}" for number in range(1000, 1030))))) == ["wall_in_template"] * 30


def test_an_empty_category_has_something_to_say(scan):
    names = ("Rope", "Paint", "Charts", "Flags", "Oars", "Bells")
    assert set(rules(scan(crawl(*(f"{name}\nThis shelf holds few things." for name in names))))) == {"passed"}


def test_a_password_form_counts_unless_every_page_has_one_or_it_is_asked_for(scan):
    form = "Salasana <input type=password> Jatka eteenpäin."
    log = crawl(form, form, form="HTML")
    log[-1]["url"] = f"{HOST}/register"
    assert verdicts(scan(log))[-2:] == ["BLOCKED", "OK"]
    everywhere = [one | {"body": one["body"].replace("<body>", "<body><input type=password>")} for one in log]
    assert verdicts(scan(everywhere))[-2:] == ["OK", "OK"]


def cut(length):
    return [fetch(prose(number, 1500)[: length - 1] + "x", f"{HOST}/long/{number}", 20 + number) for number in range(5)]


EXAMPLES = {
    "wall_in_template": crawl(WALL),
    "error_in_template": crawl(ERROR),
    "template_only": crawl(""),
    "shared_stub": crawl(*[STUB] * 5),
    "cut_at_one_length": crawl() + cut(8000),
}


@pytest.mark.parametrize("rule", SITE_RULES)
def test_each_rule_holds_and_can_be_turned_off(scan, rule):
    assert set(rules(scan(EXAMPLES[rule]))) == {rule}
    assert rule not in rules(scan(EXAMPLES[rule], f'off = ["{rule}"]'))


def test_near_misses(scan):
    assert set(rules(scan(crawl(*[STUB] * 4)))) == {"passed"}
    assert set(rules(scan(crawl() + cut(8000)[:4] + cut(7500)[4:]))) == {"passed"}


def test_a_secret_in_the_own_text_is_masked(scan):
    audit = scan(crawl(f"Access denied, please log in. token:\n{WALL} password=hunter2hunter2"))
    assert rules(audit) == ["wall_in_template"]
    assert "hunter2" not in str(audit.verdicts.select("reason", "excerpt").collect().rows())


def test_buckets_and_the_cache_change_nothing(write, monkeypatch):
    log = crawl(*(prose(number, 200) for number in range(100, 250)), WALL, "Moorings")
    folder = write({f"{start:03}.jsonl": log[start : start + 20] for start in range(0, len(log), 20)})
    whole = fetchaudit.scan(folder, out="whole")
    assert verdicts(whole)[-2:] == ["BLOCKED", "EMPTY_SHELL"]
    assert_same_tables(fetchaudit.scan(folder, out="again"), fetchaudit.scan(folder, out="again"))
    monkeypatch.setattr(placement, "BUCKET_ROWS", 20)
    monkeypatch.setattr(cache, "_ROWS_PER_FILE", 1)
    monkeypatch.setattr(cache, "_SHARDS_PER_BATCH", 1)
    assert_same_tables(fetchaudit.scan(folder), whole)


def test_a_baseline_carries_the_site_to_a_later_scan_and_to_a_gate(scan, cli):
    scan(crawl(), out="out")
    cli("baseline", "known.parquet", "--out", "out")
    (walled,) = crawl(WALL)[-1:]
    assert verdicts(scan([walled], baseline="known.parquet")) == ["BLOCKED"]
    assert Gate(baseline="known.parquet").check(walled["body"], walled["url"]).rule == "wall_in_template"


def test_a_gate_learns_a_site_as_it_goes_and_saves_it():
    gate, log = Gate(), crawl(WALL, ERROR)
    assert [gate.check(one["body"], one["url"]).verdict for one in log[:-1]] == ["OK"] * len(GOOD) + ["BLOCKED"]
    gate.save("known.parquet")
    assert Gate(baseline="known.parquet").check(log[-1]["body"], log[-1]["url"]).verdict == "ERROR_PAGE"


def test_a_plain_file_is_no_page_of_its_site(scan):
    files = [fetch("2.4.1", f"{HOST}/version.txt"), fetch("OK", f"{HOST}/health", content_type="text/plain")]
    assert rules(scan([*crawl(form="HTML"), *files])) == ["passed", "passed"]


@pytest.mark.parametrize(
    ("title", "verdict"),
    [("Rope R{}", "OK"), ("Tyre 205/{} R16", "OK"), ("Minutes 20{}", "OK"), ("Stores 7f3a9c{}e1", "DRIFTED")],
)
@pytest.mark.parametrize("menus", [MENUS[:100], MENUS], ids=["short menus", "long menus"])
def test_a_number_in_the_title_tells_short_pages_apart_unless_it_is_an_id(scan, title, verdict, menus):
    pages = [*(("Harbour", text) for text in GOOD), *((title.format(number), STUB) for number in range(20, 26))]
    records = [
        fetch(html(name, f"<div>{menus}</div><p>{text}</p>"), f"{HOST}/p/{number}", number)
        for number, (name, text) in enumerate(pages)
    ]
    assert verdicts(scan(records))[len(GOOD) :] == [verdict] * 6


def test_a_title_that_only_echoes_the_id_that_was_asked_for(scan):
    good = [fetch(html("Harbour", f"<p>{text}</p>"), f"{HOST}/news/{number}") for number, text in enumerate(GOOD)]
    stubs = [fetch(html(f"Item {number}", f"<p>{STUB}</p>"), f"{HOST}/item/{number}") for number in range(4711, 4717)]
    assert rules(scan(good + stubs)) == ["host_collapse"] * 6
