"""Random-effects Bayesian model selection: evidence in, group posteriors out."""

from bms._compare import Comparison, compare
from bms._counts import exceedance_ceiling
from bms._differences import GroupComparison, compare_conditions, compare_groups

__all__ = [
    "Comparison",
    "GroupComparison",
    "compare",
    "compare_conditions",
    "compare_groups",
    "exceedance_ceiling",
]
