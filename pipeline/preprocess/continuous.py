"""A continuous recording, read in pieces, resampled and filtered."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import mne
import numpy as np

from pipeline.core.errors import InputError
from pipeline.core.threads import map_in_threads
from pipeline.preprocess.filters import design_filter, filter_channel
from pipeline.preprocess.gaps import find_gaps, joins, mark_spans
from pipeline.preprocess.resampling import REACH, rate_ratio, resampler
from pipeline.preprocess.scratch import Array, Scratch
from pipeline.preprocess.sensor_types import measured_as
from pipeline.preprocess.settings import Steps

_PIECE_VALUES = 500_000
_UNFILTERED_SECONDS = 11


class Continuous(NamedTuple):
    """A filtered recording."""

    values: Array
    """(channel, sample) in each channel's unit, NaN where there is no usable signal."""
    rate: float
    resampled: bool
    gaps: np.ndarray
    """(channel, second): what was wrong with the signal, as an index into `gaps.KINDS`."""
    unfiltered: np.ndarray
    """(second, channel, sample): a few seconds from all over the recording, before the filters."""

    def window(self, start: int, length: int) -> np.ndarray:
        """All channels from sample `start`, mirrored past the ends."""
        return _padded(lambda first, stop: self.values[:, first:stop], self.values.shape[1], start, length)


def _padded(read: Callable[[int, int], np.ndarray], n_samples: int, start: int, length: int) -> np.ndarray:
    first, stop = max(start, 0), min(start + length, n_samples)
    if stop - first == length:
        return read(first, stop)
    return np.pad(read(first, stop), ((0, 0), (first - start, start + length - stop)), mode="reflect")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file when its samples cannot be read."""
    try:
        yield
    except (OSError, RuntimeError, ValueError, AssertionError) as error:
        raise InputError(
            f"The samples of {path} cannot be read ({error}). It may be cut short: copy it again."
        ) from None


def read_continuous(
    raw: mne.io.BaseRaw,
    path: Path,
    *,
    picks: list[int],
    types: list[str],
    onsets: np.ndarray,
    target_hz: float,
    factors: np.ndarray,
    settings: Steps,
    scratch: Scratch,
    threads: int,
) -> Continuous:
    """The channels `picks`, with the artefacts at `onsets` (seconds) repaired. `factors` give their units."""
    recorded_hz, n_recorded = raw.info["sfreq"], int(raw.n_times)
    ratio = rate_ratio(recorded_hz, target_hz)
    rate, n_samples = float(recorded_hz * ratio), math.ceil(n_recorded * ratio)
    design = design_filter(settings, rate)
    artefacts = _artefact_spans(onsets, recorded_hz, n_recorded, settings.stimulus_artefact_s)
    indices, factors = np.array(picks), factors.astype(np.float32)

    def read(first: int, stop: int) -> np.ndarray:
        spans = artefacts[(artefacts[:, 1] >= first) & (artefacts[:, 0] < stop)]
        start, end = spans[:, 0].min(initial=first), spans[:, 1].max(initial=stop - 1) + 1
        with reading(path):
            samples = raw.get_data(indices, int(start), int(end))
        for left, right in spans - start:
            samples[:, left : right + 1] = np.linspace(
                samples[:, left], samples[:, right], right - left + 1, axis=1
            )
        return np.multiply(samples[:, first - start : stop - start], factors, dtype=np.float32)

    if path.suffix == ".gz":  # Every seek would decompress the file from its start.
        with reading(path):
            raw.load_data()
    values = scratch.empty(len(picks), n_samples)
    _resample(read, n_recorded, ratio, values, threads)
    # Resampling smears a jump over its kernel's reach.
    joined = mark_spans(joins(raw) * rate, n_samples, margin=0 if ratio == 1 else REACH)
    second = min(round(rate), n_samples)
    starts = np.linspace(0, n_samples - second, _UNFILTERED_SECONDS).astype(int)
    unfiltered = np.array([values[:, start : start + second] for start in starts])

    def clean(channel: int) -> np.ndarray:
        samples = values[channel]
        gaps, usable = find_gaps(samples, joined, rate, measured_as(types[channel]).transient)
        values[channel] = filter_channel(samples, usable, design)
        return gaps

    gaps = np.array(map_in_threads(clean, range(len(picks)), "Filtering", threads))
    return Continuous(values, rate, ratio != 1, gaps, unfiltered)


def _artefact_spans(
    onsets: np.ndarray, rate: float, n_samples: int, span_s: tuple[float, float] | None
) -> np.ndarray:
    """(artefact, 2): the samples that each straight line joins, as in MNE's `fix_stim_artifact`."""
    if span_s is None:
        return np.empty((0, 2), int)
    spans = np.rint(onsets[np.isfinite(onsets), None] * rate) + np.ceil(np.multiply(span_s, rate))
    return spans.clip(0, n_samples - 1).astype(int)


def _resample(
    read: Callable[[int, int], np.ndarray], n_recorded: int, ratio: Fraction, values: Array, threads: int
) -> None:
    """Fill `values`, in pieces that stay in the processor's cache."""
    n_channels, n_samples = values.shape
    kernel = resampler(ratio)
    length = kernel.block * max(1, _PIECE_VALUES // (n_channels * kernel.step))

    def fill(start: int) -> None:
        count = min(length, n_samples - start)
        if ratio == 1:
            values[:, start : start + count] = read(start, start + count)
        else:
            piece = _padded(read, n_recorded, int(start / ratio) - kernel.margin, kernel.n_inputs(count))
            values[:, start : start + count] = kernel.apply(piece)[:, :count]

    map_in_threads(fill, range(0, n_samples, length), "Reading", threads)
