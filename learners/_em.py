"""EM for an HMM, on many stretches of one sequence at once.

Each SIMD lane fits one stretch, and takes the next when it has converged. All lanes step through the same
events, and hold still outside their own stretch. Rescaling is by powers of two, which does not round, so a
fit is the same to the last bit whichever fits run beside it.
"""

import numpy as np
from numpy.typing import NDArray

from learners._compile import helper, kernel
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
TRANSITION_PRIOR_EVENTS = 10
_RESCALE_EVERY = 16
# Rows of the table that holds each lane's own values. The last is followed by the other states.
_FIRST, _END, _OBJECTIVE, _STATE = range(4)

Floats = NDArray[np.float64]


def fit_stretches(
    codes: NDArray[np.int64],
    ends: NDArray[np.int64],
    *,
    memory: int,
    start: Floats,
    transitions: Floats,
    learn_transitions: bool,
    pseudo_count: float,
) -> tuple[Floats, Floats, Floats]:
    """Fit the last `memory` of `codes[:end]` for each of the ascending `ends`, from the emissions `start`.

    Iterates B[k, y] ∝ pseudo_count + Σ p(state k at s | stretch) over the s with event y, and if asked
    A[j, k] ∝ prior[j, k] + Σ p(states j, k at s - 1, s | stretch), with prior = 10 `transitions`. Stops after
    the M-step of the first iteration in which ln p(stretch) + pseudo_count Σ ln B + Σ prior ln A gains under
    TOLERANCE. Returns the emissions (n_fits, n_states, n_events), then the filtered last state and the state
    predicted for the next event (n_fits, n_states).
    """
    n_states, n_events = start.shape
    parameters = np.append(start.T, transitions)
    fitted, states = np.empty((len(ends), len(parameters))), np.empty((len(ends), n_states))
    odds = prior = None
    if n_states == 2 and not learn_transitions:
        odds = (1 - transitions[0, 0]) / transitions[0, 0]
    else:
        # A tuple's length is known when compiling, which unrolls the loops over states.
        prior = tuple(map(tuple, TRANSITION_PRIOR_EVENTS * transitions * learn_transitions))

    def work(share: slice) -> None:
        # Longest first, so that lanes run idle only beside the cheapest fits.
        queue = np.arange(len(ends))[share][::-1].copy()
        sizes = _STATE + n_states, len(parameters), len(parameters), (n_states + 1) * (len(codes) + 3)
        scratch = np.full(WIDTH, -1), np.empty(WIDTH, np.int64), np.empty(WIDTH), *map(lane_rows, sizes)
        _fit(codes, ends, queue, memory, parameters, odds, prior, pseudo_count, fitted, states, *scratch)

    share_out(work, len(ends), min_share=4 * WIDTH)
    emissions = np.ascontiguousarray(fitted[:, : start.size].reshape(-1, n_events, n_states).swapaxes(1, 2))
    if not learn_transitions:
        return emissions, states, states @ transitions
    learned = fitted[:, start.size :].reshape(-1, n_states, n_states)
    return emissions, states, (states[:, :, None] * learned).sum(axis=1)


@helper(forceinline=True)
def _within(step: int, first: Lanes, end: Lanes, inside: Lanes, outside: Lanes) -> Lanes:
    return if_less(step, first, outside, if_less(step, end, inside, outside))


