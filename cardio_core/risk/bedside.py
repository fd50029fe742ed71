"""All that is said about one patient's risk."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from cardio_core.cohort.encoding import encode
from cardio_core.cohort.spelling import as_text
from cardio_core.preprocessing.marginals import rounded
from cardio_core.records import Array
from cardio_core.risk.model import RiskModel
from cardio_core.risk.patient import Entered, outside_training
from cardio_core.statistics.regression import log_odds
from cardio_core.statistics.usefulness import Group, group_limits, group_names

_COMPLETIONS = 200
_MOST_FIELDS_WEIGHED = 12


@dataclass(frozen=True)
class Answer:
    """`open_range` holds 90% of the risks that the unknown fields allow.

    If the `similar` patients' rate is weighted, `allowing_for` says for what. `witnesses` says who they were.
    """

    outcome: str
    risk: float
    average: float
    group: str
    similar: Group | None
    allowing_for: str
    interval: tuple[float, float] | None
    open_range: tuple[float, float] | None
    worth_filling: str
    unusual: list[str]
    measure: str = "risk"
    interval_name: str = ""
    witnesses: str = "held-out patients"

    @property
    def is_risk(self) -> bool:
        return self.measure == "risk"

    def context(self) -> list[str]:
        similar, sentences = self.similar, [f"The cohort's average is {percent(self.average)}."]
        if self.interval:
            low, high = map(percent, self.interval)
            sentences.append(f"For patients like this, the {self.interval_name} is {low} to {high}.")
            if (at_end := np.isclose(self.interval, self.risk, atol=0)).sum() == 1:
                way = "higher" if at_end[0] else "lower"
                sentences.append(f"The smoother model behind that puts this patient {way}, so the figure is rough.")
        if similar and not np.isnan(similar.observed.value):
            span = f"under {100 * similar.high:g}%" if not similar.low else f"of {100 * similar.low:g}% "
            span += "" if not similar.low else "or more" if similar.high == 1 else f"to {100 * similar.high:g}%"
            had = f"{similar.events:,} {'had the event' if self.is_risk else 'were in this class'}"
            if self.allowing_for:
                had = f"{percent(similar.observed.value)} had the event, allowing for {self.allowing_for}"
            sentences.append(f"Of {similar.patients:,} {self.witnesses} with a {self.measure} {span}, {had}.")
        if self.open_range:
            low, high = map(percent, self.open_range)
            sentences.append(
                f"The unknown fields leave it open from {low} to {high}; {self.worth_filling} would narrow that most."
            )
        return sentences


def percent(risk: float) -> str:
    return "under 0.1%" if risk < 0.0005 else "over 99.9%" if risk >= 0.9995 else f"{risk:.1%}"


def in_hundred(risk: float) -> str:
    return (
        "fewer than 1 in 100"
        if risk < 0.005
        else "more than 99 in 100"
        if risk >= 0.995
        else f"about {100 * risk:.0f} in 100"
    )


def assess_patient(model: RiskModel, entered: Entered, event: int = 1) -> Answer:
    patient, _, encoded, X, nearest = entered
    risk, average = float(model.predictor.risks(X)[0, event]), model.target.rates[event]
    unusual = [model.warning] if model.warning else []
    for field in model.fields:
        values, profile = encoded[field.name], model.profiles[field.name]
        if field.name in nearest:
            unusual.append(
                f"No training patient had this {field.label}, so the risk is that of the nearest level, "
                f"{nearest[field.name].label}."
            )
        elif field.not_applicable is not None and patient.get(field.name) == field.not_applicable:
            unusual.append(model.inputs.stand_ins[field.name])
        elif outside_training(model, field, values)[0]:
            seen = "" if field.categorical else f" ({profile.low:.12g} to {profile.high:.12g})"
            unusual.append(
                f"{field.label} of {field.describe(values[0])} is outside what the model was trained on{seen}."
            )
        elif np.isnan(values[0]) and patient.get(field.name) is not None:
            unusual.append(
                f'{field.label} of {as_text(patient[field.name])} meant "not recorded" '
                "in the training data, so it counts as unknown."
            )
    open_range, worth_filling = _left_open(model, X, event)
    limits = intervals(model, X, event)
    outcome = model.target.outcome
    weighting = {"censoring": outcome.follow_up, "the sample's enrichment": outcome.population_rate}
    cut_offs = model.cut_offs or group_limits(average)
    return Answer(
        outcome=model.target.name
        if model.target.kind.has_event
        else f"{model.target.name}: {model.target.classes[event]}",
        risk=risk,
        average=average,
        group=group_names(cut_offs)[int(np.digitize(risk, cut_offs))],
        similar=next((band for band in reversed(model.bands.get(event, ())) if band.low <= risk), None),
        allowing_for=" and ".join(words for words, applies in weighting.items() if applies),
        interval=None if limits is None else (float(limits[0, 0]), float(limits[1, 0])),
        open_range=open_range,
        worth_filling=worth_filling,
        unusual=unusual,
        measure=model.target.kind.measure,
        interval_name=model.uncertainty.name if model.uncertainty else "",
        witnesses="patients that it was updated on" if model.updated_on else "held-out patients",
    )


def intervals(model: RiskModel, X: Array, event: int) -> Array | None:
    """The lower and upper 95% limits of these patients' risks."""
    if model.uncertainty is None:
        return None
    return np.asarray(expit(model.uncertainty.limits(model.predictor, X, lambda risks: log_odds(risks[:, event]))))


