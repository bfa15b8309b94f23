"""The hand-written vector types beside the same algorithms in plain numba, in CPU time on one thread.

The plain versions keep the lanes in the innermost loops, where LLVM can vectorise them, and each is given
whichever number of lanes suits it best. Both sides must give the same numbers.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numba
import numpy as np
from numpy.testing import assert_allclose

import learners
from benchmarks.timing import Row, best_time
from bms._batch import partition
from bms._exact import Enumeration
from bms._importance import ImportanceSampler, _weigh
from learners._em import _END, _OBJECTIVE, _step_two_states
from learners._lanes import WIDTH, lane_rows

WIDTHS = (16, 32, 64, 128, 256)
N_LANES = 256  # the work of one case, however it is split

plain = numba.njit(error_model="numpy", fastmath={"contract"})
cpu_time = partial(best_time, repeats=15, clock=time.process_time)


def measure() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    yield _compare("learners: EM step of the HMM, 256 stretches of 800 events", *_em_step(rng))
    yield _compare("bms: importance weights, 40 subjects, 3 + 3 + 6 models, 200 cells", *_weights(rng))
    yield _compare("bms: enumeration, 20 subjects x 4 models, 256 cells", *_enumeration(rng))


def _compare(case: str, ours: Callable, at_width: Callable[[int], Callable]) -> Row:
    seconds = {}
    for width in WIDTHS:
        theirs = at_width(width)
        assert_allclose(theirs(), ours(), rtol=1e-4)
        seconds[width] = cpu_time(theirs)
    best = min(seconds, key=seconds.__getitem__)
    return Row(case, cpu_time(ours), "plain numba", seconds[best], f"plain numba at its best, {best} lanes")


def _em_step(rng: np.random.Generator) -> tuple[Callable, Callable]:
    codes, odds = learners.roving_sequence(800, seed=0).stimuli, 0.01 / 0.99
    start = rng.dirichlet(np.full(3, 9), 2).T.reshape(6, 1)
    lanes, current, updated, forward = (lane_rows(n) for n in (5, 10, 10, 2400))
    lanes[_END], current[:6] = 800, start
    step = numba.njit(lambda *arguments: _step_two_states(*arguments))

    def ours() -> np.ndarray:
        for _ in range(N_LANES // WIDTH):
            step(codes, 0, 800, odds, 1.0, lanes, current, updated, forward)
        return np.append(updated[:6, 0], lanes[_OBJECTIVE, 0])

    def at_width(width: int) -> Callable:
        first, end, emissions = np.zeros(width), np.full(width, 800.0), np.tile(start, width)
        new, work, table = np.empty((6, width)), np.empty((3, width)), np.empty((801, 3, width))

        def theirs() -> np.ndarray:
            for _ in range(N_LANES // width):
                _plain_step(codes, odds, first, end, emissions, new, table, *work)
            return np.append(new[:, 0], work[2, 0])

        return theirs

    return ours, at_width


@plain
def _plain_step(codes, odds, first, end, current, updated, forward, b0, b1, objective):
    width = len(first)
    forward[0], objective[:], updated[:] = 0.5, 0.0, 1.0
    for s in range(len(codes)):
        y = 2 * codes[s]
        for i in range(width):
            a0, a1, inside = forward[s, 0, i], forward[s, 1, i], (first[i] <= s) & (s < end[i])
            new0, new1 = (a1 * odds + a0) * current[y, i], (a0 * odds + a1) * current[y + 1, i]
            forward[s + 1, 0, i], forward[s + 1, 1, i] = new0 if inside else a0, new1 if inside else a1
        if s % 16 == 0:
            for i in range(width):
                biased = np.float64(forward[s + 1, 0, i] + forward[s + 1, 1, i]).view(np.int64) >> 52
                forward[s + 1, 2, i] = scale = np.int64((2046 - biased) << 52).view(np.float64)
                forward[s + 1, 0, i] *= scale
                forward[s + 1, 1, i] *= scale
                objective[i] += (biased - 1023) * np.log(2)
    for i in range(width):
        likelihood = forward[-1, 0, i] + forward[-1, 1, i]
        b0[i] = b1[i] = 1 / likelihood
        for y in range(len(current)):
            likelihood *= current[y, i]
        objective[i] += np.log(likelihood)
    for s in range(len(codes) - 1, -1, -1):
        n0, n1 = updated[2 * codes[s]], updated[2 * codes[s] + 1]
        e0, e1 = current[2 * codes[s]], current[2 * codes[s] + 1]
        for i in range(width):
            inside = (first[i] <= s) & (s < end[i])
            add0, add1 = forward[s + 1, 0, i] * b0[i], forward[s + 1, 1, i] * b1[i]
            n0[i] += add0 if inside else 0.0
            n1[i] += add1 if inside else 0.0
        if s % 16 == 0:
            for i in range(width):
                b0[i] *= forward[s + 1, 2, i]
                b1[i] *= forward[s + 1, 2, i]
        for i in range(width):
            old0, old1, inside = b0[i], b1[i], (first[i] <= s) & (s < end[i])
            c0, c1 = old0 * e0[i], old1 * e1[i]
            b0[i], b1[i] = c1 * odds + c0 if inside else old0, c0 * odds + c1 if inside else old1
    for k in range(2):
        for i in range(width):
            total = 0.0
            for y in range(k, len(updated), 2):
                total += updated[y, i]
            for y in range(k, len(updated), 2):
                updated[y, i] /= total


def _weights(rng: np.random.Generator) -> tuple[Callable, Callable]:
    sampler = ImportanceSampler(partition(np.repeat(range(3), [3, 3, 6]), 12, "families", "model"), 0)
    likelihood = rng.uniform(0.5, 1.5, (200, 40, 12)).astype(np.float32)
    fixed, draws = (likelihood, sampler._mixture(likelihood), sampler._edges), sampler._draw(0)

    def ours() -> np.ndarray:
        sums = np.zeros((200, 6, 4))
        _weigh(*fixed, np.arange(200), *draws, *sampler._scratch(), sums)
        return sums

    def tiles(values: np.ndarray, width: int) -> np.ndarray:
        return values.swapaxes(1, 2).reshape(-1, width, values.shape[1]).swapaxes(1, 2).copy()

    return ours, lambda width: partial(_plain_weigh, *fixed, *(tiles(each, width) for each in draws))


@plain
def _plain_weigh(likelihood, mixture, edges, within, bonus, choice, options):
    (n_cells, n_subjects, n_models), n, width = likelihood.shape, len(edges) - 1, within.shape[2]
    sums, totals = np.empty((n_cells, n + 3, n + 1)), np.empty((n + 3, n + 1, width))
    models, families = np.empty((n_models, width), np.float32), np.empty((n, 4, width), np.float32)
    weights, (a, b, c, d) = np.empty((n + 1, width)), [np.empty(width, np.float32) for _ in range(4)]
    equal = np.full(width, 1 / n, np.float32)
    for cell in range(n_cells):
        totals[:] = 0
        for tile in range(len(within)):
            d[:] = 1
            for o in range(n):
                for j in range(width):
                    a[j], b[j], c[j] = choice[tile, o, j], bonus[tile, o, j], 0
                for k in range(edges[o], edges[o + 1]):
                    share = mixture[cell, k]
                    step = share if k + 1 < edges[o + 1] else np.float32(2)
                    for j in range(width):
                        a[j] -= step
                        spent = np.float32(0) if a[j] > 0 else b[j]
                        models[k, j] = within[tile, k, j] + spent
                        b[j] -= spent
                        c[j] += models[k, j] * share
                for j in range(width):
                    d[j] *= c[j] * np.float32(edges[o + 1] - edges[o])
            for s in range(n + 1):
                for j in range(width):
                    weights[s, j] = np.float32(1) / d[j]
            for i in range(0, n_subjects, 4):
                families[:] = 0
                for o in range(n):
                    for k in range(edges[o], edges[o + 1]):
                        for row in range(4):
                            own = likelihood[cell, i + row, k]
                            for j in range(width):
                                families[o, row, j] += models[k, j] * own
                for s in range(n + 1):
                    for j in range(width):
                        a[j] = b[j] = c[j] = d[j] = 0
                    for o in range(n):
                        turned = options[tile, n - 1 - s + o] if s < n else equal
                        for j in range(width):
                            a[j] += turned[j] * families[o, 0, j]
                            b[j] += turned[j] * families[o, 1, j]
                            c[j] += turned[j] * families[o, 2, j]
                            d[j] += turned[j] * families[o, 3, j]
                    for j in range(width):
                        weights[s, j] *= a[j] * b[j] * (c[j] * d[j])
            for s in range(n + 1):
                for t in range(n + 1):
                    for j in range(width):
                        totals[s, t, j] += weights[s, j] * weights[t, j]
                for j in range(width):
                    totals[n + 1, s, j] += weights[s, j]
                for o in range(n if s < n else 0):
                    turned = options[tile, n - 1 - s + o]
                    for j in range(width):
                        totals[n + 2, o, j] += weights[s, j] * turned[j]
        for s in range(n + 3):
            for t in range(n + 1):
                sums[cell, s, t] = totals[s, t].sum()
    return sums


def _enumeration(rng: np.random.Generator) -> tuple[Callable, Callable]:
    likelihood = rng.random((N_LANES, 20, 4))
    exact = Enumeration(20, partition(None, 4, "families", "model"))
    theirs = partial(_plain_expand, likelihood, exact._parents, exact._reached, exact._values)
    return partial(exact._sums, likelihood), lambda width: partial(theirs, width)


@plain
def _plain_expand(likelihood, parents, reached, values, width):
    n_cells, n_subjects, n_models = likelihood.shape
    sums, coefficients = np.empty((n_cells, values.shape[1])), np.empty((len(values) + 1, width))
    total = np.empty(width)
    for start in range(0, n_cells, width):
        factors = np.ascontiguousarray(likelihood[start : start + width].transpose(1, 2, 0))
        coefficients[:] = 0
        coefficients[0] = 1
        for i in range(n_subjects):
            for state in range(reached[i] - 1, -1, -1):
                for j in range(width):
                    total[j] = coefficients[state, j] * factors[i, n_models - 1, j] + 1e-290
                for k in range(n_models - 1):
                    parent = parents[state, k]
                    for j in range(width):
                        total[j] += coefficients[parent, j] * factors[i, k, j]
                for j in range(width):
                    coefficients[state, j] = total[j]
        for column in range(values.shape[1]):
            total[:] = 0
            for state in range(len(values)):
                value = values[state, column]
                for j in range(width):
                    total[j] += coefficients[state, j] * value
            for j in range(width):
                sums[start + j, column] = total[j]
    return sums
