import json

import numpy as np
import pytest
import xarray as xr

from pipeline.analysis.selection.group import compare_group
from pipeline.config.study import Study
from pipeline.core.cells import make_cells
from pipeline.core.errors import InputError

LEARNERS = {
    "DC": {"model": "dirichlet_categorical", "statistics": "SP", "readouts": ["PS", "BS"]},
    "HMM": {"model": "hidden_markov", "statistics": "SP", "readouts": "PS"},
}
CELLS = make_cells(["Cz", "T7"], [-0.1, 0.0, 0.1])
MAP = ("model", "channel", "time")


@pytest.fixture
def group():
    evidence = {}

    def add(values=(0, 0, 0), cells=CELLS, excluded=None, n_trials=100, **extra):
        maps = (np.ones((len(cells.time), len(cells.channels), 3)) * np.transpose(values)).T
        variables = dict.fromkeys(("log_bayes_factor", "weight", "explained"), (MAP, maps)) | {
            "flat": (MAP[1:], np.zeros(maps.shape[1:], bool)),
            "variance_left": ("model", np.ones(3)),
        }
        result = xr.Dataset(
            variables | extra, {**cells.coords(), "level": ["a", "b"]}, {"n_trials": n_trials}
        )
        evidence[str(len(evidence))] = xr.Dataset(attrs={"excluded": excluded}) if excluded else result

    def compare(effects=None, **config):
        study = Study(learners=LEARNERS, **config)
        settings = {name: getattr(study, name) for name in ("learners", "hierarchy", "comparisons", "seed")}
        return compare_group(evidence, effects, **settings)

    return add, compare


def test_subjects_are_aligned_by_channel_name_and_time(group):
    add, compare = group
    add(np.array([[[1, 2, 3], [10, 20, 30]]] * 3))
    finer = make_cells(["t3", "Oz", "Cz"], np.linspace(-0.1, 0.1, 5))
    add(np.array([[[10, 0, 20, 0, 30], [9] * 5, [1, 0, 2, 0, 3]]] * 3), finer)
    add(excluded="too noisy")
    summary = compare()["summary"]
    assert summary.log_bayes_factor[0].values.tolist() == [[2, 4, 6], [20, 40, 60], [9, 9, 9]]
    assert summary.n_subjects.to_series().to_dict() == {"Cz": 2, "T7": 2, "Oz": 1}
    assert json.loads(summary.excluded_subjects) == {"2": "too noisy"}


def test_gridded_models_pay_the_mean_post_stimulus_gap(group):
    add, compare = group
    for gap in (1, 3):
        gaps = np.array([gap, 2 * gap, 0])[:, None, None] * np.array([[100, 1, 1]] * 2)
        add((5, 5, 5), gap=(MAP, gaps))
    assert compare()["summary"].log_bayes_factor[:, 0, 0].values.tolist() == [4, 4, 10]


def test_readouts_carry_their_weights_and_sign_agreement(group):
    add, compare = group
    for first in (9, 9, 9, -3):
        add((first, 1, 0))
    readout = compare()["readout"].sel(option="PS")
    assert (readout.weight == 6).all()
    assert (readout.agreeing == 3).all()
    assert readout.shown.dtype == bool


@pytest.mark.parametrize(("second", "answer"), [((9, 0, 0), "same"), ((0, 9, 0), "different")])
def test_groups_and_levels_are_told_apart_only_when_they_differ(group, second, answer):
    add, compare = group
    by_level = np.ones((2, 3, 2, 3)) * np.array([(9, 0, 0), second])[..., None, None]
    for index in range(20):
        add((9, 0, 0) if index < 10 else second, log_bayes_factor_by_level=(("level", *MAP), by_level))
    readouts = {"by": "readout", "models": "DC", "threshold": 0.8}
    results = compare(
        fit={"separately_by": "session"},
        comparisons={
            "groups": {**readouts, "groups": {"young": list(range(10)), "old": list(range(10, 20))}},
            "sessions": {**readouts, "levels": ["a", "b"]},
            "second": {**readouts, "levels": "b"},
        },
    )
    for name, winner in {
        "groups": answer,
        "sessions": answer,
        "second": ["PS", "BS"][np.argmax(second)],
    }.items():
        assert set(results[name].option.values[results[name].winner.values].ravel()) == {winner}
        assert results[name].shown.all()


def test_a_study_with_nobody_left_says_why(group):
    add, compare = group
    add(excluded="every epoch was rejected")
    with pytest.raises(InputError, match="0: every epoch was rejected"):
        compare()


def test_one_subjects_missing_channel_costs_the_others_nothing(group):
    add, compare = group
    for _ in range(11):
        add(np.array([[[0] * 3, [20] * 3], *[[[0] * 3] * 2] * 2]))
    whole = compare()["class"].sel(channel="T7")
    add(cells=CELLS.pick([0]))
    after = compare()["class"].sel(channel="T7")
    assert after.shown.all()
    np.testing.assert_allclose(after.exceedance, whole.exceedance, atol=1e-3)


def test_a_subject_with_few_trials_hardly_moves_the_weight_map(group):
    add, compare = group
    add((0.1, 0, 0), n_trials=2970)
    add((-0.5, 0, 0), n_trials=82)
    assert compare()["summary"].weight[0].min() > 0.06


@pytest.mark.parametrize("supports_learner", [True, False])
def test_a_learner_is_shown_only_within_an_effect_that_supports_one(group, supports_learner):
    add, compare = group
    for _ in range(12):
        add((20, 0, 0))
    extent = np.array([[[False, False, True], [False] * 3]])
    effects = xr.Dataset(
        {"extent": (("effect", *MAP[1:]), extent), "supports_learner": ("effect", [supports_learner])},
        CELLS.coords(),
    )
    for name, result in compare(effects).items():
        assert name == "summary" or (result.shown == extent[0] * supports_learner).all()
