"""Everything that touches files, MNE, the config or figures."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipeline.results import Results

__version__ = "0.1.0"


def load_results(folder: str | PathLike[str]) -> "Results":
    """Open the `output` folder of a finished run."""
    from pipeline.results import Results  # jobs import this package, and most never need xarray

    return Results(folder)
