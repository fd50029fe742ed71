"""Steps that change what columns mean, or add one."""

from collections.abc import Sequence
from typing import Any, ClassVar, Literal

import numpy as np
from pydantic import Field, ValidationError

from cardio_core.cohort.derivations import FORMULAS, Derivation, level_positions
from cardio_core.cohort.draft import Draft
from cardio_core.cohort.encoding import holds
from cardio_core.cohort.inference import fit_levels, guess_kind, with_kind_of_values
from cardio_core.cohort.outcome import MOST_CLASSES, Outcome
from cardio_core.cohort.spelling import as_number, as_text, level_key
from cardio_core.cohort.steps.base import BaseStep, Phase
from cardio_core.cohort.variable import NOT_APPLICABLE, Level, Moment, Variable
from cardio_core.errors import InputError, first_problem, listing

_ADDING = {"add_codes", "real_values", "as_written"}
_FIELD_WORDS = {
    "add_codes": "missing codes",
    "real_values": "real values",
    "as_written": "values to keep",
    "known_at": "timing",
    "low": "lowest plausible value",
    "high": "highest plausible value",
}


class EditVariables(BaseStep):
    """Change fields of variables: `changes` maps a column to its new fields.

    Three more keys add to what is there, so that edits do not erase each other: `add_codes` are missing codes,
    `real_values` are none, and `as_written` tells the audit to change no value of the column.
    """

    step: Literal["edit"] = "edit"
    changes: dict[str, dict[str, Any]]
    summary: str = ""

    def apply(self, draft: Draft) -> None:
        for name, fields in self.changes.items():
            if not self.automatic:
                levels = (f"level {level['value']}" for level in fields.get("levels", ()) if "value" in level)
                draft.stated[name] = draft.stated.get(name, frozenset()).union(fields, levels)
            try:
                draft.variables[name] = _edited(draft, name, fields)
            except ValidationError as error:
                raise InputError(f'"{name}": {first_problem(error)}') from error

    @property
    def only_describes(self) -> bool:
        return all(fields.keys() <= {"label", "unit"} for fields in self.changes.values())

    def describe(self) -> str:
        edits = [(key, value) for fields in self.changes.values() for key, value in fields.items()]
        words = ", ".join(dict.fromkeys(_FIELD_WORDS.get(key, key).replace("_", " ") for key, _ in edits))
        changed = f"Changed the {words} of {listing(list(self.changes))}"
        # Levels may be patients' own text, and steps are printed in reports.
        if len(edits) == 1 and edits[0][0] != "levels":
            value = "none" if edits[0][1] in (None, "") else edits[0][1]
            changed += f" to {listing(value) if isinstance(value, list) else as_text(value)}"
        return self.summary or changed


def _edited(draft: Draft, name: str, fields: dict[str, Any]) -> Variable:
    before, column = draft.variable(name), draft.table[name]
    variable = before.but(**{key: value for key, value in fields.items() if key not in _ADDING} | {"name": name})
    if "kind" not in fields and variable.categorical and variable.missing_codes != before.missing_codes:
        kind = guess_kind(variable, column)
        variable = variable.but(kind=kind) if "binary" in {kind, variable.kind} else variable
    if fields.keys() & {"add_codes", "real_values"}:
        variable = _with_codes(variable, fields.get("add_codes", ()), fields.get("real_values", ()))
        if not draft.is_stated(name, "kind", "levels") and variable.missing_codes != before.missing_codes:
            variable = with_kind_of_values(variable, column)
    if fields.get("role") == "predictor" and not variable.usable:
        raise InputError(f'"{name}" holds {variable.kind} values. Give it another kind to predict from it.')
    if fields.keys() & {"kind", "levels", "missing_codes", "blank_means", "add_codes", "real_values"}:
        variable = fit_levels(variable, column)
    return variable


def _with_codes(variable: Variable, codes: Sequence[str], real: Sequence[str]) -> Variable:
    def joined(old: Sequence[str], added: Sequence[str], removed: Sequence[str]) -> list[str]:
        values = {level_key(value): value for value in (*old, *added)}
        return sorted(value for key, value in values.items() if key not in map(level_key, removed))

    return variable.but(
        missing_codes=joined(variable.missing_codes, codes, real), real_values=joined(variable.real_values, real, codes)
    )


