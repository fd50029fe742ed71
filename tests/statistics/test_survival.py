"""Statistics of censored follow-up, against R's survival and riskRegression and two published validations."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.duration.survfunc import CumIncidenceRight, survdiff

from cardio_core import Outcome, follow_up, open_cohort
from cardio_core.cohort.dataset import target_of
from cardio_core.outcomes.calibration import Hazards
from cardio_core.outcomes.ranks import concordance
from cardio_core.outcomes.survival import LifeTable, of_cause
from cardio_core.outcomes.time_to_event import TimeToEvent
from cardio_core.predictors.additive import Curve
from cardio_core.reporting.exhibits.clinical import odds_exhibits
from cardio_core.statistics import calibration
from cardio_core.statistics.intervals import Z, auc_influence, rate_estimate
from cardio_core.statistics.metrics import assess
from cardio_core.statistics.odds import odds_ratios
from cardio_core.statistics.predictions import Predictions, Sample
from cardio_core.statistics.regression import cox_regress
from cardio_core.statistics.sample_size import required_for_survival
from cardio_core.statistics.survival import incidence_band, log_rank
from cardio_core.statistics.usefulness import Thresholds


def three(*expected):
    return pytest.approx(expected if len(expected) > 1 else expected[0], abs=0.00051)


def timed_sample(y, risk, horizon):
    kind = TimeToEvent(horizon=horizon, causes=max(y["status"].max(), 1))
    return Sample(kind.strata(y) == 1, risk, np.ones(len(y)), np.arange(len(y)), kind=kind, y=y)


def auc_with_limits(sample):
    value, influence = auc_influence(sample.event, sample.risk, sample.weights)
    reach = Z * np.sqrt(sample.variance(influence))
    return value, value - reach, value + reach


@pytest.fixture(scope="module")
def whas(cohorts):
    return open_cohort(cohorts / "whas500.csv", Outcome(column="fstat", events=["1"], follow_up="lenfol", days=1095))


def test_kaplan_meier_on_whas500(whas):
    table, days = LifeTable(whas.y), np.array([30, 365, 1095])
    value, low, high = (1 - one for one in incidence_band(table, days))
    assert (*value, high[1], low[1]) == three(0.886, 0.724, 0.614, 0.686, 0.764)
    assert (*table.still_at_risk(days), table.median_follow_up()) == (443, 362, 226, 1302)
    assert [log_rank(whas.y, whas.values(name)) for name in ("gender", "year")] == pytest.approx(
        [0.0052503, 0.0176101], abs=1e-7
    )


def test_cox_on_whas500(whas):
    names = ["age", "gender", "hr", "diasbp", "bmi", "chf"]
    found = odds_ratios(whas, names, steps=dict.fromkeys(names, 1))
    ratios = [row.adjusted for row in found.rows]
    assert [one.value for one in ratios] == pytest.approx([1.0511, 0.7621, 1.0113, 0.9894, 0.9557, 2.1802], abs=6e-5)
    assert (ratios[-1].low, ratios[-1].high) == three(1.636, 2.906)
    assert [p for p, _ in found.steady.values()] == pytest.approx([0.33, 0.65, 0.28, 0.56, 0.26, 0.68], abs=0.006)
    paired = cox_regress(np.column_stack([whas.values("age"), whas.values("chf")]), whas.y, np.arange(500) // 2)
    assert np.sqrt(np.diag(paired.covariance)) == pytest.approx([0.00630262, 0.14671102], rel=0.002)


def test_harrells_and_unos_c_on_whas500(whas):
    found = TimeToEvent(horizon=1095).concordances(whas.y, np.column_stack([whas.values("age")] * 2))
    assert [value for value, _ in found.values()] == pytest.approx([0.7311273, 0.729584], abs=1e-5)
    assert [np.linalg.norm(influence) for _, influence in found.values()] == three(0.0184744, 0.018245)


def published_risks(X, y, new, horizon):
    """Unpenalised Cox regression of each cause, with Efron's baselines, as in R."""
    causes, days = range(1, y["status"].max() + 1), np.unique(np.r_[y["time"][y["time"] < horizon], horizon])
    weights = np.array([cox_regress(X, of_cause(y, cause), np.arange(len(y))).coefficients for cause in causes]).T
    baselines = []
    for cause, relative in zip(causes, np.exp(X @ weights).T, strict=True):
        table, sums = LifeTable(of_cause(y, cause)), LifeTable(of_cause(y, cause), relative)
        ties = zip(table.events, sums.at_risk, sums.events, strict=True)
        steps = np.cumsum([0, *((1 / (total - np.arange(count) / count * own)).sum() for count, total, own in ties)])
        baselines.append(steps[np.searchsorted(table.times, days, "right")])
    hazards = Hazards(slopes=np.ones(len(causes)), days=days, baselines=baselines, horizon=horizon)
    return hazards.risks(np.column_stack([np.zeros(len(new)), new @ weights]), np.ones(len(new), dtype=int))


