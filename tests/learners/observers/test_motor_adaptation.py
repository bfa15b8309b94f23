import numpy as np
import pytest
from numpy.testing import assert_allclose

from learners.observers import motor_adaptation as motor
from learners.observers.fitting import fit
from learners.observers.observer import select

FIVE = {
    "subject": np.ones(5),
    "trial": np.arange(1, 6),
    "hand": np.array([1, -1.5, 2, 0.5, -1]),
    "rotation": np.array([4, 0, -2, 0, 0]),
    "feedback": np.array([1, 0, 1, 1, 1]),
    "is_baseline": np.zeros(5),
    "motor_sd": np.full(5, 2.0),
}
CHECKS = {
    "PIECE": ((5, 0.4), [-1.4162, 0, 0.8195, 0], -8.7807, [-0.42, 0.11]),
    "PIECE_cue_only": ((5, 0.4), [-1.4167, 0, 0.7912, 0], -8.7750, [-0.42, 0.11]),
    "PEA": ((7, 0.3), [-1.2542, 0, 0, -0.1445], -8.6721, [-0.25, -0.09]),
    "REM": ((7, 1, 2), [-1.3962, 0, 0, -0.1664], -8.6408, [-0.28, -0.08]),
    "PReMo": ((0.5, 3, 2, 4, 0.8), [-1.4206, 0.054, -0.072, -0.0235], -8.6681, [-0.28, -0.15]),
}


@pytest.mark.parametrize("name", CHECKS)
def test_corrections_likelihood_and_slopes(name):
    values, corrections, log_likelihood, slopes = CHECKS[name]
    model, rng = motor.MODELS[name], np.random.default_rng(0)
    parameters = dict(zip(model.parameters, [*values, 0.5], strict=True))
    assert_allclose(motor.correction(name, FIVE, **parameters)[:4], corrections, atol=1e-4)
    assert model.log_likelihood(FIVE, **parameters) == pytest.approx(log_likelihood, abs=1e-4)
    design = motor.task(400_000, rng)
    long = model.simulate({**design, "motor_sd": np.full(len(design["trial"]), 2.0)}, rng, **parameters)
    assert_allclose(motor.triplet_slopes(long, intercept=True), slopes, atol=0.01)


def test_readouts_of_the_first_trial():
    readouts = motor.readouts(FIVE["hand"], FIVE["rotation"], sigma_r=5, sigma_c=0.4, motor_sd=2, bias=0.5)
    assert_allclose([values[0] for values in readouts.values()], [4.0192, 2.9054, 0.4901], atol=1e-4)


@pytest.mark.parametrize("name", motor.MODELS)
def test_simulation_equals_a_loop_over_trials(name):
    model, design = motor.MODELS[name], motor.task(60, np.random.default_rng(0))
    hand = 0.5 + 1.87 * np.random.default_rng(1).standard_normal(130)
    for t in range(1, 130):
        hand[t] += motor.correction(name, {**design, "hand": hand}, **model.typical)[t - 1]
    simulated = model.simulate(design, np.random.default_rng(1), **model.typical)
    assert_allclose(simulated["hand"], hand, atol=1e-9)
    assert_allclose(simulated["motor_sd"], hand[20:70].std(ddof=1))


def test_a_gap_or_a_new_subject_breaks_the_chain():
    assert motor.is_modelled(select(FIVE, np.array([0, 1, 3, 4]))).tolist() == [True, True, False, True]
    assert motor.follows({**FIVE, "subject": np.array([1, 1, 2, 2, 2])}).tolist() == [0, 1, 0, 1, 1]


def test_rem_has_no_zero_over_zero():
    found = motor.correction("REM", FIVE, sigma=0.01, scale=1, irrelevance=0, bias=0)
    assert_allclose(found, -FIVE["feedback"] * (FIVE["hand"] + FIVE["rotation"]))


def test_the_linear_model_is_least_squares_and_its_bins_show_its_rate():
    rng, model = np.random.default_rng(0), motor.MODELS["linear"]
    data = model.simulate(motor.task(6000, rng), rng, rate=0.6, bias=1)
    slope, intercept = np.polyfit((data["feedback"] * data["rotation"])[69:-1], data["hand"][70:], 1)
    best = fit(model, data)
    assert_allclose(list(best.parameters.values()), [-slope, intercept], atol=1e-3)
    assert best.bic == pytest.approx(-2 * model.log_likelihood(data, **best.parameters) + 2 * np.log(6000))
    rotation, hand, adaptation = motor.binned_triplets([data])
    assert len(rotation) == 25
    assert_allclose([np.polyfit(x, adaptation, 1)[0] for x in (rotation, hand)], [-0.6, 0], atol=0.06)
