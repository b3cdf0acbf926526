"""A response as an archive, a cache or a saved page keeps it. Its fields are known, so it needs no dialect."""

from msgspec import Struct

from fetchaudit.model.headers import Headers
from fetchaudit.model.records import MAX_URL_CHARS, Fetch, Location, whole_characters
from fetchaudit.readers import http, path_dates
from fetchaudit.readers.dialects.base import Context
from fetchaudit.readers.http import set_body
from fetchaudit.readers.times import parse_time

STATUS_CODES = range(100, 1000)


class Response(Struct, kw_only=True):
    """Raises ValueError if a damaged store gave values that no response has."""

    store: str  # what the report says it was taken for
    url: str
    body: bytes | str | None
    status: int | None = None
    headers: Headers = {}
    method: str | None = None
    final_url: str | None = None
    record_id: str | None = None
    body_field: str | None = None
    cut: str | None = None
    absence: str | None = None
    # The store's own time of the fetch, and one that is used only for want of any other, each with its name.
    time: tuple[object, str] = (None, "")
    rough_time: tuple[object, str] = (None, "")
    # The part of its file's path in which a date tells when it was fetched, if not all of it does.
    dated_path: str | None = None
    request_body: object = None

    def __post_init__(self) -> None:
        if not isinstance(self.url, str) or not 0 < len(self.url) <= MAX_URL_CHARS:
            raise ValueError(f"its url is empty, not text, or longer than the limit of {MAX_URL_CHARS:,} characters")
        if not isinstance(self.body, bytes | str | None) or not isinstance(self.final_url, str | None):
            raise ValueError("its body or final url is not text")
        if type(self.status) is not int or self.status not in STATUS_CODES:
            self.status = None

    def fetch(self, position: int, context: Context) -> Fetch:
        intake = context.intake
        fetch = Fetch(whole_characters(self.url), status=self.status, location=Location(position, 1))
        fetch.record_id, fetch.body_field, fetch.logged_cut = self.record_id, self.body_field, self.cut
        fetch.final_url = self.final_url if self.final_url != self.url else None
        fetch.method = self.method.upper() if isinstance(self.method, str) else None
        fetch.ts, time_source = self._time(position, context)
        intake.used(self.store, time_source and f"ts={time_source}")
        http.apply_headers(fetch, self.headers)
        http.note_status(fetch, self.headers)
        http.note_request(fetch, self.request_body)
        fetch.absence = self.absence or http.why_no_body_is_due(fetch.method)
        if fetch.absence is None and isinstance(self.body, bytes):
            set_body(fetch, self.body, self.headers.get("content-encoding"))
        elif fetch.absence is None and isinstance(self.body, str):
            fetch.body, fetch.content_length = self.body, None
        return fetch

    def _time(self, position: int, context: Context) -> tuple[int | None, str]:
        config, intake, root = context.config, context.intake, context.source.root
        in_path = context.path_time if self.dated_path is None else path_dates.date_in_path(self.dated_path, root)
        header, path = (self.headers.get("date"), http.DATE_HEADER), (in_path, path_dates.TIME_SOURCE)
        for value, source in (self.time, header, path, self.rough_time):
            try:
                if (time := parse_time(value, config.dates)) is not None:
                    return time, source
            except ValueError as error:
                intake.note(position, f"{error}, so {source} was not used", value)
        return None, ""
