"""A hurried user: two tabs, reloads, Back, double clicks, and changes of mind."""

import re

import pytest
from playwright.sync_api import expect

from benchmarks.driving import choose, download, enter, go, open_page, press, see, serving, settle, until
from cardio_core import open_cohort, open_example
from cardio_core.cohort.editing import edited
from cardio_core.cohort.steps import KeepEligible
from cardio_core.study.runs import StoredRun
from cardio_core.study.store import Store
from cardio_core.study.study import Study, timing_of
from tests.making import mixed_cohort, mixed_table, quick

PLOT_WIDTHS = "[...document.querySelectorAll('[role=tabpanel] .js-plotly-plot')].map(plot => plot._fullLayout?._size.w)"


@pytest.fixture(scope="module")
def served(tmp_path_factory, cohorts):
    home = tmp_path_factory.mktemp("place") / "home"
    with serving(home) as server:
        yield server, Store(home / "studies")
    assert not re.search("Traceback|Error", server.log.read_text(encoding="utf-8"))


@pytest.fixture
def open_study(browser, served):
    def opened(cohort, path, runs=0, **state):
        study = Study.create(served[1], cohort, **{"recipe": quick(), "confirmed": timing_of(cohort)} | state)
        for _ in range(runs):
            StoredRun(study.new_run()).execute("run")
        page = open_page(browser, f"{served[0].url}/{path}")
        page.wait_for_url(re.compile(study.id))
        settle(page)
        return study, page

    return opened


def tab(page, name):
    page.get_by_role("tab", name=name).click()
    settle(page)


def test_each_tab_keeps_its_study_through_a_reload_and_back(open_study):
    first, page = open_study(mixed_cohort(), "data", name="Ward A")
    second, _ = open_study(mixed_cohort(seed=1), "data", name="Ward B")
    tab(page, "Explore")
    page.reload()
    see(page, "Ward A ·")
    expect(page.get_by_role("tab", name="Explore")).to_have_attribute("aria-selected", "true")
    choose(page, "Predict from", "day 1")
    until(lambda: first.cohort().state.moment == "day 1")
    assert second.cohort().state.moment == "admission"
    page.get_by_role("link", name="Start").click()
    page.locator(f".st-key-open-{second.id} button").click()
    page.wait_for_url(re.compile(f"data.study={second.id}"))
    for heading in ("Cardio Workbench", "Data"):
        settle(page)
        page.go_back()
        expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()
    see(page, "Ward A ·")


def test_a_model_file_stays_in_its_tab_and_gives_way_to_a_chosen_model(open_study, model, tmp_path):
    model.save(tmp_path / "other.cardio")
    _, page = open_study(mixed_cohort(), "patient", runs=1)
    beside = page.context.new_page()
    beside.goto(page.url)
    press(page, "Open a model file")
    page.locator("input[type=file]").set_input_files(tmp_path / "other.cardio")
    see(page, "Blend, developed on")
    for one, shown in ((page, "Blend"), (beside, "Logistic regression")):
        one.reload()
        see(one, f"{shown}, developed on")
    go(page, "Models")
    choose(page, "Model to use", "Ridge")
    press(page, "Score a patient")
    see(page, "Ridge on all variables, developed on")
    beside.reload()
    see(beside, "Logistic regression, developed on")


def test_finished_runs_stay_in_reach_and_keep_their_numbers(open_study):
    study, page = open_study(mixed_cohort(), "recipe", runs=2)
    study.update(recipe=quick(selectors=("hybrid",), validation={"scheme": "leave-one-out"}))
    page.reload()
    page.get_by_role("button", name=re.compile(r"Run$")).dblclick()
    press(page, "Cancel")
    see(page, "It was cancelled")
    settle(page)
    choose(page, "Run", "Run 1")
    go(page, "Models")
    see(page, "In patients it had not seen")
    press(page, "This run")
    press(page, "Delete it for good")
    press(page, "Discard this run")
    assert len(study.run_ids()) == 2
    page.locator("[class*=st-key-discard] button").click()
    see(page, re.compile(r"Run 2 \("))


def test_a_file_to_score_and_its_matching_survive_other_pages(open_study, tmp_path):
    mixed_table(seed=3).rename(columns={"marker": "zz"}).to_csv(tmp_path / "new.csv", index=False)
    _, page = open_study(mixed_cohort(), "patient", runs=1)
    tab(page, "Score a file")
    page.locator("[class*=st-key-batch] input[type=file]").set_input_files(tmp_path / "new.csv")
    choose(page, "marker", "zz")
    tab(page, "One patient")
    tab(page, "Score a file")
    go(page, "Models")
    go(page, "Patient")
    assert len(download(page, "Download 240 risks", tmp_path / "risks.csv").read_bytes().splitlines()) == 241


