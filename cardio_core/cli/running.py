"""`cardio run`."""

import json
import sys
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import typer

from cardio_core.cli.analyses import added_value_summary, centres_summary
from cardio_core.cli.established import summary_of
from cardio_core.cli.findings import finding_lines
from cardio_core.cli.output import ResultsFolder, emit, plain_json, say
from cardio_core.cohort.audit.leaks import treatments, treatments_sentence
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.dataset import Dataset, outcome_sentence
from cardio_core.cohort.editing import likely_follow_up
from cardio_core.cohort.steps import STEP_LIST
from cardio_core.errors import InputError, listing, quoted
from cardio_core.events import Event, Listener, Progress
from cardio_core.models import MODELS
from cardio_core.processes import usable_cores
from cardio_core.recipe import Recipe, load_recipe
from cardio_core.reporting.analysed import analyse, in_series
from cardio_core.reporting.cover_note import in_the_paper, unlabelled
from cardio_core.reporting.exhibits.centres import sentences
from cardio_core.reporting.exhibits.experiment import leakage_verdict
from cardio_core.reporting.exhibits.model import directions_in_words, disputes
from cardio_core.reporting.exhibits.performance import metrics_table, optimism_table
from cardio_core.reporting.exhibits.verdict import verdict
from cardio_core.reporting.html import report_html
from cardio_core.reporting.manuscript import added_sentence, run_document
from cardio_core.reporting.spreadsheets import csv_text
from cardio_core.statistics import calibration
from cardio_core.statistics.centres import likely_centre
from cardio_core.statistics.metrics import assess
from cardio_core.statistics.sample_size import sample_size
from cardio_core.validation.analysis import Analysis
from cardio_core.validation.cost import estimate_cost
from cardio_core.validation.leakage import check_leakage, require_folds
from cardio_core.validation.plan import check_limit, checked_dataset, idle_choices, plan_folds
from cardio_core.validation.run import Run, run_recipe
from cardio_core.validation.side_analyses import AddedValue


def recipe_from(
    name: str,
    given: Mapping[str, Any],
    settings: list[str],
    blanks: str | None,
    fold_column: str | None,
    bootstrap: int | None,
) -> Recipe:
    fields = load_recipe(name).model_dump() | {key: value for key, value in given.items() if value is not None}
    fields["preprocessing"] |= {"blanks": blanks} if blanks else {}
    fields["validation"] |= {"scheme": "column", "column": fold_column} if fold_column else {}
    fields["validation"] |= {} if bootstrap is None else {"scheme": "bootstrap", "resamples": bootstrap}
    if fold_column and bootstrap is not None:
        raise InputError("Choose --bootstrap or --fold-column. To have both, give --bootstrap with --centre.")
    for setting in settings:
        path, _, text = setting.partition("=")
        method, _, parameter = path.partition(".")
        if not (parameter and text):
            raise InputError(f'Write a setting as METHOD.NAME=VALUE, such as hybrid.rule=fewer, not "{setting}".')
        value: Any = text.split(",") if parameter == "variables" else text
        with suppress(tomllib.TOMLDecodeError, RecursionError):
            value = tomllib.loads(f"value = {text}")["value"]
        fields["settings"].setdefault(method, {})[parameter] = value
    return Recipe.checked(**fields)


@contextmanager
def _progress(label: str) -> Iterator[Listener]:
    with typer.progressbar(length=100, label=label, file=sys.stderr, show_eta=False) as bar:

        def listen(event: Event) -> None:
            if isinstance(event, Progress):
                bar.update(int(100 * event.share) - bar.pos)

        yield listen


