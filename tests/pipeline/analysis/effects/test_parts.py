"""Each tuned step of the search against its plain formula."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import interpolate, linalg, stats

import learners
from benchmarks.calibration.heads import on_sphere
from pipeline.analysis.effects import shared_model
from pipeline.analysis.effects.design import Design
from pipeline.analysis.effects.flips import block_overlaps, flip_test, holm
from pipeline.analysis.effects.matching import Group
from pipeline.analysis.effects.patterns import dipole_covariance
from pipeline.analysis.effects.shapes import Bump, Waves
from pipeline.analysis.effects.sizes import pool, subject_weights
from pipeline.analysis.effects.summary import Summary, summarise, trial_blocks
from pipeline.analysis.evidence.drift import splines
from pipeline.analysis.evidence.overlap import Overlap
from pipeline.analysis.sources.head import fit_sphere, lead_field, standard_cap
from pipeline.config.study import Study
from pipeline.core.cells import make_cells
from pipeline.core.epochs import Epochs
from pipeline.core.trials import Alphabet, trials_from_runs
from pipeline.io import storage

SEEDS = st.integers(0, 1000)
STUDY = Study(learners={"DC": {"model": "dirichlet_categorical", "statistics": ["SP", "TP1"]}})


def trials_every(seconds, n=400):
    runs = [learners.roving_sequence(n, catch_probability=0, seed=seed).stimuli for seed in (0, 1)]
    trials = trials_from_runs(runs, Alphabet(stimuli=["a", "b"]))
    return replace(trials, columns={**trials.columns, "onset": (seconds * trials.trial).astype(str)})


@given(st.integers(4, 9), SEEDS)
def test_splines_are_scipys(n, seed):
    x = np.r_[0, 1, np.random.default_rng(seed).random(20)]
    plain = interpolate.BSpline.design_matrix(x, np.arange(-3, n + 1) / (n - 3), 3).toarray()
    assert_allclose(splines(x, n), plain, atol=1e-9)


@pytest.mark.parametrize(("seconds", "lags"), [(0.25, {-4, -3, -2, -1, 1, 2}), (0.65, {-1}), (1.2, set())])
def test_neighbours_overlap_as_far_as_their_responses_reach(seconds, lags):
    assert set(Overlap(trials_every(seconds), (-0.1, 0.6)).lags) == lags


def test_a_neighbour_in_another_run_is_none():
    trials = trials_every(0.25, n=3)
    assert Overlap(trials, None).shifted(np.arange(1, 7), -1).tolist() == [0, 1, 2, 0, 4, 5]


def test_the_covariates_of_learns_leave_nothing_of_adaptation_and_part_of_a_transition_learner():
    trials = trials_every(0.65, n=800)
    design = Design(trials, (-0.1, 0.6), STUDY.learners, STUDY.fit)

    def left(drive):
        values = np.concatenate([drive(run) for run in trials.runs()])
        return design.clear(values, 2).var() / values.var()

    def surprise(statistic):
        return lambda run: (
            learners.dirichlet_categorical(run, statistic=statistic, tau=0.1, n_symbols=2).predictive
        )

    assert left(lambda run: learners.depression(run, use=0.3, recovery=7)) < 1e-3
    assert left(surprise("SP")) < 2e-3
    assert left(surprise("TP1")) > 0.05


def test_expected_patterns_are_those_of_mnes_dipoles():
    names, positions = standard_cap()
    sphere = fit_sphere(info := on_sphere(names, positions))
    directions = np.random.default_rng(0).standard_normal((300, 3))
    places = sphere["r0"] + 0.65 * sphere.radius * directions / np.linalg.norm(directions, axis=1)[:, None]
    centring = np.eye(64) - 1 / 64
    field = centring @ lead_field(info, sphere, places).reshape(64, -1)
    theirs = field @ field.T
    assert (
        np.corrcoef(theirs.ravel(), (centring @ dipole_covariance(positions) @ centring).ravel())[0, 1] > 0.98
    )


@given(SEEDS)
def test_block_overlaps_give_the_variance_of_a_flipped_sum(seed):
    rng = np.random.default_rng(seed)
    basis, x, signs = (
        np.linalg.qr(rng.normal(size=(30, 4)))[0],
        rng.normal(size=(2, 30)),
        rng.choice([-1, 1], 5),
    )
    flipped = x * np.repeat(signs, 6)
    plain = np.sum((flipped - flipped @ basis @ basis.T) ** 2, axis=1)
    assert_allclose(block_overlaps(x, basis, trial_blocks(30, 5)) @ signs @ signs, plain)


@pytest.mark.parametrize(("mean", "shape"), [(0.3, (9, 3, 4, 2)), (0.2, (9, 3, 100, 6))])
def test_flips_give_the_p_of_a_full_enumeration(mean, shape):
    z = np.random.default_rng(0).normal(mean, 1, shape).astype(np.float32)
    signs = 1 - 2 * ((np.arange(512)[:, None] >> np.arange(9)) & 1)
    maxima = np.square(np.tensordot(signs, z, 1)).sum(axis=-1).max(axis=(1, 2))
    exact = np.mean(maxima >= maxima[0] * (1 - 1e-6))
    assert 0.01 < exact < 0.2
    test = flip_test(z, None, alpha=exact, rng=np.random.default_rng(0))
    assert test.p == pytest.approx(exact, abs=0.015)
    assert_allclose(test.statistic, np.square(z.sum(axis=0)).sum(axis=-1), atol=1e-4)


def test_holm():
    assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.6])), [0.09, 0.04, 0.09, 0.6])


@given(SEEDS)
def test_shared_evidence_is_a_ratio_of_normal_densities(seed):
    rng = np.random.default_rng(seed)
    z, freedom = rng.normal(1, 2, 5), rng.integers(50, 500, 5)
    size = np.sqrt(freedom / freedom.mean())
    densities = [
        stats.multivariate_normal(cov=np.diag(1 + (size * spread) ** 2) + mean**2 * np.outer(size, size)).pdf(
            z
        )
        for spread in shared_model.SPREADS
        for mean in shared_model.MEANS
    ]
    plain = np.log(np.mean(densities)) - stats.norm.logpdf(z).sum()
    assert shared_model.shared_evidence(z[:, None], freedom)[0] == pytest.approx(plain)


@given(SEEDS)
def test_equally_precise_subjects_get_the_t_interval(seed):
    slope, error = np.random.default_rng(seed).normal(size=9), np.full(9, 0.3)
    pooled = pool(slope, error, subject_weights(slope, error, population=True), population=True)
    margin = pooled.critical * pooled.error
    assert_allclose(
        [pooled.mean - margin, pooled.mean + margin], stats.ttest_1samp(slope, 0).confidence_interval()
    )


@pytest.fixture(scope="module", params=[None, [4, 8, 16]], ids=["amplitude", "power"])
def summarised(request):
    trials = trials_every(0.65, n=150)
    cells = make_cells(["A", "B", "C"], np.arange(-5, 30) / 50, frequency=request.param)
    values = np.random.default_rng(0).standard_normal((300, *cells.shape), np.float32).cumsum(axis=-1)
    design = Design(trials, (-0.1, 0.6), STUDY.learners, STUDY.fit)
    return summarise(Epochs(values, cells), design)


def test_a_filter_is_generalised_least_squares_and_blind_to_what_it_ignores(summarised):
    group, wanted, ignored = Group([summarised]), Bump(0.3, 0.06, 1), Bump(0.15, 0.05, 0)
    (matcher,) = group.matchers
    matcher.ignore([ignored])
    precision, n = linalg.block_diag(*summarised.precision), len(summarised.precision[0])
    shapes = np.kron(summarised.whitener.T @ Waves(summarised.cells).around([ignored]), np.eye(n))
    blind = precision - precision @ shapes @ np.linalg.solve(
        shapes.T @ precision @ shapes, shapes.T @ precision
    )
    template = np.kron(matcher.courses([wanted]).T, matcher.patterns)
    plain = template.T @ blind @ template
    assert_allclose(matcher.information_at(matcher.courses([wanted]))[0], plain, atol=1e-3 * plain.max())

    weights, cells = matcher.filter(wanted, np.ones(3)).reshape(3, -1, 35), summarised.cells
    bands = np.arange(weights.shape[1])[:, None]
    passed, blocked = (
        np.sum(
            weights * np.exp(-0.5 * (((cells.time - b.time) / b.width) ** 2 + (bands - b.band) ** 2)),
            axis=(1, 2),
        )
        for b in (wanted, ignored)
    )
    assert np.abs(blocked).max() < 1e-3 * np.abs(passed).max()


def test_a_summary_survives_its_file(summarised, tmp_path):
    storage.save(tmp_path / "search.nc", summarised.to_dataset())
    again = Summary.from_dataset(storage.load(tmp_path / "search.nc"))
    assert again.probes == summarised.probes
    assert again.to_dataset().equals(summarised.to_dataset())
