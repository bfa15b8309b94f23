"""Each subject's fit of an effect's model: on all their trials, and in each condition."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import xarray as xr

import vb_glm
from pipeline.analysis.effects.design import LEAST_FREEDOM, LEAST_LEFT, Design
from pipeline.analysis.effects.shared_model import z_values
from pipeline.analysis.people.pooling import best_row
from pipeline.analysis.people.settings import Differences, entry_of
from pipeline.analysis.timescale.rates import forgetting_rates
from pipeline.core.errors import InputError
from pipeline.core.models import Model
from pipeline.core.numbers import MISSING, parse_numbers

MOST_LEVELS = 8


class Level(NamedTuple):
    """A group or a condition. The first axis of each array is the subject."""

    name: str
    slopes: np.ndarray
    """(subject, grid): NaN for subjects who are not in it."""
    z: np.ndarray
    """(subject, term, grid)"""
    freedom: np.ndarray

    @property
    def slope(self) -> np.ndarray:
        """At this level's own best value of the grid: at another's, its slope would seem smaller."""
        rows = np.isfinite(self.slopes).any(axis=1)
        return self.slopes[:, best_row(self.z[rows], self.freedom[rows]) if rows.any() else 0]

    @property
    def present(self) -> np.ndarray:
        return np.isfinite(self.slope)

    def among(self, mask: np.ndarray, name: str) -> Self:
        return self._replace(name=name, slopes=np.where(mask[:, None], self.slopes, np.nan))


class Fits(NamedTuple):
    """Of one effect. Slopes are for one SD of the regressor, the same for all subjects and conditions."""

    everyone: Level
    conditions: dict[str, list[Level]]
    tau: np.ndarray | None
    """None unless the effect is a learner's, with a grid of forgetting rates."""


class _Regressed(NamedTuple):
    z: np.ndarray
    """(term, grid)"""
    slope: np.ndarray
    """(grid,): of the scores, for each unit of the first term."""
    spread: np.ndarray
    """(grid,): that term's SD."""
    length: np.ndarray
    """(grid,): of what the covariates leave of it."""
    freedom: int

    def scaled_as(self, row: int) -> np.ndarray:
        """The slopes, had each row of the grid the length of this one.

        They are then level round the best row, so that chance in choosing it does not move them.
        """
        return self.slope * self.length / (self.length[row] or np.nan)


def labels_of(settings: Differences, column: str, ids: Sequence[str]) -> np.ndarray:
    """Each subject's cell of the participants' table, in its first letter case; empty where it is missing."""
    cells, first = map(_label, _cells(settings, column, ids)), dict[str, str]()
    labels = np.array([first.setdefault(cell.casefold(), cell) for cell in cells], str)
    _check_levels(
        f"differences.groups: {column!r}", set(labels) - {""}, "If it is a number, list it under traits"
    )
    return labels


def numbers_of(settings: Differences, column: str, ids: Sequence[str]) -> np.ndarray:
    """As `labels_of`, with NaN where it is missing."""
    return parse_numbers(
        _cells(settings, column, ids), column, lambda row: f"Participants, subject {ids[row]}"
    )


def _cells(settings: Differences, column: str, ids: Sequence[str]) -> Iterable[str]:
    for subject in ids:
        if (row := entry_of(subject, settings.participants or {})) is None:
            raise InputError(
                f"differences.participants has no row for subject {subject}. Add one; its cells may be n/a."
            )
        yield row.get(column, "")


def _label(cell: str) -> str:
    return "" if cell.strip().lower() in MISSING else cell.strip()


def _check_levels(place: str, names: set[str], remedy: str) -> None:
    if len(names) > MOST_LEVELS:
        raise InputError(f"{place} has {len(names)} values, and the limit is {MOST_LEVELS}. {remedy}.")
    for one, other in combinations(sorted(names), 2):
        if one.casefold() == other.casefold():
            raise InputError(
                f"{place} has {one!r} and {other!r}. Spell them alike, or give one another name."
            )


