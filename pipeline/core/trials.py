"""The trial table: one row for each presented stimulus, and the only link between sequence and signal."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from pipeline.core.errors import InputError, suggest
from pipeline.core.numbers import FLAG_WORDS, mostly_numeric, parse_numbers
from pipeline.core.numbers import MISSING as MISSING
from pipeline.core.settings import Section
from pipeline.core.trial_frames import STANDARD_COLUMNS, frame_columns

if TYPE_CHECKING:
    import pandas as pd


class Alphabet(Section):
    """The stimuli's names. Their symbols count from 0, with the catch stimuli last."""

    stimuli: list[str]
    catch: list[str] = []

    @property
    def names(self) -> list[str]:
        return self.stimuli + self.catch


@dataclass(frozen=True)
class Trials:
    """One subject's trials in the order presented; every array has one value for each."""

    columns: Mapping[str, np.ndarray]
    """As text. Always there: run and trial (both from 1), onset, stimulus, kept, reason, session."""
    alphabet: Alphabet
    source: str
    """Where the table is from, for messages."""
    subject: str = ""

    def __len__(self) -> int:
        return len(self.columns["run"])

    @cached_property
    def run(self) -> np.ndarray:
        return self.columns["run"].astype(int)

    @cached_property
    def trial(self) -> np.ndarray:
        return self.columns["trial"].astype(int)

    @cached_property
    def kept(self) -> np.ndarray:
        """Which trials have an epoch. The epochs file holds them in this order."""
        return self.columns["kept"] == "True"

    @cached_property
    def onset(self) -> np.ndarray:
        """In seconds; NaN where unknown."""
        return self.numbers("onset") if "onset" in self.columns else np.full(len(self), np.nan)

    @cached_property
    def symbol(self) -> np.ndarray:
        symbols = {name: symbol for symbol, name in enumerate(self.alphabet.names)}
        return np.array([symbols[name] for name in self.columns["stimulus"].tolist()], dtype=np.int64)

    @property
    def is_catch(self) -> np.ndarray:
        return self.symbol >= len(self.alphabet.stimuli)

    def runs(self) -> list[np.ndarray]:
        """Each run's symbols, less the catches."""
        return [self.symbol[(self.run == run) & ~self.is_catch] for run in np.unique(self.run)]

    def text(self, name: str) -> np.ndarray:
        """A column, whatever the letter case of its name."""
        matches = [name] if name in self.columns else [c for c in self.columns if c.lower() == name.lower()]
        if not matches:
            raise InputError(f"{self.source} has no column {name!r}. {suggest(name, self.columns)}")
        return self.columns[matches[0]]

    def numbers(self, name: str) -> np.ndarray:
        """A column as floats, with NaN for missing values."""
        return parse_numbers(self.text(name).tolist(), name, self.place)

    def flags(self, name: str) -> np.ndarray:
        """A column of yes and no as 1 and 0, with NaN for missing values."""
        cells = self.text(name).tolist()
        values = parse_numbers(
            (FLAG_WORDS.get(cell.strip().lower(), cell) for cell in cells), name, self.place
        )
        if (wrong := ~np.isin(np.nan_to_num(values), [0, 1])).any():
            row = int(wrong.argmax())
            raise InputError(f"{self.place(row)}: column {name!r} holds {cells[row]!r}. Write 0 or 1.")
        return values

    def is_numeric(self, name: str) -> bool:
        """Whether a column holds numbers, as opposed to labels. Most of its distinct values decide."""
        return mostly_numeric(self.text(name).tolist())

    def to_frame(self) -> "pd.DataFrame":
        """The table with typed columns.

        Returns
        -------
        pandas.DataFrame
            A row for each presented stimulus. `run` and `trial` are integers, `onset` is in seconds, `kept`
            is boolean and the other standard columns are text. A further column is numeric or boolean if
            all its values are.
        """
        import pandas as pd

        typed = {"run": self.run, "trial": self.trial, "kept": self.kept}
        return pd.DataFrame(
            {name: typed[name] if name in typed else self._typed(name) for name in self.columns}
        )

    def _typed(self, name: str) -> np.ndarray:
        cells = self.columns[name]
        if name == "onset":
            return self.onset
        if name in STANDARD_COLUMNS:
            return cells
        if np.isin(cells, ["True", "False"]).all():
            return cells == "True"
        try:
            values = self.numbers(name)
        except InputError:
            return cells
        return values.astype(int) if ((values % 1 == 0) & (np.abs(values) < 2**53)).all() else values

    def place(self, row: int) -> str:
        """A row as messages name it."""
        return f"{self.source}, run {self.run[row]}, trial {self.trial[row]}"

    def select(self, rows: np.ndarray) -> "Trials":
        return replace(self, columns={name: values[rows] for name, values in self.columns.items()})

    def keeping(self, mask: np.ndarray) -> "Trials":
        """The same trials, of which only those in `mask` stay kept."""
        return replace(self, columns={**self.columns, "kept": (self.kept & mask).astype(str)})

    def with_symbols(self, symbol: np.ndarray) -> "Trials":
        """The same trials, had other stimuli been presented."""
        stimulus = np.array(self.alphabet.names)[symbol]
        return replace(self, columns={**self.columns, "stimulus": stimulus})


def trials_from_runs(runs: list[np.ndarray], alphabet: Alphabet, source: str = "simulated trials") -> Trials:
    """A table for sequences of symbols, with every trial kept but the catches."""
    symbol = np.concatenate(runs)
    columns = {
        "run": np.repeat(np.arange(1, len(runs) + 1), [len(run) for run in runs]).astype(str),
        "trial": np.concatenate([np.arange(1, len(run) + 1) for run in runs]).astype(str),
        "kept": (symbol < len(alphabet.stimuli)).astype(str),
        "session": np.full(len(symbol), ""),
    }
    return Trials(columns, alphabet, source).with_symbols(symbol)


def trials_from_frame(
    frame: "pd.DataFrame", alphabet: Alphabet, *, subject: str, kept: ArrayLike | None = None
) -> Trials:
    """A trial table from a user's DataFrame, which is left as it is.

    Parameters
    ----------
    frame : pandas.DataFrame
        A row for each presented stimulus, in order. It needs `stimulus`, and may have `run` and `session`
        (any labels), `trial`, `onset` (seconds), `kept` and any other column, named in any letter case.
    alphabet : Alphabet
        The stimuli's names, as `trial_frames.as_text` writes the values of `stimulus`.
    subject : str
        The subject's id.
    kept : array of bool, shape (n_rows,), optional
        Which rows have an epoch, if the frame has no such column. Default: all but the catch stimuli.

    Returns
    -------
    Trials
        Runs, and the trials in each, are numbered from 1; where the frame labels them otherwise, its labels
        are in `events_run` and `events_trial`. A catch stimulus that is said to be kept stays so, since
        the kept rows must match the epochs: the caller drops both.
    """
    source = f"The trial table of subject {subject}"
    columns = frame_columns(frame, names=alphabet.names, catch=alphabet.catch, kept=kept, source=source)
    return Trials(columns, alphabet, source, subject)
