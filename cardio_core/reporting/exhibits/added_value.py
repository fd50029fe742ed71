"""Exhibits about what markers add, and about any other paired change of model."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cardio_core.cohort.summary import p_text, p_words
from cardio_core.cohort.variable import Variable
from cardio_core.reporting.exhibits import Exhibit
from cardio_core.reporting.plots import charts
from cardio_core.statistics.changes import Change, Changes
from cardio_core.statistics.markers import MarkerTests
from cardio_core.statistics.predictions import Predictions
from cardio_core.statistics.usefulness import group_spans


def sentence(markers: str, base: str, tests: MarkerTests, changes: Changes) -> str:
    auc, test = changes.auc.difference, f"{tests.name}, p {p_words(tests.p)}"
    gain = f"the AUC in held-out patients changed by {auc.text('+z.3f', '95% CI ')}"
    if not tests.p < 0.05:
        return f"There was no clear evidence that {markers} added to {base} ({test}), and {gain}."
    if auc.low > 0:
        return f"{markers} added information to {base} ({test}), and {gain}."
    return f"{markers} added information to {base} ({test}), but no clear gain in ranking was seen: {gain}."


def changes_table(changes: Changes, title: str, before: str, after: str, caption: str = "") -> Exhibit:
    def row(measure: str, change: Change, form: str, scale: int = 1) -> tuple[str, ...]:
        difference = change.difference.but(**{key: scale * value for key, value in change.difference})
        return (
            measure,
            format(scale * change.before, form),
            format(scale * change.after, form),
            difference.text(f"+{form}"),
        )

    rows = [row("AUC", changes.auc, "z.3f"), *([row("Brier score", changes.brier, "z.4f")] if changes.brier else [])]
    rows += [
        row(f"Net benefit per 1,000 at {100 * cut:.6g}%", change, "z.1f", 1000)
        for cut, change in changes.net_benefit.items()
    ]
    table = pd.DataFrame(rows, columns=["Measure", before, after, "Change (95% CI)"])
    return Exhibit(
        title, f"In the same {changes.patients:,} held-out patients and folds. {caption}".strip(), table=table
    )


def reclassification(changes: Changes, held: Predictions) -> Exhibit:
    assert changes.moves is not None
    spans, counts = group_spans(list(changes.net_benefit)), changes.moves.round().astype(int)
    rows = [
        (outcome * (not at), span, *own)
        for outcome, moves in (("Event", counts[1]), ("No event", counts[0]))
        for at, (span, own) in enumerate(zip(spans, moves.tolist(), strict=True))
    ]
    headings = [f"With: {span}" for span in spans]
    sentences = [
        f"Of {moves.sum():,} {whose} the event, {np.triu(moves, 1).sum():,} moved up and "
        f"{np.tril(moves, -1).sum():,} down."
        for whose, moves in (("with", counts[1]), ("without", counts[0]))
    ]
    sentences += ["Counts are estimates that allow for censoring."] if held.target.horizon else []
    sentences += ["Each patient counts the first time they were held out."] if held.repeats > 1 else []
    table = pd.DataFrame(rows, columns=["Outcome", "Risk without the markers", *headings])
    return Exhibit("Reclassification", " ".join(sentences), table=table, formats=dict.fromkeys(headings, ","))


def marker_exhibits(tests: MarkerTests, variables: Mapping[str, Variable], measure: str, base: str) -> list[Exhibit]:
    rows = [
        (variables[one.name].label, contrast, ratio.text(".2f"), p_text(one.p_non_linear))
        for one in tests.markers
        for contrast, ratio in one.ratios.items()
    ]
    table = pd.DataFrame(
        rows, columns=["Marker", "Contrast", f"Adjusted {measure.lower()} (95% CI)", "p for non-linearity"]
    )
    caption = (
        f"Adjusted for {base}{', and for each other' if len(tests.markers) > 1 else ''}. By the {tests.name}, "
        f"χ² = {tests.statistic:.1f} on {tests.degrees} df, p {p_words(tests.p)}."
    )
    exhibits = [Exhibit(f"Adjusted {measure.lower()}s of the markers", caption, table=table)]
    for one in (one for one in tests.markers if one.curve):
        variable = variables[one.name]
        figure = charts.ratio_curve(one.values, one.curve, variable.title, measure)
        caption = f"Against the median, with its 95% band, adjusted for {base}."
        exhibits.append(Exhibit(f"{measure} by {variable.label}", caption, figure))
    return exhibits
