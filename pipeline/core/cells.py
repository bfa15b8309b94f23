"""Cells: the things that are measured on every trial, such as one channel at one time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pipeline.core.errors import InputError, suggest

if TYPE_CHECKING:
    import xarray as xr

DENSE_CAP = 16
"""The fewest channels that count as covering the head."""
DECIBELS = "dB"
"""The unit of log power."""
NEW_NAMES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}
"""The 10-20 sites that the 10-10 system renamed."""
_PER_CHANNEL = ("positions", "units", "types", "coil_axes")


def channel_key(name: str) -> str:
    """What two names of one channel have in common."""
    name = name.casefold().replace("meg ", "meg")  # Older Neuromag files write MEG0113 with a space.
    return NEW_NAMES.get(name, name)


@dataclass(frozen=True, eq=False)
class Cells:
    """A (channel, time) or (channel, frequency, time) array of cells.

    A channel is anything with a name: a sensor, a dipole, a region, a reaction time. Data without a time
    course have the single time 0. Make one with `make_cells`.
    """

    channels: list[str]
    time: np.ndarray
    """In seconds."""
    frequency: np.ndarray | None
    """In Hz."""
    positions: np.ndarray
    """(channel, 3), in metres in MNE's head frame; NaN where unknown."""
    units: np.ndarray
    """Each channel's, such as `uV`."""
    types: np.ndarray
    """Each channel's, as MNE names them: `eeg`, `mag`, `grad`, or `misc` for all else."""
    coil_axes: np.ndarray
    """(channel, 6), in the head frame: along a MEG sensor's gradient, then its normal; NaN for all else."""
    bands: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    """Where each frequency stands for a band: its name and its edges, in Hz."""

    @property
    def dims(self) -> tuple[str, ...]:
        return ("channel", "time") if self.frequency is None else ("channel", "frequency", "time")

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.channels), *(() if self.frequency is None else (len(self.frequency),)), len(self.time)

    @property
    def size(self) -> int:
        return int(np.prod(self.shape))

    @property
    def is_power(self) -> bool:
        return self.frequency is not None or bool((self.units == DECIBELS).all())

    @property
    def edges_hz(self) -> np.ndarray:
        """(frequency, 2): the lowest and highest that each frequency stands for."""
        own = () if self.frequency is None else self.frequency
        return np.array(list(self.bands.values()), float) if self.bands else np.c_[own, own]

    @property
    def frequency_names(self) -> list[str]:
        """Such as `theta` or `6.5 Hz`."""
        return list(self.bands) or [f"{hz:.3g} Hz" for hz in self.edges_hz[:, 0]]

    def coords(self) -> dict[str, tuple[Any, Any]]:
        """The coordinates of a dataset of maps."""
        labels = {"channel": self.channels, "frequency": self.frequency, "time": self.time}
        return {dim: (dim, labels[dim]) for dim in self.dims}

    def describe(self) -> dict[str, tuple[Any, Any]]:
        """The variables from which, with `coords`, `cells_of` restores these cells."""
        bands = {"band": ("frequency", list(self.bands)), "band_hz": (("frequency", "end"), self.edges_hz)}
        coils = {"coil_axes": (("channel", "coil_axis"), self.coil_axes)}
        return (
            (bands if self.bands else {})
            | (coils if np.isfinite(self.coil_axes).any() else {})
            | {
                "position": (("channel", "axis"), self.positions),
                "unit": ("channel", self.units),
                "channel_type": ("channel", self.types),
            }
        )

    def pick(self, rows: Sequence[int] | np.ndarray) -> "Cells":
        """Some of the channels."""
        per_channel = {name: getattr(self, name)[rows] for name in _PER_CHANNEL}
        return replace(self, channels=[self.channels[row] for row in rows], **per_channel)

    def rows(self, own: "Cells") -> np.ndarray:
        """Where these channels are among a subject's `own`; -1 for one that the subject lacks."""
        rows = {channel_key(name): row for row, name in enumerate(own.channels)}
        # Some caps have both T3 and T7.
        exact = {name.casefold(): row for row, name in enumerate(own.channels)}
        return np.array([exact.get(n.casefold(), rows.get(channel_key(n), -1)) for n in self.channels])

    def take(self, values: np.ndarray, own: "Cells") -> np.ndarray:
        """A subject's `values` (..., *own.shape) at these cells, with NaN at channels that they lack."""
        if not np.array_equal(own.time, self.time):
            values = values[..., np.abs(own.time - self.time[:, None]).argmin(axis=1)]
        if own.channels == self.channels:
            return values
        rows = self.rows(own)
        present = (rows >= 0).reshape(-1, *[1] * (len(self.dims) - 1))
        return np.where(present, values.take(rows, axis=-len(self.dims)), np.float32(np.nan))


