"""Real crawls of a local server."""

import gzip
import json
import os
import subprocess
import sys
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

import pytest
from logs import ROOT

from fetchaudit import scan
from scripts.synthetic import pages

WALL = pages.challenge().encode()
CACHE = {"HTTPCACHE_ENABLED": True}
HTTP_CACHE = CACHE | {"HTTPCACHE_DIR": "rfc", "HTTPCACHE_POLICY": "scrapy.extensions.httpcache.RFC2616Policy"}
FILES = {"ITEM_PIPELINES": {"scrapy.pipelines.files.FilesPipeline": 1}, "FILES_STORE": "files"}
REQUESTS = {
    **{path: {} for path in ("/good", "/flaky", "/wall", "/gzip-wall", "/403-flaky", "/403-wall", "/404", "/503-wall")},
    **{path: {} for path in ("/moved", "/gated", "/image", "/hangs-up")},
    "/wall?opted-out": {"meta": {"dont_audit": True}},
    "/wall?no-retry": {"meta": {"dont_retry": True}},
    "/wall?one-retry": {"meta": {"max_retry_times": 1}},
    "/403-wall?wanted": {"meta": {"handle_httpstatus_list": [403]}},
    "/empty?post": {"method": "POST"},
    "/empty?file": {"as_file": True},
}
PLANS = {
    "usual": (FILES | {"ROBOTSTXT_OBEY": True, "JOBDIR": "job"}, REQUESTS),
    "forms": ({}, {"/wall?post": {"method": "POST"}, "/wall?put": {"method": "PUT"}, "/cut": {"method": "POST"}}),
    "observing": ({"FETCHAUDIT_OBSERVE_ONLY": True}, {"/wall?observed": {}}),
    "disabled": ({"FETCHAUDIT_ENABLED": False}, {"/wall?disabled": {}}),
    "unlogged": ({"FETCHAUDIT_LOG": ".", "RETRY_ENABLED": False}, {"/good?unlogged": {}, "/wall?unlogged": {}}),
    "cached": (CACHE, {"/flaky?cached": {}, "/503-flaky?cached": {}, "/gated?cached": {}, "/wall?cached": {}}),
    "replayed": (CACHE | {"HTTPCACHE_IGNORE_MISSING": True}, {"/flaky?cached": {}, "/wall?cached": {}}),
    "members": ({"RETRY_ENABLED": False}, {f"/members?{number}": {} for number in range(3)}),
    "tagged": (HTTP_CACHE | {"FETCHAUDIT_OBSERVE_ONLY": True}, {"/flaky?tagged": {}}),
    "revalidated": (HTTP_CACHE, {"/flaky?tagged": {}}),
}


def reply(path, is_first):
    name = path[1:].partition("?")[0]
    status = int(name[:3]) if name[:3].isdigit() else 200
    if name == "moved" or (name == "gated" and is_first):
        return 302, {"Location": "/good?moved" if name == "moved" else f"/wall?from={path}"}, b""
    if name == "members":
        return 302, {"Location": "/wall?shared"}, b""
    if name == "gzip-wall":
        return status, {"Content-Encoding": "gzip"}, gzip.compress(WALL)
    if name == "cut":
        return status, {"Content-Type": "application/json"}, b'{"order": 12, "items": [{"a":'
    if name == "image":
        return status, {"Content-Type": "image/x-odd"}, bytes(range(256))
    if name in ("empty", "robots.txt"):
        return status, {}, b"" if name == "robots.txt" or "post" in path else b" "
    if name.endswith("wall") or (name.endswith("flaky") and is_first):
        return status, {"ETag": '"wall"'}, WALL
    return 200 if name.endswith("flaky") else status, {}, pages.article(path).encode()


