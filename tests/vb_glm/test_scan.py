import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import null_space
from scipy.signal import lfilter
from scipy.special import logsumexp, softmax
from threadpoolctl import threadpool_info, threadpool_limits

import vb_glm
from vb_glm._correlate import _factorise
from vb_glm._curve import average_evidence


def z_score(values):
    return (values - values.mean(axis=0)) / values.std(axis=0, ddof=1)


def by_fit(x, y, precision):
    """The log Bayes factors and weights of one regressor."""
    design, y = np.column_stack([np.ones(len(x)), z_score(x)]), z_score(y)
    full, null = (vb_glm.fit(d, y, weight_precision=precision) for d in (design, design[:, :1]))
    return full.free_energy - null.free_energy, full.mean[:, 1]


def leaky_counts(rng, n_trials, n_grid=101):
    """A grid of regressors that spans few dimensions, as a learner's does."""
    events = rng.random(n_trials) < 0.3
    return np.stack([lfilter([1], [1, -np.exp(-tau)], events) for tau in np.geomspace(1e-4, 1, n_grid)])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@given(
    n=st.sampled_from([3, 5, 12, 130, 250, 4000]),
    precision=st.sampled_from([None, 1e-3, 1, 30, 1000, 1e6]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_scan_equals_fit_at_every_correlation(n, precision, dtype):
    rng = np.random.default_rng(n)
    x = rng.normal(3, 2, n)
    y = (np.outer(x, np.tan(np.linspace(-1.57, 1.57, 101))) / 2 + rng.normal(size=(n, 101))).astype(dtype)
    result = vb_glm.scan([[x]], y, weight_precision=precision)
    evidence, weight = by_fit(x, y.astype(float), precision or n / 4)
    tolerance = 1e-9 if dtype is np.float64 else 2e-5
    assert result.log_bayes_factor.dtype == dtype
    assert_allclose(result.log_bayes_factor[0], evidence, rtol=tolerance, atol=tolerance)
    assert_allclose(result.weight[0], weight, atol=tolerance)
    assert_allclose(result.explained[0], np.corrcoef(x, y.T)[0, 1:] ** 2, atol=tolerance)


@given(
    n=st.sampled_from([5, 130, 4000, 100_000]),
    largest=st.sampled_from([0.001, 0.03, 0.2, 0.7]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_the_grids_average_follows_its_formula(n, largest, dtype):
    r = np.random.default_rng(n).uniform(-largest, largest, (37, 50)).astype(dtype)
    evidence, weight = vb_glm.evidence_at(r.astype(float), n, n / 4)
    share, tolerance = softmax(evidence, axis=0), 1e-12 if dtype is np.float64 else 1e-5
    means = average_evidence(r, n, n / 4)
    assert_allclose(means[0], logsumexp(evidence, axis=0) - np.log(37), rtol=tolerance, atol=tolerance)
    # The shares are as exact as the evidence, whose rounding grows with its size.
    expected = [(share * values).sum(axis=0) for values in (r * r, weight)]
    assert_allclose(means[1:], expected, rtol=0, atol=tolerance * (1 + evidence.max().clip(0) / 20))


@given(seed=st.integers(0, 1000), n_new=st.integers(0, 4))
def test_an_extended_basis_is_that_of_all_the_covariates(seed, n_new):
    rng = np.random.default_rng(seed)
    first = rng.normal(size=(40, 5)) * np.geomspace(1e-6, 1e6, 5)
    repeated = 3 + first / first.std(axis=0) @ rng.normal(size=(5, 6))
    added = np.c_[repeated, repeated[:, :n_new] + 1e-5 * rng.normal(size=(40, n_new))]
    start, whole = (vb_glm.covariate_basis(columns, 40) for columns in (first, np.c_[first, added]))
    extended = vb_glm.covariate_basis(added, 40, extending=start)
    assert_array_equal(extended[:, :6], start)
    assert_allclose(extended.T @ extended, np.eye(6 + n_new), atol=1e-12)
    assert_allclose(extended @ extended.T, whole @ whole.T, atol=1e-8)


def test_covariates_cost_one_trial_each_whatever_their_scale_or_repetition(rng):
    n = 60
    runs, time = np.eye(3)[np.arange(n) % 3], np.arange(n)
    x, y = rng.normal(size=n) + time / 20, rng.normal(size=(n, 5)) + 100 * runs[:, :1]
    covariates = np.column_stack([runs, 1e-12 * time, 1e9 + time, 1e12 * time**2, np.zeros(n), np.ones(n)])
    # The same residuals, turned into n - q + 1 trials of mean 0.
    free = null_space(np.column_stack([runs, time, time**2]).T)
    turn = null_space(np.ones((1, n - 4))) @ free.T
    result = vb_glm.scan([[x]], y, covariates=covariates)
    evidence, weight = by_fit(turn @ x, turn @ y, (n - 4) / 4)
    assert_allclose(result.log_bayes_factor[0], evidence, atol=1e-9)
    assert_allclose(result.weight[0], weight, atol=1e-9)
    assert_allclose(result.variance_left, np.sum((free.T @ x) ** 2) / (n * x.var()))


def test_grid_rules(rng):
    x = rng.normal(size=(2, 7, 50))
    y = rng.normal(size=(50, 9)) + np.outer(x[0, 3], np.arange(9) / 3)
    every, average, best = (vb_glm.scan(x, y, grid=grid) for grid in ("all", "average", "maximum"))
    evidence = every.log_bayes_factor
    assert_allclose(evidence[1, 4], by_fit(x[1, 4], y, 12.5)[0], atol=1e-9)
    assert_allclose(average.log_bayes_factor, logsumexp(evidence, axis=1, b=1 / 7))
    assert_array_equal(best.best_index, evidence.argmax(axis=1))
    assert_allclose(best.gap, evidence.max(axis=1) - evidence.mean(axis=1))
    for name in ("weight", "explained"):
        values = getattr(every, name)
        assert_allclose(getattr(average, name), (softmax(evidence, axis=1) * values).sum(axis=1))
        assert_allclose(getattr(best, name), np.take_along_axis(values, best.best_index[:, None], 1)[:, 0])


def test_grids_of_different_sizes_and_blocks_of_data(rng):
    models, y = [leaky_counts(rng, 200), rng.normal(size=(1, 200))], rng.normal(size=(200, 1100))
    whole = vb_glm.scan(models, y).log_bayes_factor
    for model, expected in zip(models, whole, strict=True):
        part = vb_glm.prepare([model]).scan(np.asfortranarray(y[:, 1000:]))
        assert_allclose(part.log_bayes_factor[0], expected[1000:], atol=1e-10)
    assert vb_glm.scan(models, y[:, :0]).weight.shape == (2, 0)


@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (1e-6, 1e4), (1e-15, 0)])
def test_single_precision_keeps_its_accuracy(rng, unit, offset):
    n = 3000
    models = np.stack([leaky_counts(rng, n), rng.normal(size=(101, n))])
    runs = np.eye(3)[np.arange(n) // 1000]
    effects = np.hstack([np.outer(z_score(x), np.geomspace(0.01, 1e3, 30)) for x in models[:, 70]])
    y = rng.normal(size=(n, 60)) + effects
    # The worst case for a low rank: data along the weakest directions of the grid.
    weak = np.linalg.svd(z_score(models[0].T), full_matrices=False)[0][:, 10:40] * np.sqrt(n)
    y = np.hstack(
        [y, weak + 0.07 * z_score(models[0, 90])[:, None], y + 1e3 * runs[:, :1], y + 4 * runs[:, :1]]
    )
    y = (unit * (y + offset)).astype(np.float32)
    prepared = vb_glm.prepare(models, covariates=runs)
    for grid in ("all", "average"):
        single, double = prepared.scan(y, grid=grid), prepared.scan(y.astype(float), grid=grid)
        assert double.log_bayes_factor.max() > 1e4
        assert_allclose(single.log_bayes_factor, double.log_bayes_factor, rtol=1e-4, atol=1e-3)
        assert_allclose(single.weight, double.weight, atol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_what_has_no_variance_left_is_reported_and_uncorrelated(rng, dtype):
    covariate, varying = rng.normal(size=(2, 80))
    columns = np.column_stack([np.zeros(80), np.full(80, 0.1), 7 + 0.3 * covariate, varying]).astype(dtype)
    models = [np.tile(column, (3, 1)) for column in columns.T]
    result = vb_glm.scan(models, columns, covariates=covariate[:, None])
    assert result.flat_series.tolist() == result.flat_regressors.tolist() == [True, True, True, False]
    assert result.log_bayes_factor[3, 3] > 100
    others = result.log_bayes_factor.ravel()[:-1]
    assert_array_equal(others, others[0])
    assert others[0] < 0
    assert not result.weight.ravel()[:-1].any()
    assert not vb_glm.residualise(columns, covariate[:, None])[:, :3].any()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_data_can_be_cleared_apart_from_the_regressors(rng, dtype):
    x, covariates = rng.normal(size=(1, 1, 40)), rng.normal(size=(40, 2))
    y = (rng.normal(5, size=(40, 6)) + covariates[:, :1]).astype(dtype)
    design = np.column_stack([np.ones(40), covariates])
    hat = design @ np.linalg.pinv(design)
    cleared, prepared = vb_glm.residualise(y, covariates), vb_glm.prepare(x, covariates=covariates)
    assert cleared.dtype == dtype
    assert_allclose(cleared, y - hat @ y, atol=1e-6)
    assert_allclose(prepared.scan(cleared).weight, prepared.scan(y).weight, atol=1e-6)


def test_threads_change_nothing_and_are_given_back_to_blas(rng):
    x, y = [leaky_counts(rng, 300)], rng.standard_normal((300, 3000), dtype=np.float32)
    with threadpool_limits(1):
        expected = vb_glm.scan(x, y)
    with threadpool_limits(3, user_api="blas"):
        before = threadpool_info()
        assert_array_equal(vb_glm.scan(x, y).log_bayes_factor, expected.log_bayes_factor)
        with pytest.raises(ValueError, match="finite"):
            vb_glm.scan(x, y * np.nan)
        assert threadpool_info() == before


def test_memory_does_not_grow_with_grid_times_series(rng):
    prepared = vb_glm.prepare([leaky_counts(rng, 100)])
    y = rng.standard_normal((100, 100_000), dtype=np.float32)
    prepared.scan(y[:, :10])
    tracemalloc.start()
    with threadpool_limits(2):
        prepared.scan(y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < y.nbytes / 2


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_refuses_missing_values_naming_where(rng, bad):
    x, y, covariates = rng.normal(size=(2, 3, 20)), rng.normal(size=(20, 1500)), rng.normal(size=(20, 2))
    y[7, 1300] = bad
    for call in (lambda: vb_glm.scan(x, y), lambda: vb_glm.residualise(y, None)):
        with pytest.raises(ValueError, match=f"data must be finite, got {bad} at trial 7, series 1300"):
            call()
    x[1, 2, 5] = covariates[4, 1] = bad
    with pytest.raises(ValueError, match=r"regressors\[1\] .* grid value 2, trial 5"):
        vb_glm.prepare(x)
    with pytest.raises(ValueError, match="trial 4, covariate 1"):
        vb_glm.prepare(x[:1], covariates=covariates)


@pytest.mark.parametrize(
    ("regressors", "options", "message"),
    [
        (np.ones((1, 1, 5)), {"covariates": np.eye(5)[:, :3]}, "too few trials: got 5, .* at least 6"),
        (np.ones((1, 1, 0)), {}, "too few trials"),
        (np.ones((1, 1, 6)), {}, "data must have 6 trials"),
        (np.ones((1, 5)), {}, r"axes \(grid value, trial\)"),
        ([], {}, "must hold models"),
        ([np.ones((1, 5)), np.ones((1, 4))], {}, r"regressors\[1\] must have 5 trials"),
        ([np.ones((1, 5)), np.ones((2, 5))], {"grid": "all"}, "grids of one size"),
        (np.ones((1, 1, 5)), {"grid": "best"}, "'maximum'.*got 'best'"),
        (np.ones((1, 1, 5)), {"weight_precision": -1}, "positive"),
    ],
)
def test_refuses_bad_arguments(regressors, options, message):
    with pytest.raises(ValueError, match=message):
        vb_glm.scan(regressors, np.ones((5, 2)), **options)


def test_refuses_masked_values_in_every_argument(rng):
    x, y, covariates = rng.normal(size=(1, 2, 20)), rng.normal(size=(20, 3)), rng.normal(size=(20, 2))
    hide = lambda values: np.ma.masked_equal(values, values.max())  # noqa: E731
    for name, call in [
        ("data", lambda: vb_glm.scan(x, hide(y))),
        ("regressors", lambda: vb_glm.scan(hide(x), y)),
        ("regressors", lambda: vb_glm.scan([[[hide(x[0, 0])], [x[0, 1]]]], y)),
        ("covariates", lambda: vb_glm.scan(x, y, covariates=hide(covariates))),
        ("design", lambda: vb_glm.fit(hide(covariates), y, weight_precision=1)),
        ("data", lambda: vb_glm.fit(covariates, hide(y), weight_precision=1)),
        ("data", lambda: vb_glm.residualise(hide(y), None)),
    ]:
        with pytest.raises(ValueError, match=f"{name}.* no masked values"):
            call()
    assert_array_equal(vb_glm.scan(x, np.ma.masked_invalid(y)).weight, vb_glm.scan(x, y).weight)


@given(
    n=st.sampled_from([6, 40, 3000]),
    n_terms=st.integers(2, 4),
    overlap=st.sampled_from([0, 1, 1e3]),
    precision=st.sampled_from([None, 1e-3, 30, 1e6]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_several_terms_equal_fit(n, n_terms, overlap, precision, dtype):
    rng = np.random.default_rng(n)
    x = rng.normal(3, 2, (n_terms, 2, n)) + overlap * rng.normal(size=n)
    signal = z_score(x[0, 1] - x[1, 1] / 2)
    y = (np.outer(signal, np.tan(np.linspace(0, 1.57, 21))) + rng.normal(size=(n, 21))).astype(dtype)
    result = vb_glm.scan([x], y, weight_precision=precision, grid="all")
    tolerance = 1e-6 if dtype is np.float64 else 1e-4
    for g in range(2):
        design, z = np.column_stack([np.ones(n), z_score(x[:, g].T)]), z_score(y.astype(float))
        full, null = (vb_glm.fit(d, z, weight_precision=precision or n / 4) for d in (design, design[:, :1]))
        evidence = full.free_energy - null.free_energy
        assert_allclose(result.log_bayes_factor[0, g], evidence, rtol=tolerance, atol=tolerance)
        assert_allclose(result.term_weights[0][:, g], full.mean[:, 1:].T, rtol=tolerance, atol=tolerance)
        assert_allclose(result.explained[0, g], 1 - np.linalg.lstsq(design, z)[1] / (n - 1), atol=tolerance)


def test_several_terms_beside_one_with_covariates_and_grid_rules(rng):
    n = 500
    pair, covariates = np.stack([leaky_counts(rng, n), leaky_counts(rng, n)]), rng.normal(size=(n, 3))
    y = rng.normal(size=(n, 9)) + np.outer(z_score(pair[1, 80]), np.arange(9) / 5) + covariates[:, :1]
    prepared = vb_glm.prepare([pair[0], pair, pair[1:]], covariates=covariates)
    every, average, best = (prepared.scan(y, grid=grid) for grid in ("all", "average", "maximum"))
    evidence, weights = every.log_bayes_factor[1], every.term_weights[1]
    turn = null_space(np.ones((1, n - 3))) @ null_space(np.column_stack([np.ones(n), covariates]).T).T
    assert_allclose(
        vb_glm.scan([pair @ turn.T], turn @ y, grid="all").log_bayes_factor[0], evidence, atol=1e-8
    )
    assert_allclose(average.log_bayes_factor[1], logsumexp(evidence, axis=0, b=1 / 101))
    assert_allclose(average.term_weights[1], (softmax(evidence, axis=0) * weights).sum(axis=1))
    assert_allclose(best.term_weights[1], weights[:, evidence.argmax(axis=0), range(9)])
    assert_array_equal(average.weight, [terms[0] for terms in average.term_weights])
    assert_allclose(average.weight[::2], vb_glm.scan(pair, y, covariates=covariates).weight)
    single = prepared.scan(np.tile(y, 50).astype(np.float32), grid="all")  # wide enough to be compressed
    assert_allclose(single.log_bayes_factor[..., :9], every.log_bayes_factor, rtol=1e-4, atol=1e-3)
    assert_allclose(single.term_weights[1][..., :9], weights, atol=1e-4)


def test_collinear_and_flat_terms_are_reported(rng):
    a, b = rng.normal(size=(2, 1, 60))
    y = rng.normal(size=(60, 4)) + a.T
    result = vb_glm.scan([a, [a, a + b], [a, 3 * a], [a, np.ones_like(a)]], y)
    assert_allclose(result.collinearity, [0, np.corrcoef(a, a + b)[0, 1] ** 2, 1, 0], atol=1e-9)
    assert result.flat_regressors.tolist() == [False, False, False, True]
    twice = vb_glm.fit(np.column_stack([np.ones(60), *[z_score(a[0])] * 2]), z_score(y), weight_precision=15)
    assert_allclose(result.term_weights[2], twice.mean[:, 1:].T)
    assert not result.term_weights[3][1].any()
    assert (result.log_bayes_factor[3] < result.log_bayes_factor[0]).all()


@given(n=st.sampled_from([150, 1000, 16_000]), n_grid=st.sampled_from([2, 19, 101]), seed=st.integers(0, 99))
def test_compression_moves_no_regressor_further_than_allowed(n, n_grid, seed):
    model = z_score(leaky_counts(np.random.default_rng(seed), n, n_grid).T).T / np.sqrt(n - 1)
    model[seed % n_grid] = 0
    mixing, rows = _factorise(model)
    assert n_grid < 101 or len(rows) < 60
    error = np.linalg.norm(model - (rows if mixing is None else mixing @ rows), axis=1)
    assert error.max() < 2.2e-4 / np.sqrt(n) + 1e-7  # and the rounding of `mixing`
