"""Reference and interpolation, as one matrix for each recording."""

from collections.abc import Sequence
from typing import NamedTuple

import mne
import numpy as np

from pipeline.preprocess.cut import Cut
from pipeline.preprocess.positions import Cap
from pipeline.preprocess.settings import DENSE_CAP, Preprocess

_FEWEST_TO_INTERPOLATE = 10


class Mixing(NamedTuple):
    """How one recording's leads become the subject's channels."""

    matrix: np.ndarray
    """(channel, lead)"""
    measured: np.ndarray
    """(channel,): False where it is interpolated."""


class Layout(NamedTuple):
    """The channels that a subject's epochs have, and how each recording gives them."""

    cap: Cap
    reference: str
    mixings: list[Mixing | str]
    """For each recording; or the reason why it cannot give them."""


def plan_layout(cuts: Sequence[Cut], cap: Cap, settings: Preprocess) -> Layout:
    """Bad channels are interpolated where enough good ones surround them.

    Elsewhere no signal is made up: a channel that is lost for most of the trials is left out, and otherwise
    the recordings that lack it are.
    """
    good = np.array([[name in cut.leads and name not in cut.bad for name in cap.names] for cut in cuts])
    enough = (good & cap.placed).sum(axis=1, keepdims=True) >= _FEWEST_TO_INTERPOLATE
    available = good | (enough & cap.placed)
    usable = (~good).mean(axis=1) <= settings.exclude.max_bad_channel_fraction
    n_trials = np.array([len(cut.rows) for cut in cuts]) * usable
    kept = n_trials @ available >= n_trials.sum() / 2
    reference = settings.reference
    if reference == "auto":
        reference = "average" if len(cap.names) >= DENSE_CAP else "none"

    def mixing(index: int, cut: Cut) -> Mixing | str:
        if not usable[index] or not (good[index] & kept).any():
            return "too many bad channels"
        if not available[index, kept].all():
            return "bad channel that cannot be interpolated"
        sources = [name for name, is_good in zip(cap.names, good[index], strict=True) if is_good]
        matrix = np.zeros((len(cap.names), len(cut.leads)))
        matrix[:, [cut.leads.index(name) for name in sources]] = _interpolation(
            cap, good[index], available[index]
        )
        if reference != "none" and not cut.cleaned:
            shared = [name for name in sources if kept[cap.names.index(name)]]
            leads = (
                shared if reference == "average" else [name for name in cut.reference if name not in cut.bad]
            )
            if not leads:
                return "bad reference channel"
            matrix[:, [cut.leads.index(name) for name in leads]] -= 1 / len(leads)
        return Mixing(matrix[kept], good[index, kept])

    names = [name for name, is_kept in zip(cap.names, kept, strict=True) if is_kept]
    described = ", ".join(reference) if isinstance(reference, list) else reference
    return Layout(
        Cap(names, cap.positions[kept], cap.origin),
        "as recorded" if reference == "none" or all(cut.cleaned for cut in cuts) else described,
        [mixing(index, cut) for index, cut in enumerate(cuts)],
    )


def _interpolation(cap: Cap, good: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """(channel, good channel): MNE's spherical splines, found by interpolating the identity."""
    matrix = np.eye(len(good))[:, good]
    if (wanted & ~good).any():
        placed = np.flatnonzero(cap.placed)
        names = [str(row) for row in placed]
        info = mne.create_info(names, 1.0, "eeg")
        sites = dict(zip(names, cap.positions[placed], strict=True))
        info.set_montage(mne.channels.make_dig_montage(sites, coord_frame="head"))
        info["bads"] = [str(row) for row in placed if not good[row]]
        matrix[placed] = mne.EvokedArray(matrix[placed], info).interpolate_bads().data
    return matrix
