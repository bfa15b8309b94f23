"""One comparison over many cells, and the rule that decides it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from tqdm import tqdm

import bms
from pipeline.comparisons.settings import Method

OPTION_FIELDS = ("exceedance", "protected_exceedance", "expected_frequency", "fixed_effects")
CELL_FIELDS = ("omnibus_risk", "monte_carlo_error")
CELLS_AT_ONCE = 4096


@dataclass
class Step:
    """A comparison's results. Arrays are (n_cells, n_options) or (n_cells,)."""

    options: list[str]
    measure: str
    """The name of the value that decides."""
    threshold: float
    values: dict[str, np.ndarray] = field(default_factory=dict)
    kind: str = "models"

    @property
    def probability(self) -> np.ndarray:
        return self.values[self.measure]

    @property
    def winner(self) -> np.ndarray:
        return self.probability.argmax(axis=1)

    @property
    def decided(self) -> np.ndarray:
        return self.probability.max(axis=1) > self.threshold

    def won_by(self, option: str) -> np.ndarray:
        """The cells in which an option is ahead, by however little."""
        return self.winner == self.options.index(option)

    def compare(
        self,
        evidence: np.ndarray,
        families: Mapping[str, list[int]],
        where: np.ndarray | None = None,
        *,
        seed: int,
        method: Method = "posterior",
    ) -> None:
        """Fill the cells in the mask `where` by comparing families of the models in `evidence`."""
        cells = np.arange(len(evidence)) if where is None else np.flatnonzero(where)
        columns = [self.options.index(name) for name in families]
        if len(families) == 1:
            for name in OPTION_FIELDS:
                self.values[name][cells, columns[0]] = 1
            return
        members, labels = flatten(families)
        singly = len(members) == len(families)
        for start in tqdm(range(0, len(cells), CELLS_AT_ONCE), " / ".join(families), delay=5, mininterval=5):
            some = cells[start : start + CELLS_AT_ONCE]
            result = bms.compare(
                evidence[some].take(members, axis=-1),
                families=None if singly else labels,
                method=method if singly else "posterior",
                seed=seed,
            )
            for name in OPTION_FIELDS:
                self.values[name][some[:, None], columns] = getattr(result, name)
            for name in CELL_FIELDS:
                self.values[name][some] = getattr(result, name)


def start_step(evidence: np.ndarray, options: list[str], measure: str, threshold: float) -> Step:
    """An empty step for (n_cells, n_subjects, n_models) evidence.

    In a group so small that even unanimous subjects could not pass the threshold, fixed effects decide.
    """
    n_cells, n_subjects, _ = evidence.shape
    if measure == "expected_frequency":
        ceiling = (n_subjects + 1) / (n_subjects + len(options))
    else:
        ceiling = bms.exceedance_ceiling(n_subjects, len(options)) if len(options) > 1 else 1
    values: dict[str, np.ndarray] = {name: np.zeros((n_cells, len(options))) for name in OPTION_FIELDS}
    values |= {name: np.zeros(n_cells) for name in CELL_FIELDS}
    return Step(options, measure if ceiling > threshold else "fixed_effects", threshold, values)


def flatten(families: Mapping[str, list[int]]) -> tuple[list[int], list[str]]:
    """The families' models in a row, and the family of each."""
    return [i for members in families.values() for i in members], [n for n in families for _ in families[n]]
