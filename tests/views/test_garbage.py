import polars as pl
from logs import fetch

from fetchaudit.views.garbage import garbage_of


def test_close_calls_are_the_nearest_texts_on_each_side(scan):
    rows = [
        ("OK", 0.01, "sure"),
        ("OK", 0.3, "far"),
        ("OK", 0.49, "near"),
        ("OK", 0.48, "near"),
        ("BLOCKED", 0.7, "far"),
        ("BLOCKED", 0.51, "near"),
        ("BLOCKED", 0.999, "sure"),
        ("BLOCKED", 0.2, "caught by a rule"),
    ]
    verdicts = scan([fetch("", f"https://a.example/{n}") for n in range(len(rows))]).verdicts.collect()
    verdicts = verdicts.with_columns(pl.DataFrame(rows, ["verdict", "score", "fingerprint"], orient="row"))
    calls = garbage_of(
        verdicts.with_columns(
            silent=pl.col("verdict") != "OK", doubtful=(pl.col("verdict") == "OK") & (pl.col("score") >= 0.2)
        ).lazy(),
        0.5,
        10,
    ).close_calls
    assert [fetch.score for fetch in calls.passed.rows] == [0.49, 0.3]
    assert [fetch.score for fetch in calls.flagged.rows] == [0.51, 0.7]
