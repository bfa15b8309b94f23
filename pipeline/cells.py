"""The channels and times that a user names."""

from collections.abc import Sequence

import numpy as np

from pipeline.errors import InputError, suggest


def channel_rows(channels: Sequence[str], names: Sequence[str], key: str) -> list[int]:
    """Where `names` are among `channels`, whatever their case. `key` is the setting that gave them."""
    rows = {name.casefold(): row for row, name in enumerate(channels)}
    for name in names:
        if name.casefold() not in rows:
            raise InputError(f"{key}: {name!r} is not in the data. {suggest(name, channels)}")
    return list(dict.fromkeys(rows[name.casefold()] for name in names))


def window_samples(time: np.ndarray, window_s: tuple[float, float], key: str) -> np.ndarray:
    """Which samples lie in a window, its ends included."""
    inside = (time >= window_s[0] - 1e-9) & (time <= window_s[1] + 1e-9)
    if not inside.any():
        raise InputError(
            f"{key}: no sample lies between {window_s[0]:g} and {window_s[1]:g} s. The epochs have "
            f"{len(time)} samples from {time[0]:.3g} to {time[-1]:.3g} s; give the window in seconds."
        )
    return inside
