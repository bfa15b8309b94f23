"""The tab-separated tables that we write, safe to open in a spreadsheet."""

import csv
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

# Text that a spreadsheet would run as a formula, or that already starts with the apostrophe that stops it.
_NEEDS_APOSTROPHE = re.compile(r"(?![+-]?[\d.]+(e[+-]?\d+)?$)[=+\-@'\t\r]", re.IGNORECASE)


def _as_text(value: object) -> object:
    return f"'{value}" if isinstance(value, str) and _NEEDS_APOSTROPHE.match(value) else value


def write_tsv(path: Path, table: "pd.DataFrame") -> None:
    """Write a table without its index."""
    table = table.rename(columns=_as_text)
    for name in table.select_dtypes(exclude=["number", "bool"]):
        if any(_as_text(value) is not value for value in table[name].unique()):
            table[name] = table[name].map(_as_text)
    table.to_csv(path, sep="\t", index=False, lineterminator="\n")


def read_tsv(path: Path) -> dict[str, np.ndarray]:
    """The columns of a table from `write_tsv`, as text. Leaves pandas unimported."""
    with path.open(encoding="utf-8", newline="") as file:
        columns = zip(*csv.reader(file, delimiter="\t"), strict=True)
    unquoted = (
        [cell.removeprefix("'") for cell in each] if "'" in "".join(each) else each for each in columns
    )
    return {column[0]: np.array(column[1:], dtype=str) for column in unquoted}
