"""How often the 95% intervals hold the truth, in simulations where it is known."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.metrics import average_precision_score, brier_score_loss, log_loss, roc_auc_score

from benchmarks.cohorts import simulate
from benchmarks.selection import Rows
from cardio_core import Outcome, Recipe, open_cohort, run_recipe
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.inputs import Inputs
from cardio_core.cohort.reading import read_frame
from cardio_core.records import Array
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
# rows, columns
RISK_SCENARIOS = {
    "Small": (300, 14),
    "Large": (4000, 14),
    "A bend and a product": (1000, 14),
    "Many weak effects": (600, 40),
    "30% blank": (600, 14),
    "Wide": (400, 150),
    "Time to an event": (600, 14),
}
_LOG_RATIOS = pd.Series({"v0": 0.8, "v1": -0.4, "v2": -1.0, "v3": 0.6})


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


def _simulated_risks(scenario: str, rng: np.random.Generator) -> tuple[Cohort, pd.DataFrame, Array]:
    """A cohort, and 50 new patients with their true risks."""
    rows, columns = RISK_SCENARIOS[scenario]
    table = pd.DataFrame(rng.normal(size=(rows + 50, columns)).round(2)).add_prefix("v")
    table["v2"], table["v3"] = (table["v2"] > 0).astype(int), (table["v3"] > 0.84).astype(int)
    scores = table[_LOG_RATIOS.index] @ _LOG_RATIOS - 1.6
    if scenario == "A bend and a product":
        scores += 0.35 * (table["v4"] ** 2 - 1) + 0.5 * table["v5"] * (table["v0"] > 0)
    if scenario == "Many weak effects":
        scores += table.iloc[:, 4:] @ rng.normal(0, 0.12, columns - 4)
    known, new, scores = table[:rows], table[rows:], scores.to_numpy()
    if scenario == "Time to an event":
        days, ends = 365 * rng.exponential(np.exp(-scores[:rows])), rng.uniform(100, 900, rows)
        known = known.assign(outcome=(days < ends).astype(int), days=np.ceil(np.minimum(days, ends)))
        cohort = open_cohort(known, Outcome(column="outcome", events=("1",), follow_up="days", days=365))
        return cohort, new, -np.expm1(-np.exp(scores[rows:]))
    if scenario == "30% blank":
        known = known.mask(rng.random(known.shape) < 0.3)
    outcome = (rng.random(rows) < expit(scores[:rows])).astype(int)
    return open_cohort(known.assign(outcome=outcome), "outcome"), new, expit(scores[rows:])


def _risks_cover(scenario: str, seed: int) -> dict[str, float]:
    cohort, new, truth = _simulated_risks(scenario, np.random.default_rng(seed))
    models = ("compact", "cox" if scenario == "Time to an event" else "logistic", "xgboost")
    recipe = Recipe(selectors=("none",), models=models, force_in=tuple(_LOG_RATIOS.index), validation={"folds": 2})
    run, shares = run_recipe(cohort, recipe, workers=1), {}
    for name, label in zip(models, ("Compact", "Ridge", "XGBoost"), strict=True):
        model = run.model(name, workers=1)
        low, high = intervals(model, new[list(model.inputs.names)].to_numpy(np.float32), 1)
        ratios = model_ratios(model, {one: cohort.recorded(one) for one in ("v2", "v3")})
        shares[f"{label}: risks"] = np.mean((low <= truth) & (truth <= high))
        shares[f"{label}: ratios"] = np.mean(
            [_covers(*own.values(), np.exp(_LOG_RATIOS[one])) for one, own in ratios.items()]
        )
    return shares


def risk_coverage() -> Rows:
    """A model's intervals, for new patients' true risks and for two yes/no variables' true ratios."""
    for scenario, (rows, columns) in RISK_SCENARIOS.items():
        shares = pd.DataFrame(Parallel(-1)(delayed(_risks_cover)(scenario, seed) for seed in range(40))).mean()
        yield {"Scenario": f"{scenario}, {rows:,} × {columns}"} | {key: f"{one:.0%}" for key, one in shares.items()}
