"""How well each effect's leading model fits."""

from functools import partial

import xarray as xr

from pipeline.figures.labels import rounded
from pipeline.figures.model_fit import draw_model_fit
from pipeline.report.section import NamedFigure

METHODS = (
    " The leading model's fit to the scores was cross-validated over runs (over five blocks, where there was "
    "one run), its weights and parameter being fitted without the held-out trials. Its ceiling was the "
    "adjusted R² of a mean for each sequence of the last four stimuli (Squires et al. 1976)."
)


def fit_words(effect: xr.Dataset) -> str:
    def share(measure: str) -> str:
        own = effect.sel(measure=measure)
        best, low, high = (
            rounded(100 * own[name].item(), 2) for name in ("variance", "variance_low", "variance_high")
        )
        return f"{best}% ({low} to {high})"

    misses = effect.variance_low.sel(measure="missed").item() > 0
    added = f"they add {share('missed')} that it misses" if misses else "they add nothing clear to it"
    beside = ", with the response to change," * bool(effect.beside_change)
    return (
        f"The model{beside} predicts {share('model')} of the variance in held-out {effect.held_out.item()}. "
        f"The last four stimuli could explain {share('ceiling')}, and {added}."
    )


def fit_figure(effect: xr.Dataset) -> NamedFigure:
    number = effect.effect.item()
    return NamedFigure(
        f"effect-{number}-fit",
        f"Effect {number}: does its model fit?",
        "The effect's trial scores ± 1 standard error, and the model's prediction of held-out trials. Both "
        "are cleared of the covariates, and scaled to the size of the effect at its peak. A: by the last "
        "stimuli, in the order presented; “A” is the present stimulus and “B” any other. B: by the size of "
        "the regressor. "
        "C, with 95% intervals: the variance that the model predicts, that any function of the last four "
        "stimuli could explain, and that such a function adds to the model. A model with a longer memory can "
        "explain more than they do.",
        partial(draw_model_fit, effect),
    )
