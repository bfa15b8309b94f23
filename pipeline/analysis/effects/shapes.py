"""The time courses that the search expects, and the cosine waves in which it describes them."""

from itertools import product
from typing import NamedTuple

import numpy as np

from pipeline.core.cells import Cells

NARROWEST_S, HIGHEST_HZ = 0.012, 45
NARROWEST_POWER_S, HIGHEST_POWER_HZ = 0.048, 10
"""Power changes more slowly than the signal."""
BAND_WIDTHS = (0.4, 1.2, 3.6)
"""In steps of the frequency axis."""
FINE_STEP = 0.15
"""As a share of the frequency. Wavelets are broader, so on a finer grid no effect is at one frequency."""
FEW_SAMPLES = 8


class Bump(NamedTuple):
    """A Gaussian over time, and over the steps of the frequency axis if there is one."""

    time: float
    width: float
    band: float = 0
    band_width: float = 1


def cosines(n_samples: int, n_waves: int) -> np.ndarray:
    """(sample, wave): the start of the orthonormal DCT-II basis."""
    waves = np.cos(np.pi * (np.arange(n_samples)[:, None] + 0.5) * np.arange(n_waves) / n_samples)
    return waves / np.linalg.norm(waves, axis=0)


class Waves:
    """Cosines over a subject's frequencies and times, in which ongoing EEG is nearly uncorrelated."""

    def __init__(self, cells: Cells):
        self.time, n = cells.time, len(cells.time)
        highest = HIGHEST_HZ if cells.frequency is None else HIGHEST_POWER_HZ
        self.over_time = cosines(n, min(n, max(FEW_SAMPLES, int(2 * highest * np.ptp(self.time)) + 1)))
        if cells.frequency is None and n >= FEW_SAMPLES and self.time[0] < 0:
            # Without the constant, it does not matter what the baseline held or whether it was subtracted.
            self.over_time = self.over_time[:, 1:]
        n_bands = 1 if cells.frequency is None else len(cells.frequency)
        self.over_bands = cosines(n_bands, n_bands)
        self.shape = n_bands, self.over_time.shape[1]

    def of_data(self, values: np.ndarray) -> np.ndarray:
        """(trial, wave, channel) from (trial, channel, [frequency,] time)."""
        over_time = self.over_time.astype(values.dtype)
        if self.shape[0] == 1:
            return over_time.T @ values.reshape(*values.shape[:2], -1).swapaxes(1, 2)
        waves = (values.reshape(-1, len(self.time)) @ over_time).reshape(*values.shape[:2], *self.shape)
        waves = self.over_bands.T.astype(values.dtype) @ waves
        return waves.reshape(*values.shape[:2], -1).swapaxes(1, 2)

    def to_cells(self, weights: np.ndarray) -> np.ndarray:
        """(channel, frequency, time) from (channel, wave)."""
        return self.over_bands @ weights.reshape(-1, *self.shape) @ self.over_time.T

    def of_bumps(self, bumps: list[Bump], orders: tuple[int, int] = (0, 0)) -> np.ndarray:
        """(bump, wave), each Gaussian times these powers of its distances from the centre."""
        time, width, band, band_width = np.transpose(bumps)[..., None]
        when, where = (self.time - time) / width, (np.arange(self.shape[0]) - band) / band_width
        over_time = when ** orders[0] * np.exp(-(when**2) / 2) @ self.over_time
        over_bands = where ** orders[1] * np.exp(-(where**2) / 2) @ self.over_bands
        return (over_bands[:, :, None] * over_time[:, None]).reshape(len(bumps), -1)

    def around(self, bumps: list[Bump]) -> np.ndarray:
        """(wave, k): orthonormal columns that span these bumps, shifted, stretched or skewed a little."""
        if not bumps:
            return np.empty((np.prod(self.shape), 0))
        orders = product(range(4), [0]) if self.shape[0] == 1 else product(range(3), range(3))
        shapes = np.vstack([self.of_bumps(bumps, order) for order in orders if sum(order) < 4])
        lengths = np.linalg.norm(shapes, axis=1)
        shapes = shapes[lengths > 1e-6] / lengths[lengths > 1e-6, None]
        vectors, sizes, _ = np.linalg.svd(shapes.T, full_matrices=False)
        return vectors[:, sizes > 0.02]


def search_bumps(cells: Cells) -> list[Bump]:
    """Widths an octave apart, and each at centres one width apart."""
    time, n_bands = cells.time, 1 if cells.frequency is None else len(cells.frequency)
    narrowest = _narrowest(cells)
    widths = narrowest * 2.0 ** np.arange(int(np.log2(max(np.ptp(time) / 5 / narrowest, 1))) + 1)
    over_time = [(centre, width) for width in widths for centre in _spread(time[0], time[-1], width)]
    hz = np.ones(1) if cells.frequency is None else cells.frequency
    is_fine = n_bands >= FEW_SAMPLES and np.median(np.diff(hz) / hz[1:]) < FINE_STEP
    band_widths = BAND_WIDTHS[1:] if is_fine else BAND_WIDTHS
    over_bands = [
        (centre, width)
        for width in band_widths
        if width == band_widths[0] or width < n_bands / 2
        for centre in _spread(0, n_bands - 1, max(1, 1.3 * width))
    ]
    return [Bump(*when, *where) for when in over_time for where in over_bands]


def bumps_near(bump: Bump, cells: Cells) -> list[Bump]:
    """A finer grid round one bump, which comes first."""
    is_power = cells.frequency is not None
    shifts, stretches = (
        ((0, -0.4, 0.4), (1, 0.7, 1.4)) if is_power else ((0, -0.3, 0.3, -0.6, 0.6), (1, 0.7, 1.4))
    )
    last_band = 0 if cells.frequency is None else len(cells.frequency) - 1
    near = [
        Bump(
            float(np.clip(bump.time + shift * bump.width, *cells.time[[0, -1]])),
            max(bump.width * stretch, 0.7 * _narrowest(cells)),
            float(np.clip(bump.band + band_shift * bump.band_width, 0, last_band)),
            max(bump.band_width * band_stretch, BAND_WIDTHS[0]),
        )
        for shift, stretch in product(shifts, stretches)
        for band_shift, band_stretch in (product(shifts, stretches) if is_power else [(0, 1)])
    ]
    return list(dict.fromkeys(near))


def _narrowest(cells: Cells) -> float:
    period = np.ptp(cells.time) / max(len(cells.time) - 1, 1)
    return max(NARROWEST_S if cells.frequency is None else NARROWEST_POWER_S, 0.6 * period)


def _spread(first: float, last: float, step: float) -> np.ndarray:
    return np.linspace(first, last, round((last - first) / step) + 1)
