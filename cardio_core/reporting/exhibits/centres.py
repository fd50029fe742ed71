"""Exhibits about whether a model holds in every centre."""

import numpy as np
import pandas as pd

from cardio_core.cohort.summary import p_text, p_words
from cardio_core.reporting.exhibits import Exhibit
from cardio_core.reporting.exhibits.clinical import weighting
from cardio_core.reporting.plots import charts, style
from cardio_core.statistics.centres import MEASURES, Centres
from cardio_core.statistics.intervals import Estimate
from cardio_core.statistics.metrics import Evidence

_FORMS = {"auc": ".3f", "observed_over_expected": ".2f", "slope": ".2f"}
_WORDS = {"auc": "AUC", "observed_over_expected": "observed/expected", "slope": "calibration slope"}
_MOST_DRAWN = 36


def sentences(found: Centres) -> list[str]:
    if not found.pooled:
        enough = " with enough events and follow-up" if len(found.centres) > 2 else ""
        return [f"The {len(found.centres)} centres were not pooled, since that needs three{enough}."]
    said = []
    for key, pooled in found.pooled.items():
        form, values = _FORMS[key], [centre.estimates[key].value for centre in found.centres]
        chance = "more than chance explains" if pooled.p < 0.05 else "which chance could explain"
        said.append(
            f"Across {pooled.count} centres the {_WORDS[key]} ran from {np.nanmin(values):{form}} to "
            f"{np.nanmax(values):{form}}, {chance} (p {p_words(pooled.p)}); pooled, it was "
            f"{pooled.mean.text(form, '95% CI ')}, with a 95% prediction interval for a new centre of "
            f"{pooled.new.low:{form}} to {pooled.new.high:{form}}."
        )
    return said


def exhibits(found: Centres, evidence: Evidence) -> list[Exhibit]:
    lacking, pooled = Estimate(value=np.nan), found.pooled
    summaries = {
        title: {key: getattr(pooled[key], field) if key in pooled else lacking for key in MEASURES}
        for title, field in (("Pooled", "mean"), ("A new centre", "new"))
        if pooled
    }
    rows = [
        (one.name, f"{one.patients:,}", f"{one.events:,}", *(one.estimates[key].text(_FORMS[key]) for key in MEASURES))
        for one in found.centres
    ]
    rows += [(title, "", "", *(own[key].text(_FORMS[key]) for key in MEASURES)) for title, own in summaries.items()]
    if pooled:
        spread = (
            f"{pooled[key].beyond_chance:.0%} ({p_text(pooled[key].p)})" if key in pooled else "–" for key in MEASURES
        )
        rows.append(("I² (p)", "", "", *spread))
    table = pd.DataFrame(rows, columns=[found.label, "Patients", "Events", *MEASURES.values()])
    drawn = sorted(found.centres, key=lambda one: -one.patients)[:_MOST_DRAWN]
    drawn = [one for one in found.centres if one in drawn]
    labels = [*(f"{one.name} ({one.events:,}/{one.patients:,})" for one in drawn), *summaries]
    colours = [[style.BLUE] * len(drawn) + [style.RED] * len(summaries)]
    panels = [
        charts.forest(
            labels,
            {"": [own[key] for own in (*(one.estimates for one in drawn), *summaries.values())]},
            title,
            pooled[key].mean.value if key == "auc" and key in pooled else 0.5 if key == "auc" else 1,
            colours,
            limits={"auc": (0.4, 1.0), "observed_over_expected": (0, 3.0), "slope": (0, 2.5)}[key],
        )
        for key, title in MEASURES.items()
    ]
    caption = "Events and patients are in brackets. A new centre's line is its 95% prediction interval."
    caption += (
        f" The {len(drawn)} largest of {len(found.centres)} are drawn." if len(drawn) < len(found.centres) else ""
    )
    return [
        Exhibit("Performance in each centre", caption, style.side_by_side(panels, share_rows=True)),
        Exhibit(
            "Centres in figures",
            "With 95% CIs. I² is the share of the spread that is beyond chance. A dash means too few events or "
            "too short a follow-up. " + weighting(evidence.predictions.target),
            table=table,
        ),
    ]
