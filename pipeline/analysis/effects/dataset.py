"""Effects as they are stored and drawn.

Along `effect`, in time order, are the `COLUMNS` of `effects.tsv`, and:

    slope_map, slope_map_error    (effect, *cells) for each SD of `slope_term`, in the cells' units
    term_name, term_slope, term_slope_low, term_slope_high    (effect, term) `leading_model`'s, at the peak
    extent                        (effect, *cells) within the effect's span, and unlike zero at p < 0.05
    supports_learner              (effect,) whether the maps may show a learner there
    subject_slope, subject_slope_error, subject_p    (effect, subject) at the peak; p of held-out scores
    shared_log_bayes_factor       (effect, model) if all subjects share the model
    log_bayes_factor              (effect, subject, model) the variational GLM's, on the effect's scores
    half_life_evidence            (effect, tau) `leading_model`'s shared log Bayes factor; NaN off its grid
    subject_half_life_evidence    (effect, subject, tau) each subject's log likelihood ratio
    subject_half_life, and its _low and _high    (effect, subject) partially pooled, with a 95% interval
    trial_score                   (effect, subject, epoch) held out and cleared of the covariates; then NaN

Along `standing`: each option of each step in naming a model (`standing_effect`, `step`, `option`,
`probability`, `exceedance`, `protected_exceedance`, `chosen`, `plausible`). Along `model`: `detectable`, the
slope that had 80% power. Along `subject`, in a small group or where nothing is found: `alone_p`,
`alone_peak_s`, `alone_model`. `model_fit` lists the rest.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import chdtrc

from pipeline.analysis.effects.explanations import VERDICTS
from pipeline.analysis.effects.flips import holm
from pipeline.analysis.effects.half_life import HalfLife
from pipeline.analysis.effects.matching import Group
from pipeline.analysis.effects.model_fit import ScoreFit, pool_fits
from pipeline.analysis.effects.naming import Evidence, Naming, Standing
from pipeline.analysis.effects.search import Effect
from pipeline.analysis.effects.shared_model import log_mean_exp
from pipeline.analysis.effects.sizes import Regression, Slopes, pool, subject_weights
from pipeline.analysis.effects.table import COLUMNS, FREQUENCY_COLUMNS
from pipeline.analysis.people.pooling import pool_half_lives
from pipeline.core.cells import Cells
from pipeline.core.models import model_coords

SUBJECT_HALF_LIFE = ("subject_half_life", "subject_half_life_low", "subject_half_life_high")


class Described(NamedTuple):
    """An effect with its verdict and model."""

    effect: Effect
    verdict: str
    p: np.ndarray
    evidence: Evidence
    naming: Naming
    tau: np.ndarray | None
    half_life: HalfLife
    regression: Regression
    slopes: Sequence[Slopes] = ()
    """Each subject's, for the largest term."""
    term_slopes: Sequence[Sequence[Slopes]] = ()
    fits: Sequence[ScoreFit] = ()
    scores: Sequence[np.ndarray] = ()

    def with_slopes(self, by_term: Sequence[Sequence[Slopes]]) -> "Described":
        sizes = [np.abs(np.nansum([own.peak[0] for own in each], axis=0)).max() for each in by_term]
        term = int(np.argmax(sizes))
        regression = self.regression._replace(term=term)
        return self._replace(regression=regression, slopes=by_term[term], term_slopes=by_term)

    def fit_without(self, subject: int) -> np.ndarray:
        """(grid,): twice the log likelihood ratio of the leading model, in all the other subjects."""
        z = self.evidence.z[self.naming.leader][:, int(self.regression.beside_change)]
        return np.sum(np.delete(z, subject, axis=0) ** 2, axis=(0, 1))


class Alone(NamedTuple):
    """The strongest candidate within one subject."""

    p: float
    peak_s: float
    model: str


def skipped(reason: str) -> xr.Dataset:
    return xr.Dataset(attrs={"skipped": reason})


