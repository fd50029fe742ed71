"""A manuscript agrees with itself, speaks in labels, and describes what ran."""

import io
import re

import docx
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from cardio_core import (
    Analysis,
    Outcome,
    Recipe,
    RiskModel,
    analyse,
    open_cohort,
    open_example,
    run_recipe,
    validate_model,
)
from cardio_core.cohort.editing import choose_outcome, edited
from cardio_core.cohort.reading import read_frame
from cardio_core.cohort.steps import EditVariables
from cardio_core.cohort.summary import table_one
from cardio_core.reporting.analysed import in_series
from cardio_core.reporting.document import exhibits_of
from cardio_core.reporting.exhibits import clinical
from cardio_core.reporting.exhibits.verdict import verdict
from cardio_core.reporting.manuscript import run_document
from cardio_core.reporting.validation_report import external_document
from cardio_core.reporting.word import word_file
from cardio_core.risk.bedside import assess_patient
from cardio_core.risk.patient import read_patient
from tests.making import TIMED, mixed_cohort, mixed_table, quick, timed_table

ASKED = Analysis(markers=["glucose"], centre="presentation", cut_offs=[0.05, 0.2])
RECIPE = Recipe(models=("compact", "points", "logistic"), validation={"folds": 3})
STUDIES = {
    "yes/no": lambda: analyse(run_recipe(open_example(900), RECIPE), ASKED),
    "timed": lambda: analyse(run_recipe(open_example(900, follow_up=True), RECIPE), ASKED.but(days=365)),
    "complete": lambda: analyse(run_recipe(open_example(2000), quick(preprocessing={"blanks": "complete-cases"}))),
    "classes": lambda: analyse(run_recipe(mixed_cohort(rows=1500, classes=8), quick()), Analysis(subgroups=["flag"])),
}


@pytest.fixture(scope="module", params=STUDIES)
def study(request):
    analysed = STUDIES[request.param]()
    return analysed, run_document(analysed)


def text_of(sections):
    texts = [text for section in sections for text in section.paragraphs]
    for exhibit in exhibits_of(sections):
        texts += [exhibit.title, exhibit.caption, "" if exhibit.table is None else exhibit.as_text().to_csv()]
    return " ".join(texts)


def count(cell):
    return int(str(cell).replace(",", ""))


def test_a_number_shown_twice_is_the_same(study):
    analysed, document = study
    tables = {one.title: one.as_text() for one in document.numbered() if one.table is not None}
    label, abstract = analysed.evidence.labels[analysed.name], document.paper[0].paragraphs[2]
    results = text_of(
        document.paper[document.paper.index(next(one for one in document.paper if one.title == "Results")) :]
    )
    figures = re.findall(r"[-+]?\d[\d,]*(?:\.\d+)?%?", abstract)
    assert len(figures) > 8
    assert [figure for figure in figures if figure.rstrip(",") not in results] == []
    performance = tables["Performance"].set_index("Measure")[label]
    assert performance["AUC"] in abstract.replace("95% CI ", "")
    if "Performance in patients not trained on" in tables:
        row = tables["Performance in patients not trained on"].set_index("Model").loc[label]
        assert f"{row['AUC']} ({row['95% CI']})" == performance["AUC"]
        assert performance["Brier"].startswith(row["Brier"])
        assert count(row["Variables"]) == (tables["The model's predictors"]["Predictor"] != "").sum()
    total = len(analysed.run.data.y)
    assert f"All (n = {total:,})" in tables["Patients by outcome"]
    assert f"{total:,} of the file's" in text_of(document.paper)
    for title in {"Risk groups", "Centres in figures"} & tables.keys():
        assert sum(count(cell) for cell in tables[title]["Patients"] if cell) == total
        assert (
            sum(count(cell) for cell in tables[title]["Events"] if cell)
            == (analysed.evidence.predictions.seen == 1).sum()
        )


def test_each_count_and_percentage_divide_or_the_caption_says_why(study):
    _, document = study
    exhibits, checked = {one.title: one for one in document.numbered()}, 0
    table = exhibits["Patients by outcome"].table
    for _, rows in table.groupby((table["Missing"] != "").cumsum()):
        recorded = count(table.columns[1][9:-1]) - count(rows["Missing"].iloc[0])
        for part, share in re.findall(r"([\d,]+) \(([\d.]+%)\)", " ".join(rows.iloc[:, 1])):
            assert f"{count(part) / recorded:.1%}" == share
            checked += 1
    assert checked > 5
    for total, part, share in re.findall(r"Of ([\d,]+) patients, ([\d,]+) \(([\d.]+%)\)", text_of(document.paper)):
        assert f"{count(part) / count(total):.1%}" == share
    if (groups := exhibits.get("Risk groups")) and "allow for censoring" not in groups.caption:
        for _, patients, events, rate in groups.table.to_numpy():
            assert rate.startswith(f"{count(events) / count(patients):.1%}")


def test_the_text_has_no_column_code_and_no_advice_and_cites_only_what_exists(study):
    analysed, document = study
    text = text_of([*document.paper, *document.supplement])
    assert [name for name in analysed.run.cohort.state.variables if "_" in name and name in text] == []
    assert not re.search(r"\b([Yy]our?|Check|do not use|safer)\b|\?|\bnan\b", text)
    assert set(re.findall(r"(?:Table|Figure) S?\d+", text)) <= set(document.numbered().values())
    if not analysed.run.summary.target.kind.has_event:
        assert not re.search(r"net benefit|Calibration was|\d events", text)


def test_no_word_table_is_too_narrow_for_a_number(study):
    for table in docx.Document(io.BytesIO(word_file(study[1], "Paper", {}))).tables:
        for column in table.columns:
            assert column.width.cm >= 0.4 + 0.15 * max(
                len(word) for cell in column.cells for word in ["", *cell.text.split()]
            )