def leave_out(columns: list[str], why: str = "", role: str = "excluded") -> EditVariables:
    summary = f"Left out {listing(columns)}" + (f" ({why})" if why else "")
    return EditVariables(changes={name: {"role": role} for name in columns}, summary=summary)


class ChooseOutcome(BaseStep):
    phase: ClassVar[Phase] = Phase.OUTCOME

    step: Literal["outcome"] = "outcome"
    outcome: Outcome

    def apply(self, draft: Draft) -> None:
        variable, column = draft.variable(self.outcome.column), draft.table[self.outcome.column]
        if column.nunique() > MOST_CLASSES:
            raise InputError(
                f'"{variable.label}" has {column.nunique():,} different values, and an outcome takes at most '
                f"{MOST_CLASSES}. Choose a column that says whether the event happened, or derive one with a cut-off."
            )
        if not variable.categorical:
            variable = fit_levels(variable.but(kind="nominal"), column)
        # With follow-up, every patient may have had the event.
        if len(variable.levels) < 2 and not self.outcome.follow_up:
            raise InputError(
                f'"{variable.label}" has the same value for every patient, so there is nothing to predict. '
                "Choose another outcome, or add patients with and without the event."
            )
        if (
            len(set(level_positions(variable, self.outcome.events))) == len(variable.levels)
            and not self.outcome.follow_up
        ):
            raise InputError(f'Every value of "{variable.label}" counts as the event. Leave at least one out.')
        if set(level_positions(variable, self.outcome.events)) & set(level_positions(variable, self.outcome.competing)):
            raise InputError("A value cannot be both the event and a competing event.")
        if len(set(self.outcome.columns)) < len(self.outcome.columns):
            raise InputError("The outcome, its follow-up and its start each need a column of their own.")
        draft.variables[variable.name] = variable.but(role="outcome")
        for timing in self.outcome.columns[1:]:
            draft.variables[timing] = draft.variable(timing).but(role="excluded")
        if (name := self.outcome.follow_up) and not self.outcome.start:
            self.outcome.days_followed(draft.variables, draft.table)
            # A few whole years are still times, and another file's are converted to their unit.
            unit = self.outcome.unit(draft.variables)
            draft.variables[name] = draft.variables[name].but(kind="continuous", levels=(), unit=unit)
        self.outcome.days_followed(draft.variables, draft.table)
        draft.outcome = self.outcome

    @property
    def conditions(self) -> list[tuple[str, tuple[str, ...]]]:
        return [(self.outcome.column, self.outcome.events), (self.outcome.column, self.outcome.competing)]

    def describe(self) -> str:
        outcome = self.outcome
        text = f'Outcome: "{outcome.column}"' + (
            f" is {listing(outcome.events, 8)}" if outcome.events else ", by class"
        )
        text += f' within {outcome.days:g} days by "{outcome.follow_up}"' if outcome.days else ""
        text += f' from "{outcome.start}"' if outcome.start else f" in {outcome.time_unit}" if outcome.time_unit else ""
        text += f", with {listing(outcome.competing, 8)} competing" if outcome.competing else ""
        return text + (f", population rate {100 * outcome.population_rate:.3g}%" if outcome.population_rate else "")


class ChooseMoment(BaseStep):
    phase: ClassVar[Phase] = Phase.OUTCOME

    step: Literal["moment"] = "moment"
    moment: Moment

    def apply(self, draft: Draft) -> None:
        draft.moment = self.moment

    def describe(self) -> str:
        return f"Predict from what is known at {self.moment}"


class MergeLevels(BaseStep):
    step: Literal["merge"] = "merge"
    column: str
    levels: tuple[str, ...]
    label: str = Field(min_length=1)

    def apply(self, draft: Draft) -> None:
        variable = draft.variable(self.column)
        positions = sorted(set(level_positions(variable, self.levels)))
        if not 2 <= len(positions) < len(variable.levels):
            raise InputError("Choose at least two levels to merge, and leave at least one.")
        first, *others = (value for at in positions for value in variable.levels[at].values)
        merged = Level(value=first, label=self.label, merged=tuple(others))
        levels = [
            merged if at == positions[0] else v for at, v in enumerate(variable.levels) if at not in positions[1:]
        ]
        draft.variables[self.column] = variable.but(levels=levels, kind="binary" if len(levels) == 2 else variable.kind)

    def describe(self) -> str:
        return f'Merged {listing(self.levels)} of "{self.column}" into "{self.label}"'


