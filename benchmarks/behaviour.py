"""Behavioural studies through the command, and the shared fit beside a plain use of SciPy."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.timing import Row, best_time
from benchmarks.workflow import run
from learners.observers import motor_adaptation
from learners.observers.fitting import fit
from learners.observers.observer import Data, Observer, as_sets
from pipeline.config.loading import read_config
from pipeline.workflow.bundled import CONFIGS

NUMEROSITY = Path(__file__).parents[2] / "shared/behaviour/numerosity_comparison/trials.csv.gz"


def plain_fit(observer: Observer, data: Data) -> float:
    """The best log-likelihood of ten L-BFGS-B searches with SciPy's own finite differences."""
    likelihood = observer.likelihood(data)
    bounds = np.array([(each.low, each.high) for each in observer.parameters.values()])

    def cost(values: np.ndarray) -> float:
        return -likelihood(**as_sets(dict(zip(observer.parameters, values, strict=True)))).sum()

    starts = np.random.default_rng(0).uniform(*bounds.T, (10, len(bounds)))
    return -min(minimize(cost, start, bounds=bounds).fun for start in starts)


def measure() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    for name, n_trials in [("PIECE", 100), ("PIECE", 1200), ("PReMo", 1200), ("PIECE", 20_000)]:
        observer = motor_adaptation.MODELS[name]
        data = observer.simulate(motor_adaptation.task(n_trials, rng), rng, **observer.typical)
        ours, plain = partial(fit, observer, data), partial(plain_fit, observer, data)
        note = f"log-likelihood {ours().log_likelihood - plain():+.2f} against the yardstick's"
        seconds = [best_time(each, repeats=2, warm_up=False) for each in (ours, plain)]
        yield Row(f"fit {name}, {n_trials} trials, 10 starts", seconds[0], "L-BFGS-B", seconds[1], note)
    studies = {
        "6 adaptation models, 16 simulated people x 1,200 trials": read_config(
            CONFIGS / "motor-adaptation.yaml"
        )
    }
    if NUMEROSITY.exists():
        studies["numerosity, 3 models, 64 people"] = config = read_config(CONFIGS / "numerosity.yaml")
        config["behaviour"]["table"] = str(NUMEROSITY)
    for case, config in studies.items():
        with tempfile.TemporaryDirectory() as scratch:
            seconds, memory = run(Path(scratch), config)
            yield Row(f"{case}: whole command, with recovery and report", seconds, note=memory)
