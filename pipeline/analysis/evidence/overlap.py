"""The neighbouring stimuli whose responses reach into an epoch."""

from functools import cached_property

import numpy as np

from pipeline.core.epochs import AT_ONSET
from pipeline.core.trials import Trials

RESPONSE_S = 1.0
"""How long the response to a stimulus lasts."""
RINGING_S = 0.6
"""How much further a high-pass filter spreads it, both ways. Its slower tails get `FILTER_TAILS_S`."""
FILTER_TAILS_S = (1.5, 5.0)
ASSUMED_INTERVAL_S = 0.25
"""Between stimuli, for epochs whose trial table has no onsets."""
USUAL_EPOCH_S = (-0.1, 0.6)
"""Assumed for one number a trial, which may be an amplitude from anywhere in an epoch."""
MOST_LAGS = 24
JITTER_STEP_S = 0.1
_RARE = 0.02

Lag = int | np.ndarray
"""A column (n_lags, 1) of them gives the result a first axis."""


class Overlap:
    """Which trials before (negative lags) and after each trial are near enough to matter.

    `span_s` is the stretch of time that the data depend on; None for one number a trial.
    """

    def __init__(self, trials: Trials, span_s: tuple[float, float] | None):
        self.trials, self.span_s = trials, span_s or USUAL_EPOCH_S
        self.is_timed = bool(np.isfinite(trials.onset).mean() > 0.5)
        self.is_assumed = not self.is_timed and span_s not in (None, AT_ONSET)
        self.onsets = ASSUMED_INTERVAL_S * trials.trial if self.is_assumed else trials.onset

    def shifted(self, values: np.ndarray, lag: Lag, *, missing: float = 0) -> np.ndarray:
        """Each trial's neighbour's row of `values`; `missing` where the run has no such trial."""
        rows = np.arange(len(values)) + lag
        inside = rows.clip(0, len(values) - 1)
        moved = values[inside].astype(float)
        moved[(rows != inside) | (self.trials.run[inside] != self.trials.run)] = missing
        return moved

    def delay(self, lag: Lag) -> np.ndarray:
        """Seconds from each trial to its neighbour; NaN where unknown."""
        # In a self-paced task, the time to the next stimulus is the reaction time itself.
        is_hidden = (lag > 0) & (self.span_s == AT_ONSET)
        return np.where(is_hidden, np.nan, self.shifted(self.onsets, lag, missing=np.nan) - self.onsets)

    def lags_within(self, earliest_s: float, latest_s: float) -> list[int]:
        """The lags, nearest first, at which stimuli come between these times more than rarely."""
        lags = []
        for direction, limit in ((-1, -earliest_s), (1, latest_s)):
            for lag in range(direction, direction * (MOST_LAGS + 1), direction):
                if np.mean(np.abs(self.delay(lag)) < limit) <= _RARE:
                    break
                lags.append(lag)
        return sorted(lags, key=abs)

    @cached_property
    def lags(self) -> list[int]:
        """Those whose response overlaps the epoch."""
        return self.lags_within(self.span_s[0] - RESPONSE_S, self.span_s[1])

    def of_neighbours(self, values: np.ndarray) -> np.ndarray:
        """`values` (n_trials, k) at each of `lags`, side by side."""
        return np.hstack([values[:, :0], *(self.shifted(values, lag) for lag in self.lags)])

    def covariates(self, presented: np.ndarray) -> np.ndarray:
        """What the neighbours' fixed responses can add, from (n_trials, n_stimuli) indicators.

        Which stimulus each was, and then, as far as the number of trials allows: its exact delay if that
        varies, how its response fades, and the filter's tails.
        """
        reach = self.span_s[0] - RESPONSE_S - RINGING_S, self.span_s[1] + RINGING_S
        near = list(dict.fromkeys([-1, *self.lags]))
        far = [lag for lag in self.lags_within(*reach) if lag not in near]
        columns = np.hstack([self.shifted(presented, lag) for lag in near])
        # The commonest stimulus is the reference; the drift of all alike is among the covariates already.
        others = np.delete(presented, presented.sum(axis=0).argmax(), axis=1)
        extras = [
            np.hstack([others[:, :0], *(self.shifted(others, lag) for lag in far)]),
            self._by_delay(presented),
            self.of_neighbours(self.fading(others)),
            self._tails(others),
        ]
        for extra in extras:
            if self.can_bear(columns.shape[1] + extra.shape[1]):
                columns = np.hstack([columns, extra])
        return columns

    def can_bear(self, n_columns: int) -> bool:
        return 5 * n_columns < self.trials.kept.sum()

    def fading(self, values: np.ndarray) -> np.ndarray:
        """`values` (n_trials, k) times a fast and a slow decline over the run."""
        trial = self.trials.trial[:, None]
        return np.hstack([values * np.exp(-trial / 15), values * np.log(trial)])

    def _by_delay(self, presented: np.ndarray) -> np.ndarray:
        """Each stimulus's response as a broken line in time (Smith and Kutas 2015), if intervals vary."""
        intervals = self.delay(-1)
        if not self.lags or np.ptp(np.nanpercentile(intervals, [5, 95])) < JITTER_STEP_S / 4:
            return presented[:, :0]
        knots = np.arange(self.span_s[0] - RESPONSE_S, self.span_s[1] + JITTER_STEP_S, JITTER_STEP_S)
        columns = np.zeros((len(presented), presented.shape[1], len(knots)))
        for lag in self.lags:
            near = np.fmax(1 - np.abs(self.delay(lag)[:, None] - knots) / JITTER_STEP_S, 0)
            columns += self.shifted(presented, lag)[:, :, None] * near[:, None]
        flat = columns.reshape(len(presented), -1)
        return flat[:, flat.any(axis=0)]

    def _tails(self, presented: np.ndarray) -> np.ndarray:
        columns = [presented[:, :0]]
        for direction in (-1, 1) if self.lags else ():
            distance = np.abs(self.delay(lags := direction * np.c_[1 : 2 * MOST_LAGS]))
            near = np.logical_and.accumulate((distance < 15).any(axis=1))
            sums = np.zeros((len(FILTER_TAILS_S), *presented.shape))
            for lag, seconds in zip(lags[near, 0], np.fmin(distance[near], np.inf), strict=True):
                weights = np.exp(-seconds / np.array(FILTER_TAILS_S)[:, None])  # 0 without a neighbour
                sums += weights[..., None] * np.roll(presented, -lag, axis=0)
            columns.extend(sums)
        return np.hstack(columns)
