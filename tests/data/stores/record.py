"""Has the real libraries write the stores in this folder, about a synthetic site on a local server.

    python record.py STORE...

It needs requests-cache, hishel, Scrapy, wget, langgraph-checkpoint-sqlite and openai-agents. `hishel` writes the form
of whichever version is installed.
"""

import asyncio
import gzip
import json
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.metadata import version
from itertools import chain
from pathlib import Path
from typing import Annotated, TypedDict

GUIDE = " ".join(
    f"On day {day} the ferry leaves the café pier at {day + 5} o'clock and calls at each of the {day + 1} islands."
    for day in range(1, 9)
)
PAGES = {
    "/guide": f"<html><head><title>Ferry guide</title></head><body><h1>Ferry guide</h1><p>{GUIDE}</p></body></html>",
    "/wall": "<html><head><title>Just a moment...</title></head><body>Verify you are human to continue.</body></html>",
    "/blank": "",
}


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        body = PAGES[self.path].encode("cp1252")
        self.send_response(200)
        if "gzip" in self.headers.get("Accept-Encoding", ""):
            body = gzip.compress(body)
            self.send_header("Content-Encoding", "gzip")
        self.send_header("Content-Type", "text/html; charset=windows-1252")
        self.send_header("Cache-Control", "max-age=3600")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def requests_cache(urls):
    from requests_cache import CachedSession

    for name, options in {
        "requests-cache.sqlite": {},
        "requests-cache-files": {"backend": "filesystem"},
        "requests-cache-pickles": {"backend": "filesystem", "serializer": "pickle"},
    }.items():
        with CachedSession(name, **options) as session:
            for url in urls:
                session.get(url)


def hishel(urls):
    import hishel

    name = f"hishel-{version('hishel')[0]}"
    connection = sqlite3.connect(f"{name}.sqlite", check_same_thread=False)
    if name.endswith("0"):
        storages = hishel.SQLiteStorage(connection=connection), hishel.FileStorage(base_path=Path(f"{name}-files"))
        clients = [hishel.CacheClient(storage=storage) for storage in storages]
    elif name.endswith("2"):
        from hishel.httpx import CacheClient

        clients = [CacheClient(storage=hishel.SqliteStorage(connection=connection))]
    else:
        from hishel.httpx import SyncCacheClient

        clients = [SyncCacheClient(storage=hishel.SyncSqliteStorage(connection=connection))]
    for client in clients:
        with client:
            for url in urls:
                client.get(url)
    Path(f"{name}-files/.gitignore").unlink(missing_ok=True)


def scrapy(urls):
    from scrapy import Spider
    from scrapy.crawler import CrawlerProcess

    class Ferries(Spider):
        name, start_urls = "ferries", urls

        def parse(self, response):
            yield {"url": response.url, "status": response.status, "text": response.css("::text").getall()}

    settings = {"HTTPCACHE_ENABLED": True, "HTTPCACHE_DIR": str(Path("scrapy-cache").absolute())}
    settings |= {"TELNETCONSOLE_ENABLED": False, "COOKIES_ENABLED": False, "LOG_LEVEL": "ERROR"}
    process = CrawlerProcess(settings | {"FEEDS": {"scrapy-feed.xml": {"format": "xml"}}})
    process.crawl(Ferries)
    process.start()


def wget(urls):
    subprocess.run(["wget", "-q", "-x", "--restrict-file-names=windows", "-P", "wget", *urls], check=True)


def _turns(urls):
    """For each run: its name, the URL that it fetches, what comes back and its answer."""
    for url in urls[:2]:
        path = url[url.rindex("/") :]
        yield path[1:], url, PAGES[path], f"According to {url} the ferry leaves at 6 o'clock."


def langgraph(urls):
    from langchain_core.messages import AIMessage, RemoveMessage, ToolMessage
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, MessagesState, StateGraph

    with SqliteSaver.from_conn_string("langgraph.sqlite") as saver:
        for name, url, page, answer in _turns(urls):
            call = AIMessage("", id="a", tool_calls=[{"id": "c", "name": "fetch_url", "args": {"url": url}}])
            # The last step trims the history, as a summarising agent does.
            trimmed = [RemoveMessage("a"), RemoveMessage("t"), AIMessage(answer)]
            steps = {"call": [call], "tool": [ToolMessage(page, id="t", tool_call_id="c")], "answer": trimmed}
            nodes = [(step, lambda _, said=said: {"messages": said}) for step, said in steps.items()]
            graph = StateGraph(MessagesState).add_sequence(nodes).add_edge(START, "call").compile(checkpointer=saver)
            graph.invoke({"messages": [("user", "When is the ferry?")]}, {"configurable": {"thread_id": name}})


def langgraph_channels(urls):
    """The same run as a delta channel stores it, and inside a subgraph."""
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
    from langgraph.channels.delta import DeltaChannel
    from langgraph.checkpoint.sqlite import SqliteSaver
    from langgraph.graph import START, MessagesState, StateGraph

    class Deltas(TypedDict):
        messages: Annotated[list, DeltaChannel(lambda state, writes: [*chain(state, *writes)], snapshot_frequency=3)]

    def agent(state):
        call = AIMessage("", tool_calls=[{"id": "c", "name": "fetch_url", "args": {"url": url}}])
        steps = {"call": call, "tool": ToolMessage(page, tool_call_id="c"), "answer": AIMessage(answer)}
        nodes = [(step, lambda _, said=said: {"messages": [said]}) for step, said in steps.items()]
        return StateGraph(state).add_sequence(nodes).add_edge(START, "call")

    *_, (_, url, page, answer) = _turns(urls)
    nested = StateGraph(MessagesState).add_node("inner", agent(MessagesState).compile()).add_edge(START, "inner")
    with SqliteSaver.from_conn_string("langgraph-channels.sqlite") as saver:
        for name, graph in {"delta": agent(Deltas), "nested": nested}.items():
            asked = {"messages": [HumanMessage("When is the ferry?")]}
            graph.compile(checkpointer=saver).invoke(asked, {"configurable": {"thread_id": name}})


def openai_agents(urls):
    from agents import SQLiteSession

    for name, url, page, answer in _turns(urls):
        items = [
            {"role": "user", "content": "When is the ferry?"},
            {"type": "function_call", "call_id": "c", "name": "fetch_url", "arguments": json.dumps({"url": url})},
            {"type": "function_call_output", "call_id": "c", "output": page},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": answer}]},
        ]
        with closing(SQLiteSession(name, "openai-agents.sqlite")) as session:
            asyncio.run(session.add_items(items))


if __name__ == "__main__":
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for store in sys.argv[1:]:
            globals()[store]([f"http://127.0.0.1:{server.server_port}{path}" for path in PAGES])
        server.shutdown()
