import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vb_glm


@given(st.integers(0, 1000), st.integers(1, 4), st.sampled_from([np.float32, np.float64]))
def test_equals_weighted_least_squares(seed, n_groups, dtype):
    rng = np.random.default_rng(seed)
    groups, covariates = np.arange(80) % n_groups, rng.standard_normal((80, 3))
    covariates = np.c_[covariates, groups == 0, (groups == 1) * np.arange(80)]
    data = (rng.standard_normal((80, 5)) * (1 + groups[:, None]) + covariates[:, :1] + 7).astype(dtype)
    result = vb_glm.standardised_residuals(data, covariates, groups)
    design = np.c_[np.ones(80), covariates]
    for y, found in zip(data.T.astype(float), result.T, strict=True):
        ordinary = y - design @ np.linalg.lstsq(design, y)[0]
        leverage = np.diag(design @ np.linalg.pinv(design))
        spread = np.sqrt(np.bincount(groups, ordinary**2) / np.bincount(groups, 1 - leverage))[groups]
        weighted = np.linalg.lstsq(design / spread[:, None], y / spread)[0]
        np.testing.assert_allclose(found, (y - design @ weighted) / spread, atol=1e-5)
    assert result.dtype == dtype


def test_flat_series_and_exactly_fitted_groups_stay_zero():
    groups = np.r_[1, np.zeros(49)]
    data = np.c_[np.random.default_rng(0).standard_normal(50), np.full(50, 3.0)]
    result = vb_glm.standardised_residuals(data, groups[:, None], groups)
    assert abs(result[0, 0]) < 1e-9
    assert not result[:, 1].any()
    with pytest.raises(ValueError, match="one label for each of 50 trials"):
        vb_glm.standardised_residuals(data, None, groups[1:])
