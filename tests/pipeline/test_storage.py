import json
import shutil
from pathlib import Path

import h5netcdf
import numpy as np
import pytest
import xarray as xr

from pipeline import load_results
from pipeline.core.errors import InputError
from pipeline.io import storage
from pipeline.report.topics import all_plates

STORED = Path(__file__).parent / "stored"


@pytest.mark.parametrize("version", range(1, storage.FORMAT_VERSION + 1))
def test_results_of_every_format_open_whole(version):
    results = load_results(STORED / f"format-{version}")
    assert results.subjects == ["01", "02"]
    assert list(results.comparisons()) == ["class", "statistic", "readout"]
    assert results.comparisons("regions")["class"].channel.values.tolist() == ["right"]
    assert len(results.trials("01")) == 60
    summed = sum(
        results.subject_dataset(subject, "evidence").log_bayes_factor for subject in results.subjects
    )
    np.testing.assert_allclose(results.dataset("comparisons/summary").log_bayes_factor, summed, atol=1e-5)
    for path in results.folder.rglob("*.nc"):
        assert storage.load(path).format_version == version
    plates = all_plates(results)
    assert {"comparisons", "readouts", "timescale", "sources-dipoles", "quality-sub-01"} <= set(plates)
    for plate in plates.values():
        assert len(plate.draw().table) > 0


@pytest.mark.parametrize("version", range(1, storage.FORMAT_VERSION + 1))
def test_we_read_and_write_what_xarray_does(version, tmp_path):
    def assert_same(ours, path):
        theirs = xr.load_dataset(path, engine="h5netcdf")
        xr.testing.assert_identical(ours, theirs)
        for name, each in ours.variables.items():
            assert each.dtype.type == theirs[name].dtype.type
        assert list(ours.data_vars) == list(theirs.data_vars)

    for path in (STORED / f"format-{version}").rglob("*.nc"):
        if "sub-02" not in path.parts:
            assert_same(stored := storage.load(path), path)
            storage.save(copy := tmp_path / "copy.nc", stored.drop_attrs())
            assert_same(storage.load(copy), copy)
            xr.testing.assert_equal(storage.load(copy), stored)


def test_an_empty_dimension_and_a_single_value_are_stored(tmp_path):
    result = xr.Dataset({"verdict": ("effect", np.empty(0, str)), "size": 2.5, "unit": "µV"})
    storage.save(tmp_path / "a.nc", result.assign(map=(("effect", "time"), np.empty((0, 3)))))
    for found in storage.load(tmp_path / "a.nc"), xr.load_dataset(tmp_path / "a.nc"):
        assert (found["map"].shape, found["size"].item(), found["unit"].item()) == ((0, 3), 2.5, "µV")


def test_files_open_in_plain_xarray_with_their_types(tmp_path):
    variables = {"shown": ("channel", [True, False]), "path": ("channel", np.array(["DC-TP1", "é"], object))}
    storage.write(tmp_path / "a.nc", variables, {"channel": ("channel", ["010", "Cz"])})
    with xr.open_dataset(tmp_path / "a.nc") as dataset:
        assert dataset.shown.dtype == bool
        assert dataset.path.sel(channel="Cz") == "é"


def test_a_newer_format_is_refused(tmp_path):
    folder = shutil.copytree(STORED / "format-1", tmp_path / "results")
    newer = {"format_version": storage.FORMAT_VERSION + 1, "package_version": "9.0"}
    with h5netcdf.File(folder / "erp.nc", "a") as file:
        file.attrs.update(newer)
    with pytest.raises(InputError, match=r"erp\.nc has format version \d+, from eeg-surprise 9\.0.*Upgrade"):
        load_results(folder).dataset("erp")
    (folder / "settings.json").write_text(json.dumps(newer))
    with pytest.raises(InputError, match="Upgrade"):
        load_results(folder)
