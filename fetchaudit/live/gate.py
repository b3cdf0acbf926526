"""The gate and drift, one call at a time, for use inside an agent or a scraper."""

import os
import time
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import unquote

from msgspec.structs import replace as replace_fields

from fetchaudit.drift.live import MOST_URLS, Memory
from fetchaudit.extract.envelopes import open_envelope
from fetchaudit.live.guard import Arguments, guarded
from fetchaudit.live.inputs import Body, Headers, native_record
from fetchaudit.live.judging import Result, judge, judge_pages
from fetchaudit.live.lock import LOCK, Shared
from fetchaudit.live.log import FetchLog, next_time
from fetchaudit.live.sites import SiteMemory
from fetchaudit.model.config import Config
from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.judgement import PASSED, Judged
from fetchaudit.model.records import Fetch
from fetchaudit.readers import read_fetch
from fetchaudit.settings import PathLike, load_config
from fetchaudit.store.baselines import baseline_to_update, read_baseline, write_baseline

_DEFAULT_CONFIG = Config()

# A client follows a redirect at once. After this long, a fetch of its address is a fetch of its own.
_PATIENCE_SECONDS = 30
_MOST_OPEN = 1000


def sanity_check(text: Body, url: str = "", status: int | None = None) -> tuple[Verdict, str]:
    """The verdict on one body and the reason for it, with the default rules and no history."""
    judged = judge(native_record(text, url, status=status), _DEFAULT_CONFIG)
    return judged.judgement.verdict, judged.judgement.reason


class Gate(Shared):
    """Judges bodies, and remembers what each URL returns to catch drift. One gate can serve many threads."""

    def __init__(
        self,
        baseline: PathLike | None = None,
        *,
        config: PathLike | None = None,
        max_urls: int | None = None,
        log: PathLike | None = None,
    ) -> None:
        self._config = load_config(config)
        saved = None if baseline is None else read_baseline(os.fspath(baseline))
        room_for_saved = len({*zip(saved["page"], saved["_view"], strict=True)}) if saved else 0
        self._memory = Memory(self._config, MOST_URLS + room_for_saved if max_urls is None else max_urls)
        self._log = None if log is None else FetchLog(log)
        self._redirects, self._sites = OpenRedirects(), SiteMemory()
        if saved:
            self._sites.load(saved)
            self._memory.load(saved)

    def check(
        self,
        text: Body,
        url: str = "",
        status: int | None = None,
        *,
        headers: Headers | None = None,
        final_url: str | None = None,
        error: str | BaseException | None = None,
        tool: str | None = None,
        method: str | None = None,
    ) -> Result:
        """Judge a body, or a response of httpx, requests or Scrapy. The rest are fields of the native record."""
        record = native_record(
            text, url, headers, status=status, final_url=final_url, error=error or None, tool=tool, method=method
        )
        whole = read_fetch(record)
        with LOCK:
            self._redirects.join(whole)
        results = self._judge(open_envelope(whole), whole)
        result = next((one for one in results if not one.usable), results[0])
        return replace(result, observation=whole.body) if result.usable and whole.body is not None else result

    def _judge(self, pages: list[Fetch], whole: Fetch | None) -> list[Result]:
        judged = judge_pages(pages, self._config)
        with LOCK:
            # Taken in one turn, so that a scan of the log sees the fetches in the order that drift did.
            times = [next_time() for _ in pages]
            results = [self._result(one, page.body) for one, page in zip(judged, pages, strict=True)]
        if self._log:
            # A tool's envelope may name the page where the caller did not.
            logged = [replace_fields(whole, url=pages[0].url)] if whole and len(pages) == 1 else pages
            self._log.write(zip(logged, (result.verdict for result in results), times, strict=True))
        return results

    def _result(self, page: Judged, body: str | None) -> Result:
        """Judge a page by its history too, and learn from it. The lock must be held."""
        if page.document and page.url:
            profile = self._config.profiles([(page.url, page.host)])[0]
            page.judgement = self._sites.observe(page, page.document, profile) or page.judgement
        judgement = page.judgement
        verdict, rule, reason = Verdict(judgement.verdict), judgement.rule, judgement.reason
        if verdict == Verdict.OK and page.url and (finding := self._memory.observe(page)):
            verdict, (rule, reason) = Verdict.DRIFTED, finding
        if verdict in UNUSABLE:
            observation = f"[fetch unusable: {verdict}] {reason}"
        else:
            observation = f"[no text] {reason}" if body is None else body
        return Result(
            verdict, rule, reason, page.url, observation, judgement.score, judgement.doubtful and rule == PASSED
        )

    def guard(self, tool: Callable[Arguments, Any]) -> Callable[Arguments, Any]:
        """Decorate a function that fetches, sync or async. Its caller gets the observation in place of garbage."""
        return guarded(tool, self._judge)

    def save(self, path: PathLike) -> None:
        """Write what the gate has learnt as a baseline file. The file keeps the URLs that only it knows."""
        saved = baseline_to_update(os.fspath(path))
        with LOCK:
            samples = self._memory.dump_over(saved)
            self._sites.dump_into(samples, saved)
        write_baseline(os.fspath(path), samples)


class OpenRedirects:
    """The redirects whose ends have not yet been seen."""

    def __init__(self) -> None:
        # By the address that they point to: the URLs that were first asked for, and when.
        self._open: OrderedDict[str, list[tuple[str, float]]] = OrderedDict()

    def join(self, fetch: Fetch) -> None:
        """If the fetch is the end of a redirect, make it a fetch of the URL that was first asked for."""
        if not (self._open or fetch.redirects_to):
            return
        now, asked = time.time(), fetch.url
        waiting = [one for one in self._open.pop(_address(fetch.url), ()) if now - one[1] < _PATIENCE_SECONDS]
        if waiting and fetch.final_url is None:
            asked = waiting.pop(0)[0]
        if waiting:
            self._open[_address(fetch.url)] = waiting
        if fetch.redirects_to:
            self._open.setdefault(address := _address(fetch.redirects_to), []).append((asked, now))
            del self._open[address][:-_MOST_OPEN]
            if len(self._open) > _MOST_OPEN:
                self._open.popitem(last=False)
        elif asked != fetch.url:
            fetch.url, fetch.final_url = asked, fetch.url


def _address(url: str) -> str:
    """A URL in a form that does not depend on how a client escapes a Location header."""
    return unquote(url.partition("#")[0])
