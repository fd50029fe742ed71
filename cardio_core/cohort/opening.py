"""From a file, a data frame or an example to a cohort with its outcome, audited."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from cardio_core.cohort import simulated
from cardio_core.cohort.cohort import Cohort, Source
from cardio_core.cohort.dictionary import edits_from, shipped_dictionary
from cardio_core.cohort.editing import answered, choose_outcome, edited, require_event
from cardio_core.cohort.inference import infer_variable
from cardio_core.cohort.outcome import Outcome
from cardio_core.cohort.public import PUBLIC_COHORTS, PublicCohort, recognise
from cardio_core.cohort.reading import ReadOptions, Table, read_frame, read_table
from cardio_core.cohort.steps import ChooseOutcome, EditVariables

_MOST_WORDS_KEPT = 5


def open_cohort(
    source: Path | str | bytes | pd.DataFrame,
    outcome: str | Outcome | None = None,
    events: Sequence[str] = (),
    *,
    name: str = "",
    options: ReadOptions | None = None,
    answers: Mapping[str, str] | None = None,
) -> Cohort:
    """Read patients, choose the outcome, and audit the data.

    Parameters
    ----------
    source
        A file's path or content, or a data frame.
    outcome, events
        The outcome's column, and the values that count as the event. Those must be given unless they are certain.
    name
        What reports call the cohort; by default the file's name.
    options
        How to read a file that can be read in several ways.
    answers
        Answers to the audit's questions, as `--answer` takes them: `{"years_smoked:0": "real"}`.

    Returns
    -------
    Cohort
        With what is certain put right, and suspected leaks left out.
    """
    table = read_frame(source, options) if isinstance(source, pd.DataFrame) else read_table(source, options)
    cohort = edited(cohort_from(table, name or (Path(source).name if isinstance(source, str | Path) else "Cohort")))
    cohort = answered(cohort if outcome is None else choose_outcome(cohort, outcome, events), answers or {})
    if isinstance(outcome, str):
        require_event(cohort)
    return cohort


def cohort_from(table: Table, name: str) -> Cohort:
    """The cohort as read. A public cohort gets its dictionary and its usual outcome."""
    public = recognise(table)
    variables = tuple(
        infer_variable(
            column,
            table.labels.get(key, ""),
            table.units.get(key, ""),
            table.value_labels.get(key),
            table.missing_codes.get(key, ()),
        )
        for key, column in table.frame.items()
    )
    digest = hashlib.sha256(pd.util.hash_pandas_object(table.frame).to_numpy())
    digest.update("".join(variable.model_dump_json() for variable in variables).encode())
    source = Source(
        name=name,
        digest=digest.hexdigest(),
        variables=variables,
        notes=tuple(table.notes),
        credit=public.credit if public else "",
        words={
            column: dict(sorted(words.items(), key=lambda item: -len(item[1]))[:_MOST_WORDS_KEPT])
            for column, words in table.unreadable.items()
        },
        skipped=table.skipped,
    )
    cohort = Cohort.of(source, table.frame)
    return _described(cohort, public) if public else cohort


def _described(cohort: Cohort, public: PublicCohort) -> Cohort:
    variables = cohort.state.variables
    changes = edits_from(shipped_dictionary(public.dictionary), cohort.state).changes
    for name, fields in changes.items():
        # Stating the role tells the audit that a strong predictor is a known one, not a leak.
        changes[name] = {"role": "predictor"} | fields if variables[name].usable else fields
    if public.prefilled.keys() <= variables.keys():
        for name in public.prefilled:
            changes[name]["prefilled"] = public.prefilled
    cohort = cohort.then(
        EditVariables(changes=changes, summary=f"Recognised as {public.title}; applied its dictionary")
    )
    levels = {level.value for level in getattr(cohort.state.variables.get(public.outcome.column), "levels", ())}
    events = [event for event in public.outcome.events if event in levels]
    return (
        cohort.then(ChooseOutcome(outcome=public.outcome.but(events=events)))
        if 0 < len(events) < len(levels)
        else cohort
    )


def open_public(name: str) -> Cohort:
    public = PUBLIC_COHORTS[name]
    return open_cohort(public.fetch(), name=public.title)


def open_example(patients: int | None = None, seed: int = 0, follow_up: bool = False) -> Cohort:
    """A simulated cohort.

    Parameters
    ----------
    patients, seed
        How many, by default those of the worked example, and which.
    follow_up
        Predict cardiac death within three years, with other deaths competing, in place of death within 30 days.

    Returns
    -------
    Cohort
    """
    simulate = simulated.simulate_follow_up if follow_up else simulated.simulate_patients
    table = read_frame(simulate(patients, seed) if patients else simulate(seed=seed))
    for column in table.frame:
        table.labels[column], table.units[column], _ = simulated.VARIABLES[column]
    cohort = cohort_from(table, "Simulated ACS cohort with follow-up" if follow_up else "Simulated ACS cohort")
    source = cohort.source.but(simulated=True, credit="Simulated from a known risk model; no row is a real patient.")
    timed = Outcome(
        column="status",
        events=("cardiac death",),
        competing=("other death",),
        label="Cardiac death",
        follow_up="days_followed",
        days=1095,
    )
    return choose_outcome(Cohort.of(source, cohort.cells), timed if follow_up else simulated.OUTCOME)
