"""HTTP, HAR and WARC as their specifications mean them, and the replies of scraping tools."""

import gzip
import json
import zlib

import pyarrow as pa
import pytest
from containers import har_entry, read, warc, warc_record
from logs import fetch, verdicts

from fetchaudit.readers import read_fetch
from fetchaudit.readers.times import parse_time
from scripts.synthetic import pages

URL, PAGE = "https://a.example/", pages.article(1, 4000).encode()
PACKED = {
    "gzip": gzip.compress(PAGE[:99]) + gzip.compress(PAGE[99:]),
    "deflate": zlib.compress(PAGE, wbits=-15),
    "br": pa.compress(PAGE, "brotli", asbytes=True),
}


def one(write, *records):
    (found,), intake = read(write({"a.warc": b"".join(records)}))
    assert intake.rejects == []
    return found


@pytest.mark.parametrize("codec", PACKED)
def test_a_cut_body_is_inflated_as_far_as_it_goes(write, codec):
    header = f"Content-Encoding: {codec}\r\n"
    whole, cut, plain = (one(write, warc(URL, body, header)) for body in (PACKED[codec], PACKED[codec][:-400], PAGE))
    assert [(found.body, found.logged_cut) for found in (whole, plain)] == [(PAGE.decode(), None)] * 2
    assert (len(cut.body) > 1000, PAGE.decode().startswith(cut.body), "breaks off" in cut.logged_cut) == (True,) * 3


def test_content_length_counts_bytes():
    body = "Привет".encode("utf-16")
    lengths = [read_fetch({"body": body, "headers": {"Content-Length": n}}).content_length for n in (14, 99)]
    assert lengths == [None, 99]


def test_warc_segments_are_joined(write):
    first = warc_record(URL, b"HTTP/1.1 200 OK\r\n\r\nOne", fields="WARC-Record-ID: <a>\r\nWARC-Segment-Number: 1\r\n")
    origin = "WARC-Segment-Origin-ID: <a>\r\n"
    second = warc_record(URL, b" two", "continuation", origin)
    last = warc_record(URL, b" three", "continuation", origin + "WARC-Segment-Total-Length: 32\r\n")
    assert one(write, first, second, last).body == "One two three"
    assert "the rest are not in this file" in one(write, first, second).absence


@pytest.mark.parametrize("order", [1, -1])
def test_a_warc_request_gives_the_method_from_either_side(write, order):
    pairs = [
        [warc_record(URL, b"%s / HTTP/1.1\r\n\r\n" % method, "request"), warc(URL, b"")] for method in (b"HEAD", b"GET")
    ]
    fetches, _ = read(write({"a.warc": b"".join(record for pair in pairs for record in pair[::order])}))
    assert [(found.method, found.body) for found in fetches] == [("HEAD", None), ("GET", "")]


def test_wet_text(write):
    assert one(write, warc_record(URL, "Café".encode(), "conversion", "Content-Type: text/plain\r\n")).body == "Café"


def test_har_assets_and_unsaved_bodies_are_unjudged(scan):
    def entry(url, extra=None, **response):
        made = har_entry(url, None, size=0)
        return made | {"response": made["response"] | response} | (extra or {})

    entries = [
        entry(URL + "unsaved", bodySize=5120),
        entry(URL + "advert", {"_resourceType": "script"}, status=0, _error="net::ERR_BLOCKED_BY_CLIENT"),
        entry(URL + "logo.png", status=404),
        entry(URL + "page", status=500),
    ]
    assert verdicts(scan({"a.har": json.dumps({"log": {"entries": entries}})})) == ["UNJUDGED"] * 3 + ["FETCH_ERROR"]


def test_a_list_of_strings_is_text_and_a_parsed_reply_is_json(write):
    log = [{"url": URL, "text": []}, {"url": URL, "text": ["One", "two"]}, fetch([])]
    assert [found.body for found in read(write(log))[0]] == ["", "One\ntwo", "[]"]


def test_the_failures_in_an_exa_reply(write):
    statuses = [{"id": URL, "status": "success"}, {"id": URL + "b", "status": "error", "error": {"tag": "TIMEOUT"}}]
    fetches, _ = read(write([{"results": [{"id": URL, "url": URL, "text": "Hello"}], "statuses": statuses}]))
    assert [(found.url, found.error) for found in fetches] == [(URL, None), (URL + "b", "TIMEOUT")]


@pytest.mark.parametrize(
    "spelling",
    [
        *("Sun Mar  1 10:00:00 AEDT 2026", "2026-03-01 04:30:00 +0530 IST", "28 Feb 2026 23:00 UTC"),
        *("Sun Mar 01 2026 00:00:00 GMT+0100 (Central European Time)", "2026-03-01T00:00:00+01:00[Europe/Paris]"),
    ],
)
def test_time_zones(spelling):
    assert parse_time(spelling, None) == parse_time("2026-02-28T23:00:00Z", None)


@pytest.mark.parametrize("zone", ["IST", "CST", "BST", "XYZT", "(IST)"])
def test_a_zone_that_is_not_clear_is_not_taken_for_utc(write, zone):
    (found,), intake = read(write([fetch("x", ts=f"2026-03-01 10:00:00 {zone}")]))
    assert (found.ts, len(intake.notes)) == (None, 1)
