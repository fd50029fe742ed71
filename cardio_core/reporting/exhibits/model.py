"""Exhibits of a model itself: its curves and directions, its equation, its nomogram and its card of points."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.directions import WORDS
from cardio_core.cohort.variable import Direction, Variable
from cardio_core.errors import counted
from cardio_core.models import MODELS
from cardio_core.outcomes.calibration import Hazards
from cardio_core.reporting import nomogram as drawing
from cardio_core.reporting.exhibits import Exhibit, left_out, of_class
from cardio_core.reporting.plots import curves as plots
from cardio_core.reporting.plots.style import picture
from cardio_core.risk.bedside import percent
from cardio_core.risk.curves import RiskCurve, model_ratios, risk_curves
from cardio_core.risk.effects import one_score
from cardio_core.risk.equation import equations
from cardio_core.risk.explanation import Explanation
from cardio_core.risk.model import RiskModel
from cardio_core.risk.point_card import PointCard, point_card
from cardio_core.statistics.odds import ratio_name
from cardio_core.validation.results import RunSummary

MOST_CURVES, _MOST_PREDICTORS = 12, 30
_ACROSS = 3
# Totals above this risk are too rare for a card to tell apart.
_TOP_OF_THE_CARD = 0.9
_CAUSES = ("The event", "The competing event")


def curve_pictures(model: RiskModel, names: Sequence[str], event: int = 1) -> list[str]:
    """An SVG of each of these variables' curves, all on one scale."""
    drawn = risk_curves(model, list(names), event)
    top = _top_risk(drawn)
    return [plots.curves_svg([curve], 1, top) for curve in drawn]


