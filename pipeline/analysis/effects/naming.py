"""Which model explains an effect's scores, as far as the data resolve it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

import bms
import vb_glm
from pipeline.analysis.effects.scores import Scored
from pipeline.analysis.effects.shared_model import log_mean_exp, shared_evidence, z_values
from pipeline.analysis.selection.hierarchy import is_transition
from pipeline.analysis.selection.step import flatten
from pipeline.core.models import Learner, Model

UNRESOLVED, SOME_LEARNER = "unresolved", "learner"
MIXED = np.log(10)
"""The log Bayes factor for a population of two models above which no single one is named."""


class Standing(NamedTuple):
    """One option of one step."""

    step: str
    option: str
    probability: float
    """If all subjects share a model."""
    exceedance: float
    protected_exceedance: float
    chosen: bool
    plausible: bool
    """Whether either measure leaves it more than alpha."""


class Evidence:
    """Every model's evidence on one effect's scores, alone or beside a response to change."""

    def __init__(self, scored: list[Scored], effect: int, weight_precision: float | None):
        self.freedom = np.array([each.freedom for each in scored])
        self.change = z_values(np.array([each.with_change[effect] for each in scored]), self.freedom)
        correlation = {
            m: np.array([each.correlation[m][effect] for each in scored]) for m in scored[0].correlation
        }
        self.z = {model: z_values(values, self.freedom) for model, values in correlation.items()}
        """(subject, 2, term, grid)"""
        self.curves = {model: self.curve(model)[0] for model in self.z}
        """(2, grid)"""
        self.shared = {model: float(log_mean_exp(curve)) for model, curve in self.curves.items()}
        leader = max(self.shared, key=self.shared.__getitem__)
        variant = int(self.needs_change(leader) and leader.readout != "change")
        self.by_subject = {
            model: np.array([_variational(own[variant], n + 1, weight_precision) for own, n in pairs])
            for model, values in correlation.items()
            for pairs in [zip(values, self.freedom.tolist(), strict=True)]
        }
        """(subject, grid): the variational GLM's log Bayes factors."""

    def curve(self, model: Model, counts: np.ndarray | None = None) -> np.ndarray:
        """(resample, 2, grid): the shared evidence, with subjects counted by `counts` (resample, subject)."""
        counts = np.ones((1, len(self.freedom))) if counts is None else counts
        evidence = shared_evidence(self.z[model], self.freedom, counts).sum(axis=2)
        evidence[:, 1] += shared_evidence(self.change, self.freedom, counts).sum(axis=1)[:, None]
        return evidence

    def needs_change(self, model: Model) -> bool:
        return bool(log_mean_exp(self.curves[model], 1).argmax())

    def best_row(self, model: Model) -> int:
        return int(log_mean_exp(self.curves[model], 0).argmax())


def _variational(correlation: np.ndarray, n: int, weight_precision: float | None) -> np.ndarray:
    return vb_glm.evidence_at(correlation.astype(float), n, weight_precision or n / 4)[0].sum(axis=0)


class Naming(NamedTuple):
    """`name` goes as far as every step before it was resolved; `parts` are all the steps that were."""

    name: str
    parts: dict[str, str]
    leader: Model
    """The likeliest model that fits the name."""
    is_learner: bool
    standings: list[Standing]


def name_model(
    evidence: Evidence,
    learners: Mapping[str, Learner],
    taking_part: list[str],
    verdict: str,
    alpha: float,
    seed: int,
) -> Naming:
    """Learners against rivals; then the learner, statistic, order and readout."""
    models = [m for m in evidence.z if learners[m.learner].is_rival or m.learner in taking_part]
    standings: list[Standing] = []
    parts: dict[str, str] = {}

    def decide(step: str, label: Callable[[Model], str]) -> str:
        nonlocal models
        options: dict[str, list[Model]] = {}
        for model in models:
            options.setdefault(label(model), []).append(model)
        compared = _compare(step, options, evidence, alpha, seed) if len(options) > 1 else []
        standings.extend(compared)
        winner = (
            next((each.option for each in compared if each.chosen), None) if compared else label(models[0])
        )
        if winner is None:
            return UNRESOLVED
        models, parts[step] = options[winner], winner
        return winner

    def leader(among: list[Model]) -> Model:
        return max(among, key=evidence.shared.__getitem__)

    everyone = models
    learning = [model for model in models if not learners[model.learner].is_rival]
    kind = decide("kind", lambda model: "learners" if model in learning else "rivals")
    if kind == "rivals" and verdict != "learns":
        readout = decide("rival", lambda model: model.readout)
        return Naming(
            "rivals" if readout == UNRESOLVED else f"rivals-{readout}",
            parts,
            leader(models),
            False,
            standings,
        )
    if kind != "learners":
        name, among = (SOME_LEARNER, learning or everyone) if verdict == "learns" else (UNRESOLVED, everyone)
        return Naming(name, {}, leader(among), verdict == "learns", standings)
    learner = decide("learner", lambda model: model.learner)
    statistic = decide("statistic", lambda model: "TP" if is_transition(model.statistic) else model.statistic)
    order = decide("order", lambda model: model.statistic) if statistic == "TP" else statistic
    readout = decide("readout", lambda model: model.readout)
    # One regressor can beat each rival singly and still be a mixture of them; the verdict rules that out.
    if verdict != "learns" and not (verdict == "remembers" and statistic == "SP"):
        return Naming(UNRESOLVED, {}, leader(models), False, standings)
    path = [learner, *(["TP", UNRESOLVED] if statistic == "TP" and order == UNRESOLVED else [order]), readout]
    name = "-".join(filter(None, path[: path.index(UNRESOLVED)] if UNRESOLVED in path else path))
    return Naming(name or SOME_LEARNER, parts, leader(models), True, standings)


def _compare(
    step: str, options: dict[str, list[Model]], evidence: Evidence, alpha: float, seed: int
) -> list[Standing]:
    """An option is chosen by protected exceedance, or as the shared model unless subjects seem to differ."""
    shared = np.array([log_mean_exp(np.array([evidence.shared[m] for m in own])) for own in options.values()])
    probability = np.exp(shared - shared.max()) / np.exp(shared - shared.max()).sum()
    models, labels = flatten(options)
    by_subject = np.transpose([log_mean_exp(evidence.by_subject[model], 1) for model in models])
    random = bms.compare(by_subject, families=labels, seed=seed)
    best = [max(own, key=evidence.shared.__getitem__) for own in options.values()]
    fitted = np.array([evidence.by_subject[model][:, evidence.best_row(model)] for model in best])
    chosen = np.zeros(len(options), bool)
    for index in range(len(options)):
        others = np.arange(len(options)) != index
        frequent = random.protected_exceedance[index] > 1 - alpha and probability[index] > alpha
        opposed = (random.exceedance[others] > 1 - alpha).any() or _is_mixed(fitted[index], fitted[others])
        chosen[index] = frequent or (probability[index] > 1 - alpha and not opposed)
    plausible = np.maximum(probability, random.protected_exceedance) > alpha
    columns = probability, random.exceedance, random.protected_exceedance, chosen, plausible
    return [Standing(step, *row) for row in zip(options, *(each.tolist() for each in columns), strict=True)]


def _is_mixed(own: np.ndarray, others: np.ndarray) -> bool:
    """Whether an unknown share of subjects using one of `others` (option, subject) fits clearly better."""
    share = (np.arange(50) + 0.5)[:, None, None] / 50
    gain = np.logaddexp(np.log1p(-share), np.log(share) + others - own).sum(axis=-1)
    return bool(log_mean_exp(gain, 0).max() > MIXED)
