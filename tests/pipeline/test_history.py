import gzip
import json
import os
import signal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import chat, column, fetch, jsonl, run

import fetchaudit
from fetchaudit import AuditError, Gate
from fetchaudit.pipeline import history, placement
from fetchaudit.store import files
from fetchaudit.store.audit import open_audit
from fetchaudit.store.history import HISTORY_FILE
from scripts.synthetic import pages

URL = "https://site.example/page"
PAGE, STUB = pages.article("terms"), pages.html("Terms", "<p>Our shopkeeper counts the lanterns every morning.</p>")
BODIES = [PAGE, pages.article("terms", 380), STUB, pages.article("other", 330), pages.challenge()]


def by_id(audit):
    return dict(audit.verdicts.select("record_id", "verdict").collect().rows())


def add_night(folder, day, body, *, is_timed=True, name=None):
    """A page that changes with each night stands beside the one under test."""
    hour = 24 * day if is_timed else None
    records = [
        fetch(body, URL, hour, id=f"n{day}" if is_timed else "n"),
        fetch(pages.article(day), f"{URL}/{day}", hour),
    ]
    (path := folder / (name or f"{day:02}.jsonl")).write_bytes(jsonl(records))
    os.utime(path, (1.7e9 + 86400 * day,) * 2)


def remembered():
    return open_audit("out")[1].remembered


@settings(max_examples=6)
@given(st.lists(st.sampled_from(BODIES), min_size=3, max_size=6), st.integers(1, 3))
def test_deleting_old_logs_changes_no_verdict_of_the_rest(write, later, nights_kept):
    rotated, whole, found = write({"00.jsonl": b""}), write({"00.jsonl": b""}), {}
    for day, body in enumerate([PAGE] * 3 + later):
        for folder in (rotated, whole):
            add_night(folder, day, body)
        (rotated / f"{day - nights_kept:02}.jsonl").unlink(missing_ok=True)
        found[f"n{day}"] = by_id(fetchaudit.scan(rotated, out="out"))[f"n{day}"]
    assert found.items() <= by_id(fetchaudit.scan(whole)).items()


@pytest.mark.parametrize("is_timed", [True, False])
def test_a_log_that_is_overwritten_each_night_gets_drift(write, is_timed):
    folder = write({"items.jsonl": b""})
    for day, body in enumerate([PAGE] * 3 + [STUB] * 3):
        add_night(folder, day, body, is_timed=is_timed, name="items.jsonl")
        audit = fetchaudit.scan(folder, out="out", cache=day % 2 == 0)
    assert column(audit.verdicts, "verdict") == ["DRIFTED", "OK"]
    assert column(fetchaudit.scan(folder, out="out", forget=True).verdicts, "verdict") == ["OK", "OK"]


@pytest.mark.parametrize("is_timed", [True, False])
def test_a_log_that_grew_or_was_renamed_and_compressed_is_not_counted_twice(write, is_timed):
    folder = write({"log.jsonl": b""})
    add_night(folder, 0, PAGE, is_timed=is_timed, name="log.jsonl")
    fetchaudit.scan(folder, out="out", keep="9000d")
    content = (log := folder / "log.jsonl").read_bytes() + jsonl([fetch(PAGE, f"{URL}/more")])
    log.write_bytes(content)
    fetchaudit.scan(folder, out="out")
    log.write_bytes(b"")
    (folder / "log.jsonl.1.gz").write_bytes(gzip.compress(content))
    assert (len(column(fetchaudit.scan(folder, out="out").verdicts, "url")), remembered()) == (3, 0)


def test_a_log_that_comes_back_leaves_the_history(write):
    folder = write({"00.jsonl": b""})
    for day in range(2):
        add_night(folder, day, PAGE)
    counts = []
    for change in (
        lambda: None,
        lambda: (folder / "00.jsonl").rename("away"),
        lambda: Path("away").rename(folder / "b.jsonl"),
    ):
        change()
        fetchaudit.scan(folder, out="out")
        counts.append(remembered())
    assert counts == [0, 2, 0]


