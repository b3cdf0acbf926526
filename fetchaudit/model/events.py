"""What `watch` tells. The field names are the keys of its JSON, and so are public."""

from datetime import datetime

from msgspec import Struct


class Event(Struct, tag_field="event", frozen=True):
    """Something new that `watch` has found."""


class Started(Event, tag="started", frozen=True):
    """How things stood when watching began."""

    fetches: int
    open_incidents: int
    poisoned_answers: int


class IncidentEvent(Event, frozen=True):
    """The facts of an incident that has opened or closed."""

    incident_id: str
    host: str
    url: str | None  # None if it is host-wide
    verdict: str
    reason: str | None
    start: datetime | None
    end: datetime | None
    fetches: int
    urls: int


class IncidentOpened(IncidentEvent, tag="incident_opened", frozen=True):
    """A page or a host has begun to give unusable fetches."""


class IncidentClosed(IncidentEvent, tag="incident_closed", frozen=True):
    """A page or a host works again."""


class AnswerPoisoned(Event, tag="answer_poisoned", frozen=True):
    """A run's answer has been found to rest on an unusable fetch."""

    run_id: str
