"""What the names under `slopes.terms` stand for in a trial table."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from pipeline.analysis.effects.design import Design
from pipeline.analysis.evidence.covariates import covariate_columns, is_built_in, models_among
from pipeline.analysis.regressors.personal import StimulusLearner
from pipeline.analysis.timescale.rates import forgetting_rates, half_life
from pipeline.core.errors import InputError, suggest
from pipeline.core.models import Learner, Model, list_models
from pipeline.core.numbers import MISSING
from pipeline.core.trials import Trials

MOST_LEVELS = 12
BUILT_IN_STEPS = {"interval": "unit of log seconds", "error": "error"}


class Predictor(NamedTuple):
    """A model or a column, whose terms are fitted together."""

    name: str
    terms: list[str]
    per: str
    """What a slope is for: an SD of a model's regressor, a unit of a column, a difference between levels."""
    model: Model | None = None
    levels: tuple[str, ...] = ()
    """Of a column of text; the others are set against the first."""

    def columns(self, design: Design) -> tuple[np.ndarray, list[np.ndarray]]:
        """The terms (row, term, trial) at the searched rows of their grid, and what is fitted beside them."""
        if self.model is not None:
            return design.regressor(self.model)[:, design.searched_rows(self.model)].swapaxes(0, 1), []
        if self.levels:
            labels = np.char.strip(design.trials.text(self.name))
            return np.array([[labels == level for level in self.levels[1:]]], float), [
                ~np.isin(labels, self.levels)
            ]
        first, *rest = covariate_columns(self.name, design.trials, design.span_s, {}).T.astype(float)
        if is_built_in(self.name, design.trials):
            first = first.round(9)  # a fixed interval must not vary by rounding
        return first[None, None], rest

    def grid(self, design: Design) -> tuple[str, np.ndarray]:
        """The parameter's name, and its value in each of those rows."""
        if self.model is None or len(rows := design.searched_rows(self.model)) == 1:
            return "", np.array([np.nan])
        learner = design.learners[self.model.learner]
        if (tau := forgetting_rates(learner, self.model)) is not None:
            return "half-life", half_life(tau[rows])
        if isinstance(learner, StimulusLearner) and len(listed := learner.listed()) == 1:
            ((name, values),) = listed.items()
            return name, np.array(values, float)[rows]
        return "grid value number", np.array(rows) + 1.0


def predictor_of(name: str, learners: Mapping[str, Learner], tables: Iterable[Trials]) -> Predictor:
    models = list_models(learners)
    for model in models_among([name], models):
        terms = [f"{name}: {term}" for term in model.terms] if len(model.terms) > 1 else [name]
        return Predictor(name, terms, "SD", model)
    levels: set[str] = set()
    is_numeric = True
    for trials in tables:
        if is_built_in(name, trials):
            if name.lower() in BUILT_IN_STEPS:
                return Predictor(name, [name], BUILT_IN_STEPS[name.lower()])
            raise InputError(
                f"slopes.terms: {name!r} is a covariate of every fit, with no one slope. Remove it."
            )
        if name.lower() not in map(str.lower, trials.columns):
            known = suggest(name, [*(model.name for model in models), *trials.columns, *BUILT_IN_STEPS])
            raise InputError(
                f"slopes.terms: {name!r} is neither a model nor a column of {trials.source}. {known}"
            )
        own = {
            each
            for each in np.char.strip(trials.text(name)[trials.kept]).tolist()
            if each.lower() not in MISSING
        }
        is_numeric &= not own or trials.is_numeric(name)
        levels |= own
    if is_numeric:
        return Predictor(name, [name], "unit")
    if not 2 <= len(levels) <= MOST_LEVELS:
        raise InputError(
            f"slopes.terms: the column {name!r} holds text with {len(levels)} different values. "
            f"Give one with 2 to {MOST_LEVELS}, or one of numbers."
        )
    first, *others = sorted(levels)
    return Predictor(
        name, [f"{name}: {each} - {first}" for each in others], "difference", None, (first, *others)
    )
