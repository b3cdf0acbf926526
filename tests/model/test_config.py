import tomllib

import pytest
from logs import column, fetch, history, verdicts

from fetchaudit import AuditError
from scripts.synthetic import pages

MARKER = '[[marker]]\nname = "stocktaking"\ntext = "Counting the  stock"\n'


def test_a_marker_catches_unknown_wording(scan):
    assert verdicts(scan([fetch(pages.unknown_wall())])) == ["OK"]
    assert column(scan([fetch(pages.unknown_wall())], MARKER).verdicts, "rule") == ["stocktaking"]


@pytest.mark.parametrize(
    "scope", ['host = "*.Ping.example"', 'url = "https://api.ping.example/*"', 'url = "api.ping.example/*"']
)
def test_a_scope_changes_only_what_it_matches(scan, scope):
    log = [fetch("", "https://api.ping.example/ack"), fetch("", "https://other.example/ack")]
    assert verdicts(scan(log, f'[[scope]]\n{scope}\noff = ["empty"]')) == ["OK", "EMPTY_SHELL"]


def test_thresholds_can_be_tuned(scan):
    log = history([pages.article(1), pages.STUB])
    assert verdicts(scan(log)) == ["OK", "OK"]
    assert verdicts(scan(log, "[thresholds]\nmin_history = 1")) == ["OK", "DRIFTED"]


def test_the_command_line_finds_pyproject(cli, write, tmp_path):
    (tmp_path / "pyproject.toml").write_text('[project]\nname = "x"\n[tool.fetchaudit]\noff = ["empty"]')
    assert "0 of 1 successful fetch" in cli("scan", write([fetch("")])).out


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("[thresholds]\nshel_chars = 1", "unknown key 'shel_chars'; did you mean 'shell_chars'"),
        ('off = ["skeletn"]', "unknown rule 'skeletn'; did you mean 'skeleton'"),
        ('[[marker]]\nname = "m"\nregex = "(a"', "marker 'm' has a bad regex"),
        ('[[marker]]\nname = "m"', "marker 'm' needs either text or regex"),
        ("[thresholds]\ncollapse_share = 7", "collapse_share"),
        ('[[scope]]\noff = ["empty"]', "needs a host or a url"),
        ('[[scope]]\nhost = "https://a.example"', "is a URL"),
        ("version = 2", "config version 2 is not supported"),
        ("off = [\n= 1", "line 2"),
    ],
)
def test_a_mistake_is_named(scan, config, message):
    with pytest.raises(AuditError, match=f"config.toml: .*{message}"):
        scan([fetch("")], config)


@pytest.mark.parametrize("last", [pages.challenge(), pages.SHELL, pages.STUB])
def test_the_setting_that_explain_prints_silences_the_fetch(cli, write, scan, last):
    url, usual = 'https://a.example/"]\x1b[2J', pages.article(1) if last is pages.STUB else last
    log = [*history([usual] * 4, url), fetch(last, url, 9, id="it")]
    cli("scan", write(log))
    printed = cli("explain", "it").out
    assert "log.jsonl:5" in printed
    snippet = printed[printed.index("[[scope]]") :]
    assert list(tomllib.loads(snippet)) == ["scope"]
    assert verdicts(scan(log, snippet))[-1] == "OK"