def assemble(
    effects: list[Described],
    group: Group,
    *,
    subjects: list[str],
    population: bool,
    alone: list[Alone] | None,
    detectable: np.ndarray,
    alpha: float,
    p_strongest: float,
    **lists: list[Any],
) -> xr.Dataset:
    cells, probes = group.cells, group.summaries[0].probes
    models = list(dict.fromkeys(probe.model for probe in probes))
    tau = np.unique(np.concatenate([[], *(each.tau for each in effects if each.tau is not None)]))
    rows = [_row(each, cells, tau, population, alpha) for each in effects]
    columns = COLUMNS | (FREQUENCY_COLUMNS if cells.frequency is not None else {})
    layout: dict[str, tuple[tuple[str, ...], type]] = {
        **{name: ((), kind) for name, kind in columns.items() if name != "effect"},
        **dict.fromkeys(["slope_map", "slope_map_error"], (cells.dims, np.float32)),
        "extent": (cells.dims, bool),
        "supports_learner": ((), bool),
        **dict.fromkeys(["subject_slope", "subject_slope_error", "subject_p"], (("subject",), float)),
        "shared_log_bayes_factor": (("model",), float),
        "log_bayes_factor": (("subject", "model"), float),
        "half_life_evidence": (("tau",), float),
        "subject_half_life_evidence": (("subject", "tau"), float),
        **dict.fromkeys(SUBJECT_HALF_LIFE, (("subject",), float)),
        "trial_score": (("subject", "epoch"), np.float32),
    }
    sizes = {"subject": len(subjects), "model": len(models), "tau": len(tau)}
    sizes["epoch"] = max(summary.n_trials for summary in group.summaries)
    sizes |= zip(cells.dims, cells.shape, strict=True)
    variables: dict[str, Any] = {
        name: (
            ("effect", *dims),
            np.array([row[name] for row in rows], kind).reshape(len(rows), *map(sizes.get, dims)),
        )
        for name, (dims, kind) in layout.items()
    }
    standings = [(n, *each) for n, effect in enumerate(effects, 1) for each in effect.naming.standings]
    for index, (name, kind) in enumerate({"standing_effect": int, **Standing.__annotations__}.items()):
        variables[name] = "standing", np.array([each[index] for each in standings], kind)
    for name in Alone._fields if alone else ():
        variables[f"alone_{name}"] = "subject", [getattr(each, name) for each in alone or ()]
    by_model = pd.Series(detectable).groupby([models.index(probe.model) for probe in probes]).median()
    variables["detectable"] = "model", by_model.to_numpy()
    variables["n_trials"] = "subject", [summary.n_trials for summary in group.summaries]
    coords = {"effect": np.arange(1, len(rows) + 1), "subject": subjects, "tau": tau}
    about = {"alpha": alpha, "p_strongest": p_strongest, "flipped": "subjects" if population else "blocks"}
    if effects:
        parts = [_terms_and_fit(*pair, cells, population) for pair in zip(effects, rows, strict=True)]
        joined = xr.concat(parts, "effect", data_vars="all", join="outer", fill_value={"term_name": ""})
        variables |= {str(name): each for name, each in joined.variables.items()}
    return xr.Dataset(
        variables | cells.describe(),
        {**coords, **model_coords(models), **cells.coords()},
        about | {name: json.dumps(values) for name, values in lists.items()},
    )


def _row(
    described: Described, cells: Cells, tau: np.ndarray, population: bool, alpha: float
) -> dict[str, Any]:
    evidence, naming = described.evidence, described.naming
    z = evidence.z[naming.leader][:, int(described.regression.beside_change)]
    squares = np.sum(z**2, axis=1)
    curves = np.full((1 + len(z), len(tau)), np.nan)
    if described.tau is not None:
        shared = log_mean_exp(evidence.curves[naming.leader], 0)
        curves[:, np.searchsorted(tau, described.tau)] = np.vstack([shared, squares / 2])
    pooled = pool_half_lives(z, evidence.freedom, described.tau if naming.is_learner else None)
    subject_p = holm(chdtrc(z.shape[1], squares[:, described.regression.rows[0]]))
    return {
        "verdict": described.verdict,
        **{f"p_{verdict}": p for verdict, p in zip(VERDICTS, described.p, strict=True)},
        "best_model": naming.name,
        "best_statistic": naming.parts.get("order", naming.parts.get("statistic", "")),
        "best_readout": naming.parts.get("readout", ""),
        "leading_model": naming.leader.name,
        "beside_change": described.regression.beside_change,
        "supports_learner": naming.is_learner,
        **dict(zip(["half_life", "half_life_low", "half_life_high"], described.half_life, strict=True)),
        "half_life_evidence": curves[0],
        "subject_half_life_evidence": curves[1:],
        **dict(zip(SUBJECT_HALF_LIFE, pooled.subjects.T, strict=True)),
        "trial_score": pd.concat(map(pd.Series, described.scores), axis=1).to_numpy().T,
        "shared_log_bayes_factor": list(evidence.shared.values()),
        "log_bayes_factor": np.transpose([log_mean_exp(own, 1) for own in evidence.by_subject.values()]),
        "subject_p": subject_p,
        "n_alone": np.count_nonzero(subject_p <= alpha),
        "holds_for": "population" if population else "these subjects",
        **_size(described, cells, population),
    }


