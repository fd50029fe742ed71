from functools import partial

import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from xgboost import XGBClassifier

from benchmarks.cohorts import simulate
from benchmarks.selection import plain_hybrid
from cardio_core.selection.hybrid import Hybrid


def table(seed, rows=500, columns=12):
    frame = simulate(rows, columns, seed, blanks=0)
    return frame.iloc[:, :-1].to_numpy(np.float32), frame["died"].to_numpy()


def scored_once(known, model, X, y, **options):
    """Most thresholds keep the same columns as the one before."""
    if (key := X.tobytes()) not in known:
        known[key] = cross_val_score(model, X, y, **options)
    return known[key]


@pytest.mark.parametrize("seed", [0, 1])
def test_the_papers_ranker_gives_the_plain_loops_answer(seed, monkeypatch):
    monkeypatch.setattr("benchmarks.selection.XGBClassifier", partial(XGBClassifier, n_jobs=1))
    monkeypatch.setattr("benchmarks.selection.cross_val_score", partial(scored_once, {}))
    X, y = table(seed)
    assert Hybrid(ranker="paper").fit(X, y).get_support(indices=True).tolist() == plain_hybrid(X, y).tolist()


def test_both_curves_are_reported_with_their_choices():
    points = []
    selector = Hybrid().fit(*table(0), report=points.append)
    for stage in ("threshold", "elimination"):
        *tried, chosen = (point for point in points if point.stage == stage)
        assert chosen.chosen
        assert chosen.score == max(point.score for point in tried)
    assert chosen.variables == selector.support_.sum()


def test_fewer_takes_the_smallest_set_within_one_standard_error():
    points = []
    selector = Hybrid(rule="fewer").fit(*table(2), report=points.append)
    tried = [point for point in points if point.stage == "elimination"]
    best = max(tried, key=lambda point: point.score)
    assert selector.support_.sum() == min(point.variables for point in tried if point.score >= best.score - best.error)


@pytest.mark.parametrize("options", [{}, {"elimination": "each"}, {"metric": "accuracy"}])
def test_forced_variables_stay_and_a_count_is_met(options):
    selector = Hybrid(count=4, **options).fit(*table(3), keep=[11])
    assert selector.support_[11]
    assert selector.support_.sum() == 4


def test_threads_change_nothing():
    assert np.array_equal(Hybrid().fit(*table(4)).support_, Hybrid(n_jobs=2).fit(*table(4)).support_)
