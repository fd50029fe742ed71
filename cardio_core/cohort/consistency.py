"""Keeping a cohort's steps true to each other when one of them changes."""

from collections.abc import Sequence

from cardio_core.cohort.audit import audited
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.derivations import Derivation
from cardio_core.cohort.encoding import level_numbers
from cardio_core.cohort.spelling import level_key
from cardio_core.cohort.steps import CorrectCell, Derive, Step
from cardio_core.cohort.steps.rows import ById
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError, listing


def consistent(cohort: Cohort, steps: Sequence[Step]) -> Cohort:
    """The cohort with these steps in place of its own, unless that would change what one of them means."""
    steps = [_by_value(step, cohort) if isinstance(step, CorrectCell) else step for step in steps]
    result = audited(cohort, steps)
    if (fitted := [_fitted(step, cohort, result) for step in steps]) != steps:
        result = audited(cohort, fitted)
    if not result.analysed.any():
        raise InputError("No patient with an outcome would be left.")
    for step in (one for one in steps if one.active and one.conditions and one in cohort.steps):
        for name, levels in step.conditions:
            before, after = (_values_of(levels, one.editable.variables[name]) for one in (cohort, result))
            if before and after and before != after:
                raise InputError(
                    f"That would change whether {listing(sorted(before ^ after))} counts in another step, which you "
                    f"must undo or change first: {step.describe()}."
                )
    return result


def _values_of(levels: Sequence[str], variable: Variable) -> set[str]:
    """The file's values that these levels stand for, with those merged into them."""
    known = level_numbers(variable)
    return {value for key in known.keys() & map(level_key, levels) for value in variable.levels[known[key]].values}


def _fitted(step: Step, before: Cohort, after: Cohort) -> Step:
    """A step in line with the identifiers, units and codes that the cohort now has."""
    is_new = step not in before.steps
    if isinstance(step, ById) and is_new and not step.column:
        return step.but(column=after.editable.patient_id)
    if not (isinstance(step, Derive) and step.active):
        return step
    if not is_new:
        try:
            _derivation_for(step, before)
        except InputError:  # an earlier release allowed it, and that must not stop every other edit
            return step
    return step.but(derivation=_derivation_for(step, after))


def _derivation_for(step: Derive, cohort: Cohort) -> Derivation:
    state, own = cohort.editable, step.derivation
    if own.formula == "cut-off" and (behind := state.stand_ins_behind(own.sources[0]) - set(own.sources)):
        raise InputError(f'"{own.name}" cannot tell where {listing(sorted(behind))} does not apply. Cut that itself.')
    return own.fitted_to(state.variables, state.table)


def _by_value(step: CorrectCell, cohort: Cohort) -> CorrectCell:
    """Corrections come before any relabelling, so one that names a level by its label gets the level's value."""
    levels = getattr(cohort.editable.variables.get(step.column), "levels", ())
    named = [level.value for level in levels if level.label == step.value.strip()]
    return step.but(value=named[0]) if named and all(level.value != step.value for level in levels) else step
