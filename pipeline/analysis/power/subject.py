"""A subject's power, computed from their signal whenever some of it is read."""

from dataclasses import replace

import numpy as np

from pipeline.analysis.power.evoked import Evoked
from pipeline.analysis.power.settings import Power
from pipeline.analysis.power.wavelets import morlet_tiles, wavelet_power
from pipeline.core.cells import DECIBELS, Cells
from pipeline.core.epochs import Epochs, Subject
from pipeline.core.errors import InputError
from pipeline.core.threads import unlocked_property

_SAMPLES_AT_ONCE = 1_500_000
_SILENCE = 1e-36


def as_power(subject: Subject, settings: Power | None) -> Subject:
    """With log power in place of the signal, at the times round which the longest wavelet fits the epochs.

    Without `settings`, the subject as they are.
    """
    if settings is None:
        return subject
    cells = _power_cells(subject.epochs.cells, settings, subject.id)
    return replace(subject, epochs=Epochs(_Power(subject, settings, cells), cells, subject.epochs.span_s))


def _power_cells(signal: Cells, settings: Power, subject: str) -> Cells:
    time, reach, step = signal.time, settings.reach_s, settings.step_s
    if signal.frequency is not None or len(time) < 2:
        raise InputError(
            f"`power` needs a signal over time, and subject {subject}'s data are not. Leave it out."
        )
    period, highest = np.diff(time).max(), max(map(max, settings.wavelets_hz))
    if (needed := 2 * highest * (1 + 2 / settings.cycles_at(highest))) > 1 / period:
        raise InputError(
            f"power: a wavelet at {highest:.3g} Hz needs a sampling rate of {needed:.0f} Hz, and subject "
            f"{subject}'s is {1 / period:.0f} Hz. Ask for lower frequencies, or resample less."
        )
    slack = 0.501 * period  # the epochs' ends were rounded to samples
    steps = np.arange(np.ceil((time[0] + reach - slack) / step), (time[-1] - reach + slack) // step + 1)
    if not len(steps) or steps[-1] <= 0 < time[-1]:
        raise InputError(
            f"power: the longest wavelet needs {reach:.2f} s of signal to either side, and subject "
            f"{subject}'s epochs run from {time[0]:.3g} to {time[-1]:.3g} s. Cut longer epochs, or ask for "
            "higher frequencies or fewer cycles."
        )
    return replace(
        signal,
        time=(steps * step).round(9) + 0.0,
        frequency=settings.frequencies,
        bands=settings.bands,
        units=np.full(len(signal.channels), DECIBELS),
    )


class _Power:
    """(epoch, channel, frequency, time), in dB against one unit of the signal squared."""

    def __init__(self, subject: Subject, settings: Power, cells: Cells):
        self.subject, self.settings, self.time = subject, settings, cells.time
        self.shape = (len(subject.epochs), *cells.shape)

    @unlocked_property
    def _evoked(self) -> Evoked:
        return Evoked(self.subject)

    def __getitem__(self, index: slice | tuple[slice, slice]) -> np.ndarray:
        epochs, channels = index if isinstance(index, tuple) else (index, slice(None))
        rows, n_channels = range(self.shape[0])[epochs], len(range(self.shape[1])[channels])
        signal, wavelets = self.subject.epochs, self.settings.wavelets_hz
        hz, counts = np.concatenate(wavelets), np.array(list(map(len, wavelets)))
        tiles = morlet_tiles(*map(tuple, (signal.cells.time, self.time, hz, self.settings.cycles_at(hz))))
        averaging = np.repeat(np.diag(1 / counts), counts, axis=1).astype(np.float32)
        result = np.empty((len(rows), n_channels, *self.shape[2:]), np.float32)
        step = max(1, _SAMPLES_AT_ONCE // (n_channels * len(signal.cells.time)))
        for start in range(0, len(rows), step):
            some, out = rows[start : start + step], result[start : start + step]
            block = signal.values[part := slice(some.start, some.stop, some.step), channels]
            if self.settings.remove_evoked:
                block = self._evoked.removed(block, part, channels)
            power = wavelet_power(block.reshape(-1, block.shape[-1]), tiles)
            power = averaging @ power if self.settings.bands else power
            np.log(np.maximum(power, _SILENCE, out=power).reshape(out.shape), out=out)
            out *= np.float32(10 / np.log(10))
        return result
