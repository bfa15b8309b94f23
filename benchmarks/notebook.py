"""`analyse` on simulated MNE epochs, beside MNE's regression and cluster test of a single regressor."""

from collections.abc import Iterator
from functools import partial

import mne
import numpy as np
import pandas as pd

import learners
from benchmarks.calibration.recordings import STIMULI, surprise
from benchmarks.timing import Row, best_time
from pipeline import analyse


def simulated(n_subjects: int, n_trials: int, n_channels: int, rate: int = 256) -> tuple[dict, dict]:
    """White noise, with predictive surprise of a tenth of its SD on the right at 150 to 200 ms."""
    montage, rng = mne.channels.make_standard_montage("biosemi64"), np.random.default_rng(0)
    info = mne.create_info(montage.ch_names[:: 64 // n_channels], rate, "eeg").set_montage(montage)
    time = np.arange(round(-0.1 * rate), np.ceil(0.6 * rate)) / rate
    pattern = np.outer([each["loc"][0] > 0.02 for each in info["chs"]], (time > 0.15) & (time < 0.2))
    epochs, trials = {}, {}
    for subject in range(n_subjects):
        sequence = learners.roving_sequence(n_trials, seed=rng).stimuli
        drive = surprise("TP1", "PS", 8)(sequence)
        values = rng.standard_normal((n_trials, *pattern.shape)) + 0.1 * drive[:, None, None] * pattern
        epochs[subject] = mne.EpochsArray(1e-5 * values, info, tmin=time[0], verbose="error")
        columns = {"stimulus": np.take(STIMULI, sequence), "onset": 0.75 * np.arange(n_trials), "PS": drive}
        trials[subject] = pd.DataFrame(columns)
    return epochs, trials


def with_mne(epochs: dict, trials: dict) -> None:
    mne.set_log_level("error")
    slopes = [
        mne.stats.linear_regression(own, np.c_[np.ones(len(own)), trials[name].PS], ["mean", "PS"])["PS"].beta
        for name, own in epochs.items()
    ]
    mne.stats.spatio_temporal_cluster_1samp_test(
        np.array([each.data.T for each in slopes]),
        n_permutations=1000,
        adjacency=mne.channels.find_ch_adjacency(slopes[0].info, "eeg")[0],
    )


def measure() -> Iterator[Row]:
    small = simulated(3, 200, 4)
    yield Row("analyse: 3 subjects x 200 trials x 4 channels", best_time(lambda: analyse(*small), repeats=2))
    for rate in (128, 256, 512):
        large = simulated(20, 1000, 64, rate)
        ours, theirs = (
            best_time(partial(work, *large), repeats=3, warm_up=False) for work in (analyse, with_mne)
        )
        case = f"analyse: 20 subjects x 1,000 trials x 64 channels, {rate} Hz, 28 models"
        yield Row(case, ours, "MNE, one regressor", theirs)
