"""Evaluation sets of Ragas and its like: a question, the chunks that were retrieved for it, and the answer."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from fetchaudit.model.enums import StepKind
from fetchaudit.model.loose_json import Json, as_text, first, unstring
from fetchaudit.model.records import Step
from fetchaudit.readers.base import Dialect

_CONTEXTS = ("retrieved_contexts", "retrieval_context", "contexts")
_IDS = "retrieved_context_ids"


class Ragas(Dialect):
    """The dialect of Ragas's samples. Each is a run."""

    name = "Ragas"
    keys = (*_CONTEXTS, _IDS)
    # A run is named by its number, which only the reader of the whole file knows.
    needs_whole_file = True
    _samples = 0

    def matches(self, record: Json) -> bool:
        """Whether a record has a question, and a list of what was retrieved for it, and is no fetch."""
        is_a_fetch = "url" in record and not record.keys().isdisjoint(("status", "status_code", "body", "html"))
        return (
            not is_a_fetch
            and isinstance(_question(record), str)
            and isinstance(unstring(first(record, *self.keys)), list)
        )

    def read(self, record: Json) -> Iterator[Step]:
        """Yield the question, the retrieval and any answer."""
        texts, ids = (
            one if isinstance(one, list) else [] for one in map(unstring, (first(record, *_CONTEXTS), record.get(_IDS)))
        )
        chunks = [
            text if isinstance(text, dict) else {"text": text, "id": name} for text, name in zip_longest(texts, ids)
        ]
        steps = [Step(StepKind.PROMPT, _question(record)), Step(StepKind.RETRIEVAL, as_text(chunks))]
        if (answer := first(record, "response", "answer", "actual_output")) is not None:
            steps.append(Step(StepKind.ANSWER, as_text(answer)))
        self._samples += 1
        for number, step in enumerate(steps, 1):
            step.run_id = step.family = f"{self.context.file_stem}:{self._samples}"
            step.step_id, step.sequence = f"s{number}", number
            yield step


def _question(record: Json) -> Any:
    return first(record, "user_input", "question", "input")
