"""Time to an event: against scikit-survival and hazardous, against known truths, and at scale."""

import io
import subprocess
from functools import cache

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.cohorts import data_file
from benchmarks.measuring import run_peer, timed
from benchmarks.selection import Rows
from cardio_core import Outcome, Recipe, RiskPipeline, open_cohort, open_example, run_recipe
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.simulated import simulate_follow_up, true_incidence
from cardio_core.validation.plan import checked_dataset, plan_folds

BLEND = Recipe(selectors=("none",), models=("blend",))
# The settings were chosen on these. name: file, event, time, horizon
TUNED_ON = {
    "whas500": ("whas500.csv", "fstat", "lenfol", 1095),
    "gbsg": ("gbsg.csv", "event", "days", 1095),
    "rotterdam": ("rotterdam.csv", "event", "days", 1826),
}
# From R's survival package. name: rows, whether the event happened, days, predictors, horizon
FROM_R = {
    "colon": (
        "subset(colon, etype == 2)",
        "status",
        "time",
        "rx sex age obstruct perfor adhere nodes differ extent surg",
        1826,
    ),
    "flchain": ("flchain", "death", "futime", "age sex kappa lambda creatinine mgus", 3652),
    "lung": ("lung", "status == 2", "time", "age sex ph.ecog ph.karno pat.karno meal.cal wt.loss", 365),
    "mgus2": ("mgus2", "death", "futime * 30.44", "age sex hgb creat mspike", 3652),
    "nwtco": ("nwtco", "rel", "edrel", "instit histol stage age", 1095),
    "pbc": (
        "pbc",
        "status == 2",
        "time",
        "age sex ascites hepato edema bili chol albumin copper ast platelet protime stage",
        1826,
    ),
}
PEERS = {"cox": "Cox", "forest": "Forest", "boosting": "Boosting", "survival_boost": "SurvivalBoost"}


@cache
def load_timed(name: str) -> Cohort:
    if name in TUNED_ON:
        file, event, time, days = TUNED_ON[name]
        return open_cohort(data_file(file), Outcome(column=event, events=("1",), follow_up=time, days=days))
    rows, event, time, predictors, days = FROM_R[name]
    table = f"with({rows}, data.frame({predictors.replace(' ', ', ')}, event = 1 * ({event}), days = {time}))"
    script = f"library(survival); write.csv({table}, row.names = FALSE)"
    written = subprocess.run(["Rscript", "-e", script], capture_output=True, check=True).stdout
    return open_cohort(
        pd.read_csv(io.BytesIO(written)), Outcome(column="event", events=("1",), follow_up="days", days=days)
    )


def survival_peers() -> Rows:
    """The blend's Brier score at the horizon, by how much it is below each peer's, and how much faster it fits."""
    leads = []
    for name in (*TUNED_ON, *FROM_R):
        cohort = load_timed(name)
        data, folds = checked_dataset(cohort, BLEND), np.zeros(len(cohort.y), dtype=int)
        for fold in plan_folds(cohort, data, BLEND.validation, BLEND.seed):
            folds[fold.test] = fold.number
        nominal = [one.kind == "nominal" for one in data.inputs.predictors]
        given = {"X": data.X, "status": data.y["status"], "time": data.y["time"], "folds": folds, "nominal": nominal}
        peers = run_peer("survival", "survival", **given, horizon=data.target.horizon)
        ours, train = (
            run_recipe(cohort, BLEND).summary.assessment.performance["blend"].metrics["brier"],
            data.take(folds != 1),
        )
        with threadpool_limits(1):
            seconds, _ = timed(RiskPipeline.of(BLEND.cells[0], BLEND, train).fit, train.X, train.y)
        weights = data.target.kind.weights(data.y)
        lead = [1 - ours.value / np.average((peers[one]["risks"] - data.strata) ** 2, weights=weights) for one in PEERS]
        leads += [lead] * (name in FROM_R)
        yield (
            {
                "Cohort": name + " (tuned on)" * (name in TUNED_ON),
                "Patients": f"{len(folds):,}",
                "Brier": f"{ours.value:.4f}",
            }
            | {label: f"{share:.1%}" for label, share in zip(PEERS.values(), lead, strict=True)}
            | {
                f"Faster than {PEERS[one]}": f"{peers[one]['seconds'] / seconds:.1f}"
                for one in ("forest", "survival_boost")
            }
        )
    means = {label: f"{share:.1%}" for label, share in zip(PEERS.values(), np.mean(leads, axis=0), strict=True)}
    yield {"Cohort": "Mean, not tuned on", "Patients": "", "Brier": ""} | means


def survival_truth() -> Rows:
    """Each default model on 8,000 simulated patients with staggered entry and competing deaths, against the truth."""
    run = run_recipe(open_example(8000, follow_up=True), Recipe(selectors=("none",)))
    new = simulate_follow_up(20_000, seed=1, blanks=False)
    truth = true_incidence(new, 1095)
    for name, cell in run.summary.cells.items():
        model = run.model(name)
        risks = model.predict(new)
        yield {
            "Model": cell.label,
            "Mean risk less the truth (points)": f"{100 * (risks - truth).mean():+.2f}",
            "Mean error (points)": f"{100 * np.abs(risks - truth).mean():.2f}",
        }
