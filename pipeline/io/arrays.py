"""Subjects from what a notebook holds: MNE's epochs or labelled arrays, and DataFrames of trials."""

from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from pipeline.core.cells import DECIBELS, Cells, channel_key, make_cells
from pipeline.core.epochs import Epochs, Subject
from pipeline.core.errors import InputError
from pipeline.core.trials import Alphabet, Trials, trials_from_frame
from pipeline.preprocess.sensor_types import MEG, SENSOR_TYPES, measured_as

BRAIN_TYPES = (*SENSOR_TYPES, "ecog", "seeg", "dbs")
"""MNE's channel types that get our units. Others are analysed only in their absence, and as they are."""
DIMS = ("epoch", "channel", "frequency", "time")
SHORTEST_INTERVAL_S = 0.05
VALUES_AT_ONCE = 2**17


class _Converted:
    """Some epochs and channels of a user's data, as float32 in our units, read only when sliced."""

    def __init__(self, read: Callable[[np.ndarray, np.ndarray], np.ndarray], rows: np.ndarray, cells: Cells):
        self.read, self.rows, self.shape = read, rows, (len(rows), *cells.shape)

    def __getitem__(self, index: Any) -> np.ndarray:
        epochs, channels = index if isinstance(index, tuple) else (index, slice(None))
        return self.read(self.rows[epochs], np.arange(self.shape[1])[channels])


def as_subject(name: str, data: Any, frame: pd.DataFrame, alphabet: Alphabet) -> Subject:
    """Join one subject's data to their trial table, changing neither.

    Catch trials, and epochs that hold nothing but NaN, are dropped from both.
    """
    if isinstance(data, xr.DataArray):
        (read, cells), n_epochs, rows = _from_array(name, data), data.sizes["epoch"], None
    elif hasattr(data, "selection") and hasattr(data, "info"):
        if not getattr(data, "preload", True):
            data = data.copy().drop_bad(verbose="error")
        (read, cells), n_epochs = _from_mne(name, data), len(data.selection)
        rows = None if _has_column(frame, "kept") else _selected_rows(name, data, len(frame))
    else:
        raise InputError(
            f"data[{name!r}] is a {type(data).__name__}. Give mne.Epochs, an EpochsTFR, or an "
            "xarray.DataArray with the dimension 'epoch', such as "
            "DataArray(values, dims=('epoch', 'channel', 'time'))."
        )
    kept = np.ones(len(frame), bool) if n_epochs == len(frame) else None
    trials = trials_from_frame(
        frame, alphabet, subject=name, kept=kept if rows is None else np.isin(range(len(frame)), rows)
    )
    if trials.kept.sum() != n_epochs:
        raise InputError(
            f"Subject {name} has {n_epochs} epochs, but their trial table keeps {trials.kept.sum()} of its "
            f"{len(trials)} rows. Give it a row for each presented stimulus, and a column 'kept' that is "
            "true for those with an epoch."
        )
    order = np.arange(n_epochs) if rows is None else np.argsort(rows)
    if not isinstance(data, xr.DataArray) and not _has_column(frame, "onset"):
        trials = _with_onsets(trials, data, order)
    is_catch = trials.is_catch[trials.kept]
    trials, order = _dropping(trials, is_catch, "catch"), order[~is_catch]
    blank = _blank_epochs(name, Epochs(_Converted(read, order, cells), cells), trials)
    trials, order = _dropping(trials, blank, "no value"), order[~blank]
    return Subject(trials, Epochs(_Converted(read, order, cells), cells))


def _dropping(trials: Trials, dropped: np.ndarray, why: str) -> Trials:
    """Without the epochs of a mask over the kept trials."""
    if dropped.all():
        raise InputError(
            f"Subject {trials.subject} has no epoch to analyse. Leave the subject out of `data`."
        )
    reason = trials.columns["reason"].astype(object)
    reason[np.flatnonzero(trials.kept)[dropped]] = why
    return replace(trials, columns={**trials.columns, "reason": reason.astype(str)}).keeping(reason == "")


def _has_column(frame: pd.DataFrame, name: str) -> bool:
    return name in (str(column).strip().lower() for column in frame.columns)


def _as_slice(index: np.ndarray) -> slice | np.ndarray:
    """If it is a plain run, so that it picks without a copy."""
    return slice(index[0], index[-1] + 1) if len(index) and (np.diff(index) == 1).all() else index


def _picked(values: np.ndarray, rows: np.ndarray, channels: np.ndarray) -> np.ndarray:
    return values[_as_slice(rows)][:, _as_slice(channels)]


