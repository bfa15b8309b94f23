"""Users' tables of behavioural trials, and the results under `behaviour/`."""

from pathlib import Path

import pandas as pd

from learners.observers.observer import Data
from pipeline.analysis.behaviour.settings import Behaviour
from pipeline.analysis.behaviour.sheet import RENAME_HINT
from pipeline.analysis.behaviour.trials import needed_columns
from pipeline.core.errors import InputError
from pipeline.io import storage
from pipeline.io.netcdf import read_values
from pipeline.io.tables import read_table
from pipeline.io.tsv import read_tsv

_LABELS = ("subject", "condition", "model", "true_model", "free", "excluded", "reason", "kept")


def read_behaviour_table(path: Path, settings: Behaviour) -> pd.DataFrame:
    """A table of trials, as `prepare_trials` takes it."""
    columns = list(needed_columns(settings).values())
    try:
        return read_table(path, columns=columns)
    except InputError as error:
        raise InputError(f"{error} {RENAME_HINT}" if "no column" in str(error) else str(error)) from None


def read_results(path: Path) -> pd.DataFrame:
    """One of the tables under `behaviour/`."""
    table = pd.DataFrame(read_tsv(path))
    return table.apply(lambda column: column if column.name in _LABELS else pd.to_numeric(column))


def write_data(path: Path, data: Data, family: str) -> None:
    """Store the arrays that the models read."""
    variables = {
        name: (["row", *(f"{name}_{axis}" for axis in range(1, values.ndim))], values)
        for name, values in data.items()
    }
    storage.write(path, variables, {}, family=family)


def read_data(path: Path) -> Data:
    """The arrays that `write_data` stored."""
    with storage.open_file(path) as file:
        return read_values(file)
