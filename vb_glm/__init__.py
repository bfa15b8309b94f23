"""Variational Bayesian linear regression: regressors and data in, evidence out."""

from vb_glm._clear import residualise
from vb_glm._fit import Fit, fit
from vb_glm._scan import Prepared, Scan, prepare, scan
from vb_glm._standardise import standardised_residuals

__all__ = ["Fit", "Prepared", "Scan", "fit", "prepare", "residualise", "scan", "standardised_residuals"]
