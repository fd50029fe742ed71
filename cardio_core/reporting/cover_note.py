"""All that is said to a paper's authors, and so stays out of its text."""

import re
from collections.abc import Iterable

from cardio_core.cohort.variable import Variable
from cardio_core.errors import listing
from cardio_core.reporting.analysed import Analysed
from cardio_core.reporting.document import Section, paragraph
from cardio_core.reporting.exhibits import cohort
from cardio_core.reporting.exhibits.verdict import verdict
from cardio_core.reporting.tripod import cover_note
from cardio_core.statistics.centres import likely_centre
from cardio_core.statistics.sample_size import sample_size


def unlabelled(variables: Iterable[Variable]) -> list[Variable]:
    """Those whose label is still the column's name, unless that is written as a label would be: "Heart rate"."""
    return [
        one for one in variables if one.label == one.name and not re.fullmatch(r"[A-Z][a-z]{2,}(?: [^_]+)?", one.label)
    ]


def in_the_paper(analysed: Analysed) -> list[Variable]:
    """The variables that the paper names."""
    own, run = analysed.analysis, analysed.run
    names = (
        *(() if run.summary.target.outcome.label else run.summary.target.inputs.names[:1]),
        *run.summary.variables(analysed.name),
        *own.markers,
        *own.subgroup_columns(run.cohort),
        *filter(None, [analysed.centre]),
        *run.summary.candidates,
    )
    return [run.cohort.state.variables[name] for name in dict.fromkeys(names)]


def run_cover_note(analysed: Analysed, sections: list[str]) -> list[Section]:
    run, summary = analysed.run, analysed.run.summary
    size, codes = sample_size(run.data, summary.recipe.listed_variables), unlabelled(in_the_paper(analysed))
    centre = likely_centre(run.cohort) if analysed.centre is None and summary.target.kind.has_event else None
    notes = [
        "This note is for the authors. The paper still needs an introduction, a discussion, and the "
        "checklist's open items.",
        paragraph(*verdict(analysed.evidence, analysed.name)),
        f"The cohort is smaller than Riley's criteria ask. {size.advice}" if size.advice else "",
        f"These still go by their column's name, so give them labels: {listing([one.name for one in codes], 30)}."
        if codes
        else "",
        "The data argue against a direction. Check how that variable was recorded, or make it free."
        if summary.disputed
        else "",
        run.cohort.in_labels(f'"{centre}" is a centre. Reviewers will ask whether the model holds in each.')
        if centre
        else "",
    ]
    more = [
        Section("Checks of the data", exhibits=[cohort.findings(run.cohort, run.data.inputs.predictors)]),
        Section(
            "Recipe",
            ["Saved as a .toml file, this reruns the models on the same cohort."],
            listing=summary.recipe.to_toml(),
        ),
    ]
    return cover_note(notes, more, sections, development=True)
