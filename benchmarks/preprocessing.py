"""A simulated BioSemi recording to epochs, beside MNE doing the same steps; and single steps likewise."""

import os
import tempfile
from collections.abc import Iterator
from fractions import Fraction
from functools import cache, partial
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from scipy.signal import resample_poly

from benchmarks.timing import Row, best_time
from pipeline.io.preprocess.settings import Preprocess
from pipeline.io.recordings.settings import Data, Events
from pipeline.preprocess.bad_channels import noisy_channels
from pipeline.preprocess.filters import design_filter, filter_channel
from pipeline.preprocess.recording import OpenRecording
from pipeline.preprocess.resampling import resampler
from pipeline.preprocess.subject import preprocess
from pipeline.workflow.jobs.preprocess import preprocess_subject

THREADS = int(os.environ.get("OMP_NUM_THREADS") or os.cpu_count() or 1)


def write_bdf(path: Path, *, names: list[str], rate: int, seconds: int, seed: int = 0) -> None:
    """Noise with offsets of millivolts, a blink every 4 s and a stimulus every 0.65 s, a second at a time."""
    rng, n = np.random.default_rng(seed), len(names) + 1
    fields = [(16, [*names, "Status"]), (80, [""] * n), (8, ["uV"] * n)]
    fields += [(8, [str(bound)] * n) for bound in (-262144, 262143, -8388608, 8388607)]
    fields += [(80, [""] * n), (8, [str(rate)] * n), (32, [""] * n)]
    header = f"BIOSEMI{'':160}01.01.2000.00.00{256 * (n + 1):<8}{'24BIT':44}{seconds:<8}{1:<8}{n:<4}"
    header += "".join(f"{value:<{width}}" for width, values in fields for value in values)
    status = np.zeros(seconds * rate, np.int32)
    onsets = (np.arange(2, seconds - 2, 0.65) * rate).astype(int)
    status[onsets[:, None] + np.arange(8)] = rng.integers(1, 3, (len(onsets), 1))
    noise = rng.normal(0, 15, (n - 1, 8 * rate)) + rng.normal(0, 5000, (n - 1, 1))
    blink = np.outer([name.startswith(("Fp", "AF")) for name in names], 150 * np.hanning(rate) ** 12)
    with path.open("wb") as file:
        file.write(b"\xff" + header.encode())
        for second, start in enumerate(rng.integers(0, 7 * rate, seconds)):
            microvolts = noise[:, start : start + rate] + blink * (second % 4 == 0)
            record = np.vstack([32 * microvolts, status[second * rate : (second + 1) * rate]]).astype("<i4")
            file.write(record.reshape(-1, 1).view(np.uint8)[:, :3].tobytes())


def ours(path: Path) -> None:
    """The whole job at its defaults."""
    preprocess_subject(
        subject="01",
        data=Data.model_validate({"files": path.with_name("{subject}.bdf")}),
        events=Events(stimuli={"low": ["1"], "high": ["2"]}),
        preprocess=Preprocess(),
        trials=path.with_name("trials.tsv"),
        epochs=path.with_name("epochs.nc"),
        quality=path.with_name("quality.nc"),
        threads=THREADS,
    )


def mne_filters(raw: mne.io.BaseRaw, n_jobs: int = 1) -> None:
    """The default band-pass and notches as one cascade, which is MNE's quickest way."""
    design = design_filter(Preprocess(), raw.info["sfreq"])
    assert design
    cascade = {"sos": design.sections, "padlen": design.padding}
    raw.filter(0.1, 45, method="iir", iir_params=cascade, n_jobs=n_jobs)


@cache
def standard_montage() -> mne.channels.DigMontage:
    return mne.channels.make_standard_montage("colin27_1005")


def mne_steps(raw: mne.io.BaseRaw, events: np.ndarray, n_jobs: int = 1) -> mne.Epochs:
    """Bad channels are sought, but not interpolated."""
    raw.pick("eeg").set_montage(standard_montage(), on_missing="ignore")
    if raw.info["sfreq"] > 512:
        raw, events = raw.resample(512, method="polyphase", events=events, n_jobs=n_jobs)
    raw.set_annotations(mne.preprocessing.annotate_amplitude(raw, peak=3e-3, flat=0, min_duration=1)[0])
    raw.compute_psd(tmax=11, n_fft=round(raw.info["sfreq"]))  # for the share of mains
    mne_filters(raw, n_jobs)
    if len(raw.ch_names) >= 16:
        mne.preprocessing.find_bad_channels_lof(raw)
        raw.set_eeg_reference("average")
    if "Fp1" in raw.ch_names:
        blinks = mne.preprocessing.create_eog_epochs(raw, ch_name="Fp1", tmin=-0.3, tmax=0.3).average()
        raw.add_proj(mne.compute_proj_evoked(blinks, n_eeg=1))
    return mne.Epochs(raw, events, None, -0.1, 0.6, (-0.1, -0.005), reject={"eeg": 5e-4}, preload=True)


