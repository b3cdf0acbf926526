import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from logs import column, fetch, run, verdicts

from fetchaudit.model.frames import masked_column
from fetchaudit.model.secrets import masked
from fetchaudit.model.urls import page_and_host
from scripts.synthetic import pages

SECRET = "Zq7xS3cr3tV4lu3abcdefgh"
URLS = [
    *(f"https://{login}@a.example/p" for login in ("me:{}", "bob@corp.example:{}", "{}:", "{}", "{}:x-oauth-basic")),
    *(f"https://{login}@a.example/p" for login in ("me:a/{}", "me:{}/a", "me:12/{}", "me:a#{}", "me:a?{}", "me:a@{}")),
    *(f"https://a.example/p?q=1&{name}={{}}" for name in ("api_key", "user_key", "wskey", "gh_token", "key", "code")),
    *(f"https://a.example/p?{name}={{}}&q=1" for name in ("X-Amz-Signature", "client_secret", "PHPSESSID", "pwd")),
    *(f"https://a.example/p?{name}={{}}" for name in ("user[password]", "user%5Bpassword%5D", "auth[token]", "pw")),
    *(f"https://a.example/p?{name}={{}}" for name in ("api_key[]", "token[0]", "password1", "token_v2", "apiKey2")),
    *(f"https://a.example/p?{name}={{}}" for name in ("password_confirmation", "passwordConfirm", "api_key_prod")),
    *(f"https://a.example/p?{name}={{}}" for name in ("secret_access_key", "token_auth", "user[pass][new]")),
    "https://a.example/p?password=ab%26{}",
    "https://a.example/p?token=ab%26{}&q=1",
    "https://a.example/p;jsessionid={}",
    "https://a.example/#/cb?access_token={}",
    "https://a.example/?next=https%3A%2F%2Fb.example%2F%3Ftoken%3D{}%26q%3D1",
    "https://a.example/?next=https%3A%2F%2Fme%3A{}%40b.example%2F",
    "https://a.example/?sortkey=https://b.example/?token={}",
    "https://reader.example/https://me:{}@b.example/",
    "https://a.example/bot12345:{}/me",
    "https://hooks.slack.com/services/{}",
]
TEXTS = [
    "ProxyError headers={{'x-api-key': '{}'}}",
    'sent {{"Authorization": "Basic {}"}}',
    'sent "{{\\"api_key\\": \\"{}\\"}}"',
    "[(b'cookie', b'a=1; b={}')]",
    "{{b'X-Auth-Token': [b'{}']}}",
    "curl -H 'X-Api-Key: {}' a.example",
    'curl -H "Authorization: token {}" a.example',
    "curl -H 'Cookie: a=1; b={}' a.example",
    "curl -u me:{} a.example",
    "curl -x me:{}@proxy.example:8080 a.example",
    "wget --password {} a.example",
    "Client(api_key='{}')",
    *(
        f'{{{{"error": "Invalid {said}", "{name}": "{{}}"}}}}'
        for said, name in [("API key", "api_key"), ("token",) * 2]
    ),
    '{{"error":"Wrong password","password":"a\\"{}"}}',
    '{{"error":"Failed to fetch https:\\/\\/bob:{}@a.example\\/x"}}',
    '{{"url":"https://a.example/?q=1\\u0026key={}"}}',
    '{{"name": "api_key", "value": "{}"}}',
    '<input name="password" value="{}">',
    "<Error><SessionToken>{}</SessionToken></Error>",
    "headers['X-Api-Key'] = '{}'",
    "export SHOP_API_KEY={}",
    "use Bearer {} for it",
    "the key is sk-proj-{}",
]
HARMLESS = [
    "https://blog.example/@bob/post",
    "https://a.example:8080/@bob",
    "https://a.example/p?to=bob@corp.example",
    "https://a.example/p?sort_key=published_at&pageToken=CAoQAAabcdef&zipcode=10115&code=DE",
    "https://a.example/sk-hynix-reports-record-quarterly-profit",
    "write to mailto:bob@corp.example",
    "Password: Forgotten? The key: patience.",
    "status code: 403",
    '{"error": "Invalid API key", "status": "refused for good"}',
    "https://a.example/p?token_type=refreshable&key1=blue&password_reset=requested&pass_rate=12345678",
    "https://a.example/p?filter[key_name]=published&keyword=kettle-blue&author=somebody1",
    '{"code": 403, "key": 1, "secret": null}',
    *(f"https://a.example/p?{name}=12345678" for name in ("newsid", "newsId", "NEWSID", "classid", "addressID")),
    "https://a.example/p?whiskey=glenfiddich&monkey=capuchins&possession=12345678",
    "http://registry:4873/left-pad@1.2.3",
    "https://a.example:8080/ping/me@10.0.0.1",
    "https://a.example/p#bob@corp.example",
]


