"""An additive model as one web page that works offline. It holds the model's tables, and a script that reads them."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from cardio_core.cohort.derivations import level_positions
from cardio_core.cohort.spelling import as_number
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError
from cardio_core.outcomes.calibration import Hazards
from cardio_core.preprocessing.copula import fixed_draws
from cardio_core.preprocessing.marginals import GRID, Marginal
from cardio_core.records import Array
from cardio_core.reporting.templating import render
from cardio_core.risk.card import DISCLAIMER
from cardio_core.risk.effects import Effect, one_score
from cardio_core.risk.explanation import MOST_PLAYERS, OTHERS, UNKNOWN, orders
from cardio_core.risk.levels import nearest_level
from cardio_core.risk.model import RiskModel

MOST_BYTES = 300_000
# The tables for unknown fields grow with the square of this.
_MOST_VARIABLES = 80


def refusal(model: RiskModel) -> str:
    """Why this model has no calculator or nomogram, if it has none."""
    if not model.target.kind.has_event:
        return "A calculator and a nomogram need an outcome with one event."
    if one_score(model) is None:
        return f"{model.label} is not one sum of its variables' effects."
    if len(model.inputs.names) > _MOST_VARIABLES or sum(len(one.levels) for one in model.fields) > 1000:
        return f"{model.label} has too many variables for one page."
    return ""


def calculator_html(model: RiskModel, note: str = "") -> str:
    """The model's calculator.

    Parameters
    ----------
    model
        An additive model with one score.
    note
        A sentence to show with its origin.

    Returns
    -------
    str
        A web page that loads nothing and stores nothing.
    """
    if (reason := refusal(model)) or (score := one_score(model)) is None:
        raise InputError(f"{reason} Use the compact model.")
    predictor, size = model.predictor, len(model.inputs.names)
    copula, calibration, update = predictor.copula, predictor.calibration, predictor.update
    tables: dict[str, Any] = {
        "fields": [_field(model, field) for field in model.fields],
        "derivations": [
            one.model_dump()
            | {
                "conditions": [
                    [name, level_positions(model.inputs.variables[name], own)] for name, own in one.conditions.items()
                ]
            }
            for one in model.inputs.derivations
        ],
        "variables": [_effect(one) | _marginal(own) for one, own in zip(score.effects, copula.marginals, strict=True)],
        "intercept": score.intercept,
        "grid": _listed(GRID),
        "precision": _listed(np.linalg.inv(copula.covariance_of(range(size)))) if model.allows_unknown else None,
        # Each draw is followed by its mirror image, so half of them say all.
        "draws": _listed((fixed_draws(size) if copula.draws is None else copula.draws)[::2]),
        "drawCounts": copula.draw_counts(np.where(np.tri(size + 1, size, -1), np.nan, 0)).tolist(),
        "orders": orders(size).tolist(),
        "update": update and [update.slope, float(np.diff(update.intercepts)[0])],
        "byImportance": [model.inputs.names.index(name) for name in model.importance],
        "mostPlayers": MOST_PLAYERS,
        "groupLabels": [OTHERS, UNKNOWN],
    }
    if isinstance(calibration, Hazards):
        within = calibration.days <= model.target.longest
        tables["hazard"] = [_listed(calibration.days[within]), _listed(calibration.baselines[0, within])]
        tables["cohort"] = _listed(np.transpose(model.target.incidence))
    outcome = model.target.outcome.but(follow_up=None, days=None, time_unit=None, start=None, competing=())
    page = render(
        "calculator.html",
        model=model,
        title=outcome.name(model.target.inputs.variables) if model.target.horizon else model.target.name,
        tables=tables,
        note=note,
        disclaimer=DISCLAIMER,
    )
    if len(page.encode()) > MOST_BYTES:
        raise InputError(
            f"The calculator of {model.label} would be over {MOST_BYTES // 1000} kB. Use the compact model."
        )
    return page


def _listed(values: Array) -> Any:
    return np.vectorize(lambda value: float(f"{value:.9g}"), otypes=[float])(values).tolist()


def _field(model: RiskModel, field: Variable) -> dict[str, Any]:
    profile, measured = model.profiles[field.name], model.measured(field.name)
    table: dict[str, Any] = {"name": field.name, "label": field.label, "unit": field.unit}
    if field.categorical:
        nearest = [nearest_level(field, profile.shares, level.value) for level in field.levels]
        return table | {
            "positions": [at if other is None else other for at, other in enumerate(nearest)],
            "numbers": [as_number(level.value) for level in field.levels],
            "blank": None if field.blank_means is None else level_positions(field, [field.blank_means])[0],
        }
    units = measured.other_units if measured else {}
    return table | {
        "units": list(units.items()),
        "possible": [field.low, field.high],
        "seen": [profile.low, profile.high],
        "codes": [number for code in field.missing_codes if (number := as_number(code)) is not None],
        "prefilled": list(field.prefilled.items()),
        "fixes": [[fix.low, fix.high, fix.factor] for fix in field.unit_fixes],
        "notApplicable": [field.not_applicable, field.stand_in, model.inputs.stand_ins.get(field.name)],
    }


def _effect(effect: Effect) -> dict[str, Any]:
    table = {"name": effect.variable.name, "label": effect.variable.label, "blank": effect.blank}
    if effect.variable.categorical:
        return table | {"levels": _listed(effect.levels), "words": [level.label for level in effect.variable.levels]}
    return table | {
        "unit": effect.variable.unit,
        "limits": np.clip([effect.term.low, effect.term.high], -1e300, 1e300).tolist(),
        "shift": effect.term.log_shift,
        "slope": effect.slope,
        "bends": np.column_stack([effect.knots, effect.weights]).tolist(),
        "power": effect.power,
    }


def _marginal(marginal: Marginal) -> dict[str, Any]:
    values, scores, width = marginal.knots
    table = {"scores": [_listed(values), _listed(scores)], "width": width, "values": _listed(marginal.values)}
    if marginal.shares is None:
        return table | {"typical": marginal.typical, "decimals": marginal.decimals}
    limits = np.clip(ndtri(np.cumsum(marginal.shares)[:-1]), -40, 40)
    return table | {"typical": marginal.typical, "shares": _listed(marginal.shares), "thresholds": _listed(limits)}
