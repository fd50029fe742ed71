"""SHAP values of the displayed risk, for any model.

They are interventional: an absent value is a made-up patient's, whatever the others are, so no variable borrows
another's credit. The `shap` package cannot give each chain its own draw of a patient's blanks, as adding up needs.
"""

from dataclasses import dataclass

import numpy as np

from cardio_core.cohort.variable import Variable
from cardio_core.predictors import Predictor
from cardio_core.predictors.additive import Additive
from cardio_core.preprocessing.copula import MOST_DRAWS
from cardio_core.preprocessing.marginals import rounded
from cardio_core.records import Array, Numbers
from cardio_core.risk.card import ModelCard

# With more players than this, the least important variables play as one.
MOST_PLAYERS = 40
UNKNOWN, OTHERS = "Unknown fields", "Other variables"
_CHAINS_IN_A_COHORT = 16
_CELLS_AT_ONCE = 500_000  # few enough to stay in the cache


@dataclass(frozen=True)
class Explanation:
    """For each patient and class, `base` plus the `effects` is the risk.

    `effects` has the axes patient, variable and class. A variable of None stands for several, which its label names.
    `base` is the risk of a patient of whom nothing is known or, if the model allows no unknowns, a typical one.
    """

    labels: list[str]
    variables: list[Variable | None]
    values: Numbers
    base: Numbers
    effects: Numbers

    @property
    def risks(self) -> Array:
        return np.asarray(self.base + self.effects.sum(axis=1))

    def by_size(self, event: int) -> list[int]:
        return list(np.argsort(-np.abs(self.effects[..., event]).mean(axis=0), kind="stable").tolist())

    def terms(self, event: int) -> list[tuple[str, float]]:
        """The first patient's values in clinical words, with their effects, largest first."""
        words = [
            label if one is None else f"{label}: {'unknown' if np.isnan(value) else one.describe(value)}"
            for label, one, value in zip(self.labels, self.variables, self.values[0], strict=True)
        ]
        return sorted(zip(words, self.effects[0, :, event].tolist(), strict=True), key=lambda term: -abs(term[1]))

    def drivers(self, event: int) -> str:
        terms = [term for term in self.terms(event) if abs(term[1]) >= 0.0005 and term[0] != UNKNOWN]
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


def orders(variables: int) -> Array:
    """For each chain, a rank for each variable. Its values become the patient's in that order, and then in reverse."""
    return np.random.default_rng(0).random((MOST_DRAWS, variables)).argsort(axis=1)


def explain(model: ModelCard, predictor: Predictor, X: Array, chains: int = MOST_DRAWS) -> Explanation:
    """`X` holds encoded patients. Each chain goes from a made-up patient to one of these, a player at a time."""
    names, copula, X = model.inputs.names, predictor.copula, X.astype(np.float32)
    unknown = np.asarray(np.isnan(X).all(axis=0) & model.allows_unknown)
    known = [at for at in map(names.index, model.importance) if not unknown[at]]
    alone = known if len(known) <= MOST_PLAYERS else known[: MOST_PLAYERS - 1]
    groups = {OTHERS: known[len(alone) :], UNKNOWN: np.flatnonzero(unknown).tolist()}
    players = [*([at] for at in alone), *filter(None, groups.values())]
    player = np.empty(len(names), dtype=int)
    for number, columns in enumerate(players):
        player[columns] = number
    ranks = orders(len(names))[:chains, [min(columns) for columns in players]].argsort(axis=1).argsort(axis=1)
    ranks = np.vstack([ranks, len(players) - 1 - ranks])
    present = ranks[:, None, player] < np.arange(len(players) + 1)[:, None]
    background, counts = copula.expand(np.full((1, len(names)), np.nan, dtype=np.float32), chains)
    background = background[np.arange(len(ranks)) % counts[0], None]
    effects = np.empty((len(X), len(players), len(model.target.classes)))
    drawn, counts = copula.expand(X, chains) if model.allows_unknown else (X, np.ones(len(X), dtype=int))
    for some in np.array_split(np.arange(len(X)), min(-(-len(X) * present.size // _CELLS_AT_ONCE), len(X))):
        own = drawn[(np.cumsum(counts) - counts)[some, None] + np.arange(len(ranks)) % counts[some, None], None]
        rows = np.where(present, own, background).reshape(-1, len(names))
        steps = np.diff(predictor.risks(rows).reshape(len(some), *present.shape[:2], effects.shape[2]), axis=2)
        effects[some] = np.take_along_axis(steps, ranks[None, ..., None], axis=2).mean(axis=1)
    base = predictor.risks(np.full((1, len(names)), np.nan) if model.allows_unknown else copula.typical[None], chains)[
        0
    ]
    if predictor.update:
        # A recalibration applies to the mean over draws, not to each, which leaves a little to share out.
        sizes = np.abs(effects) + 1e-15
        left = predictor.risks(X, chains) - base - effects.sum(axis=1)
        effects += left[:, None] * sizes / sizes.sum(axis=1, keepdims=True)
    variables = [model.inputs.predictors[at] for at in alone]
    for at in (names.index(one.name) for one in model.inputs.derivations if one.name in names):
        X[:, at] = rounded(X[:, at], 4)
    return Explanation(
        labels=[*(one.label for one in variables), *(label for label, columns in groups.items() if columns)],
        variables=[*variables, *[None] * (len(players) - len(alone))],
        values=X[:, [columns[0] for columns in players]],
        base=base,
        effects=effects,
    )


def explain_cohort(model: ModelCard, predictor: Predictor, X: Array | None = None) -> Explanation:
    """A sample of these encoded patients, or made-up ones. Fewer chains than for one patient keep it quick."""
    count = 80 if len(model.inputs.names) <= MOST_PLAYERS and model.target.kind.has_event else 40
    count *= 3 if isinstance(predictor.function, Additive) and model.target.kind.has_event else 1
    X = predictor.copula.made_up(count) if X is None else X[np.random.default_rng(0).permutation(len(X))[:count]]
    return explain(model, predictor, X, _CHAINS_IN_A_COHORT)
