"""How often the 95% intervals hold the truth, in simulations where it is known."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.metrics import average_precision_score, brier_score_loss, log_loss, roc_auc_score

from benchmarks.cohorts import simulate
from benchmarks.selection import Rows
from cardio_core import Recipe, open_cohort, run_recipe
from cardio_core.cohort.inputs import Inputs
from cardio_core.cohort.reading import read_frame
from cardio_core.risk.bedside import intervals
from cardio_core.risk.curves import model_ratios
from cardio_core.risk.external import MODEL, validate_model
from cardio_core.statistics import calibration
from cardio_core.statistics.intervals import Estimate, auc_influence, normal
from cardio_core.statistics.metrics import Evidence, assess
from cardio_core.statistics.predictions import Predictions

KEYS = ("auc", "pr_auc", "brier", "log_loss", "sensitivity", "specificity")
# rows, columns, strength of the signal, selector, model
SCENARIOS = {
    "No signal, ridge": (400, 20, 0.0, "none", "logistic"),
    "Weak signal, mRMR and ridge": (400, 30, 0.5, "mrmr", "logistic"),
    "Strong signal, ridge": (1000, 12, 1.2, "none", "logistic"),
    "Few events, XGBoost": (250, 12, 1.0, "none", "xgboost"),
}
REPEATS = 120
_LOG_ODDS_RATIOS = pd.Series({"v0": 0.8, "v1": -0.4, "v2": -1.0, "v3": 0.6})


def _covers(estimate: Estimate, truth: float) -> bool:
    return estimate.low <= truth <= estimate.high


def _figures(evidence: Evidence) -> dict[str, Estimate]:
    sample, metrics = evidence.predictions.sample(MODEL), evidence.assessment.performance[MODEL].metrics
    fitted = {"intercept": calibration.intercept(sample), "slope": calibration.slope(sample)}
    return {key: metrics[key] for key in KEYS} | fitted


def external_coverage() -> Rows:
    """One frozen model on 400 samples of each size. The truth is its figure in 400,000 patients."""
    model = run_recipe(
        open_cohort(simulate(800, 12, 0), "died"), Recipe(selectors=("none",), models=("logistic",))
    ).model()
    whole = validate_model(model, read_frame(simulate(400_000, 12, 1))).evidence
    truth, held, rng = _figures(whole), whole.predictions, np.random.default_rng(0)
    for size in (200, 2000):
        covered = []
        for _ in range(400):
            rows = rng.choice(len(held.y), size, replace=False)
            part = Predictions(
                held.target,
                held.y[rows],
                rows,
                np.arange(size),
                held.folds[rows],
                {MODEL: held.risks[MODEL][rows]},
                {MODEL: held.predicted[MODEL][rows]},
            )
            figures = _figures(Evidence(part, assess(part, [MODEL]), whole.labels, whole.cohort, ""))
            covered.append([_covers(figures[key], truth[key].value) for key in truth])
        yield {"Patients (events)": f"{size:,} ({size * held.y.mean():.0f})"} | {
            key: f"{share:.1%}" for key, share in zip(truth, np.mean(covered, axis=0), strict=True)
        }


def _one_cohort(scenario: str, seed: int) -> list[bool]:
    rows, columns, strength, selector, name = SCENARIOS[scenario]
    recipe = Recipe(selectors=(selector,), models=(name,), seed=seed)
    run = run_recipe(open_cohort(simulate(rows, columns, 1000 + seed, strength, blanks=0), "died"), recipe, workers=1)
    data, new = run.data, simulate(20_000, columns, 1, strength, blanks=0)
    X = Inputs.of(data.inputs, run.summary.variables(name)).matrix(new)
    y, risk = new["died"].to_numpy() == 1, run.predictors[name].risks(X)[:, 1]
    flagged, ours = risk > data.y.mean(), run.summary.assessment.performance[name].metrics
    truths = [one(y, risk) for one in (roc_auc_score, average_precision_score, brier_score_loss, log_loss)]
    truths += [flagged[y].mean(), 1 - flagged[~y].mean()]
    value, influence = auc_influence(run.predictions.y == 1, run.predictions.risks[name][:, 1])
    plain = _covers(normal(value, influence @ influence), truths[0])
    return [plain, *(_covers(ours[key], truth) for key, truth in zip(KEYS, truths, strict=True))]


def cross_validated_coverage() -> Rows:
    """Five folds on 120 cohorts of each kind. The truth is the finished model's figure in 20,000 new patients."""
    for scenario in SCENARIOS:
        covered = Parallel(-1)(delayed(_one_cohort)(scenario, seed) for seed in range(REPEATS))
        yield {"Scenario": scenario} | {
            key: f"{share:.1%}"
            for key, share in zip(("auc, plain DeLong", *KEYS), np.mean(covered, axis=0), strict=True)
        }


def _refits_cover(seed: int, rows: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows + 50, 14)).round(2)).add_prefix("v")
    table["v2"], table["v3"] = (table["v2"] > 0).astype(int), (table["v3"] > 0.84).astype(int)
    truth = expit(table[_LOG_ODDS_RATIOS.index] @ _LOG_ODDS_RATIOS - 1.6).to_numpy()
    cohort = open_cohort(table[:rows].assign(outcome=(rng.random(rows) < truth[:rows]).astype(int)), "outcome")
    recipe = Recipe(
        selectors=("none",),
        models=("compact", "logistic", "xgboost"),
        force_in=tuple(_LOG_ODDS_RATIOS.index),
        validation={"folds": 2},
    )
    run, shares = run_recipe(cohort, recipe, workers=1), {}
    for name in recipe.models:
        model = run.model(name, workers=1)
        X = table[list(model.inputs.names)][rows:].to_numpy(np.float32)
        low, high = intervals(model, X, model.predictor.risks(X)[:, 1], 1)
        ratios = model_ratios(model, {one: cohort.recorded(one) for one in ("v2", "v3")})
        shares[f"{name}: risks"] = np.mean((low <= truth[rows:]) & (truth[rows:] <= high))
        shares[f"{name}: ratios"] = np.mean(
            [_covers(*own.values(), np.exp(_LOG_ODDS_RATIOS[one])) for one, own in ratios.items()]
        )
    return shares


def refit_coverage() -> Rows:
    """Intervals from refits, for new patients' true risks and for two yes/no variables' true odds ratios."""
    for rows in (300, 1000, 4000):
        shares = pd.DataFrame(Parallel(-1)(delayed(_refits_cover)(seed, rows) for seed in range(40))).mean()
        yield {"Patients": f"{rows:,}"} | {key: f"{share:.0%}" for key, share in shares.items()}
