"""The built-in learners, as entries under `learners`."""

from collections.abc import Callable, Mapping, Sequence
from math import log
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, TypeVar

from pydantic import AfterValidator, Field, NonNegativeFloat, PlainSerializer, WrapValidator, field_validator

import learners
from learners.grids import SHORT_MEMORY
from learners.statistics import check_conventions, check_statistic
from pipeline.analysis.regressors.personal import StimulusLearner
from pipeline.core.errors import suggest
from pipeline.core.limits import MAX_GRID
from pipeline.core.models import Learner
from pipeline.core.settings import Listed

if TYPE_CHECKING:
    import numpy as np

    from pipeline.core.trials import Alphabet, Trials

STATISTICS = ["SP", "AP", "TP1", "TP2"]
READOUT_FIELDS = {
    "PS": "predictive",
    "BS": "bayesian",
    "CS": "confidence_corrected",
    "PE": "prediction_error",
    "PE2": "weighted_error_2",
    "PE3": "weighted_error_3",
}
EXPECTATIONS = ("prediction", "entropy", "confidence")
"""Readouts that the kernels compute only on request, into fields of these names."""


def _known_statistic(name: str) -> str:
    if name in STATISTICS or (name.startswith("TP") and name[2:].isdecimal() and name[2] != "0"):
        return name
    raise ValueError(f"{name!r} is not a statistic. {suggest(name, [*STATISTICS, 'TP3'])}")


def _each_term(readout: Any, check: Callable[[Any], str]) -> str:
    if not isinstance(readout, str):
        return check(readout)
    terms = [check(term.strip()) for term in readout.split("+")]
    if len(set(terms)) < len(terms):
        raise ValueError(f"{readout!r} has a term twice; name each once")
    return "+".join(terms)


def _wants_expectations(readouts: Sequence[str]) -> bool:
    return any(term in EXPECTATIONS for readout in readouts for term in readout.split("+"))


def _read_out(learned: Any, readouts: Sequence[str]) -> "list[np.ndarray]":
    return [getattr(learned, name if name in EXPECTATIONS else READOUT_FIELDS[name]) for name in readouts]


def _check_conventions(conventions: str, readouts: Sequence[str]) -> None:
    check_conventions(conventions, _wants_expectations(readouts))


SOME = Field(min_length=1)
GRID = Field(min_length=1, max_length=MAX_GRID)
Share = Annotated[float, Field(gt=0, lt=1)]
Term = TypeVar("Term")
Readouts = Annotated[Listed[Annotated[Term, WrapValidator(_each_term), PlainSerializer(str)]], SOME]
"""A list of models, each a term or several joined by `+`."""


class SequenceLearner(StimulusLearner):
    """A learner of one statistic of the stimulus sequence, read out in several ways."""

    statistics: Annotated[Listed[Annotated[str, AfterValidator(_known_statistic)]], SOME] = STATISTICS
    """What it tracks: stimulus probability (SP), alternation probability (AP), or transition
    probabilities of any order (TP1, TP2, TP3, ...)."""
    readouts: Annotated[Listed[Any], SOME]

    def listed(self) -> Mapping[str, Sequence[float]]:
        return {
            name: getattr(self, name) or getattr(learners, f"{name.upper()}_GRID").tolist()
            for name in self.gridded
        }

    def learn(self, sequence: "np.ndarray", **common: Any) -> Any:
        """Call the kernel with this entry's own options."""
        raise NotImplementedError

    def variants(self) -> list[tuple[str, str]]:
        return [(statistic, readout) for statistic in self.statistics for readout in self.readouts]

    def compute(self, trials: "Trials", n_symbols: int) -> "list[np.ndarray]":
        common = {"n_symbols": n_symbols, "expectations": _wants_expectations(self.readouts)}
        learned = (self.learn(trials.symbol, statistic=name, **common) for name in self.statistics)
        return [values for each in learned for values in _read_out(each, self.readouts)]

    def check(self, alphabet: "Alphabet") -> None:
        if len(alphabet.stimuli) < 2:
            raise ValueError("it needs at least two stimuli under events.stimuli, catch stimuli aside")
        for statistic in self.statistics:
            check_statistic(statistic, self.n_symbols(alphabet))


