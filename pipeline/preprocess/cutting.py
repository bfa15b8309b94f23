"""One recording cut into epochs, before any step that needs the subject's other recordings."""

from dataclasses import dataclass
from fractions import Fraction

import mne
import numpy as np

from pipeline.preprocess.bad_channels import broken_channels, check_units, noisy_channels
from pipeline.preprocess.blinks import Found, candidate_leads, find_blinks, is_wanted
from pipeline.preprocess.channels import Channels
from pipeline.preprocess.continuous import Continuous, read_continuous, reading
from pipeline.preprocess.gaps import FLAT, KINDS, MISSING, bad_spans
from pipeline.preprocess.positions import Cap
from pipeline.preprocess.resampling import resampler
from pipeline.preprocess.scratch import Array, Scratch, blocks
from pipeline.preprocess.settings import Preprocess

_SAMPLE_SECONDS = 100
_ICA_SECONDS = 400
_PHASES = 64


@dataclass(frozen=True)
class Cut:
    """Epochs of one recording's own leads."""

    leads: list[str]
    """Its EEG channels, then any others that the reference needs."""
    bad: dict[str, str]
    """Why each bad lead is; its samples are zero."""
    rows: np.ndarray
    """The row of the trial table for each epoch."""
    values: Array
    """(epoch, lead, time) in microvolts; there may be unused space at its end."""
    lost: dict[int, str]
    """The rows that could have no epoch, and why."""
    cleaned: bool
    reference: list[str]
    blinks: Found | None = None
    background: np.ndarray | None = None
    """(window, lead, time): seconds without a blink."""


def epoch_times(span_s: tuple[float, float], rate: float) -> np.ndarray:
    """The samples nearest to both ends, and those between."""
    return np.arange(round(span_s[0] * rate), round(span_s[1] * rate) + 1) / rate


def _declared_bad(channels: Channels, leads: list[str], settings: Preprocess) -> dict[str, str]:
    listed = {channels.find(name) for names in settings.bad_channels.values() for name in names}
    marked = {name: "marked in the data" for name in leads if name in channels.marked_bad}
    return marked | {name: "listed in the settings" for name in leads if name in listed}


def cut_raw(
    raw: mne.io.BaseRaw,
    channels: Channels,
    *,
    onsets: np.ndarray,
    wanted: dict[int, float],
    cap: Cap,
    rate: float,
    scale: float,
    settings: Preprocess,
    scratch: Scratch,
    threads: int,
) -> Cut:
    """Filter a recording and cut it at the `wanted` rows' onsets. `onsets` are those of all its stimuli."""
    eeg = channels.of_type("eeg")
    reference = channels.require(
        settings.reference if isinstance(settings.reference, list) else [], "reference"
    )
    leads = list(dict.fromkeys(eeg + reference))
    chosen, candidates = [], []
    if is_wanted(settings.blinks, cap):
        chosen = channels.require(settings.blinks.channels, "blinks.channels")
        candidates = chosen or candidate_leads(channels.of_type("eog"), cap)
    loaded = list(dict.fromkeys(leads + [name for name in candidates if name in channels.names]))
    with Scratch(scratch.folder) as own_scratch:
        signal = read_continuous(
            raw,
            channels.source,
            picks=channels.rows(loaded),
            onsets=onsets,
            target_hz=rate,
            scale=scale,
            settings=settings,
            scratch=own_scratch,
            threads=threads,
        )
        for name in reference:
            # The electrode that the amplifier measured against may be stored as zeros, and is no fault.
            row = loaded.index(name)
            if (signal.gaps[row] == FLAT).all() and not raw.get_data(channels.rows([name]), 0, 1).any():
                signal.values[row], signal.gaps[row] = 0, 0
        bad = {loaded[row]: fault for row, fault in broken_channels(signal.gaps).items()}
        bad |= _declared_bad(channels, loaded, settings)
        good = np.array([name in leads and name not in bad for name in loaded])
        starts, sample = _sample(
            signal, good, _ICA_SECONDS if settings.blinks.method == "ica" else _SAMPLE_SECONDS
        )
        judged = [row for row, name in enumerate(eeg) if name not in bad and sample[:, row].any()]
        check_units(sample[:, judged], channels.source)
        if settings.detect_bad_channels:
            bad |= {eeg[judged[row]]: fault for row, fault in noisy_channels(sample[:, judged]).items()}
        good = np.array([name in leads and name not in bad for name in loaded])

        traces = _blink_traces(
            signal, loaded, chosen, [n for n in candidates if n not in bad], good[: len(eeg)]
        )
        found = find_blinks(signal, traces, good, settings.blinks.threshold_uv)
        background = None
        if found:
            found = found._replace(waves=found.waves[:, : len(leads)])
            near = np.searchsorted(found.times, starts[:, None] + [-0.3, 1.3])
            background = sample[near[:, 0] == near[:, 1], : len(leads)]

        time, good = epoch_times(settings.epoch_s, rate), good[: len(leads)]
        values = scratch.empty(len(wanted), len(leads), len(time))
        rows, lost = _cut(signal, wanted, time, bad_spans(raw), good, values)
    bad = {name: fault for name, fault in bad.items() if name in leads}
    return Cut(leads, bad, rows, values, lost, False, reference, found, background)