def plain_mne(path: Path, n_jobs: int = 1) -> None:
    """The job's steps and files with MNE's functions."""
    with mne.use_log_level("error"):
        raw = mne.io.read_raw_bdf(path, preload=True)
        events = mne.find_events(raw)
        epochs = mne_steps(raw, events, n_jobs)
        epochs.save(path.with_name("01-epo.fif"), overwrite=True)
        epochs.average().save(path.with_name("01-ave.fif"), overwrite=True)
        pd.DataFrame(events).assign(reason=epochs.drop_log).to_csv(path.with_name("01.tsv"), sep="\t")


def in_memory(path: Path) -> tuple[float, float]:
    """Our time and MNE's from a loaded recording and its events to epochs, with no file."""
    with mne.use_log_level("error"):
        raw = mne.io.read_raw_bdf(path, preload=True)
        events = mne.find_events(raw)
        trials = pd.DataFrame({"onset": events[:, 0] / raw.info["sfreq"], "stimulus": events[:, 2]})
        recordings = [OpenRecording(raw, np.arange(len(events)))]
        return (
            best_time(partial(preprocess, recordings, trials, Preprocess(), threads=THREADS), repeats=3),
            best_time(lambda: mne_steps(raw.copy(), events), repeats=3),
        )


def single_steps() -> Iterator[Row]:
    """The steps that are written here, each beside the library's, on 32 channels in memory."""
    noise = np.random.default_rng(0).normal(0, 1e-5, (32, 2048 * 30)).astype(np.float32)
    kernel = resampler(Fraction(1, 4))
    yield Row(
        "Resampling: 30 s, 2048 to 512 Hz",
        best_time(partial(kernel.apply, noise)),
        "scipy.signal.resample_poly",
        best_time(partial(resample_poly, noise, 1, 4, axis=1)),
    )
    raw = mne.io.RawArray(noise, mne.create_info(32, 512, "eeg"), verbose="error")
    with mne.use_log_level("error"):
        design, usable = design_filter(Preprocess(), 512), np.ones(noise.shape[1], bool)
        yield Row(
            "Filters: 120 s, 512 Hz",
            best_time(lambda: [filter_channel(channel, usable, design) for channel in noise]),
            "MNE: Raw.filter",
            best_time(lambda: mne_filters(raw.copy())),
        )
        sample = noise.reshape(32, 120, 512).swapaxes(0, 1)[:100, :, ::5]
        yield Row(
            "Bad channels: 120 s, 512 Hz",
            best_time(partial(noisy_channels, sample, "eeg")),
            "MNE: find_bad_channels_lof",
            best_time(partial(mne.preprocessing.find_bad_channels_lof, raw)),
        )


def measure() -> Iterator[Row]:
    yield from single_steps()
    cap = mne.channels.make_standard_montage("biosemi64").ch_names
    cases = [
        (cap, 2048, 600),
        (cap, 1000, 300),
        ([f"E{number}" for number in range(256)], 512, 120),
        (["TP9", "AF7", "AF8", "TP10"], 256, 135),
    ]
    for names, rate, seconds in cases:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "01.bdf")
            write_bdf(path, names=names, rate=rate, seconds=seconds)
            yield Row(
                f"BDF to epochs: {seconds} s, {len(names)} channels, {rate} Hz",
                best_time(partial(ours, path), repeats=3),
                "MNE: the same steps",
                min(best_time(partial(plain_mne, path, n), repeats=2, warm_up=False) for n in {1, THREADS}),
            )
            if len(names) < 16:  # Here the job's time goes on checking events and writing netCDF.
                seconds_ours, seconds_mne = in_memory(path)
                yield Row("The same, in memory", seconds_ours, "MNE: the same steps", seconds_mne)
