"""Real reaction times, against figures that were computed from them without this package."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

import learners
from pipeline import analyse

MEASURE = {"column": "rt_ms", "log": True, "limits": [150, 1300], "correct_only": True}


def read(shared, task):
    return pd.read_csv(shared / "behaviour" / "erp_core_rt" / f"{task}.csv", dtype={"subject": str})


def plain_covariates(table, beyond):
    runs = table.groupby(["subject", "run"], sort=False)
    trial, symbol = runs.cumcount() + 1, pd.factorize(table.stimulus)[0]
    drift = {"trial": trial, "log": np.log(trial), "first": trial == 1}
    columns = {f"{name}_{s}": 1.0 * values * (symbol == s) for name, values in drift.items() for s in (0, 1)}
    sequences = np.split(symbol, np.flatnonzero(trial == 1)[1:])
    if beyond:
        columns["change"] = np.concatenate([learners.change(each) for each in sequences])
        grid = {"use": np.repeat([0.1, 0.5, 0.9], 4), "recovery": np.tile([1.5, 4, 12, 40], 3)}
        rows = np.hstack([[learners.train_length(s), *learners.depression(s, **grid)] for s in sequences])
        columns |= {f"adaptation_{index}": row for index, row in enumerate(rows)}
    return columns


@pytest.mark.parametrize(
    ("task", "beyond", "half_life", "expected"),
    [
        ("flankers", False, 8, 11.0),
        ("flankers", True, 4, 9.0),
        ("oddball", False, 16, 8.5),
        ("oddball", True, 8, 5.4),
    ],
)
def test_slopes_match_an_independent_regression(shared, task, beyond, half_life, expected):
    columns = plain_covariates(table := read(shared, task), beyond)
    learner = {"statistics": "TP1", "readouts": "PS", "tau": np.log(2) / half_life}
    results = analyse(
        None,
        table.assign(**columns),
        measure=MEASURE,
        learners={"DC": {"model": "dirichlet_categorical", **learner}},
        fit={
            "covariates": ["run", "stimulus", "previous_stimulus", *table.filter(["incongruent"]), *columns]
        },
        sequence_test={"enabled": False},
    )
    weights = [results.subject_dataset(each, "evidence").weight.item() for each in results.subjects]
    assert ttest_1samp(weights, 0).statistic == pytest.approx(expected, rel=0.1)


def test_the_flankers_show_learning_with_the_defaults(shared):
    results = analyse(None, read(shared, "flankers"), measure=MEASURE)
    (effect,) = results.effects.itertuples()
    assert "learning transition probabilities or alternation probability." in results.findings()[0]
    assert effect.verdict == "learns"
    assert effect.best_model.startswith("DC") and effect.leading_model.startswith(("DC-TP", "DC-AP"))