def _sample(signal: Continuous, good: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole seconds from all over a recording: their starts, and (second, lead, time) with bad leads zero."""
    length = round(signal.rate)
    seconds = np.flatnonzero(~signal.gaps[good].any(axis=0))
    seconds = seconds[:: len(seconds) // most + 1]
    step = max(1, length // 100)
    windows = np.zeros((len(seconds), len(good), len(range(0, length, step))), np.float32)
    for window, second in zip(windows, seconds, strict=True):
        window[good] = signal.window(second * length, length)[good, ::step]
    whole = np.isfinite(windows).all(axis=(1, 2))
    return seconds[whole] * length / signal.rate, windows[whole]


def _blink_traces(
    signal: Continuous, loaded: list[str], chosen: list[str], candidates: list[str], good_eeg: np.ndarray
) -> dict[str, np.ndarray]:
    """The signals to look for blinks in, free of what all electrodes share."""
    if len(chosen) == 2:
        first, second = (signal.values[loaded.index(name)] for name in chosen)
        return {" minus ".join(chosen): first - second}
    names = [name for name in candidates if name in loaded]
    others = [row for row in np.flatnonzero(good_eeg) if loaded[row] not in names]
    if not names or not others:
        return {}
    others = others[:: max(1, len(others) // 12)]
    common = sum(signal.values[row] for row in others) / len(others)
    return {name: signal.values[loaded.index(name)] - common for name in names}


def _cut(
    signal: Continuous,
    wanted: dict[int, float],
    time: np.ndarray,
    spans: np.ndarray,
    good: np.ndarray,
    values: Array,
) -> tuple[np.ndarray, dict[int, str]]:
    """Fill `values`; gives the rows that have an epoch, and the reasons of the others."""
    rows: list[int] = []
    lost = {}
    offset, length = round(time[0] * signal.rate), len(time)
    for row, onset in wanted.items():
        start = round(onset * signal.rate) + offset
        first_s, stop_s = start / signal.rate, (start + length) / signal.rate
        if start < 0:
            lost[row] = "too near the start"
        elif start + length > signal.values.shape[1]:
            lost[row] = "too near the end"
        elif ((spans[:, 0] < stop_s) & (spans[:, 1] > first_s)).any():
            lost[row] = "bad span"
        else:
            epoch = _epoch(signal, start, length, shift=onset * signal.rate + offset - start)
            if not good.all() or len(epoch) > len(good):
                epoch = np.where(good[:, None], epoch[: len(good)], 0)
            if np.isfinite(epoch).all():
                values[len(rows)] = epoch
                rows.append(row)
            else:
                seconds = slice(max(start // round(signal.rate) - 1, 0), int(stop_s) + 2)
                kind = signal.gaps[np.flatnonzero(good), seconds].max(initial=0)
                lost[row] = f"no signal ({KINDS[kind]})" if kind else "bad span"
    return np.array(rows, int), lost


def _epoch(signal: Continuous, start: int, length: int, *, shift: float) -> np.ndarray:
    """Resampling leaves stimuli between samples. Rounding would bias the latencies of evenly spaced ones,
    so the epoch is interpolated at its true times."""
    phase = round(shift * _PHASES) / _PHASES
    if not phase or not signal.resampled:
        return signal.window(start, length)
    kernel = resampler(Fraction(1), phase)
    return kernel.apply(signal.window(start - kernel.margin, kernel.n_inputs(length)))[:, :length]


def cut_cleaned(
    epochs: mne.BaseEpochs,
    channels: Channels,
    *,
    wanted: dict[int, int],
    scale: float,
    settings: Preprocess,
    scratch: Scratch,
) -> Cut:
    """Copy the epoch of each `wanted` row as it is."""
    leads, indices = channels.of_type("eeg"), np.array(list(wanted.values()), int)
    values = scratch.empty(len(indices), len(leads), len(epochs.times))
    gaps = np.zeros((len(indices), len(leads)), np.int8)
    for block in blocks(values.shape):
        with reading(channels.source):
            part = epochs.get_data(channels.rows(leads), item=indices[block]) * scale
        whole = np.isfinite(part).all(axis=2)
        values[block] = part = np.where(whole[..., None], part, 0)
        gaps[block] = np.where(whole, FLAT * (np.ptp(part, axis=2) == 0), MISSING)
    bad = {leads[row]: fault for row, fault in broken_channels(gaps.T).items()} if len(gaps) else {}
    bad |= _declared_bad(channels, leads, settings)
    good = np.array([name not in bad for name in leads])
    kinds, rows = gaps[:, good].max(axis=1, initial=0), np.array(list(wanted), int)
    for place, index in enumerate(np.flatnonzero(kinds == 0)):
        if place != index:
            values[place] = values[index]
    check_units(values[: min(_SAMPLE_SECONDS, int((kinds == 0).sum()))][:, good], channels.source)
    lost = {int(row): f"no signal ({KINDS[kind]})" for row, kind in zip(rows, kinds, strict=True) if kind}
    return Cut(leads, bad, rows[kinds == 0], values, lost, True, [])
