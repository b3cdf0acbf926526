"""Baselines store these values. If one changes, raise EXTRACTOR_VERSION, and then the values here."""

from xxhash import xxh32_intdigest

from fetchaudit.extract import parse_bodies
from fetchaudit.extract.signature import signatures
from fetchaudit.model.config import Config
from fetchaudit.model.judgement import Signature
from fetchaudit.model.records import Fetch

WORDS = "harbour lantern meadow copper window garden river morning basket timber orchard 渡轮 码头".split()  # noqa: SIM905
TEXT = " ".join(WORDS[number * number % 13] + "s" * (number % 5) for number in range(120))


def signed(*fetches):
    return signatures(fetches, parse_bodies(fetches, Config()))


def signature(body, **fields):
    return signed(Fetch("https://a.example/", body, **fields))[0]


def test_golden_values():
    assert signature(f"<title>Tides 2026</title><nav>Home</nav><p>{TEXT}</p>", tool="fetch") == Signature(
        kind="html",
        chars=1070,
        main_chars=1054,
        view="|fetch",
        title=3250219637,
        keys=None,
        sketch=bytes.fromhex("ff5c43e8ffffa7ffd1ff6c79ffffff25ff09e68fff330e4c29ff9affffffff39"),
        fingerprint="ca2c61b3e10278df",
        digest="24268ca5b61fbb0e",
        is_notice=True,
        extractor=2,
        quantities=xxh32_intdigest(b"2026", xxh32_intdigest(b"2026")),
    )


def test_ids_do_not_change_a_fingerprint_but_prices_do():
    bodies = ("Refused, ray 8a7b at /a", "Refused, ray 99ff at /b/c", "Rope at $2.40", "Rope at $2.90")
    assert len({signature(body).fingerprint for body in bodies}) == 3


def test_a_sketch_does_not_depend_on_its_batch():
    batch = signed(*(Fetch("", body) for body in (TEXT[::-1], None, TEXT, "short")))
    assert [one and one.sketch for one in batch][1:] == [None, signature(TEXT).sketch, None]


def test_parts_and_posts_are_compared_with_nothing():
    assert [signature(TEXT, **field).view for field in ({}, {"paged": True}, {"method": "POST"})] == ["", None, None]
