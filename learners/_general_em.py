"""Trial-by-trial fits of an HMM with more states or learned transitions, through hmmlearn."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from hmmlearn.base import ConvergenceMonitor
from hmmlearn.hmm import CategoricalHMM
from numpy.typing import NDArray

from learners._two_state_em import MAX_ITERATIONS, TOLERANCE
from learners.statistics import MEMORY

TRANSITION_PRIOR_EVENTS = 10


class _PenalisedMonitor(ConvergenceMonitor):
    """Watches what EM with priors raises. hmmlearn's own stops when the bare likelihood falls."""

    def __init__(self, model: CategoricalHMM) -> None:
        super().__init__(TOLERANCE, MAX_ITERATIONS, verbose=False)
        self.model = model
        self.log_prior = self._log_prior()

    def _log_prior(self) -> float:
        transitions = (self.model.transmat_prior - 1) * np.log(self.model.transmat_)
        return np.log(self.model.emissionprob_).sum() + transitions.sum()

    def report(self, log_prob: float) -> None:
        # Called after the M-step, with the likelihood from before it.
        super().report(log_prob + self.log_prior)
        self.log_prior = self._log_prior()


def refit_each_event(
    codes: NDArray[np.int64], *, start: NDArray[np.float64], transitions: NDArray[np.float64], learn: bool
) -> Iterator[tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]]:
    """After each event: the emissions, the filtered state and the state predicted for the next event.

    Every fit begins at `start`. Going on from the last fit would be quicker, but stays in old optima and
    gives another learner than the two-state one, with which this one is to be compared.
    """
    n_states, n_events = start.shape
    model = CategoricalHMM(
        n_states,
        n_features=n_events,
        emissionprob_prior=2.0,
        transmat_prior=1 + TRANSITION_PRIOR_EVENTS * transitions,
        params="te" if learn else "e",
        init_params="",
        n_iter=MAX_ITERATIONS,
        implementation="scaling",
    )
    model.startprob_ = np.full(n_states, 1 / n_states)
    for end in range(1, len(codes) + 1):
        stretch = codes[max(end - MEMORY, 0) : end, None]
        model.emissionprob_, model.transmat_ = start.copy(), transitions.copy()
        model.monitor_ = _PenalisedMonitor(model)
        with _quiet_hmmlearn():
            state = model.fit(stretch).predict_proba(stretch)[-1]  # only the last smoothed state is causal
        yield model.emissionprob_, state, state @ model.transmat_


@contextmanager
def _quiet_hmmlearn() -> Iterator[None]:
    """hmmlearn warns when there are fewer events than parameters. With priors, that is in order."""
    logger = logging.getLogger("hmmlearn")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