@pytest.mark.parametrize("template", URLS + TEXTS)
def test_a_secret_is_masked_once(template):
    hidden = masked(template.format(SECRET))
    assert SECRET[:8] not in hidden
    assert SECRET[-8:] not in hidden
    assert masked(hidden) == hidden
    assert masked_column(pl.Series([template.format(SECRET)])).item() == hidden


@pytest.mark.parametrize("host", ["h.example", "10.0.0.1", "10.0.0.1:81", "[::1]", "localhost:81"])
@pytest.mark.parametrize("password", ["123/abc", "p@ss#w", "p@ss?w", "p@ss/w", "a/b@c", "p@s#s@w"])
def test_an_odd_password_is_masked_whole(password, host):
    url = f"https://user:{password}@{host}/g"
    assert masked(url) == f"https://***@{host}/g"
    assert page_and_host(url)[0] == f"{host}/g"


@pytest.mark.parametrize("host", ["h.example", "intranet", "localhost"])
@pytest.mark.parametrize("rest", ["/@bob", "/logo@2x.png", "/to/bob@corp.example/", "?to=bob@corp.example"])
def test_a_login_ends_at_its_host(host, rest):
    assert masked(f"https://me:pw@{host}{rest}") == f"https://***@{host}{rest}"


@pytest.mark.parametrize("value", ["1234", "12345678", "correcthorse"])
@pytest.mark.parametrize(
    "template",
    [
        *(f"https://a.example/?{name}={{}}&q=1" for name in ("pass", "db_password", "passwd", "passphrase", "pwd")),
        *("https://a.example/?passcode={}", "failed, password: {} refused", "Password: {}", "{{'password': '{}'}}"),
        *("wget --password {} a.example", "Authorization: Basic bWU6{}"),
    ],
)
def test_a_password_leaves_no_hash_to_guess_from(template, value):
    assert masked(template.format(value)) == template.replace("bWU6", "").format("***")


def test_passwords_in_errors_and_commands():
    assert masked("{'password': 12345678, 'passwd': 12}") == "{'password': ***, 'passwd': ***}"
    assert masked("curl -u me:1234 a.example") == "curl -u *** a.example"
    assert "horse" not in masked("bad secret: horse")


@pytest.mark.parametrize("name", ["mapKey", "x.key", "wskey", "hapikey", "sesskey", "my_sid", "mySID", "phpsid"])
def test_key_and_sid_count_as_words_or_after_a_known_prefix(name):
    assert "12345678" not in masked(f"https://a.example/?{name}=12345678")


@pytest.mark.parametrize("text", HARMLESS)
def test_other_text_stays(text):
    assert masked(text) == text


@pytest.mark.parametrize("template", URLS)
def test_a_url_names_one_page_masked_or_not(template):
    url = template.format(SECRET)
    assert page_and_host(masked(url)) == page_and_host(url)
    assert page_and_host(url)[1].endswith((".example", "slack.com"))


@given(st.lists(st.sampled_from([*"?&=:@/'\" ", "https://", "key", "token", "sortkey", "abcdefg1", "%3D", "Bearer "])))
def test_any_text_can_be_masked(pieces):
    assert len(masked("".join(pieces))) <= 14 * len("".join(pieces))


def test_no_secret_reaches_the_tables_the_cache_or_the_report(cli, write, tmp_path):
    urls, texts = ([template.format(SECRET) for template in templates] for templates in (URLS, TEXTS))
    log = [fetch(f"Failed to fetch {url}", url, id=url, tool=url) for url in urls]
    log += [fetch(None, error=text) for text in texts]
    log += run(*({"kind": "prompt", "text": text} for text in texts), *(f"See {url}" for url in urls))
    log += [{"run_id": url, "step_id": url, "depends_on": [url + "#gone"], "fetch": url} for url in urls]
    log += [{url: 1} for url in urls] + [fetch("text", ts=url, status=url) for url in urls]
    printed = cli("scan", write(log), "--out", "out", "--json")
    assert SECRET[:8] not in printed.out + printed.err
    for path in filter(lambda path: path.is_file(), (tmp_path / "out").rglob("*")):
        stored = str(pl.read_parquet(path).rows()) if path.suffix == ".parquet" else path.read_text(errors="replace")
        assert SECRET[:8].lower() not in stored.lower(), path.name


@pytest.mark.parametrize("name", ["key", "sid", "appid", "api_key"])
def test_urls_that_differ_in_a_masked_value_are_two_pages(scan, name):
    bad, good = (f"https://a.example/doc?{name}=PROJ-{number}" for number in (1, 2))
    audit = scan(run(fetch(pages.challenge(), bad), fetch(pages.article(1), good), f"It is approved, says {bad}."))
    assert column(audit.runs, "answer_state") == ["poisoned"]
    long = [fetch(pages.article(1, 3000), bad, hour) for hour in range(4)]
    assert verdicts(scan([*long, fetch(pages.article(2, 60), good, 5)])) == ["OK"] * 5
