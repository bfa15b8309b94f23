"""Names, numbers and units as figures and sentences write them."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from pipeline.core.cells import Cells

_STEP_TITLES = {
    "class": "Model class",
    "order": "Transition order",
    "statistic": "Statistic",
    "readout": "Readout",
}

_MEASURES = {
    "exceedance": "exceedance probability",
    "protected_exceedance": "protected exceedance probability",
    "expected_frequency": "expected frequency",
    "posterior": "posterior probability",
    "fixed_effects": "fixed-effects probability",
}

_QUANTITIES = {"eeg": "Potential", "mag": "Field", "grad": "Field gradient"}
_SENSORS = {"eeg": "EEG", "mag": "magnetometers", "grad": "gradiometers", "misc": "other channels"}


def measure(comparison: xr.Dataset) -> str:
    """What a comparison's `probability` is, in words."""
    return _MEASURES[comparison.attrs["measure"]]


def title(name: str) -> str:
    """A comparison's heading."""
    return _STEP_TITLES.get(name, name)


def span_label(start: float, end: float) -> str:
    first, last = (f"{1000 * time:.0f}".replace("-", "−") for time in (start, end))
    return f"{first} ms" if first == last else f"{first}–{last} ms"


def window_label(window_s: tuple[float, float], band: str | tuple[float, float] | None) -> str:
    """A region's times and, if it has one, its band."""
    named = "{:g}–{:g} Hz".format(*band) if isinstance(band, tuple) else band
    return span_label(*window_s) + f", {named}" * bool(named)


def band_label(cells: Cells, hz: ArrayLike) -> str:
    """The bands, or the range of frequencies, from the lowest of these to the highest."""
    low, high = np.asarray(hz).min(), np.asarray(hz).max()
    if cells.bands:
        inside = (low <= cells.frequency) & (cells.frequency <= high)
        return "/".join(np.array(cells.frequency_names)[inside])
    return f"{low:.3g} Hz" if low == high else f"{low:.3g}–{high:.3g} Hz"


def describe_p(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def signed(value: float, decimals: int = 0) -> str:
    return f"{value:z.{decimals}f}".replace("-", "−")


def rounded(value: float, digits: int = 3) -> str:
    """To some significant digits; empty for NaN."""
    return f"{float(f'{value:.{digits}g}'):g}".replace("inf", "∞").replace("-", "−").replace("nan", "")


def these_subjects(n_subjects: int) -> str:
    return "these subjects" if n_subjects > 1 else "this subject"


def label(model: str) -> str:
    """A model's name as text."""
    return model.replace("_", " ")


def unit_symbol(unit: str) -> str:
    """A stored unit as it is printed."""
    return unit.replace("uV", "µV")


def quantity(cells: Cells, name: str = "") -> str:
    """An axis label for channels of one type, such as `Potential (µV)`."""
    name, units = (
        name or _QUANTITIES.get(cells.types[0], "Response"),
        dict.fromkeys(filter(None, cells.units)),
    )
    return f"{name} ({unit_symbol(', '.join(units))})" if units else name


def sensor_name(channel_type: str) -> str:
    return _SENSORS.get(channel_type, channel_type)