def _terms_and_fit(described: Described, row: dict[str, Any], cells: Cells, population: bool) -> xr.Dataset:
    """Every term's slope at the effect's peak, and how well the model fits."""
    regression, sizes = described.regression, []
    there = regression.peak[:, 0] == cells.channels.index(row["peak_channel"])
    at_peak = described._replace(regression=regression._replace(peak=regression.peak[there]))
    for slopes in described.term_slopes:
        own = [
            each._replace(peak=each.peak[:, there], peak_error=each.peak_error[:, there]) for each in slopes
        ]
        is_largest = slopes is described.slopes
        sizes.append(row if is_largest else _size(at_peak._replace(slopes=own), cells, population))
    terms = {
        f"term_{name}": ("term", [size[name] for size in sizes])
        for name in ("slope", "slope_low", "slope_high")
    }
    fit = pool_fits(described.fits, regression.term, row["subject_slope"], population=population)
    fit = fit.assign(terms).assign(term_name=("term", list(regression.model.terms or [""])))
    return fit.assign_coords(term=np.arange(1, len(sizes) + 1))


def _size(described: Described, cells: Cells, population: bool) -> dict[str, Any]:
    maps, map_errors, peak, peak_error = map(np.array, zip(*described.slopes, strict=True))
    weights = subject_weights(peak[:, 0, 0], peak_error[:, 0, 0], population=population)
    pooled, at_peak = (
        pool(*pair, weights, population=population) for pair in ((maps, map_errors), (peak, peak_error))
    )
    best = np.nan_to_num(np.abs(at_peak.mean[0])).argmax()
    where, slope = described.regression.peak[best], at_peak.mean[0, best]
    # The slope depends on the model's parameter, which is uncertain too.
    error = np.sqrt(at_peak.error[0, best] ** 2 + np.mean(np.nan_to_num(at_peak.mean[1:, best] - slope) ** 2))
    margin, bumps = at_peak.critical[0, best] * error, [described.effect.peak.bump, *described.effect.flanks]
    bump, earliest = bumps[0], cells.time[0] if bumps[0].time < 0 else max(cells.time[0], 0)
    start = max(min(bump.time - 2 * bump.width, *(each.time for each in bumps)), earliest)
    end = min(max(bump.time + 2 * bump.width, *(each.time for each in bumps)), cells.time[-1])
    within = (cells.time >= min(start, cells.time[where[-1]])) & (
        cells.time <= max(end, cells.time[where[-1]])
    )
    band = {}
    if cells.frequency is not None:
        steps = np.arange(len(cells.frequency))
        in_band = np.abs(steps - bump.band) <= max(1.5 * bump.band_width, 0.5)
        low, high = cells.edges_hz[in_band].min(), cells.edges_hz[in_band].max()
        band = {"peak_hz": cells.frequency[where[1]], "low_hz": low, "high_hz": high}
        within = in_band[:, None] & within
    return {
        "peak_s": bump.time,
        "start_s": start,
        "end_s": end,
        **band,
        "peak_channel": cells.channels[where[0]],
        "slope": slope,
        "slope_low": slope - margin,
        "slope_high": slope + margin,
        "slope_unit": cells.units[where[0]],
        "slope_term": (described.regression.model.terms or [""])[described.regression.term],
        "slope_map": pooled.mean,
        "slope_map_error": pooled.error,
        "extent": within & (np.abs(pooled.mean) > pooled.critical * pooled.error),
        "subject_slope": peak[:, 0, best],
        "subject_slope_error": peak_error[:, 0, best],
        "n_subjects": np.isfinite(peak[:, 0, best]).sum(),
        "n_same_sign": np.count_nonzero(peak[:, 0, best] * slope > 0),
    }