class SurpriseLearner(SequenceLearner):
    """A learner with all three kinds of surprise."""

    readouts: Readouts[Literal["PS", "BS", "CS", "prediction", "entropy", "confidence"]] = ["PS", "BS", "CS"]
    """Predictive, Bayesian and confidence-corrected surprise, and what was expected before the stimulus.
    `PS+entropy` is one model of two terms."""


class DirichletCategorical(SurpriseLearner):
    """Counts with exponential forgetting."""

    model: Literal["dirichlet_categorical"]
    tau: Annotated[Listed[Annotated[float, Field(ge=0)]], GRID] | None = None
    """Forgetting rates; one value fixes it. The half-life is ln 2 / tau trials. By default 0 and 100
    log-spaced values from 0.0001 to 1."""
    conventions: Literal["standard", "gijsen2021"] = "standard"
    """The paper's equations, or its authors' code."""

    gridded = ("tau",)

    @classmethod
    def table_columns(cls, given: Mapping[str, Any]) -> Sequence[str]:
        return ("tau", "half_life")

    @field_validator("by_subject")
    @classmethod
    def _half_lives_as_rates(cls, given: dict[str, dict[str, float]] | None) -> Any:
        for subject, values in (given or {}).items():
            if "half_life" in values:
                if "tau" in values or values["half_life"] <= 0:
                    raise ValueError(f"give subject {subject} either `tau` or a `half_life` above 0")
                values["tau"] = log(2) / values.pop("half_life")
        return given

    def learn(self, sequence: "np.ndarray", **common: Any) -> Any:
        tau = self.tau or learners.TAU_GRID
        return learners.dirichlet_categorical(sequence, tau=tau, conventions=self.conventions, **common)

    def check(self, alphabet: "Alphabet") -> None:
        super().check(alphabet)
        _check_conventions(self.conventions, self.readouts)


class HiddenMarkov(SurpriseLearner):
    """A hidden Markov model whose emissions are refitted on every trial."""

    model: Literal["hidden_markov"]
    catch_trials: bool = False
    """Whether the learner sees catch stimuli, as further symbols, or skips them."""
    conventions: Literal["standard", "gijsen2021"] = "standard"
    """Smoothed and strictly causal, or the code of the paper's authors (two stimuli only)."""
    n_states: int = Field(default=2, ge=2, le=6)
    """Hidden states. Three take about five times as long as two."""
    stay: Share = 0.99
    """The probability of staying in a state."""
    learn_transitions: bool = False
    """Fit the transitions too, starting from `stay`."""

    def learn(self, sequence: "np.ndarray", **common: Any) -> Any:
        options = self.model_dump(include={"conventions", "n_states", "stay", "learn_transitions"})
        return learners.hidden_markov(sequence, **options, **common)

    def check(self, alphabet: "Alphabet") -> None:
        super().check(alphabet)
        _check_conventions(self.conventions, self.readouts)
        if self.conventions == "gijsen2021" and (
            self.n_symbols(alphabet) != 2 or not set(self.statistics) <= set(STATISTICS)
        ):
            raise ValueError(
                "the gijsen2021 conventions cover two stimuli and orders up to TP2; use conventions: standard"
            )


class WindowedCounts(SurpriseLearner):
    """Counts over the most recent trials."""

    model: Literal["windowed_counts"]
    window: Annotated[Listed[Annotated[int, Field(ge=1)]], GRID] | None = None
    """Trials remembered. By default a log-spaced grid."""

    gridded = ("window",)

    def learn(self, sequence: "np.ndarray", **common: Any) -> Any:
        return learners.windowed_counts(sequence, window=self.window or learners.WINDOW_GRID, **common)


class ChangePoint(SurpriseLearner):
    """Probabilities that may be redrawn on any trial (Meyniel et al. 2016)."""

    model: Literal["change_point"]
    hazard: Annotated[Listed[Share], GRID] | None = None
    """The probability of a change on each trial. By default a log-spaced grid."""

    gridded = ("hazard",)

    def learn(self, sequence: "np.ndarray", **common: Any) -> Any:
        return learners.change_point(sequence, hazard=self.hazard or learners.HAZARD_GRID, **common)


