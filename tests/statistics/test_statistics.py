"""Against published values, and against other libraries."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from cardio_core import open_cohort
from cardio_core.statistics import calibration
from cardio_core.statistics.comparison import difference
from cardio_core.statistics.intervals import auc_estimate, auc_influence, wilson_interval
from cardio_core.statistics.metrics import assess
from cardio_core.statistics.odds import odds_ratios, pooled
from cardio_core.statistics.predictions import Sample
from cardio_core.statistics.regression import regress
from cardio_core.statistics.sample_size import r_squared_from_auc, required_patients
from cardio_core.statistics.usefulness import Thresholds, agreement_groups
from tests.making import mixed_cohort, mixed_table, predictions, sample

TEN = sample([0, 0, 1, 0, 0, 0, 1, 0, 1, 1], [0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.9])


def noisy(seed, classes=2, rows=300, signal=1.0):
    rng = np.random.default_rng(seed)
    y = np.r_[np.arange(classes), rng.integers(0, classes, rows - classes)]
    odds = np.exp((signal * np.eye(classes)[y] + rng.normal(size=(rows, classes))).round(1))
    return y, odds / odds.sum(axis=1, keepdims=True)


def test_delong_on_procs_example():
    grades = np.repeat(np.tile(np.arange(5), 2), [37, 20, 3, 8, 4, 2, 12, 1, 8, 18])
    value, influence = auc_influence(np.arange(113) >= 72, grades)
    assert (value, influence @ influence) == pytest.approx((0.8236788618, 0.00146991470882363))


def test_delongs_paired_fixture():
    first, second = (
        np.array([one, one], dtype=float).T for one in ([9, 8, 6, 4, 7, 4, 3, 3, 2, 1], [7, 9, 3, 5, 8, 6, 2, 5, 1, 4])
    )
    y = (np.arange(10) < 4) * 1
    assert difference(y, first, second, np.arange(10)).p == pytest.approx(0.0980348, abs=1e-6)
    assert difference(y, first, first, np.arange(10)).p == 1


@given(st.integers(0, 1000), st.integers(2, 4))
def test_metrics_are_scikit_learns(seed, classes):
    y, risks = noisy(seed, classes)
    ours, called = assess(predictions(y, {"a": risks}), ["a"]).performance["a"].metrics, risks.argmax(axis=1)
    truth, score = (y, risks[:, 1]) if classes == 2 else (np.eye(classes)[y], risks)
    theirs = {
        "auc": metrics.roc_auc_score(truth, score),
        "pr_auc": metrics.average_precision_score(truth, score),
        "brier": metrics.brier_score_loss(y, score),
        "log_loss": metrics.log_loss(y, risks),
        "accuracy": metrics.accuracy_score(y, called),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, called),
        "mcc": metrics.matthews_corrcoef(y, called),
        "macro_precision": metrics.precision_score(y, called, average="macro"),
        "weighted_f1": metrics.f1_score(y, called, average="weighted"),
    }
    assert {key: ours[key].value for key in theirs} == pytest.approx(theirs)
    assert all(one.low <= one.value <= one.high for one in ours.values())


def test_repeating_patients_does_not_narrow_an_interval():
    y, risks = noisy(0)
    once, five = (assess(predictions(y, {"a": risks}, repeats), ["a"]).performance["a"] for repeats in (1, 5))
    assert five.patients == once.patients
    for key, estimate in once.metrics.items():
        assert five.metrics[key].high - five.metrics[key].low == pytest.approx(estimate.high - estimate.low, rel=0.02)


def test_a_shares_interval_is_wilsons():
    share = wilson_interval(0.3, 0.3 * 0.7 / 40, 1)
    assert (share.low, share.high) == pytest.approx(proportion_confint(12, 40, method="wilson"))
    y, risks = noisy(1, rows=5000)
    performance = assess(predictions(y, {"a": risks}), ["a"]).performance["a"]
    expected = proportion_confint(performance.confusion[1][1], y.sum(), method="wilson")
    assert (performance.metrics["sensitivity"].low, performance.metrics["sensitivity"].high) == pytest.approx(
        expected, abs=0.002
    )


def test_the_best_of_many_noises_is_corrected_to_chance():
    apparent, corrected = [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        risks = {f"m{at}": rng.dirichlet([1, 1], 411) for at in range(20)}
        found = assess(predictions((np.arange(411) < 37) * 1, risks), list(risks))
        apparent.append(found.performance[found.best].metrics["auc"].value)
        corrected.append(found.corrected.value)
    assert np.mean(apparent) > 0.57
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.03)


def test_the_calibration_fixture():
    assert (calibration.intercept(TEN).value, calibration.slope(TEN).value) == pytest.approx(
        (0.059821, 0.935026), abs=1e-5
    )
    assert calibration.observed_over_expected(TEN).value == pytest.approx(4 / 3.9)


def test_the_ici_finds_a_known_gap():
    rng = np.random.default_rng(0)
    truth = rng.beta(2, 12, 20_000)
    event = rng.random(len(truth)) < truth
    assert calibration.smooth(sample(event, truth)).ici.value < 0.006
    assert calibration.smooth(sample(event, 0.6 * truth)).ici.value == pytest.approx(0.4 * truth.mean(), abs=0.006)


def test_the_net_benefit_fixture():
    thresholds, at = Thresholds(TEN), np.array([0.2, 0.5])
    assert thresholds.net_benefit(at) == pytest.approx([0.2, 0.2])
    assert thresholds.treat_all(at) == pytest.approx([0.25, -0.2])
    assert vars(thresholds.per_thousand(0.5)) == {"flagged": 400, "caught": 300, "missed": 100}


def test_two_models_make_three_groups():
    y, first = noisy(0)
    second = noisy(1)[1]
    votes = first.argmax(axis=1) + second.argmax(axis=1)
    groups = agreement_groups(predictions(y, {"a": first, "b": second}), "a", "b")
    assert [group.observed.value for group in groups] == pytest.approx([y[votes == count].mean() for count in range(3)])


@pytest.mark.parametrize(
    ("r_squared", "parameters", "rate", "expected"),
    [
        (0.288, 24, 0.174, (623, 662, 221)),
        (0.55, 24, 0.174, (255, 532, 221)),
        (0.288, 36, 0.174, (934, 992, 221)),
        (0.288, 24, 0.25, (623, 590, 289)),
    ],
)
def test_rileys_published_sizes(r_squared, parameters, rate, expected):
    assert required_patients(parameters, rate, r_squared) == expected


def test_r_squared_from_an_auc():
    assert r_squared_from_auc(0.89, 0.174) == pytest.approx(0.290955, abs=1e-6)
    assert max(required_patients(28, 37 / 411, r_squared_from_auc(0.8, 37 / 411))) == 2315


def test_clustered_regression_is_statsmodels():
    rng = np.random.default_rng(0)
    X, patients = np.column_stack([np.ones(400), rng.normal(size=400)]), rng.integers(0, 150, 400)
    event = rng.logistic(size=400) < X[:, 1]
    theirs = sm.Logit(event, X).fit(disp=0, cov_type="cluster", cov_kwds={"groups": patients, "use_correction": False})
    assert regress(X, event, patients).covariance == pytest.approx(theirs.cov_params(), rel=1e-4)


def test_odds_ratios_are_statsmodels():
    cohort = mixed_cohort(rows=500, blanks=0)
    table = cohort.cells
    X = pd.get_dummies(table["colour"], dtype=float).drop(columns="red").assign(marker=table["marker"] / 2)
    theirs = sm.Logit(table["result"], sm.add_constant(X)).fit(disp=0)
    ours = odds_ratios(cohort, ["colour", "marker"], {"marker": 2}, {"colour": "red"}).rows
    assert [row.contrast for row in ours] == ["blue vs red", "green vs red", "grey vs red", "per 2"]
    assert np.array([(row.adjusted.low, row.adjusted.high) for row in ours]) == pytest.approx(
        np.exp(theirs.conf_int()[1:].to_numpy()), rel=1e-4
    )


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.filterwarnings("ignore:overflow::statsmodels")
def test_a_regression_converges_despite_huge_values(seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.ones(1000), rng.normal(size=(1000, 2))])
    event = rng.logistic(size=1000) < -2 - X[:, 1]
    X[np.flatnonzero(~event)[:2], 1] = 5000
    theirs = sm.GLM(event, X, family=sm.families.Binomial()).fit()
    assert regress(X, event, np.arange(1000)).coefficients == pytest.approx(theirs.params, abs=1e-4)


def test_one_typing_error_does_not_decide_an_odds_ratio():
    table = mixed_table(rows=500, blanks=0)
    clean = odds_ratios(open_cohort(table, "result"), ["marker"])
    table.loc[table["result"].idxmin(), "marker"] *= 37
    mistyped = odds_ratios(open_cohort(table, "result"), ["marker"])
    assert (clean.capped, mistyped.capped, mistyped.rows[0].contrast) == ({}, {"marker": 1}, clean.rows[0].contrast)
    assert mistyped.rows[0].crude.value == pytest.approx(clean.rows[0].crude.value, rel=0.1)


def test_rubins_rules_by_hand():
    # Within 0.04 and between 0.01 give a total of 0.0533 on 32 degrees of freedom.
    estimate = pooled(np.array([0.9, 1.0, 1.1]), np.full(3, 0.04))
    assert estimate.high - 1 == pytest.approx(2.036933 * np.sqrt(0.04 + 0.04 / 3))


def test_imputed_odds_ratios_cover_the_truth():
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 3000)).round(2)
    table = pd.DataFrame(
        {
            "x": np.where(rng.random(3000) < 0.4, np.nan, x),
            "z": z,
            "died": (rng.logistic(size=3000) < 0.8 * x - 1.5) * 1,
        }
    )
    adjusted = odds_ratios(open_cohort(table, "died"), ["x", "z"]).rows[0].adjusted
    assert adjusted.low < np.exp(0.8) < adjusted.high


def test_a_perfect_auc_still_has_an_interval():
    estimate = auc_estimate(Sample(np.arange(40) >= 34, np.arange(40.0), np.ones(40), np.arange(40)))
    assert estimate.low < 0.9 < estimate.value == 1
