import json
import signal
import subprocess
import sys

import pytest
from logs import ROOT, chat, fetch, jsonl, run

import fetchaudit
from fetchaudit.workflow.watch import Watcher
from scripts.synthetic import pages


class Watched:
    def __init__(self, folder):
        self.folder, self.scans, self.warnings = folder, 0, []
        self.watcher = Watcher([str(folder)], str(folder / "out"), None, self._scan, self.warnings.append)
        self.started, *self.missed = self.watcher.start()

    def _scan(self):
        self.scans += 1
        return fetchaudit.scan(self.folder, out=self.folder / "out")

    def add(self, content, name="log.jsonl"):
        with (self.folder / name).open("ab") as log:
            log.write(content if isinstance(content, bytes) else jsonl(content))
        return self.news()

    def news(self):
        return [(type(event).__name__, (getattr(event, "url", None) or "*")[-1]) for event in self.watcher.look()]


def test_each_event_is_told_once_and_an_idle_look_scans_nothing(write, night):
    watched = Watched(write(night(0, "a")))
    assert (watched.started.fetches, watched.started.open_incidents) == (4, 1)
    assert (watched.news(), watched.scans) == ([], 1)
    assert watched.add(night(1, "ac")) == [("IncidentOpened", "c")]
    assert watched.add(night(2, "c"), "new.jsonl") == [("IncidentClosed", "a")]
    assert watched.add(night(3, "ac") + night(4, "c")) == [("IncidentOpened", "a"), ("IncidentClosed", "a")]
    answer = {"kind": "answer", "depends_on": ["s1"], "text": "It is 777."}
    assert watched.add(run({"fetch": "c4"}, answer)) == [("AnswerPoisoned", "*")]
    assert watched.add(night(5, "c")) == []


def test_untimed_incidents(write):
    good, wall = fetch(pages.article(1)), fetch(pages.challenge())
    watched = Watched(write([good]))
    told = [[name for name, _ in watched.add([record])] for record in (wall, wall, good, wall, good)]
    assert told == [["IncidentOpened"], [], ["IncidentClosed"], ["IncidentOpened"], ["IncidentClosed"]]


def test_an_incident_that_spreads_is_not_over(write, night):
    watched = Watched(write(night(0, "d")))
    assert watched.add(night(1, "abcd")) == [("IncidentOpened", "*")]
    assert sorted(watched.add(night(2) + night(3))) == [("IncidentClosed", "*"), ("IncidentClosed", "d")]


def test_rotation_neither_repeats_nor_ends_an_incident(write, night):
    watched = Watched(folder := write(night(0, "a")))
    (folder / "log.jsonl").rename(folder / "log.jsonl.1")
    assert watched.add(b"") == []
    (folder / "log.jsonl.1").unlink()
    assert watched.news() == watched.add(night(1, "a")) == []
    (folder / "log.jsonl").write_bytes(b"")
    assert watched.add(night(2)) == [("IncidentClosed", "a")]


def test_each_poisoned_run_is_told_once_whatever_its_name(write):
    def told(question=None):
        news = watched.add([chat(question, pages.challenge())] if question else b"")
        return [name for name, _ in news].count("AnswerPoisoned")

    watched = Watched(folder := write([chat("The fare?", pages.challenge())]))
    (folder / "log.jsonl").rename(folder / "log.jsonl.1")
    assert told("The toll?") == 1
    (folder / "log.jsonl.1").unlink()
    assert told() == 0
    (folder / "log.jsonl").unlink()
    assert told("The fee?") == 1
    (folder / "log.jsonl").rename(folder / "monday.jsonl")
    assert told() == 0
    assert told("The fee?") == 1


def as_csv(record):
    return "{url},{status},{body}\n".format(**record | {"body": '"' + record["body"].replace('"', '""') + '"'}).encode()


@pytest.mark.parametrize("name", ["log.jsonl", "log.csv"])
def test_a_half_written_line_is_waited_for(write, name):
    head, encode = (b"url,status,body\n", as_csv) if name == "log.csv" else (b"", lambda record: jsonl([record]))
    line = encode(fetch(pages.article(1).replace("\n", "")))
    watched = Watched(write({name: head + line}))
    assert watched.add(line[:900], name) == watched.news() == watched.add(line[900:], name) == []
    assert watched.add(encode(fetch(pages.challenge())), name) == [("IncidentOpened", "e")]


def test_logs_may_start_empty_and_be_away_for_a_while(write, night):
    watched = Watched(folder := write({"log.jsonl": b""}))
    assert watched.add(night(0, "a")) == [("IncidentOpened", "a")]
    away = folder.rename("away")
    assert watched.news() == watched.news() == []
    away.rename(folder)
    assert watched.add(night(1)) == [("IncidentClosed", "a")]
    assert ["waiting" in warning for warning in watched.warnings] == [True, False]


def test_a_missing_path_or_a_pipe_is_refused(cli):
    assert [cli("watch", path).code for path in ("nowhere", "-")] == [2, 2]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_the_command_prints_flushed_lines_and_stops_cleanly(write, night, tmp_path):
    folder = write(night(0))
    command = [
        sys.executable,
        "-m",
        "fetchaudit",
        "watch",
        folder,
        "--every",
        "0.05",
        "--json",
        "--out",
        tmp_path / "out",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, cwd=ROOT) as watch:
        try:
            assert json.loads(watch.stdout.readline())["event"] == "started"
            (folder / "more.jsonl").write_bytes(jsonl(night(1, "c")))
            event = json.loads(watch.stdout.readline())
        finally:
            watch.send_signal(signal.SIGTERM)
        assert (event["event"], event["host"], event["url"]) == (
            "incident_opened",
            "shop.example",
            "https://shop.example/c",
        )
        assert (*watch.communicate(), watch.returncode) == (b"", b"", 0)


def test_a_restarted_watch_tells_what_began_while_it_was_down(write, night):
    watched = Watched(folder := write(night(0, "a")))
    watched.watcher.save()
    (folder / "later.jsonl").write_bytes(jsonl(night(1, "c")))
    fetchaudit.scan(folder, out=folder / "out")
    missed = [(type(event).__name__, event.url[-1]) for event in Watched(folder).missed]
    assert (watched.missed, missed) == ([], [("IncidentClosed", "a"), ("IncidentOpened", "c")])
