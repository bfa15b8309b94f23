"""The stepwise comparison: class, then order, statistic and readout along each cell's own winners."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pipeline.analysis.selection.settings import Hierarchy, Method
from pipeline.analysis.selection.step import Step, start_step
from pipeline.core.models import NULL, Learner, list_models

Gate = Callable[[Collection[str]], np.ndarray | bool]
"""Given the names of the learners behind an option, the cells in which it may be shown."""


class Branch(NamedTuple):
    """Cells that took the same path, and the models that are still in play there."""

    cells: np.ndarray
    members: list[int]


def run_hierarchy(
    evidence: np.ndarray,
    learners: Mapping[str, Learner],
    settings: Hierarchy,
    *,
    seed: int = 0,
    gate: Gate = lambda names: True,
) -> dict[str, Step]:
    """Compare (n_cells, n_subjects, 1 + n_models) log evidence, whose first model is the null.

    Every step has `shown` among its values. Later steps are computed in every cell, for the learner that
    is ahead there, and have `learner` and `path`; `readout` also has `model`, the index of the best model
    behind each option. Steps with a single option are left out.
    """
    return _Walk(evidence, learners, settings, seed).run(gate)


def is_transition(statistic: str) -> bool:
    return re.fullmatch(r"TP\d+", statistic) is not None


class _Walk:
    def __init__(self, evidence: np.ndarray, learners: Mapping[str, Learner], settings: Hierarchy, seed: int):
        self.evidence, self.settings, self.seed = evidence, settings, seed
        self.models = [NULL, *list_models(learners)]
        self.taking_part = settings.learners or list(learners)
        self.followed = [name for name in self.taking_part if not learners[name].is_rival]
        self.pinned_statistic = None
        for model in self.models:
            if settings.follow in (model.learner, model.path):
                self.followed = [model.learner]
                self.pinned_statistic = None if settings.follow == model.learner else model.statistic

    def run(self, gate: Gate) -> dict[str, Step]:
        classes = self._classes(gate)
        steps = {"class": classes}
        if self.followed:
            standing = classes.probability[:, [classes.options.index(name) for name in self.followed]]
            branches = [
                Branch(standing.argmax(axis=1) == index, self._by("learner")[name])
                for index, name in enumerate(self.followed)
            ]
            passed = classes.values["shown"] & np.any(
                [classes.won_by(name) for name in self.followed], axis=0
            )
            steps["order"], branches = self._order(branches, passed)
            steps["statistic"], branches, passed = self._statistic(branches, passed)
            steps["readout"] = self._readout(branches, passed)
        return {name: step for name, step in steps.items() if len(step.options) > 1}

    def _by(self, part: str, members: Iterable[int] | None = None) -> dict[str, list[int]]:
        families: dict[str, list[int]] = {}
        for index in range(len(self.models)) if members is None else members:
            families.setdefault(getattr(self.models[index], part) or self.models[index].learner, []).append(
                index
            )
        return families

    def _classes(self, gate: Gate) -> Step:
        families = {name: self._by("learner")[name] for name in [NULL.name, *self.taking_part]}
        step = start_step(
            len(self.evidence), list(families), "exceedance", self.settings.thresholds.learner_class
        )
        step.compare(self.evidence, families, seed=self.seed)
        allowed = np.any([step.won_by(name) & gate([name]) for name in self.taking_part], axis=0)
        step.values["shown"] = step.decided & allowed
        return step

    def _step(
        self,
        branches: list[Branch],
        split: Callable[[list[int]], dict[str, list[int]]],
        threshold: float,
        measure: str = "exceedance",
        method: Method = "posterior",
    ) -> Step:
        """Compare, within each branch, the families that `split` makes of its models."""
        options = dict.fromkeys(name for branch in branches for name in split(branch.members))
        step = start_step(len(self.evidence), list(options) or [""], measure, threshold)
        step.values["learner"] = np.empty(len(self.evidence), object)
        step.values["contested"] = np.zeros(len(self.evidence), bool)
        for cells, members in branches:
            step.values["learner"][cells] = self.models[members[0]].learner
            if families := split(members):
                step.compare(self.evidence, families, cells, seed=self.seed, method=method)
                step.values["contested"][cells] = len(families) > 1
        return step

    def _orders(self, members: list[int]) -> dict[str, list[int]]:
        return {name: own for name, own in self._by("statistic", members).items() if is_transition(name)}

    def _order(self, branches: list[Branch], passed: np.ndarray) -> tuple[Step, list[Branch]]:
        step = self._step(branches, self._orders, self.settings.thresholds.order)
        step.values["shown"] = passed & step.decided & step.values.pop("contested")
        onward = []
        for cells, members in branches:
            orders = self._orders(members)
            rest = [index for index in members if not is_transition(self.models[index].statistic)]
            if self.pinned_statistic in orders:
                onward.append(Branch(cells, rest + orders[self.pinned_statistic]))
            elif len(orders) < 2:
                onward.append(Branch(cells, members))
            else:
                onward.append(Branch(cells & ~step.decided, members))
                onward += [
                    Branch(cells & step.decided & step.won_by(name), rest + own)
                    for name, own in orders.items()
                ]
        return step, onward

    def _statistic(self, branches: list[Branch], passed: np.ndarray) -> tuple[Step, list[Branch], np.ndarray]:
        orders = {name for branch in branches for name in self._orders(branch.members)}

        def split(members: list[int]) -> dict[str, list[int]]:
            families: dict[str, list[int]] = {}
            for name, own in self._by("statistic", members).items():
                families.setdefault("TP" if name in orders and len(orders) > 1 else name, []).extend(own)
            return families

        step = self._step(branches, split, self.settings.thresholds.statistic)
        step.values["shown"] = passed & step.decided & step.values.pop("contested")
        winners = [
            Branch(cells & step.won_by(name), own)
            for cells, members in branches
            for name, own in split(members).items()
        ]
        step.values["path"] = self._paths(winners)
        if self.pinned_statistic is None:
            return step, winners, passed & step.decided
        pinned = [Branch(np.ones_like(passed), self._by("path")[str(self.settings.follow)])]
        return step, pinned, passed & step.decided & (step.values["path"] == self.settings.follow)

    def _readout(self, branches: list[Branch], passed: np.ndarray) -> Step:
        step = self._step(
            branches,
            lambda members: self._by("readout", members),
            self.settings.thresholds.readout,
            "protected_exceedance",
            self.settings.readout_method,
        )
        del step.values["contested"]
        summed = sum(np.nan_to_num(own.astype(float)) for own in self.evidence.swapaxes(0, 1))
        best = np.zeros(step.probability.shape, int)
        for cells, members in branches:
            for name, own in self._by("readout", members).items():
                best[cells, step.options.index(name)] = np.take(
                    own, np.asarray(summed)[cells][:, own].argmax(axis=1)
                )
        step.values |= {"shown": passed, "path": self._paths(branches), "model": best}
        return step

    def _paths(self, branches: list[Branch]) -> np.ndarray:
        paths = np.empty(len(self.evidence), object)
        for cells, members in branches:
            names = list(self._by("path", members))
            paths[cells] = names[0] if len(names) == 1 else f"{self.models[members[0]].learner}-TP"
        return paths
