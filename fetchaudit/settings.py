"""Finds the user's config and checks it against the rules that exist."""

import os
from pathlib import Path

from fetchaudit.drift import DRIFT_RULES
from fetchaudit.gate import rule_names
from fetchaudit.model.config import Config, read_config

PathLike = str | os.PathLike[str]


def load_config(path: PathLike | None) -> Config:
    """Read the config file at this path, or give the defaults for None."""
    if not isinstance(path, (str, os.PathLike, type(None))):
        raise TypeError(f"config is the path of a TOML file, not a {type(path).__name__}")
    return Config() if path is None else read_config(Path(path), {*rule_names(), *DRIFT_RULES})


def config_in_working_folder() -> Path | None:
    """The config file of the current folder, if it has one.

    Only the command line looks for one: a library call should not depend on where it is made.
    """
    own, shared = Path("fetchaudit.toml"), Path("pyproject.toml")
    if own.is_file():
        return own
    return shared if shared.is_file() and load_config(shared) != Config() else None