def test_a_shells_pattern_is_the_same_logs_and_other_paths_are_not(write):
    folder = write({"00.jsonl": b""})
    for day in range(3):
        add_night(folder, day, PAGE)
        (folder / f"{day - 2:02}.jsonl").unlink(missing_ok=True)
        fetchaudit.scan(folder.glob("*.jsonl"), out="out")
    assert remembered() == 2
    fetchaudit.scan(folder / "02.jsonl", out="out")
    assert remembered() == 0


def test_the_history_is_bounded(write, monkeypatch):
    monkeypatch.setattr(history, "MOST_ABSENT_SAMPLES", 2)
    Path("config.toml").write_text("[thresholds]\nhistory = 3")
    folder = write({"items.jsonl": b""})
    for day in range(7):
        add_night(folder, day, PAGE, name="items.jsonl")
        fetchaudit.scan(folder, out="out", config="config.toml")
    assert remembered() == 3 + 2


@pytest.fixture
def shortened(write):
    """Logs whose first nights, and an agent's run, were deleted after a scan with --keep."""
    steps = run(
        fetch(pages.challenge(), "https://bad.example/", 1), {"kind": "answer", "text": "See https://bad.example/"}
    )
    folder = write({"run.jsonl": steps})
    for day, body in enumerate([PAGE] * 3 + [STUB]):
        add_night(folder, day, body)
    before = fetchaudit.scan(folder, out="out", keep="9000d")
    for name in ("run", "00", "01", "02"):
        (folder / f"{name}.jsonl").unlink()
    return folder, before


@pytest.mark.parametrize("bucket_rows", [100_000, 3])
def test_keep_holds_every_table_until_it_is_changed(shortened, monkeypatch, bucket_rows):
    monkeypatch.setattr(placement, "BUCKET_ROWS", bucket_rows)
    folder, before = shortened
    for _ in range(2):
        audit = fetchaudit.scan(folder, out="out")
    for name, key in {
        "verdicts": "fetch_id",
        "pages": "page",
        "incidents": "incident_id",
        "steps": "state",
        "edges": "kind",
    }.items():
        assert sorted(column(getattr(audit, name), key)) == sorted(column(getattr(before, name), key))
    assert sum(column(audit.hosts, "fetches")) == 9
    audit = fetchaudit.scan(folder, out="out", keep="1d")
    assert (column(audit.verdicts, "verdict"), column(audit.runs, "run_id")) == (["DRIFTED", "OK"], [])


def test_kept_rows_are_not_lost_to_a_scan_of_other_logs(shortened, write):
    with pytest.raises(AuditError, match="keeps the rows of other logs"):
        fetchaudit.scan(write([fetch(PAGE)]), out="out")


def test_a_mark_an_export_and_a_baseline_work_beside_the_history(shortened, cli):
    fetchaudit.scan(shortened[0], out="out")
    assert "7  in logs that are gone" in cli("export", "clean.jsonl", "--out", "out").out
    cli("mark", "n3", "--known", "--out", "out")
    assert by_id(open_audit("out")[0])["n3"] == "DRIFTED"
    cli("baseline", "baseline.parquet", "--out", "out")
    assert Gate("baseline.parquet").check(STUB, URL, 200).verdict == "DRIFTED"


@pytest.mark.parametrize("moves", [0, 1, 2, 5])
def test_the_history_outlasts_a_kill(shortened, monkeypatch, moves):
    allowed, move = iter(range(moves)), files.move
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            files,
            "move",
            lambda *paths: move(*paths) if next(allowed, None) is not None else signal.default_int_handler(2, None),
        )
        fetchaudit.scan(shortened[0], out="out")
    assert (by_id(fetchaudit.scan(shortened[0], out="out"))["n3"], remembered()) == ("DRIFTED", 6)


def test_a_damaged_history_is_never_dropped_in_silence(shortened):
    Path("out", HISTORY_FILE).write_bytes(b"PAR1")
    with pytest.raises(AuditError, match=r"history\.parquet is damaged"):
        fetchaudit.scan(shortened[0], out="out")
    assert by_id(fetchaudit.scan(shortened[0], out="out", forget=True))["n3"] == "OK"


