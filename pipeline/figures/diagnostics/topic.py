"""The evidence before any threshold, and what may limit it."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from pipeline.figures.diagnostics.evidence import draw_evidence, draw_strongest, draw_test, draw_variance_left
from pipeline.figures.maps.space import Space, spaces
from pipeline.figures.plate import Plate, Skipped
from pipeline.results import Results

TITLE = "Evidence and checks"


def plates(results: Results) -> Iterator[Plate | Skipped]:
    space = spaces(results)[0]
    yield Plate(
        "evidence",
        "Evidence over time",
        "Each model's log Bayes factor against the null, summed over subjects, at whichever channel is best "
        "at that time. Ungated: a sum can come from a few subjects, and the best of many channels is high by "
        "chance. The time before the stimulus shows how high.",
        partial(draw_evidence, space),
    )
    yield Plate(
        "evidence-peaks",
        "Each learner at its best",
        "The model, time and channel (dot) with the most evidence after the stimulus, whether or not it is "
        "reported. Evidence ignores the sign of an effect, so the last map counts the subjects whose weight "
        "has the sign of the mean.",
        partial(draw_strongest, space),
    )
    if space.test is None:
        enabled = results.settings.sequence_test.enabled
        yield Skipped("Sequence test", "No learner can be tested." if enabled else "It is switched off.")
    else:
        yield Plate(
            "sequence-test",
            "Sequence test",
            "Family-wise p that the presented sequence fits no better than its surrogates, outlined at "
            f"{space.test.alpha:g} or less; if nothing passes, the test statistic instead. "
            "Passing means that the EEG follows the sequence, not that "
            "it learns: a change detector passes too. Last panel: the test statistic (the learner's best "
            "log Bayes factor, summed over subjects) and its last step-down threshold.",
            partial(draw_test, space),
        )
    yield Plate(
        "variance-left",
        "What the covariates leave of each regressor",
        f"The share of each regressor's variance that is left after the covariates "
        f"({', '.join(results.settings.fit.covariates) or 'none'}): subjects' mean and range. "
        "Only this part can earn evidence, so a model with little left is hard to detect.",
        partial(draw_variance_left, space),
    )


def tables(results: Results) -> list[tuple[str, pd.DataFrame | str]]:
    space = spaces(results)[0]
    left_out = json.loads(space.summary.attrs["left_out_channels"])
    excluded = pd.DataFrame(results.excluded.items(), columns=["Subject", "Reason"])
    flat = _flat(space)
    return [
        ("Excluded subjects", excluded if len(excluded) else "No subject was excluded."),
        (
            "Channels left out",
            f"Not every subject has these, so the group maps leave them out: {', '.join(left_out)}."
            if left_out
            else "Every subject has the same channels.",
        ),
        (
            "No variance left after the covariates",
            flat if len(flat) else "No cell or regressor is flat after the covariates.",
        ),
    ]


def _flat(space: Space) -> pd.DataFrame:
    summary = space.summary
    flat = np.isclose(summary.variance_left.values, 0)
    table = pd.DataFrame(
        {
            "Subject": summary.subject.values,
            "Flat cells": summary.n_flat_cells.values,
            "Flat regressors": [", ".join(summary.model.values[row]) for row in flat],
        }
    )
    return table[(summary.n_flat_cells.values > 0) | flat.any(axis=1)]
