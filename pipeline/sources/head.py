"""The head model: electrodes, a sphere fitted to them, and lead fields. Positions are in MNE's head frame."""

from collections.abc import Sequence
from functools import cache

import mne
import numpy as np


@cache
def mni_to_head() -> np.ndarray:
    """The 4 x 4 transform, in metres, of the fsaverage template that MNE ships."""
    head_to_mni, _ = mne.transforms._get_trans("fsaverage", fro="head", to="mri")
    return np.linalg.inv(head_to_mni["trans"])


def electrode_info(channels: Sequence[str], positions: np.ndarray) -> mne.Info:
    """MNE's description of EEG channels at (channel, 3) positions in metres."""
    info = mne.create_info(list(channels), 1000.0, "eeg")
    sites = dict(zip(channels, positions, strict=True))
    return info.set_montage(mne.channels.make_dig_montage(sites, coord_frame="head"), verbose="error")


def fit_sphere(info: mne.Info) -> mne.bem.ConductorModel:
    """Four concentric shells, the outermost through the electrodes."""
    return mne.make_sphere_model("auto", "auto", info, verbose="error")


def lead_field(info: mne.Info, head: mne.bem.ConductorModel, places: np.ndarray) -> np.ndarray:
    """Microvolts per nAm, (channel, place, 3), for dipoles at (place, 3) positions in metres."""
    upward = np.tile([0.0, 0.0, 1.0], (len(places), 1))
    space = mne.setup_volume_source_space(pos={"rr": places, "nn": upward}, verbose="error")
    forward = mne.make_forward_solution(info, None, space, head, meg=False, verbose="error")
    return 1e-3 * forward["sol"]["data"].reshape(info["nchan"], len(places), 3)