@helper()
def _step_two_states(
    codes: NDArray, low: int, high: int, odds: float, pseudo_count: float,
    lanes: NDArray, current: NDArray, updated: NDArray, forward: NDArray,
) -> None:  # fmt: skip
    """One EM step from `current` to `updated`; also the objective and last state under `current`.

    The default learner, with two states and fixed transitions, has this step to itself: its recursions stay
    in registers.
    """
    n_emissions = len(current) - 4
    first, end = load(lanes, _FIRST), load(lanes, _END)
    # Most steps lie in every lane's stretch, and are quicker without masks.
    shared_first, shared_end = low, high
    for lane in range(WIDTH):
        shared_first = max(shared_first, int(lanes[_FIRST, lane]))
        shared_end = min(shared_end, int(lanes[_END, lane]))
    a0 = a1 = spread(0.5)
    halvings = spread(0.0)
    for s in range(low, high):
        y, row = 2 * codes[s], 3 * (s - low)
        # Transitions are divided by `stay`, which only shifts the objective by a constant.
        new0, new1 = fma(a1, odds, a0) * load(current, y), fma(a0, odds, a1) * load(current, y + 1)
        if shared_first <= s < shared_end:
            a0, a1 = new0, new1
        else:
            a0, a1 = _within(s, first, end, new0, a0), _within(s, first, end, new1, a1)
        if s % _RESCALE_EVERY == 0:
            scale = unit_scale(a0 + a1)
            halvings += exponent(a0 + a1)
            a0, a1 = a0 * scale, a1 * scale
            store(forward, row + 2, scale)
        store(forward, row, a0)
        store(forward, row + 1, a1)
    likelihood = a0 + a1
    store(lanes, _STATE, a0 / likelihood)
    store(lanes, _STATE + 1, a1 / likelihood)

    for y in range(n_emissions):
        store(updated, y, pseudo_count)
    b0 = b1 = 1.0 / likelihood  # makes forward * backward the smoothed state at every step
    for s in range(high - 1, low - 1, -1):
        y, row = 2 * codes[s], 3 * (s - low)
        n0, n1 = load(updated, y), load(updated, y + 1)
        m0, m1 = fma(load(forward, row), b0, n0), fma(load(forward, row + 1), b1, n1)
        if s % _RESCALE_EVERY == 0:
            b0, b1 = b0 * load(forward, row + 2), b1 * load(forward, row + 2)
        c0, c1 = b0 * load(current, y), b1 * load(current, y + 1)
        new0, new1 = fma(c1, odds, c0), fma(c0, odds, c1)
        if shared_first <= s < shared_end:
            b0, b1 = new0, new1
        else:
            b0, b1 = _within(s, first, end, new0, b0), _within(s, first, end, new1, b1)
            m0, m1 = _within(s, first, end, m0, n0), _within(s, first, end, m1, n1)
        store(updated, y, m0)
        store(updated, y + 1, m1)

    total0 = total1 = spread(0.0)
    for y in range(0, n_emissions, 2):
        total0, total1 = total0 + load(updated, y), total1 + load(updated, y + 1)
    total0, total1 = 1.0 / total0, 1.0 / total1
    for y in range(0, n_emissions, 2):
        store(updated, y, load(updated, y) * total0)
        store(updated, y + 1, load(updated, y + 1) * total1)
        if pseudo_count:
            likelihood *= load(current, y) * load(current, y + 1)
        if (n_emissions - 2 - y) % _RESCALE_EVERY == 0:
            halvings += exponent(likelihood)
            likelihood *= unit_scale(likelihood)
    store(lanes, _OBJECTIVE, fma(halvings, LN2, log(likelihood)))


