"""All that the search needs of one subject: a model of their noise, and each probe's slope."""

import json
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from pipeline.analysis.effects.design import LEAST_FREEDOM, Design, Probe
from pipeline.analysis.effects.flips import block_overlaps
from pipeline.analysis.effects.patterns import MOST_PATTERNS, channel_scales, expected_covariance
from pipeline.analysis.effects.shapes import Waves
from pipeline.core.cells import Cells, cells_of
from pipeline.core.epochs import Epochs
from pipeline.core.models import Model

SAMPLED_VALUES = 1_000_000
"""The channels' covariance is estimated from about this many values, spread over at least 100 trials."""
NOISE_TRIALS = 800
"""Enough for the covariance of the waves; of twice as many or more, some are skipped."""
CHANNEL_RIDGE, WAVE_RIDGE, WAVE_FLOOR = 0.02, 0.01, 0.01
TRIALS_A_COMPONENT = 30
"""Neighbouring waves share their covariance until it rests on this many."""

_DIMS = {
    "filters": ("channel", "component"),
    "noise": ("channel", "channel2"),
    "whitener": ("wave", "wave2"),
    "precision": ("wave", "component", "component2"),
    "products": ("block", "probe", "wave", "component"),
    "guides": ("guide", "wave", "component"),
    "similarity": ("probe", "probe2"),
    "variance_left": ("probe",),
    "delays_s": ("lag", "edge"),
}


@dataclass(frozen=True)
class Summary:
    """A subject's epochs, reduced to a few spatial components and the `Waves` of their cells."""

    cells: Cells
    probes: list[Probe]
    n_trials: int
    filters: np.ndarray
    """(channel, component): the combinations of channels in which expected patterns stand out most."""
    noise: np.ndarray
    """(channel, channel): the covariance over trials."""
    whitener: np.ndarray
    """(wave, wave): removes what correlation is left between waves. The arrays below have been through it."""
    precision: np.ndarray
    """(wave, component, component): the inverse of the noise's covariance in each wave."""
    products: np.ndarray
    """(block, probe, wave, component): each block of trials' share of the data's product with each probe."""
    guides: np.ndarray
    """(guide, wave, component): the data's product with each of `Design.guides`."""
    similarity: np.ndarray
    """(probe, probe): their correlations."""
    variance_left: np.ndarray
    delays_s: np.ndarray
    """(lag, 2): the usual range of the time from a stimulus to each overlapping neighbour."""
    ungridded: dict[Model, np.ndarray]
    """(term, 1, presented trial) for the models without a grid: small to keep, and the slowest to compute."""
    overlaps: np.ndarray | None = None
    """(probe, block, block), with several blocks: see `flips.block_overlaps`."""

    def merged(self, n_blocks: int) -> Self:
        """With neighbouring blocks joined."""
        assert self.overlaps is not None
        n = len(self.products)
        joining = (np.arange(n) * n_blocks // n == np.arange(min(n, n_blocks))[:, None]).astype(np.float32)
        products = np.tensordot(joining, self.products, 1)
        return replace(self, products=products, overlaps=joining @ self.overlaps @ joining.T)

    def to_dataset(self) -> xr.Dataset:
        variables: dict[str, Any] = {name: (dims, getattr(self, name)) for name, dims in _DIMS.items()}
        variables["ungridded"] = ("term", "one", "trial"), np.concatenate(list(self.ungridded.values()))
        about = {"n_trials": self.n_trials, "probes": json.dumps(self.probes)}
        about["ungridded_models"] = json.dumps(list(self.ungridded))
        return xr.Dataset(variables | self.cells.describe(), self.cells.coords(), about)

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset) -> Self:
        probes = [Probe(Model(*model), term, row) for model, term, row in json.loads(dataset.attrs["probes"])]
        arrays = {name: dataset[name].values for name in _DIMS}
        models = [Model(*model) for model in json.loads(dataset.attrs["ungridded_models"])]
        parts = np.split(dataset["ungridded"].values, np.cumsum([len(model.terms) or 1 for model in models]))
        ungridded = dict(zip(models, parts[:-1], strict=True))
        return cls(cells_of(dataset), probes, int(dataset.attrs["n_trials"]), ungridded=ungridded, **arrays)


