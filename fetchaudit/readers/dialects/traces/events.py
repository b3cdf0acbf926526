"""What every agent log comes down to: something is said, a tool is called, a result is returned."""

from typing import NamedTuple


class Said(NamedTuple):
    role: str  # system, user or assistant
    text: str


class Call(NamedTuple):
    id: str | None
    tool: str
    arguments: object
    # Written in the model's text, so its result comes as a later message, unless the log has the same call as data.
    in_text: bool = False
    # It may be a sample of code. Only a result that is marked as one shows that it ran.
    doubtful: bool = False
    # Nothing but a tool's name beside a URL says that it is a call, and a crawler's log has those too.
    guessed: bool = False


class Returned(NamedTuple):
    id: str | None
    content: object
    error: str | None = None
    tool: str | None = None


Event = Said | Call | Returned
