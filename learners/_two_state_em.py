"""EM for the emissions of a two-state HMM, on many stretches of one sequence at once.

Each SIMD lane fits one stretch, and takes the next when it has converged. All lanes step through the same
events, and hold still outside their own stretch. Rescaling is by powers of two, which does not round, so a
fit is the same to the last bit whichever fits run beside it.
"""

import numpy as np
from numpy.typing import NDArray

from learners._compile import kernel
from learners._lanes import (
    LN2,
    WIDTH,
    Lanes,
    exponent,
    fma,
    if_less,
    lane_rows,
    load,
    log,
    spread,
    store,
    unit_scale,
)
from learners._threads import share_out

TOLERANCE = 1e-10
MAX_ITERATIONS = 20_000
_RESCALE_EVERY = 16
# Rows of the table that holds each lane's own values.
_FIRST, _END, _OBJECTIVE, _STATE_0, _STATE_1 = range(5)


def fit_stretches(
    codes: NDArray[np.int64],
    ends: NDArray[np.int64],
    *,
    memory: int,
    start: NDArray[np.float64],
    stay: float,
    pseudo_count: float,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Fit the last `memory` of `codes[:end]` for each of the ascending `ends`, from `start` (2, n_events).

    Iterates B[k, y] ∝ pseudo_count + Σ p(state k at s | stretch) over the s with event y, and stops after
    the M-step of the first iteration in which ln p(stretch | B) + pseudo_count Σ ln B gains under TOLERANCE.
    Returns the emissions (n_fits, 2, n_events) and the filtered last state (n_fits, 2).
    """
    emissions, states = np.empty((len(ends), *start.shape)), np.empty((len(ends), 2))

    def work(share: slice) -> None:
        # Longest first, so that lanes run idle only beside the cheapest fits.
        queue = np.arange(len(ends))[share][::-1].copy()
        tables = (lane_rows(n) for n in (5, start.size, start.size, 3 * len(codes)))
        _fit(codes, ends, queue, memory, start, (1 - stay) / stay, pseudo_count, emissions, states, *tables)

    share_out(work, len(ends), min_share=4 * WIDTH)
    return emissions, states


@kernel(forceinline=True)
def _within(step: int, first: Lanes, end: Lanes, inside: Lanes, outside: Lanes) -> Lanes:
    return if_less(step, first, outside, if_less(step, end, inside, outside))


@kernel()
def _iterate(
    codes: NDArray, low: int, high: int, odds: float, pseudo_count: float,
    lanes: NDArray, current: NDArray, updated: NDArray, forward: NDArray,
) -> None:  # fmt: skip
    """One EM step from `current` to `updated`; also the objective and last state under `current`."""
    first, end = load(lanes, _FIRST), load(lanes, _END)
    a0 = a1 = spread(0.5)
    halvings = spread(0.0)
    for s in range(low, high):
        y, row = 2 * codes[s], 3 * (s - low)
        # Transitions are divided by `stay`, which only shifts the objective by a constant.
        a0, a1 = (
            _within(s, first, end, fma(a1, odds, a0) * load(current, y), a0),
            _within(s, first, end, fma(a0, odds, a1) * load(current, y + 1), a1),
        )
        if s % _RESCALE_EVERY == 0:
            scale = unit_scale(a0 + a1)
            halvings += exponent(a0 + a1)
            a0, a1 = a0 * scale, a1 * scale
            store(forward, row + 2, scale)
        store(forward, row, a0)
        store(forward, row + 1, a1)
    likelihood = a0 + a1
    store(lanes, _STATE_0, a0 / likelihood)
    store(lanes, _STATE_1, a1 / likelihood)

    for y in range(len(updated)):
        store(updated, y, pseudo_count)
    b0 = b1 = 1.0 / likelihood  # makes forward * backward the smoothed state at every step
    for s in range(high - 1, low - 1, -1):
        y, row = 2 * codes[s], 3 * (s - low)
        n0, n1 = load(updated, y), load(updated, y + 1)
        store(updated, y, _within(s, first, end, fma(load(forward, row), b0, n0), n0))
        store(updated, y + 1, _within(s, first, end, fma(load(forward, row + 1), b1, n1), n1))
        if s % _RESCALE_EVERY == 0:
            b0, b1 = b0 * load(forward, row + 2), b1 * load(forward, row + 2)
        c0, c1 = b0 * load(current, y), b1 * load(current, y + 1)
        b0, b1 = _within(s, first, end, fma(c1, odds, c0), b0), _within(s, first, end, fma(c0, odds, c1), b1)

    total0 = total1 = spread(0.0)
    for y in range(0, len(updated), 2):
        total0, total1 = total0 + load(updated, y), total1 + load(updated, y + 1)
    total0, total1 = 1.0 / total0, 1.0 / total1
    for y in range(0, len(updated), 2):
        store(updated, y, load(updated, y) * total0)
        store(updated, y + 1, load(updated, y + 1) * total1)
        if pseudo_count:
            likelihood *= load(current, y) * load(current, y + 1)
        halvings += exponent(likelihood)
        likelihood *= unit_scale(likelihood)
    store(lanes, _OBJECTIVE, fma(halvings, LN2, log(likelihood)))


@kernel()
def _fit(
    codes: NDArray, ends: NDArray, queue: NDArray, memory: int, start: NDArray, odds: float,
    pseudo_count: float, emissions: NDArray, states: NDArray,
    lanes: NDArray, current: NDArray, updated: NDArray, forward: NDArray,
) -> None:  # fmt: skip
    """Keep the lanes supplied with fits from `queue` until all are done."""
    fits, iterations_left = np.empty(WIDTH, np.int64), np.empty(WIDTH, np.int64)
    objectives = np.empty(WIDTH)
    for lane in range(WIDTH):
        fits[lane] = -1
    n_started = 0
    while True:
        low, high = len(codes), 0
        for lane in range(WIDTH):
            if fits[lane] < 0 and n_started < len(queue):
                fits[lane], iterations_left[lane], objectives[lane] = (
                    queue[n_started],
                    MAX_ITERATIONS,
                    -np.inf,
                )
                n_started += 1
                lanes[_END, lane] = ends[fits[lane]]
                lanes[_FIRST, lane] = max(ends[fits[lane]] - memory, 0)
                for y in range(len(current)):
                    current[y, lane] = start[y % 2, y // 2]
            if fits[lane] >= 0:
                low, high = min(low, int(lanes[_FIRST, lane])), max(high, int(lanes[_END, lane]))
        if high == 0:
            return
        _iterate(codes, low, high, odds, pseudo_count, lanes, current, updated, forward)
        for lane in range(WIDTH):
            fit = fits[lane]
            if fit >= 0 and iterations_left[lane] == 0:  # this pass only filtered with the final emissions
                states[fit, 0], states[fit, 1] = lanes[_STATE_0, lane], lanes[_STATE_1, lane]
                for y in range(len(current)):
                    emissions[fit, y % 2, y // 2] = current[y, lane]
                fits[lane] = -1
            elif fit >= 0:
                converged = lanes[_OBJECTIVE, lane] - objectives[lane] < TOLERANCE
                iterations_left[lane] = 0 if converged else iterations_left[lane] - 1
                objectives[lane] = lanes[_OBJECTIVE, lane]
        current, updated = updated, current