def trial_blocks(n_trials: int, n_blocks: int) -> list[slice]:
    edges = np.linspace(0, n_trials, n_blocks + 1).round().astype(int)
    return list(map(slice, edges[:-1], edges[1:]))


def summarise(epochs: Epochs, design: Design, *, n_blocks: int = 1) -> Summary | None:
    """None if the covariates leave too few trials, or no variance."""
    if design.freedom(0) < LEAST_FREEDOM:
        return None
    waves = Waves(epochs.cells)
    noise, filters = _spatial_filters(epochs, waves)
    if not filters.size:
        return None
    reduced, start = np.empty((len(epochs), np.prod(waves.shape), filters.shape[1]), np.float32), 0
    for block in epochs.epoch_blocks():
        components = filters.T @ block.reshape(*block.shape[:2], -1)
        reduced[start : start + len(block)] = waves.of_data(
            components.reshape(len(block), -1, *block.shape[2:])
        )
        start += len(block)
    flat, basis = reduced.reshape(len(reduced), -1), design.basis(0).astype(np.float32)
    guides = (design.guides().astype(np.float32) @ flat).reshape(-1, *reduced.shape[1:])
    if not _clear(flat, basis):
        return None
    weights = _trial_weights(reduced)
    step = max(1, len(flat) // NOISE_TRIALS)
    sample = reduced[::step] * np.sqrt(weights[::step])[:, None, None]
    whitener, floor = _wave_whitener(sample)
    precision = _precision(whitener.T @ sample, len(sample) * design.freedom(0) / len(flat), floor, waves)
    probes, blocks = design.cleared(0), trial_blocks(len(flat), n_blocks)
    weighted = probes * weights
    weighted /= np.sqrt(np.maximum(np.einsum("pt,pt->p", weighted, probes), 1e-12))[:, None]
    products = np.empty((n_blocks, len(probes), *reduced.shape[1:]), np.float32)
    for own, rows in zip(products, blocks, strict=True):
        np.matmul(whitener.T, (weighted[:, rows] @ flat[rows]).reshape(own.shape), out=own)
    delays = [np.nanpercentile(design.overlap.delay(lag), [10, 90]) for lag in design.overlap.lags]
    return Summary(
        epochs.cells,
        design.probes,
        len(flat),
        filters,
        noise,
        whitener,
        precision,
        products,
        whitener.T @ guides,
        probes @ probes.T,
        design.variance_left,
        np.reshape(delays, (-1, 2)),
        {model: values for model, values in design.regressors().items() if values.shape[1] == 1},
        block_overlaps(weighted, basis, blocks) if n_blocks > 1 else None,
    )


def _clear(values: np.ndarray, basis: np.ndarray) -> bool:
    """Take the covariates out of `values` (trial, k) in place, and say whether any variance is left."""
    values -= values[:: max(1, len(values) // 16)].mean(axis=0)  # a large offset would cost digits
    along, left = basis.T @ values, 0.0
    for rows in trial_blocks(len(values), -(-len(values) // 256)):
        values[rows] -= basis[rows] @ along
        left += float(np.vdot(values[rows], values[rows]))
    return left > 1e-10 * np.vdot(along, along)


def _trial_weights(reduced: np.ndarray) -> np.ndarray:
    """Trials that are clearly noisier than most count for less, by the inverse of their variance."""
    if reduced[0].size < 20:  # too few numbers to tell a noisy trial from a large response
        return np.ones(len(reduced), np.float32)
    flat = reduced.reshape(len(reduced), -1)
    typical = np.einsum("tk,tk->k", flat, flat)
    scale = 1 / (typical + 1e-3 * typical.mean() + np.finfo(np.float32).tiny)
    blocks = trial_blocks(len(flat), -(-len(flat) // 256))
    energy = np.concatenate([np.square(flat[rows]) @ scale for rows in blocks]) + 1e-30
    return (1 / np.maximum(energy / np.quantile(energy, 0.6), 1)).astype(np.float32)


def _spatial_filters(epochs: Epochs, waves: Waves) -> tuple[np.ndarray, np.ndarray]:
    """The channels' covariance, and the generalised eigenvectors of the expected patterns' against it."""
    step = max(1, min(len(epochs) * epochs.cells.size // SAMPLED_VALUES, len(epochs) // 100))
    sample = waves.of_data(np.asarray(epochs.values[::step]))
    sample = sample - sample.mean(axis=0, dtype=float).astype(np.float32)
    scales = channel_scales(epochs.cells, np.diag(np.einsum("twc,twc->c", sample, sample, dtype=float)))
    sample = np.divide(sample, scales.astype(sample.dtype), order="C")
    sample *= np.sqrt(_trial_weights(sample))[:, None, None]
    # Every wave counts alike, as it will once the noise is whitened.
    power = np.einsum("twc,twc->w", sample, sample)
    if not power.any():
        return np.empty((0, 0)), np.empty((0, 0))
    sample /= np.sqrt(power / power.mean() + 0.02)[:, None]
    flat = sample.reshape(-1, sample.shape[-1]).astype(float)
    scatter = flat.T @ flat
    size = scatter.diagonal().mean()
    noise = scatter * np.outer(scales, scales) / len(flat)
    variance, vectors = np.linalg.eigh(scatter / size)
    held = variance > 1e-5  # referencing, interpolation and projectors empty some directions
    whitener = vectors[:, held] / np.sqrt(variance[held] + CHANNEL_RIDGE) / scales[:, None]
    rotation = np.linalg.eigh(whitener.T @ expected_covariance(epochs.cells, noise) @ whitener)[1]
    most = MOST_PATTERNS if epochs.cells.frequency is None else MOST_PATTERNS // 2
    return noise, (whitener @ rotation[:, : -most - 1 : -1] * np.sqrt(len(flat) / size)).astype(np.float32)


def _wave_whitener(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The whitener that changes each wave least, and the share of each result that is only our floor.

    The floor keeps what a filter has emptied, of noise and signal alike, from counting as quiet.
    """
    flat = residuals.swapaxes(0, 1).reshape(residuals.shape[1], -1)
    covariance = (flat @ flat.T).astype(float) / flat.shape[1]
    floor = WAVE_FLOOR * covariance.diagonal().mean()
    spread = np.sqrt(covariance.diagonal() + floor)
    # Chance correlations among many waves are shrunk away.
    trust = flat.shape[1] / (flat.shape[1] + 2 * len(flat))
    correlation = trust * covariance / np.outer(spread, spread)
    np.fill_diagonal(correlation, 1)
    power, vectors = np.linalg.eigh(correlation)
    whitener = (vectors / np.sqrt(power)) @ vectors.T / spread[:, None]
    return whitener.astype(np.float32), floor * np.sum(whitener**2, axis=0)


def _precision(residuals: np.ndarray, freedom: float, floor: np.ndarray, waves: Waves) -> np.ndarray:
    """Alpha, eye movements and muscles have patterns of their own, so each wave has its own covariance."""
    by_wave, n = residuals.swapaxes(0, 1), residuals.shape[2]
    covariance = (by_wave.swapaxes(1, 2) @ by_wave).astype(float) / freedom
    power = np.einsum("wcc->w", covariance) / n
    power += 1e-9 * power.mean()
    place = np.arange(waves.shape[1])
    reach = max(0.4, TRIALS_A_COMPONENT * n / freedom / 3.5)
    sharing = np.exp(-0.5 * ((place - place[:, None]) / reach) ** 2)
    sharing /= sharing.sum(axis=1, keepdims=True)
    shapes = (sharing @ (covariance / power[:, None, None]).reshape(*waves.shape, -1)).reshape(
        covariance.shape
    )
    uncertainty = 0.2 * n / freedom * np.tile(np.sum(sharing**2, axis=1), waves.shape[0])
    ridge = (WAVE_RIDGE + uncertainty) * power + floor
    return np.linalg.inv(shapes * power[:, None, None] + ridge[:, None, None] * np.eye(n)).astype(np.float32)