def test_the_standardised_difference_has_the_sign_of_the_row_that_shows_it():
    table = mixed_table(blanks=0)
    table["sex"] = np.where(np.arange(240) % 10 < 2 + 4 * table["result"], "female", "male")
    for _, row in table_one(open_cohort(table, "result"), ["sex"]).head(1).iterrows():
        without, with_event = (float(cell.split("(")[1][:-2]) for cell in row.iloc[2:4])
        assert np.sign(float(row["Standardised difference"])) == np.sign(with_event - without)


def test_with_several_classes_both_aucs_are_named_and_a_subgroups_line_is_its_classs():
    run = run_recipe(mixed_cohort(rows=600, classes=4), quick())
    held, (first, second, *_) = run.predictions, verdict(run.evidence, run.best)
    assert "above a non-member" in first
    pairwise = roc_auc_score(held.y, held.risks["logistic"], multi_class="ovo")
    assert f"Between two classes, it does so {100 * pairwise:.0f} times" in second
    figure = clinical.subgroup_exhibits(run.evidence, run.best, ["flag"], 3)[0].figure
    assert figure.layout.shapes[0].x0 == pytest.approx(roc_auc_score(held.y == 3, held.risks["logistic"][:, 3]))


def test_ratios_code_a_grade_as_the_model_does():
    run = run_recipe(open_example(900), RECIPE.but(force_in=["killip"]))
    for name, expected in (("logistic", ["per level"]), ("compact", ["II vs I", "III vs I", "IV vs I"])):
        assert [row.contrast for row in analyse(run, Analysis(model=name, ratios=["killip"])).ratios.rows] == expected


def test_weighted_rates_say_so_and_treatments_are_queried():
    cohort = edited(mixed_cohort(), EditVariables(changes={"flag": {"label": "Statin"}}))
    cohort = choose_outcome(cohort, Outcome(column="result", events=["1"], population_rate=0.05))
    document = run_document(analyse(run_recipe(cohort, quick())))
    captions = {one.title: one.caption for one in document.numbered()}
    assert all("population rate of 5.0%" in captions[title] for title in ("Performance", "Risk groups"))
    assert "sounds like a treatment" in text_of(document.cover_note)


def test_a_model_is_not_externally_validated_on_patients_it_was_trained_or_updated_on():
    model, others = run_recipe(mixed_cohort(), quick()).model(), read_frame(mixed_table(seed=1))
    first = validate_model(model, others)
    assert "external validation" in external_document(first, Analysis()).title
    updated = RiskModel.load(first.updated(slope=True).export())
    for external in (validate_model(updated, others), validate_model(model, read_frame(mixed_table()))):
        assert "external" not in external_document(external, Analysis()).title
        assert "had not seen" not in verdict(external.evidence, "risk")[0]
    assert not validate_model(updated, read_frame(mixed_table(seed=2))).warning


def test_with_several_classes_each_exhibit_of_one_names_it_and_calibration_is_reported():
    run = run_recipe(mixed_cohort(rows=600, classes=3), quick())
    document = run_document(analyse(run, Analysis(event=2)))
    exhibits = {one.title: one for one in document.numbered()}
    for title in ("The model's predictors", "Each variable's curve", "Odds ratios with 95% CIs"):
        assert exhibits[title].caption.startswith('For the class "C" against the rest.'), title
    assert 'moved the probability of "C" most' in text_of(document.paper)
    table = exhibits["Calibration of each class"].table
    assert table["Observed"].tolist() == pytest.approx(np.bincount(run.data.y) / 600)
    assert table["Mean predicted"].tolist() == pytest.approx(run.predictions.risks["logistic"].mean(axis=0))
    slopes = sorted(text.split()[0] for text in table["Slope (95% CI)"])
    assert f"slopes ran from {slopes[0]} to {slopes[-1]}" in text_of(document.paper[:1])


def test_labels_with_commas_can_be_told_apart_in_a_list():
    assert in_series(["Age", "Sex", "Pulse"]) == "Age, Sex and Pulse"
    assert in_series(["Anterior MI, QRS", "Age", "BP, ambulance"]) == "Anterior MI, QRS; Age; and BP, ambulance"


def test_the_paper_accounts_for_competing_events_and_for_a_copy_under_another_id():
    table = timed_table().assign(days=lambda own: own["days"] + 0.5)
    table = pd.concat([table, table.dropna()[:1]], ignore_index=True).assign(patient_id=np.arange(301) + 1000)
    document = run_document(analyse(run_recipe(open_cohort(table, TIMED), quick())))
    paper, by_then = text_of(document.paper), table["status"][table["days"] < 100].value_counts()
    assert f"{301 - by_then.sum()} were still at risk, {by_then[2]} had had a competing event" in paper
    assert 'A competing event, "2", ruled' in paper
    assert "301 records of 300 patients" in paper
    assert "counted as one patient's" in paper
    assert "Cause-specific hazard ratios with 95% CIs" in {one.title for one in document.numbered()}


def test_the_abstract_says_how_many_were_scored_and_a_useless_model_says_so():
    noise = open_cohort(mixed_table().assign(result=np.arange(240) % 2), "result")
    analysed = analyse(run_recipe(noise, quick(validation={"scheme": "split"})))
    document = run_document(analysed)
    assert "for the 72 of 240 who were held out" in str(document.paper[0])
    assert all("do not use it" in document.files[name] for name in ("calculator.html", "nomogram.svg"))
    assert "do not use it" in assess_patient(analysed.model, read_patient(analysed.model, {"marker": 10})).unusual[0]
