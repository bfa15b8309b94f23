"""A subject's stored epochs, written and read in pieces so that they need not fit in memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from pipeline import storage

BLOCK_BYTES = 100_000_000


@contextmanager
def create_epochs(
    path: Path,
    *,
    run: np.ndarray,
    trial: np.ndarray,
    channels: Sequence[str],
    positions: np.ndarray,
    time: np.ndarray,
) -> Iterator[Any]:
    """Start the file, and give its `eeg` variable (epoch, channel, time), in microvolts, to be filled.

    `run` and `trial` name the kept rows of the trial table, in order. `positions` (channel, 3) are in
    metres in MNE's head frame, NaN where unknown.
    """
    coords: storage.Variables = {
        "run": ("epoch", run),
        "trial": ("epoch", trial),
        "channel": ("channel", list(channels)),
        "time": ("time", time),
        "axis": ("axis", ["x", "y", "z"]),
    }
    with storage.create(path, {"position": (("channel", "axis"), positions)}, coords) as file:
        eeg = file.create_variable("eeg", ("epoch", "channel", "time"), np.float32)
        eeg.attrs["units"] = "uV"
        yield eeg


def write_excluded(path: Path, reason: str) -> None:
    """Stand in for any results file of a subject who is left out."""
    storage.write(path, {}, {}, excluded=reason)


def exclusion(path: Path) -> str | None:
    """Why the subject of a results file is left out, if they are."""
    with storage.open_file(path) as file:
        return file.attrs.get("excluded")


@dataclass(frozen=True)
class Epochs:
    """An open epochs file."""

    eeg: Any
    """(epoch, channel, time), read when sliced."""
    channels: list[str]
    positions: np.ndarray
    time: np.ndarray

    def channel_blocks(self) -> Iterator[np.ndarray]:
        """All epochs, a few channels at a time."""
        for start in range(0, len(self.channels), step := self._step(axis=1)):
            yield self.eeg[:, start : start + step]

    def epoch_blocks(self) -> Iterator[np.ndarray]:
        """All channels, some epochs at a time."""
        for start in range(0, self.eeg.shape[0], step := self._step(axis=0)):
            yield self.eeg[start : start + step]

    def _step(self, axis: int) -> int:
        return max(1, BLOCK_BYTES * self.eeg.shape[axis] // (4 * int(np.prod(self.eeg.shape))))


@contextmanager
def open_epochs(path: Path) -> Iterator[Epochs]:
    """Open the epochs of a subject who is not excluded."""
    with storage.open_file(path) as file:
        yield Epochs(file["eeg"], storage.read_labels(file, "channel"), file["position"][:], file["time"][:])