def test_an_incident_keeps_its_id_as_it_spreads_and_loses_its_logs(write):
    folder, ids = write({"items.jsonl": b""}), []
    for day, walled in enumerate(["a", "abc", "abc", "", "a"]):
        bodies = {name: pages.challenge() if name in walled else pages.article(name) for name in "abc"}
        (folder / "items.jsonl").write_bytes(
            jsonl(fetch(body, f"{URL}/{name}", 24 * day) for name, body in bodies.items())
        )
        ids.append(column(fetchaudit.scan(folder, out="out").incidents, "incident_id"))
    assert ids[0] == ids[1] == ids[2] != ids[4]
    assert (len(ids[0]), ids[3], len(ids[4])) == (1, [], 1)


def step(step_id, kind, **fields):
    return {"run_id": "r", "step_id": step_id, "kind": kind, "ts": f"2026-01-01T00:00:0{step_id}Z", **fields}


WALL_FETCH = {"id": "f1", "url": URL, "status": 200, "body": pages.challenge(), "ts": "2026-01-01T00:00:00Z"}
CITING = step("2", "answer", text=f"It costs 41.75, says {URL}")
AGES = "9999w"


@pytest.mark.parametrize(
    ("deleted", "left"),
    [
        (step("1", "fetch", url=URL, status=200, body=pages.challenge()), [CITING]),
        (WALL_FETCH, [step("1", "fetch", fetch="f1"), CITING]),
        (WALL_FETCH, [step("1", "retrieval", documents=[{"url": URL, "text": "Home Fares Contact"}]), CITING]),
    ],
)
def test_a_kept_run_stays_as_it_was_when_the_log_of_its_fetch_goes(write, deleted, left):
    folder = write({"1.jsonl": [deleted], "2.jsonl": left})
    whole = fetchaudit.scan(folder, out="out", keep=AGES).steps.select("step_id", "state").collect().sort("step_id")
    assert whole["state"][-1] == "poisoned"
    (folder / "1.jsonl").unlink()
    for _ in range(2):
        audit = fetchaudit.scan(folder, out="out")
        assert audit.steps.select("step_id", "state").collect().sort("step_id").equals(whole)
        assert (column(audit.runs, "answer_state"), column(audit.incidents, "open")) == (["poisoned"], [True])


def rotate(log):
    log.rename(log.with_suffix(".jsonl.1"))


def rename(log):
    log.rename(log.with_name("older.jsonl"))


@pytest.mark.parametrize("make_room", [Path.unlink, rotate, rename])
@pytest.mark.parametrize("is_named", [False, True])
def test_every_run_is_kept_once_although_new_runs_take_its_name(write, make_room, is_named):
    def chats(*numbers):
        """The question is always the same, and the odd runs get a wall."""
        bodies = {n: pages.challenge() + f"<!-- {n} -->" if n % 2 else pages.article(n) for n in numbers}
        return jsonl(
            chat("How much?", body, **{"thread_id": f"t{n}"} if is_named else {}) for n, body in bodies.items()
        )

    def states():
        audit = fetchaudit.scan(folder, out="out", keep=AGES)
        runs = audit.runs.join(audit.verdicts, on="run_id").collect()
        assert runs.height == runs["run_id"].n_unique() == audit.steps.collect().height / 3
        assert ((runs["answer_state"] == "poisoned") == (runs["verdict"] == "BLOCKED")).all()
        return runs.height, runs["answer_state"].to_list().count("poisoned")

    folder = write({"chat.jsonl": chats(1, 2, 3)})
    log = folder / "chat.jsonl"
    assert states() == (3, 2)
    make_room(log)
    log.write_bytes(chats(4, 6))
    assert states() == (5, 2)
    for older in {*folder.iterdir()} - {log}:
        older.unlink()
    assert states() == states() == (5, 2)
    log.write_bytes(chats(4, 6, 7, 8))
    assert states() == states() == (7, 3)


@pytest.mark.parametrize("differs_in", ["time", "answer"])
def test_each_night_of_one_task_is_kept_with_its_fetch(write, differs_in):
    folder = write({"chat.jsonl": b""})
    for night in (1, 2, 3):
        record = chat("How much?", pages.challenge())
        if differs_in == "time":
            record["timestamp"] = f"2026-03-0{night}T10:00:00Z"
        else:
            record["messages"][-1]["content"] = f"It costs {night},818, according to {URL}."
        (folder / "chat.jsonl").write_bytes(jsonl([record]))
        audit = fetchaudit.scan(folder, out="out", keep=AGES)
        assert column(audit.runs, "answer_state") == ["poisoned"] * night
        assert audit.steps.join(audit.verdicts, on="fetch_id").collect().height == night


