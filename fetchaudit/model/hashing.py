"""A hash that stays the same across library versions and machines, as that of polars does not."""

from xxhash import xxh3_64_hexdigest


def digest(text: str) -> str:
    return xxh3_64_hexdigest(text.encode(errors="replace"))
