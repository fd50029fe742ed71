"""The default model on sixteen real cohorts: against the other recipes, and against its peers."""

import time
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.metrics import log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.measuring import run_peer
from benchmarks.real import NOT_TUNED_ON, TUNED_ON, load_real
from benchmarks.selection import Rows
from cardio_core import Recipe, RiskPipeline, open_example, run_recipe
from cardio_core.cohort.dataset import Dataset
from cardio_core.records import Array
from cardio_core.risk.directions import moves_against
from cardio_core.validation.plan import checked_dataset, plan_folds
from cardio_core.validation.run import Run

# tests/test_pipeline.py holds this recipe to the predictions of release 0.1.0.
RELEASED = Recipe(
    models=("logistic", "random-forest", "gradient-boosting", "xgboost", "blend"),
    settings={"blend": {"splines": 1, "forest": 1, "xgboost": 1}, "gradient-boosting": {"splits": "exact"}},
    directions=False,
)
ALL_VARIABLES = Recipe(selectors=("none",), models=("blend",), directions=False)
COMPACT = Recipe(models=("compact",))
SEEDS = (0, 1, 2)


def _table(measure: Callable[[str], dict[str, float]], formats: dict[str, str]) -> Rows:
    """A row for each cohort, and the means over all and over those that were not tuned on."""

    def row(title: str, *names: str) -> dict[str, str]:
        return {"Cohort": title} | {
            key: format(np.mean([found[name][key] for name in names]), spec) for key, spec in formats.items()
        }

    found = {}
    for name in (*NOT_TUNED_ON, *TUNED_ON):
        found[name] = measure(name)
        yield row(name + " (tuned on)" * (name in TUNED_ON), name)
    yield row("Mean", *found)
    yield row("Mean, not tuned on", *NOT_TUNED_ON)


def _loss(runs: list[Run]) -> float:
    return float(np.mean([run.summary.assessment.performance[run.best].metrics["log_loss"].value for run in runs]))


def _variables(run: Run) -> list[set[str]]:
    return [set(fold.fits[run.best].variables) for fold in run.summary.folds]


def _overlap(runs: list[Run]) -> float:
    return float(np.mean([len(a & b) / len(a | b) for run in runs for a, b in combinations(_variables(run), 2)]))


def _spread_between_seeds(runs: list[Run]) -> float:
    risks = []
    for run in runs:
        columns = [run.data.inputs.names.index(name) for name in run.summary.final.fits[run.best].variables]
        risks.append(run.predictors[run.best].risks(run.data.X[:500, columns])[:, 1])
    return float(100 * np.std(risks, axis=0, ddof=1).mean())


def default_accuracy() -> Rows:
    """The default's best model against 0.1.0's and against the all-variable blend; 5 folds with each of 3 seeds."""

    def measure(name: str) -> dict[str, float]:
        ours, released, blend = (
            [run_recipe(load_real(name), recipe.but(seed=seed)) for seed in SEEDS]
            for recipe in (Recipe(), RELEASED, ALL_VARIABLES)
        )
        return {
            "Log loss": _loss(ours),
            "Below 0.1.0's": 1 - _loss(ours) / _loss(released),
            "Below the blend's": 1 - _loss(ours) / _loss(blend),
            "Compact is best": float(np.mean([run.best == "compact" for run in ours])),
            "Variables": float(np.mean([len(one) for run in ours for one in _variables(run)])),
            "Hybrid's": float(np.mean([len(one) for run in released for one in _variables(run)])),
            "Overlap": _overlap(ours),
            "Hybrid's overlap": _overlap(released),
            "SD between seeds": _spread_between_seeds(ours),
            "0.1.0's SD": _spread_between_seeds(released),
        }

    yield from _table(
        measure,
        {"Log loss": ".4f", "Below 0.1.0's": ".1%", "Below the blend's": ".1%", "Compact is best": ".0%"}
        | dict.fromkeys(("Variables", "Hybrid's"), ".1f")
        | dict.fromkeys(("Overlap", "Hybrid's overlap", "SD between seeds", "0.1.0's SD"), ".2f"),
    )


