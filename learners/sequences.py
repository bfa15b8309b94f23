"""Stimulus sequences: the roving and oddball paradigms, and look-alikes of given runs."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from learners._checks import as_symbols, check_integer, check_number
from learners.statistics import MAX_ORDER, MAX_SYMBOLS, tuple_codes

Integers = NDArray[np.int64]
Seed = ArrayLike | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator | None

_CATCH = 2
_REGIME_SWITCH = 0.01
# p(low | regime, previous stimulus, the one before it): Table 1 of Gijsen et al. (2021).
_LOW_PROBABILITY = (((0.65, 0.85), (0.15, 0.35)), ((0.3, 0.75), (0.25, 0.7)))
_MIN_LOOP_SHARE = 0.1


class RovingSequence(NamedTuple):
    """One run, each (n_trials,)."""

    stimuli: Integers  # 0 low, 1 high, 2 catch
    regime: Integers  # 0 slow switching, 1 fast switching


def roving_sequence(n_trials: int, *, catch_probability: float = 0.02, seed: Seed) -> RovingSequence:
    """A run of the roving paradigm of Gijsen et al. (2021). The stimulus history skips catch trials."""
    check_integer("n_trials", n_trials, 0)
    check_number("catch_probability", catch_probability, 0, 1)
    rng = _generator(seed)
    first_regime, previous, before = rng.integers(2, size=3).tolist()
    regime = (first_regime + np.cumsum(rng.random(n_trials) < _REGIME_SWITCH)) % 2
    stimuli = np.full(n_trials, _CATCH)
    trials = np.flatnonzero(rng.random(n_trials) >= catch_probability)
    for trial, draw in zip(trials.tolist(), rng.random(len(trials)).tolist(), strict=True):
        previous, before = int(draw >= _LOW_PROBABILITY[regime[trial]][previous][before]), previous
        stimuli[trial] = previous
    return RovingSequence(stimuli, regime)


def oddball_sequence(
    n_trials: int, *, deviant_probability: float = 0.2, min_standards: int = 0, seed: Seed
) -> Integers:
    """(n_trials,) of 0 (standard) and 1 (deviant), with at least `min_standards` before each deviant.

    `deviant_probability` is the long-run share of deviants, with or without the spacing rule.
    """
    check_integer("n_trials", n_trials, 0)
    check_integer("min_standards", min_standards, 0)
    highest = 1 / (min_standards + 1)
    check_number(f"deviant_probability (with min_standards={min_standards})", deviant_probability, 0, highest)
    stimuli = np.zeros(n_trials, np.int64)
    if deviant_probability > 0:
        once_allowed = min(deviant_probability / (1 - min_standards * deviant_probability), 1)
        waits = _generator(seed).geometric(once_allowed, n_trials)
        deviants = np.cumsum(waits + float(min_standards)) - 1
        stimuli[deviants[deviants < n_trials].astype(np.int64)] = 1
    return stimuli


def markov_sequences(
    sequences: Iterable[ArrayLike], *, order: int, n_symbols: int, lengths: Iterable[int], seed: Seed
) -> list[Integers]:
    """One sequence for each of `lengths`, from the Markov chain of this order fitted to the given runs.

    Each opens like one of the runs, and every stretch of `order` + 1 symbols in it occurs in the runs.
    """
    check_integer("order", order, 0, MAX_ORDER)
    check_integer("n_symbols", n_symbols, 2, MAX_SYMBOLS)
    runs, lengths = [as_symbols(run, n_symbols) for run in sequences], list(lengths)
    for length in lengths:
        check_integer("each of lengths", length, 0)
    openings, moves = _fit_chain([run for run in runs if len(run) > order], int(order), int(n_symbols))
    rng = _generator(seed)
    if not openings:  # no context ever recurs, so the chain can only retrace the runs
        return [_retrace(runs, length, order, rng) for length in lengths]
    drawn = []
    for length in lengths:
        opening, context = openings[rng.integers(len(openings))]
        symbols = opening.tolist()
        for draw in rng.random(max(length - order, 0)).tolist():
            symbol, context = moves[context][int(draw * len(moves[context]))]
            symbols.append(symbol)
        drawn.append(np.array(symbols[:length], np.int64))
    return drawn


def _generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng(seed)  # type: ignore[arg-type]


def _fit_chain(
    runs: list[Integers], order: int, n_symbols: int
) -> tuple[list[tuple[Integers, int]], list[list[tuple[int, int]]]]:
    """The runs' openings (symbols, context), and each context's observed moves (symbol, next context)."""
    if not runs:
        return [], []
    visits = [tuple_codes(run, order, n_symbols) for run in runs]
    contexts = np.unique(np.concatenate(visits))
    paths = [np.searchsorted(contexts, visit) for visit in visits]
    viable = _viable_contexts(paths, len(contexts))
    moves: list[list[tuple[int, int]]] = [[] for _ in contexts]
    for run, path in zip(runs, paths, strict=True):
        for source, symbol, target in zip(
            path.tolist(), run[order:].tolist(), path[1:].tolist(), strict=False
        ):
            if viable[target]:
                moves[source].append((symbol, target))
    return [(run[:order], path[0]) for run, path in zip(runs, paths, strict=True) if viable[path[0]]], moves


def _viable_contexts(paths: list[Integers], n_contexts: int) -> NDArray[np.bool_]:
    """Which contexts lead to a main loop of the chain.

    A run's last few trials can form a dead end, or a small loop that is never left only because the run ends.
    """
    from scipy.sparse import csgraph, csr_array

    sources, targets = np.concatenate([p[:-1] for p in paths]), np.concatenate([p[1:] for p in paths])
    backwards = csr_array((np.ones(len(sources)), (targets, sources)), shape=(n_contexts, n_contexts))
    n_loops, loop = csgraph.connected_components(backwards, connection="strong")
    shares = np.zeros(n_loops)  # the largest share of any run's moves that stay within each loop
    for path in paths:
        staying = loop[path[1:]][loop[path[1:]] == loop[path[:-1]]]
        shares = np.maximum(shares, np.bincount(staying, minlength=n_loops) / (len(path) - 1))
    main = np.flatnonzero(((shares > 0) & (shares >= min(_MIN_LOOP_SHARE, shares.max())))[loop])
    return np.isfinite(csgraph.dijkstra(backwards, indices=main, min_only=True))


def _retrace(runs: list[Integers], length: int, order: int, rng: np.random.Generator) -> Integers:
    long_enough = [run for run in runs if len(run) >= length]
    if not long_enough:
        raise ValueError(
            f"the runs are too short for a chain of order {order} to yield {length} trials; "
            "give longer runs or a lower order"
        )
    return long_enough[rng.integers(len(long_enough))][:length].copy()
