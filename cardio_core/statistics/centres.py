"""One model's performance in each centre, and how much of the difference between them is chance."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.spelling import as_text
from cardio_core.errors import InputError
from cardio_core.records import Array
from cardio_core.statistics.calibration import observed_over_expected, slope
from cardio_core.statistics.intervals import Estimate, Z, auc_estimate, auc_influence
from cardio_core.statistics.meta_analysis import RandomEffects, random_effects
from cardio_core.statistics.predictions import Predictions, Sample
from cardio_core.statistics.subgroups import FEWEST_FOR_AUC

MEASURES = {"auc": "AUC", "observed_over_expected": "Observed / expected", "slope": "Calibration slope"}
_BACK: dict[str, Callable[[Array], Array]] = {"auc": expit, "observed_over_expected": np.exp, "slope": np.asarray}
_MOST_CENTRES = 200
ACCOUNT = (
    "Centres were pooled by random-effects meta-analysis (REML) with truncated Hartung-Knapp intervals, a 95% "
    "prediction interval for a new centre, and Cochran's Q. The AUC and observed/expected were pooled on the logit and "
    "log scales, with a continuity correction of half an event and the overall variances scaled to each centre's size."
)


@dataclass(frozen=True)
class Centre:
    name: str
    patients: int
    events: int
    estimates: dict[str, Estimate]


@dataclass(frozen=True)
class Centres:
    """`pooled` has each measure that at least three centres give, on its own scale."""

    label: str
    centres: list[Centre]
    pooled: dict[str, RandomEffects]


def likely_centre(cohort: Cohort) -> str | None:
    """Of the columns with the role of centre, the one with the largest centres."""
    columns = [one for one in cohort.state.variables.values() if one.role == "centre" and len(one.levels) > 1]
    return min(columns, key=lambda one: (len(one.levels) < 3, len(one.levels))).name if columns else None


def by_centre(held: Predictions, name: str, cohort: Cohort, column: str) -> Centres:
    variable = cohort.state.variable(column)
    if not held.target.kind.has_event:
        raise InputError("Centres are compared for an outcome with one event, not several classes.")
    if not variable.usable:
        raise InputError(f'"{variable.label}" holds {variable.kind} values. Make it a category to compare centres.')
    sample, ranking = held.sample(name), held.ranking(name)
    values = cohort.state.encoded(column).values[held.rows[held.scored(name)]]
    if not 2 <= len(codes := np.unique(values[~np.isnan(values)])) <= _MOST_CENTRES:
        raise InputError(f'Centres number 2 to {_MOST_CENTRES}, and "{variable.label}" has {len(codes):,} values.')
    centres, slopes, aucs, ratios = [], [], [], []
    for code in codes:
        part, found = sample.take(values == code), dict.fromkeys(MEASURES, Estimate(value=np.nan))
        patients, events = (round(count / held.repeats) for count in (len(part.event), part.event.sum()))
        if not np.isnan(part.rate) and _expected(part) >= held.repeats:
            found["observed_over_expected"] = observed_over_expected(part)
            ratios.append((found["observed_over_expected"].value, _expected(part)))
            if min(events, patients - events) >= FEWEST_FOR_AUC:
                found |= {"auc": auc_estimate(ranking.take(values == code)), "slope": slope(part)}
                aucs.append((found["auc"].value, _pairs(part)))
                slopes.append((found["slope"].value, found["slope"].variance / part.inflation))
        label = variable.describe(code) if variable.categorical else as_text(float(code))
        centres.append(Centre(label, patients, events, found))
    auc, influence = auc_influence(ranking.event, ranking.risk, ranking.weights)
    auc, ratio = float(np.clip(auc, 1e-6, 1 - 1e-6)), observed_over_expected(sample)
    log_variance, half, spread = (np.log(ratio.high / ratio.value) / Z) ** 2, held.repeats / 2, auc * (1 - auc)
    auc_variance = ranking.variance(influence) / spread**2
    # A centre's own variance shrinks as its AUC rises or its events fall, and would find differences where there are
    # none one time in five. So each has the whole sample's, scaled by its size, and Q tests its linearised value.
    scaled: dict[str, list[tuple[float, float, float]]] = {
        "auc": [
            (logit((own * size + auc * half) / (size + half)), own / spread, auc_variance * _pairs(sample) / size)
            for own, size in aucs
        ],
        "observed_over_expected": [
            (np.log(own + half / size), own / ratio.value, log_variance * _expected(sample) / size)
            for own, size in ratios
        ],
        "slope": [(value, value, variance) for value, variance in slopes],
    }
    usable = {key: [one for one in own if np.isfinite(one).all() and one[2] > 0] for key, own in scaled.items()}
    return Centres(
        variable.label, centres, {key: _pooled(own, _BACK[key]) for key, own in usable.items() if len(own) >= 3}
    )


def _expected(sample: Sample) -> float:
    return float(sample.risk @ sample.case_weights)


def _pairs(sample: Sample) -> float:
    """What an AUC's precision grows with."""
    return float(sample.event.sum() * (~sample.event).mean())


def _pooled(scaled: list[tuple[float, float, float]], back: Callable[[Array], Array]) -> RandomEffects:
    """From each centre's value on the scale of pooling, its linearised value, and their variance."""

    def unscaled(one: Estimate) -> Estimate:
        value, low, high = back(np.clip([one.value, one.low, one.high], -50, 50))
        return Estimate(value=value, low=low, high=high)

    values, linear, variances = np.transpose(scaled)
    found = random_effects(values, variances)
    return replace(found, mean=unscaled(found.mean), new=unscaled(found.new), p=random_effects(linear, variances).p)