def make_cells(
    channels: Sequence[str],
    time: Any = (0.0,),
    *,
    frequency: Any = None,
    positions: Any = np.nan,
    units: Any = "uV",
    types: Any = "eeg",
    coil_axes: Any = np.nan,
    bands: Mapping[str, tuple[float, float]] | None = None,
) -> Cells:
    """`units` and `types` are one for all channels, or one for each."""
    n = len(channels)
    return Cells(
        [str(name) for name in channels],
        np.asarray(time, float),
        None if frequency is None else np.asarray(frequency, float),
        np.broadcast_to(positions, (n, 3)).astype(float),
        np.broadcast_to(units, n).astype(str),
        np.broadcast_to(types, n).astype(str),
        np.broadcast_to(coil_axes, (n, 6)).astype(float),
        dict(bands or {}),
    )


def cells_of(result: "xr.Dataset | Mapping[str, np.ndarray]") -> Cells:
    """The cells of a result. What it does not say is as for EEG."""
    variables = getattr(result, "variables", result)
    names = {"frequency": "frequency", "position": "positions", "unit": "units", "channel_type": "types"}
    names |= {name: name for name in ("time", "coil_axes")}
    given: dict[str, Any] = {
        option: np.asarray(variables[name]) for name, option in names.items() if name in variables
    }
    if "band" in variables:
        bands, edges = (np.asarray(variables[name]) for name in ("band", "band_hz"))
        given["bands"] = dict(zip(bands.tolist(), edges, strict=True))
    return make_cells(np.asarray(variables["channel"]).tolist(), **given)


def group_cells(subjects: Sequence[Cells]) -> Cells:
    """The channels that anyone has, at their mean positions and the times of the most coarsely sampled."""
    first = subjects[0]
    if any(not np.array_equal(each.frequency, first.frequency) for each in subjects):  # type: ignore[arg-type]
        raise InputError("The subjects' data have different frequencies. Compute them all on one grid.")
    union = first
    for each in subjects[1:]:
        if len(new := np.flatnonzero(each.rows(union) < 0)):
            added = each.pick(new)
            joined: dict[str, Any] = {
                name: np.concatenate([getattr(union, name), getattr(added, name)]) for name in _PER_CHANNEL
            }
            union = replace(union, channels=union.channels + added.channels, **joined)
    rows = np.array([union.rows(each) for each in subjects])
    if len(subjects) > 1 and not ((rows >= 0).sum(axis=0) > 1).any():
        raise InputError(
            "The subjects have no channel in common. Give their channels the same names under "
            "preprocess, or analyse each cap on its own with data.subjects."
        )
    places = np.array(
        [np.c_[each.positions, each.coil_axes][own] for each, own in zip(subjects, rows, strict=True)]
    )
    places[rows < 0] = np.nan
    time = max(subjects, key=_sample_period).time
    margin = max(map(_sample_period, subjects)) / 2
    start, end = max(each.time[0] for each in subjects), min(each.time[-1] for each in subjects)
    if not len(time := time[(time >= start - margin) & (time <= end + margin)]):
        raise InputError("The subjects' epochs have no time in common. Cut them alike.")
    mean = np.ma.masked_invalid(places).mean(axis=0).filled(np.nan)
    return replace(union, time=time, positions=mean[:, :3], coil_axes=mean[:, 3:])


def _sample_period(cells: Cells) -> float:
    return float(np.ptp(cells.time)) / max(len(cells.time) - 1, 1)


def channel_rows(channels: Sequence[str], names: Sequence[str], key: str) -> list[int]:
    """Where `names` are among `channels`, whatever their case. `key` is the setting that gave them."""
    rows = {channel_key(name): row for row, name in enumerate(channels)}
    for name in names:
        if channel_key(name) not in rows:
            raise InputError(f"{key}: {name!r} is not in the data. {suggest(name, channels)}")
    return list(dict.fromkeys(rows[channel_key(name)] for name in names))


def band_steps(cells: Cells, band: str | tuple[float, float], key: str) -> np.ndarray:
    """Which frequencies a band's name or edges pick. `key` is the setting that gave it."""
    if cells.frequency is None:
        raise InputError(f"{key}: these data have no frequencies. Remove it, or add `power`.")
    if isinstance(band, str):
        if band not in cells.bands:
            remedy = suggest(band, cells.bands) if cells.bands else "Give its edges in Hz, such as [4, 8]."
            raise InputError(f"{key}: the data have no band {band!r}. {remedy}")
        return np.array(list(cells.bands)) == band
    if not (inside := (cells.frequency >= band[0] - 1e-9) & (cells.frequency <= band[1] + 1e-9)).any():
        known = ", ".join(f"{hz:.3g}" for hz in cells.frequency)
        raise InputError(f"{key}: none of the data's frequencies ({known} Hz) lies in it. Widen it.")
    return inside


def window_samples(time: np.ndarray, window_s: tuple[float, float], key: str) -> np.ndarray:
    """Which samples lie in a window, its ends included."""
    inside = (time >= window_s[0] - 1e-9) & (time <= window_s[1] + 1e-9)
    if not inside.any():
        raise InputError(
            f"{key}: no sample lies between {window_s[0]:g} and {window_s[1]:g} s. The epochs have "
            f"{len(time)} samples from {time[0]:.3g} to {time[-1]:.3g} s; give the window in seconds."
        )
    return inside