def curves(model: RiskModel, names: Sequence[str], event: int = 1) -> Exhibit:
    """The same curves as one figure."""
    drawn = risk_curves(model, list(names), event)
    figure = picture(plots.curves_svg(drawn, _ACROSS, _top_risk(drawn)), plots.HEIGHT * -(-len(drawn) // _ACROSS))
    return Exhibit("Each variable's curve", curves_caption(model, len(names), event), figure)


def _top_risk(drawn: Sequence[RiskCurve]) -> float:
    """Every curve fits below it, and every band that is not too wide."""
    highest = max(curve.risks.max() for curve in drawn)
    bands = min(max(curve.limits[1].max() if curve.limits is not None else 0 for curve in drawn), 2 * highest)
    return float(np.clip(max(bands, 1.1 * highest), 1e-6, 1))


def curves_caption(model: RiskModel, shown: int, event: int) -> str:
    count, when = len(model.inputs.names), f" by {model.target.horizon:g} days" if model.target.horizon else ""
    return (
        f"{of_class(model.target, event)}The risk{when} of a patient who is typical in everything else"
        + (
            f", with its {model.uncertainty.name} as a band, cut off at the top of the axis"
            if model.uncertainty
            else ""
        )
        + ". The grey shows where the cohort's patients lie. These are associations, not effects of treatment."
        + (f" {shown} of the {count} variables are shown." if shown < count else "")
    )


def predictors_table(model: RiskModel, cohort: Cohort, explanation: Explanation, event: int = 1) -> Exhibit:
    """The model's own effects, with the variables that move the cohort's risks most first."""
    ranked = [(at, one) for at in explanation.by_size(event) if (one := explanation.variables[at])]
    order = ranked[:_MOST_PREDICTORS]
    sizes, rows = 100 * np.abs(explanation.effects[..., event]).mean(axis=0), []
    ratios = model_ratios(model, {variable.name: cohort.recorded(variable.name) for _, variable in order}, event)
    for at, variable in order:
        for number, (contrast, ratio) in enumerate(ratios[variable.name].items()):
            rows.append(
                ("" if number else variable.label, contrast, ratio.text(".2f"), "" if number else f"{sizes[at]:.1f}")
            )
    measure = "Subdistribution hazard ratio" if model.target.outcome.competing else ratio_name(model.target)
    heading = f"{measure} ({model.uncertainty.name})" if model.uncertainty else measure
    table = pd.DataFrame(rows, columns=["Predictor", "Contrast", heading, "Mean |SHAP|"])
    caption = of_class(model.target, event)
    caption += (
        "Ratios are the model's own, so they are shrunk"
        + ("" if one_score(model) else ", and are for a patient who is typical in everything else")
        + ". A measurement's compares its quartiles. "
        + (f"{model.uncertainty.method} " if model.uncertainty else "")
        + f"SHAP values are percentage points of risk, in {len(explanation.values)} of the cohort's patients."
    )
    return Exhibit("The model's predictors", caption + left_out(len(order), len(model.inputs.names)), table=table)


def directions_in_words(directions: Mapping[str, Direction], variables: Mapping[str, Variable]) -> str:
    held = {
        words: [variables[name].label for name, own in directions.items() if own == key] for key, words in WORDS.items()
    }
    return "; ".join(f"{words}: {', '.join(labels)}" for words, labels in held.items() if labels)


def disputes(summary: RunSummary, candidate: str, variables: Mapping[str, Variable]) -> list[str]:
    """Where the data argue against a direction, and what this candidate did about it."""
    cell = summary.cells[candidate]
    outcome = (
        "The direction was held all the same."
        if MODELS[cell.model].directed
        else f"{cell.label} is not held to directions, so it may go the other way."
    )
    return [
        f'The data argue against "{variables[name].label} {WORDS[summary.directions[name]]}", given the other '
        f"variables. {outcome}"
        for name in summary.disputed
    ]


def equation_tables(model: RiskModel) -> list[Exhibit]:
    """The coefficients and, for a time to an event, the baseline hazards. There are none if it is not additive."""
    if not (found := equations(model)):
        return []
    calibration, update = model.predictor.calibration, model.predictor.update
    outputs = _CAUSES if isinstance(calibration, Hazards) else model.target.classes
    rows = [(output, term.text, term.weight) for output, own in zip(outputs, found, strict=False) for term in own]
    table = pd.DataFrame(rows, columns=["For", "Term", "Coefficient"]).iloc[:, int(len(found) == 1) :]
    rule = (
        "the risk is 1 / (1 + exp(−x))"
        if len(found) == 1
        else "a class's probability is its share of the sum of exp(x)"
    )
    if isinstance(calibration, Hazards):
        rule = "the risk is 1 − exp(−H × exp(x)), with H the baseline hazard by that day"
        if len(found) > 1:
            rule = (
                "each cause's cumulative hazard is H × exp(x), and the risk is the cumulative incidence that they give"
            )
        if update:
            rule += f". Then multiply its log odds by {update.slope:.6g} and add {np.diff(update.intercepts)[0]:.6g}"
    caption = (
        f"Multiply each term by its coefficient and add them to get x; {rule}. This holds for a patient with no "
        "missing value."
    )
    caption = " ".join([caption, *model.inputs.stand_ins.values()])
    caption += " (u)₊ is u if that is positive, and otherwise 0." if any("₊" in row[1] for row in rows) else ""
    exhibits = [Exhibit(f"The full equation: {model.label}", caption, table=table, formats={"Coefficient": ".7g"})]
    if isinstance(calibration, Hazards):
        names = ["H"] if len(found) == 1 else [f"H: {cause.lower()}" for cause in _CAUSES]
        table = pd.DataFrame({"Day": calibration.days} | dict(zip(names, calibration.baselines, strict=True)))
        exhibits.append(
            Exhibit(
                "Baseline cumulative hazard",
                "Between two days it runs straight.",
                table=table[calibration.days <= model.target.longest],
                formats={"Day": ".0f"} | dict.fromkeys(names, ".6g"),
            )
        )
    return exhibits


def nomogram(model: RiskModel) -> Exhibit:
    height = (110 + drawing.ROW_HEIGHT * len(drawing.scales(model))) * 800 // drawing.WIDTH
    caption = (
        "Add the points of each value, and read the risk below their total. It holds for a patient with no "
        "missing value."
    )
    return Exhibit(f"Nomogram: {model.label}", caption, picture(drawing.nomogram_svg(model), height))


def totals_table(card: PointCard) -> pd.DataFrame:
    lowest = np.min(list(card.risks.values()), axis=0)
    count = min(int((lowest < _TOP_OF_THE_CARD).sum()) + 1, len(lowest))
    table = pd.DataFrame({"Total": [str(total) for total in range(count)]})
    for days, risks in card.risks.items():
        table[f"By {days:g} days" if days else "Risk"] = [percent(risk) for risk in risks[:count]]
    if count < len(lowest):
        table.iloc[-1] = [f"{cell} or more" for cell in table.iloc[-1]]
    return table


def point_tables(model: RiskModel) -> list[Exhibit]:
    card = point_card(model)
    rows = [(item.title * (not at), *band) for item in card.items for at, band in enumerate(item.bands)]
    items = pd.DataFrame(rows, columns=["Item", "Value", "Points"])
    auc = model.performance.metrics["auc"].text()
    caption = (
        f'Add the points of its {counted(len(card.items), "item")} for the risk of "{model.target.name}". '
        f"Built afresh in each fold, it had an AUC of {auc}."
    )
    return [
        Exhibit("The point score", caption, table=items),
        Exhibit("Risk at each total of points", "It holds for a patient with every item.", table=totals_table(card)),
    ]
