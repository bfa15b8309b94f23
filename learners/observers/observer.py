"""What every observer provides: bounded parameters, a likelihood and a simulation."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

Data = Mapping[str, np.ndarray]
"""Named columns, each with trials along its first axis."""

SMALLEST_PROBABILITY = 1e-15
"""No choice counts as less likely than this, so that one slip cannot make a likelihood zero."""


@dataclass(frozen=True)
class Parameter:
    """A parameter's bounds and a typical value. Those with `log` are searched on a logarithmic scale."""

    low: float
    high: float
    typical: float
    log: bool = False

    def to_share(self, value: ArrayLike) -> np.ndarray:
        """How far a value lies from `low` to `high`, on the parameter's scale."""
        if self.log:
            return np.log(np.divide(value, self.low)) / np.log(self.high / self.low)
        return np.subtract(value, self.low) / (self.high - self.low)

    def from_share(self, share: np.ndarray) -> np.ndarray:
        if self.log:
            return self.low * (self.high / self.low) ** share
        return self.low + (self.high - self.low) * share


@dataclass(frozen=True)
class Observer:
    """A model of the responses in a task."""

    parameters: Mapping[str, Parameter]
    likelihood: Callable[[Data], Callable[..., np.ndarray]]
    """From data to a function that takes each parameter by name as (n_sets, 1), and gives the log
    probability of each response, (n_sets, n_responses)."""
    simulate: Callable[..., Data]
    """`simulate(data, rng, **parameters)` is the data with new responses."""
    unused: Callable[[Data], set[str]] = lambda data: set()
    """The parameters that have no effect on these trials. They are neither fitted nor counted."""
    is_costly: bool = False
    """Whether it needs training or simulation before it can be fitted."""

    @property
    def typical(self) -> dict[str, float]:
        return {name: parameter.typical for name, parameter in self.parameters.items()}

    def log_likelihood(self, data: Data, **parameters: float) -> float:
        """The log-likelihood of the responses. Parameters left out take their typical values."""
        return float(self.likelihood(data)(**as_sets({**self.typical, **parameters})).sum())


def as_sets(parameters: Mapping[str, float]) -> dict[str, np.ndarray]:
    """One set of parameters, in the shape that likelihoods take."""
    return {name: np.full((1, 1), float(value)) for name, value in parameters.items()}


def select(data: Data, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Some trials of every column."""
    return {name: values[rows] for name, values in data.items()}


def log_normal(x: np.ndarray, mean: ArrayLike, variance: np.ndarray | float) -> np.ndarray:
    """The log density of a normal distribution."""
    return -0.5 * ((x - mean) ** 2 / variance + np.log(2 * np.pi * variance))


def with_lapses(probability: np.ndarray, lapse: np.ndarray | float) -> np.ndarray:
    """The probability of a choice, if a share `lapse` of all choices are guesses."""
    return lapse / 2 + (1 - lapse) * probability


def log_bernoulli(chosen: np.ndarray, probability: np.ndarray) -> np.ndarray:
    """The log probability of each choice of 0 or 1."""
    return np.log(np.maximum(np.where(chosen == 1, probability, 1 - probability), SMALLEST_PROBABILITY))


def choice_observer(
    response: str,
    predictor: Callable[[Data], Callable[..., np.ndarray]],
    parameters: Mapping[str, Parameter],
    *,
    is_costly: bool = False,
) -> Observer:
    """An observer whose `response` is 1 with probability `predictor(data)(**parameters)`, and else 0."""

    def likelihood(data: Data) -> Callable[..., np.ndarray]:
        predict = predictor(data)
        return lambda **values: log_bernoulli(data[response], predict(**values))

    def simulate(data: Data, rng: np.random.Generator, **values: float) -> Data:
        probability = predictor(data)(**as_sets(values))[0]
        return {**data, response: (rng.random(len(probability)) < probability).astype(float)}

    return Observer(parameters, likelihood, simulate, is_costly=is_costly)
