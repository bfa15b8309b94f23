"""One subject's averages and GLM estimates, from a single pass over the epochs."""

import numpy as np
import xarray as xr

from pipeline.analysis.erp.design import ROLES, WeightedSums, all_contrasts, train_glm
from pipeline.analysis.erp.roles import assign_roles
from pipeline.analysis.erp.settings import Erp
from pipeline.core.epochs import Subject

BASELINE_SAMPLES = 16
"""At most this many samples of each baseline enter the noise covariance: neighbours add little."""


def fit_responses(subject: Subject, settings: Erp) -> xr.Dataset:
    """Average a subject's epochs, and fit the single-trial GLMs.

    Returns
    -------
    xarray.Dataset
        In the data's units, and NaN where the subject has no trials for it: `evoked` (condition, *cells),
        `beta` (role, train_length, *cells) and `estimate` (contrast, *cells), with the counts `n_trials`
        and `n_beta`. Cells without a frequency also give `noise_covariance` (channel, channel2).
    """
    trials, cells = subject.trials, subject.epochs.cells
    roles = assign_roles(trials, settings)
    by_train = train_glm(trials, roles, settings.longest_train)
    contrasts = all_contrasts(trials, by_train)
    members = np.array([trials.kept, roles.standard, roles.deviant])[:, trials.kept]
    n_trials = members.sum(axis=1)
    averages = members / np.where(n_trials > 0, n_trials, np.nan)[:, None]
    means = by_train.condition_means()

    sums = WeightedSums(np.vstack([averages, means, *(c.weights for c in contrasts)]), subject.epochs)
    noise = _BaselineCovariance(cells.time, len(cells.channels)) if cells.frequency is None else None
    for block in subject.epochs.epoch_blocks():
        sums.add(block)
        if noise:
            noise.add(block)
    evoked, beta, estimate = np.split(sums.total.astype(np.float32), [3, 3 + len(means)])
    covariance = {"noise_covariance": (("channel", "channel2"), noise.covariance())} if noise else {}
    return xr.Dataset(
        {
            "evoked": (("condition", *cells.dims), evoked),
            "n_trials": ("condition", n_trials),
            "beta": (("role", "train_length", *cells.dims), beta.reshape(2, -1, *cells.shape)),
            "n_beta": (("role", "train_length"), by_train.counts.reshape(2, -1)),
            "estimate": (("contrast", *cells.dims), estimate),
            **cells.describe(),
            **covariance,
        },
        {
            "condition": ["all", *ROLES],
            "role": ROLES,
            "train_length": np.arange(1, settings.longest_train + 1),
            "contrast": [contrast.name for contrast in contrasts],
            "effect": ("contrast", [contrast.effect for contrast in contrasts]),
            "axis": ["x", "y", "z"],
            **cells.coords(),
            **({"channel2": cells.channels} if noise else {}),
        },
        {"subject": subject.id, "design": roles.design},
    )


class _BaselineCovariance:
    """The channels' covariance over trials before the stimulus, or at any time if epochs start at it."""

    def __init__(self, time: np.ndarray, n_channels: int) -> None:
        n_before = int(np.sum(time < 0))
        stop = n_before if n_before > 1 else len(time)
        self._samples = np.arange(0, stop, -(-stop // BASELINE_SAMPLES))
        self._n_trials = 0
        self._sum = np.zeros((n_channels, len(self._samples)))
        self._products = np.zeros((n_channels, n_channels))

    def add(self, block: np.ndarray) -> None:
        baseline = block[:, :, self._samples].astype(float)
        by_channel = baseline.transpose(1, 0, 2).reshape(len(self._sum), -1)
        self._n_trials += len(block)
        self._sum += baseline.sum(axis=0)
        self._products += by_channel @ by_channel.T

    def covariance(self) -> np.ndarray:
        scatter = self._products - self._sum @ self._sum.T / self._n_trials
        return scatter / (max(self._n_trials - 1, 1) * len(self._samples))