@pytest.fixture(scope="module")
def crawls(tmp_path_factory):
    folder, hits = tmp_path_factory.mktemp("crawls"), Counter()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            hits[self.path] += 1
            if self.path == "/hangs-up":
                return
            is_same = "If-None-Match" in self.headers
            status, headers, body = (304, {}, b"") if is_same else reply(self.path, hits[self.path] == 1)
            self.send_response(status)
            for name, value in ({"Content-Type": "text/html", "Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_PUT = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        origin = f"http://127.0.0.1:{server.server_port}"
        command = [sys.executable, Path(__file__).with_name("crawl.py"), origin, json.dumps(PLANS)]
        done = subprocess.run(
            command, cwd=folder, env=os.environ | {"PYTHONPATH": str(ROOT)}, capture_output=True, text=True, timeout=120
        )
        server.shutdown()
    assert done.returncode == 0, done.stderr
    found = {name: SimpleNamespace(**crawl) for name, crawl in json.loads(done.stdout).items()}
    return SimpleNamespace(**found, hits=hits, folder=folder, origin=origin, stderr=done.stderr)


@pytest.mark.parametrize(
    ("crawl", "path", "outcome", "hits"),
    [
        ("usual", "/good", "OK", 1),
        ("usual", "/flaky", "OK", 2),
        ("usual", "/wall", "UnusableResponse", 3),
        ("usual", "/gzip-wall", "UnusableResponse", 3),
        ("usual", "/wall?opted-out", "unaudited", 1),
        ("usual", "/wall?no-retry", "UnusableResponse", 1),
        ("usual", "/wall?one-retry", "UnusableResponse", 2),
        ("usual", "/403-flaky", "OK", 2),
        ("usual", "/403-wall", "HttpError", 3),
        ("usual", "/403-wall?wanted", "BLOCKED", 1),
        ("usual", "/404", "HttpError", 1),
        ("usual", "/503-wall", "HttpError", 3),
        ("usual", "/gated", "OK", 2),
        ("usual", "/image", "UNJUDGED", 1),
        ("usual", "/empty?post", "EMPTY_SHELL", 1),
        ("forms", "/wall?post", "UnusableResponse", 1),
        ("forms", "/wall?put", "UnusableResponse", 1),
        ("forms", "/cut", "UnusableResponse", 1),
        ("observing", "/wall?observed", "BLOCKED", 1),
        ("disabled", "/wall?disabled", "unaudited", 1),
        ("unlogged", "/good?unlogged", "OK", 1),
        ("unlogged", "/wall?unlogged", "UnusableResponse", 1),
        ("cached", "/flaky?cached", "OK", 2),
        ("cached", "/503-flaky?cached", "OK", 2),
        ("cached", "/gated?cached", "OK", 2),
        ("replayed", "/flaky?cached", "OK", 2),
        ("replayed", "/wall?cached", "UnusableResponse", 3),
        ("revalidated", "/flaky?tagged", "OK", 3),
    ],
)
def test_what_the_spider_gets_and_the_server_sees(crawls, crawl, path, outcome, hits):
    assert (getattr(crawls, crawl).outcomes[path], crawls.hits[path]) == (outcome, hits)


def test_files_and_robots_pass_untouched(crawls):
    assert [file.read_bytes() for file in crawls.folder.glob("files/full/*")] == [b" "]
    assert (crawls.hits["/empty?file"], crawls.hits["/robots.txt"]) == (1, 1)


def test_the_log_and_the_stats_agree_with_a_scan(crawls):
    log, stats = crawls.folder / "usual.jsonl", crawls.usual.stats
    rows = scan(log).verdicts.sort("position").collect()
    logged = [json.loads(line) for line in log.read_text().splitlines()]
    assert rows["verdict"].to_list() == [record["verdict"] for record in logged]
    counts = {name.rpartition("/")[2]: count for name, count in stats.items() if "fetchaudit/verdict_count" in name}
    assert counts == Counter(rows["verdict"])
    assert (stats["fetchaudit/dropped_count"], stats["retry/reason_count/fetchaudit/BLOCKED"]) == (4, 10)
    urls = Counter((one["url"], one.get("final_url")) for one in logged)
    assert urls[f"{crawls.origin}/moved", f"{crawls.origin}/good?moved"] == urls[f"{crawls.origin}/next", None] == 1
    assert urls[f"{crawls.origin}/hangs-up", None] == crawls.hits["/hangs-up"]


def test_a_log_that_cannot_be_written_is_the_only_warning(crawls):
    warnings = [line for line in crawls.stderr.splitlines() if "Warning: " in line]
    assert ["cannot write the log" in line for line in warnings] == [True]


def test_pages_whose_redirects_the_duplicate_filter_drops_are_logged(crawls):
    found = scan(crawls.folder / "members.jsonl").verdicts.collect()
    assert (sorted(url[-1] for url in found["url"]), set(found["verdict"])) == (["0", "1", "2"], {"BLOCKED"})