class Derive(BaseStep):
    """Add a computed column. The parts of a `composite` outcome are outcomes too, and stop being predictors."""

    step: Literal["derive"] = "derive"
    derivation: Derivation
    composite: bool = False

    def apply(self, draft: Draft) -> None:
        name = self.derivation.name
        if not name.strip() or name in draft.variables:
            raise InputError(f'Give the new variable a name of its own; "{name}" is taken or empty.')
        sources = [draft.variable(source) for source in self.derivation.sources]
        variable = self.derivation.variable(draft.variables)
        # What is computed from a column that was left out inherits the reason.
        if any(source.role in {"id", "outcome"} for source in sources):
            variable = variable.but(role="excluded")
        draft.variables[name] = variable
        draft.derivations += (self.derivation,)
        if self.composite:
            draft.variables |= {source.name: source.but(role="outcome") for source in sources}

    @property
    def conditions(self) -> list[tuple[str, tuple[str, ...]]]:
        return list(self.derivation.conditions.items())

    def describe(self) -> str:
        formula = FORMULAS[self.derivation.formula].label
        if self.derivation.formula == "cut-off":
            formula += f" at {self.derivation.number:g} or more"
        for name, factor in zip(self.derivation.measurements, self.derivation.factors, strict=False):
            formula += f', with "{name}" multiplied by {factor:.4g} for its unit' if factor != 1 else ""
        return f'Derived "{self.derivation.name}" from {listing(self.derivation.sources)}: {formula}'


class NotApplicable(BaseStep):
    """Declare a code to mean "does not apply". It becomes a level, and is never filled."""

    step: Literal["not-applicable"] = "not-applicable"
    column: str
    code: str

    def apply(self, draft: Draft) -> None:
        variable, column = draft.variable(self.column), draft.table[self.column]
        coded = holds(column, (self.code,))
        if not coded.any():
            raise InputError(f'"{variable.label}" never holds "{self.code}".')
        variable = variable.but(
            missing_codes=[c for c in variable.missing_codes if not holds(column, (c,))[coded].any()]
        )
        if variable.kind != "continuous":
            variable = fit_levels(variable.but(kind="nominal"), column)
            (position,) = level_positions(variable, [self.code])
            levels = [v.but(label=NOT_APPLICABLE) if at == position else v for at, v in enumerate(variable.levels)]
            draft.variables[self.column] = variable.but(levels=levels, direction="free")
            return
        # A measurement keeps a constant there, and a yes/no companion carries the level.
        number = as_number(self.code)
        draft.variables[self.column] = variable.but(not_applicable=number)
        draft.variables[self.column] = variable.but(not_applicable=number, stand_in=usual_stand_in(draft, self.column))
        name = f"{variable.label}: not applicable"
        companion = Derivation(name=name, formula="not-applicable", measurements=(self.column,), number=number or 0)
        Derive(derivation=companion).apply(draft)

    def describe(self) -> str:
        return f'"{self.code}" in "{self.column}" means not applicable'


def usual_stand_in(draft: Draft, name: str) -> float:
    """The median of a measurement where it applies, rounded."""
    encoded = draft.encoded(name)
    return float(f"{np.nanmedian(encoded.values[~encoded.not_applicable]):.2g}")


class DropSparseColumns(BaseStep):
    phase: ClassVar[Phase] = Phase.SPARSE_COLUMNS

    step: Literal["sparse-columns"] = "sparse-columns"
    share: float = Field(ge=0, lt=1)

    def apply(self, draft: Draft) -> None:
        included = draft.included
        sparse = [
            v.name for v in draft.predictors if np.isnan(draft.encoded(v.name).values[included]).mean() > self.share
        ]
        leave_out(sparse).but(automatic=True).apply(draft)

    def describe(self) -> str:
        return f"Left out variables more than {self.share:.0%} blank"