def test_labels_are_typed_one_after_another_far_down_the_table(open_study):
    table = mixed_table(blanks=0)
    table = table.assign(**{f"v{at}": table["level"].sample(frac=1, random_state=at).to_numpy() for at in range(40)})
    study, page = open_study(open_cohort(table, "result"), "data")
    tab(page, "Variables")
    grid = page.locator("[data-testid=stDataFrame] .dvn-scroller")
    grid.scroll_into_view_if_needed()
    grid.evaluate("grid => grid.scrollTop = 35 * 20")
    page.wait_for_timeout(300)
    grid.click(position={"x": 180, "y": 35 + 17})
    for row, label in enumerate(("First", "Second", "Third"), 20):
        page.wait_for_function("cell => document.activeElement.id == cell", arg=f"glide-cell-1-{row}", timeout=20000)
        page.keyboard.press("Enter")
        page.locator(".gdg-input").fill(label)
        page.keyboard.press("Enter")
    until(lambda: any(one.label == "Third" for one in study.cohort().state.variables.values()))
    settle(page)
    assert [one.label for one in study.cohort().state.variables.values()][20:23] == ["First", "Second", "Third"]
    assert grid.evaluate("grid => grid.scrollTop") == 35 * 20


def test_a_double_click_acts_once_and_an_undo_is_redone(open_study, served):
    steps = KeepEligible(column="marker", low=8), KeepEligible(column="level", low=40)
    study, page = open_study(edited(mixed_cohort(), *steps), "data")
    tab(page, "Define the cohort")
    page.get_by_role("button", name="Undo").nth(1).dblclick(delay=150)
    see(page, "Undone: Kept")
    assert study.cohort().own_steps[1:] == [steps[1]]
    press(page, "Redo")
    expect(page.get_by_role("button", name="Undo")).to_have_count(3)
    settle(page)
    choose(page, "Add a step", "Drop rows with many")
    page.get_by_role("button", name="Add this step").dblclick(delay=150)
    expect(page.get_by_role("button", name="Undo")).to_have_count(4)
    page.get_by_role("link", name="Start").click()
    see(page, "See it work")
    settle(page)
    (button := page.get_by_role("button", name="Fujian")).hover()
    box = button.bounding_box()
    for _ in range(2):  # each counts as a first click
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    see(page, "2,702 rows and 89 columns")
    assert sum("Fujian" in card.name for card in served[1].cards()) == 1


def test_a_download_clicked_straight_after_typing_has_what_was_typed(open_study, tmp_path):
    _, page = open_study(mixed_cohort(), "patient", runs=1)
    enter(page, "marker", 10.25)
    page.get_by_role("button", name="Printable summary").wait_for()
    settle(page)
    page.get_by_role("textbox", name="marker").fill("11.75")
    summary = download(page, "Printable summary", tmp_path / "summary.html").read_text(encoding="utf-8")
    assert ("11.75" in summary, "10.25" in summary) == (True, False)


def test_a_study_moves_to_another_machine_as_one_file(open_study, browser, tmp_path):
    _, page = open_study(mixed_cohort(), "report", runs=1, name="To send")
    file = download(page, "The whole study", tmp_path / "study.zip")
    with serving(tmp_path / "colleague") as other:
        theirs = open_page(browser, other.url)
        press(theirs, "Open a study")
        theirs.locator("input[type=file]").set_input_files(file)
        see(theirs, "To send ·")
        go(theirs, "Models")
        see(theirs, "In patients it had not seen")


def test_on_a_phone_the_plots_have_room_and_nothing_runs_off_the_side(open_study):
    _, page = open_study(open_example(600), "patient", runs=1)
    page.set_viewport_size({"width": 390, "height": 800})
    press(page, "High risk")
    for name in ("One patient", "What drives the model"):
        tab(page, name)
        page.wait_for_function(f"{PLOT_WIDTHS}.length && {PLOT_WIDTHS}.every(width => width > 150)")
        assert page.evaluate("document.querySelector('[data-testid=stMain]').scrollWidth") <= 390


def test_a_scores_input_keeps_its_unit(open_study):
    _, page = open_study(mixed_cohort(), "patient", runs=1)
    page.get_by_text("Complete GRACE or TIMI").click()
    choose(page, "Score", "TIMI for STEMI")
    choose(page, "Unit of Weight", "lb")
    choose(page, "Score", "GRACE")
    choose(page, "Score", "TIMI for STEMI")
    expect(page.get_by_role("combobox", name="Unit of Weight")).to_have_value("lb", timeout=20000)
