"""What a topic hands to the report."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure


class Drawing(NamedTuple):
    """A figure, and the numbers in it as a tidy table."""

    figure: Figure
    table: pd.DataFrame


class Plate(NamedTuple):
    """A figure that is drawn on demand. `name` is unique, and is the stem of its files."""

    name: str
    title: str
    caption: str
    draw: Callable[[], Drawing]


class Skipped(NamedTuple):
    """A figure that does not apply to these data."""

    title: str
    reason: str
