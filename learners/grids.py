"""The default grid of each learner's parameter."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def _read_only(values: ArrayLike) -> NDArray[np.float64]:
    grid = np.array(values, np.float64)
    grid.flags.writeable = False
    return grid


TAU_GRID = _read_only([0, *np.logspace(-4, 0, 100)])
HABITUATION_GRID = _read_only(2 ** np.linspace(1, 12, 23))
WINDOW_GRID = _read_only(np.round(2 ** np.linspace(1, 10, 19)))
HAZARD_GRID = _read_only(2 ** np.linspace(-10, -1, 19))
VOLATILITY_GRID = _read_only(np.linspace(-8, -2, 19))
RATE_GRID = _read_only(2 ** np.linspace(-10, -1, 19))
DEPRESSION_GRID = {
    "use": _read_only(np.repeat([0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9], 11)),
    "recovery": _read_only(np.tile(2 ** np.linspace(0.5, 5.5, 11), 7)),
}
# The values that Kolossa et al. (2013) fitted to P300 amplitudes.
SHORT_MEMORY = 1.82
FILTER_WEIGHTS = (0.83, 0.12, 0.05)
