"""Stored results: netCDF files that say which format, package version and settings wrote them."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import h5py

from pipeline import __version__
from pipeline.core.errors import InputError
from pipeline.io.netcdf import Variables, read_attrs, read_variables, write_variables

if TYPE_CHECKING:
    import xarray as xr

FORMAT_VERSION = 2

_PAGE_BYTES = 4096

_recorded: dict[str, Any] = {"settings": "{}", "seed": 0, "made_from": ""}


@contextmanager
def recording(settings: Mapping[str, Any], *, seed: int, made_from: str = "") -> Iterator[None]:
    """Let every file written in this block say what it was made from.

    `settings` are plain data. `made_from` is the workflow's digest of all that the job depends on.
    """
    before = dict(_recorded)
    _recorded.update(settings=json.dumps({**settings, "seed": seed}), seed=seed, made_from=made_from)
    try:
        yield
    finally:
        _recorded.update(before)


@contextmanager
def create(path: Path, variables: Variables, coords: Variables, **attrs: Any) -> Iterator[h5py.File]:
    """Write a results file and keep it open, for variables that must be filled in pieces.

    Attributes are strings or numbers; store anything else as JSON text.
    """
    aligned = {"alignment_threshold": _PAGE_BYTES, "alignment_interval": _PAGE_BYTES}
    with h5py.File(path, "w", track_order=True, **aligned) as file:
        file.attrs.update(
            attrs,
            format_version=FORMAT_VERSION,
            package_version=__version__,
            **_recorded,
        )
        write_variables(file, {**coords, **variables})
        if labels := [name for name, (dims, _) in coords.items() if dims not in (name, (name,))]:
            file.attrs["coordinates"] = " ".join(labels)
        yield file


def write(path: Path, variables: Variables, coords: Variables, **attrs: Any) -> None:
    """Write a whole results file."""
    with create(path, variables, coords, **attrs):
        pass


def save(path: Path, dataset: "xr.Dataset") -> None:
    """Write an analysis's result."""
    variables, coords = (
        {str(name): (tuple(map(str, array.dims)), array.values) for name, array in part.items()}
        for part in (dataset.data_vars, dataset.coords)
    )
    write(path, variables, coords, **dataset.attrs)


def check_format(path: Path, attrs: Mapping[Any, Any]) -> None:
    """Refuse a file that is not ours, or that a later release wrote."""
    if "format_version" not in attrs:
        raise InputError(f"{path} is not an eeg-surprise result: it has no format version.")
    if attrs["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {attrs['format_version']}, from eeg-surprise "
            f"{attrs.get('package_version')}. This is {__version__}, which reads up to version "
            f"{FORMAT_VERSION}. Upgrade to a newer eeg-surprise to open it."
        )


@contextmanager
def open_file(path: Path) -> Iterator[h5py.File]:
    """Open a results file without xarray."""
    with h5py.File(path, "r") as file:
        check_format(path, read_attrs(file))
        yield file


def read_origin(path: Path) -> tuple[str, str]:
    """The package version that wrote a file, and its `made_from`; either is empty if it does not say."""
    with h5py.File(path, "r", locking=False) as file:
        return str(file.attrs.get("package_version", "")), str(file.attrs.get("made_from", ""))


def load(path: Path) -> "xr.Dataset":
    """Read a whole results file."""
    import xarray as xr

    with h5py.File(path, "r") as file:
        check_format(path, attrs := read_attrs(file))
        variables = read_variables(file)
    labels = attrs.pop("coordinates", "").split()
    names = [name for name, each in variables.items() if name in labels or each.dims == (name,)]
    coords = {name: variables.pop(name) for name in names}
    return xr.Dataset(variables, coords, attrs)


class Stored(Mapping[str, "xr.Dataset"]):
    """Results by name, each read whenever it is asked for, so that they need not all fit in memory."""

    def __init__(self, paths: Mapping[str, Path]):
        self.paths = paths

    def __getitem__(self, name: str) -> "xr.Dataset":
        return load(self.paths[name])

    def __contains__(self, name: object) -> bool:
        return name in self.paths

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)
