import numpy as np
import pandas as pd
import pytest
import xarray as xr

import learners
from pipeline import analyse
from pipeline.analysis.selection.group import compare_group
from pipeline.config.study import Study
from pipeline.core.cells import make_cells
from pipeline.core.models import list_models, model_coords
from pipeline.core.trials import trials_from_runs
from pipeline.results import Results

MAP = ("model", "channel", "time")
LEARNERS = {
    "DC": {"model": "dirichlet_categorical", "statistics": ["SP", "TP1"]},
    "rivals": {"model": "rivals", "readouts": ["change"]},
}


def sunflower(n_channels):
    """Evenly spread positions over the upper half of a head."""
    height = 1 - (np.arange(n_channels) + 0.5) / n_channels
    angle, radius = 2.399963 * np.arange(n_channels), np.sqrt(1 - height**2)
    return 0.09 * np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height]) + (0, 0, 0.04)


def simulate_results(
    planted=(),
    *,
    n_subjects=10,
    channels=("A", "B", "C", "D"),
    positions=None,
    time=None,
    follows=True,
    stimulus_effect=None,
    types="eeg",
    units="uV",
    **config,
):
    """Run the real group comparisons on simulated evidence, gated by a sequence test as in format 1.

    `planted` lists (models, channel indices, (start, end) in seconds). With `follows`, the test passes there.
    """
    events = {"stimuli": {"low": ["low"], "high": ["high"]}}
    study = Study.model_validate({"events": events, "learners": LEARNERS, **config})
    models, rng = list_models(study.learners), np.random.default_rng(0)
    time = np.arange(-5, 31) / 100 if time is None else time
    positions = sunflower(len(channels)) if positions is None else positions
    cells = make_cells(channels, time, positions=positions, types=types, units=units)
    signal = np.zeros((len(models), *cells.shape))
    for names, where, (start, end) in planted:
        chosen = [model.name in names.split() for model in models]
        signal[np.ix_(chosen, where, (time >= start) & (time <= end))] = 1
    datasets = {}
    for space in ("", "regions/")[: 1 + bool(study.regions)]:
        if space:
            cells = make_cells(list(study.regions))
            signal = np.repeat(signal.max(axis=(1, 2), keepdims=True), len(study.regions), axis=1)
        evidence = {"00": xr.Dataset(attrs={"excluded": "too few trials"})}
        for number in range(1, n_subjects + 1):
            values = 20 * signal - 3 + 0.1 * rng.normal(size=signal.shape)
            weight = signal * (-0.1 if number == 2 else 0.3) + 0.01 * rng.normal(size=signal.shape)
            variables = {
                "log_bayes_factor": (MAP, values),
                "weight": (MAP, weight),
                "explained": (MAP, weight**2),
                "variance_left": ("model", np.linspace(1, 0, len(models))),
                "flat": (MAP[1:], np.zeros(cells.shape, bool)),
            }
            coords = {**model_coords(models), **cells.coords()}
            evidence[f"{number:02}"] = xr.Dataset(variables | cells.describe(), coords, {"n_trials": 500})
        datasets |= {
            f"{space}comparisons/{name}": each
            for name, each in compare(study, evidence, cells, signal.any(axis=0) & follows).items()
        }
    if stimulus_effect:
        datasets["erp"] = xr.Dataset(attrs={"stimulus_effect": stimulus_effect, "skipped": "Not simulated."})
    trials = {name: trials_from_runs([np.arange(500) // 3 % 2], study.alphabet) for name in evidence}
    return Results.in_memory(study, datasets, trials)


def compare(study, evidence, cells, passes):
    options = {name: getattr(study, name) for name in ("learners", "hierarchy", "comparisons", "seed")}
    if not study.sequence_test.enabled:
        return compare_group(evidence, None, **options)
    variables = {"extent": (("effect", *cells.dims), passes[None]), "supports_learner": ("effect", [True])}
    found = compare_group(evidence, xr.Dataset(variables, cells.coords()), **options)
    tested = [name for name, each in study.learners.items() if not each.is_rival and each.model != "table"]
    tables = [name for name, each in study.learners.items() if each.model == "table"]
    found["summary"].attrs["untested"] = str(tables).replace("'", '"')
    p = np.broadcast_to(np.where(passes, 0.002, 0.5), (len(tested), *cells.shape))
    found["sequence_test"] = xr.Dataset(
        {"p_value": (("family", *cells.dims), p), "statistic": (("family", *cells.dims), -np.log(p))},
        {"family": tested, **cells.coords()},
        {"alpha": 0.05, "threshold": 3.0, "n_surrogates": 3, "surrogates": "simulated"},
    )
    return found


@pytest.fixture(scope="session")
def simulated():
    return simulate_results


def analyse_simulated(size, *, shape=(4, 30), n_subjects=8, lacking=0, **sections):
    """A whole analysis of simulated data in which DC-TP1-PS drives the first channels at 150 ms.

    The first `lacking` subjects do not have the last channel.
    """
    rng, data, trials = np.random.default_rng(0), {}, {}
    time = np.arange(shape[1]) / 100 - 0.05 if shape else None
    for subject in range(n_subjects):
        sequence = learners.roving_sequence(500, seed=subject)[0]
        sequence = sequence[sequence < 2]
        surprise = learners.dirichlet_categorical(sequence, statistic="TP1", tau=0.05, n_symbols=2).predictive
        values = size * (surprise - surprise.mean()) / surprise.std()
        coords = {"channel": ["Cz", "C3", "C4", "Pz"][: shape[0]], "time": time} if shape else {}
        if shape:
            pattern = np.outer(0.5 ** np.arange(shape[0]), np.exp(-0.5 * ((time - 0.15) / 0.03) ** 2))
            values = values[:, None, None] * pattern
        values = values + rng.normal(size=values.shape)
        attrs = {"units": "uV" if shape else "ms"}
        data[f"{subject + 1:02}"] = xr.DataArray(values, coords, ["epoch", *coords], attrs=attrs)
        if subject < lacking:
            data[f"{subject + 1:02}"] = data[f"{subject + 1:02}"][:, :-1]
        columns = {"stimulus": np.array(["low", "high"])[sequence], "onset": 2.0 * np.arange(len(sequence))}
        trials[f"{subject + 1:02}"] = pd.DataFrame(columns)
    learner = {"model": "dirichlet_categorical", "statistics": ["SP", "TP1"], "readouts": ["PS", "BS"]}
    return analyse(data, trials, **{"learners": {"DC": learner}, "report": {"dpi": 72}, **sections})


@pytest.fixture(scope="session")
def analysed():
    return analyse_simulated


@pytest.fixture(scope="session")
def learning():
    return analyse_simulated(1.0, regions={"early": {"window_s": [0.1, 0.2]}})
