"""Dicts that a reader made from a log's own, and that have to say so."""

from typing import Any

from fetchaudit.model.loose_json import Json


class Restated(dict[str, Any]):
    """A record, with what was known of it from its surroundings."""

    __slots__ = ("logged", "time", "time_source")

    def __init__(self, fields: Json, logged: object, time: object = None, time_source: str = "") -> None:
        super().__init__(fields)
        # What the log itself has, if that stands for the whole record.
        self.logged = logged
        # Used only if the record has no time of its own.
        self.time, self.time_source = time, time_source


class Remainder(dict[str, Any]):
    """One member of an object that is read piece by piece. It may hold records, and is no loss if it does not."""

    __slots__ = ()


class Blank(str):
    """An empty cell of a table, which may stand for an empty text or for no value."""

    __slots__ = ()


BLANK = Blank()
