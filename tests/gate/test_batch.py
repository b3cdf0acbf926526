"""A batch's masks pick the rows that a test of each row alone would."""

from hypothesis import given
from hypothesis import strategies as st

from fetchaudit.extract import parse_bodies
from fetchaudit.gate.batch import Batch
from fetchaudit.model.config import Config, Thresholds
from fetchaudit.model.records import Fetch

KINDS = {
    "<p>Open</p>": "html",
    '{"open": 9}': "json",
    '<?xml version="1.0"?><open/>': "xml",
    "Open": "text",
    None: "text",
}
FETCHES = st.builds(
    Fetch,
    st.just("https://a.example/"),
    st.sampled_from([*KINDS]),
    status=st.sampled_from([None, 0, 200, 404]),
    paged=st.booleans(),
)


@given(st.lists(FETCHES, max_size=20))
def test_masks_keep_their_rows_apart(fetches):
    batch = Batch(fetches, parse_bodies(fetches, Config()), Thresholds())

    def rows(holds):
        return [row for row, fetch in enumerate(fetches) if holds(fetch)]

    for kind in set(KINDS.values()):
        is_kind = getattr(batch, f"is_{kind}")
        assert batch.rows(is_kind) == rows(lambda one, kind=kind: KINDS[one.body] == kind)
        assert batch.rows(~is_kind & batch.is_whole) == rows(
            lambda one, kind=kind: KINDS[one.body] != kind and not one.paged
        )
    assert batch.rows(~batch.has_body | (batch.status >= 404)) == rows(lambda one: not one.body or one.status == 404)
    assert batch.rows(batch.status == 0) == rows(lambda one: one.status == 0)
    assert batch.rows((batch.length.source > 0) & (batch.length.source < 11)) == rows(lambda one: one.body == "Open")
