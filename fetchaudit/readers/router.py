"""Decides, record by record, which format a value is in."""

from collections.abc import Iterable
from functools import lru_cache

from fetchaudit.model.chunks import chunk_facts
from fetchaudit.model.config import Config
from fetchaudit.model.loose_json import Json
from fetchaudit.model.records import Location, Record, Step
from fetchaudit.model.text import digest
from fetchaudit.model.urls import is_web_url
from fetchaudit.readers.base import WRONG_TYPE_ERRORS, BadRecord, Context, Dialect, wrong_type_reason
from fetchaudit.readers.crawls.fields import Fields
from fetchaudit.readers.crawls.nested import records_inside
from fetchaudit.readers.shards import ShardIntake, Source
from fetchaudit.readers.traces.formats import DIALECTS
from fetchaudit.readers.traces.formats.chats import Chats, is_lone_message
from fetchaudit.readers.traces.owners import owner_of
from fetchaudit.readers.traces.roles import is_message

_BY_STRUCTURE = "agent steps, read by their structure"
_OWN_OUTPUTS = (
    {"format_version", "garbage_percent", "top_urls"},
    {"broken", "recovered", "still_broken", "pages_after"},
    {"url", "verdict", "failures", "poisoned_answers", "obstacle"},
    {"run_id", "step_id", "question", "is_whole", "evidence"},
    {"chunk_id", "store", "collection", "fetch_id", "verdict"},
    {"event", "host", "url", "verdict", "fetches", "urls"},
)
_JSON_KINDS = {str: "string", int: "number", float: "number", bool: "boolean", type(None): "null"}


@lru_cache(maxsize=1000)
def _trace_dialects(keys: tuple[str, ...]) -> list[type[Dialect]]:
    return [] if "step_id" in keys else [dialect for dialect in DIALECTS if not set(keys).isdisjoint(dialect.keys)]


@lru_cache(maxsize=1000)
def _is_own_output(keys: tuple[str, ...]) -> bool:
    """Whether a record with these keys is JSON that fetchaudit printed. Such rows have URLs, but are no fetches."""
    return any(own.issubset(keys) for own in _OWN_OUTPUTS)


class Router:
    """Decides which format each value of one shard is in, and has that format read it."""

    def __init__(self, source: Source, config: Config, intake: ShardIntake) -> None:
        self._context = Context(source, config, intake)
        self._chats = Chats(self._context)
        self._dialects = {kind: self._chats if kind is Chats else kind(self._context) for kind in DIALECTS}
        self._intake = intake
        self._items = 0
        # Records inside a JSON document's envelopes count as rows of the file.
        self._extra_rows = 0

    def route(self, position: int, value: object) -> list[Record]:
        """The records that are complete once this value is read. A value that cannot be read is a reject."""
        position += self._extra_rows
        if position != self._context.position:
            self._context.position, self._items = position, 0
        try:
            return self._read(value)
        except BadRecord as error:
            self._intake.reject(position, str(error))
        except WRONG_TYPE_ERRORS as error:
            self._intake.reject(position, wrong_type_reason(error))
        return []

    def finish(self) -> list[Record]:
        """The records that were still open at the end of the shard."""
        return self._placed(record for dialect in self._dialects.values() for record in dialect.finish())

    def _read(self, value: object) -> list[Record]:
        if isinstance(value, list) and value and isinstance(value[0], dict):
            is_run = is_message(value[0]) and ("role" in value[0] or self._intake.container == "JSONL")
            return self._read({"messages": value}) if is_run else self._read_each(value)
        if not isinstance(value, dict):
            if self._intake.container == "JSONL" and value != []:
                raise BadRecord(f"a JSON {_JSON_KINDS.get(type(value), 'array')} where an object was expected")
            self._intake.not_recognised(value)
            return []
        if _is_own_output(tuple(value)):
            self._intake.irrelevant += 1
            return []
        if dialect := self._trace_dialect(value):
            self._intake.needs_whole_file |= dialect.needs_whole_file
            self._intake.used(dialect.name)
            return self._owned(value, self._placed(dialect.read(value)))
        fields = Fields(value, self._context)
        if not fields.url and "body" in fields.values and getattr(self._context.source.rows, "needs_no_url", False):
            # The chunks of one file are judged together, as those of one page are.
            facts = chunk_facts(value)
            name = digest(facts.file) if fields.is_chunk and facts.file else self._context.position
            fields.url = facts.url or f"no-url-{name}"
            fields.where["url"] = "url"
        is_whole = fields.is_step or fields.is_chunk
        # An envelope may have a url of its own, where the crawl began.
        if not is_whole and (not fields.url or fields.values.keys().isdisjoint(("body", "status"))):
            is_record = self._is_response if fields.url else self._is_record
            inner = list(records_inside(value, is_record))
            if not (inner and all(map(self._stands_alone, inner))):
                steps = self._chats.read_by_structure(value, has_url=bool(fields.url or inner))
                if steps is not None:
                    self._intake.needs_whole_file = True
                    self._intake.used(_BY_STRUCTURE)
                    return self._owned(value, self._placed(steps))
            if inner:
                return self._read_each(inner)
        if not (fields.url or is_whole or (fields.has_url_field and fields.shows_a_response)):
            self._intake.not_recognised(value)
            return []
        record = fields.record()
        self._intake.used(*fields.format_name)
        return self._owned(value, self._placed([record])) if fields.is_step else self._placed([record])

    def _read_each(self, values: list[object]) -> list[Record]:
        line, records = self._context.position - self._extra_rows, []
        for number, value in enumerate(values):
            if number and self._intake.container == "JSON":
                self._extra_rows += 1
            records += self.route(line, value)
        return records

    def _trace_dialect(self, record: Json) -> Dialect | None:
        for kind in _trace_dialects(tuple(record)):
            if self._dialects[kind].matches(record):
                return self._dialects[kind]
        return None

    def _is_record(self, candidate: Json, in_a_list: bool) -> bool:
        if self._trace_dialect(candidate):
            return True
        fields = Fields(candidate, self._context)
        return fields.is_step or fields.is_chunk or (is_web_url(fields.url) and (in_a_list or fields.shows_a_response))

    def _stands_alone(self, candidate: object) -> bool:
        """Whether a record inside another is a run, a span or a native step, and so needs nothing around it."""
        if not isinstance(candidate, dict) or is_lone_message(candidate):
            return False
        return bool(self._trace_dialect(candidate)) or {"run_id", "step_id"} <= candidate.keys()

    def _is_response(self, candidate: Json, in_a_list: bool) -> bool:
        return in_a_list and self._is_record(candidate, False)

    def _owned(self, value: Json, records: list[Record]) -> list[Record]:
        if records:
            owner_of(value, self._context.config.fields).give_to(records)
        return records

    def _placed(self, records: Iterable[Record]) -> list[Record]:
        placed = list(records)
        for record in placed:
            self._items += 1
            record.location = Location(record.location.position or self._context.position, self._items)
            if isinstance(record, Step) and record.fetch:
                record.fetch.location, record.fetch.ts = record.location, record.ts
        return placed
