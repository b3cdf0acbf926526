"""Scans logs again whenever they change. The cache makes each scan read only what is new."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from fetchaudit.model.errors import AuditError
from fetchaudit.model.events import Event
from fetchaudit.pipeline.events import News
from fetchaudit.pipeline.scan import NothingToAudit, logs_under
from fetchaudit.readers.sources import STDIN
from fetchaudit.store import files
from fetchaudit.store.audit import Audit
from fetchaudit.store.marks import MARKS_FILE


class Watcher:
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
        self._news = News()
        self._scanned: object = None
        self._trouble: str | None = None

    def follow(self, every: float) -> Iterator[Event]:
        yield self.start()
        while True:
            time.sleep(every)
            yield from self.look()

    def start(self) -> Event:
        """A fault here is the user's to mend, and is raised. But logs may start empty."""
        if any(path == STDIN or (not files.is_remote(path) and Path(path).is_fifo()) for path in self._paths):
            raise AuditError("watch reads its logs again and again, which a pipe does not allow; name files or folders")
        self._scanned = self._state()
        try:
            return self._news.start(self._scan())
        except NothingToAudit as error:
            self._tell_once(f"waiting: {error}")
            return self._news.start(None)

    def look(self) -> list[Event]:
        """Costs one listing if nothing has changed. A fault may pass, as in mid-rotation, so it only gets a warning."""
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
