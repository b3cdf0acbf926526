"""The gate and drift, one call at a time, for use inside an agent or a scraper."""

import os
from collections.abc import Callable
from typing import Any

from fetchaudit.drift.memory import MOST_URLS, Memory
from fetchaudit.live.engine import judge
from fetchaudit.live.guard import Arguments, guarded
from fetchaudit.live.inputs import Body, Headers, native_record
from fetchaudit.live.journal import next_time
from fetchaudit.live.lock import LOCK, Shared
from fetchaudit.live.log import FetchLog
from fetchaudit.live.result import Result
from fetchaudit.model.config import Config
from fetchaudit.model.enums import UNUSABLE, Verdict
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
        judged, body = judge(record, self._config)
        judgement, url = judged.judgement, record["url"]
        # A tool's envelope may name the page where the caller did not.
        record["url"] = url or judged.url
        verdict, rule, reason = Verdict(judgement.verdict), judgement.rule, judgement.reason
        with LOCK:
            # Taken in one turn, so that a scan of the log sees the fetches in the order that drift did.
            time = next_time()
            if verdict == Verdict.OK and record["url"] and (finding := self._memory.observe(judged)):
                verdict, (rule, reason) = Verdict.DRIFTED, finding
        if verdict in UNUSABLE:
            observation = f"[fetch unusable: {verdict}] {reason}"
        else:
            observation = f"[no text] {reason}" if body is None else body
        result = Result(verdict, rule, reason, url, observation, judgement.score)
        if self._log:
            self._log.write(record, body, result, time)
        return result

    def guard(self, tool: Callable[Arguments, Any]) -> Callable[Arguments, Any]:
        """Decorate a function that fetches, sync or async. Its caller gets the observation in place of garbage."""
        return guarded(tool, self.check)

    def save(self, path: PathLike) -> None:
        """Write what the gate has learnt as a baseline file."""
        with LOCK:
            samples = self._memory.dump()
        write_baseline(os.fspath(path), samples)
