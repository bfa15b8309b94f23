import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logsumexp

import bms
from bms import _differences


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("groups", ["aaabbbb", "abcabca"])
def test_groups_equal_brute_force(plain, rng, groups):
    log_evidence, labels = rng.normal(0, 2, (2, 7, 3)), np.array(list(groups))
    result = bms.compare_groups(log_evidence, labels)
    assert result.groups == tuple(sorted(set(groups)))
    for cell, same in zip(log_evidence, result.same, strict=True):
        apart = sum(plain.posterior(cell[labels == group], range(3)).log_evidence for group in set(groups))
        assert same == pytest.approx(expit(plain.posterior(cell, range(3)).log_evidence - apart))


def test_the_particle_filter_agrees_with_enumeration(monkeypatch, rng):
    log_evidence = rng.normal(size=(8, 120, 3)) * np.geomspace(0.1, 5, 8)[:, None, None]
    log_evidence[:, :50, 0] += 0.4
    groups = np.arange(120) < 50
    exact = bms.compare_groups(log_evidence, groups)
    monkeypatch.setattr(_differences, "is_affordable", lambda *_: False)
    sampled = bms.compare_groups(log_evidence, groups)
    assert_allclose(sampled.same, exact.same, atol=0.02)
    assert np.all(np.abs(sampled.same - exact.same) < 4 * sampled.monte_carlo_error + 1e-4)
    assert_array_equal(bms.compare_groups(log_evidence[3], groups).same, sampled.same[3])
    assert bms.compare_groups(log_evidence[:0], groups).same.shape == (0,)


def test_conditions_equal_brute_force(plain, rng):
    first, second = log_evidence = rng.normal(0, 2, (2, 4, 3))
    pairs = (first[:, :, None] + second[:, None, :]).reshape(4, 9)
    expected = plain.posterior(pairs, 1 - np.eye(3, dtype=int).ravel())
    result = bms.compare_conditions(log_evidence)
    assert result.options == ("same", "different")
    assert_allclose(result.exceedance, expected.exceedance, atol=1e-7)
    assert_allclose(result.omnibus_risk, expected.omnibus_risk, atol=1e-7)


def test_a_change_of_model_within_a_family_is_no_difference(rng):
    families = ["a", "a", "b", "b", "b", "c"]
    first, within, across = (rng.normal(size=(20, 6)) + 10 * np.eye(6)[model] for model in (0, 1, 2))
    conditions = np.array([[first, first, within], [first, first, across]])
    same = bms.compare_conditions(conditions, families=families).exceedance[:, 0]
    assert_allclose(same, [1, 0], atol=0.01)
    pooled, groups = conditions[:, 1:].reshape(2, 40, 6), np.arange(40) // 20
    same = bms.compare_groups(pooled, groups, families=families).same
    assert_allclose(same, [1, 0], atol=0.02)
    means = [logsumexp(part, axis=-1, b=1 / part.shape[-1]) for part in np.split(pooled, [2, 5], axis=-1)]
    assert_allclose(same, bms.compare_groups(np.stack(means, axis=-1), groups).same)


def test_refuses_what_cannot_differ_or_is_too_large():
    with pytest.raises(ValueError, match="2 or more different labels"):
        bms.compare_groups(np.zeros((3, 2)), "aaa")
    with pytest.raises(ValueError, match="each of the 3 subjects, got 2"):
        bms.compare_groups(np.zeros((3, 2)), "ab")
    for n_conditions, n_models in [(1, 3), (2, 1), (3, 29)]:
        with pytest.raises(ValueError, match=f"got {n_conditions} conditions and {n_models} options"):
            bms.compare_conditions(np.zeros((n_conditions, 5, n_models)))
    with pytest.raises(ValueError, match="nan at condition 1, subject 0, model 1"):
        bms.compare_conditions([[[0, 0]], [[0, np.nan]]])
