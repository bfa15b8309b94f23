"""Small pieces of English."""

from collections.abc import Iterable, Sequence


def listed(items: Sequence[str], joined_by: str = "and") -> str:
    return f" {joined_by} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * int(number != 1)}"


def spread(values: Iterable[int]) -> str:
    """One number, or the range of several."""
    ordered = sorted(values)
    return " to ".join(f"{value:,}" for value in dict.fromkeys([ordered[0], ordered[-1]]))
