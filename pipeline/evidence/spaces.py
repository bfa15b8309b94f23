"""A subject's epochs as the series that models are fitted to: sensors, sources or regions."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pipeline import storage
from pipeline.alignment import Grid
from pipeline.epochs import Epochs, exclusion
from pipeline.errors import InputError, suggest
from pipeline.evidence.settings import Region


class Space(NamedTuple):
    """Cells, and a way to read their trials."""

    grid: Grid
    blocks: Callable[[], Iterable[np.ndarray]]
    """Gives (n_kept, n_cells) arrays that together hold the cells, channel by channel."""
    positions: np.ndarray
    """(channel, 3), NaN for anything but placed sensors."""


def why_unavailable(epochs: Path, dipoles: Path | None) -> str | None:
    """The reason that a subject has no series in this space, if there is one."""
    if (reason := exclusion(epochs)) or dipoles is None:
        return reason
    with storage.open_file(dipoles) as file:
        return file.attrs.get("skipped")


def open_space(
    epochs: Epochs, subject: str, *, dipoles: Path | None = None, regions: Mapping[str, Region] | None = None
) -> Space:
    """The sources if `dipoles` is given, the regions if they are, and otherwise the sensors."""
    if dipoles is not None:
        from pipeline.sources.projection import read_projection

        names, projection = read_projection(dipoles, subject, epochs.channels)
        matrix = projection.astype(np.float32)
        return _reduced(epochs, Grid(names, epochs.time), lambda block: matrix @ block)
    if regions:
        sensors = Grid(epochs.channels, epochs.time)
        cells = [
            select_cells(sensors, region, f"regions.{name}", subject) for name, region in regions.items()
        ]
        weights = np.array([mask.ravel() / mask.sum() for mask in cells], np.float32).T
        return _reduced(epochs, Grid(list(regions), np.zeros(1)), lambda block: _flatten(block) @ weights)
    return Space(
        Grid(epochs.channels, epochs.time), lambda: map(_flatten, epochs.channel_blocks()), epochs.positions
    )


def select_cells(grid: Grid, region: Region, key: str, subject: str) -> np.ndarray:
    """The (channel, time) mask of a region; `key` is its place in the config, for messages."""
    known = [name.casefold() for name in grid.channels]
    for name in region.channels:
        if name.casefold() not in known:
            raise InputError(f"{key}: subject {subject} has no {name!r}. {suggest(name, grid.channels)}")
    start, end = region.window_s
    during = (grid.time >= start - 1e-9) & (grid.time <= end + 1e-9)
    if not during.any():
        raise InputError(
            f"{key}.window_s: no sample lies between {start:g} and {end:g} s. Epochs run from "
            f"{grid.time[0]:.3f} to {grid.time[-1]:.3f} s; give the window in seconds."
        )
    return np.outer(np.isin(known, [name.casefold() for name in region.channels] or known), during)


def _flatten(block: np.ndarray) -> np.ndarray:
    return block.reshape(len(block), -1)


def _reduced(epochs: Epochs, grid: Grid, reduce: Callable[[np.ndarray], np.ndarray]) -> Space:
    series = _flatten(np.concatenate([reduce(block) for block in epochs.epoch_blocks()]))
    return Space(grid, lambda: [series], np.full((len(grid.channels), 3), np.nan))
