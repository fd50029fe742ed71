"""The Start, Data and Recipe pages."""

import re

import pytest

from cardio_core import Outcome, open_cohort
from cardio_core.cohort.editing import edited
from cardio_core.cohort.steps import STEP_LIST, EditVariables, KeepEligible
from cardio_core.study.access import owner_store
from cardio_core.study.study import Study
from cardio_core.validation.plan import likely_split
from pages.widgets.text import plain
from tests.making import TIMED, mixed_cohort, mixed_table, quick, timed_table

CSV = mixed_table().assign(aspirin=["yes", "no", "no"] * 80, record_id=range(1, 241)).to_csv(index=False).encode()


def only_study():
    (card,) = owner_store().cards()
    return Study(owner_store().path(card.id))


@pytest.fixture
def uploaded(visit):
    return visit().go("data").upload("table", "cohort.csv", CSV).set("selectbox", "Outcome", "result")


@pytest.mark.parametrize("page", ["recipe", "selection", "models", "patient", "validate", "report"])
def test_an_empty_page_says_what_to_do_first(visit, page):
    assert "first" in visit().go(page).app.info[0].value


def test_the_worked_example_is_one_click(visit, monkeypatch):
    monkeypatch.setattr(
        Study,
        "new_run",
        lambda study, start=Study.new_run: (study.update(recipe=quick(selectors=("hybrid",))), start(study))[1],
    )
    page = visit().go("start").press("worked example")
    assert page.app.title[0].value == "Selection"
    assert "Simulated" in page.text
    assert page.figures == 4


def test_a_public_cohort_is_one_click(visit, cohorts):
    assert "271 of 1,700 patients" in visit().go("start").press("UCI").text


def test_studies_are_renamed_copied_and_deleted(visit):
    Study.create(owner_store(), mixed_cohort())
    page = visit().go("start").set("text_input", "Name", "*Ward* 7").press("Duplicate")
    assert r"\*Ward\* 7 (copy)" in page.text
    page.set("checkbox", "for good", True).press("Delete")
    assert [card.name for card in owner_store().cards()] == ["*Ward* 7"]


def test_an_upload_becomes_a_study_that_a_new_tab_sees(uploaded, visit):
    assert "240 patients" in visit().go("data").text
    assert only_study().cohort().state.variables["record_id"].role == "id"


def test_a_bad_file_is_explained_and_nothing_is_lost(visit):
    visit().go("data").upload("table", "scan.csv", b"%PDF-1.4", error="PDF")
    assert not owner_store().cards()


def test_the_sheet_is_asked_for_and_can_be_changed(visit, as_saved):
    page = visit().go("data").upload("table", "trial.xlsx", (as_saved / "tb_trial.xlsx").read_bytes())
    other = next(one for one in page.find("selectbox", "Several sheets").options if one != "A participants")
    assert "107 rows" in page.set("selectbox", "Several sheets", "A participants").text
    owner_store().touch(only_study().id, "My trial")
    page.set("selectbox", "Sheet", other).press("Read again")
    assert owner_store().cards()[0].name == "My trial"
    assert only_study().state.options.sheet == other


def test_the_encoding_is_asked_for_with_the_header_as_each_would_read_it(visit):
    content = mixed_table().rename(columns={"level": "ciśnienie"}).to_csv(index=False).encode("cp1250")
    page = visit().go("data").upload("table", "a.csv", content)
    assert any("ciśnienie" in option for option in page.find("selectbox", "encoding is not").options)
    page.set("selectbox", "encoding is not", "cp1250")
    assert "ciśnienie" in only_study().cohort().cells


def test_what_was_done_unasked_is_reversed_and_that_is_undone(uploaded):
    uploaded.go("data", data_tab="Checks").press("It is no ID")
    assert only_study().cohort().state.variables["record_id"].role == "predictor"
    uploaded.press("Undo")
    assert only_study().cohort().state.variables["record_id"].role == "id"


