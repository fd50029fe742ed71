import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cardio_core import open_cohort, run_recipe
from cardio_core.cohort.dataset import dataset_of
from cardio_core.preprocessing import Preprocessing
from cardio_core.preprocessing.transformers import Encoder
from cardio_core.statistics.regression import log_odds
from tests.making import quick


def test_a_predictor_keeps_its_effect_when_40_percent_is_blank():
    rng = np.random.default_rng(0)
    a, b = rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], 12_000).T.round(3)
    died = rng.logistic(size=len(a)) < -2 + 0.8 * a + 0.5 * b
    table = pd.DataFrame({"a": np.where(rng.random(len(a)) < 0.4, np.nan, a), "b": b, "died": died * 1})
    risks = (
        run_recipe(open_cohort(table, "died"), quick())
        .model()
        .predict(pd.DataFrame({"a": [-0.5, 0.5], "b": [0.1, 0.1]}))
    )
    assert np.diff(log_odds(risks))[0] == pytest.approx(0.8, abs=0.1)


def test_blanks_that_give_the_outcome_away_do_not_predict_by_default():
    rng = np.random.default_rng(0)
    died = rng.random(800) < 0.2
    table = (
        pd.DataFrame(rng.normal(size=(800, 6)).round(2))
        .add_prefix("v")
        .mask(rng.random((800, 6)) < 0.05 + 0.4 * died[:, None])
    )
    cohort = open_cohort(table.assign(died=died * 1), "died")

    def auc(blanks):
        run = run_recipe(cohort, quick(models=("blend",), preprocessing={"blanks": blanks}))
        return run.summary.assessment.performance["blend"].metrics["auc"].value

    assert auc("unknown") < 0.6 < 0.85 < auc("predictive")


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_a_risk_depends_on_its_own_row_alone(model, seed, share):
    rng = np.random.default_rng(seed)
    X = model.predictor.copula.made_up(6, seed)
    X[rng.random(X.shape) < share] = np.nan
    order, risks = rng.permutation(6), model.predictor.risks(X)
    assert model.predictor.risks(X[order]) == pytest.approx(risks[order], abs=1e-9)
    assert model.predictor.risks(X[:1]) == pytest.approx(risks[:1], abs=1e-9)
    filled, counts = model.predictor.copula.expand(X)
    assert np.array_equal(
        filled[~np.isnan(np.repeat(X, counts, axis=0))], (same := np.repeat(X, counts, axis=0))[~np.isnan(same)]
    )


def test_fences_are_tukeys_and_spare_yes_no_columns(example):
    data = dataset_of(example)
    terms = dict(
        zip(
            data.inputs.names,
            Encoder(data.inputs.predictors, Preprocessing(capping="fences")).fit(data.X).encoding_.terms,
            strict=True,
        )
    )
    first, third = example.cells["troponin"].quantile([0.25, 0.75])
    assert terms["troponin"].high == pytest.approx(third + 1.5 * (third - first))
    assert terms["cardiac_arrest"].high == np.inf