def _cross_validated(name: str, model: str) -> tuple[Dataset, dict[str, Any], Array, float, list[RiskPipeline]]:
    """The patients, what a peer is given, our held-out risks, the processor seconds of a fit, and the fits."""
    recipe = Recipe(models=(model,))
    data = checked_dataset(load_real(name), recipe)
    folds, risks, seconds, fits = np.zeros(len(data.y), dtype=int), np.zeros(len(data.y)), [], []
    for fold in plan_folds(load_real(name), data, recipe.validation, recipe.seed):
        folds[fold.test] = fold.number
        train = data.take(folds != fold.number)
        with threadpool_limits(1):
            started = time.process_time()
            fits.append(RiskPipeline.of(recipe.cells[0], recipe, train).fit(train.X, train.y))
            seconds.append(time.process_time() - started)
        risks[fold.test] = fits[-1].predict_proba(data.X[fold.test])[:, 1]
    nominal = [one.kind == "nominal" for one in data.inputs.predictors]
    return data, {"X": data.X, "y": data.y, "folds": folds, "nominal": nominal}, risks, float(np.median(seconds)), fits


def compact_ebm() -> Rows:
    """The compact model against the Explainable Boosting Machine with its defaults, whose blanks may predict."""

    def measure(name: str) -> dict[str, float]:
        data, given, risks, seconds, _ = _cross_validated(name, "compact")
        peer = run_peer("ebm", "ebm", **given)
        lead = 1 - log_loss(data.y, risks) / log_loss(data.y, peer["risks"])
        return {"Log loss lower by": lead, "Ours (s)": seconds, "Times faster": peer["seconds"] / seconds}

    yield from _table(measure, {"Log loss lower by": ".1%", "Ours (s)": ".2f", "Times faster": ".0f"})


def points_fasterrisk() -> Rows:
    """The point score against FasterRisk, which may use as many cut-offs and chooses among each column's deciles."""

    def measure(name: str) -> dict[str, float]:
        data, given, risks, seconds, fits = _cross_validated(name, "points")
        steps = [sum(len(curve.knots) for curve in fit.predictor_.function.curves) for fit in fits]  # type: ignore[union-attr]
        peer = run_peer("fasterrisk", "fasterrisk", **given, steps=steps)
        return {
            "Cut-offs": float(np.mean(steps)),
            "AUC": roc_auc_score(data.y, risks),
            "Peer's AUC": roc_auc_score(data.y, peer["risks"]),
            "Times faster": peer["seconds"] / seconds,
        }

    yield from _table(measure, {"Cut-offs": ".1f", "AUC": ".3f", "Peer's AUC": ".3f", "Times faster": ".0f"})


def directions() -> Rows:
    """The share of 200 patients whose risk moves against a direction by over 0.1 point, averaged over directions."""
    deaths = ("fujian", "uci", "gusto-west", "gusto-4", "whas500", "trace")
    for name, cohort in {"example": open_example(), **{name: load_real(name) for name in deaths}}.items():
        model = run_recipe(cohort, COMPACT).model()
        row, X = {"Cohort": name}, model.predictor.copula.made_up(200)
        for title, share in (("All entered", 0), ("A quarter unknown", 0.25), ("Half unknown", 0.5)):
            blanked = np.where(np.random.default_rng(0).random(X.shape) < share, np.nan, X)
            against = moves_against(model.predictor, model.inputs.predictors, blanked, by=0.001)
            row[title] = f"{np.mean(list(against.values())):.1%}"
        yield row


def blend_weights() -> Rows:
    """How much lower the all-variable blend's log loss is with learnt weights than with equal ones."""

    def measure(name: str) -> dict[str, float]:
        recipes = ALL_VARIABLES, ALL_VARIABLES.but(settings=RELEASED.settings)
        learnt, equal = (_loss([run_recipe(load_real(name), recipe)]) for recipe in recipes)
        return {"Lower by": 1 - learnt / equal}

    return _table(measure, {"Lower by": ".2%"})
