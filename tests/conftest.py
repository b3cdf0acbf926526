import os
from collections import namedtuple
from itertools import count

import pytest
from hypothesis import HealthCheck, settings
from logs import ROOT, jsonl

import fetchaudit
from fetchaudit.cli import main

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

Outcome = namedtuple("Outcome", "code out err")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    for name in ("FORCE_COLOR", "NO_COLOR", *(name for name in os.environ if name.lower().endswith("_proxy"))):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def write(tmp_path):
    """Writes files (bytes, text or records) to a new folder."""
    numbers = count()

    def write(files):
        folder = tmp_path / f"logs{next(numbers)}"
        for name, content in (files if isinstance(files, dict) else {"log.jsonl": files}).items():
            content = content.encode() if isinstance(content, str) else content
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content if isinstance(content, bytes) else jsonl(content))
        return folder

    return write


@pytest.fixture
def scan(write, tmp_path):
    def scan(files, config=None, **options):
        if config:
            (tmp_path / "config.toml").write_text(config)
        return fetchaudit.scan(write(files), config=config and tmp_path / "config.toml", **options)

    return scan


@pytest.fixture
def cli(capsys):
    def cli(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return cli


@pytest.fixture(scope="session")
def sample_out(tmp_path_factory):
    out = tmp_path_factory.mktemp("sample")
    fetchaudit.scan(ROOT / "sample_logs", out=out)
    return out