def test_a_kept_run_stays_as_it_was_when_its_sub_agents_log_goes(write):
    def line(role, content, **fields):
        return {
            "type": role,
            "sessionId": "s",
            "uuid": str(content),
            "message": {"role": role, "content": content},
        } | fields

    def call(name, arguments, result, fields, **outcome):
        use = line("assistant", [{"type": "tool_use", "id": name, "name": name, "input": arguments}], **fields)
        return [
            use,
            line("user", [{"type": "tool_result", "tool_use_id": name, "content": result}], **fields, **outcome),
        ]

    said, own = f"It costs 4,818, according to {URL}.", {"isSidechain": True, "agentId": "a1"}
    parent = [
        *call("Task", {"prompt": "Look"}, said, {}, toolUseResult={"agentId": "a1"}),
        line("assistant", "It is 4,818."),
    ]
    child = [*call("fetch", {"url": URL}, pages.challenge(), own), line("assistant", said, **own)]
    folder, states = write({"s.jsonl": parent, "agent-a1.jsonl": child}), ["suspect", "poisoned"]
    assert column(fetchaudit.scan(folder, out="out", keep=AGES).runs, "answer_state") == states
    (folder / "agent-a1.jsonl").unlink()
    for _ in range(2):
        assert column(fetchaudit.scan(folder, out="out").runs, "answer_state") == states


def test_the_same_file_under_another_date_is_another_night(write):
    folder = write({"2026-03-01.jsonl": [fetch(PAGE)]})
    for night in (1, 2, 3):
        assert fetchaudit.scan(folder, out="out", keep=AGES).verdicts.collect().height == night
        (folder / f"2026-03-0{night}.jsonl").rename(folder / f"2026-03-0{night + 1}.jsonl")


def test_a_run_that_was_half_logged_is_not_kept_beside_itself(write):
    messages = chat("How much?", pages.challenge())["messages"]
    folder = write({"chat.jsonl": b""})
    for count in (2, 3, 4):
        (folder / "chat.jsonl").write_bytes(jsonl(messages[:count]))
        assert column(fetchaudit.scan(folder, out="out", keep=AGES).runs, "run_id") == ["chat"]


def test_kept_rows_are_masked_once_secrets_are_no_longer_kept(write):
    secret = {"url": f"{URL}?api_key=Zq7xS3cr3tV4lu3", "status": 200, "body": pages.challenge()}
    folder = write({"1.jsonl": [step("1", "fetch", **secret)], "2.jsonl": [fetch(PAGE)]})
    fetchaudit.scan(folder, out="out", keep=AGES, keep_secrets=True)
    (folder / "1.jsonl").unlink()
    audit = fetchaudit.scan(folder, out="out")
    urls = [
        url for table in (audit.verdicts, audit.steps, audit.pages, audit.incidents) for url in column(table, "url")
    ]
    assert (sum("api_key" in url for url in urls), any("Zq7x" in url for url in urls)) == (4, False)


def test_kept_rows_are_not_dropped_for_a_missing_table(write):
    folder = write({"1.jsonl": [WALL_FETCH]})
    fetchaudit.scan(folder, out="out", keep=AGES)
    Path("out/hosts.parquet").unlink()
    with pytest.raises(AuditError, match="a table is missing or damaged"):
        fetchaudit.scan(folder, out="out")


def test_a_host_goes_missing_although_each_night_overwrites_the_log(cli, write):
    folder, missing = write({"items.jsonl": b""}), []
    for day, hosts in enumerate(["ab", "ab", "ab", "a", "a"]):
        night = [fetch(pages.article(name), f"https://{name}.example/", 24 * day) for name in hosts]
        (folder / "items.jsonl").write_bytes(jsonl(night))
        missing.append(json.loads(cli("scan", folder, "--json").out)["missing_hosts"])
    assert missing == [[], [], [], ["b.example"], ["b.example"]]
