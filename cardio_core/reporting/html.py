"""Pages that stand alone: they load nothing, and work offline."""

from typing import TYPE_CHECKING

from cardio_core.reporting.exhibits.explanation import starting_point, waterfall_terms
from cardio_core.reporting.plots.patient import icon_array
from cardio_core.reporting.templating import render
from cardio_core.risk.bedside import Answer, in_hundred, percent
from cardio_core.risk.card import DISCLAIMER
from cardio_core.risk.explanation import Explanation
from cardio_core.risk.model import RiskModel
from cardio_core.risk.patient import Patient

if TYPE_CHECKING:
    from cardio_core.reporting.document import Document


def report_html(document: Document) -> str:
    from plotly.io.json import to_json_plotly
    from plotly.offline import get_plotlyjs

    from cardio_core.reporting.plots.style import for_print

    numbers = document.numbered()
    figures = {number: for_print(exhibit.figure) for exhibit, number in numbers.items() if exhibit.figure is not None}
    drawn = to_json_plotly(figures).replace("<", "\\u003c")
    return render("report.html", document=document, numbers=numbers, figures=drawn, plotly=get_plotlyjs())


def patient_html(model: RiskModel, patient: Patient, answer: Answer, explanation: Explanation, event: int = 1) -> str:
    """One printed page."""
    values = []
    for field in model.fields:
        if (value := patient.get(field.name)) is not None:
            label = next((level.label for level in field.levels if level.value == value), value)
            values.append((field.label, label if field.categorical else field.describe(float(value))))
    terms = waterfall_terms(explanation, event)
    return render(
        "patient.html",
        model=model,
        answer=answer,
        risk=percent(answer.risk),
        in_hundred=in_hundred(answer.risk),
        icons=icon_array(answer.risk),
        values=values,
        start=(starting_point(model), explanation.base[event]),
        terms=terms,
        largest=max((abs(effect) for _, effect in terms), default=0) or 1,
        disclaimer=DISCLAIMER,
    )
