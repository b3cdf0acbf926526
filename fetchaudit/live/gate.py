"""The gate and drift, one call at a time, for use inside an agent or a scraper."""

import os
from collections.abc import Callable
from typing import Any

from fetchaudit.drift.memory import MOST_URLS, Memory
from fetchaudit.live.engine import judge, judge_pages
from fetchaudit.live.guard import Arguments, guarded
from fetchaudit.live.inputs import Body, Headers, native_record
from fetchaudit.live.journal import next_time
from fetchaudit.live.lock import LOCK, Shared
from fetchaudit.live.log import FetchLog
from fetchaudit.live.result import Result
from fetchaudit.model.config import Config
from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.model.judgement import Judged
from fetchaudit.settings import PathLike, load_config
from fetchaudit.store.baselines import read_baseline, write_baseline

__all__ = ["Gate", "Result", "sanity_check"]

_DEFAULT_CONFIG = Config()


def sanity_check(text: Body, url: str = "", status: int | None = None) -> tuple[Verdict, str]:
    """The verdict on one body and the reason for it, with the default rules and no history."""
    judged, _ = judge(native_record(text, url, status=status), _DEFAULT_CONFIG)
    return judged.judgement.verdict, judged.judgement.reason


class Gate(Shared):
    """Judges bodies, and remembers the latest `max_urls` URLs to catch drift. One gate can serve many threads."""

    def __init__(
        self,
        baseline: PathLike | None = None,
        *,
        config: PathLike | None = None,
        max_urls: int = MOST_URLS,
        log: PathLike | None = None,
    ) -> None:
        self._config = load_config(config)
        self._memory = Memory(self._config, max_urls)
        self._log = None if log is None else FetchLog(log)
        if baseline is not None:
            self._memory.load(read_baseline(os.fspath(baseline)))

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
        pages, body = judge_pages(record, self._config)
        url = record["url"]
        # A tool's envelope may name the page where the caller did not.
        record["url"] = url or pages[0].url
        with LOCK:
            # Taken in one turn, so that a scan of the log sees the fetches in the order that drift did.
            time = next_time()
            results = [self._result(page, page.url if len(pages) > 1 else url, body) for page in pages]
        result = next((one for one in results if not one.usable), results[0])
        if self._log:
            # A scan would give a logged verdict to every page of the result that has no body.
            self._log.write(record, body, result.verdict if len(pages) == 1 else None, time)
        return result

    def _result(self, page: Judged, url: str, body: str | None) -> Result:
        """Learns from the page, so the lock must be held."""
        judgement = page.judgement
        verdict, rule, reason = Verdict(judgement.verdict), judgement.rule, judgement.reason
        if verdict == Verdict.OK and page.url and (finding := self._memory.observe(page)):
            verdict, (rule, reason) = Verdict.DRIFTED, finding
        if verdict in UNUSABLE:
            observation = f"[fetch unusable: {verdict}] {reason}"
        else:
            observation = f"[no text] {reason}" if body is None else body
        return Result(verdict, rule, reason, url, observation, judgement.score)

    def guard(self, tool: Callable[Arguments, Any]) -> Callable[Arguments, Any]:
        """Decorate a function that fetches, sync or async. Its caller gets the observation in place of garbage."""
        return guarded(tool, self.check)

    def save(self, path: PathLike) -> None:
        """Write what the gate has learnt as a baseline file."""
        with LOCK:
            samples = self._memory.dump()
        write_baseline(os.fspath(path), samples)
