import numpy as np
import pytest
from imblearn.combine import SMOTETomek
from imblearn.pipeline import make_pipeline
from sklearn.linear_model import LogisticRegression

from cardio_core.sampling import SAMPLERS


def rows(counts, apart):
    y = np.repeat(range(len(counts)), counts)
    return np.random.default_rng(0).normal(size=(len(y), 3)) + apart * y[:, None], y


def test_smote_tomek_is_imbalanced_learns():
    X, y = rows([90, 15], 1)
    assert SAMPLERS["smote-tomek"].build(3).fit_resample(X, y)[0] == pytest.approx(
        SMOTETomek(random_state=3).fit_resample(X, y)[0]
    )


@pytest.mark.parametrize("name", [name for name in SAMPLERS if name != "none"])
@pytest.mark.parametrize(("counts", "apart"), [([60, 2], 1), ([60, 4, 1], 2), ([60, 12], 50)])
def test_tiny_and_separable_classes_end_roughly_even(name, counts, apart):
    sampler = SAMPLERS[name].build()
    _, y, weights = sampler.fit_weighted(*rows(counts, apart), np.zeros(3, dtype=bool))
    sizes = np.bincount(y, weights)
    assert len(sizes) == len(counts)
    assert sizes.min() > 0.6 * sizes.max()


def test_smote_nc_keeps_categories_whole():
    X, y = rows([60, 12], 1)
    X[:, 0] = X[:, 0] > 0.5
    assert set(SAMPLERS["smote-nc"].build().fit_resample(X, y, np.array([True, False, False]))[0][:, 0]) == {0, 1}


def test_class_weights_work_in_an_imbalanced_learn_pipeline():
    X, y = rows([90, 15], 1)
    ours = make_pipeline(SAMPLERS["class-weights"].build(), LogisticRegression(C=1e6)).fit(X, y)
    theirs = LogisticRegression(C=1e6, class_weight="balanced").fit(X, y)
    assert ours.predict_proba(X) == pytest.approx(theirs.predict_proba(X), abs=0.005)
