"""Trial-by-trial fits of an HMM with more states or learned transitions, through hmmlearn."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from numpy.typing import NDArray

from learners.statistics import MEMORY

ITERATIONS = 5
RESTART_SHARE = 0.05
TRANSITION_PRIOR_EVENTS = 10


def refit_each_event(
    codes: NDArray[np.int64], *, start: NDArray[np.float64], transitions: NDArray[np.float64], learn: bool
) -> Iterator[tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64]]]:
    """After each event: the emissions, the filtered state and the state predicted for the next event.

    A fit from scratch takes hundreds of iterations, so each one goes on from the last for a few. A little of
    `start` is mixed back in, because EM never separates states that have become equal.
    """
    n_states, n_events = start.shape
    model = CategoricalHMM(
        n_states,
        n_features=n_events,
        emissionprob_prior=2.0,
        transmat_prior=1 + TRANSITION_PRIOR_EVENTS * transitions,
        params="te" if learn else "e",
        init_params="",
        n_iter=ITERATIONS,
        tol=-np.inf,
        implementation="scaling",
    )
    model.startprob_, model.transmat_, model.emissionprob_ = (
        np.full(n_states, 1 / n_states),
        transitions,
        start,
    )
    for end in range(1, len(codes) + 1):
        stretch = codes[max(end - MEMORY, 0) : end, None]
        model.emissionprob_ = (1 - RESTART_SHARE) * model.emissionprob_ + RESTART_SHARE * start
        with _quiet_hmmlearn():
            state = model.fit(stretch).predict_proba(stretch)[-1]  # only the last smoothed state is causal
        yield model.emissionprob_, state, state @ model.transmat_


@contextmanager
def _quiet_hmmlearn() -> Iterator[None]:
    """hmmlearn warns of few data and of a falling likelihood. With priors, both are in order."""
    logger = logging.getLogger("hmmlearn")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
