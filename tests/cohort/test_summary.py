import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cardio_core.cohort import summary
from cardio_core.cohort.opening import open_cohort, open_public
from cardio_core.cohort.summary import banded
from cardio_core.cohort.variable import Variable


def test_table_one_matches_the_paper(cohorts):
    rows = summary.table_one(open_public("fujian")).set_index("Variable").iloc[:, :3]

    def starts(label):
        (row,) = rows[rows.index.str.contains(label)].to_numpy()
        return [cell.partition(" ")[0] for cell in row]

    assert starts("^Sex: female") == ["495", "455", "40"]
    assert starts("^Diabetes") == ["794", "748", "46"]
    assert starts("^Statin") == ["2,099", "2,046", "53"]
    assert starts(r"^Age \(") == ["65", "65", "72"]


def test_tests_match_scipy():
    rng = np.random.default_rng(0)
    y, values = rng.integers(0, 3, 200), rng.integers(0, 30, 200).astype(float)
    assert summary.compare_measurement(values, y).p == pytest.approx(
        stats.kruskal(*(values[y == one] for one in range(3))).pvalue
    )
    expected = stats.mannwhitneyu(values[y == 0], values[y > 0], use_continuity=False).pvalue
    assert summary.compare_measurement(values, (y > 0) * 1).p == pytest.approx(expected)
    counts = np.array([[30, 10], [20, 25]])
    assert summary.compare_counts(counts).p == pytest.approx(stats.chi2_contingency(counts, correction=False).pvalue)
    assert summary.compare_counts(np.array([[8, 1], [2, 5]])).test == "Fisher's exact"


def test_the_standardised_difference_of_two_shares():
    expected = (0.5 - 0.2) / np.sqrt((0.2 * 0.8 + 0.5 * 0.5) / 2)
    assert summary.compare_counts(np.array([[80, 50], [20, 50]])).standardised == pytest.approx(expected)


def test_a_skewed_markers_lower_quartile_keeps_a_digit():
    table = pd.DataFrame({"troponin": np.repeat([0.01, 0.02, 0.095, 1.44, 30], 20) * np.linspace(1, 1.001, 100)})
    cohort = open_cohort(table.assign(died=np.arange(100) % 2), "died")
    assert summary.table_one(cohort).iloc[0, 1] == "0.10 (0.02 to 1.44)"


def test_years_are_not_rounded_into_one_band():
    _, names = banded(Variable(name="year", label="year", kind="continuous"), np.arange(2012.0, 2021))
    assert names[:2] == ["under 2014", "2014 to under 2016"]
