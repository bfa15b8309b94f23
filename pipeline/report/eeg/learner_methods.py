"""The learners in words, from the settings that were used."""

from pathlib import Path
from typing import Any

from learners.grids import FILTER_WEIGHTS
from pipeline.analysis.selection.winners import Space, Winner
from pipeline.figures.labels import rounded
from pipeline.report.eeg.names import RIVALS, kind_of, learner_words, readout_words, statistic_words
from pipeline.report.words import count, listed


def learner_methods(space: Space, has_catches: bool) -> str:
    n_models = space.summary.sizes["model"]
    sentences = [
        f"Following Gijsen et al. (2021), {count(n_models, 'regressor')} "
        f"{'was' if n_models == 1 else 'were'} computed over all presented stimuli, before any trial "
        "was dropped."
    ]
    for name, learner in space.learners.items():
        statistics, readouts = (space.choices(Winner(name), part) for part in ("statistic", "readout"))
        if learner.is_rival:
            rivals = listed([RIVALS.get(readout, readout) for readout in readouts])
            sentences.append(f"The responses that do not learn ({name}) were {rivals}.")
            continue
        sentences.append(f"{name} was {learner_words(learner)}{_parameters(learner)}.")
        tracked = listed([_defined(each, statistic_words(each), sentences) for each in statistics])
        read_out = listed([_defined(each, readout_words(each), sentences) for each in readouts])
        sentences.append(f"It {f'tracked {tracked}, and ' * any(statistics)}was read out as {read_out}.")
        if kind_of(learner) != "table":
            catches = f"{'saw' if learner.catch_trials else 'skipped'} catch trials and " * has_catches
            runs = "carried its state from run to run" if learner.carry_over else "restarted with each run"
            sentences.append(f"It {catches}{runs}.")
    return " ".join(sentences)


def _defined(name: str, meaning: str, earlier: list[str]) -> str:
    """An abbreviation, spelled out at its first use."""
    full = f"{meaning} ({name})"
    return full if meaning and not any(full in sentence for sentence in earlier) else name


def _grid(noun: str, learner: Any) -> str:
    (values,) = learner.listed().values()
    numbers = [rounded(value) for value in sorted(values)]
    if len(numbers) > 4:
        return f"{len(numbers)} values of the {noun} from {numbers[0]} to {numbers[-1]}"
    return f"the {noun} at {listed(numbers)}"


def _parameters(learner: Any) -> str:
    """What follows the learner's kind in its sentence."""
    if learner.is_personal:
        return ", with each subject's own parameters"
    as_coded = getattr(learner, "conventions", "") == "gijsen2021"
    code = ", following the code of Gijsen et al. (2021)" * as_coded
    match kind_of(learner):
        case "dirichlet_categorical":
            rates = _grid("forgetting rate τ", learner)
            return f" whose counts decayed exponentially (half-life ln 2/τ trials), with {rates}{code}"
        case "hidden_markov":
            stay = "that was fitted, starting from" if learner.learn_transitions else "of"
            return (
                f" with {learner.n_states} states, a probability of staying in a state {stay} "
                f"{learner.stay:g}, and emission probabilities refitted on every trial{code}"
            )
        case "windowed_counts":
            return f", with {_grid('number of trials counted', learner)}"
        case "change_point":
            return f" (Meyniel et al. 2016), with {_grid('hazard rate', learner)}"
        case "hierarchical_gaussian_filter":
            volatilities = _grid("tonic log-volatility ω", learner)
            return (
                f" for binary outcomes (Mathys et al. 2011), with three levels, {volatilities}, a coupling κ "
                "of 1, a step variance ϑ of exp(−6) at level 3, and standard normal priors at levels 2 and 3"
            )
        case "digital_filter":
            memory = _grid("short memory's time constant", learner)
            weights = listed([f"{weight:g}" for weight in learner.weights or FILTER_WEIGHTS])
            return (
                f" (Kolossa et al. 2013), with {memory}, and weights of {weights} on the long memory, the "
                "short memory and alternation"
            )
        case "delta_rule":
            return f", with {_grid('learning rate', learner)}"
    file = getattr(learner, "file", None)
    options = [f"{key} = {value}" for key, value in getattr(learner, "options", {}).items()]
    return f" ({Path(file).name})" * bool(file) + f", with {listed(options)}" * bool(options) if file else ""
