"""All group comparisons of one space, cell by cell."""

from collections.abc import Collection, Mapping

import numpy as np
import xarray as xr

from pipeline.analysis.selection.configured import run_comparison
from pipeline.analysis.selection.gather import Group
from pipeline.analysis.selection.hierarchy import run_hierarchy
from pipeline.analysis.selection.settings import Comparison, Hierarchy
from pipeline.analysis.selection.step import Step
from pipeline.core.cells import Cells, cells_of
from pipeline.core.errors import InputError
from pipeline.core.models import Learner, list_models


def compare_group(
    evidence: Mapping[str, xr.Dataset],
    effects: xr.Dataset | None,
    *,
    learners: Mapping[str, Learner],
    hierarchy: Hierarchy,
    comparisons: Mapping[str, Comparison],
    seed: int,
) -> dict[str, xr.Dataset]:
    """The `summary`, the hierarchy's steps and the config's own comparisons, by name.

    A cell is shown only within one of the `effects`, and for a learner only if that effect allows it.
    """
    group = Group(evidence, list_models(learners))
    if not group.subjects:
        reasons = "".join(f"\n  {subject}: {reason}" for subject, reason in group.excluded.items())
        raise InputError(f"Every subject is excluded. Check the settings under preprocess.{reasons}")

    def gate(names: Collection[str]) -> np.ndarray | bool:
        if effects is None:
            return True
        if "skipped" in effects.attrs:
            return False
        allowed = effects["supports_learner"].values | any(learners[name].is_rival for name in names)
        extent = group.cells.take(effects["extent"].values[allowed].any(axis=0), cells_of(effects))
        return extent.ravel() == 1

    log_evidence = group.log_evidence(group.subjects)
    untested = [name for name, learner in learners.items() if effects is None and not learner.is_rival]
    summary = group.summarise(log_evidence, untested=untested)
    steps = run_hierarchy(log_evidence, learners, hierarchy, seed=seed, gate=gate)
    if "readout" in steps:
        _add_weights(steps["readout"], summary)
    for name, settings in comparisons.items():
        steps[name] = run_comparison(name, settings, group, log_evidence, gate, seed)
    return {"summary": summary} | {name: _as_dataset(step, group.cells) for name, step in steps.items()}


def _add_weights(readout: Step, summary: xr.Dataset) -> None:
    """Give each option the group's weights for its model; 0 where a cell's path has no such readout."""
    model = readout.values.pop("model") - 1
    for name in ("weight", "explained", "explained_error", "agreeing"):
        by_cell = summary[name].values.reshape(summary.sizes["model"], -1).T
        readout.values[name] = np.where(model < 0, 0, np.take_along_axis(by_cell, model, axis=1))


def _as_dataset(step: Step, cells: Cells) -> xr.Dataset:
    variables = {
        name: (
            ("option",) * (values.ndim - 1) + cells.dims,
            values.T.reshape(*values.shape[1:], *cells.shape),
        )
        for name, values in {**step.values, "probability": step.probability, "winner": step.winner}.items()
    }
    about = {"measure": step.measure, "threshold": step.threshold, "kind": step.kind}
    return xr.Dataset(variables, {"option": step.options, **cells.coords()}, about)
