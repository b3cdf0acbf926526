from logs import fetch

from fetchaudit.model.intake import Intake
from fetchaudit.views.figures import figures_of
from scripts.synthetic import pages

GOOD = "The ferry leaves from the north pier at nine, and is back by noon."


def test_the_garbage_share_is_of_the_judged_fetches_that_the_log_calls_successful(scan):
    bodies = [GOOD, GOOD, GOOD, pages.challenge(), None]
    records = [fetch(body, f"https://site{n}.example/") for n, body in enumerate(bodies)]
    figures = figures_of(scan([*records, fetch("", "https://down.example/", status=503)]), Intake())
    assert (figures.fetches, figures.judged, figures.successful, figures.failed_openly) == (6, 5, 4, 1)
    assert figures.garbage_percent == 25
