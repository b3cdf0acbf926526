"""The gate and drift, one call at a time, for use inside an agent or a scraper."""

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass

from fetchaudit.drift.memory import MOST_URLS, Memory
from fetchaudit.live.engine import judge
from fetchaudit.model.config import Config
from fetchaudit.model.enums import UNUSABLE, Verdict
from fetchaudit.settings import PathLike, load_config
from fetchaudit.store.baselines import read_baseline, write_baseline


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    rule: str
    reason: str
    url: str
    # What to show the model: the body if it is usable, and otherwise what went wrong.
    observation: str

    @property
    def usable(self) -> bool:
        return self.verdict not in UNUSABLE

    def __bool__(self) -> bool:
        return self.usable


def sanity_check(text: str | bytes | None, url: str = "", status: int | None = None) -> tuple[Verdict, str]:
    """The verdict on one body and the reason for it, with the default rules and no history."""
    judged, _ = judge({"body": text, "url": url, "status": status}, Config())
    return judged.judgement.verdict, judged.judgement.reason


class Gate:
    """Judges bodies, and remembers the latest `max_urls` URLs to catch drift. One gate can serve many threads."""

    def __init__(
        self, baseline: PathLike | None = None, *, config: PathLike | None = None, max_urls: int = MOST_URLS
    ) -> None:
        self._config = load_config(config)
        self._memory = Memory(self._config, max_urls)
        self._lock = threading.Lock()
        if baseline is not None:
            self._memory.load(read_baseline(os.fspath(baseline)))

    def check(
        self,
        text: str | bytes | None,
        url: str = "",
        status: int | None = None,
        *,
        headers: Mapping[str, str] | None = None,
        final_url: str | None = None,
        error: str | BaseException | None = None,
        tool: str | None = None,
    ) -> Result:
        """The arguments mean what the native log record's fields do."""
        fetch = {
            "body": text,
            "url": url,
            "status": status,
            "headers": dict(headers or {}),
            "error": repr(error) if isinstance(error, BaseException) else error,
            "tool": tool,
        }
        judged, body = judge(fetch | {"final_url": final_url and str(final_url)}, self._config)
        verdict, rule, reason = judged.judgement.verdict, judged.judgement.rule, judged.judgement.reason
        if verdict == Verdict.OK and url:
            with self._lock:
                finding = self._memory.observe(judged)
            if finding:
                verdict, (rule, reason) = Verdict.DRIFTED, finding
        if verdict in UNUSABLE:
            body = f"[fetch unusable: {verdict}] {reason}"
        return Result(Verdict(verdict), rule, reason, str(url), f"[no text] {reason}" if body is None else body)

    def save(self, path: PathLike) -> None:
        """Write what the gate has learnt as a baseline file."""
        with self._lock:
            samples = self._memory.dump()
        write_baseline(os.fspath(path), samples)
