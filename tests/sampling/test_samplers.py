import numpy as np
import pytest
from imblearn.combine import SMOTETomek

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
    _, y = sampler.fit_resample(*rows(counts, apart))
    sizes = np.bincount(y, sampler.sample_weight_)
    assert len(sizes) == len(counts)
    assert sizes.min() > 0.6 * sizes.max()


def test_smote_nc_keeps_categories_whole():
    X, y = rows([60, 12], 1)
    X[:, 0] = X[:, 0] > 0.5
    assert set(SAMPLERS["smote-nc"].build().fit_resample(X, y, np.array([True, False, False]))[0][:, 0]) == {0, 1}
