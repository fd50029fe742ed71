import numpy as np
import pytest
from scipy.special import logit
from sklearn.datasets import make_classification
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import BayesianRidge, LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from cardio_core.models import MODELS, bayesian, svm
from cardio_core.models.logistic import fit_ridge
from cardio_core.outcomes.ranks import auc


def data(classes=2, rows=300):
    X, y = make_classification(rows, 6, n_informative=4, n_classes=classes, random_state=0)
    return X.astype(np.float32), y


@pytest.mark.parametrize("classes", [2, 3])
def test_plain_arrays_predict_as_scikit_learn_does(classes):
    X, y = data(classes)
    X = (2 * X).round()
    settings = {"trees": 20, "leaf_size": 1, "row_share": 1.0, "column_share": 1.0, "splits": "exact"}
    ours = MODELS["gradient-boosting"].build(**settings).fit(X, y)
    theirs = GradientBoostingClassifier(n_estimators=20, learning_rate=0.1, max_features=1.0, random_state=0).fit(X, y)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=1e-5)
    assert MODELS["logistic"].build(penalty=2.0).fit(X, y).predict_proba(X) == pytest.approx(
        LogisticRegression(C=0.5).fit(X, y).predict_proba(X), abs=2e-3
    )
    assert np.array_equal(
        MODELS["adaboost"].build().fit(X, y).predict(X), AdaBoostClassifier(random_state=0).fit(X, y).predict(X)
    )
    tree = DecisionTreeClassifier(max_depth=5, min_samples_leaf=20, random_state=0).fit(X, y)
    assert MODELS["decision-tree"].build().fit(X, y).predict_proba(X) == pytest.approx(tree.predict_proba(X), abs=0.01)


@pytest.mark.parametrize(("classes", "sign"), [(2, 1), (4, -1)])
@pytest.mark.parametrize("precomputed", [0, 1000])
def test_the_kernels_margins_are_libsvms(classes, sign, precomputed, monkeypatch):
    monkeypatch.setattr(svm, "_PRECOMPUTED_IF_NARROW", precomputed)
    X, y = data(classes)
    expected = SVC(decision_function_shape="ovo").fit(X, y).decision_function(X).reshape(len(X), -1)
    assert MODELS["svm"].build().fit(X, y).function_._margins(X) == pytest.approx(sign * expected, abs=5e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_forest_agrees_with_scikit_learns(classes):
    X, y = data(classes, 900)
    ours = MODELS["random-forest"].build().fit(X[:600], y[:600]).predict_proba(X[600:])
    theirs = RandomForestClassifier(min_samples_leaf=5, random_state=0).fit(X[:600], y[:600]).predict_proba(X[600:])
    assert np.abs(ours - theirs).mean() < 0.05


def test_nu_is_kept_feasible():
    X, _ = data()
    assert MODELS["nu-svm"].build(nu=0.9).fit(X, np.arange(300) < 15).nu_ == pytest.approx(0.095)


def test_levenberg_marquardt_on_a_line_is_bayesian_ridge():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 5))
    target = X @ rng.normal(size=5) + rng.normal(size=80)
    ours = bayesian.train(lambda w: X @ w - target, lambda _, rows: X[rows], rng.normal(size=5), 200, 0)
    theirs = BayesianRidge(fit_intercept=False, alpha_1=0, alpha_2=0, lambda_1=0, lambda_2=0, tol=1e-12).fit(X, target)
    assert ours.weights == pytest.approx(theirs.coef_, abs=1e-6)
    assert (2 * ours.alpha, 2 * ours.beta) == pytest.approx((theirs.lambda_, theirs.alpha_), rel=1e-4)


@pytest.mark.parametrize("name", ["mlp", "cnn", "bayesian-network", "logistic-interactions"])
def test_flexible_models_learn_a_product(name):
    X = np.random.default_rng(0).normal(size=(1500, 3)).astype(np.float32)
    y = X[:, 0] * X[:, 1] > 0
    model = MODELS[name].build().fit(X[:1000], y[:1000])
    assert auc(y[1000:], model.predict_proba(X[1000:])[:, 1]) > 0.95


def test_splines_learn_a_u_shape_and_end_straight():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 1))
    model = MODELS["logistic-splines"].build().fit(X, rng.logistic(size=3000) < 0.6 * X[:, 0] ** 2 - 2)
    left, middle, right, *beyond = logit(model.predict_proba([[-2], [0], [2], [3], [4], [5]])[:, 1])
    assert min(left, right) - middle > 1.5
    assert np.diff(beyond, 2)[0] == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("rows", [150, 600])
def test_heavy_tails_let_a_strong_weight_stand_out_from_noise(rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 200))
    y = (rng.logistic(size=rows) < 2 * X[:, 0]).astype(int)
    ridge, heavy = (fit_ridge(X, y, None, 0, heavy_tails).weights[:, 0] for heavy_tails in (False, True))
    assert abs(heavy[0] - 2) < abs(ridge[0] - 2) / 2
    assert np.abs(heavy[1:]).mean() / heavy[0] < np.abs(ridge[1:]).mean() / ridge[0] / 2


def test_networks_stop_early():
    X, _ = data()
    assert MODELS["mlp"].build().fit(X, np.arange(300) % 2).epochs_ < 100
