"""The TOML config: its shape, its checks, and which settings hold for which fetch."""

import re
import tomllib
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from fetchaudit.model.errors import AuditError, unknown_name
from fetchaudit.model.secrets import MASK, masked
from fetchaudit.model.urls import host_name

if TYPE_CHECKING:
    import regex

CONFIG_VERSION = 1

Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]
Share = Annotated[float, Meta(ge=0, le=1)]


class Thresholds(Struct, frozen=True):
    """The numbers that the rules go by. `docs/config.md` describes them."""

    score: Share = 0.5
    doubtful: Share = 0.2
    short_chars: Annotated[int, Meta(ge=0, le=4000)] = 2500
    tiny_chars: Annotated[int, Meta(ge=0, le=4000)] = 450
    shell_chars: Count = 100
    garbled_share: Share = 0.1
    history: Annotated[int, Meta(ge=1, le=1000)] = 21
    min_history: Positive = 3
    collapse_share: Share = 0.25
    replaced_similarity: Share = 0.2
    stub_chars: Count = 1000
    settle_after: Positive = 3
    host_urls: Annotated[int, Meta(ge=2)] = 5


class Marker(Struct, frozen=True):
    """A user's own rule: a text or pattern that gives a body a verdict."""

    name: str
    text: str | None = None
    regex: str | None = None
    verdict: Literal["BLOCKED", "EMPTY_SHELL", "TRUNCATED", "ERROR_PAGE", "GARBLED", "OK"] = "BLOCKED"
    where: Literal["text", "opening", "title", "markup"] = "text"
    max_chars: Count | None = None

    def find(self, text: str) -> str | None:
        """The first match in a text, if there is one."""
        found = _compiled(self.regex or re.escape(" ".join((self.text or "").split()))).search(text)
        return found[0] if found else None


@cache
def _compiled(pattern: str) -> "regex.Pattern[str]":
    """Compile a marker's pattern. Configs have Rust's syntax, which `regex` shares but for these spellings."""
    import regex

    pattern = re.sub(r"\\[xuU]\{([0-9a-fA-F]{1,6})\}", lambda code: f"\\U{code[1]:0>8}", pattern)
    pattern = re.sub(r"\(\?-u(?=[:)])", "(?a", pattern)
    return regex.compile(pattern, regex.IGNORECASE | regex.VERSION1)


class Section(Struct, frozen=True):
    """The settings that the top level of a config and each of its scopes can have."""

    off: tuple[str, ...] = ()
    thresholds: dict[str, Any] = {}
    marker: tuple[Marker, ...] = ()


class Scope(Section, frozen=True):
    """Settings for only some hosts or URLs."""

    host: str | None = None
    url: str | None = None

    def matches(self, url: str, host: str) -> bool:
        """Whether a fetch is in this scope. Its `url` may be written as the tables show it, with secrets masked."""
        globs = (
            (self.host and ".".join(map(host_name, self.host.split("."))), host),
            (self.url, masked(url) if MASK in (self.url or "") else url),
        )
        return all(_glob(glob).fullmatch(name) for glob, name in globs if glob)


@cache
def _glob(glob: str) -> re.Pattern[str]:
    parts = (".*".join(map(re.escape, part.split("*"))) for part in glob.split(MASK))
    return re.compile("(?s)(?:https?://)?" + re.escape(MASK).join(parts))


class Profile(Struct, frozen=True):
    """The settings in force for one fetch, once every matching scope is applied."""

    thresholds: Thresholds = Thresholds()
    off: frozenset[str] = frozenset()
    markers: tuple[Marker, ...] = ()


class Config(Section, frozen=True):
    """A whole config file."""

    version: int = CONFIG_VERSION
    scope: tuple[Scope, ...] = ()
    fetch_tools: dict[str, str] = {}
    fields: dict[str, str] = {}
    dates: Literal["day-first", "month-first"] | None = None

    @property
    def most_short_chars(self) -> int:
        """The largest `short_chars` that any section sets, or 0."""
        return max(int(section.thresholds.get("short_chars", 0)) for section in (self, *self.scope))

    def values_of(self, threshold: str) -> list[float]:
        """The values that a threshold has in all the sections, with its default where one does not set it."""
        return [one.thresholds.get(threshold, getattr(Thresholds(), threshold)) for one in (self, *self.scope)]

    def profiles(self, places: Iterable[tuple[str, str]]) -> list[Profile]:
        """The profile for each URL and its host. Equal profiles are one object."""
        if not self.scope:
            return [_profile([self])] * len(list(places))
        known: dict[tuple[int, ...], Profile] = {}
        found = []
        for url, host in places:
            matched = tuple(n for n, scope in enumerate(self.scope) if scope.matches(url, host))
            if matched not in known:
                known[matched] = _profile([self, *(self.scope[n] for n in matched)])
            found.append(known[matched])
        return found


def _profile(sections: list[Section]) -> Profile:
    return Profile(
        Thresholds(**{name: value for section in sections for name, value in section.thresholds.items()}),
        frozenset(name for section in sections for name in section.off),
        tuple(marker for section in sections for marker in section.marker),
    )


def read_config(path: Path, rules: Collection[str]) -> Config:
    """Read a config file, or the `[tool.fetchaudit]` table of one. `rules` are the names that can be turned off."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if "tool" in document or path.name == "pyproject.toml":
            document = document.get("tool", {}).get("fetchaudit", {})
        return _checked(document, rules)
    except OSError as error:
        raise AuditError(f"{path}: {error.strerror}") from None
    except (ValueError, msgspec.ValidationError) as error:
        raise AuditError(f"{path}: {str(error).replace('`$.', '`')}") from None


def _checked(document: dict[str, Any], rules: Collection[str]) -> Config:
    if document.get("version", CONFIG_VERSION) != CONFIG_VERSION:
        raise ValueError(f"config version {document['version']} is not supported; this release reads {CONFIG_VERSION}")
    _check_keys(document, Config)
    config = msgspec.convert(document, Config)
    sections: list[Section] = [config, *config.scope]
    markers = [marker for section in sections for marker in section.marker]
    names = {*rules, *(marker.name for marker in markers)}
    for section in sections:
        msgspec.convert(section.thresholds, Thresholds)
        if unknown := set(section.off) - names:
            raise ValueError(unknown_name("rule", min(unknown), names))
    if any(not (scope.host or scope.url) for scope in config.scope):
        raise ValueError("every [[scope]] needs a host or a url")
    if wrong := [scope.host for scope in config.scope if "/" in (scope.host or "")]:
        raise ValueError(f"the scope host {wrong[0]!r} is a URL: give only the host's name, or use url")
    for marker in markers:
        _check_marker(marker)
    return config


def _check_keys(table: object, shape: type[Struct]) -> None:
    nested: dict[str, type[Struct]] = {"scope": Scope, "marker": Marker, "thresholds": Thresholds}
    for entry in table if isinstance(table, list) else [table]:
        for key, value in entry.items() if isinstance(entry, dict) else ():
            if key not in shape.__struct_fields__:
                raise ValueError(unknown_name("key", key, shape.__struct_fields__))
            if key in nested:
                _check_keys(value, nested[key])


def _check_marker(marker: Marker) -> None:
    if bool(marker.regex) == bool((marker.text or "").strip()):
        raise ValueError(f"marker {marker.name!r} needs either text or regex")
    from regex import error as bad_regex

    try:
        marker.find("")
    except bad_regex as error:
        raise ValueError(f"marker {marker.name!r} has a bad regex {marker.regex!r}: {error}") from None
