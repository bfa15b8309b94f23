"""One recording's epochs, before any step that needs the subject's other recordings."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pipeline.preprocess.blinks import Found
from pipeline.preprocess.channels import Channels
from pipeline.preprocess.positions import Cap
from pipeline.preprocess.scratch import Array, Scratch
from pipeline.preprocess.settings import Preprocess


class Plan(NamedTuple):
    """What all of a subject's recordings share."""

    settings: Preprocess
    cap: Cap
    rate: float
    time: np.ndarray
    scale: float
    """From a file's values to microvolts."""
    scratch: Scratch
    threads: int


@dataclass(frozen=True)
class Cut:
    """Epochs of one recording's own leads."""

    leads: list[str]
    """Its EEG channels, then any others that the reference needs."""
    bad: dict[str, str]
    """Why each bad lead is."""
    rows: np.ndarray
    """The row of the trial table for each epoch."""
    values: Array
    """(epoch, lead, time) in microvolts, all finite; there may be unused space at its end."""
    lost: dict[int, str]
    """The rows that could have no epoch, and why."""
    cleaned: bool = False
    reference: list[str] = field(default_factory=list)
    blinks: Found | None = None
    background: np.ndarray = field(default_factory=lambda: np.empty(0))
    """(window, lead, time): seconds without a blink, if blinks were looked for."""


def declared_bad(channels: Channels, leads: list[str], settings: Preprocess) -> dict[str, str]:
    """The leads that the data or one subject's settings call bad."""
    listed = {channels.find(name) for names in settings.bad_channels.values() for name in names}
    marked = {name: "marked in the data" for name in leads if name in channels.marked_bad}
    return marked | {name: "listed in the settings" for name in leads if name in listed}
