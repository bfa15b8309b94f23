"""Topographies, seen from above with the nose up.

A head has radius 1 in data units and is drawn around `at`, so one axes can hold many heads (2.5 apart),
which is much quicker than an axes for each.

`mne.viz.plot_topomap` would paint scalp that a sparse cap says nothing about, and cannot show channels
without a position or one category for each channel. It also takes 1.4 to 1.8 times as long, even with an
axes for each of our heads (`benchmarks/topomaps.py`).
"""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.colors import Colormap, Normalize
from matplotlib.patches import Circle
from numpy.typing import ArrayLike
from scipy.spatial import Voronoi, distance

from pipeline.core.cells import DENSE_CAP, Cells
from pipeline.figures.style import DIVERGING, GREY, INK, PAPER

Point = tuple[float, float]


_HEAD_CENTRE_M = (0.0, 0.008, 0.04)
_PIXELS = 56


def _arc(x: float, width: float, height: float, start: float, end: float) -> np.ndarray:
    angle = np.radians(np.linspace(start, end, 61))
    return np.column_stack([x + width * np.cos(angle), height * np.sin(angle)])


OUTLINE = [
    _arc(0, 1, 1, 0, 360),
    np.array([[-0.14, 0.99], [0, 1.13], [0.14, 0.99]]),
    _arc(0.985, 0.09, 0.18, -90, 90),
    _arc(-0.985, 0.09, 0.18, 90, 270),
]
"""Head, nose and ears."""


def _project(positions: np.ndarray) -> np.ndarray:
    """Azimuthal equidistant, shrunk where needed to keep the lowest electrode within radius 1."""
    x, y, z = (positions - _HEAD_CENTRE_M).T
    polar, azimuth = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x)
    radius = polar / polar.max(initial=np.radians(100))
    return radius[:, None] * np.column_stack([np.cos(azimuth), np.sin(azimuth)])


def _rows(count: int, columns: int, top: float) -> np.ndarray:
    row, column = np.divmod(np.arange(count), columns)
    step = 2 / columns
    return np.column_stack([(column - (min(count, columns) - 1) / 2) * step, top - (row + 0.5) * step])