def run_and_write(
    cohort: Cohort,
    recipe: Recipe,
    analysis: Analysis,
    out: ResultsFolder,
    leakage: bool,
    pack: bool,
    workers: int | None,
    scheduler: str | None,
) -> None:
    data = checked_dataset(cohort, recipe)
    recipe = recipe.suited_to(data.target.kind)
    check_limit(recipe)
    if leakage:
        require_folds(recipe)
    cost = estimate_cost(
        data, recipe, len(plan_folds(cohort, data, recipe.validation, recipe.seed)), workers or usable_cores()
    )
    if request := AddedValue.of(analysis, ""):
        request.dataset(cohort, recipe)  # so that a bad marker is refused before any fit
    say(*finding_lines(cohort, brief=True))
    if given := treatments(data.inputs.predictors):
        say(
            f"[check] {treatments_sentence([one.name for one in given])} "
            f"Use --drop on any given after {data.target.moment}."
        )
    for name in likely_follow_up(cohort)[:1]:
        say(
            f'[serious] Time is being ignored: "{name}" looks like a follow-up time, so this is the risk at '
            f"no stated time. Use --follow-up {quoted(name)} --days N, and --time-unit or --competing if they apply."
        )
    say(
        f"Outcome: {data.target.name}. {outcome_sentence(cohort)}",
        _directions(data, recipe),
        sample_size(data, recipe.listed_variables).sentence,
        *idle_choices(data, recipe),
        *(f"{one.message} {one.remedy}." for one in cost.cautions),
    )
    with _progress(f"Running, for {cost.duration}") as listen:
        run = run_recipe(cohort, recipe, listen, workers=workers, scheduler=scheduler)
    check = None
    if leakage:
        with _progress("Checking leakage") as listen:
            check = check_leakage(run, listen)
    analysed = analyse(run, analysis, check, workers)
    document = analysed.with_ratios_ahead(run_document, workers or usable_cores())
    model, take_away = analysed.model, analysed.take_away
    summary = _summary(run) | summary_of(analysed.evidence, analysed.name, analysis.score_columns)
    summary |= added_value_summary(analysed.added_value) | centres_summary(analysed.centres)
    files: dict[str, bytes | str] = {
        "predictions.csv": csv_text(run.predictions.table()),
        "summary.json": json.dumps(summary, ensure_ascii=False, indent=1),
        "steps.json": STEP_LIST.dump_json(cohort.steps, indent=1),
        "report.html": report_html(document),
        **document.files,
    }
    files |= {} if model.export_refusal else {"model.cardio": model.export()}
    files |= {"leakage.json": check.model_dump_json(indent=1)} if check else {}
    written, reasons = take_away.written
    disputed = disputes(run.summary, analysed.name, data.inputs.variables)
    say(model.export_refusal, *disputed, take_away.note if written else "", *reasons)
    if (centre := likely_centre(cohort)) and not analysed.centre and data.target.kind.has_event:
        say(f"To see whether the model holds in each centre, add --centre {quoted(centre)}.")
    if pack:
        from cardio_core.reporting.pack import manuscript_pack

        if codes := [one.name for one in unlabelled(in_the_paper(analysed))]:
            say(f"[check] The manuscript names {listing(codes)} by their columns. Give labels with --dictionary.")
        files["manuscript.zip"] = manuscript_pack(document)
    out.write(files)
    table = metrics_table(analysed.evidence, run.summary, brief=True).as_text().to_string(index=False)
    emit(table, "", *verdict(analysed.evidence, analysed.name))
    if analysed.name in run.summary.optimism:
        emit("", optimism_table(run.summary, analysed.name).as_text().to_string(index=False))
    if further := [
        *filter(None, [added_sentence(analysed), check and leakage_verdict(check)]),
        *(sentences(analysed.centres) if analysed.centres else ()),
    ]:
        emit("", *further)


def _directions(data: Dataset, recipe: Recipe) -> str:
    words = directions_in_words(data.inputs.directions, data.inputs.variables)
    free = [MODELS[name].label for name in recipe.models if not MODELS[name].directed]
    if not words or len(free) == len(recipe.models):
        return ""
    return f"Directions held{f', except by {in_series(free)}' if free else ''}: {words}."


def _summary(run: Run) -> dict[str, Any]:
    summary = run.summary
    assessment = plain_json(summary.assessment)
    return {
        "outcome": summary.target.name,
        "classes": summary.target.classes,
        "events": summary.target.outcome.events,
        "counts": summary.final.training,
        "best": run.best,
        "selected": summary.variables(run.best),
        "selections": {one.selection: one.chosen for one in summary.final.selections},
        "times_chosen": {one.selection: summary.times_chosen(one.selection) for one in summary.final.selections},
        "models": {
            name: own | {"fit_seconds": summary.fit_seconds(name)} for name, own in assessment["performance"].items()
        },
        "calibration": {
            key: plain_json(one) for key, one in calibration.figures(run.predictions.sample(run.best)).items()
        }
        if summary.target.kind.has_event
        else {},
        "horizons": {
            f"{days:g}": plain_json(assess(run.predictions.of(run.best).at(days), [run.best]).performance[run.best])
            for days in summary.recipe.horizons
            if days in run.predictions.times
        },
        "directions": summary.directions,
        "disputed_directions": summary.disputed,
        "optimism": {
            name: {key: plain_json(one) for key, one in own.items()} for name, own in summary.optimism.items()
        },
        "corrected_auc": assessment["corrected"],
        "failures": summary.failures,
        "folds": summary.fold_labels,
        "seconds": summary.seconds,
        "versions": summary.versions,
    }
