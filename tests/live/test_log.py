import json
import warnings
from pathlib import Path

import httpx
import pytest
from logs import column, verdicts

from fetchaudit import AuditError, Gate, sanity_check, scan
from scripts.synthetic import pages

URL, PAGE, SECRET = "https://site.example/page", pages.article(1), "Zq7xS3cr3tV4lu3"


def records(path="log.jsonl"):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def test_a_scan_of_the_log_gives_the_live_verdicts():
    gate = Gate(log="new/folder/log.jsonl")
    calls = [
        *[(PAGE, URL, {})] * 3,
        (pages.STUB, URL, {"method": "POST"}),
        (pages.STUB, URL, {"tool": "browser"}),
        (pages.STUB, URL, {}),
        *[(PAGE, f"{URL}?key={SECRET}", {})] * 3,
        (pages.STUB, f"{URL}?key={SECRET}2", {}),
        *[(PAGE, "", {})] * 3,
        *[(pages.unknown_wall(), "", {})] * 6,
        (PAGE, f"{URL}/1", {"headers": {"CF-Mitigated": "challenge"}}),
        (pages.prose(1, 100), f"{URL}/2", {"headers": {"Content-Length": "90000", "Content-Type": "text/plain"}}),
        ("<p>Welcome back.</p>", f"{URL}/3", {"final_url": "https://site.example/login"}),
        (pages.article(2, fact="é").encode("utf-16"), f"{URL}/4", {}),
        (pages.article(3, fact="half \ud83d"), f"{URL}/5", {}),
        (type("ParsedText", (str,), {})(PAGE), f"{URL}/text", {}),
        (b"%PDF-1.7", f"{URL}/6", {}),
        (None, f"{URL}/7", {"error": TimeoutError()}),
        (None, f"{URL}/8", {"status": 503}),
        ("", f"{URL}/9", {"method": "HEAD"}),
        *[("", f"{URL}/10", {})] * 2,
    ]
    live = [gate.check(body, url, **fields).verdict for body, url, fields in calls]
    assert verdicts(scan("new")) == live
    assert {"OK", "DRIFTED", "BLOCKED", "UNJUDGED", "FETCH_ERROR", "EMPTY_SHELL"} <= set(live)


def test_a_scan_sees_a_cut_only_where_the_gate_did():
    gate, url, text = Gate(log="log.jsonl"), f"{URL}?token={'Ab1' * 300}", pages.prose(1, 100)
    calls = [(f"See {url} {text}".encode(), url, 1), (text.encode("utf-16"), f"{URL}/1", 1), (text.encode(), URL, 9)]
    live = [
        gate.check(body, url, headers={"content-type": "text/plain", "content-length": len(body) * times}).verdict
        for body, url, times in calls
    ]
    assert verdicts(scan("log.jsonl")) == live == ["OK", "OK", "TRUNCATED"]


def test_a_result_of_several_pages_is_as_bad_as_its_first_unusable_one():
    def result(*bodies):
        return json.dumps({"results": [{"url": f"{URL}/{n}", "raw_content": body} for n, body in enumerate(bodies)]})

    gate, walled = Gate(log="log.jsonl"), result(PAGE, pages.challenge(), "", "[no text] a binary file")
    found = gate.check(walled, f"{URL}/0")
    assert (found.verdict, found.url, found.observation[:16]) == ("BLOCKED", f"{URL}/1", "[fetch unusable:")
    assert sanity_check(walled)[0] == "BLOCKED"
    scanned = scan("log.jsonl").verdicts.sort("url").collect()
    assert scanned["verdict"].to_list() == ["OK", "BLOCKED", "EMPTY_SHELL", "UNJUDGED"]

    good = result(PAGE, pages.article(2))
    assert [gate.check(good).observation for _ in range(3)] == [good] * 3
    assert gate.check(result(PAGE, pages.STUB)).verdict == "DRIFTED"


def test_no_cookie_or_credential_is_logged():
    gate, url = Gate(log="log.jsonl"), f"https://ann:{SECRET}@site.example/page?a=1&api_key={SECRET}"
    headers = {"Set-Cookie": f"id={SECRET}", "X-Odd-Name": SECRET, "Content-Type": "text/html"}
    request = httpx.Request("GET", url, headers={"Authorization": f"Bearer {SECRET}"})
    gate.check(httpx.Response(200, request=request, headers=headers, text=PAGE))
    gate.check(None, url, final_url=f"{url}&b=2", error=OSError(f"cannot reach {url}"))
    gate.check(f"<p>Access to {url.replace('&', '&amp;')} is denied</p>", url)
    gate.check(
        f"HTTP/2 302\r\nlocation: {URL}?token={SECRET}\r\n\r\nHTTP/2 200\r\nset-cookie: {SECRET}\r\n\r\nHello", URL
    )
    assert SECRET not in Path("log.jsonl").read_text()
    assert records()[0]["headers"] == {"content-type": "text/html"}
    assert records()[3]["body"].endswith("\r\n\r\nHello")


def test_a_log_that_cannot_be_written_warns_once_for_each_outage():
    gate = Gate(log="logs/log.jsonl")
    for _ in range(2):
        Path("logs").write_text("a file is in the way")
        with warnings.catch_warnings(record=True, action="always") as caught:
            assert [gate.check(PAGE).verdict for _ in range(3)] == ["OK"] * 3
        assert ["logs/log.jsonl: Not a directory" in str(warning.message) for warning in caught] == [True]
        Path("logs").unlink()
        gate.check(PAGE)
        assert len(records("logs/log.jsonl")) == 1
        Path("logs/log.jsonl").unlink()
        Path("logs").rmdir()


def test_a_log_survives_half_a_line_and_a_change_of_folder(tmp_path, monkeypatch):
    Path("log.jsonl").write_text('{"url": "https://site.example/", "body": "cut o')
    gate = Gate(log="log.jsonl")
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    gate.check("", URL)
    assert URL in column(scan(tmp_path / "log.jsonl").verdicts, "url")


def test_a_bucket_is_refused_at_once():
    with pytest.raises(AuditError, match="only a local file"):
        Gate(log="s3://bucket/log.jsonl")
