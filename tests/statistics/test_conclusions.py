"""What is said of predictions whose truth is known: the right way round, and about the right patients."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from cardio_core import open_cohort, run_recipe, validate_model
from cardio_core.cohort.dataset import target_of
from cardio_core.cohort.reading import read_frame
from cardio_core.reporting.exhibits import clinical, performance
from cardio_core.reporting.exhibits.experiment import leakage_verdict
from cardio_core.reporting.exhibits.verdict import verdict
from cardio_core.risk.bedside import assess_patient
from cardio_core.risk.patient import read_patient
from cardio_core.scores.comparison import comparators
from cardio_core.scores.mapping import ScoreColumn
from cardio_core.statistics.comparison import compare, difference
from cardio_core.statistics.metrics import Evidence, assess
from cardio_core.statistics.odds import odds_ratios
from cardio_core.statistics.predictions import Predictions
from cardio_core.statistics.regression import log_odds
from cardio_core.statistics.subgroups import subgroups
from cardio_core.statistics.usefulness import group_limits
from cardio_core.validation.results import Figures, LeakageCheck
from tests.making import mixed_cohort, predictions, quick

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "heart_rate": RNG.normal(80, 15, 3000).round(),
        "systolic_bp": RNG.normal(130, 15, 3000).round(),
        "marker": RNG.normal(size=3000).round(2),
        "ward": RNG.choice(["east", "west"], 3000),
    }
)
INDEX = 7 * (TABLE["heart_rate"] / TABLE["systolic_bp"]).to_numpy() - 6
TRUTH = INDEX + 1.2 * TABLE["marker"].to_numpy()
DIED = (RNG.logistic(size=3000) < TRUTH).astype(int)
COHORT = open_cohort(TABLE.assign(died=DIED), "died")
NOISE = RNG.normal(size=3000)


def evidence(folds=1, **scores):
    """The rows are shuffled, as folds leave them."""
    rows = np.random.default_rng(1).permutation(3000)
    risks = {name: np.column_stack([expit(-one), expit(one)])[rows] for name, one in scores.items()}
    predicted = {name: (one[:, 1] > DIED.mean()) * 1 for name, one in risks.items()}
    held = Predictions(target_of(COHORT), DIED[rows], rows, rows, np.arange(3000) % folds + 1, risks, predicted)
    asked = [name for name in scores if name != "reference"]
    return Evidence(held, assess(held, asked), {name: name for name in scores}, COHORT, "a test")


@pytest.mark.parametrize(
    ("model", "reference", "words"),
    [
        (TRUTH, INDEX, "ranks patients better"),
        (INDEX, TRUTH, "ranks patients worse"),
        (TRUTH, TRUTH + 0.01 * NOISE, "cannot be told apart"),
    ],
)
def test_the_verdict_against_the_reference(model, reference, words):
    assert words in verdict(evidence(model=model, reference=reference), "model")[-1]


def test_a_tie_in_auc_is_not_called_a_tie_in_all_else():
    tied = evidence(compact=TRUTH / 3, reference=TRUTH)
    compact, reference = (one.metrics["log_loss"] for one in tied.assessment.performance.values())
    assert reference.high < compact.low
    why, against = verdict(tied, "compact")[-2:]
    assert "no other model ranks patients better" in why
    assert against.startswith("In ranking, it cannot be told apart")


@pytest.mark.parametrize(
    ("scores", "words"),
    [(2 * TRUTH, "too extreme"), (TRUTH / 2, "too cautious"), (-TRUTH, "reversed"), (NOISE, "told from chance")],
)
def test_the_verdict_names_the_flaw(scores, words):
    assert words in " ".join(verdict(evidence(model=scores), "model"))
    assert words not in " ".join(verdict(evidence(model=TRUTH), "model"))


def test_the_best_is_the_best_and_the_others_are_worse():
    found = evidence(weak=INDEX, strong=TRUTH, useless=NOISE)
    assert found.assessment.best == "strong"
    assert performance.differences(found, "weak").table["The other is"].tolist() == ["Better", "Worse"]


@pytest.mark.parametrize(("scores", "winner"), [(TRUTH, "model"), (NOISE, "score")])
def test_a_model_against_an_established_score(scores, winner):
    columns = {
        "heart rate": ScoreColumn(column="heart_rate", unit="/min"),
        "systolic": ScoreColumn(column="systolic_bp", unit="mmHg"),
    }
    found = evidence(model=scores)
    (score,), _ = comparators(found, "model", columns)
    assert score.auc.value == pytest.approx(roc_auc_score(DIED, INDEX), abs=1e-4)
    assert score.lead.estimate.value == pytest.approx(roc_auc_score(DIED, scores) - score.auc.value)
    assert performance.scores_table(found, "model", [score], {}).table["Verdict"][0] == f"The {winner} ranks better."


def test_subgroups_hold_their_own_patients():
    east = (TABLE["ward"] == "east").to_numpy()
    scores = np.where(east, TRUTH, NOISE - 4)
    for group, rows in zip(subgroups(evidence(model=scores), "model", "ward"), (east, ~east), strict=True):
        assert {group.level} == set(TABLE["ward"][rows])
        assert (group.patients, group.events) == (rows.sum(), DIED[rows].sum())
        assert group.auc.value == pytest.approx(roc_auc_score(DIED[rows], scores[rows]))
        assert group.observed_over_expected.value == pytest.approx(DIED[rows].sum() / expit(scores[rows]).sum())


def test_risk_groups_rise():
    table = clinical.risk_groups(evidence(model=TRUTH), "model", group_limits(DIED.mean()))[0].table
    rates = [float(text.partition("%")[0]) for text in table["Observed rate"]]
    assert rates[0] < 100 * DIED.mean() / 2 < rates[1] < 2 * 100 * DIED.mean() < rates[2]


def width(estimate):
    return estimate.high - estimate.low


def test_a_difference_across_folds_has_twice_the_variance():
    held = evidence(folds=5, first=TRUTH, second=INDEX).predictions
    plain = difference(held.y, held.risks["first"], held.risks["second"], held.patients).estimate
    assert width(compare(held, "first", "second").estimate) == pytest.approx(np.sqrt(2) * width(plain))
    assert width(compare(replace(held, folds=held.folds * 0), "first", "second").estimate) == width(plain)


def test_models_that_disagree_between_folds_get_wider_intervals():
    recipe = quick(models=("logistic", "decision-tree"), validation={"folds": 5})
    run = run_recipe(mixed_cohort(), recipe.but(settings={"decision-tree": {"leaf_size": 2, "depth": 12}}))
    held, name = run.predictions, "decision-tree"
    assert 0 < held.instability["logistic"] < 0.3 < held.instability[name]
    plain = assess(replace(held, instability={}), [name]).performance[name].metrics
    for key in ("auc", "brier"):
        ratio = width(run.summary.assessment.performance[name].metrics[key]) / width(plain[key])
        assert ratio == pytest.approx(np.sqrt(1 + held.instability[name]), rel=0.05)
    assert held.sample(name).inflation == 1 + held.instability[name]


def test_a_threshold_that_drifts_between_folds_widens_sensitivity():
    held = evidence(model=TRUTH).predictions
    steady, drifting = (
        assess(replace(held, drift={"model": one}), ["model"]).performance["model"] for one in (0, 0.01)
    )
    assert width(drifting.metrics["sensitivity"]) > 3 * width(steady.metrics["sensitivity"])
    assert drifting.metrics["auc"] == steady.metrics["auc"]


def test_the_decision_curve_reaches_the_last_threshold_that_its_caption_names():
    rare = np.where(np.arange(3000) % 8 == 0, DIED, 0)
    held = predictions(rare, {"m": np.column_stack([0.99 - 0.6 * rare, 0.01 + 0.6 * rare])})
    exhibit = clinical.decision_curves(performance.series_of(replace(evidence(m=TRUTH), predictions=held), ["m"]))
    assert exhibit.caption.endswith("to 61%.")
    assert max(exhibit.figure["data"][0]["x"]) >= 0.6 > 5 * rare.mean()


def test_a_model_is_not_compared_with_itself_as_the_reference():
    run = run_recipe(mixed_cohort(), quick(models=("logistic", "decision-tree")))
    said = {name: "ridge regression" in verdict(run.evidence, name)[-1] for name in ("logistic", "decision-tree")}
    assert said == {"logistic": False, "decision-tree": True}


def test_a_useless_model_beats_neither_treating_all_nor_none():
    flat = np.full(3000, log_odds(np.array(DIED.mean())))
    assert "at no threshold" in clinical.decision_curves(performance.series_of(evidence(m=flat), ["m"])).caption
    assert "from" in clinical.decision_curves(performance.series_of(evidence(m=TRUTH), ["m"])).caption


def test_the_confusion_matrix_has_the_truth_in_its_rows():
    figure = performance.confusion(evidence(model=TRUTH), "model").figure.to_dict()
    assert figure["layout"]["yaxis"]["title"]["text"] == "Truth"
    assert sum(int(count.replace(",", "")) for count in figure["data"][0]["text"][1]) == DIED.sum()


def test_a_patients_group_and_another_files_flags_go_by_the_training_rate():
    model = run_recipe(COHORT, quick()).model()
    groups = [assess_patient(model, read_patient(model, {"marker": value})).group for value in (-2.0, 0.3, 2.0)]
    assert groups == ["Low", "Intermediate", "High"]
    sicker = read_frame(TABLE.assign(died=DIED)[(DIED == 1) | (NOISE > 0.5)])
    held = validate_model(model, sicker).evidence.predictions
    assert np.array_equal(held.predicted["risk"], held.risks["risk"][:, 1] > DIED.mean())


def test_estimated_counts_add_up_to_the_patients():
    held = evidence(model=TRUTH)
    estimated = held.assessment.performance["model"].but(confusion=[[300.6, 100.6], [39.6, 59.2]])
    exhibit = performance.confusion(
        replace(held, assessment=held.assessment.but(performance={"model": estimated})), "model"
    )
    assert exhibit.figure.to_dict()["data"][0]["text"] == [["301", "100"], ["40", "59"]]
    assert exhibit.caption == "It flags 59 of the 99 with the event, and 100 without it."


def test_a_ratio_has_the_unit_that_the_model_gives_its_variable():
    model = run_recipe(COHORT, quick()).model()
    contrasts = [row.contrast for row in odds_ratios(COHORT, ["systolic_bp", "marker"]).rows]
    assert model.inputs.variables["systolic_bp"].unit == "mmHg"
    assert contrasts == ["per 10 mmHg", "per 1"]


def test_a_benefit_is_not_claimed_where_only_a_few_patients_are_flagged():
    scores = np.minimum(TRUTH, log_odds(np.array(0.305)))
    scores[np.flatnonzero(DIED)[:3]] = 3.0
    caption = clinical.decision_curves(performance.series_of(evidence(m=scores), ["m"])).caption
    assert caption.endswith("to 30%.")


def test_the_leakage_verdict_blames_leaking_only_for_what_it_adds():
    honest, leaky, honest_shuffled, leaky_shuffled = (
        {"Forest": Figures(auc=auc, accuracy=0.5), "Ridge": Figures(auc=0.8, accuracy=0.5)}
        for auc in (0.72, 0.77, 0.56, 0.56)
    )
    check = LeakageCheck(honest=honest, leaky=leaky, honest_shuffled=honest_shuffled, leaky_shuffled=leaky_shuffled)
    real, shuffled = leakage_verdict(check).split("With outcomes shuffled")
    assert "most for Forest, from 0.72 to 0.77" in real
    assert "raises no AUC" in shuffled