def metrics_of(cohort, risks):
    rows = np.arange(len(risks))
    held = Predictions(target_of(cohort), cohort.y, rows, rows, rows * 0, {"m": risks}, {"m": rows * 0})
    return {key: one.value for key, one in assess(held, ["m"]).performance["m"].metrics.items()}, held.sample("m")


def test_rotterdam_to_gbsg(cohorts):
    def columns(table):
        nodes = table[["nodes"]].clip(upper=19).to_numpy(dtype=float)
        bend = Curve(column=0, knots=(0, 1, 9)).of(nodes[:, 0])
        return np.column_stack([table["size"] == "20-50", table["size"] == ">50", table["grade"] == "3", nodes, bend])

    first = pd.read_csv(cohorts / "rotterdam.csv")
    second = open_cohort(cohorts / "gbsg.csv", Outcome(column="event", events=["1"], follow_up="days", days=1826))
    y = follow_up(first["event"] * (first["days"] <= 1826), first["days"])
    metrics, sample = metrics_of(second, published_risks(columns(first), y, columns(second.cells), 1826))
    assert (metrics["harrell_c"], metrics["auc"], metrics["brier"]) == three(0.652, 0.677, 0.225)
    assert auc_with_limits(sample) == pytest.approx((0.677, 0.623, 0.732), abs=0.001)  # ours has DeLong's n - 1
    found = calibration.figures(sample)
    assert found["observed_over_expected"].value == three(1.017)
    assert found["slope"].value == pytest.approx(1.06, abs=0.005)
    # The published index smooths by Cox regression, and ours by weighted logistic regression.
    assert found["ici"].value == pytest.approx(0.03, abs=0.015)


def test_recurrence_with_a_competing_death(cohorts):
    outcome = Outcome(column="status", events=["rec"], competing=["nmrec"], follow_up="years", days=1826.25)
    first, second = (open_cohort(cohorts / f"recurrence_{one}.csv", outcome) for one in ("development", "validation"))
    X, new = (np.column_stack([one.values(n) for n in ("age", "size", "ncat", "hr_status")]) for one in (first, second))
    metrics, sample = metrics_of(second, published_risks(X, first.y, new, 1826.25))
    assert auc_with_limits(sample) == three(0.715, 0.662, 0.768)
    assert metrics["brier"] == pytest.approx(0.0873, abs=6e-5)
    assert (sample.rate, sample.expected) == three(0.103, 0.128)
    assert np.sqrt(LifeTable(second.y).incidence_variance(1826.25)) == pytest.approx(0.0096302, rel=0.002)


def test_rileys_published_size_for_survival():
    assert required_for_survival(30, 0.065, 2.07, 2, 0.051)[:2] == (5143, 1039)


def tied_follow_up(seed, rows=60):
    rng = np.random.default_rng(seed)
    return follow_up(rng.integers(0, 3, rows), rng.integers(0, 9, rows)), rng.integers(0, 7, rows) / 7


@given(st.integers(0, 10**6))
def test_with_ties_and_zeros_the_weighted_rate_is_aalen_johansens(seed):
    y, risk = tied_follow_up(seed)
    expected = CumIncidenceRight(y["time"], y["status"])
    sample = timed_sample(y, risk, 4)
    assert sample.rate == pytest.approx(expected.cinc[0][expected.times <= 4][-1])
    part = sample.take(risk > 0.3)
    assert part.rate == pytest.approx(LifeTable(y[risk > 0.3]).incidence(4))
    assert Thresholds(sample).net_benefit(np.array([0.0]))[0] == pytest.approx(sample.rate)
    assert log_rank(y, risk > 0.3) == pytest.approx(survdiff(y["time"], y["status"] == 1, risk > 0.3)[1])


@given(st.integers(0, 10**6))
def test_the_concordance_counts_every_pair(seed):
    y, risk = tied_follow_up(seed)
    event, time = (y["status"] == 1) & (y["time"] <= 6), y["time"]
    later = (time > time[:, None]) | ((time == time[:, None]) & ~event) | (y["status"] == 2)
    right = (np.sign(risk[:, None] - risk) + 1) / 2
    assert concordance(y, risk, 6)[0] == pytest.approx(right[event[:, None] & later].mean())


def test_a_group_that_was_not_followed_to_the_horizon_has_no_rate():
    assert np.isnan(rate_estimate(timed_sample(follow_up([1, 1, 0, 0], [1, 2, 3, 4]), np.zeros(4), 9)).value)


def test_an_effect_that_fades_is_said_to():
    rng = np.random.default_rng(0)
    shock, age = rng.random(2000) < 0.3, rng.normal(65, 10, 2000).round()
    early = rng.exponential(np.where(shock, 60, 600))
    days = np.where(early < 30, early, 30 + rng.exponential(600 / np.exp(0.03 * (age - 65))))
    table = pd.DataFrame({"shock": shock * 1, "age": age, "died": (days < 700) * 1, "days": days.clip(max=700)})
    cohort = open_cohort(table, Outcome(column="died", events=["1"], follow_up="days", days=365))
    figure, _ = odds_exhibits(odds_ratios(cohort, ["shock"]), False, target_of(cohort), 1)
    assert (figure.title, "The effect of shock fades with time" in figure.caption) == ("Hazard ratios", True)
