"""Subjects' evidence, brought onto the group's cells."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from pipeline.analysis.evidence.designs import grid_penalty
from pipeline.core.cells import cells_of, group_cells
from pipeline.core.models import Model, model_coords


class Group:
    """The subjects who are not excluded. `evidence` may read a subject from disk whenever it is asked."""

    def __init__(self, evidence: Mapping[str, xr.Dataset], models: list[Model]):
        self.evidence, self.models = evidence, models
        self.excluded: dict[str, str] = {}
        self.levels: dict[str, list[str]] = {}
        self.n_trials: dict[str, int] = {}
        self.own_cells = {}
        for subject, result in evidence.items():
            if "excluded" in result.attrs:
                self.excluded[subject] = result.attrs["excluded"]
                continue
            self.own_cells[subject], self.n_trials[subject] = cells_of(result), result.attrs["n_trials"]
            self.levels[subject] = result["level"].values.tolist() if "level" in result.coords else []
        self.subjects = list(self.own_cells)
        if self.subjects:
            self.cells = group_cells(list(self.own_cells.values()))

    def _aligned(self, subject: str, values: xr.DataArray) -> np.ndarray:
        return self.cells.take(values.values, self.own_cells[subject])

    def log_evidence(self, subjects: list[str], level: str | None = None) -> np.ndarray:
        """(n_cells, n_subjects, 1 + n_models) against the null, which comes first.

        It is NaN where a subject lacks the channel. Where the fit took the best value of a grid, models
        pay for it by their mean gap over channels, post-stimulus times and subjects.
        """
        evidence = np.zeros((self.cells.size, len(subjects), 1 + len(self.models)), np.float32)
        gaps, suffix = np.zeros(len(self.models)), "" if level is None else "_by_level"
        for index, subject in enumerate(subjects):
            result = self.evidence[subject] if level is None else self.evidence[subject].sel(level=level)
            values = self._aligned(subject, result[f"log_bayes_factor{suffix}"]).reshape(len(gaps), -1)
            evidence[:, index, 1:] = values.T
            evidence[np.isnan(values[0]), index, 0] = np.nan
            if "gap" in result:
                after = self.cells.time >= min(0, self.cells.time[-1])
                gap = self._aligned(subject, result[f"gap{suffix}"])[..., after]
                gaps += np.nanmean(gap.reshape(len(gaps), -1), axis=1, dtype=float)
        if gaps.any():
            evidence[..., 1:] -= grid_penalty(gaps / len(subjects), self.models)
        return evidence

    def summarise(self, evidence: np.ndarray, *, untested: list[str]) -> xr.Dataset:
        """The group's maps, given `log_evidence` of all subjects.

        Means count each subject once, but one with under half the most trials in proportion to theirs.
        """
        shape, maps = (len(self.models), *self.cells.shape), ("model", *self.cells.dims)
        weight, positive, negative, explained, squares = np.zeros((5, *shape))
        n_trials = np.array(list(self.n_trials.values()))
        present = np.array([self.cells.rows(own) >= 0 for own in self.own_cells.values()])
        shares = present * np.minimum(1, 2 * n_trials / n_trials.max())[:, None]
        shares = (shares / shares.sum(axis=0)).reshape(*shares.shape, *[1] * (len(shape) - 2))
        left, n_flat, collinearity, term_weight = [], [], [], np.zeros(1)
        for subject, share in zip(self.subjects, shares, strict=True):
            result = self.evidence[subject]
            own_weight, own_explained = (
                np.nan_to_num(self._aligned(subject, result[name])) for name in ("weight", "explained")
            )
            weight += share * own_weight
            positive += own_weight > 0
            negative += own_weight < 0
            explained += share * own_explained
            squares += share * np.square(own_explained, dtype=float)
            if "term_weight" in result:
                term_weight = term_weight + share * np.nan_to_num(
                    self._aligned(subject, result["term_weight"])
                )
                collinearity.append(result["collinearity"].values)
            left.append(result["variance_left"].values)
            n_flat.append(np.count_nonzero(result["flat"].values))
        n_effective = 1 / np.sum(shares**2, axis=0)
        error = np.sqrt(np.maximum(squares - explained**2, 0) / np.maximum(n_effective - 1, 1))
        summed = sum(np.nan_to_num(own[:, 1:].astype(float)) for own in evidence.swapaxes(0, 1))
        variables: dict[str, Any] = {
            "log_bayes_factor": (maps, np.transpose(summed).reshape(shape)),
            "weight": (maps, weight),
            "agreeing": (maps, np.where(weight > 0, positive, negative).astype(np.int32)),
            "explained": (maps, explained),
            "explained_error": (maps, error),
            "variance_left": (("subject", "model"), np.array(left)),
            "n_trials": ("subject", n_trials),
            "n_flat_cells": ("subject", np.array(n_flat)),
            "n_subjects": ("channel", present.sum(axis=0)),
            **self.cells.describe(),
        }
        coords: dict[str, Any] = {
            **model_coords(self.models),
            **self.cells.coords(),
            "subject": self.subjects,
        }
        if collinearity:
            variables["term_weight"] = ("term", *self.cells.dims), term_weight
            variables["collinearity"], coords["term"] = (
                ("model", np.mean(collinearity, axis=0)),
                result["term"].values,
            )
        about = {"untested": untested, "excluded_subjects": self.excluded}
        return xr.Dataset(
            variables, {**coords, "axis": ["x", "y", "z"]}, {k: json.dumps(v) for k, v in about.items()}
        )
