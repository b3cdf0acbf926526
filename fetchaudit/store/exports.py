"""The list of the exports that were written, so that a scan does not take one for a log."""

import json
from contextlib import suppress

from xxhash import xxh3_64_hexdigest

from fetchaudit.model.hashing import digest
from fetchaudit.store import files
from fetchaudit.store.publishing import PRIVATE_FOLDER
from fetchaudit.store.records import WRITERS

_HEAD_BYTES = 1 << 16


class KnownExports:
    """The exports that are listed under `--out`, or in their own folder."""

    def __init__(self, out: str) -> None:
        self._listed = _read(out)
        self._by_folder: dict[str, dict[str, list[object]]] = {}

    def has(self, path: str, size: int) -> bool:
        """Whether this file is an export, and still as it was written."""
        folder, _, name = path.rpartition("/")
        if not name.lower().endswith(tuple(WRITERS)):
            return False
        if folder not in self._by_folder:
            self._by_folder[folder] = {} if files.is_remote(folder) else _read(folder)
        entries = (self._listed.get(digest(path)), self._by_folder[folder].get(digest(name)))
        return any(entry and entry[0] == size and entry == _entry(path) for entry in entries)


def note_export(path: str, out: str, *, is_among_logs: bool) -> None:
    """List an export. Among logs it is listed in its own folder too, for scans that have another `--out`."""
    folder, _, name = path.rpartition("/")
    for place, key in [(out, path), *[(folder, name)] * (is_among_logs and not files.is_remote(path))]:
        # An audit may be somebody else's, and read-only.
        with suppress(OSError):
            files.replace_with(_list_in(place), json.dumps(_read(place) | {digest(key): _entry(path)}).encode())


def _entry(path: str) -> list[object]:
    with files.open_binary(path) as file:
        head = xxh3_64_hexdigest(file.read(_HEAD_BYTES))
        return [file.seek(0, 2), head]


def _read(folder: str) -> dict[str, list[object]]:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(files.read_bytes(_list_in(folder))))
    return {}


def _list_in(folder: str) -> str:
    return f"{folder}/{PRIVATE_FOLDER}/exports.json"
