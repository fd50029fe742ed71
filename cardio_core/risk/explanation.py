"""SHAP values of the displayed risk, for any model."""

import threading
from dataclasses import dataclass

import numpy as np

from cardio_core.cohort.variable import Variable
from cardio_core.predictors import Predictor
from cardio_core.preprocessing.copula import MOST_DRAWS
from cardio_core.records import Array
from cardio_core.risk.card import ModelCard

_SAMPLES, _FEWEST_SAMPLED, _DRAWS_BETWEEN = 256, 6, 16
# With more players than this the estimates get noisy, so the least important variables play as one.
_MOST_PLAYERS = 40
# KernelExplainer draws from NumPy's global generator.
_SEEDED = threading.Lock()


@dataclass(frozen=True)
class Explanation:
    """For each patient and class, `base` plus the `effects` is the risk.

    `effects` has the axes patient, variable and class. A variable of None stands for all the remaining ones.
    `base` is the risk of a patient of whom nothing is known or, if the model allows no unknowns, a typical one.
    """

    variables: list[Variable | None]
    values: Array
    base: Array
    effects: Array

    @property
    def risks(self) -> Array:
        return np.asarray(self.base + self.effects.sum(axis=1))

    def label(self, at: int) -> str:
        return getattr(self.variables[at], "label", "Other variables")

    def by_size(self, event: int) -> list[int]:
        return list(np.argsort(-np.abs(self.effects[..., event]).mean(axis=0), kind="stable").tolist())

    def terms(self, event: int) -> list[tuple[str, float]]:
        """The first patient's values in clinical words, with their effects, largest first."""
        words = [
            "Other variables"
            if one is None
            else f"{one.label}: {'unknown' if np.isnan(value) else one.describe(value)}"
            for one, value in zip(self.variables, self.values[0], strict=True)
        ]
        return sorted(zip(words, self.effects[0, :, event].tolist(), strict=True), key=lambda term: -abs(term[1]))

    def drivers(self, event: int) -> str:
        terms = [term for term in self.terms(event) if abs(term[1]) >= 0.0005]
        parts = [
            f"{verb} most by " + " and ".join(f"{text} ({100 * effect:+.1f} points)" for text, effect in chosen[:2])
            for verb, chosen in (
                ("raised", [t for t in terms if t[1] > 0]),
                ("lowered", [t for t in terms if t[1] < 0]),
            )
            if chosen
        ]
        return (
            f"The risk is {', and '.join(parts)}."
            if parts
            else "Nothing entered moves the risk from its starting point."
        )


def explain(model: ModelCard, predictor: Predictor, X: Array, most_draws: int = MOST_DRAWS) -> Explanation:
    """`X` holds encoded patients. Many share one set of coalitions, which makes a cohort's summary affordable."""
    names, classes = model.inputs.names, len(model.target.classes)
    absent = np.full(len(names), np.nan) if model.allows_unknown else predictor.copula.typical
    order = [names.index(name) for name in model.importance]
    present = [at for at in order if not (model.allows_unknown and np.isnan(X[:, at]).all())]
    player = np.zeros(len(names), dtype=int)
    player[present] = np.minimum(np.arange(len(present)), _MOST_PLAYERS - 1)
    base, players = predictor.risks(absent[None], most_draws)[0], min(len(present), _MOST_PLAYERS)

    def risks(coalitions: Array) -> Array:
        patients = np.where(coalitions[:, None, player] > 0, X, absent).reshape(-1, len(names))
        # The two ends are exact, so the effects add up. Among many coalitions, fewer draws between them suffice.
        between = players > _FEWEST_SAMPLED and len(coalitions) > 1
        return predictor.risks(patients, min(most_draws, _DRAWS_BETWEEN) if between else most_draws)[:, 1:].reshape(
            len(coalitions), -1
        )

    effects = np.zeros((len(X), players, classes))
    if players:
        effects[..., 1:] = _shapley(risks, players).reshape(players, len(X), classes - 1).transpose(1, 0, 2)
        effects[..., 0] = -effects.sum(axis=2)  # the classes' risks sum to 1
    variables: list[Variable | None] = [model.inputs.predictors[at] for at in present[:players]]
    if len(present) > players:
        variables[-1] = None
    return Explanation(variables, X[:, present[:players]], base, effects)


def _shapley(value: object, players: int) -> Array:
    import shap

    with _SEEDED:
        state = np.random.get_state()
        np.random.seed(0)
        try:
            explainer = shap.KernelExplainer(value, np.zeros((1, players)))
            return np.asarray(explainer.shap_values(np.ones(players), nsamples=_SAMPLES, l1_reg=False, silent=True))
        finally:
            np.random.set_state(state)


def explain_cohort(model: ModelCard, predictor: Predictor, X: Array | None = None) -> Explanation:
    """A sample of these encoded patients, or made-up ones. Fewer draws than for one patient keep it quick."""
    count = 80 if len(model.inputs.names) <= _MOST_PLAYERS and model.target.kind.has_event else 40
    X = predictor.copula.made_up(count) if X is None else X[np.random.default_rng(0).permutation(len(X))[:count]]
    return explain(model, predictor, X, most_draws=4)
