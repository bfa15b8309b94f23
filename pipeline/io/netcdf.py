"""The little of netCDF-4 that results use, as HDF5 with dimension scales.

A study has thousands of small variables, and h5netcdf takes several times as long over each
(`python -m benchmarks storage`). The tests hold both directions to what xarray and h5netcdf do.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import ArrayLike

Variables = Mapping[str, tuple[str | Sequence[str], ArrayLike]]
"""For each name, its dimensions and its values."""

_ONLY_A_DIMENSION = "This is a netCDF dimension but not a netCDF variable."
_DIMENSION_ID, _DIMENSION_IDS = "_Netcdf4Dimid", "_Netcdf4Coordinates"
_OF_SCALES = ("CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST")


class Variable(NamedTuple):
    """As xarray takes one."""

    dims: tuple[str, ...]
    values: np.ndarray
    attrs: dict[str, Any]


def write_variables(file: h5py.File, variables: Variables) -> None:
    """Fill a new file."""
    given = {
        name: ((dims,) if isinstance(dims, str) else tuple(dims), np.asarray(values))
        for name, (dims, values) in variables.items()
    }
    sizes = {
        dim: size for dims, values in given.values() for dim, size in zip(dims, values.shape, strict=True)
    }
    datasets = {name: _create(file, name, values) for name, (_, values) in given.items()}
    scales = {}
    for number, (dim, size) in enumerate(sizes.items()):
        scales[dim] = datasets[dim] if dim in datasets else _create(file, dim, np.zeros(size, np.int8))
        scales[dim].make_scale(dim if dim in datasets else f"{_ONLY_A_DIMENSION}{size:10}")
        scales[dim].attrs[_DIMENSION_ID] = np.int32(number)
    for name, (dims, _) in given.items():
        if dims and name not in scales:
            _attach(datasets[name], [scales[dim] for dim in dims], [list(sizes).index(dim) for dim in dims])


def add_variable(file: h5py.File, name: str, dims: Sequence[str], dtype: type) -> h5py.Dataset:
    """A variable over dimensions that the file has, to be filled in pieces."""
    scales = [file[dim] for dim in dims]
    dataset = file.create_dataset(name, tuple(map(len, scales)), dtype)
    _attach(dataset, scales, [scale.attrs[_DIMENSION_ID] for scale in scales])
    return dataset


def _create(file: h5py.File, name: str, values: np.ndarray) -> h5py.Dataset:
    # netCDF takes a dimension of size 0 to be unlimited.
    limits = tuple(size or None for size in values.shape) if 0 in values.shape else None
    if values.dtype.kind in "OUT":
        return file.create_dataset(
            name, data=values.astype(object), dtype=h5py.string_dtype(), maxshape=limits
        )
    if values.dtype != bool:
        return file.create_dataset(name, data=values, maxshape=limits)
    dataset = file.create_dataset(name, data=values.astype(np.int8), maxshape=limits)
    dataset.attrs["dtype"] = "bool"  # netCDF has no booleans; xarray restores them from this
    return dataset


def _attach(dataset: h5py.Dataset, scales: list[h5py.Dataset], numbers: list[int]) -> None:
    for axis, scale in enumerate(scales):
        h5py.h5ds.attach_scale(dataset.id, scale.id, axis)
    dataset.attrs[_DIMENSION_IDS] = np.array(numbers, np.int32)


def read_variables(file: h5py.File, without: Collection[str] = ()) -> dict[str, Variable]:
    """Every variable but those named."""
    found, dimensions = {}, {}
    for name in (name for name in file if name not in without):
        dataset = h5py.Dataset(h5py.h5d.open(file.id, name.encode()), readonly=True)
        if h5py.h5ds.is_scale(dataset.id):
            numbers = [dataset.attrs[_DIMENSION_ID]]
            dimensions[numbers[0]] = name
            if h5py.h5ds.get_scale_name(dataset.id).startswith(_ONLY_A_DIMENSION.encode()):
                continue
        else:
            numbers = dataset.attrs[_DIMENSION_IDS] if dataset.shape else []
        attrs = read_attrs(dataset)
        if dataset.dtype.kind == "O":
            found[name] = numbers, np.array(dataset.asstr()[()], str), attrs
        else:
            found[name] = numbers, np.asarray(dataset[()], attrs.pop("dtype", None)), attrs
    return {
        name: Variable(tuple(dimensions[number] for number in numbers), values, attrs)
        for name, (numbers, values, attrs) in found.items()
    }


def read_values(file: h5py.File, without: Collection[str] = ()) -> dict[str, np.ndarray]:
    """The values alone of `read_variables`."""
    return {name: each.values for name, each in read_variables(file, without).items()}


def read_attrs(holder: h5py.File | h5py.Dataset) -> dict[str, Any]:
    """Less the format's own. netCDF may store a number as an array of one."""
    stored = holder.attrs
    attrs = {key: stored[key] for key in stored if not key.startswith("_") and key not in _OF_SCALES}
    return {key: value[0] if np.shape(value) == (1,) else value for key, value in attrs.items()}
