"""All that is said about one patient's risk."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, stdtrit

from cardio_core.cohort.encoding import encode
from cardio_core.cohort.variable import Level, Variable
from cardio_core.errors import InputError, listing, not_found
from cardio_core.evaluation.regression import log_odds
from cardio_core.evaluation.usefulness import GROUPS, Group, group_limits
from cardio_core.preprocessing.pipeline import drawn_columns
from cardio_core.records import Array
from cardio_core.risk.levels import nearest_level
from cardio_core.risk.model import Patient, RiskModel

_COMPLETIONS = 200
_MOST_FIELDS_WEIGHED = 12


@dataclass(frozen=True)
class Answer:
    """`interval` comes from refitted models. `open_range` holds 90% of the risks that the unknown fields allow."""

    outcome: str
    risk: float
    average: float
    group: str
    similar: Group
    interval: tuple[float, float] | None
    open_range: tuple[float, float] | None
    worth_filling: str
    unusual: list[str]

    def context(self) -> list[str]:
        similar, sentences = self.similar, [f"The cohort's average is {percent(self.average)}."]
        if self.interval:
            sentences.append(
                "Refitted models put it between {} and {} (95% interval).".format(*map(percent, self.interval))
            )
        span = f"under {100 * similar.high:g}%" if not similar.low else f"of {100 * similar.low:g}% "
        span += "" if not similar.low else "or more" if similar.high == 1 else f"to {100 * similar.high:g}%"
        sentences.append(
            f"Of {similar.patients:,} held-out patients with a risk {span}, {similar.events:,} had the event."
        )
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


def _nearest_levels(model: RiskModel, patient: Patient) -> dict[str, Level]:
    """For each grade that no training patient had, the level that is scored in its place."""
    graded = (field for field in model.fields if field.categorical and patient.get(field.name) is not None)
    places = ((one, nearest_level(one, model.profiles[one.name].shares, patient[one.name])) for one in graded)
    return {field.name: field.levels[at] for field, at in places if at is not None}


def _checked(model: RiskModel, patient: Patient) -> tuple[pd.DataFrame, dict[str, Array]]:
    """One row, and each field's encoded value."""
    names, values = [field.name for field in model.fields], {}
    if strange := [name for name in patient if name not in names]:
        raise not_found("field", strange[0], names)
    nearest = {name: level.value for name, level in _nearest_levels(model, patient).items()}
    table = pd.DataFrame({name: [nearest.get(name, patient.get(name))] for name in names})
    for field in model.fields:
        encoded, value = encode(field, table), patient.get(field.name)
        if encoded.unreadable[0]:
            expected = (
                f"one of {listing([level.label for level in field.levels], 12)}" if field.categorical else "a number"
            )
            raise InputError(f'{field.label} must be {expected}, not "{value}".')
        if encoded.implausible[0]:
            low, high = ("" if limit is None else f"{limit:g}" for limit in (field.low, field.high))
            limits = f"from {low} to {high}" if low and high else f"at least {low}" if low else f"at most {high}"
            raise InputError(
                f"{field.label} must be {limits} {field.unit}".strip() + f"; {float(str(value)):g} is not possible."
            )
        values[field.name] = encoded.values
    return table, values


def patient_table(model: RiskModel, patient: Patient) -> pd.DataFrame:
    """One row, with every value checked."""
    return _checked(model, patient)[0]


def patient_row(model: RiskModel, patient: Patient) -> Array:
    return _row(model, patient, *_checked(model, patient))


def _row(model: RiskModel, patient: Patient, table: pd.DataFrame, encoded: dict[str, Array]) -> Array:
    if not model.allows_unknown and (
        blank := [field.label for field in model.fields if patient.get(field.name) is None]
    ):
        raise InputError(f"This model cannot leave a field unknown. Fill in {listing(blank)}.")
    if model.inputs.derivations:
        return model.inputs.matrix(table)
    return np.column_stack([encoded[name] for name in model.inputs.names])


def outside_training(model: RiskModel, field: Variable, values: Array) -> Array:
    profile = model.profiles[field.name]
    if field.categorical:
        return np.isin(values, np.flatnonzero(np.array(profile.shares) == 0))
    return np.asarray((values < profile.low) | (values > profile.high))