def fit_levels(effects: xr.Dataset, designs: Iterable[Design], conditions: Sequence[str]) -> list[Fits]:
    """For each effect. `designs` are in the order of the effects' subjects."""
    each = [effects.sel(effect=number) for number in effects.effect.values]
    leaders = [effect.sel(model=effect.leading_model.item()) for effect in each]
    models = [Model(*(leader[part].item() for part in Model._fields)) for leader in leaders]
    fitted: list[list[dict[tuple[str, str], _Regressed]]] = [[] for _ in each]
    seen = {column: set[str]() for column in conditions}
    for row, design in enumerate(designs):
        parts = {("", ""): np.ones(len(design.kept), bool)}
        for column in conditions:
            labels = np.array(
                [_label(cell) for cell in design.trials.text(column)[design.kept].tolist()], str
            )
            names = set(labels.tolist()) - {""}
            seen[column] |= names
            _check_levels(f"differences.conditions: {column!r}", seen[column], "Join some in a new column")
            parts |= {(column, name): labels == name for name in names}
        for own, effect, model in zip(fitted, each, models, strict=True):
            scores = effect.trial_score.values[row, : len(design.kept)].astype(float)
            beside = design.change.T if effect.beside_change else np.empty((len(scores), 0))
            covariates, terms = np.c_[design.basis(0), beside], design.regressor(model)[..., design.kept]
            # The term that the effect's slope is of goes first.
            terms = np.roll(terms, -(model.terms or ("",)).index(effect.slope_term.item()), axis=0)
            own.append({key: _regress(scores[m], terms[..., m], covariates[m]) for key, m in parts.items()})
    rates = [
        forgetting_rates(design.learners[model.learner], model) if effect.supports_learner else None
        for effect, model in zip(each, models, strict=True)
    ]
    return [_gather(*arguments, conditions) for arguments in zip(each, fitted, rates, strict=True)]


def _regress(scores: np.ndarray, terms: np.ndarray, covariates: np.ndarray) -> _Regressed:
    """Every covariate is fitted afresh, so that a condition's own response to a stimulus is no slope."""
    basis, spread = vb_glm.covariate_basis(covariates, len(scores)), terms[0].std(axis=-1)
    if (freedom := len(scores) - basis.shape[1]) < LEAST_FREEDOM:
        return _Regressed(np.zeros(terms.shape[:2]), np.full(len(spread), np.nan), spread, spread, 0)
    scores, terms = (rows - rows @ basis @ basis.T for rows in (scores, terms))
    unit, upper = np.linalg.qr(terms.transpose(1, 2, 0))
    length = np.einsum("gtt->gt", upper)
    products = scores @ unit
    slope = (np.linalg.pinv(upper) @ products[..., None])[:, 0, 0]
    varies = length[:, 0] ** 2 > LEAST_LEFT[0] * len(scores) * spread**2 + 1e-18
    correlation = (products * np.sign(length)).T * varies / (np.linalg.norm(scores) or 1)
    return _Regressed(
        z_values(correlation, np.array(freedom)),
        np.where(varies, slope, np.nan),
        spread,
        np.abs(length[:, 0]),
        freedom,
    )


def _gather(
    effect: xr.Dataset,
    subjects: list[dict[tuple[str, str], _Regressed]],
    tau: np.ndarray | None,
    conditions: Sequence[str],
) -> Fits:
    whole = [own["", ""] for own in subjects]
    z, freedom = np.array([each.z for each in whole]), np.array([each.freedom for each in whole])
    row = best_row(z, np.maximum(freedom, 1))
    spreads = np.array([each.spread[row] or np.nan for each in whole])
    at_peak = effect.subject_slope.values * np.nanmean(spreads) / spreads
    # Conditions are compared on the scores, which are less noisy than the peak, and are given its scale.
    over_grid = np.array([each.scaled_as(row) for each in whole])
    of_scores = over_grid[:, row]
    known = np.isfinite(at_peak + of_scores)
    if effect.slope_map.size == 1:  # the scores are the data, so each subject's scale is known
        scale = (at_peak / of_scores)[:, None]
    else:
        scale = at_peak[known].sum() / of_scores[known].sum()
    absent = whole[0]._replace(slope=np.full(z.shape[-1], np.nan), freedom=0)

    def level(column: str, name: str) -> Level:
        fits = [own.get((column, name), absent) for own in subjects]
        slope = scale * np.array([each.scaled_as(row) for each in fits])
        return Level(
            name, slope, np.array([each.z for each in fits]), np.array([each.freedom for each in fits])
        )

    keys = sorted({key for own in subjects for key in own})
    levels = {column: [level(*key) for key in keys if key[0] == column] for column in conditions}
    slopes = at_peak[:, None] + scale * (over_grid - of_scores[:, None])
    return Fits(Level("", slopes, z, np.maximum(freedom, 1)), levels, tau)
