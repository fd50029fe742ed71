"""What drives a model across patients, and risks for a whole file. `model` is the chosen one, at the chosen time."""

import streamlit as st

from cardio_core.errors import counted
from cardio_core.reporting.exhibits import explanation as exhibits
from cardio_core.reporting.exhibits.model import MOST_CURVES, curve_pictures, curves_caption, equation_tables
from cardio_core.reporting.spreadsheets import csv_file
from cardio_core.risk.batch import score_file
from cardio_core.risk.equation import equations
from cardio_core.risk.explanation import Explanation, explain_cohort
from cardio_core.risk.model import RiskModel
from pages.widgets import working
from pages.widgets.controls import download, variables_named
from pages.widgets.mapping import ask_matches
from pages.widgets.model_choice import Chosen
from pages.widgets.reading import kept, kept_upload
from pages.widgets.showing import remember, show, show_all, side_by_side
from pages.widgets.text import plain

_MOST_ROWS_SHOWN = 2000


def explained(chosen: Chosen, model: RiskModel) -> Explanation:
    return remember(lambda: _explain(chosen, model), chosen.key, model.target.horizon, "cohort")


def _explain(chosen: Chosen, model: RiskModel) -> Explanation:
    if chosen.run is None:
        return explain_cohort(model, model.predictor)
    analysed = working.analysed(chosen.run)
    return analysed.explanation if model.target.horizon == chosen.model.target.horizon else analysed.explained(model)


def show_curves(chosen: Chosen, model: RiskModel, event: int) -> None:
    names = list(model.importance)
    if len(names) > MOST_CURVES:
        options = variables_named(model.inputs.variables[name] for name in names)
        names = st.multiselect("Curves of", default=names[:MOST_CURVES], max_selections=MOST_CURVES, **options)
    if names:
        pictures = remember(
            lambda: curve_pictures(model, names, event), chosen.key, model.target.horizon, event, *names
        )
        with st.grid(4, min_column_width=260):
            for name, picture in zip(names, pictures, strict=True):
                st.image(picture, width="stretch", alt=f"Risk by {model.inputs.variables[name].label}")
        st.caption(plain(curves_caption(model, len(names), event)))
    if equations(model) and (fold := st.expander("The full equation", key="equation", on_change="rerun")).open:
        with fold:
            show_all(equation_tables(model))


def show_cohort(chosen: Chosen, model: RiskModel, event: int) -> None:
    with st.spinner("Explaining a sample of patients…"):
        explanation = explained(chosen, model)
    bar, beeswarm = exhibits.shap_summary(
        explanation, event, "patients of the cohort" if chosen.run else "made-up patients"
    )
    side_by_side([exhibits.gains(model.gains, model.inputs.variables) if model.gains else None, bar])
    show(beeswarm)
    variables = [one for at in explanation.by_size(event) if (one := explanation.variables[at])]
    name = st.selectbox("Dependence on", width=400, **variables_named(variables))
    show(exhibits.dependence(explanation, model.inputs.variables[name], event))


def score_a_file(chosen: Chosen, model: RiskModel) -> None:
    upload = kept_upload("Patients to score", "batch file")
    if not upload or not (matched := ask_matches(model, model.fields, upload, f"batch {chosen.key}")):
        return
    file, matches, key = matched
    batch = kept("batch", f"{key} {model.target.horizon}", lambda: score_file(model, model.predictor, file, matches))
    table = batch.table()
    if batch.remarks:
        st.info("\n".join(f"- {plain(remark)}" for remark in batch.remarks))
    name = f"risks-by-{model.target.horizon:g}-days.csv" if model.target.horizon else "risks.csv"
    with st.container(horizontal=True):
        download(f"Download {counted(len(table), 'risk')}", lambda: csv_file(table), name, type="primary")
        download("The whole file, with risks", lambda: csv_file(batch.whole_file()), f"patients-with-{name}")
    percentages = {name: st.column_config.NumberColumn(format="percent") for name in table if name.startswith("risk")}
    identifiers = list(table)[table.shape[1] - batch.identifiers.shape[1] :]
    st.dataframe(
        table.head(_MOST_ROWS_SHOWN),
        hide_index=True,
        column_order=list(dict.fromkeys(["row", *identifiers, *table])),
        column_config=percentages,
        placeholder="",
        alt="Each row's risk",
    )
    if len(table) > _MOST_ROWS_SHOWN:
        st.caption(f"The first {_MOST_ROWS_SHOWN:,} rows are shown; the downloads have all {len(table):,}.")
