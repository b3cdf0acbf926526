"""The sentences of a text, and their specifics."""

from hypothesis import given, settings
from hypothesis import strategies as st

from fetchaudit.provenance.claims import sentences_of

PIECES = [
    *("It costs 1,299.00", "Marisol Quintero", "und der Preis ist", "https://a.example/x9y8z7w6", "= 25", "x_1 := 2"),
    *(
        '{"a": "b"}',
        '"a few quoted words here"',
        "```",
        "# ",
        "- ",
        "<li>",
        ". ",
        "\n",
        "\n\n",
        " ",
        "。",
        "\0",
        "\ud83d",
    ),
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


def specifics(text):
    return [(one.shown, one.sort) for sentence in sentences_of([0], [text])[0] for one in sentence.specifics]


def test_specifics_are_figures_codes_names_and_quoted_words():
    assert specifics('In 1931 Marisol sold the XJ220 for 4,500, or 30 a week, as "a lamp without equal".') == [
        ("1931", "year"),
        ("XJ220", "code"),
        ("4,500", "figure"),
        ("30", "figure"),
        ("Marisol", "name"),
        ("without", "quoted word"),
        ("equal", "quoted word"),
    ]


@settings(max_examples=15)
@given(st.lists(TEXTS, min_size=2, max_size=4))
def test_a_text_is_read_alike_alone_and_in_a_batch(texts):
    def read(found, row):
        return [(one.text, one.is_excuse, one.specifics, one.citations) for one in found.get(row, [])]

    together = sentences_of(range(len(texts)), texts)
    assert [read(together, row) for row in range(len(texts))] == [read(sentences_of([0], [text]), 0) for text in texts]
