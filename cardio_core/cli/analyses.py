"""The choices about a run on the command line, and their results in `summary.json`."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cardio_core.cli.established import ScoreWishes
from cardio_core.cli.output import plain_json
from cardio_core.cohort.cohort import Cohort
from cardio_core.errors import InputError
from cardio_core.scores import SCORES
from cardio_core.statistics.centres import Centres
from cardio_core.validation.analysis import Analysis

if TYPE_CHECKING:
    from cardio_core.reporting.analysed import Added


def analysis_from(
    path: Path | None, given: Mapping[str, Any], base: list[str], scores: ScoreWishes, cohort: Cohort, has_event: bool
) -> Analysis:
    fields = {key: value for key, value in given.items() if value is not None}
    if len(base) == 1 and base[0] not in cohort.state.variables and base[0].lower() in SCORES:
        fields |= {"base_score": base[0].lower(), "base_variables": ()}
        scores = scores if scores.inputs else ScoreWishes(True, [])
    elif base:
        fields |= {"base_score": None, "base_variables": base}
    if score_columns := scores.score_columns(cohort, has_event):
        fields["score_columns"] = score_columns
    analysis = (Analysis.load(path) if path else Analysis()).but(**fields)
    if base and not analysis.markers:
        raise InputError("--base needs a marker to add to it: give --added COLUMN.")
    if not has_event and (analysis.markers or analysis.centre):
        raise InputError("--added and --centre need an outcome with one event, not several classes.")
    analysis.check(cohort)
    return analysis


def _finite(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def added_value_summary(added: Added | None) -> dict[str, Any]:
    if added is None:
        return {}
    changes, tests = added.changes, plain_json(added.tests)
    auc = changes.auc.difference
    figures = {
        "markers": [one.name for one in added.tests.markers],
        "base": added.base,
        "patients": changes.patients,
        "test": added.tests.name,
        **{key: tests[key] for key in ("p", "statistic", "degrees")},
        "delta_auc": _finite(auc.value),
        "delta_auc_interval": [_finite(auc.low), _finite(auc.high)],
        "auc_without": _finite(changes.auc.before),
        "auc_with": _finite(changes.auc.after),
        "delta_brier": changes.brier and plain_json(changes.brier.difference),
        "delta_net_benefit": {f"{cut:g}": plain_json(one.difference) for cut, one in changes.net_benefit.items()},
        "ratios": {one["name"]: one["ratios"] for one in tests["markers"]},
        "p_non_linear": {one["name"]: one["p_non_linear"] for one in tests["markers"]},
    }
    return {"added_value": figures}


def centres_summary(found: Centres | None) -> dict[str, Any]:
    if found is None:
        return {}
    each = {
        one.name: {"patients": one.patients, "events": one.events}
        | {key: plain_json(own) for key, own in one.estimates.items()}
        for one in found.centres
    }
    pooled = {
        key: plain_json(one.mean)
        | {"prediction_interval": [one.new.low, one.new.high], "i2": one.beyond_chance, "p": one.p}
        for key, one in found.pooled.items()
    }
    return {"centres": {"each": each, "pooled": pooled}}
