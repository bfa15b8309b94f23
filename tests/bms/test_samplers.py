"""Each sampler on its own, against exact answers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import betainc, gammaln, softmax

import bms
from bms import _chains
from bms._batch import partition, relative
from bms._exact import Enumeration
from bms._importance import ImportanceSampler, _weigh

SAMPLERS = {
    "chains": lambda likelihood, options: _chains.sample(likelihood, options, 0),
    "importance": lambda likelihood, options: ImportanceSampler(options, 0)(likelihood),
}


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize(
    ("n_subjects", "families"),
    [(40, "abbb"), (3, "a" + "bc" * 12), (15, "aaabbb"), (150, "abc"), (6, "abcdefghij")],
)
def test_errors_are_small_and_as_stated(sampler, n_subjects, families):
    rng = np.random.default_rng(n_subjects)
    options = partition(families, len(families), "families", "model")
    noise = rng.normal(size=(64, n_subjects, len(families))) * rng.choice([0.03, 0.3, 1, 20], (64, 1, 1))
    shared = rng.normal(size=(64, 1, len(families))) * rng.choice([0, 0.1, 0.5, 3], (64, 1, 1))
    likelihood = np.exp(relative(noise + shared))
    rows, exact = SAMPLERS[sampler](likelihood, options), Enumeration(n_subjects, options)(likelihood)
    answered = ~np.isnan(rows[:, 0])
    assert answered.sum() >= (64 if sampler == "chains" else 24)
    error, stated = (rows - exact)[answered, :-1], rows[answered, -1:]
    assert np.sqrt(np.mean(error**2)) < 0.01
    assert np.abs(error).max() < 0.05
    assert np.all(np.abs(error[:, : len(options.labels)]) < 4 * stated + 0.002)


@pytest.mark.parametrize("sizes", [(1, 1), (3, 1, 5), (2, 2, 2, 2, 2)])
def test_importance_weights_follow_their_formula(sizes):
    n, family = len(sizes), np.repeat(range(len(sizes)), sizes)
    sampler = ImportanceSampler(partition(family, len(family), "families", "model"), 0)
    likelihood = np.random.default_rng(n).uniform(0.3, 2, (1, 44, len(family))).astype(np.float32)
    mixture, draws, sums = sampler._mixture(likelihood), sampler._draw(0), np.zeros((1, n + 3, n + 1))
    _weigh(likelihood, mixture, sampler._edges, np.arange(1), *draws, *sampler._scratch(), sums)

    v, bonus, choice, options = (np.hstack(each).astype(float) for each in draws)
    density = np.ones(v.shape[1])
    for o, own in enumerate(np.split(np.arange(len(family)), np.cumsum(sizes[:-1]))):
        v[own[np.searchsorted(np.cumsum(mixture[0, own]), choice[o])], range(v.shape[1])] += bonus[o]
        density *= len(own) * mixture[0, own] @ v[own]
    q = np.array([*(np.roll(options[:n], s + 1, axis=0) for s in range(n)), np.full_like(bonus, 1 / n)])
    assert (q[:n].argmax(axis=1) == np.c_[:n]).all()
    w = np.prod(likelihood[0] @ (q[:, family] * v), axis=1) / density
    frequencies = np.einsum("sd,sod->o", w[:n], q[:n])
    assert_allclose(sums[0], [*(w @ w.T), w.sum(axis=1), [*frequencies, 0]], rtol=1e-4)


@pytest.mark.parametrize("n_subjects", [40, 400])
@pytest.mark.parametrize(("rival", "rival_prior"), [(0, 1), (13, 1 / 12)])
def test_two_tied_models_in_large_families_do_not_trap_the_chains(n_subjects, rival, rival_prior):
    """All subjects on one, and all on the other, are far-apart modes. The other 23 models are impossible."""
    rng = np.random.default_rng(rival)
    log_evidence = np.full((6, n_subjects, 25), -60.0)
    log_evidence[..., 1] = 0
    log_evidence[..., rival] = rng.normal(size=(6, n_subjects)) / n_subjects**0.5 + np.c_[-3:3] / n_subjects
    n, expected = np.arange(n_subjects + 1), []
    for cell in np.exp(log_evidence[..., [rival, 1]]):
        coefficients = np.ones(1)
        for pair in cell:
            coefficients = np.convolve(coefficients, pair)
        posterior = softmax(np.log(coefficients) + gammaln(n + 1 / 12) + gammaln(n[::-1] + rival_prior))
        expected.append(posterior @ betainc(1 + n[::-1], 1 + n, 0.5))
    result = bms.compare(log_evidence, families=np.repeat([0, 1, 2], [1, 12, 12]))
    assert_allclose(result.exceedance[:, 1], expected, atol=0.035)


def test_opposed_camps_of_many_subjects_stay_undecided():
    log_evidence = np.repeat([[30.0, 0, 0, 0], [0, 0, 0, 30]], 1000, axis=0)
    result = bms.compare(log_evidence, families="aabb")
    assert_allclose(result.exceedance, 0.5, atol=0.03)
    assert result.omnibus_risk > 0.95