def _left_open(model: RiskModel, X: Array, event: int) -> tuple[tuple[float, float] | None, str]:
    unknown = [at for at in map(model.inputs.names.index, model.importance) if np.isnan(X[0, at])][
        :_MOST_FIELDS_WEIGHED
    ]
    if not unknown or not model.allows_unknown:
        return None, ""
    completions = model.predictor.copula.fill_once(
        np.repeat(X.astype(np.float32), _COMPLETIONS, axis=0), np.random.default_rng(0)
    )
    low, high = np.quantile(model.predictor.risks(completions)[:, event], [0.05, 0.95])
    # The field whose likely values would move the risk furthest.
    trials = np.tile(X, (len(unknown), 10, 1))
    for trial, at in zip(trials, unknown, strict=True):
        trial[:, at] = np.sort(completions[:, at])[_COMPLETIONS // 20 :: _COMPLETIONS // 10]
    spreads = (
        model.predictor.risks(trials.reshape(-1, X.shape[1]), most_draws=8)[:, event]
        .reshape(len(unknown), -1)
        .std(axis=1)
    )
    return (float(low), float(high)), model.inputs.predictors[unknown[spreads.argmax()]].label


def risk_over_time(model: RiskModel, X: Array) -> tuple[Array, Array, Array | None]:
    """Days, one patient's risk by each, and their risk of the competing event if there is one."""
    days = np.union1d([point[0] for point in model.target.incidence], model.target.usual_times)
    own, *competing = model.predictor.curves(X, days)[0].T
    return days, own, competing[0] if competing else None


def what_if(model: RiskModel, entered: Entered, name: str, event: int = 1) -> tuple[list[float] | list[str], Array]:
    """The risk at each value of one field, with the others as they are."""
    field, profile = model.inputs.variables[name], model.profiles[name]
    low = max(profile.low, profile.mean - 3 * profile.spread, -np.inf if field.low is None else field.low)
    grid = np.linspace(low, min(profile.high, profile.mean + 3 * profile.spread), 40)
    table = entered.table.loc[[0] * (len(field.levels) if field.categorical else len(grid))]
    table[name] = [level.value for level in field.levels] if field.categorical else grid
    known = ~np.isnan(encode(field, table).values)
    risks = model.predictor.risks(model.inputs.matrix(table))[known, event]
    return [level.label for level in field.levels] if field.categorical else grid[known].tolist(), risks


def example_patients(model: RiskModel, event: int = 1) -> dict[str, dict[str, float | str | None]]:
    """Made-up patients at low, middling and high risk."""
    made_up, table = dict(zip(model.inputs.names, model.predictor.copula.made_up(300).T, strict=True)), {}
    for field in model.fields:  # one that only feeds a derived variable is given its typical value
        profile = model.profiles[field.name]
        if field.categorical:
            places = made_up.get(field.name, np.full(300, np.argmax(profile.shares)))
            table[field.name] = np.array([level.value for level in field.levels], dtype=object)[places.astype(int)]
        else:
            table[field.name] = rounded(made_up.get(field.name, np.full(300, profile.median)), 3)
    patients = pd.DataFrame(table)
    order = np.argsort(model.predictor.risks(model.inputs.matrix(patients))[:, event], kind="stable")
    titles = (f"{size} {model.target.kind.measure}" for size in ("Low", "Middling", "High"))
    return dict(zip(titles, patients.iloc[order[[45, 210, 291]]].to_dict("records"), strict=True))
