import pytest
from logs import fetch

from scripts.synthetic import pages


@pytest.fixture
def night():
    """Four pages, with ids such as a0. Those named in `walled` are walls."""

    def night(day, walled="", host="shop.example"):
        bodies = {name: pages.challenge() if name in walled else pages.article(name, 100) for name in "abcd"}
        return [
            fetch(body, f"https://{host}/{name}", 24 * day + place / 60, id=f"{name}{day}", sku=name)
            for place, (name, body) in enumerate(bodies.items())
        ]

    return night
