"""A subject's stored trial table and epochs, which are written and read in pieces."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import h5py
import numpy as np

from pipeline.analysis.power.settings import Power
from pipeline.analysis.power.subject import as_power
from pipeline.core.cells import Cells, cells_of
from pipeline.core.epochs import Epochs, Subject
from pipeline.core.errors import InputError
from pipeline.core.trials import Alphabet, Trials
from pipeline.io import storage
from pipeline.io.netcdf import Variables, add_variable, read_values
from pipeline.io.tsv import read_tsv

if TYPE_CHECKING:
    import mne


@contextmanager
def create_epochs(
    path: Path,
    *,
    run: np.ndarray,
    trial: np.ndarray,
    cells: Cells,
    info: "mne.Info | None" = None,
    power: Power | None = None,
) -> Iterator[Any]:
    """Start the file, and give its `eeg` variable (epoch, *cells.dims) to be filled.

    `run` and `trial` name the kept rows of the trial table, in order. With `power`, `read_subject` will give
    the epochs' power.
    """
    coords: Variables = {
        "run": ("epoch", run),
        "trial": ("epoch", trial),
        **cells.coords(),
        "axis": ("axis", ["x", "y", "z"]),
    }
    variables = cells.describe() | ({"info_fif": ("info_byte", _as_fif(info))} if info else {})
    with storage.create(path, variables, coords) as file:
        values = add_variable(file, "eeg", ("epoch", *cells.dims), np.float32)
        values.attrs["units"] = ", ".join(dict.fromkeys(cells.units))
        if power:
            values.attrs["power"] = power.model_dump_json()
        yield values


def write_epochs(
    path: Path,
    epochs: Epochs,
    *,
    run: np.ndarray,
    trial: np.ndarray,
    info: "mne.Info | None" = None,
    power: Power | None = None,
) -> None:
    """Store epochs, block by block."""
    with create_epochs(path, run=run, trial=trial, cells=epochs.cells, info=info, power=power) as values:
        if epochs.made_from_s:
            values.attrs["made_from_s"] = np.array(epochs.made_from_s)
        start = 0
        for block in epochs.epoch_blocks():
            values[start : start + len(block)] = block
            start += len(block)


def _as_fif(info: "mne.Info") -> np.ndarray:
    """The bytes of its FIF file, less the subject's name and dates, since results get passed on."""
    with TemporaryDirectory() as folder:
        info.copy().anonymize(verbose="error").save(path := Path(folder, "epochs-info.fif"), verbose="error")
        return np.fromfile(path, np.uint8)


def read_info(path: Path) -> "mne.Info | None":
    """MNE's description of the channels in an `epochs.nc`, which only those with MEG have."""
    import mne

    with storage.open_file(path) as file, TemporaryDirectory() as folder:
        if "info_fif" not in file:
            return None
        file["info_fif"][:].tofile(copy := Path(folder, "epochs-info.fif"))
        return mne.io.read_info(copy, verbose="error")


def write_excluded(path: Path, reason: str) -> None:
    """Stand in for any results file of a subject who is left out."""
    storage.write(path, {}, {}, excluded=reason)


def exclusion(path: Path) -> str | None:
    """Why the subject of a results file is left out, if they are."""
    with storage.open_file(path) as file:
        return file.attrs.get("excluded")


def subject_of(path: Path) -> str:
    """The id in the path of one of a subject's result files."""
    return next((part[4:] for part in reversed(path.parts) if part.startswith("sub-")), "")


def read_trials(path: Path, alphabet: Alphabet) -> Trials:
    """Read a subject's `trials.tsv`."""
    return Trials(read_tsv(path), alphabet, str(path), subject_of(path))


class _StoredValues:
    """Reads a slice of the epochs when asked, and keeps no file open."""

    def __init__(self, path: Path, shape: tuple[int, ...]):
        self.path, self.shape = path, shape

    def __getitem__(self, index: Any) -> np.ndarray:
        with h5py.File(self.path) as file:
            return file["eeg"][index]


def read_epochs(path: Path) -> Epochs:
    """The epochs of a subject who is not excluded; their values stay on disk."""
    return _open_epochs(path)[0]


def _open_epochs(path: Path) -> tuple[Epochs, np.ndarray, Power | None]:
    """Also each epoch's run and trial, and the power that is to be computed from them."""
    with storage.open_file(path) as file:
        stored, about = read_values(file, ["eeg", "info_fif"]), file["eeg"].attrs
        values = _StoredValues(path.absolute(), file["eeg"].shape)
        span = tuple(map(float, about.get("made_from_s", ()))) or None
        power = Power.model_validate_json(about["power"]) if "power" in about else None
    return Epochs(values, cells_of(stored), span), np.c_[stored["run"], stored["trial"]], power  # type: ignore[arg-type]


def read_subject(trials: Path, epochs: Path, alphabet: Alphabet) -> Subject:
    """A subject who is not excluded. Refuses a trial table that no longer describes the stored epochs."""
    table, (data, stored, power) = read_trials(trials, alphabet), _open_epochs(epochs)
    kept = np.c_[table.run, table.trial][table.kept]
    if not np.array_equal(kept, stored):
        problem = f"keeps {len(kept)} trials, but {len(stored)} epochs are stored beside it"
        if len(kept) == len(stored):
            first = (kept != stored).any(axis=1).argmax()
            problem = "keeps run {}, trial {} where the epochs beside it hold run {}, trial {}".format(
                *kept[first], *stored[first]
            )
        raise InputError(
            f"{trials} {problem}. Delete it and run again; to drop trials, list them under preprocess."
        )
    return as_power(Subject(table, data), power)


def read_subjects(trials: Sequence[Path], epochs: Sequence[Path], alphabet: Alphabet) -> dict[str, Subject]:
    """By id, those who are not excluded."""
    pairs = zip(trials, epochs, strict=True)
    return {
        subject_of(data): read_subject(table, data, alphabet) for table, data in pairs if not exclusion(data)
    }
