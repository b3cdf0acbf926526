"""Finds the run that a request continues, in logs whose every request repeats the whole conversation so far."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from fetchaudit.readers.traces.calls import Call, Event, Said, text_of
from fetchaudit.readers.traces.conversation import Conversation


def running_hashes(messages: Iterable[list[Event]], running: int = 0) -> Iterator[int]:
    """A hash of the history up to each message. It is of events, since clients move their cache hints about."""
    for message in messages:
        for event in message:
            content = (
                event
                if isinstance(event, Said)
                else (event.id, text_of(event.arguments if isinstance(event, Call) else event.content))
            )
            running = hash((running, content))
        yield running


class Histories:
    """The runs of one file, by the hashes of the histories at which they stand.

    Trials of one task start alike, so several runs may stand at one history.
    """

    def __init__(self) -> None:
        self._runs: dict[int, dict[Conversation, None]] = defaultdict(dict)
        self._hashes: dict[Conversation, set[int]] = {}
        # These got no reply to their last request, which may be sent again.
        self._unanswered: dict[int, Conversation] = {}

    def continued(self, hashes: Sequence[int]) -> tuple[Conversation | None, int]:
        """The run that a request with these `running_hashes` continues, and how many of its messages that run has."""
        if hashes and hashes[-1] in self._unanswered:
            return self._unanswered[hashes[-1]], len(hashes)
        known = next((count for count in range(len(hashes) - 1, 0, -1) if hashes[count - 1] in self._runs), 0)
        return next(reversed(self._runs[hashes[known - 1]])) if known else None, known

    def move(self, run: Conversation, request: int | None, reply: list[Event], *, awaits_a_reply: bool) -> None:
        """Note the history of a run's latest request. The next may repeat the reply to it in other words."""
        for old in self._hashes.pop(run, ()):
            del self._runs[old][run]
            if not self._runs[old]:
                del self._runs[old]
            if self._unanswered.get(old) is run:
                del self._unanswered[old]
        if not request:
            return
        self._hashes[run] = {request, *running_hashes([reply], request)}
        for new in self._hashes[run]:
            self._runs[new][run] = None
        if awaits_a_reply:
            self._unanswered[request] = run
