"""What `watch` tells. The field names are the keys of its JSON, and so are public."""

from datetime import datetime

from msgspec import Struct


class Event(Struct, tag_field="event", frozen=True):
    pass


class Started(Event, tag="started", frozen=True):
    fetches: int
    open_incidents: int
    poisoned_answers: int


class IncidentEvent(Event, frozen=True):
    host: str
    url: str | None  # None if it is host-wide
    verdict: str
    reason: str | None
    start: datetime | None
    end: datetime | None
    fetches: int
    urls: int


class IncidentOpened(IncidentEvent, tag="incident_opened", frozen=True):
    pass


class IncidentClosed(IncidentEvent, tag="incident_closed", frozen=True):
    pass


class AnswerPoisoned(Event, tag="answer_poisoned", frozen=True):
    run_id: str
