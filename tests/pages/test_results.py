"""The pages that show a run, and those that use its model."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from benchmarks.driving import MODEL_TABS, until
from cardio_core import InputError, Outcome, open_cohort, run_recipe
from cardio_core.cohort.editing import edited, relabelled
from cardio_core.cohort.simulated import simulate_patients
from cardio_core.cohort.steps import EditVariables, KeepEligible
from cardio_core.cohort.variable import Variable
from cardio_core.events import Selected
from cardio_core.reporting.exhibits.selection import ranking
from cardio_core.reporting.manuscript import run_document
from cardio_core.reporting.plots.style import BLUE
from cardio_core.risk.bedside import percent
from cardio_core.risk.equation import equations
from cardio_core.study.runs import StoredRun, model_task
from pages.widgets import server, working
from tests.making import mixed_table, quick

OTHERS = simulate_patients(600, seed=8)


def picked(study):
    run = StoredRun(study.run_folder(study.state.run))
    return run.model(run.summary.assessment.best)


@pytest.mark.parametrize("kind", ["binary", "classes", "timed"])
def test_every_tab_of_the_models_page_shows_evidence(visit, finished, kind):
    study, page = finished(kind), visit()
    for tab in MODEL_TABS:
        if kind != "classes" or tab not in {"Markers and GRACE", "Does it hold everywhere?"}:
            page.go("models", models_tab=tab)
            assert page.figures + len(page.app.dataframe) + len(page.app.table), tab
    assert page.go("selection").figures >= 2
    assert page.go("patient", patient_tab="What drives the model").figures == 4
    assert len(page.go("patient", patient_tab="Each variable's curve").app.image) == len(picked(study).inputs.names)
    opened = page.go("patient", patient_tab="Each variable's curve", equation=True)
    assert ("The full equation:" in opened.text) == bool(equations(picked(study)))


def test_the_class_chosen_on_models_is_the_patients_and_is_not_called_a_risk(visit, finished):
    finished("classes")
    page = visit().go("models", models_tab="Are its risks right?").set("selectbox", "Class, against", 2)
    page.go("patient").press("High probability")
    assert page.app.metric[0].label.endswith("C")
    assert ":gray-badge[High probability]" in " ".join(one.value for one in page.app.markdown)
    page.set("selectbox", "Class, against", 0).go("models", models_tab="Are its risks right?")
    assert page.find("selectbox", "Class, against").value == 0


def test_the_threshold_answers_in_patients_per_thousand(visit, finished):
    finished()
    page = visit().go("models", models_tab="Is it useful?")
    low, high = ([int(one.value) for one in page.set("slider", "Act on", at).app.metric] for at in (2.0, 25.0))
    assert low[0] > high[0]
    assert low[1] + low[2] == high[1] + high[2]


def test_the_leakage_check_runs_from_the_page(visit, finished):
    finished("classes")
    assert (
        "With outcomes shuffled"
        in visit().go("models", models_tab="Other runs and leakage").press("leakage check").text
    )


def test_a_result_never_looks_current_after_a_change(visit, finished):
    study = finished()
    assert not visit().go("models").app.warning
    study.change_cohort(lambda cohort: cohort.then(KeepEligible(column="age", low=50)))
    assert "The data changed" in visit().go("models").app.warning[0].value


def test_an_interrupted_run_says_so_and_resumes(visit, finished):
    finished("classes").new_run()
    page = visit().go("models")
    assert "interrupted" in page.text
    assert "ranks a member" in page.press("Resume").text


def test_the_picked_model_is_the_one_used(visit, finished):
    finished()
    page = visit().go("models").set("selectbox", "Model to use", "reference")
    assert "Ridge on all variables, developed on" in page.go("patient").text


def test_the_form_starts_empty_takes_either_unit_and_stores_nothing(visit, model, home):
    page = visit().go("patient").upload(".cardio", "model.cardio", model.export())
    stored = {path: path.read_bytes() for path in home.rglob("*") if path.is_file()}
    assert not page.app.metric
    page.set("text_input", "Age", "80").set("selectbox", "Unit of Creatinine", "mg/dL")
    page.set("text_input", "Creatinine", "2,0")
    assert page.app.metric[0].value == percent(model.predict({"age": 80.0, "creatinine": 176.8})[0])
    page.set("text_input", "Age", "300", error="not possible")
    assert "GRACE:" in page.press("High risk").text
    assert not page.press("Reset").app.metric
    assert {path: path.read_bytes() for path in home.rglob("*") if path.is_file()} == stored


def test_each_class_gets_a_probability_and_an_explanation(visit, finished):
    finished("classes")
    page = visit().go("patient", what_if=True).press("High probability").set("selectbox", "Class", 2)
    assert page.app.dataframe[0].value["Probability"].sum() == pytest.approx(100)
    assert (page.app.metric[0].label, page.figures) == ("result: C", 2)


def test_a_foreign_model_file_is_refused(visit):
    assert "first" in visit().go("patient").upload(".cardio", "model.cardio", b"hello", error="not a Cardio").text


def test_a_file_is_scored_once_its_columns_are_settled(visit, finished):
    model = picked(finished())
    name = model.fields[0].name
    page = (
        visit()
        .go("patient", patient_tab="Score a file")
        .upload("to score", "new.csv", OTHERS.rename(columns={name: "zz"}).to_csv(index=False).encode())
    )
    assert not page.app.dataframe
    page.set("selectbox", model.fields[0].label, "zz")
    assert page.app.dataframe[0].value["risk"].tolist() == pytest.approx(model.predict(OTHERS))


def test_a_file_in_other_units_and_codes_is_scored_only_once_they_are_settled(visit, model):
    written = OTHERS.assign(weight=OTHERS["weight"] / 0.45359237, diabetes=OTHERS["diabetes"].map({"no": 1, "yes": 2}))
    page = visit().go("patient", patient_tab="Score a file").upload(".cardio", "model.cardio", model.export())
    page.upload("to score", "new.csv", written.to_csv(index=False).encode())
    page.set("selectbox", "Unit of Weight", "lb").set("selectbox", '"2" means', "yes")
    assert not page.app.dataframe
    page.set("selectbox", '"1" means', "no")
    assert page.app.dataframe[0].value["risk"].tolist() == pytest.approx(model.predict(OTHERS), abs=1e-6)
    assert any("whole file" in one.label for one in page.app.get("download_button"))


def test_validating_on_another_file(visit, finished):
    finished()
    page = visit().go("validate").upload("Other patients", "other.csv", OTHERS.to_csv(index=False).encode())
    for tab in (
        "How well does it do?",
        "Are these patients alike?",
        "Are its risks right?",
        "Is it useful?",
        "Does it hold everywhere?",
    ):
        assert page.go("validate", validate_tab=tab).app.dataframe, tab
    page.go("validate", validate_tab="GRACE and TIMI", inputs_False=True)
    assert "Established scores" in page.press("Confirm").text
    assert len(page.go("validate", validate_tab="Report and update").app.get("download_button")) == 3


def test_the_report_page_does_not_offer_a_model_made_of_patients(visit, finished):
    study = finished("classes")
    working.current_run(study).choose(model="svm+mrmr")
    page = visit().go("report")
    assert "support vectors" in page.text
    assert "Model file" not in [one.label for one in page.app.get("download_button")]


def test_no_model_is_fitted_beside_the_pages(visit, finished, monkeypatch):
    run = working.current_run(finished())
    other = next(name for name in run.run().predictions.risks if name != run.summary.assessment.best)
    run.choose(model=other)
    asked = []
    monkeypatch.setattr(server.jobs, "submit", lambda _, task, urgent: asked.append(task))
    visitor = visit()
    visitor.state = {}
    visitor.app.switch_page("pages/patient.py")
    visitor.run(error="could not be prepared")
    assert asked == [model_task(other)]
    run.execute(asked[0])
    assert run.summary.cells[other].label in visitor.run().text


def test_a_time_to_an_event_is_shown_at_the_chosen_time(visit, finished):
    finished("timed")
    page = visit().go("models")
    assert "by 1095 days" in page.text
    assert "by 365 days" in page.set("segmented_control", "Judge the risks by", 365.0).text
    page.go("patient").press("High risk")
    late, early = (page.set("segmented_control", "Risk by", days).app.metric[0] for days in (1095.0, 30.0))
    assert float(early.value.strip("%")) < float(late.value.strip("%"))
    assert early.label == "Cardiac death within 30 days"
    assert "The risk by 30 days of" in page.go("patient", patient_tab="Each variable's curve").text
    assert "Aalen-Johansen risk by 1095 days" in page.go("data", data_tab="Explore").text


def test_a_published_validation_runs_from_the_pages(visit, cohorts):
    outcome = Outcome(column="status", events=["rec"], competing=["nmrec"], follow_up="years", days=1826)
    run = run_recipe(open_cohort(cohorts / "recurrence_development.csv", outcome), quick(models=("cox",)))
    page = visit().go("validate").upload(".cardio", "model.cardio", run.model().export())
    page.upload("Other patients", "others.csv", (cohorts / "recurrence_validation.csv").read_bytes())
    assert "where 10.3% had the event by 1826 days" in page.text


def test_a_run_that_dropped_the_censored_offers_to_run_again(visit, home):
    shutil.copytree(Path(__file__).parents[1] / "stored/study-1-follow-up", home / "studies")
    page = visit().go("models")
    assert "method was biased" in page.text
    assert "allowing for censoring" in page.press("Run again").text
    assert "method was biased" not in page.text


def test_choices_on_models_last_and_reach_the_report(visit, finished):
    run = working.current_run(finished())
    page = visit().go("models", models_tab="Does it hold everywhere?").set("multiselect", "Subgroups by", ["diabetes"])
    page.set("selectbox", "The centre", "presentation")
    assert "Across 3 centres" in page.text
    page.go("models", models_tab="Is it useful?").set("text_input", "Cut-offs", "2,5; 12%")
    page.go("models", models_tab="What raises the risk?").set("multiselect", "Variables", ["age", "killip"])
    page.go("models", models_tab="Markers and GRACE").set("multiselect", "Markers", ["lvef"])
    assert "to GRACE (likelihood-ratio test" in page.set("selectbox", "Added to", "grace").text
    again = visit().go("models", models_tab="Does it hold everywhere?")
    assert again.find("multiselect", "Subgroups by").value == ["diabetes"]
    assert "We assessed what LV ejection fraction added to GRACE" in again.go("report").text
    tables = {one.title: one.table for one in run_document(working.analysed(run)).numbered()}
    assert tables["Risk groups"]["Group"][1] == "Intermediate: 2.5% to under 12%"
    assert tables["Subgroups in figures"]["Subgroup"][0] == "Diabetes: no"
    assert tables["Odds ratios with 95% CIs"]["Variable"][0] == "Age, per 10 years"
    assert len(tables["Centres in figures"]) == 3 + 3
    assert "compared with GRACE (Granger" in again.text
    later = run.study.new_run().name
    assert run.study.state.analyses[later] == run.study.state.analyses[run.id].but(model=None)


def test_a_question_that_cannot_be_answered_is_named_in_place_of_the_papers(visit, finished, monkeypatch):
    working.current_run(finished()).choose(markers=["lvef"], base_variables=["lvef"])
    failed = server.jobs.problems
    monkeypatch.setattr(server.jobs, "submit", lambda *job, **_: failed.update({job: "It has no base."}))
    page = visit().go("report")
    assert "until a choice on Models is changed. It has no base." in page.text
    offered = {one.label for one in page.app.get("download_button")}
    assert offered & {"Model file", "HTML report"} == {"Model file"}


def test_two_runs_are_compared_in_pairs_only_on_the_same_folds(visit, finished):
    study = finished()
    for change, words in (
        ({"blanks": "median"}, "blanks from unknown to median"),
        ({"blanks": "complete-cases"}, "differ in"),
    ):
        study.update(recipe=study.state.recipe.but(preprocessing=change))
        StoredRun(study.new_run()).execute("run")
        text = visit().go("models", models_tab="Other runs and leakage").text
        assert words in text
        assert ("share their patients and folds" in text) == ("From that run" in text) == (words != "differ in")


def test_labels_given_after_a_run_reach_its_pages_without_a_new_run(visit, finished):
    study = finished("classes")
    assert "have no label yet" in str(visit().go("report").app.main)
    study.change_cohort(
        lambda cohort: edited(cohort, EditVariables(changes={"marker": {"label": "Blood marker", "unit": "pmol/L"}}))
    )
    page = visit().go("patient")
    assert page.find("text_input", "Blood marker (pmol/L)")
    assert not page.app.warning


def test_labels_for_the_paper_change_no_direction_and_cannot_repeat():
    cohort = open_cohort(mixed_table().rename(columns={"result": "x", "level": "age"}), "x")
    labelled = relabelled(cohort, {"x": "Death"})
    assert edited(cohort, EditVariables(changes={"x": {"label": "Death"}})).differs_from(cohort)
    assert labelled.state.variables["x"].label == "Death"
    assert not labelled.differs_from(cohort)
    with pytest.raises(InputError, match="both be called"):
        relabelled(cohort, {"marker": cohort.state.variables["age"].label})


def test_a_chart_draws_every_chosen_variable_or_says_how_many():
    variables = {f"v{at}": Variable(name=f"v{at}", label=f"v{at}", kind="continuous") for at in range(60)}
    ranked = dict.fromkeys(variables, 1.0)
    for chosen, drawn, words in (
        (list(ranked)[10:35], 25, "30 others are not drawn"),
        (list(ranked)[:40], 30, "30 of 40"),
    ):
        exhibit = ranking(
            Selected(selection="hybrid", chosen=chosen, ranking=ranked, verdicts={}, seconds=0), variables
        )
        assert (list(exhibit.figure.data[0].marker.color).count(BLUE), words in exhibit.caption) == (drawn, True)


@pytest.mark.parametrize("kind", ["binary", "timed"])
def test_views_worked_out_ahead_are_the_pages_own_and_only_for_the_same_choices(finished, kind):
    run = StoredRun((study := finished(kind)).run_folder(study.run_ids()[0]))

    def analysed():
        return run.analysed(run.summary.assessment.best, run.model, None)

    ratios, explanation = analysed().ratios, analysed().explanation
    run.work_ahead("run")
    kept = run.analysed(run.summary.assessment.best, fitted=None, side=None)  # so it can work nothing out
    assert kept.ratios.rows == ratios.rows
    assert np.allclose(kept.explanation.effects, explanation.effects)
    run.choose(ratios=["age"])
    assert len(analysed().ratios.rows) == 1


def test_a_model_is_read_before_the_first_patient(visit, finished, monkeypatch):
    study, read = finished(), []
    run = StoredRun(study.run_folder(study.state.run))
    run.execute(model_task("blend"))
    run.choose(model="blend")
    monkeypatch.setattr(StoredRun, "model", lambda _, name: read.append(name))
    visit().go("selection")
    until(lambda: read == ["blend"])