def _from_array(name: str, array: xr.DataArray) -> tuple[Callable[..., np.ndarray], Cells]:
    if "epoch" not in array.dims or not set(array.dims) <= set(DIMS):
        raise InputError(
            f"data[{name!r}] has the dimensions {array.dims}. It needs 'epoch', and may have 'channel', "
            "'frequency' and 'time'; rename them with DataArray.rename."
        )
    for dim, unit in {"time": "seconds", "frequency": "Hz"}.items():
        if dim in array.dims:
            if dim not in array.coords or array[dim].dtype.kind not in "iuf":
                raise InputError(f"data[{name!r}] needs a coordinate {dim!r} of numbers, in {unit}.")
            array = array if array.indexes[dim].is_monotonic_increasing else array.sortby(dim)
    if "time" in array.dims and np.ptp(array["time"].values) > 60:
        raise InputError(
            f"data[{name!r}]: the epochs run to {array['time'].values[-1]:g}. Give time in seconds."
        )
    is_sensors = "channel" in array.dims
    placeholders = {"channel": [array.name or "value"], "time": [0.0]}
    array = array.expand_dims({dim: labels for dim, labels in placeholders.items() if dim not in array.dims})
    array = array.transpose(*DIMS, missing_dims="ignore")
    values, names = array.values, [str(label) for label in array["channel"].values]
    if values.dtype.kind not in "biuf":
        raise InputError(f"data[{name!r}] holds {values.dtype}, and needs real numbers.")
    if len(set(map(str.casefold, names))) < len(names):
        raise InputError(f"data[{name!r}] has two channels of one name. Rename one.")
    # A channel that is NaN throughout is one that this subject lacks.
    absent = [
        row
        for row in np.flatnonzero(np.isnan(values[0].reshape(len(names), -1)[:, 0]))
        if np.isnan(values[:, row]).all()
    ]
    held = np.setdiff1d(np.arange(len(names)), absent) if len(absent) < len(names) else np.arange(len(names))
    cells = make_cells(
        [names[row] for row in held],
        array["time"].values,
        frequency=array["frequency"].values if "frequency" in array.dims else None,
        units=str(array.attrs.get("units", "a.u.")),
        types="eeg" if is_sensors and "time" in array.dims and array.sizes["time"] > 1 else "misc",
    )
    return lambda rows, channels: np.asarray(_picked(values, rows, held[channels]), np.float32), _placed(
        cells
    )