def test_a_serious_question_comes_first_and_run_points_to_it(visit):
    table = mixed_table().assign(smoked=[0, 0, *range(20, 48)] * 8).rename(columns={"result": "survived"})
    page = visit().go("data").upload("table", "a.csv", table.to_csv(index=False).encode())
    assert "Which value" in page.set("selectbox", "Outcome", "survived").text
    assert "is the event first" in page.go("recipe").text
    assert 'The event is "survived" = "0"' in page.go("data").press("no (").text
    assert '1 serious question is open, about "smoked"' in page.go("recipe").text
    assert '16 patients have 0 for "smoked"' in page.go("data").text
    page.press("Not recorded")
    assert only_study().cohort().state.variables["smoked"].missing_codes == ("0",)
    assert "serious question" not in page.go("recipe").text


def test_many_questions_of_a_kind_are_answered_together(visit):
    table = mixed_table(blanks=0)
    grades = {f"grade {at}": table["level"].shift(at).round() % 3 / 2 for at in range(5)}
    page = visit().go("data", data_tab="Checks").upload("table", "a.csv", table.assign(**grades).to_csv().encode())
    page.press("Not recorded (all 5)")
    assert all(only_study().cohort().state.variables[name].missing_codes == ("0.5",) for name in grades)


def test_a_likely_follow_up_is_asked_about_in_plain_view(visit):
    Study.create(owner_store(), open_cohort(timed_table(), "status", ["1"]))
    page = visit().go("data")
    assert '"days" looks like a follow-up time' in page.text
    page.set("number_input", "Risk by", 900.0).press("Use the follow-up", error="Choose a horizon of up to")
    page.set("number_input", "Risk by", 100.0).set("multiselect", "Competing", ["2"]).press("Use the follow-up")
    assert only_study().cohort().state.outcome == TIMED.but(time_unit="days")
    assert "looks like a follow-up time" not in page.text
    assert (
        "Log-rank"
        in page.go("data", data_tab="Explore")
        .set("segmented_control", "View", "Over time")
        .set("selectbox", "By", "flag")
        .text
    )


def test_follow_up_and_a_rate_can_be_cleared(uploaded):
    uploaded.set("selectbox", "Follow-up time", "level").set("number_input", "Risk by", 50.0).press("Use the follow-up")
    uploaded.set("number_input", "Population rate", 5.0)
    assert only_study().cohort().state.outcome.days == 50
    assert not uploaded.find("number_input", "Population rate").proto.HasField("default")
    uploaded.press("Ignore time").set("number_input", "Population rate", None)
    assert only_study().cohort().state.outcome == Outcome(column="result", events=("1",))


def test_naming_the_outcome_is_saved_at_once_and_keeps_a_half_entered_follow_up(uploaded):
    uploaded.set("selectbox", "Follow-up time", "level").set("number_input", "Risk by", 50.0)
    uploaded.set("text_input", "Name", " Death ")
    assert only_study().cohort().state.outcome == Outcome(column="result", events=("1",), label="Death")
    assert "Death within 50 days" in uploaded.press("Use the follow-up").text
    assert uploaded.go("recipe").go("data").find("text_input", "Name").value == "Death"


def test_a_study_that_was_stored_broken_can_be_mended(visit):
    cohort = mixed_cohort().then(EditVariables(changes={"result": {"missing_codes": ["1"]}}))
    Study.create(owner_store(), cohort)
    page = visit()
    page.state = {}
    page.app.switch_page("pages/data.py")
    page.run(error="no value").app.button[-1].click()
    assert "240 patients" in page.run().text


