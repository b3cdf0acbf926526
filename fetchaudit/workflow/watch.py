"""Scans logs again whenever they change, and tells what is new."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec
import polars as pl
from msgspec.structs import replace

from fetchaudit.model.enums import State
from fetchaudit.model.errors import AuditError
from fetchaudit.model.events import Event, Started
from fetchaudit.model.secrets import masked_path
from fetchaudit.pipeline.history import are_the_same_logs
from fetchaudit.pipeline.scan import NothingToAudit, logs_under
from fetchaudit.readers.shards import STDIN
from fetchaudit.store import files
from fetchaudit.store.audit import Audit
from fetchaudit.store.marks import MARKS_FILE
from fetchaudit.store.publishing import PRIVATE_FOLDER
from fetchaudit.workflow.news import News


class Watcher:
    """Scans logs again whenever they change. The cache makes each scan read only what is new."""

    def __init__(
        self,
        paths: Sequence[str],
        out: str,
        config: Path | None,
        scan: Callable[[], Audit],
        warn: Callable[[str], None],
    ) -> None:
        self._paths, self._out, self._scan, self._warn = paths, files.locate(out), scan, warn
        self._settings = [Path(self._out, MARKS_FILE), *filter(None, [config])]
        self._news_file = f"{self._out}/{PRIVATE_FOLDER}/told.json"
        self._news = News(sorted(masked_path(files.locate(path)) for path in paths))
        self._scanned: object = None
        self._saved_state: object = None
        self._trouble: str | None = None

    def follow(self, every: float) -> Iterator[Event]:
        """Yield events without end, looking this many seconds apart."""
        events = self.start()
        while True:
            yield from events
            # Saved only now, so that a kill repeats an event and never loses one.
            self.save()
            time.sleep(every)
            events = self.look()

    def start(self) -> list[Event]:
        """Make the first scan, and return `Started` and whatever has happened since the last `watch` of these logs.

        A fault here is the user's to mend, and is raised. But logs may start empty.
        """
        if any(path == STDIN or (not files.is_remote(path) and Path(path).is_fifo()) for path in self._paths):
            raise AuditError("watch reads its logs again and again, which a pipe does not allow; name files or folders")
        self._scanned, earlier = self._state(), self._saved_news()
        if earlier:
            self._news = replace(earlier, paths=self._news.paths)
        try:
            audit = self._scan()
        except NothingToAudit as error:
            self._tell_once(f"waiting: {error}")
            return [Started(0, 0, 0)]
        events = self._news.after(audit)
        counted = audit.verdicts, audit.incidents.filter("open"), audit.runs.filter(answer_state=State.POISONED.value)
        return [Started(*(rows.select(pl.len()).collect().item() for rows in counted)), *(events if earlier else ())]

    def save(self) -> None:
        """Save what has been told, if that has changed."""
        if self._saved_state != self._scanned:
            try:
                with files.explained(self._news_file):
                    files.replace_with(self._news_file, json.dumps(msgspec.to_builtins(self._news)).encode())
                self._saved_state = self._scanned
            except AuditError as error:
                self._tell_once(f"{error}; still watching")

    def _saved_news(self) -> News | None:
        try:
            saved = msgspec.convert(json.loads(files.read_bytes(self._news_file)), News)
        except (OSError, ValueError):
            return None
        return saved if are_the_same_logs(saved.paths, self._news.paths) else None

    def look(self) -> list[Event]:
        """Scan again if anything has changed, and return the events. A fault may pass, so it only gets a warning."""
        try:
            if (state := self._state()) == self._scanned:
                return []
            events = self._news.after(self._scan())
        except NothingToAudit as error:
            self._scanned = state
            self._tell_once(f"waiting: {error}")
            return []
        except AuditError as error:
            self._tell_once(f"{error}; still watching")
            return []
        self._scanned, self._trouble = state, None
        return events

    def _state(self) -> object:
        logs = [(source.path, source.version) for source in logs_under(self._paths, self._out)]
        return logs, [path.exists() and path.stat().st_mtime_ns for path in self._settings]

    def _tell_once(self, trouble: str) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            self._warn(f"fetchaudit: {trouble}")
