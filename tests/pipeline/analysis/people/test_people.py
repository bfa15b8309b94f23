"""Simulated people, whose half-lives are known."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import learners
from pipeline import analyse, load_results
from pipeline.analysis.people import contrasts
from pipeline.analysis.people.levels import labels_of
from pipeline.analysis.regressors.compute import compute_regressors
from pipeline.config.loading import validate_study
from pipeline.core.errors import InputError
from pipeline.core.trials import Alphabet, trials_from_frame

DC = {"model": "dirichlet_categorical", "statistics": "TP1", "readouts": "PS"}


def surprise(stimulus, half_life):
    tau = np.log(2) / half_life
    return learners.dirichlet_categorical(stimulus, statistic="TP1", tau=tau, n_symbols=2).predictive


def person(rng, half_life, n=600):
    stimulus = rng.integers(2, size=n)
    own = surprise(stimulus, half_life)
    is_right = rng.random(n) < 1 / (1 + np.expm1(own) ** 3)
    columns = {
        "stimulus": stimulus,
        "rt": np.exp(6 + 0.5 * own + rng.normal(0, 0.1, n)),
        "guess": np.where(is_right, stimulus, 1 - stimulus),
        "task": (task := np.arange(n) // 50 % 2),
        "amplitude": (1 + task) * stats.zscore(own) + 3 * task * stimulus + rng.normal(0, 1.5, n),
    }
    return pd.DataFrame(columns)


def trials_of(frame):
    return trials_from_frame(frame, Alphabet(stimuli=["0", "1"]), subject="01")


def learner_of(**settings):
    return validate_study({"learners": {"x": settings}}, "test").learners["x"]


@pytest.mark.parametrize("fitted", [{"column": "rt", "log": True}, {"choice": "guess"}])
@pytest.mark.parametrize("half_life", [2, 16])
def test_behaviour_gives_the_half_life_that_the_regressors_then_have(fitted, half_life):
    trials = trials_of(person(np.random.default_rng(1), half_life, 3000))
    found = (learner := learner_of(**DC, fitted=fitted)).person(trials)
    assert np.log(2) / found.values["tau"] == pytest.approx(half_life, rel=0.3)
    (values,) = compute_regressors({"x": learner}, trials).values()
    np.testing.assert_allclose(values[0], surprise(trials.symbol, np.log(2) / found.values["tau"]))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("windowed_counts", "window"),
        ("change_point", "hazard"),
        ("delta_rule", "rate"),
        ("hierarchical_gaussian_filter", "volatility"),
    ],
)
def test_every_grid_can_be_fitted_or_given(model, name):
    trials, common = trials_of(person(np.random.default_rng(0), 3)), {**DC, "model": model}
    value = learner_of(**common, fitted={"column": "rt"}).person(trials).values[name]
    given = learner_of(**common, by_subject=pd.DataFrame({"subject": [1], name: [value]}))
    fixed = learner_of(**common, **{name: value})
    np.testing.assert_array_equal(*compute_regressors({"a": given, "b": fixed}, trials).values())


def test_the_digital_filter_and_a_function_can_be_fitted(tmp_path):
    rng, memories = np.random.default_rng(0), [0.5, 2, 8]
    stimulus = rng.integers(2, size=2000)
    rt = learners.digital_filter(stimulus, short_memory=2).predictive + rng.normal(0, 0.02, 2000)
    (tmp_path / "mine.py").write_text(
        "import learners\n"
        "def f(sequence, n_symbols, k):\n"
        "    return {'PS': learners.digital_filter(sequence, short_memory=k).predictive}"
    )
    own = {"model": "function", "file": tmp_path / "mine.py", "function": "f", "readouts": "PS"}
    for entry in {"model": "digital_filter", "short_memory": memories}, own | {"grid": {"k": memories}}:
        learner = learner_of(**entry, fitted={"column": "rt"})
        trials = trials_of(pd.DataFrame({"stimulus": stimulus, "rt": rt}))
        assert list(learner.person(trials).values.values()) == [2]
        (values,) = compute_regressors({"x": learner}, trials).values()
        np.testing.assert_allclose(values[0], learners.digital_filter(stimulus, short_memory=2).predictive)


def test_a_bids_folder_has_its_own_participants(tmp_path):
    (tmp_path / "participants.tsv").write_text(
        "participant_id\tgroup\nsub-01\tpatient\nsub-02\tn/a\n03\tPatient"
    )
    config = {"data": {"bids_root": tmp_path}, "events": {"stimuli": {"a": 0, "b": 1}}}
    study = validate_study(config | {"differences": {"groups": "group"}}, "test")
    assert labels_of(study.differences, "group", ["02", "01", "03"]).tolist() == ["", "patient", "patient"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({**DC, "statistics": ["SP", "AP"], "fitted": {"column": "rt"}}, "fitted.statistic is missing"),
        ({**DC, "tau": 0.1, "fitted": {"column": "rt"}}, "list several"),
        ({**DC, "by_subject": {"01": {"half_life": 0}}}, "above 0"),
        ({"model": "delta_rule", "by_subject": {"01": {"rate": 2}}}, "rate of subject 01 should be less"),
    ],
)
def test_bad_settings_name_the_cause(settings, message):
    with pytest.raises(InputError, match=message):
        learner_of(**settings)


def test_conditions_that_differ_only_in_letter_case_are_refused():
    table = person(np.random.default_rng(0), 4).assign(subject="01")
    table["task"] = np.resize(["attend", "Attend"], len(table))
    asked = {"measure": {"column": "amplitude"}, "differences": {"conditions": "task"}}
    with pytest.raises(InputError, match="'Attend' and 'attend'"):
        analyse(None, table, learners={"DC": DC}, **asked)


def test_two_groups_are_compared_by_welchs_test():
    rng, x = np.random.default_rng(0), np.repeat([0.0, 1.0], [6, 15])
    values = rng.normal(0, 3 - 2 * x)
    expected = stats.ttest_ind(values[6:], values[:6], equal_var=False)
    found = contrasts.trend(values, x)
    np.testing.assert_allclose(
        found[1:], [*expected.confidence_interval(), expected[0], expected.df, expected[1]]
    )


def test_planted_groups_and_conditions_from_the_config_and_from_analyse(run_study, tmp_path):
    rng, lives = np.random.default_rng(0), np.repeat([2, 16], 5)
    table = pd.concat(person(rng, life).assign(subject=f"0{n}") for n, life in enumerate(lives))
    people = pd.DataFrame({"participant_id": range(10), "group": np.where(lives == 2, "fast", "slow")})
    people["age"] = lives + rng.integers(20, 24, 10)
    table.to_csv(tmp_path / "trials.csv", index=False)
    people.to_csv(tmp_path / "people.csv", index=False)
    asked = {"groups": "group", "traits": "age", "conditions": "task"}
    sections = {
        "learners": {
            "DC": DC,
            "own": {**DC, "statistics": "SP", "fitted": {"column": "rt", "log": True, "statistic": "TP1"}},
        },
        "events": {"stimuli": {"a": 0, "b": 1}},
    }
    measure = {"column": "amplitude", "unit": "uV"}
    files = {
        "measure": {**measure, "table": "trials.csv"},
        "differences": {**asked, "participants": "people.csv"},
    }
    run_study(tmp_path, {"output": "out", **sections, **files}, "--cores", "1")
    stored = load_results(tmp_path / "out")
    results = analyse(None, table, measure=measure, differences={**asked, "participants": people}, **sections)
    pd.testing.assert_frame_equal(stored.differences, results.differences, rtol=1e-3, check_dtype=False)

    tests = results.differences.set_index(["column", "quantity"])
    found = set(tests.index[tests.p_corrected < 0.05])
    assert found == {("group", "half_life"), ("age", "half_life"), ("task", "slope")}
    assert tests.loc["group", "half_life"][["first_value", "second_value"]].tolist() == pytest.approx(
        [2, 16], rel=0.3
    )
    # One half-life for both groups shrinks both tasks' slopes, so only their ratio is as planted.
    task = tests.loc["task", "slope"]
    assert task.second_value / task.first_value == pytest.approx(2, rel=0.15)
    effect = results.dataset("effects").sel(effect=1)
    assert ((effect.subject_half_life_low < lives) & (lives < effect.subject_half_life_high)).sum() >= 8
    assert effect.subject_half_life_high[:5].max() < effect.subject_half_life_low[5:].min()
    fitted = stored.table("parameters").query("parameter == 'half_life'")
    np.testing.assert_allclose(fitted.value, lives, rtol=0.8)
    reused = learner_of(**DC, by_subject=tmp_path / "out" / "parameters.tsv").by_subject
    np.testing.assert_allclose([np.log(2) / each["tau"] for each in reused.values()], fitted.value)
    assert any("half-life of effect 1 differs by group" in line for line in stored.findings())
    assert not {"channel", "scalp", "EEG"} & set((tmp_path / "out" / "findings.txt").read_text().split())
