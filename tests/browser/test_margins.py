"""Plotly draws a figure again if its labels outgrow its margins."""

from plotly.io import to_html

from benchmarks.driving import open_page
from cardio_core.reporting.analysed import analyse
from cardio_core.reporting.exhibits.explanation import dependence, shap_summary
from cardio_core.reporting.plots.style import for_print

SPARE_PIXELS = """() => [...document.querySelectorAll(".js-plotly-plot")].map(({_fullLayout: {margin, _size}}) =>
    Math.min(...[..."lrtb"].map(side => margin[side] - _size[side])))"""


def test_explanations_fit_their_margins(browser, run):
    analysed = analyse(run)
    explanation, age = analysed.explanation, analysed.model.inputs.variables["age"]
    exhibits = [*shap_summary(explanation, 1, "patients"), dependence(explanation, age, 1)]
    page = open_page(browser, "about:blank")
    page.set_content(
        "".join(
            to_html(for_print(one.figure), include_plotlyjs=at == 0, full_html=False) for at, one in enumerate(exhibits)
        )
    )
    page.locator(".js-plotly-plot").nth(2).locator(".point").first.wait_for()
    assert page.evaluate(SPARE_PIXELS) == [0, 0, 0]
