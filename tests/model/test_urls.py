"""A page has one name, however its URL is spelt, and two pages never share one."""

from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from w3lib.url import canonicalize_url

from fetchaudit.model.urls import page_and_host, page_read

PIECES = st.lists(st.sampled_from([*"aZ09-._~*,:=@+!$'();é 中/", "%41", "%2F", "%2f", "%c3%a9", "%", ".."]), max_size=8)
PATHS = PIECES.map(lambda pieces: "/" + "".join(pieces))
QUERIES = st.dictionaries(st.sampled_from("abcq"), PIECES.map("".join), max_size=3)


def name(url):
    return page_and_host(url)[0]


def url_of(path, query):
    return f"https://a.example{path}?" + "&".join(map("=".join, query))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("https://bücher.example/a", "http://XN--BCHER-KVA.example.:80/a/"),
        ("https://a.example/café", "https://a.example/caf%c3%a9"),
        ("https://a.example/%7Eann", "https://a.example/~ann#top"),
        ("https://a.example/?b=2&a=1", "https://a.example?a=1&utm_source=x&b=2"),
        ("https://a.example/?q=a b", "https://a.example/?q=a+b"),
    ],
)
def test_spellings_of_one_page(one, other):
    assert page_and_host(one) == page_and_host(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("https://a.example/Page", "https://a.example/page"),
        ("https://a.example/a%2Fb", "https://a.example/a/b"),
        ("https://a.example/?stop=1&stop=2", "https://a.example/?stop=2&stop=1"),
        ("https://a.example/?q=a%26b=c", "https://a.example/?q=a&b=c"),
        ("https://a.example/#/fares", "https://a.example/#/times"),
        ("https://a.example:8080/", "https://a.example/"),
        ("https://archive.example/web/2020/https://a.example/", "https://archive.example/web/2024/https://a.example/"),
    ],
)
def test_pages_that_differ(one, other):
    assert name(one) != name(other)
    assert page_read(one) != page_read(other)


@settings(max_examples=300)
@given(PATHS, QUERIES)
def test_a_name_is_its_own_name_and_that_of_the_librarys_spelling(path, query):
    url = url_of(path, query.items()).strip()
    assert name(url) == name(name(url)) == name(canonicalize_url(url))


@given(st.text("abé 中", min_size=1), QUERIES)
def test_escapes_and_the_order_of_the_query_do_not_count(word, query):
    pairs = [(key, f"{value}z") for key, value in query.items()]
    assert name(url_of(f"/{word}", pairs)) == name(url_of(f"/{quote(word)}", pairs[::-1]))
