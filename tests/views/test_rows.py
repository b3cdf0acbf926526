import pytest
from logs import fetch

from fetchaudit import AuditError
from fetchaudit.views.rows import find_fetch


@pytest.fixture
def audit(scan):
    return scan([fetch("", f"https://a.example/{n}", id=name) for n, name in enumerate(["one", "twin", "twin"])])


def test_a_fetch_is_found_by_either_id_or_a_prefix(audit):
    found = find_fetch(audit, "one")
    assert found.url == "https://a.example/0"
    assert find_fetch(audit, found.fetch_id) == find_fetch(audit, found.fetch_id[:-2]) == found


@pytest.mark.parametrize(
    ("given", "message"),
    [("twin", "several fetches have the id"), ("nope", "no fetch nope"), ("https://a.example/0", "fetchaudit url")],
)
def test_what_names_no_single_fetch_says_why(audit, given, message):
    with pytest.raises(AuditError, match=message):
        find_fetch(audit, given)
