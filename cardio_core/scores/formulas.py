"""Published scores. Age is in years, pressure in mmHg, creatinine in mg/dL and weight in kg; a blank gives NaN.

GRACE is from Granger and others (2003), with the coefficients that the Center for Outcomes Research, University of
Massachusetts Medical School, gives in its methods note (Anderson and FitzGerald, 2010). They do not endorse this use.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from cardio_core.records import Array

Values = Mapping[str, Array]
RISK_FACTORS = ("family history", "hypertension", "high cholesterol", "diabetes", "smoker")
UNSTABLE_SIGNS = ("stenosis", "aspirin", "recent angina", "st deviation", "enzymes")


def _band(values: Array, edges: Sequence[float], results: Sequence[float], upper_edge_included: bool = False) -> Array:
    # Rounded, so that a converted 176.8 umol/L is 2.0 mg/dL and not a hair under.
    return np.where(
        np.isnan(values), np.nan, np.array(results)[np.digitize(np.round(values, 6), edges, upper_edge_included)]
    )


def _at_least(count: int, *flags: Array) -> Array:
    """Known as soon as the blanks cannot change it."""
    yes, blank = np.nansum(flags, axis=0), np.isnan(np.array(flags)).sum(axis=0)
    return np.where(yes >= count, 1, np.where(yes + blank < count, 0, np.nan))


def grace_points(x: Values) -> Array:
    return np.asarray(
        _band(x["age"], (30, 40, 50, 60, 70, 80, 90), (0, 8, 25, 41, 58, 75, 91, 100))
        + _band(x["heart rate"], (50, 70, 90, 110, 150, 200), (0, 3, 9, 15, 24, 38, 46))
        + _band(x["systolic"], (80, 100, 120, 140, 160, 200), (58, 53, 43, 34, 24, 10, 0))
        + _band(x["creatinine"], (0.4, 0.8, 1.2, 1.6, 2, 4), (1, 4, 7, 10, 13, 21, 28))
        + _band(x["killip"], (2, 3, 4), (0, 20, 39, 59))
        + 39 * x["arrest"]
        + 28 * x["st deviation"]
        + 14 * x["enzymes"]
    )


def grace_risk(x: Values) -> Array:
    measured = 0.0531 * x["age"] + 0.0087 * x["heart rate"] - 0.0168 * x["systolic"] + 0.1823 * x["creatinine"]
    found = 0.6931 * x["killip"] + 1.4586 * x["arrest"] + 0.47 * x["enzymes"] + 0.8755 * x["st deviation"]
    return np.asarray(1 / (1 + np.exp(7.7035 - measured - found)))


def timi_stemi_points(x: Values) -> Array:
    return np.asarray(
        _band(x["age"], (65, 75), (0, 2, 3))
        + _band(x["systolic"], (100,), (3, 0))
        + _band(x["heart rate"], (100,), (0, 2), upper_edge_included=True)
        + _band(x["killip"], (2,), (0, 2))
        + _at_least(1, x["diabetes"], x["hypertension"], x["angina"])
        + _band(x["weight"], (67,), (1, 0))
        + x["anterior"]
        + _band(x["delay"], (4,), (0, 1), upper_edge_included=True)
    )


def timi_stemi_risk(x: Values) -> Array:
    return _band(timi_stemi_points(x), range(1, 10), (0.8, 1.6, 2.2, 4.4, 7.3, 12.4, 16.1, 23.4, 26.8, 35.9)) / 100


def timi_unstable_points(x: Values) -> Array:
    factors = _at_least(3, *(x[name] for name in RISK_FACTORS))
    return np.asarray(_band(x["age"], (65,), (0, 1)) + factors + sum(x[name] for name in UNSTABLE_SIGNS))


def timi_unstable_risk(x: Values) -> Array:
    return _band(timi_unstable_points(x), range(2, 7), (4.7, 8.3, 13.2, 19.9, 26.2, 40.9)) / 100


def shock_index(x: Values) -> Array:
    return np.asarray(x["heart rate"] / np.where(x["systolic"] > 0, x["systolic"], np.nan))


def timi_index(x: Values) -> Array:
    return np.asarray(shock_index(x) * (x["age"] / 10) ** 2)


def timi_index_risk(x: Values) -> Array:
    return _band(timi_index(x), (12.5, 17.5, 22.5, 30), (0.8, 1.9, 3.3, 7.3, 17.4), upper_edge_included=True) / 100
