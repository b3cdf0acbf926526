"""Drift for live calls: no polars, and histories that an earlier extractor measured."""

import os
import pickle
import signal

import pytest
from logs import DATA

from fetchaudit.drift.live import Memory
from fetchaudit.model.config import Config
from fetchaudit.model.enums import Verdict
from fetchaudit.model.judgement import PASSED, Judged, Judgement, Signature
from fetchaudit.store.baselines import read_baseline, write_baseline


def judged(chars, path="page", *, text=1, extractor=2):
    signature = Signature(
        "html", chars, None, "", text, None, bytes([text] * 32), f"f{text}", f"d{text}", chars < 1500, extractor
    )
    page = f"site.example/{path}"
    return Judged(f"https://{page}", page, "site.example", Judgement(Verdict.OK, PASSED, ""), signature)


def rules(memory, fetches):
    return [(finding := memory.observe(fetch)) and finding.rule for fetch in fetches]


def remembering(*fetches):
    memory = Memory(Config(), 100)
    rules(memory, fetches)
    return memory


COLLAPSE = [judged(5000, "a", text=2), judged(5000, "b", text=3), *(judged(300, n, text=4) for n in range(5))]


@pytest.mark.parametrize(
    ("latest", "by_the_same", "by_another"),
    [
        (judged(20_000, text=2), "page_replaced", None),
        (judged(6000), "text_collapse", None),
        (judged(1200), "text_collapse", None),
        (judged(150), "text_collapse", "text_collapse"),
    ],
)
def test_another_extractors_history_shows_only_a_plain_collapse(latest, by_the_same, by_another):
    assert rules(remembering(*[judged(20_000)] * 9), [latest]) == [by_the_same]
    assert rules(remembering(*[judged(20_000, extractor=1)] * 9), [latest]) == [by_another]


def test_all_rules_apply_again_once_the_new_extractor_has_a_history():
    memory = remembering(*[judged(20_000, extractor=1)] * 21, *[judged(15_000, text=2)] * 3)
    assert rules(memory, [judged(15_000, text=3)]) == ["page_replaced"]


def test_a_far_smaller_page_under_another_title_settles_late_unless_it_changes():
    def flagged(*texts):
        return rules(remembering(*[judged(60_000)] * 9), [judged(9000, text=text) for text in texts]).count(
            "text_collapse"
        )

    assert (flagged(*[1] * 30), flagged(*[2] * 30), flagged(*range(2, 32))) == (3, 21, 3)


def test_a_baseline_of_format_1_is_saved_again_as_its_own_extractors():
    memory = Memory(Config(), 100)
    memory.load(read_baseline(str(DATA / "format-1/baseline.parquet")))
    write_baseline("again.parquet", memory.dump())
    samples = read_baseline("again.parquet")
    assert samples == memory.dump()
    assert (set(samples["_extractor"]), set(samples["_main_chars"])) == ({1}, {None})


def test_a_memory_can_be_pickled():
    memory = pickle.loads(pickle.dumps(remembering(*[judged(5000)] * 3, *COLLAPSE[:-1])))
    assert rules(memory, [judged(100), COLLAPSE[-1]]) == ["text_collapse", "host_collapse"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")
def test_a_forked_child_loads_judges_and_saves(scan):
    scan([{"url": "https://a.example/", "body": "This starts polars' threads."}])
    write_baseline("parent.parquet", remembering(*[judged(5000)] * 3).dump())
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(30)
            memory = Memory(Config(), 100)
            memory.load(read_baseline("parent.parquet"))
            found = rules(memory, [judged(100), *COLLAPSE])
            write_baseline("child.parquet", memory.dump())
            os._exit((found[0], found[-1]) != ("text_collapse", "host_collapse"))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert len(set(read_baseline("child.parquet")["page"])) == 8


def test_a_long_outage_does_not_push_out_the_good_pages_that_show_it_up():
    memory = Memory(Config(), 10_000)
    outage = [judged(150, f"shop/{number}", text=4) for number in range(600)]
    assert set(rules(memory, [*COLLAPSE[:2], *outage])[10:]) == {"host_collapse"}
