"""Writing and reading a results file of many small variables, beside xarray with h5netcdf."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

from benchmarks.timing import Row, best_time
from pipeline.io import storage


def measure() -> Iterator[Row]:
    rng, coords = np.random.default_rng(0), {"channel": [*"ABCD"], "time": np.arange(90) / 128}
    dataset = xr.Dataset({f"v{n}": (tuple(coords), rng.random((4, 90))) for n in range(20)}, coords)
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "result.nc")
        theirs = best_time(partial(dataset.to_netcdf, path, engine="h5netcdf"))
        yield Row(
            "Writing 20 small variables", best_time(partial(storage.save, path, dataset)), "xarray", theirs
        )
        theirs = best_time(partial(xr.load_dataset, path, engine="h5netcdf"))
        yield Row("Reading them", best_time(partial(storage.load, path)), "xarray", theirs)
