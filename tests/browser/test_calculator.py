"""The offline calculator against the library."""

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.driving import open_page, see
from cardio_core import Outcome, calculator_html, open_cohort, open_example, run_recipe, validate_model
from cardio_core.cohort import steps
from cardio_core.cohort.derivations import Derivation
from cardio_core.cohort.editing import edited
from cardio_core.cohort.reading import read_frame
from cardio_core.cohort.simulated import simulate_follow_up, simulate_patients
from cardio_core.risk.bedside import percent
from tests.making import mixed_table, quick

HOSTILE = {"killip": '</script><img src=x onerror="alert(1)">', "age": "elements", "lvef": "__proto__", "sex": "risk"}
ENTER_EACH = """patients => patients.map(patient => {
  for (const control of document.querySelectorAll("input[name], select[name]")) {
    control.value = new Map(patient).get(control.getAttribute("name")) ?? "";
  }
  document.body.dispatchEvent(new Event("input", {bubbles: true}));
  const bars = [...document.querySelectorAll("#bars tr")].slice(1, -1).map(({cells}) =>
    [cells[0].textContent.replace(/: [^:]*$/, ""), +cells[1].textContent.replace("−", "-")]);
  return [document.querySelector("output[name=risk]").textContent, bars];
})"""


def hostile(seed, rows):
    return simulate_patients(rows, seed).rename(columns=HOSTILE).replace({"STEMI": "<b>'STEMI\"</b>"})


def with_hostile_labels(name):
    cohort = open_cohort(hostile(0, 1500), Outcome(column="death_30d", events=["yes"]))
    ratio = Derivation(name="shock index", formula="ratio", measurements=("heart_rate", "systolic_bp"))
    recipe = quick(models=(name,), force_in=(*HOSTILE.values(), "presentation", "shock index"))
    return run_recipe(edited(cohort, steps.Derive(derivation=ratio)), recipe).model(name), hostile(1, 500)


def with_other_units_and_a_code(name):
    table, rng = mixed_table(500), np.random.default_rng(0)
    table = table.assign(weight=rng.normal(175, 25, 500).round(), height=rng.normal(67, 3, 500).round())
    table.loc[::5, "marker"] = 0
    derived = (
        Derivation(name="BMI", formula="bmi", measurements=("weight", "height")),
        Derivation(name="high", formula="cut-off", measurements=("marker",), number=10),
    )
    cohort = edited(
        open_cohort(table, "result"),
        steps.EditVariables(changes={"weight": {"unit": "lb"}}),
        steps.NotApplicable(column="marker", code="0"),
        *(steps.Derive(derivation=one) for one in derived),
    )
    model = run_recipe(cohort, quick(models=(name,))).model(name)
    assert model.predict(table) == pytest.approx(model.predictor.risks(model.inputs.matrix(table))[:, 1])
    return model, table[:50]


def over_time(name):
    return run_recipe(open_example(1500, follow_up=True), quick(models=(name,))).model(name), simulate_follow_up(500, 1)


def updated_for_a_healthier_hospital(name):
    model, table = with_hostile_labels(name)
    return validate_model(model, read_frame(table), population_rate=0.02).updated(slope=True), table[:50]


def with_more_variables_than_bars(name):
    table, rng = mixed_table(500), np.random.default_rng(0)
    table = table.assign(**{f"v{at}": rng.normal(table["result"] * at / 200).round(2) for at in range(40)})
    return run_recipe(open_cohort(table, "result"), quick(models=(name,))).model(name), table[:50]


@pytest.mark.parametrize(
    ("make", "name"),
    [
        *((with_hostile_labels, name) for name in ("compact", "points", "logistic-splines")),
        (over_time, "compact"),
        (updated_for_a_healthier_hospital, "compact"),
        (with_other_units_and_a_code, "logistic"),
        (with_more_variables_than_bars, "logistic"),
    ],
)
def test_its_risks_and_reasons_are_the_librarys(browser, tmp_path, make, name):
    model, table = make(name)
    (path := tmp_path / "calculator.html").write_text(calculator_html(model), encoding="utf-8")
    table, rng = table[[field.name for field in model.fields]], np.random.default_rng(0)
    table = table.mask(rng.random(table.shape) < np.linspace(0, 0.7, len(table))[:, None])
    patients = [{key: str(value) for key, value in row.dropna().items()} for _, row in table.iterrows()]
    page, events = open_page(browser, "about:blank"), []
    for event in ("request", "dialog", "pageerror"):
        page.on(event, events.append)
    page.goto(path.as_uri())
    shown = page.evaluate(ENTER_EACH, [list(patient.items()) for patient in patients])
    assert [float(text.split()[-1].strip("%")) for text, _ in shown] == pytest.approx(
        100 * model.predictor.risks(model.inputs.matrix(table))[:, 1], abs=0.1
    )
    for patient, (_, bars) in list(zip(patients, shown, strict=True))[:: len(table) // 10]:
        explanation = model.explain(patient)
        effects = dict(zip(explanation.labels, 100 * explanation.effects[0, :, 1], strict=True))
        assert dict(bars) == pytest.approx(effects, abs=0.1)
    assert [one.url for one in events] == [path.as_uri()]
    assert page.evaluate("localStorage.length + sessionStorage.length + document.cookie.length") == 0
    assert path.stat().st_size < 300_000


def test_on_a_phone_it_takes_units_and_commas_and_keeps_the_risk_in_view(browser, tmp_path):
    model = run_recipe(open_example(1500), quick(models=("compact",), force_in=("creatinine",))).model()
    (path := tmp_path / "calculator.html").write_text(calculator_html(model), encoding="utf-8")
    page = open_page(browser, path.as_uri(), viewport={"width": 390, "height": 600}, is_mobile=True)
    page.get_by_label("Unit of Creatinine").select_option("mg/dL")
    page.locator("[name=creatinine]").fill("2,5")
    expect(page.locator("output")).to_have_text(percent(model.predict({"creatinine": 2.5 * 88.4})[0]))
    page.get_by_role("button", name="Clear").scroll_into_view_if_needed()
    expect(page.locator("output")).to_be_in_viewport()
    page.locator("[name=age]").fill("300,5")
    see(page, '"300,5" is not possible')
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