def _from_mne(name: str, epochs: Any) -> tuple[Callable[..., np.ndarray], Cells]:
    import mne

    from pipeline.preprocess.meg import coil_axes

    info, types = epochs.info, np.array(epochs.info.get_channel_types())
    good = ~np.isin(info.ch_names, info["bads"])
    picks = np.flatnonzero(good & np.isin(types, BRAIN_TYPES))
    picks = picks if len(picks) else np.flatnonzero(good & (types != "stim"))
    if not len(picks):
        raise InputError(f"Subject {name} has no channel that is not marked bad.")
    units = [measured_as(kind).unit if kind in BRAIN_TYPES else "a.u." for kind in types[picks]]
    factors = [measured_as(kind).per_si_unit if kind in BRAIN_TYPES else 1 for kind in types[picks]]
    positions = np.array([info["chs"][pick]["loc"][:3] for pick in picks])
    positions[~positions.any(axis=1)] = np.nan
    if (in_helmet := np.isin(types[picks], MEG)).any():
        positions[in_helmet] = mne.transforms.apply_trans(
            info["dev_head_t"] or np.eye(4), positions[in_helmet]
        )
    cells = make_cells(
        [info.ch_names[pick] for pick in picks],
        epochs.times,
        positions=positions,
        units=units,
        types=types[picks],
        coil_axes=coil_axes(info)[picks],
    )
    scale = np.array(factors)[:, None]

    def amplitudes(rows: np.ndarray, channels: np.ndarray) -> np.ndarray:
        if epochs.preload:
            held, columns = epochs.get_data(copy=False), _as_slice(picks[channels])
        else:
            held, columns = epochs.get_data(picks[channels], item=rows, verbose="error"), slice(None)
            rows = np.arange(len(rows))
        values = np.empty((len(rows), len(channels), len(cells.time)), np.float32)
        factor = np.repeat(scale[channels], len(cells.time), axis=1).astype(np.float32)
        # A few consecutive epochs at a time need no copy, and stay in the cache.
        starts = np.diff(rows, prepend=-2) != 1
        starts[:: 1 + VALUES_AT_ONCE // factor.size] = True
        for start, stop in pairwise([*np.flatnonzero(starts), len(rows)]):
            some = values[start:stop]
            np.copyto(some, held[rows[start] : rows[start] + len(some), columns])
            some *= factor
        return values

    if not hasattr(epochs, "freqs"):
        return amplitudes, _placed(cells)
    if epochs.data.ndim != 4 or "phase" in epochs._data_type.lower():
        raise InputError(f"Subject {name}: give power, with compute_tfr(output='power', average=False).")
    is_plain_power = np.iscomplexobj(epochs.data) or (epochs.baseline is None and np.nanmin(epochs.data) >= 0)
    rising = np.argsort(epochs.freqs)

    def power(rows: np.ndarray, channels: np.ndarray) -> np.ndarray:
        values = _picked(epochs.data, rows, picks[channels])[:, :, rising]
        if not is_plain_power:
            return values.astype(np.float32)
        values = np.abs(values) ** 2 if np.iscomplexobj(values) else values
        return 10 * np.log10(np.maximum(values * scale[channels, None] ** 2, 1e-30), dtype=np.float32)

    unit = np.full(len(picks), DECIBELS if is_plain_power else "a.u.")
    return power, replace(_placed(cells), frequency=np.asarray(epochs.freqs, float)[rising], units=unit)


def _placed(cells: Cells) -> Cells:
    """EEG without any positions takes the standard ones of its names."""
    eeg = cells.types == "eeg"
    if eeg.sum() < 2 or np.isfinite(cells.positions[eeg]).any():
        return cells
    from pipeline.analysis.sources.head import standard_sites

    sites = {channel_key(name): site for name, site in standard_sites().items()}
    found = np.array([sites.get(channel_key(name), np.full(3, np.nan)) for name in cells.channels])
    return replace(cells, positions=np.where(eeg[:, None], found, cells.positions))


def _selected_rows(name: str, epochs: Any, n_rows: int) -> np.ndarray:
    """Each epoch's row of the table. MNE counts among all events, also those that were no stimuli."""
    log, selection = epochs.drop_log, np.asarray(epochs.selection)
    stimuli = np.flatnonzero([entry != ("IGNORED",) for entry in log])
    if len(log) == n_rows:
        return selection
    if len(stimuli) == n_rows:
        return np.searchsorted(stimuli, selection)
    raise InputError(
        f"Subject {name}: the epochs were cut at {len(stimuli)} events and keep {len(selection)}, but the "
        f"trial table has {n_rows} rows. Learners must see every presented stimulus, so give a row for each, "
        "dropped ones too; a column 'kept' can say which have an epoch."
    )


def _with_onsets(trials: Trials, epochs: Any, order: np.ndarray) -> Trials:
    """From the epochs' events, if those look like times. Dropped trials lie evenly between the rest."""
    # Events keep counting in the recording's samples after decimation; that rate has no public name.
    rate = getattr(epochs, "_raw_sfreq", None)
    if rate is None or len(order) < 2:
        return trials
    rows, seconds, onsets = (
        np.flatnonzero(trials.kept),
        epochs.events[order, 0] / rate,
        np.full(len(trials), np.nan),
    )
    if np.median(np.diff(seconds)) < SHORTEST_INTERVAL_S:
        return trials
    for run in np.unique(trials.run[rows]):
        own, every = trials.run[rows] == run, np.flatnonzero(trials.run == run)
        if (np.diff(seconds[own]) <= 0).any():
            return trials
        onsets[every] = np.interp(every, rows[own], seconds[own], left=np.nan, right=np.nan)
    return replace(
        trials, columns={**trials.columns, "onset": np.where(np.isnan(onsets), "", onsets.astype(str))}
    )


def _blank_epochs(name: str, epochs: Epochs, trials: Trials) -> np.ndarray:
    """Which epochs are NaN throughout. Any other gap is refused."""
    blank: list[np.ndarray] = []
    for block in epochs.epoch_blocks():
        flat = block.reshape(len(block), -1)
        for row in np.flatnonzero(~np.isfinite(np.einsum("tk->t", flat))):
            if not np.isnan(flat[row]).all():
                channel = epochs.cells.channels[np.argwhere(~np.isfinite(block[row]))[0, 0]]
                trial = np.flatnonzero(trials.kept)[sum(map(len, blank)) + row]
                raise InputError(
                    f"{trials.place(trial)}: the epoch has a missing or infinite value at {channel}. Drop "
                    "the epoch, or the channel."
                )
        blank.append(np.isnan(flat[:, 0]))
    return np.concatenate([np.empty(0, bool), *blank])