def assess_patient(model: RiskModel, patient: Patient, event: int = 1) -> Answer:
    table, encoded = _checked(model, patient)
    X = _row(model, patient, table, encoded)
    risk, average, unusual = float(model.risks(X)[0, event]), model.target.rates[event], []
    nearest = _nearest_levels(model, patient)
    for field in model.fields:
        values, profile = encoded[field.name], model.profiles[field.name]
        if field.name in nearest:
            unusual.append(
                f"No training patient had this {field.label}, so the risk is that of the nearest level, "
                f"{nearest[field.name].label}."
            )
        elif outside_training(model, field, values)[0]:
            seen = "" if field.categorical else f" ({profile.low:g} to {profile.high:g})"
            unusual.append(
                f"{field.label} of {field.describe(values[0])} is outside what the model was trained on{seen}."
            )
        elif np.isnan(values[0]) and patient.get(field.name) is not None:
            unusual.append(
                f'{field.label} of {patient[field.name]} meant "not recorded" '
                "in the training data, so it counts as unknown."
            )
    open_range, worth_filling = _left_open(model, X, event)
    return Answer(
        outcome=model.target.name if model.target.binary else f"{model.target.name}: {model.target.classes[event]}",
        risk=risk,
        average=average,
        group=GROUPS[int(np.digitize(risk, group_limits(average)))],
        similar=next(band for band in reversed(model.bands[event]) if band.low <= risk),
        interval=_interval(model, X, risk, event),
        open_range=open_range,
        worth_filling=worth_filling,
        unusual=unusual,
    )


def _interval(model: RiskModel, X: Array, risk: float, event: int) -> tuple[float, float] | None:
    if len(model.refits) < 3:
        return None
    pipeline = model.pipeline
    ((columns, counts),) = drawn_columns(pipeline.filler, pipeline.design, X.astype(np.float32))
    risks = model.updated(
        np.vstack([pipeline.calibration.risks(scorer.scores(columns), counts) for scorer in model.refits])
    )
    reach = stdtrit(len(risks) - 1, 0.975) * log_odds(risks[:, event]).std(ddof=1) * model.refit_scale
    low, high = expit(log_odds(np.array(risk)) + np.array([-reach, reach]))
    return float(low), float(high)


def _left_open(model: RiskModel, X: Array, event: int) -> tuple[tuple[float, float] | None, str]:
    unknown = [at for at in map(model.inputs.names.index, model.importance) if np.isnan(X[0, at])][
        :_MOST_FIELDS_WEIGHED
    ]
    if not unknown or not model.allows_unknown:
        return None, ""
    completions = model.pipeline.filler.fill_once(
        np.repeat(X.astype(np.float32), _COMPLETIONS, axis=0), np.random.default_rng(0)
    )
    low, high = np.quantile(model.risks(completions)[:, event], [0.05, 0.95])
    # The field whose likely values would move the risk furthest.
    trials = np.tile(X, (len(unknown), 10, 1))
    for trial, at in zip(trials, unknown, strict=True):
        trial[:, at] = np.sort(completions[:, at])[_COMPLETIONS // 20 :: _COMPLETIONS // 10]
    spreads = model.risks(trials.reshape(-1, X.shape[1]), most_draws=8)[:, event].reshape(len(unknown), -1).std(axis=1)
    return (float(low), float(high)), model.inputs.predictors[unknown[spreads.argmax()]].label


def what_if(model: RiskModel, patient: Patient, name: str, event: int = 1) -> tuple[list[float] | list[str], Array]:
    """The risk at each value of one field, with the others as they are."""
    field, profile = model.inputs.variables[name], model.profiles[name]
    low = max(profile.low, profile.mean - 3 * profile.spread, -np.inf if field.low is None else field.low)
    grid = np.linspace(low, min(profile.high, profile.mean + 3 * profile.spread), 40)
    table = patient_table(model, patient).loc[[0] * (len(field.levels) if field.categorical else len(grid))]
    table[name] = [level.value for level in field.levels] if field.categorical else grid
    known = ~np.isnan(encode(field, table).values)
    risks = model.risks(model.inputs.matrix(table))[known, event]
    return [level.label for level in field.levels] if field.categorical else grid[known].tolist(), risks


def example_patients(model: RiskModel, event: int = 1) -> dict[str, dict[str, float | str | None]]:
    """Made-up patients at low, middling and high risk."""
    made_up = model.pipeline.filler.made_up(300)
    order = np.argsort(model.risks(made_up)[:, event], kind="stable")
    examples = {}
    for title, row in zip(("Low risk", "Middling risk", "High risk"), made_up[order[[45, 210, 291]]], strict=True):
        values, patient = dict(zip(model.inputs.names, row, strict=True)), dict[str, float | str | None]()
        for field in model.fields:
            profile = model.profiles[field.name]
            if field.categorical:
                patient[field.name] = field.levels[int(values.get(field.name, np.argmax(profile.shares)))].value
            else:
                patient[field.name] = float(f"{values.get(field.name, profile.median):.3g}")
        examples[title] = patient
    return examples