def test_a_step_is_added_refused_or_undone(uploaded):
    page = uploaded.go("data", data_tab="Define the cohort").set("selectbox", "Add a step", "Keep eligible patients")
    page.set("selectbox", "Variable", "marker").set("number_input", "At least", 99.0).press(
        "Add this step", error="No patient would be left"
    )
    page.set("number_input", "At least", 10.0).press("Add this step")
    assert only_study().cohort().analysed.sum() == (mixed_table()["marker"] >= 10).sum()
    page.app.button(key=f"undo 1 {only_study().cohort().fingerprint}").click()
    assert "240 patients" in page.run().text


def test_an_edit_that_arrives_with_its_click_is_used(uploaded):
    def hurried(page, kind, label, value, button):
        page.find(kind, label).set_value(value)
        return page.press(button)

    uploaded.set("selectbox", "Follow-up time", "level").set("number_input", "Risk by", 50.0)
    uploaded.find("text_input", "Name").set_value("Death")
    assert "Death within 45 days" in hurried(uploaded, "number_input", "Risk by", 45.0, "Use the follow-up").text
    page = uploaded.go("data", data_tab="Define the cohort").set("selectbox", "Add a step", "Keep eligible patients")
    page.set("selectbox", "Variable", "marker").set("number_input", "At least", 9.0)
    hurried(page, "number_input", "At most", 11.0, "Add this step")
    assert only_study().cohort().own_steps[-1] == KeepEligible(column="marker", low=9, high=11)
    page.press("Ignore time").go("recipe", expert=True).set("selectbox", "Variable to cap", "marker")
    page.set("number_input", "Lower limit", 9.5).set("number_input", "Upper limit", 10.0)
    hurried(page, "number_input", "Upper limit", 10.5, "Cap it")
    assert only_study().state.recipe.preprocessing.limits == {"marker": (9.5, 10.5)}


def test_a_step_is_not_added_to_a_cohort_that_another_tab_changed(uploaded):
    page = uploaded.go("data", data_tab="Define the cohort").set(
        "selectbox", "Add a step", "Drop rows with many blanks"
    )
    only_study().change_cohort(lambda now: edited(now, KeepEligible(column="marker", low=9)))
    steps = only_study().cohort().steps
    page.press("Add this step", error="changed in another tab")
    assert only_study().cohort().steps == steps


def test_every_kind_of_step_has_a_form(uploaded):
    page = uploaded.go("data", data_tab="Define the cohort")
    for kind in page.find("selectbox", "Add a step").options:
        assert page.set("selectbox", "Add a step", kind).find("button", "Add this step")


def test_a_dictionary_is_applied(uploaded):
    uploaded.go("data", data_tab="Variables").upload(
        "dictionary", "d.csv", b"column,label,role\nmarker,Troponin,\nnoise,,excluded\n"
    )
    variables = only_study().cohort().state.variables
    assert (variables["marker"].label, variables["noise"].role) == ("Troponin", "excluded")
    assert 'changed the label of "marker"' in uploaded.text


@pytest.mark.parametrize(("view", "figures"), [("Table 1", 1), ("One variable", 2), ("Correlations", 1), ("Blanks", 1)])
def test_exploring(uploaded, view, figures):
    assert uploaded.go("data", data_tab="Explore", view=view).figures == figures


def test_a_run_waits_for_the_timing_to_be_confirmed(uploaded):
    page = uploaded.go("recipe").set("multiselect", "Models", ["logistic"]).set("selectbox", "Selector", "none")
    assert page.find("button", "Run").disabled
    assert "Riley" in page.text
    assert page.find("multiselect", "treatments").value == ["aspirin"]
    page.press("Leave these out").set("checkbox", "All 6 predictors", True).press("Run")
    assert "ranks a patient" in page.text


def test_clearing_all_models_is_no_error_and_holds_the_run_back(uploaded):
    page = uploaded.go("recipe").set("multiselect", "Models", [])
    assert (page.find("multiselect", "Models").value, "at least one model" in page.text) == ([], True)
    assert "1 model to compare" in page.set("multiselect", "Models", ["logistic"]).text


