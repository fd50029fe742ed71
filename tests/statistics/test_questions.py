"""Added value, centres and optimism. Figures marked as R's are from rms and metafor."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import brier_score_loss, roc_auc_score

from cardio_core import Analysis, InputError, Outcome, analyse, open_cohort, open_example, run_recipe
from cardio_core.cohort.dataset import dataset_of
from cardio_core.events import ignore
from cardio_core.outcomes.survival import follow_up
from cardio_core.outcomes.time_to_event import TimeToEvent
from cardio_core.preprocessing import Preprocessing
from cardio_core.reporting.methods import methods
from cardio_core.scores import SCORES
from cardio_core.scores.comparison import score_values
from cardio_core.scores.mapping import suggest_for
from cardio_core.statistics.centres import by_centre
from cardio_core.statistics.changes import changes
from cardio_core.statistics.markers import marker_tests, pooled_test
from cardio_core.statistics.meta_analysis import random_effects
from cardio_core.statistics.optimism import corrected, gap
from cardio_core.statistics.predictions import Sample
from cardio_core.validation.folds import CrossValidation
from cardio_core.validation.plan import checked_dataset, plan_folds
from tests.making import TIMED, mixed_cohort, mixed_table, predictions, quick, timed_table

AS_WRITTEN = {"capping": "none", "scaling": "z-score"}
WHAS = ["age", "gender", "hr", "sysbp", "diasbp", "bmi", "cvd", "afb", "sho", "chf", "av3", "miord", "mitype"]


def triple(estimate):
    return estimate.value, estimate.low, estimate.high


def both(risks):
    return np.column_stack([1 - risks, risks])


@pytest.mark.parametrize(
    ("timing", "statistic", "p", "p_non_linear", "ratio"),
    [
        ({}, 12.60183, 0.00183463, 0.00436457, (0.649106, 0.483504, 0.871428)),
        ({"follow_up": "lenfol", "days": 365}, 15.37615, 0.00045826, 0.01004388, (0.759455, 0.638914, 0.902738)),
    ],
)
def test_a_markers_tests_and_ratio_are_rs(cohorts, timing, statistic, p, p_non_linear, ratio):
    cohort = open_cohort(cohorts / "whas500.csv", Outcome(column="fstat", events=["1"], **timing))
    run = run_recipe(cohort, quick(preprocessing=AS_WRITTEN))
    tests = analyse(run, Analysis(markers=["bmi"], base_variables=["age", "chf"])).added_value.tests
    (marker,) = tests.markers
    assert (tests.statistic, tests.degrees, tests.p, marker.p_non_linear) == pytest.approx(
        (statistic, 2, p, p_non_linear), rel=1e-4
    )
    assert triple(marker.ratios["29.4 vs 23.2"]) == pytest.approx(ratio, abs=1e-4)


@pytest.mark.parametrize(
    ("columns", "copies", "adjustment"), [(3, 1, "splines"), (60, 1, "summary"), (3, 3, "splines")]
)
def test_a_useless_marker_that_follows_the_base_is_significant_one_time_in_twenty(columns, copies, adjustment):
    rng, found = np.random.default_rng(0), []
    table = pd.DataFrame(rng.normal(size=(400, columns + 1))).add_prefix("v").assign(died=np.arange(400) % 2)
    shape = dataset_of(open_cohort(table, "died")).take(np.arange(400).repeat(copies))
    for _ in range(300):
        X = rng.normal(size=(400, columns + 1))
        X[:, -1] += 0.7 * X[:, 0]
        truth = X[:, 0] + 0.6 * X[:, 1] - 1
        shape.X[:], shape.y[:] = X.repeat(copies, axis=0), (rng.random(400) < expit(truth)).repeat(copies)
        scores = (0.7 * truth + rng.normal(0, 0.4, 400)).repeat(copies)
        found.append(marker_tests(shape, [f"v{columns}"], Preprocessing(), scores))
    assert {one.adjustment for one in found} == {adjustment}
    assert 0.025 < np.mean([one.p < 0.05 for one in found]) < 0.08


def test_imputations_that_disagree_weaken_a_test():
    assert pooled_test(np.array([3.841459]), 1) == pytest.approx(0.05)
    assert pooled_test(np.array([1.0, 9.0, 4.0, 6.0]), 1) > pooled_test(np.array([5.0] * 4), 1)


def test_paired_changes_are_those_counted_by_hand():
    rng = np.random.default_rng(0)
    after = expit(rng.normal(-1.5, 1.5, 2000))
    before, y = (
        expit(np.log(after / (1 - after)) / 2 + rng.normal(-0.7, 0.5, 2000)),
        (rng.random(2000) < after).astype(int),
    )
    found = changes(predictions(y, {"without": both(before), "with": both(after)}), [0.1, 0.3])
    assert found.auc.difference.value == pytest.approx(roc_auc_score(y, after) - roc_auc_score(y, before))
    assert (found.brier.before, found.brier.after) == pytest.approx(
        [brier_score_loss(y, one) for one in (before, after)]
    )
    gains = ((after >= 0.1).astype(int) - (before >= 0.1)) * np.where(y, 1, -1 / 9)
    reach = 1.96 * gains.std() / np.sqrt(2000)
    assert triple(found.net_benefit[0.1].difference) == pytest.approx(
        gains.mean() + np.array([0, -reach, reach]), abs=1e-5
    )
    assert found.moves[1, 1, 2] == (y * (before >= 0.1) * (before < 0.3) * (after >= 0.3)).sum()
    assert found.moves.sum() == 2000


@pytest.mark.parametrize("timed", [False, True])
def test_a_true_marker_adds_and_noise_does_not_on_the_runs_own_folds(timed):
    cohort = open_cohort(timed_table(800), TIMED) if timed else mixed_cohort(rows=800)
    run = run_recipe(cohort, quick(models=("compact",), validation={"folds": 5}))
    true, noise = (analyse(run, Analysis(markers=[name])).added_value for name in ("marker", "noise"))
    assert true.tests.p < 1e-6 < 0.05 < noise.tests.p
    assert noise.changes.auc.difference.low < 0 < true.changes.auc.difference.low
    assert true.changes.patients == cohort.cells["marker"].notna().sum()


@pytest.mark.parametrize(
    ("analysis", "words"),
    [
        ({"markers": ["result"]}, "not a predictor"),
        ({"markers": ["marker"], "base_variables": ["marker"]}, "no variable but"),
        ({"markers": ["marker"], "base_score": "grace"}, "GRACE lacks"),
        ({"markers": ["markr"]}, "Did you mean"),
    ],
)
def test_a_question_that_cannot_be_asked_says_why(analysis, words):
    with pytest.raises(InputError, match=words):
        assert analyse(run_recipe(mixed_cohort(), quick()), Analysis(**analysis)).added_value


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (
            [0.1, 0.62, -0.35, 0.9, 0.28, -0.05, 0.41],
            [0.254792, -0.104928, 0.614512, -0.521204, 1.030789, 0.078961, 0.614267, 0.02803],
        ),
        (
            [0.1, 0.2, 0.15, 0.12, 0.28, 0.05, 0.21],
            [0.196182, -0.001783, 0.394147, -0.001783, 0.394147, 0, 0, 0.992419],
        ),
    ],
)
def test_the_random_effects_summary_is_rs(values, expected):
    found = random_effects(np.array(values), np.array([0.04, 0.09, 0.05, 0.12, 0.02, 0.2, 0.03]))
    figures = [*triple(found.mean), found.new.low, found.new.high, found.between, found.beyond_chance, found.p]
    assert figures == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("spread", [0, 0.6])
def test_centres_are_said_to_differ_when_they_do_and_one_time_in_twenty_otherwise(spread):
    rng, found = np.random.default_rng(0), []
    site = rng.choice(12, 1500, p=np.linspace(1, 5, 12) / 36)
    cohort = open_cohort(mixed_table(1500).assign(hospital=site), "result")
    held = predictions(np.arange(1500) % 2, {})
    for _ in range(100):
        scores = rng.normal(-3, 1.3, 1500)
        held.y[:] = rng.random(1500) < expit(scores + rng.normal(0, spread, 12)[site])
        held.risks["model"] = both(expit(scores))
        found.append(by_centre(replace(held), "model", cohort, "hospital").pooled)
    rates = {key: np.mean([one[key].p < 0.05 for one in found]) for key in found[0]}
    assert max(rates["auc"], rates["slope"]) <= 0.1
    assert rates["observed_over_expected"] > 0.6 if spread else rates["observed_over_expected"] <= 0.1
    assert spread or np.mean([one["observed_over_expected"].mean.value for one in found]) == pytest.approx(1, abs=0.03)


def test_centres_left_out_afterwards_are_those_of_a_run_by_centre():
    cohort = open_cohort(timed_table(900).assign(hospital=np.arange(900) % 4), TIMED)
    later = analyse(run_recipe(cohort, quick()), Analysis(centre="hospital")).centres
    assert later == analyse(run_recipe(cohort, quick(validation={"scheme": "column", "column": "hospital"}))).centres
    assert [one.patients for one in later.centres] == [225] * 4


def test_the_optimism_of_plain_regression_is_rs(cohorts):
    cohort = open_cohort(pd.read_csv(cohorts / "whas500.csv")[[*WHAS, "fstat"]], Outcome(column="fstat", events=["1"]))
    recipe = quick(
        validation={"scheme": "bootstrap", "resamples": 200},
        preprocessing=AS_WRITTEN,
        settings={"logistic": {"penalty": 1e-6}},
    )
    data = checked_dataset(cohort, recipe)
    folds, validation = plan_folds(cohort, data, recipe.validation, 0), CrossValidation(data, recipe, False, False)
    cells = validation.run([None, *folds], ignore)
    found = corrected(cells[None, "logistic"].gaps, [cells[fold.number, "logistic"].gaps for fold in folds])
    assert (found["auc"].apparent, found["brier"].apparent) == pytest.approx((0.851408, 0.154121), abs=1e-3)
    # R's are from 1,000 resamples; these margins are three standard errors of 200.
    for key, expected, margin in (("auc", 0.83402, 0.004), ("brier", 0.16498, 0.002), ("slope", 0.8985, 0.02)):
        assert found[key].corrected == pytest.approx(expected, abs=margin)


def test_under_the_bootstrap_noise_is_chance_and_every_patient_counts_once():
    table = mixed_table(200).assign(result=np.random.default_rng(1).permutation(200) % 2)
    run = run_recipe(
        open_cohort(table, "result"),
        quick(models=("random-forest",), validation={"scheme": "bootstrap", "resamples": 25}),
    )
    performance = run.summary.assessment.performance["random-forest"]
    assert (performance.patients, performance.events) == (200, 100)
    assert performance.metrics["auc"].low < 0.5 < performance.metrics["auc"].high
    assert run.summary.optimism["random-forest"]["auc"].optimism > 0.05


def test_a_tiny_or_extreme_centre_cannot_take_the_pooled_value_out_of_the_centres_range():
    rng, site = np.random.default_rng(0), np.r_[np.arange(1450) % 4, [4] * 49, 5]
    cohort, risk = open_cohort(mixed_table(1500).assign(hospital=site), "result"), rng.uniform(0.01, 0.08, 1500)
    held = predictions(((rng.random(1500) < risk * np.where(site > 3, 18, 1)) | (site == 5)).astype(int), {})
    held.risks["model"] = both(risk)
    found = by_centre(held, "model", cohort, "hospital")
    assert np.isnan(found.centres[-1].estimates["observed_over_expected"].value)
    for key, pooled in found.pooled.items():
        values = [one.estimates[key].value for one in found.centres]
        assert np.nanmin(values) < pooled.mean.value < np.nanmax(values)
    assert found.pooled["observed_over_expected"].mean.high < 18


def test_a_centre_whose_follow_up_ends_early_has_no_rate_even_if_it_ends_with_an_event():
    y = follow_up(np.array([1, 0, 0, 1]), np.array([10.0, 20, 30, 40]))
    rates = [
        Sample(y["status"] == 1, np.full(4, 0.5), np.ones(4), np.arange(4), kind=TimeToEvent(horizon=days), y=y).rate
        for days in (40, 50)
    ]
    assert rates == pytest.approx([1, np.nan], nan_ok=True)


def test_a_resample_that_is_nearly_separated_does_not_reverse_the_slope():
    gaps = [gap({"slope": own}, {"slope": 1.5}) for own in (2, 2, 2, 40)]
    assert corrected({"slope": 1.4}, gaps)["slope"].corrected == pytest.approx(1.4 * 1.5 / 2)


def test_a_score_as_the_base_keeps_its_own_auc_whichever_model_is_chosen():
    cohort = open_example(900)
    run, columns = (
        run_recipe(cohort, quick(models=("random-forest",), validation={"scheme": "split"})),
        suggest_for(cohort),
    )
    analysed = analyse(run, Analysis(markers=["lvef"], base_score="grace", score_columns=columns))
    held, grace = analysed.side(analysed.added_request).predictions, score_values(SCORES["grace"], cohort, columns)[0]
    assert analysed.added_value.changes.auc.before == pytest.approx(roc_auc_score(held.y, grace[held.rows]), abs=0.01)
    usable = (~np.isnan(grace + cohort.values("lvef"))).sum()
    assert f"in the {usable} patients with those values" in " ".join(methods(analysed).values())
