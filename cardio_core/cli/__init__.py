"""The `cardio` command. Each command imports what it needs, so that help is instant."""

import json
import sys
from pathlib import Path
from typing import Annotated, NoReturn

import typer
from pydantic import ValidationError
from typer import Argument, Option

from cardio_core import processes
from cardio_core.cli.output import ResultsFolder, emit, say
from cardio_core.errors import InputError, UnsettledError, first_problem, missing_library
from cardio_core.warm_up import loading

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

File = Annotated[Path, Argument(help="A table of patients: CSV, Excel, SPSS, Stata, SAS or Parquet.")]
Model = Annotated[Path, Argument(help="A model.cardio file.")]
Out = Annotated[Path, Option(help="The folder for the results.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Events = Annotated[list[str] | None, Option("--event", help="A value that counts as the event. Repeat for more.")]
Dictionary = Annotated[Path | None, Option(help="A dictionary of variables, as the Data page saves it.")]
Answers = Annotated[
    list[str] | None,
    Option("--answer", metavar="COLUMN:QUESTION=ANSWER", help="An answer to one of the audit's questions."),
]
Keep = Annotated[
    list[str] | None, Option(help="A column to predict from, with its values as written, whatever the audit says.")
]
Steps = Annotated[Path | None, Option(help="The steps that define the cohort, as the Report page saves them.")]
Units = Annotated[
    list[str] | None, Option("--unit", metavar="FIELD=UNIT", help="The unit that this file has a field in.")
]
Maps = Annotated[
    list[str] | None, Option("--map", metavar="FIELD=COLUMN", help="The column that holds a model's field.")
]
Unknown = Annotated[list[str] | None, Option(metavar="FIELD", help="A field that this file does not have.")]
Levels = Annotated[
    list[str] | None,
    Option("--level", metavar="FIELD:VALUE=LEVEL", help="What a value means; with no LEVEL, not recorded."),
]
Factors = Annotated[
    list[str] | None, Option("--factor", metavar="FIELD=NUMBER", help="Multiply a field, to change its unit.")
]
Days = Annotated[float | None, Option(help="The time by which to give risks; by default the model's horizon.")]
Rate = Annotated[float | None, Option(help="The true event rate behind a case-control sample, from 0 to 1.")]
Scores = Annotated[bool, Option("--scores", help="Compare with GRACE and TIMI, from the columns that seem to fit.")]
ScoreInputs = Annotated[
    list[str] | None,
    Option("--score-input", metavar="INPUT=COLUMN[:UNIT]", help="The column that holds an input of those scores."),
]
Subgroups = Annotated[list[str] | None, Option("--subgroup", help="A column to break performance down by.")]
CutOffs = Annotated[list[float] | None, Option("--cut-off", help="A risk, from 0 to 1, that parts the risk groups.")]
Centre = Annotated[str | None, Option(help="The column of hospitals, to judge the model in each.")]
Sheet = Annotated[str | None, Option(help="The workbook's sheet of patients.")]
HeaderRow = Annotated[int | None, Option(min=0, help="The row of column names; 0 if there is none.")]
Separator = Annotated[str | None, Option(help="The character between columns.")]
Decimal = Annotated[str | None, Option(help='"point" or "comma".')]
Encoding = Annotated[str | None, Option(help="The text's encoding, such as cp1252.")]


@app.callback()
def about() -> None:
    """Risk models for acute coronary syndrome. Alone, or with a model file, this opens the dashboard."""


@app.command()
def dashboard(
    model: Annotated[Path | None, Argument(help="Start on the Patient page with this model file.")] = None,
    port: Annotated[int | None, Option(min=1, max=65535, help="The default is 8501, or the next free one.")] = None,
    browser: Annotated[bool, Option(help="Open a browser.")] = True,
    share: Annotated[
        bool, Option("--share", help="Let other computers connect. Each visitor sees only their own studies.")
    ] = False,
    host: Annotated[
        list[str] | None, Option(help="Another name that the server is reached by, as behind a proxy.")
    ] = None,
    calculator: Annotated[bool, Option("--calculator", help="Show only the model's calculator.")] = False,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
) -> None:
    """Open the dashboard (the default command)."""
    from cardio_core.cli.launch import launch

    launch(model, port, browser, share, host or [], calculator, scheduler)


@app.command("list")
def list_methods(as_json: AsJson = False) -> None:
    """List the selectors, samplers, models and preset recipes."""
    from cardio_core.recipe import MODELS, SAMPLERS, SELECTORS, load_recipe, preset_names

    catalogues = {"selectors": SELECTORS, "samplers": SAMPLERS, "models": MODELS}
    helps = {kind: {name: method.help for name, method in catalogue.items()} for kind, catalogue in catalogues.items()}
    helps["recipes"] = {name: load_recipe(name).description for name in preset_names()}
    if as_json:
        emit(json.dumps({kind: list(own) for kind, own in helps.items()}))
        return
    for kind, own in helps.items():
        emit(kind.capitalize(), *(f"  {name:24}{text}" for name, text in own.items()))


@app.command()
def inspect(
    file: File,
    outcome: Annotated[str | None, Option(help="The outcome's column, against which leaks are looked for.")] = None,
    event: Events = None,
    answers: Answers = None,
    keep: Keep = None,
    dictionary: Dictionary = None,
    steps: Steps = None,
    as_json: AsJson = False,
    sheet: Sheet = None,
    header_row: HeaderRow = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Show how a file is read, and what is wrong with it."""
    with loading():
        from cardio_core.cli import cohorts

    definition = cohorts.Definition(outcome, event or [], answers or [], keep or [], dictionary, steps)
    cohort = definition.cohort(file, cohorts.options(sheet, header_row, separator, decimal, encoding))
    cohorts.print_inspection(cohort, as_json)


@app.command()
def run(
    file: File,
    outcome: Annotated[str, Option(help="The outcome's column.")],
    out: Out,
    event: Events = None,
    drop: Annotated[list[str] | None, Option(help="A column to leave out. Repeat for more.")] = None,
    keep: Keep = None,
    answers: Answers = None,
    recipe: Annotated[str, Option(help="A preset, or a TOML file.")] = "default",
    selector: Annotated[list[str] | None, Option(help="Repeat to compare several.")] = None,
    sampler: Annotated[list[str] | None, Option(help="Repeat to compare several.")] = None,
    model: Annotated[list[str] | None, Option(help="Repeat to compare several.")] = None,
    strategy: Annotated[list[str] | None, Option(help="ordinary, one-vs-all or one-vs-one.")] = None,
    setting: Annotated[
        list[str] | None, Option("--set", metavar="METHOD.NAME=VALUE", help="A method's setting.")
    ] = None,
    most: Annotated[
        int | None, Option("--max-variables", min=1, help="The most variables in the recommended model.")
    ] = None,
    blanks: Annotated[
        str | None, Option(help="unknown, median, predictive, complete-cases or available-cases.")
    ] = None,
    fold_column: Annotated[str | None, Option(help="Hold out each value of this column in turn.")] = None,
    bootstrap: Annotated[
        int | None, Option(help="Validate by this many bootstrap resamples, and correct for optimism.")
    ] = None,
    added: Annotated[
        list[str] | None, Option(help="A marker whose added value to test. Repeat to test several together.")
    ] = None,
    base: Annotated[
        list[str] | None, Option(help="What markers are added to: a score such as grace, or a column. Repeat for more.")
    ] = None,
    centre: Centre = None,
    subgroups: Subgroups = None,
    cut_offs: CutOffs = None,
    analysis: Annotated[Path | None, Option(help="The choices about a run, as the Report page saves them.")] = None,
    seed: int | None = None,
    classes: Annotated[bool, Option("--classes", help="Predict each value of the outcome as a class.")] = False,
    follow_up: Annotated[str | None, Option(help="The column of times followed, for a time to an event.")] = None,
    days: Annotated[float | None, Option(help="The horizon of a time to an event, in days.")] = None,
    time_unit: Annotated[str | None, Option(help="The unit of --follow-up: days, months or years.")] = None,
    start: Annotated[str | None, Option(help="The column of start dates, if --follow-up holds dates.")] = None,
    competing: Annotated[list[str] | None, Option(help="A value that rules the event out. Repeat for more.")] = None,
    horizons: Annotated[list[float] | None, Option("--also-days", help="Another time to judge the models at.")] = None,
    population_rate: Rate = None,
    moment: Annotated[str | None, Option(help='When the prediction is made: "admission", "day 1" and so on.')] = None,
    dictionary: Dictionary = None,
    steps: Steps = None,
    leakage: Annotated[bool, Option("--leakage-check", help="Add the leakage check to the report.")] = False,
    pack: Annotated[bool, Option("--manuscript", help="Also write the Word manuscript pack.")] = False,
    scores: Scores = False,
    score_inputs: ScoreInputs = None,
    workers: Annotated[int | None, Option(min=1, help="How many processors to use.")] = None,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
    sheet: Sheet = None,
    header_row: HeaderRow = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Validate models on a cohort, and write predictions, a summary, the best model, a report and a calculator."""
    processes.start_processes(1 if scheduler else workers)
    with loading():
        from cardio_core.cli import analyses, cohorts, established, running
        from cardio_core.cohort.dataset import target_of

    methods = {"selectors": selector, "samplers": sampler, "models": model, "strategies": strategy, "seed": seed}
    settings = [*(setting or []), *([f"projection.most={most}"] if most else [])]
    chosen = running.recipe_from(recipe, methods | {"horizons": horizons}, settings, blanks, fold_column, bootstrap)
    reading = cohorts.options(sheet, header_row, separator, decimal, encoding)
    timing = {"follow_up": follow_up, "days": days, "time_unit": time_unit, "start": start, "competing": competing}
    horizon = timing | {"population_rate": population_rate} | ({"events": ()} if classes else {})
    definition = cohorts.Definition(
        outcome, event or [], answers or [], keep or [], dictionary, steps, drop or [], moment, horizon
    )
    cohort, comparators = definition.cohort(file, reading), established.ScoreWishes(scores, score_inputs or [])
    choices = {"markers": added, "centre": centre, "subgroups": subgroups, "cut_offs": cut_offs}
    wanted = analyses.analysis_from(
        analysis, choices, base or [], comparators, cohort, target_of(cohort).kind.has_event
    )
    running.run_and_write(cohort, chosen, wanted, ResultsFolder(out, "run", [file]), leakage, pack, workers, scheduler)


@app.command()
def predict(
    model: Model,
    file: File,
    days: Days = None,
    maps: Maps = None,
    unknown: Unknown = None,
    levels: Levels = None,
    units: Units = None,
    factors: Factors = None,
    sheet: Sheet = None,
    header_row: HeaderRow = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Print each row's risk as CSV."""
    with loading():
        from cardio_core.cli import cohorts, scoring

    wishes = scoring.Wishes(maps or [], unknown or [], levels or [], units or [], factors or [])
    scoring.predict(model, days, file, cohorts.options(sheet, header_row, separator, decimal, encoding), wishes)


@app.command()
def validate(
    model: Model,
    file: File,
    out: Out,
    days: Days = None,
    maps: Maps = None,
    unknown: Unknown = None,
    levels: Levels = None,
    units: Units = None,
    factors: Factors = None,
    population_rate: Rate = None,
    update: Annotated[
        str | None, Option(help='Also write a model with its "intercept" or its "slope" and intercept updated.')
    ] = None,
    centre: Centre = None,
    subgroups: Subgroups = None,
    cut_offs: CutOffs = None,
    scores: Scores = False,
    score_inputs: ScoreInputs = None,
    sheet: Sheet = None,
    header_row: HeaderRow = None,
    separator: Separator = None,
    decimal: Decimal = None,
    encoding: Encoding = None,
) -> None:
    """Test a frozen model on another hospital's patients."""
    with loading():
        from cardio_core.cli import cohorts, established, scoring

    reading = cohorts.options(sheet, header_row, separator, decimal, encoding)
    wishes = scoring.Wishes(maps or [], unknown or [], levels or [], units or [], factors or [])
    comparators = established.ScoreWishes(scores, score_inputs or [])
    scoring.validate(
        model,
        days,
        file,
        reading,
        wishes,
        comparators,
        {"centre": centre, "subgroups": subgroups, "cut_offs": cut_offs},
        ResultsFolder(out, "validation", [model, file]),
        population_rate,
        update,
    )


def _is_for_the_dashboard(first: str) -> bool:
    """An option or a model file. A file that happens to be called "run" does not hide that command."""
    if first == "--help" or first in typer.main.get_group(app).commands:
        return False
    return first.startswith("-") or bool(Path(first).suffix) or Path(first).is_file()


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or _is_for_the_dashboard(arguments[0]):
        arguments = ["dashboard", *arguments]
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", dict)(encoding="utf-8")
    try:
        app(arguments, prog_name="cardio")
    except UnsettledError as error:
        _refuse(f"{error} Use {error.options}.")
    except InputError as error:
        _refuse(str(error))
    except ValidationError as error:
        _refuse(first_problem(error))
    except ValueError as error:
        if not missing_library(error):
            raise
        _refuse(missing_library(error))
    except OSError as error:  # as when the help meets a full disk
        _refuse(f"The command could not go on: {error.strerror}.")


def _refuse(sentence: str) -> NoReturn:
    say(sentence)
    try:
        getattr(sys.stdout, "flush", dict)()
    except OSError:
        sys.stdout = None
    sys.exit(2)
