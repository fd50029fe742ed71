import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_selection import f_classif

from cardio_core.selection.boruta import Boruta, decide
from cardio_core.selection.embedded import Lasso, Rfe
from cardio_core.selection.euclidean import Czcl, Disagreement, InverseDisagreement
from cardio_core.selection.information import Binned, ChiSquare, MifsU, Mrmr, MutualInformation
from cardio_core.selection.rows import rows_to_search
from cardio_core.selection.simple import Combined, Variance

FIVE = np.array([[1, 0, 2], [2, 1, 0], [3, 0, 1], [4, 1, 1], [8, 0, 3]]), [0, 0, 0, 1, 1]
C, A, G = ([int(bit) for bit in bits] for bits in ("00001111", "00011111", "00100111"))
BITS = np.array([A, A, G]).T


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(700, 20))
    return X, (rng.logistic(size=700) < 1.5 * X[:, :3].sum(axis=1) - 2) * 1


def test_the_euclidean_fixtures():
    assert Czcl().fit(*FIVE).scores_ == pytest.approx([0.789043, 1, 0.681270], abs=1e-6)
    assert Disagreement().fit(*FIVE).scores_ == pytest.approx([1, 0.588710, 0.724566], abs=1e-6)
    assert (
        Disagreement().fit(*FIVE).order_.tolist() == InverseDisagreement().fit(*FIVE).order_.tolist()[::-1] == [1, 2, 0]
    )


def test_the_information_fixtures():
    binned = Binned(BITS, np.zeros(3, bool))
    assert binned.information(np.array(C)) == pytest.approx([0.548795, 0.548795, 0.188722], abs=1e-6)
    assert binned.information(np.array(A)) == pytest.approx([0.954434, 0.954434, 0.048795], abs=1e-6)


@pytest.mark.parametrize(
    ("selector", "copy", "other"),
    [(MifsU(), 0, 0.160665), (Mrmr(), -0.405639, 0.139927), (Mrmr(criterion="miq"), 0.574995, 3.867653)],
)
def test_the_second_pick_of_the_greedy_filters(selector, copy, other):
    assert selector.fit(BITS[:, :2], C).scores_[1] == pytest.approx(copy, abs=1e-5)
    assert selector.fit(BITS, C).scores_[2] == pytest.approx(other, abs=1e-5)
    assert selector.order_.tolist() == [0, 2, 1]


def test_fcq_starts_from_the_f_statistic(planted):
    selector = Mrmr(criterion="fcq").fit(*planted)
    assert selector.scores_[selector.order_[0]] == pytest.approx(f_classif(*planted)[0].max(), rel=1e-4)


@pytest.mark.parametrize(("rounds", "confirm", "reject"), [(20, 18, 2), (99, 67, 32)])
def test_borutas_limits(rounds, confirm, reject):
    assert decide(np.array([confirm, confirm - 1, reject + 1, reject]), rounds, 28, 0.01).tolist() == [1, 0, 0, -1]
    assert not decide(np.arange(12), 11, 28, 0.01).any()


@pytest.mark.parametrize(
    "selector",
    [
        ChiSquare(count=3),
        MutualInformation(count=3),
        Rfe(count=3),
        Boruta(),
        Combined(first="rfe", second="mrmr", keep="both"),
    ],
)
def test_planted_variables_are_found(planted, selector):
    chosen = selector.fit(*planted).get_support(indices=True)
    assert chosen[:3].tolist() == [0, 1, 2]
    assert len(chosen) <= 6


def test_the_lasso_ranks_planted_variables_first(planted):
    assert set(Lasso().fit(*planted).order_[:3]) == {0, 1, 2}


def test_a_curve_cuts_where_its_model_scores_best(planted):
    points = []
    selector = Mrmr(cut="curve").fit(*planted, report=points.append)
    assert selector.support_[:3].all()
    assert selector.support_.sum() == max(points, key=lambda point: point.score).variables


def test_the_forward_wrapper_tries_six_and_keeps_the_best(planted):
    points = []
    selector = MutualInformation(cut="forward").fit(*planted, report=points.append)
    *tried, chosen = points
    assert 6 <= len(tried) < 20
    assert chosen.variables == selector.support_.sum() == max(tried, key=lambda point: point.score).variables


def test_the_wrapper_goes_on_past_a_prefix_that_its_model_cannot_fit(planted):
    X, y = planted
    even = np.column_stack([np.zeros(len(y)), X[:, :3]])
    assert MutualInformation(cut="forward", model="nu-svm").fit(even, y, keep=[0]).support_.all()


def test_variance_is_in_the_variables_own_units():
    assert Variance().fit(np.array([[0, 0], [0.1, 10], [0.2, 20], [0.3, 30]]), [0, 0, 1, 1]).support_.tolist() == [
        False,
        True,
    ]


@given(st.lists(st.integers(1, 60_000), min_size=2, max_size=12))
def test_a_search_takes_no_more_rows_than_its_limit_and_spares_rare_classes(counts):
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(counts)), counts))
    most, taken = 40_000 // len(counts), y[rows_to_search(y, 0)]
    assert min(len(y), most) - 2 * len(counts) <= len(taken) <= most
    assert (np.bincount(taken) >= np.minimum(counts, most // (5 * len(counts)))).all()
    assert np.array_equal(taken[rows_to_search(taken, 0)], taken)
