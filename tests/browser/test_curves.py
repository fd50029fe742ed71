"""Each variable's curve as a browser draws it."""

from benchmarks.cohorts import load
from benchmarks.driving import open_page
from cardio_core import run_recipe
from cardio_core.reporting.exhibits.model import curve_pictures
from tests.making import quick

UNREADABLE = """() => [...document.querySelectorAll("svg")].flatMap(svg => {
  const frame = svg.getBoundingClientRect(), texts = [...svg.querySelectorAll("text")];
  const box = text => text.getBoundingClientRect(), level = texts.filter(text => !text.getCTM().b);
  const touch = (a, b) => a.left < b.right && b.left < a.right && a.top + 4 < b.bottom && b.top + 4 < a.bottom;
  const outside = a => a.left < frame.left || a.right > frame.right || a.bottom > frame.bottom;
  return [
    ...texts.filter(text => outside(box(text))),
    ...level.filter(text => level.some(other => other != text && touch(box(text), box(other)))),
  ].map(text => `${svg.querySelector("text").textContent}: ${text.textContent}`);
})"""


def test_no_label_is_cut_off_or_covers_another(browser, cohorts):
    model = run_recipe(load("uci"), quick(models=("logistic",), selectors=("none",))).model()
    page = open_page(browser, "about:blank")
    page.set_content("".join(curve_pictures(model, model.inputs.names)))
    assert page.locator("svg").count() == len(model.inputs.names) > 80
    assert page.evaluate(UNREADABLE) == []
    stages = page.locator("svg", has_text="Prior chronic heart failure").locator("text").all_text_contents()
    assert {"left-sided", "right-sided"} <= set(stages)