class Scalp:
    """A cap, from `positions` (channel, 3) in metres in MNE's head frame.

    Channels whose position is NaN are discs under the head, or a grid with no head if none is known.
    `planar` gradiometers come in pairs, whose signs mean nothing together: a pair's signed fields are
    mapped as their root mean square, and its `power` or any other measure as the mean.
    Make one for a figure and reuse it: it keeps its interpolation.
    """

    @classmethod
    def of(cls, cells: Cells) -> Self:
        """The cap of some channels of one type."""
        return cls(cells.positions, planar=bool((cells.types == "grad").all()), power=cells.is_power)

    def __init__(self, positions: ArrayLike, *, planar: bool = False, power: bool = False) -> None:
        positions = np.asarray(positions, dtype=float)
        self.placed = np.isfinite(positions).all(axis=1)
        self.xy = np.zeros((len(positions), 2))
        self.is_dense = len(np.unique(positions[self.placed], axis=0)) >= DENSE_CAP
        self.xy[self.placed] = _project(positions[self.placed]) * (0.93 if self.is_dense else 0.77)
        self._partners, self._power = None, power
        if planar:
            together = distance.squareform(distance.pdist(positions)) < 1e-4  # NaN is apart
            self._partners = together / together.sum(axis=1, keepdims=True)
            # Side by side, so that each of a pair has a patch.
            self.xy[:, 0] += 0.02 * (np.triu(together).sum(axis=0) - (together.sum(axis=0) + 1) / 2)
        n_unplaced = int((~self.placed).sum())
        columns = int(np.ceil(np.sqrt(n_unplaced)))
        if self.placed.any():
            self.xy[~self.placed] = _rows(n_unplaced, max(10, 2 * columns), top=-1.03)
        else:
            self.xy[:] = _rows(n_unplaced, columns, top=1)
        self._gaps = distance.squareform(distance.pdist(self.xy))
        self._nearest = np.where(self._gaps > 0, self._gaps, 2).min(axis=1)
        self.radius = np.clip(0.47 * self._nearest, 0.03, 0.2)
        """Of each channel's disc."""
        self.bottom = min(-1.0, float((self.xy[:, 1] - self.radius).min()))

    @cached_property
    def neighbours(self) -> np.ndarray:
        """(channel, channel): whose patches of scalp touch. Discs have no neighbours."""
        touching = np.zeros(self._gaps.shape, dtype=bool)
        if self.is_dense:
            placed, pairs = np.flatnonzero(self.placed), self._voronoi.ridge_points
            first, second = placed[pairs[(pairs < len(placed)).all(axis=1)]].T
            touching[first, second] = touching[second, first] = True
        return touching & (self._gaps < 2 * self._reach)

    @cached_property
    def patches(self) -> list[np.ndarray]:
        """For each channel, the polygon that stands for it: the scalp nearest to it, or its disc."""
        polygons = [xy + radius * OUTLINE[0] for xy, radius in zip(self.xy, self.radius, strict=True)]
        if self.is_dense:
            cells = self._voronoi
            for channel, region in zip(np.flatnonzero(self.placed), cells.point_region, strict=False):
                corners = cells.vertices[cells.regions[region]]
                polygons[channel] = corners / np.maximum(1, np.hypot(*corners.T))[:, None]
        return polygons

    def continuous(
        self,
        axes: Axes,
        values: ArrayLike,
        *,
        at: Point = (0, 0),
        limits: tuple[float, float] | None = None,
        cmap: str | Colormap = DIVERGING,
    ) -> ScalarMappable:
        """Map one value for each channel; returns what a colour bar needs. `limits` default to ± the peak."""
        values = np.asarray(values, dtype=float)
        if self._partners is not None:
            values, is_field = np.nan_to_num(values), cmap == DIVERGING and not self._power
            values = np.sqrt(self._partners @ values**2) if is_field else self._partners @ values
        peak = float(np.abs(values[np.isfinite(values)]).max(initial=0)) or 1.0
        scale = ScalarMappable(Normalize(*(limits or (-peak, peak))), cmap)
        discs = np.ones(len(values), dtype=bool)
        if self.is_dense and np.isfinite(values[self.placed]).all():
            discs = ~self.placed
            weights, opacity = self._interpolation
            pixels = scale.to_rgba(weights @ values[self.placed])
            pixels[..., 3] = opacity
            extent = (at[0] - 1, at[0] + 1, at[1] - 1, at[1] + 1)
            image = axes.imshow(pixels, extent=extent, origin="lower", interpolation="bilinear")
            image.set_clip_path(Circle(at, 1, transform=axes.transData))
        if discs.any():
            size, fill = 2 * self.radius[discs], scale.to_rgba(values[discs])
            where = {"offsets": self.xy[discs] + at, "offset_transform": axes.transData}
            axes.add_collection(
                EllipseCollection(size, size, 0, units="xy", fc=fill, ec=GREY, lw=0.4, **where), autolim=False
            )
        self.outline(axes, at=at)
        return scale

    def categorical(self, axes: Axes, colours: Sequence[str | None], *, at: Point = (0, 0)) -> None:
        """Fill each channel's patch with its colour; None leaves it blank."""
        patches = PolyCollection(
            [patch + at for patch in self.patches],
            facecolors=[colour or PAPER for colour in colours],
            edgecolors="white" if self.is_dense else GREY,
            linewidths=0.3,
        )
        axes.add_collection(patches, autolim=False)
        self.outline(axes, at=at)

    def mark(self, axes: Axes, chosen: ArrayLike, *, at: Point = (0, 0), size: float = 2.5) -> None:
        """Put a white dot, `size` points wide, on the channels of a mask or a list of indices."""
        x, y = (self.xy[np.asarray(chosen)] + at).T
        axes.plot(x, y, "o", ms=size, mfc="white", mec=INK, mew=0.3, scalex=False, scaley=False)

    def label(self, axes: Axes, names: Sequence[str], *, at: Point = (0, 0), size: float = 5) -> None:
        """Name the channels, beside their discs. Suits sparse caps."""
        in_one_column = self.placed.sum() > 1 and np.ptp(self.xy[self.placed, 0]) < 0.1
        for name, (x, y), radius, placed in zip(names, self.xy, self.radius, self.placed, strict=True):
            if placed and in_one_column:
                axes.text(at[0] + x + radius + 0.04, at[1] + y, name, size=size, va="center")
                continue
            shift, side = (-radius - 0.03, "top") if placed and y > 0.3 else (radius, "bottom")
            axes.text(at[0] + x, at[1] + y + shift, name, size=size, ha="center", va=side)

    def outline(self, axes: Axes, *, at: Point = (0, 0)) -> None:
        """Draw the head, hide the axes' frame, and fit its limits around all of its heads."""
        if self.placed.any():
            lines = LineCollection([line + at for line in OUTLINE], colors=INK, linewidths=0.6, zorder=1.5)
            axes.add_collection(lines, autolim=False)
        axes.update_datalim(np.array([[-1.12, self.bottom - 0.04], [1.12, 1.17]]) + at)
        axes.set(xlim=axes.dataLim.intervalx, ylim=axes.dataLim.intervaly, aspect="equal")
        axes.set_axis_off()

    @cached_property
    def _reach(self) -> float:
        """How far from an electrode its value is drawn."""
        return max(0.3, 1.3 * float(np.quantile(self._nearest, 0.9)))

    def _to_electrodes(self, points: np.ndarray) -> np.ndarray:
        return distance.cdist(points, self.xy[self.placed]).min(axis=1)

    @cached_property
    def _grid(self) -> np.ndarray:
        ticks = (np.arange(_PIXELS) + 0.5) * 2 / _PIXELS - 1
        return np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)

    @cached_property
    def _voronoi(self) -> Voronoi:
        # Further points close the outer patches, and keep all of them off scalp that the cap does not cover.
        sites = self.xy[self.placed]
        bare = self._grid[self._to_electrodes(self._grid) > 1.5 * self._reach]
        return Voronoi(np.vstack([sites, bare, 1.25 * OUTLINE[0][:-1]]))

    @cached_property
    def _interpolation(self) -> tuple[np.ndarray, np.ndarray]:
        """Thin-plate weights (y, x, placed channel), and an opacity that fades away from the cap."""
        from scipy.interpolate import RBFInterpolator

        sites = self.xy[self.placed]
        # A trace of smoothing lets two channels share a position.
        weights = RBFInterpolator(sites, np.eye(len(sites)), smoothing=1e-8)(self._grid)
        opacity = np.clip(4 - 3 * self._to_electrodes(self._grid) / self._reach, 0, 1)
        return weights.reshape(_PIXELS, _PIXELS, -1), opacity.reshape(_PIXELS, _PIXELS)
