"""What `watch` tells. The field names are the keys of its JSON, and so are public."""

from datetime import datetime

from msgspec import Struct


class Event(Struct, tag_field="event"):
    pass


class Started(Event, tag="started"):
    fetches: int
    open_incidents: int
    poisoned_answers: int


class IncidentEvent(Event):
    host: str
    url: str | None  # None if it is host-wide
    verdict: str
    reason: str | None
    start: datetime | None
    end: datetime | None
    fetches: int
    urls: int


class IncidentOpened(IncidentEvent, tag="incident_opened"):
    pass


class IncidentClosed(IncidentEvent, tag="incident_closed"):
    pass


class AnswerPoisoned(Event, tag="answer_poisoned"):
    run_id: str
