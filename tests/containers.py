"""Writers of the files that records come in."""

import io

import polars as pl


def parquet(rows):
    buffer = io.BytesIO()
    pl.DataFrame(rows).write_parquet(buffer)
    return buffer.getvalue()


def har_entry(url, body, **content):
    response = {"status": 200, "content": {"mimeType": "text/html", "text": body} | content}
    return {"startedDateTime": "2026-03-01T00:00:00Z", "request": {"method": "GET", "url": url}, "response": response}


def warc(url, payload, headers="", kind="response"):
    block = f"HTTP/1.1 200 OK\r\n{headers}\r\n".encode() + payload
    head = f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Target-URI: {url}\r\nContent-Length: {len(block)}\r\n\r\n"
    return head.encode() + block + b"\r\n\r\n"
