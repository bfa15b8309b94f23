"""How much of a subject's data could be used."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import xarray as xr

from pipeline.core.cells import cells_of
from pipeline.core.trials import Trials


class TrialCounts(NamedTuple):
    """One subject's trials."""

    n_presented: int
    n_runs: int
    n_kept: int
    kept_share: float
    """Of those that are not catch trials."""
    dropped: Counter[str]
    """By reason."""


def count_trials(trials: Trials) -> TrialCounts:
    given = trials.columns.get("reason", np.full(len(trials), ""))
    reasons = np.where(trials.is_catch, "catch", given)[~trials.kept]
    n_kept = int(trials.kept.sum())
    share = n_kept / max(int((~trials.is_catch).sum()), 1)
    return TrialCounts(len(trials), len(np.unique(trials.run)), n_kept, share, Counter(reasons.tolist()))


def of_one_type(quality: xr.Dataset, kind: str) -> xr.Dataset:
    """One type of sensor's part of a quality record, with `peak_to_peak` and `limit` in its own unit."""
    part = quality.isel(channel=cells_of(quality).types == kind)
    if "sensor_type" in part.dims:
        return part.sel(sensor_type=kind)
    return part.rename(peak_to_peak_uv="peak_to_peak", limit_uv="limit")


def by_type(quality: xr.Dataset) -> list[xr.Dataset]:
    """EEG first, if there is any."""
    kinds = sorted(dict.fromkeys(cells_of(quality).types.tolist()), key=lambda kind: kind != "eeg")
    return [of_one_type(quality, kind) for kind in kinds]
