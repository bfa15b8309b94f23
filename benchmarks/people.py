"""What each person's parameters and the differences between people cost, and whether they are calibrated.

`python -m benchmarks people` times them. `python -m benchmarks.people` simulates studies of them.
"""

import argparse
import time
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.timing import Row, best_time
from learners.grids import TAU_GRID
from pipeline import analyse
from pipeline.analysis.effects.design import Design
from pipeline.analysis.effects.shared_model import z_values
from pipeline.analysis.evidence.settings import Fit
from pipeline.analysis.people import contrasts
from pipeline.analysis.people.levels import Level
from pipeline.analysis.people.pooling import pool_half_lives
from pipeline.analysis.regressors.settings import DirichletCategorical
from pipeline.core.trials import Alphabet, trials_from_runs

DC = {"model": "dirichlet_categorical", "statistics": "TP1", "readouts": "PS"}
SLOPE, SLOPE_SD, LOG_HALF_LIFE_SD = 0.2, 0.06, 0.5
CASES = {
    "alike": [(12, 600, 1, 6), (12, 600, 1, 6)],
    "noise 1 and 3": [(12, 600, 1, 6), (12, 600, 3, 6)],
    "1,200 and 200 trials": [(12, 1200, 1, 6), (12, 200, 1, 6)],
    "20 quiet, 6 noisy": [(20, 600, 1, 6), (6, 300, 2, 6)],
    "half-lives 2 and 16": [(12, 600, 1, 2), (12, 600, 1, 16)],
}
"""For each group or condition: subjects, trials, the noise's SD and the typical half-life."""


@cache
def _regressors(n_trials: int, seed: int) -> tuple[np.ndarray, Design]:
    runs = list(np.random.default_rng(seed).integers(2, size=(2, n_trials // 2)))
    learners = {"DC": DirichletCategorical.model_validate(DC)}
    design = Design(trials_from_runs(runs, Alphabet(stimuli=["a", "b"])), None, learners, Fit())
    return design.terms(design.models[0])[0], design


def _subject(rng: np.random.Generator, n_trials: int, noise: float, life: float, slope: float) -> tuple:
    unit, design = _regressors(n_trials, int(rng.integers(20)))
    signal = unit[np.abs(TAU_GRID - np.log(2) / life).argmin()] * np.sqrt(n_trials)
    data = design.clear(slope * signal + rng.normal(0, noise, n_trials), 0)
    z = z_values(unit @ data / np.linalg.norm(data), np.array(design.freedom(0)))
    return z[None], design.freedom(0), unit @ data / np.sqrt(n_trials)


def _study(rng: np.random.Generator, groups: list[tuple[int, int, float, float]]) -> dict[str, float]:
    def draw(n: int) -> tuple[np.ndarray, np.ndarray]:
        return np.exp(rng.normal(0, LOG_HALF_LIFE_SD, n)), rng.normal(SLOPE, SLOPE_SD, n)

    def fits(group: tuple[int, int, float, float], people: tuple[np.ndarray, np.ndarray]) -> list[np.ndarray]:
        own = [_subject(rng, *group[1:3], group[3] * f, slope) for f, slope in zip(*people, strict=True)]
        return list(map(np.array, zip(*own, strict=True)))

    people = [draw(group[0]) for group in groups]
    first, second, again = (fits(groups[g], people[p]) for g, p in [(0, 0), (1, 1), (1, 0)])
    z, freedom, slopes = map(np.concatenate, zip(first, second, strict=True))
    x = np.repeat([0.0, 1.0], [group[0] for group in groups])
    trait, paired = (
        x + rng.normal(0, 0.5, len(x)),
        [np.array(pair) for pair in zip(first, again, strict=True)],
    )

    def slope(upper: np.ndarray) -> np.ndarray:
        return np.where(upper, *(Level("", slopes, z, freedom).among(m, "").slope for m in (upper, ~upper)))

    changes = [Level("", own[2], *own[:2]).slope for own in (first, again)]
    tests = {
        "groups: slope": contrasts.trend(slope(x > 0), x),
        "groups: half-life": contrasts.half_life_trend(z, freedom, TAU_GRID, x),
        "trait: slope": contrasts.trend(slope(trait > np.median(trait)), trait),
        "trait: half-life": contrasts.half_life_trend(z, freedom, TAU_GRID, trait),
        "conditions: slope": contrasts.mean_of(changes[1] - changes[0]),
        "conditions: half-life": contrasts.half_life_change(paired[0], paired[1], TAU_GRID),
    }
    lives = np.concatenate([group[3] * own[0] for group, own in zip(groups, people, strict=True)])
    _, low, high = pool_half_lives(z, freedom, TAU_GRID).subjects.T
    typical = pool_half_lives(second[0], second[1], TAU_GRID).typical
    return {name: test.p <= 0.05 for name, test in tests.items()} | {
        "subjects covered": np.mean((low <= lives) & (lives <= high)),
        "second group covered": typical[1] <= groups[1][3] <= typical[2],
    }


def measure() -> Iterator[Row]:
    rng, people = np.random.default_rng(0), []
    for subject in range(40):
        unit, design = _regressors(3000, subject % 20)
        rt, other = 10 * unit[80] + rng.normal(size=(2, 3000))
        columns = {"subject": subject, "rt": rt, "other": other, "task": np.arange(3000) // 100 % 2}
        people.append(design.trials.to_frame()[["run", "stimulus"]].assign(**columns))
    participants = pd.DataFrame({"subject": range(40), "group": np.arange(40) % 2})
    cases = {
        "": {"learners": {"DC": DC}},
        ", fitted to another column": {"learners": {"DC": {**DC, "fitted": {"column": "other"}}}},
        ", groups and conditions": {
            "learners": {"DC": DC},
            "differences": {"participants": participants, "groups": "group", "conditions": "task"},
        },
    }
    for name, sections in cases.items():
        seconds = best_time(
            lambda: analyse(None, pd.concat(people), measure={"column": "rt"}, **sections),  # noqa: B023
            repeats=1,
            warm_up=False,
            clock=time.process_time,
        )
        yield Row(f"A column, 40 x 3,000 trials, DC-TP1-PS{name}", seconds, note="CPU time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=500)
    n, rng = parser.parse_args().studies, np.random.default_rng(0)
    shares = {
        name: pd.DataFrame([_study(rng, groups) for _ in range(n)]).mean() for name, groups in CASES.items()
    }
    print((100 * pd.DataFrame(shares)).round(1).to_string())
