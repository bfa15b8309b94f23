"""The one place where users' text becomes numbers."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np

from pipeline.core.errors import InputError

MISSING = ("", "n/a", "na", "nan")
FLAG_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_PLAIN = re.compile(r"[-+.e0-9]*")
"""A column of only these needs no tidying, and NumPy reads it ten times as fast."""
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?")
_DECIMALS_OR_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_UNUSABLE_NUMBER = re.compile(r"[+-]?(inf|infinity|\d{1,3}([.,' \u00a0\u202f]\d{3})+([.,]\d+)?)")


def _tidy(cell: str) -> str:
    return cell.strip().lower().replace("−", "-")


def looks_numeric(cell: str) -> bool:
    """Whether a cell is meant as a number, even one that `parse_numbers` refuses."""
    return bool(_NUMBER.fullmatch(cell := _tidy(cell)) or _UNUSABLE_NUMBER.fullmatch(cell))


def mostly_numeric(cells: Iterable[str]) -> bool:
    """Whether a column holds numbers. One mistyped value is then an error, and does not make them labels."""
    values = set(map(_tidy, cells)).difference(MISSING)
    return 2 * sum(map(looks_numeric, values)) > len(values)


def parse_numbers(cells: Iterable[str], column: str, place: Callable[[int], str]) -> np.ndarray:
    """A column as floats, with NaN for empty and `n/a` cells. `place` names a row in messages.

    A comma is a decimal mark unless the column could as well be counting thousands.
    """
    written = list(cells)
    if _PLAIN.fullmatch("".join(written)):
        with suppress(ValueError):
            if np.isfinite(values := np.array(written, float)).all():
                return values
    tidy = list(map(_tidy, written))
    commas = [cell for cell in tidy if "," in cell]
    ambiguous = all(map(_DECIMALS_OR_THOUSANDS.fullmatch, commas)) or any("." in cell for cell in tidy)
    values = np.full(len(tidy), np.nan)
    for row, cell in enumerate(tidy):
        if cell in MISSING:
            continue
        if not _NUMBER.fullmatch(cell) or np.isinf(value := float(cell.replace(",", "."))):
            problem = "where a number is needed. Write a plain number, or n/a."
        elif ambiguous and "," in cell:
            problem = "whose comma may mark decimals or thousands. Use a point for decimals, and no commas."
        else:
            values[row] = value
            continue
        raise InputError(f"{place(row)}: column {column!r} holds {written[row]!r}, {problem}")
    return values
