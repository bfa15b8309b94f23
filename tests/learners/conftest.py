import numpy as np
import pytest


@pytest.fixture(scope="session")
def expected(reference):
    return dict(np.load(reference / "learners.npz"))


@pytest.fixture(scope="session")
def stacked():
    """PS, BS and CS of a result as one array."""
    return lambda result: np.array([result.predictive, result.bayesian, result.confidence_corrected])


@pytest.fixture(scope="session")
def plain_events():
    """The table's shape, and each trial's (context, outcome), or None without a full context."""

    def recode(sequence, statistic, n_symbols):
        if statistic == "AP":
            return (1, 2), [(0, int(x == sequence[t - 1])) if t else None for t, x in enumerate(sequence)]
        order = 0 if statistic == "SP" else int(statistic[2:])
        return (n_symbols**order, n_symbols), [
            (int("".join(map(str, [0, *sequence[t - order : t]])), n_symbols), x) if t >= order else None
            for t, x in enumerate(sequence)
        ]

    return recode