@helper()
def _step_any_states(
    codes: NDArray, low: int, high: int, prior: tuple, pseudo_count: float,
    lanes: NDArray, current: NDArray, updated: NDArray, forward: NDArray,
) -> None:  # fmt: skip
    """The same for any number of states. Transitions are learned unless their `prior` is all zeros.

    `current` holds B[k, y] in row y n + k, then A. `forward` holds n + 1 rows for each step, the last being
    its scale, after three such blocks: the backward values, those times the emissions, and the first state.
    """
    n, learn = len(prior), prior[0][0] > 0
    moves, stride = len(current) - n * n, n + 1
    first, end = load(lanes, _FIRST), load(lanes, _END)
    halvings = spread(0.0)
    for k in range(n):
        store(forward, 2 * stride + k, 1 / n)
    row = 2 * stride
    for s in range(low, high):
        y, before, row = n * codes[s], row, row + stride
        total = spread(0.0)
        for k in range(n):
            held, reached = load(forward, before + k), load(forward, before) * load(current, moves + k)
            for j in range(1, n):
                reached = fma(load(forward, before + j), load(current, moves + j * n + k), reached)
            joint = _within(s, first, end, if_less(first, s, reached, held) * load(current, y + k), held)
            store(forward, row + k, joint)
            total += joint
        if s % _RESCALE_EVERY == 0:
            halvings += exponent(total)
            store(forward, row + n, unit_scale(total))
            for k in range(n):
                store(forward, row + k, load(forward, row + k) * unit_scale(total))
    likelihood = spread(0.0)
    for k in range(n):
        likelihood += load(forward, row + k)
    for k in range(n):
        store(lanes, _STATE + k, load(forward, row + k) / likelihood)
        store(forward, k, 1.0 / likelihood)

    for y in range(len(updated)):
        store(updated, y, pseudo_count if y < moves else 0.0)
    for s in range(high - 1, low - 1, -1):
        y, before = n * codes[s], row - stride
        for k in range(n):
            later, count = load(forward, k), load(updated, y + k)
            store(updated, y + k, _within(s, first, end, fma(load(forward, row + k), later, count), count))
            if s % _RESCALE_EVERY == 0:
                later *= load(forward, row + n)
                store(forward, k, later)
            store(forward, stride + k, _within(s, first, end, later * load(current, y + k), spread(0.0)))
        for j in range(n):
            later = load(forward, stride) * load(current, moves + j * n)
            for k in range(1, n):
                later = fma(load(forward, stride + k), load(current, moves + j * n + k), later)
            store(forward, j, _within(s, first, end, later, load(forward, j)))
            if learn:
                source = if_less(first, s, load(forward, before + j), 0.0)
                for k in range(n):
                    move = moves + j * n + k
                    store(updated, move, fma(source, load(forward, stride + k), load(updated, move)))
        row = before

    log_prior = spread(0.0)
    for k in range(n):
        total = spread(0.0)
        for y in range(k, moves, n):
            total += load(updated, y)
        for y in range(k, moves, n):
            store(updated, y, load(updated, y) / total)
            if pseudo_count:
                likelihood *= load(current, y)
            halvings += exponent(likelihood)
            likelihood *= unit_scale(likelihood)
        if learn:
            total = spread(0.0)
            for j in range(n):
                move = moves + k * n + j
                store(updated, move, fma(load(updated, move), load(current, move), prior[k][j]))
                total += load(updated, move)
                log_prior += prior[k][j] * log(load(current, move))
        for move in range(moves + k * n, moves + k * n + n):
            store(updated, move, load(updated, move) / total if learn else load(current, move))
    store(lanes, _OBJECTIVE, fma(halvings, LN2, log(likelihood)) + log_prior)


@kernel()
def _fit(
    codes: NDArray, ends: NDArray, queue: NDArray, memory: int, start: NDArray,
    odds: float | None, prior: tuple | None, pseudo_count: float, fitted: NDArray, states: NDArray,
    fits: NDArray, iterations_left: NDArray, objectives: NDArray,
    lanes: NDArray, current: NDArray, updated: NDArray, forward: NDArray,
) -> None:  # fmt: skip
    """Keep the lanes supplied with fits from `queue` until all are done. `fits` is -1 for a free lane.

    One of `odds` and `prior` is None, and numba does not compile the step that needs it.
    """
    n_started = 0
    while True:
        low, high = len(codes), 0
        for lane in range(WIDTH):
            if fits[lane] < 0 and n_started < len(queue):
                fits[lane], iterations_left[lane] = queue[n_started], MAX_ITERATIONS
                objectives[lane] = -np.inf
                n_started += 1
                lanes[_END, lane] = ends[fits[lane]]
                lanes[_FIRST, lane] = max(ends[fits[lane]] - memory, 0)
                for y in range(len(current)):
                    current[y, lane] = start[y]
            if fits[lane] >= 0:
                low, high = min(low, int(lanes[_FIRST, lane])), max(high, int(lanes[_END, lane]))
        if high == 0:
            return
        if odds is not None:
            _step_two_states(codes, low, high, odds, pseudo_count, lanes, current, updated, forward)
        if prior is not None:
            _step_any_states(codes, low, high, prior, pseudo_count, lanes, current, updated, forward)
        for lane in range(WIDTH):
            fit = fits[lane]
            if fit >= 0 and iterations_left[lane] == 0:  # this pass only filtered with the final parameters
                for k in range(states.shape[1]):
                    states[fit, k] = lanes[_STATE + k, lane]
                for y in range(len(current)):
                    fitted[fit, y] = current[y, lane]
                fits[lane] = -1
            elif fit >= 0:
                converged = lanes[_OBJECTIVE, lane] - objectives[lane] < TOLERANCE
                iterations_left[lane] = 0 if converged else iterations_left[lane] - 1
                objectives[lane] = lanes[_OBJECTIVE, lane]
        current, updated = updated, current