def test_a_preset_keeps_the_users_variables_and_a_listed_one_cannot_be_excluded(uploaded):
    page = uploaded.go("recipe").set("multiselect", "Always include", ["marker"]).set("multiselect", "Never", ["noise"])
    page.set("selectbox", "Preset", "all-variables")
    assert (only_study().state.recipe.force_in, only_study().state.recipe.force_out) == (("marker",), ("noise",))
    page.set("selectbox", "Selector", "list").set("multiselect", "Variables", ["noise"], error="never to include")


def test_saved_steps_are_opened_on_the_data_page(uploaded):
    saved = STEP_LIST.dump_json(edited(only_study().cohort(), KeepEligible(column="marker", low=10)).steps)
    page = uploaded.go("data", data_tab="Define the cohort").upload(
        "saved steps", "steps.json", b"{", error="not a file"
    )
    page.upload("saved steps", "steps.json", saved)
    assert only_study().cohort().analysed.sum() == (mixed_table()["marker"] >= 10).sum()


def test_fujian_is_spoken_of_in_labels_with_what_its_dictionary_changed(visit, cohorts):
    page = visit().go("start").press("Fujian")
    assert "as not recorded. Most are of" in page.go("data", data_tab="Checks").text
    for tab in ("Checks", "Define the cohort"):
        assert not re.search(r"[\u4e00-\u9fff]", page.go("data", data_tab=tab).text.replace('"是" (died)', "")), tab


def test_rows_show_the_labels_of_spss_codes(visit, as_saved):
    cohort = open_cohort(next(path for path in sorted(as_saved.glob("*.sav"))))
    Study.create(owner_store(), cohort)
    coded = next(
        one for one in cohort.state.variables.values() if any(level.label != level.value for level in one.levels)
    )
    shown = visit().go("data").app.dataframe[0].value[coded.name]
    assert set(shown) & {level.label for level in coded.levels if level.label != level.value}


@pytest.mark.parametrize(
    ("file", "outcome", "scheme", "column"),
    [("whas500.csv", "fstat", "time", "admitdate"), ("gusto.csv", "day30", "column", "regl")],
)
def test_validation_by_site_or_time_starts_on_a_sensible_column(cohorts, file, outcome, scheme, column):
    assert likely_split(open_cohort(cohorts / file, Outcome(column=outcome, events=["1"])), scheme) == column


def test_every_preset_and_its_expert_settings_show(uploaded):
    page = uploaded.go("recipe", expert=True)
    for preset in ("hybrid-paper", "multiclass-paper", "filters-paper", "default"):
        assert page.set("selectbox", "Preset", preset).find("selectbox", "Preset").value == preset
    page.set("number_input", "Inner folds", 4).set("selectbox", "Validation", "column", error="belong to no fold")
    assert only_study().state.recipe.settings == {"hybrid": {"folds": 4}}
    assert only_study().state.recipe.validation.column == "colour"


@pytest.mark.parametrize(
    "text", ["![x](http://a)", "**b**", "$x$", ":red[x]", "<b>", "1. a", ":material/home:", "www.example.org"]
)
def test_markdown_is_defused(text):
    assert plain(text) != text
    assert plain(text).replace("\\", "").replace("\u2060", "") == text


def test_with_several_classes_the_recipe_shows_only_the_models_that_run(visit):
    Study.create(owner_store(), mixed_cohort(classes=3))
    page = visit().go("recipe")
    assert len(page.find("multiselect", "Models").value) == 5
    assert "5 models to compare" in page.text
    assert "Compact model" not in page.find("multiselect", "Models").options


def test_choices_that_do_less_than_they_seem_say_so(visit):
    recipe = quick(models=("compact", "logistic"), selectors=("mrmr",), samplers=("smote",))
    Study.create(owner_store(), mixed_cohort(), recipe=recipe)
    text = visit().go("recipe").text
    assert "will keep all 6" in text
    assert "never sampled" in text
