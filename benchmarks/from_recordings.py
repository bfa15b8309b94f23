"""The command from raw recordings to the report, beside tools that stop at epochs or evoked responses."""

import multiprocessing
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import mne

from benchmarks.preprocessing import THREADS, plain_mne, write_bdf
from benchmarks.timing import Row, best_time
from benchmarks.workflow import STUDY, run
from pipeline.config.loading import read_config
from pipeline.workflow.bundled import CONFIGS

PEER_CONFIG = """
bids_root, deriv_root, task, ch_types, n_jobs = "data", "derivatives", "roving", ["eeg"], {n_jobs}
conditions, contrasts, decode, run_source_estimation = ["low", "high"], [("high", "low")], False, False
l_freq, h_freq, epochs_tmin, epochs_tmax, reject = 0.1, 45, -0.1, 0.6, dict(eeg=5e-4)
"""


def biosemi(folder: Path, n_subjects: int = 8) -> Row:
    """MNE gets a process for each core, since it is quickest with the recordings side by side."""
    names = mne.channels.make_standard_montage("biosemi64").ch_names
    paths = [folder / f"raw/{s}_{r}/eeg.bdf" for s in range(1, n_subjects + 1) for r in range(1, 6)]
    for seed, path in enumerate(paths):
        path.parent.mkdir(parents=True)
        write_bdf(path, names=names, rate=2048, seconds=524, seed=seed)
    os.sync()
    config = {"data": {"files": "raw/{subject}_{run}/eeg.bdf"}, "events": {"stimuli": {"a": "1", "b": "2"}}}
    seconds, memory = run(folder, config | {"output": "out"})
    with multiprocessing.Pool(THREADS) as pool:
        theirs = best_time(lambda: pool.map(plain_mne, paths), repeats=1, warm_up=False)
    case = f"{n_subjects} subjects x 5 x 800 trials x 64 channels, 2048 Hz BDF to report"
    return Row(case, seconds, "MNE, to epochs", theirs, memory)


def demo_recordings(folder: Path) -> Row:
    run(folder, read_config(CONFIGS / "demo.yaml") | {"output": "demo"}, "simulated")
    shutil.move(folder / "demo" / "simulated", folder / "data")
    seconds, memory = run(folder, STUDY)
    case = "the demo's recordings to the report, defaults"
    if not (peer := shutil.which("mne_bids_pipeline")):
        return Row(case, seconds, note="mne-bids-pipeline is not installed")
    (folder / "peer.py").write_text(PEER_CONFIG.format(n_jobs=THREADS))
    command = [peer, "--config=peer.py", "--steps=preprocessing,sensor"]
    theirs = best_time(
        lambda: subprocess.run(command, cwd=folder, check=True, capture_output=True), repeats=1, warm_up=False
    )
    return Row(case, seconds, "mne-bids-pipeline, without decoding", theirs, memory)


def measure() -> Iterator[Row]:
    for case in demo_recordings, biosemi:
        with tempfile.TemporaryDirectory() as scratch:
            yield case(Path(scratch))
