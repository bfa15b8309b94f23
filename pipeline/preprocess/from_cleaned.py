"""Epochs that another pipeline has already cleaned."""

import mne
import numpy as np

from pipeline.preprocess.bad_channels import broken_channels, check_units
from pipeline.preprocess.channels import Channels
from pipeline.preprocess.continuous import reading
from pipeline.preprocess.cut import Cut, Plan, declared_bad
from pipeline.preprocess.gaps import FLAT, KINDS, MISSING
from pipeline.preprocess.scratch import blocks

_SAMPLE_EPOCHS = 100


def cut_cleaned(epochs: mne.BaseEpochs, channels: Channels, wanted: dict[int, int], plan: Plan) -> Cut:
    """Copy the epoch of each `wanted` row as it is."""
    leads, indices = channels.of_type("eeg"), np.array(list(wanted.values()), int)
    values = plan.scratch.empty(len(indices), len(leads), len(epochs.times))
    gaps = np.zeros((len(indices), len(leads)), np.int8)
    for block in blocks(values.shape):
        with reading(channels.source):
            part = epochs.get_data(channels.rows(leads), item=indices[block]) * plan.scale
        whole = np.isfinite(part).all(axis=2)
        values[block] = part = np.where(whole[..., None], part, 0)
        gaps[block] = np.where(whole, FLAT * (np.ptp(part, axis=2) == 0), MISSING)
    bad = {leads[row]: fault for row, fault in broken_channels(gaps.T).items()} if len(gaps) else {}
    bad |= declared_bad(channels, leads, plan.settings)
    good = np.array([name not in bad for name in leads])
    kinds, rows = gaps[:, good].max(axis=1, initial=0), np.array(list(wanted), int)
    for place, index in enumerate(np.flatnonzero(kinds == 0)):
        if place != index:
            values[place] = values[index]
    check_units(values[: min(_SAMPLE_EPOCHS, int((kinds == 0).sum()))][:, good], channels.source)
    lost = {int(row): f"no signal ({KINDS[kind]})" for row, kind in zip(rows, kinds, strict=True) if kind}
    return Cut(leads, bad, rows[kinds == 0], values, lost, cleaned=True)