class GaussianFilter(SequenceLearner):
    """The binary hierarchical Gaussian filter (Mathys et al. 2011)."""

    model: Literal["hierarchical_gaussian_filter"]
    catch_trials: bool = False
    """Whether the learner sees catch stimuli, as further symbols, or skips them."""
    readouts: Readouts[Literal["PS", "BS", "PE", "PE2", "PE3", "prediction", "entropy", "confidence"]] = [
        "PS",
        "BS",
    ]
    """Predictive and Bayesian surprise, the prediction error, the precision-weighted errors of levels 2
    and 3, and what was expected before the stimulus. `PE2+PE3` is one model of two terms."""
    volatility: Annotated[Listed[float], GRID] | None = None
    """The tonic log-volatility of level 2 (omega). By default a grid."""

    gridded = ("volatility",)

    def learn(self, sequence: "np.ndarray", **common: Any) -> Any:
        volatility = self.volatility or learners.VOLATILITY_GRID
        return learners.hierarchical_gaussian_filter(sequence, volatility=volatility, **common)

    def check(self, alphabet: "Alphabet") -> None:
        super().check(alphabet)
        if self.n_symbols(alphabet) > 2 and self.statistics != ["AP"]:
            raise ValueError("it is binary: with more than two stimuli, use statistics: [AP]")


class DigitalFilter(StimulusLearner):
    """A long memory, a short one and an expectation of alternation, for two stimuli (Kolossa et al. 2013)."""

    model: Literal["digital_filter"]
    catch_trials: bool = False
    """Whether the learner sees catch stimuli, as further symbols, or skips them."""
    readouts: Readouts[Literal["PS", "PE", "prediction", "entropy"]] = ["PS"]
    """Predictive surprise, the prediction error, and what was expected. `+` joins terms in one model."""
    short_memory: Annotated[Listed[Annotated[float, Field(gt=0)]], GRID] | None = None
    """Time constants of the short memory, in trials. By default the authors' 1.82."""
    weights: tuple[Annotated[float, Field(gt=0)], NonNegativeFloat, NonNegativeFloat] | None = None
    """Of the long memory, the short memory and alternation. By default the authors' 0.83, 0.12 and 0.05."""

    gridded = ("short_memory",)

    def listed(self) -> Mapping[str, Sequence[float]]:
        return {"short_memory": self.short_memory or [SHORT_MEMORY]}

    def variants(self) -> list[tuple[str, str]]:
        return [("", readout) for readout in self.readouts]

    def compute(self, trials: "Trials", n_symbols: int) -> "list[np.ndarray]":
        options = self.model_dump(include={"short_memory", "weights"}, exclude_none=True)
        wanted = _wants_expectations(self.readouts)
        return _read_out(
            learners.digital_filter(trials.symbol, **options, expectations=wanted), self.readouts
        )

    def check(self, alphabet: "Alphabet") -> None:
        if (count := self.n_symbols(alphabet)) != 2:
            raise ValueError(f"it is defined for two stimuli, and would see {count}; use another learner")


class DeltaRule(SequenceLearner):
    """Predictions that move a fixed share of the way to each outcome."""

    model: Literal["delta_rule"]
    readouts: Readouts[Literal["PS", "PE", "prediction", "entropy"]] = ["PS", "PE"]
    """Predictive surprise, the prediction error, and what was expected. `+` joins terms in one model."""
    rate: Annotated[Listed[Share], GRID] | None = None
    """Learning rates. By default a log-spaced grid."""

    gridded = ("rate",)

    def learn(self, sequence: "np.ndarray", **common: Any) -> Any:
        return learners.delta_rule(sequence, rate=self.rate or learners.RATE_GRID, **common)


Rival = Literal["change", "train_length", "adaptation", "depression", "habituation"]


class Rivals(Learner):
    """Responses that follow the sequence without learning from it."""

    model: Literal["rivals"]
    readouts: Annotated[Listed[Rival], SOME] = ["change", "train_length", "adaptation", "depression"]
    """A change of stimulus, the length of the train that it ends, the leaky count of the same stimulus,
    the resource that this stimulus has left, and a decay over the run (which default covariates remove)."""

    is_rival: ClassVar[bool] = True

    def variants(self) -> list[tuple[str, str]]:
        return [("", readout) for readout in self.readouts]

    def compute(self, trials: "Trials", n_symbols: int) -> "list[np.ndarray]":
        grids = {
            "adaptation": {"tau": learners.TAU_GRID},
            "habituation": {"decay": learners.HABITUATION_GRID},
            "depression": learners.DEPRESSION_GRID,
        }
        return [getattr(learners, name)(trials.symbol, **grids.get(name, {})) for name in self.readouts]
