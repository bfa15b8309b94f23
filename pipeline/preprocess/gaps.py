"""The parts of a recording that hold no usable signal."""

import mne
import numpy as np

KINDS = ("", "flat", "missing values", "transient")
FLAT, MISSING, TRANSIENT = 1, 2, 3
_TRANSIENT_UV = 3000
_BREAKS = ("edge", "bad_acq_skip", "bad_boundary")


def stretches(mask: np.ndarray) -> np.ndarray:
    """(stretch, 2): the start and stop of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _annotated(raw: mne.io.BaseRaw, prefixes: tuple[str, ...]) -> np.ndarray:
    notes = raw.annotations
    chosen = np.array([text.lower().startswith(prefixes) for text in notes.description], dtype=bool)
    start = notes.onset[chosen] - raw.first_time
    return np.column_stack([start, start + np.nan_to_num(notes.duration[chosen])])


def bad_spans(raw: mne.io.BaseRaw) -> np.ndarray:
    """(span, 2): where epochs are not wanted, in seconds from the first stored sample."""
    return np.vstack([_annotated(raw, ("bad",)), break_spans(raw)])


def break_spans(raw: mne.io.BaseRaw) -> np.ndarray:
    """(span, 2): where the recording was paused, padded or joined. No filter runs across these."""
    return _annotated(raw, _BREAKS)


def mark_spans(spans: np.ndarray, n_samples: int, *, margin: int) -> np.ndarray:
    """A mask of the samples in `spans` or within `margin` of one; a span of no length takes a sample."""
    mask = np.zeros(n_samples, bool)
    for start, stop in np.rint(spans).astype(int):
        mask[max(start - margin, 0) : max(stop, start + 1, 0) + margin] = True
    return mask


def find_gaps(samples: np.ndarray, breaks: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """What is wrong with each second of an unfiltered channel, and a mask of its usable samples.

    A transient is a swing of millivolts, far past the channel's usual range, with the unsettled seconds
    around it. Left in, it would ring through a 0.1 Hz high-pass for a minute.
    """
    second = round(rate)
    starts = np.arange(max(len(samples) // second, 1)) * second
    high, low = np.maximum.reduceat(samples, starts), np.minimum.reduceat(samples, starts)
    kinds = np.zeros(len(starts), np.int8)
    with np.errstate(invalid="ignore"):
        span = high - low
        kinds[span <= 2e-6 * np.abs(high)] = FLAT  # What rounding leaves of a constant.
    kinds[~np.isfinite(span)] = MISSING
    if (kinds == 0).any():
        usual = np.median(span[kinds == 0])
        for start, stop in stretches((kinds == 0) & (span > 5 * usual)):
            if span[start:stop].max() > max(_TRANSIENT_UV, 20 * usual):
                kinds[start:stop] = TRANSIENT
    usable = ~breaks
    if kinds.any():
        usable &= np.repeat(kinds == 0, np.diff(starts, append=len(samples)))
    return kinds, usable
