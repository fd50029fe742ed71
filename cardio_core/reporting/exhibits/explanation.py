"""Exhibits about why a model gives the risks it does."""

from collections.abc import Mapping

import numpy as np

from cardio_core.cohort.variable import Variable
from cardio_core.reporting.exhibits import Exhibit, left_out
from cardio_core.reporting.plots import charts, style
from cardio_core.reporting.plots import patient as plots
from cardio_core.risk import bedside
from cardio_core.risk.explanation import UNKNOWN, Explanation
from cardio_core.risk.model import RiskModel
from cardio_core.risk.patient import Entered

_MOST_STEPS, _MOST_BARS = 12, 20


def starting_point(model: RiskModel) -> str:
    return "With nothing known" if model.allows_unknown else "A typical patient"


def waterfall_terms(explanation: Explanation, event: int) -> list[tuple[str, float]]:
    terms = explanation.terms(event)
    if len(terms) <= _MOST_STEPS + 1:
        return terms
    known, unknown = ([term for term in terms if (term[0] == UNKNOWN) == wanted] for wanted in (False, True))
    shown = _MOST_STEPS - len(unknown)
    return [*known[:shown], ("All other values", sum(effect for _, effect in known[shown:])), *unknown]


def waterfall(model: RiskModel, explanation: Explanation, event: int = 1) -> Exhibit:
    figure = plots.waterfall(starting_point(model), explanation.base[event], waterfall_terms(explanation, event))
    return Exhibit("Why this risk", f"{explanation.drivers(event)} These SHAP values add up to the risk.", figure)


def what_if(model: RiskModel, entered: Entered, name: str, risk: float, event: int = 1) -> Exhibit:
    field, now = model.inputs.variables[name], entered.typed.get(name)
    values, risks = bedside.what_if(model, entered, name, event)
    caption = (
        f"Patients who differ only in this have risks from {risks.min():.1%} to {risks.max():.1%}. "
        "That is an association: it does not say what a treatment would do."
    )
    return Exhibit(
        f"Risk by {field.label}",
        caption,
        plots.what_if(field, values, risks, now if isinstance(now, float) else None, risk),
    )


def gains(
    shares: Mapping[str, float], variables: Mapping[str, Variable], label: str = "XGBoost", model: str = "xgboost"
) -> Exhibit:
    names = sorted(shares, key=lambda name: -shares[name])[:_MOST_BARS]
    figure = charts.bars(
        [variables[name].label for name in names],
        [shares[name] for name in names],
        "Share of the gain",
        ".0%",
        style.colour_of(model),
    )
    return Exhibit(
        f"Gain importance: {label}",
        f"Splits on {variables[names[0]].label} improve the trees most.{left_out(len(names), len(shares))}",
        figure,
    )


def shap_summary(explanation: Explanation, event: int, whose: str) -> list[Exhibit]:
    order, sizes = explanation.by_size(event)[:_MOST_BARS], 100 * np.abs(explanation.effects[..., event]).mean(axis=0)
    bar = charts.bars([explanation.labels[at] for at in order], sizes[order].tolist(), "Mean effect on risk (points)")
    count = len(explanation.values)
    return [
        Exhibit(
            "SHAP importance",
            f"Among {count} {whose}, {explanation.labels[order[0]]} moves the risk "
            f"most.{left_out(len(order), len(sizes))}",
            bar,
        ),
        Exhibit(
            "SHAP beeswarm",
            f"Each dot is one of {count} {whose}; to the right, that value raised the "
            f"risk.{left_out(plots.MOST_BEES, len(sizes))}",
            plots.beeswarm(explanation, event),
        ),
    ]


def dependence(explanation: Explanation, variable: Variable, event: int) -> Exhibit:
    at = explanation.variables.index(variable)
    caption = "Each dot is a patient. Dots at one value differ in height because other variables change its effect."
    return Exhibit(
        f"SHAP dependence: {variable.label}",
        caption,
        plots.dependence(variable, explanation.values[:, at], explanation.effects[:, at, event]),
    )
