"""What drives a model across patients, and risks for a whole file."""

import streamlit as st

from cardio_core.evaluation.plan import checked_dataset
from cardio_core.exhibits import explanation as exhibits
from cardio_core.report.spreadsheets import csv_file
from cardio_core.risk.batch import score_table
from cardio_core.risk.explanation import Explanation, explain_cohort
from pages.widgets.controls import variables_named
from pages.widgets.mapping import ask_mapping
from pages.widgets.model_choice import Chosen
from pages.widgets.reading import FORMATS, read_upload
from pages.widgets.showing import download, remember, show, side_by_side
from pages.widgets.text import plain


def explained(chosen: Chosen) -> Explanation:
    return remember(lambda: _explain(chosen), chosen.key, "cohort")


def _explain(chosen: Chosen) -> Explanation:
    if chosen.run is None:
        return explain_cohort(chosen.model)
    data = checked_dataset(chosen.run.run().cohort, chosen.model.recipe)
    return explain_cohort(
        chosen.model, data.X[:, [data.inputs.names.index(name) for name in chosen.model.inputs.names]]
    )


def show_cohort(chosen: Chosen, event: int) -> None:
    model = chosen.model
    with st.spinner("Explaining a sample of patients…"):
        explanation = explained(chosen)
    bar, beeswarm = exhibits.shap_summary(
        explanation, event, "patients of the cohort" if chosen.run else "made-up patients"
    )
    side_by_side([exhibits.gains(model.gains, model.inputs.variables) if model.gains else None, bar])
    show(beeswarm)
    variables = [one for at in explanation.by_size(event) if (one := explanation.variables[at])]
    name = st.selectbox("Dependence on", width=400, **variables_named(variables))
    show(exhibits.dependence(explanation, model.inputs.variables[name], event))
    show(exhibits.equation_table(model))


def score_file(chosen: Chosen) -> None:
    upload = st.file_uploader(f"Patients to score: {FORMATS}. The file is not stored.", key="batch file")
    if not upload or not (reading := read_upload(upload)):
        return
    if (mapping := ask_mapping(chosen.model, reading[0], chosen.model.fields, f"batch {upload.file_id}")) is None:
        return
    batch = score_table(chosen.model, reading[0], mapping)
    table = batch.table()
    for remark in batch.remarks:
        st.warning(plain(remark))
    download(
        f"Download {len(table):,} risks",
        lambda: csv_file(table),
        "risks.csv",
        type="primary",
    )
    percentages = {name: st.column_config.NumberColumn(format="percent") for name in table if name.startswith("risk")}
    st.dataframe(table.head(2000), hide_index=True, column_config=percentages, alt="Each row's risk")
