"""The equation, the card and the nomogram, each read as a person would, give the model's own risk."""

import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from cardio_core import InputError, Outcome, calculator_html, nomogram_svg, open_cohort, open_example, run_recipe
from cardio_core.reporting.exhibits.model import curve_pictures, totals_table
from cardio_core.reporting.nomogram import scales
from cardio_core.reporting.take_away import TakeAway
from cardio_core.risk.bedside import example_patients
from cardio_core.risk.curves import risk_curves
from cardio_core.risk.equation import equations
from cardio_core.risk.point_card import point_card
from tests.making import quick


@pytest.fixture(scope="module")
def additive():
    return run_recipe(open_example(2000), quick(models=("compact", "points", "logistic", "logistic-splines")))


def by_the_equation(model, patient):
    total = shaped = 0
    for term in equations(model)[0]:
        value = patient.get(term.name, 1)
        if cut := re.fullmatch(r"1 if .* is (\S+) or more", term.text):
            value = value >= float(cut[1])
        elif term.text.startswith("1 if"):
            value = term.text.endswith(f" is {value}")
        elif bend := re.match(r"\(v ([+−]) (\S+)\)₊([²³])", term.text):
            value = max(shaped + float(bend[1].replace("−", "-") + bend[2]), 0) ** (2 + (bend[3] == "³"))
        elif term.name:
            if limits := re.search(r"kept within (\S+) to ([^ )]+)", term.text):
                value = np.clip(value, float(limits[1]), float(limits[2]))
            if shift := re.search(r"ln\((\S+) \+", term.text):
                value = np.log(float(shift[1]) + value)
            shaped = value
        total += float(f"{term.weight:.7g}") * value
    return expit(total)


@pytest.mark.parametrize("name", ["compact", "points", "logistic", "logistic-splines"])
def test_the_written_equation_gives_the_models_risk(additive, name):
    model = additive.model(name)
    for patient in example_patients(model).values():
        assert by_the_equation(model, patient) == pytest.approx(model.predict(patient)[0], abs=1e-4)


def test_the_card_gives_the_models_risk_even_on_a_cut_off(additive):
    model, rng = additive.model("points"), np.random.default_rng(0)
    card = point_card(model)
    assert 5 <= len(card.items) <= 10
    for _ in range(30):
        patient, total = {}, 0
        for item in card.items:
            words, points = item.bands[rng.integers(len(item.bands))]
            total += points
            if model.inputs.variables[item.name].categorical:
                patient[item.name] = words
                continue
            cut = float(re.search(r"[\d.]+", words.replace(",", ""))[0])
            assert cut == float(f"{cut:.2g}")
            patient[item.name] = 0.999 * cut if words.startswith("under") else cut
        assert card.risks[None][total] == pytest.approx(model.predict(patient)[0], abs=1e-6)


def test_a_ruler_on_the_nomogram_gives_the_models_risk(additive):
    model = additive.model("compact")
    points, *lines, total, risk = scales(model)

    def read(scale, x, shown=float):
        ticks = sorted(scale.ticks, key=lambda tick: tick.x)
        return np.interp(x, [tick.x for tick in ticks], [shown(tick.label.strip("%")) for tick in ticks])

    patient, earned = {}, 0
    for field in model.fields:
        line = next(line for line in lines if line.title.startswith(field.label))
        tick = sorted(line.ticks, key=lambda tick: tick.x)[len(line.ticks) // 3]
        patient[field.name] = re.split(r", | or ", tick.label)[0].strip("≤≥ ")
        earned += read(points, tick.x)
    x = np.interp(earned, *zip(*sorted((float(tick.label), tick.x) for tick in total.ticks), strict=True))
    log_odds = read(risk, x, lambda label: np.log(float(label) / (100 - float(label))))
    assert expit(log_odds) == pytest.approx(model.predict(patient)[0], rel=0.02)
    assert ElementTree.fromstring(nomogram_svg(model)).tag.endswith("svg")


def test_a_count_with_a_turn_and_a_month_without_events():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"vessels": rng.geometric(0.25, 2500) - 1, "weight": rng.normal(80, 12, 2500).round()})
    hazard = np.exp(np.log1p(table["vessels"]) + ((table["weight"] - 80) / 16) ** 2) / 6000
    days = (60 + rng.exponential(1 / hazard)).round()
    outcome = Outcome(column="event", events=["1"], follow_up="days", days=1095)
    cohort = open_cohort(table.assign(days=days.clip(0, 2000), event=(days < 2000) * 1), outcome)
    run = run_recipe(cohort, quick(models=("compact", "points")))
    lines = {line.title: line for line in scales(run.model("compact"))}
    assert [title for title in lines if "Risk" in title] == [f"Risk by {days} days" for days in (365, 1095, 1826)]
    assert sum(title.startswith("weight") for title in lines) == 2
    assert all(tick.label.isdigit() for tick in lines["vessels"].ticks)
    card = point_card(run.model("points"))
    assert len(totals_table(card)) >= (card.risks[365] < 0.9).sum()


def test_a_model_that_is_not_additive_offers_the_compact_one_and_says_so(run):
    with pytest.raises(InputError, match="Use the compact model"):
        calculator_html(run.model("blend"))
    files, reasons = TakeAway(run.model("blend"), run.model).written
    assert (set(files), reasons) == ({"calculator.html", "nomogram.svg"}, [])
    assert "therefore those of the compact model" in files["calculator.html"]


def test_the_drawn_curves_say_the_models_risks_and_labels_stay_text(additive):
    label = "<b>Age</b> & \x07years"
    model = additive.labelled({"age": {"label": label}}).model("compact")
    names = list(model.importance)
    pictures = dict(zip(names, map(ElementTree.fromstring, curve_pictures(model, names)), strict=True))
    for curve in risk_curves(model, names):
        drawn = pictures[curve.variable.name]
        texts = {one.text: one for one in drawn.iterfind(".//{*}text")}
        assert {f"{curve.risks[0]:.1%}", f"{curve.risks[-1]:.1%}"} <= texts.keys()
        if (line := drawn.find(".//{*}polyline")) is not None:
            heights = [float(corner.split(",")[1]) for corner in line.get("points").split()]
            zero, ten = (float(texts[mark].get("y")) - 4 for mark in ("0%", "10%"))
            assert 0.1 * (zero - np.array(heights)) / (zero - ten) == pytest.approx(curve.risks, abs=0.002)
    assert pictures["age"].find(".//{*}text").text.startswith("<b>Age</b> &")
