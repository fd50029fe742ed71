"""A paper's methods, written from what ran. Each method's own account is kept beside it."""

import re

import numpy as np

from cardio_core.catalogue import Method
from cardio_core.cohort.dataset import Dataset
from cardio_core.cohort.derivations import level_positions
from cardio_core.cohort.repeats import original_rows
from cardio_core.errors import counted
from cardio_core.models import MODELS, STRATEGIES
from cardio_core.preprocessing import CAPPINGS, SCALINGS
from cardio_core.recipe import COMPACT, REFERENCE, Recipe
from cardio_core.reporting.analysed import Analysed, in_series
from cardio_core.reporting.document import paragraph
from cardio_core.reporting.exhibits.model import directions_in_words
from cardio_core.sampling import SAMPLERS
from cardio_core.scores.comparison import comparators
from cardio_core.selection import SELECTORS
from cardio_core.statistics import calibration, comparison, metrics, optimism
from cardio_core.statistics.centres import ACCOUNT as POOLING
from cardio_core.statistics.sample_size import sample_size

_LEVELLED = "Its mean risk on simulated patients was then set to that of the calibrated fits."
_BLANKS = {
    "unknown": "Missing values were drawn from a Gaussian copula of the other predictors, "
    "conditional on the outcome only in rows being "
    "fitted; each prediction is the mean over a fixed set of draws.",
    "median": "Missing values were replaced by the training median or most common level.",
    "predictive": "Missing values were replaced by the training median, "
    "with an indicator of missingness as a further predictor.",
    "complete-cases": "Only patients with no missing predictor were analysed.",
    "available-cases": "Each model used the patients who were complete for its variables.",
}


def _described(method: Method, recipe: Recipe, timed: bool) -> str:
    def label(one: Method) -> str:
        return _lower((one.counterpart if timed else "") or one.label)

    settings, parts = method.settings(recipe.settings.get(method.name, {})), []
    for parameter in method.parameters:
        value = settings[parameter.name]
        unused = (settings.get("cut") == "count" and parameter.name in {"model", "folds"}) or (
            parameter.name == "count" and (not value or settings.get("cut", "count") != "count")
        )
        unused |= timed and parameter.name == "splits"
        if recipe.tune and parameter.search and parameter.name not in recipe.settings.get(method.name, {}):
            value = f"tuned among {', '.join(map(str, parameter.search))}"
        elif parameter.at_zero and not value:
            value = parameter.at_zero
        if not unused and not isinstance(value, tuple) and parameter.name != "most":
            parts.append(
                f"{_lower(parameter.label.partition(' (')[0])}: "
                f"{_lower((parameter.choices or {}).get(str(value), str(value)))}"
            )
    if method.members:
        parts.append(
            f"mean log {'hazard' if timed else 'odds'} of {', '.join(label(MODELS[one]) for one in method.members)}"
        )
    return label(method) + (f" ({'; '.join(parts)})" if parts else "")


def _lower(text: str) -> str:
    first = text.partition(" ")[0]
    return (
        text[:1].lower() + text[1:]
        if first[1:].islower() and not first.startswith(("Boruta", "Bayesian", "Cox"))
        else text
    )


def records_in_words(data: Dataset) -> str:
    patients = len(np.unique(data.patients))
    return (
        counted(patients, "patient") if patients == len(data.y) else f"{len(data.y):,} records of {patients:,} patients"
    )


def model_in_words(analysed: Analysed) -> str:
    cell = analysed.run.summary.cells[analysed.name]
    family = "Cox" if analysed.run.summary.target.horizon else "logistic"
    named = {
        "compact": f"an additive {family} model of few variables (the compact model)",
        "points": "a point score",
        "blend": "a blend of spline regression, a random forest and XGBoost",
    }
    return named.get(cell.model, _lower(cell.label.partition(" · ")[0]))


def methods(analysed: Analysed) -> dict[str, str]:
    """A paragraph for each heading."""
    uncertainty = analysed.model.uncertainty
    paragraphs = {
        "Patients and outcome": _patients(analysed),
        "Predictors": _predictors(analysed),
        "Model development": paragraph(_development(analysed), uncertainty.method if uncertainty else ""),
        "Internal validation": _validation(analysed),
        "Further analyses": _further(analysed),
    }
    return {title: text for title, text in paragraphs.items() if text}


def _has_copies(analysed: Analysed) -> bool:
    data = analysed.run.data
    if len(np.unique(data.patients)) == len(data.rows):  # spares hashing the file each time that the page is drawn
        return False
    return len(np.unique(original_rows(analysed.run.cohort.state)[data.rows])) < len(data.rows)


def _patients(analysed: Analysed) -> str:
    run, target = analysed.run, analysed.run.summary.target
    size = sample_size(run.data, run.summary.recipe.listed_variables)
    status = target.inputs.variables[target.outcome.column]
    rivals = " or ".join(f'"{status.levels[at].label}"' for at in level_positions(status, target.outcome.competing))
    judged = analysed.evidence.predictions.target.horizon
    return paragraph(
        f'We analysed {records_in_words(run.data)}. The outcome was "{target.name}".',
        "Records that agreed in all but any ID were counted as one patient's." if _has_copies(analysed) else "",
        f"Models were fitted for that horizon, and are judged here at {judged:g} days."
        if judged != target.horizon
        else "",
        f"A competing event, {rivals}, ruled the event out, and risks are cumulative incidences." if rivals else "",
        f"The sample was enriched, so risks, rates and measures of performance were weighted to a population rate of "
        f"{target.rates[1]:.1%}; counts of patients are unweighted."
        if target.prevalence_weighted
        else "",
        size.sentence,
    )


def _predictors(analysed: Analysed) -> str:
    summary, variables = analysed.run.summary, analysed.run.cohort.state.variables
    recipe, choices = summary.recipe, summary.recipe.preprocessing

    def labels(names: tuple[str, ...]) -> str:
        return in_series([variables[name].label for name in dict.fromkeys(names)])

    listed = recipe.listed_variables
    return paragraph(
        f"There were {counted(len(summary.candidates), 'candidate variable')}, known at {summary.target.moment}.",
        f"Of those, {len(set(listed))} were prespecified and offered to the model: {labels(listed)}." if listed else "",
        f"{labels(recipe.force_in)} had to be kept." if recipe.force_in and not listed else "",
        f"{labels(recipe.force_out)} had been set aside beforehand." if recipe.force_out else "",
        _BLANKS[choices.blanks]
        if np.isnan(analysed.run.data.X).any() or choices.needs_every_value
        else "No value was missing.",
        f"Extreme values were {_lower(CAPPINGS[choices.capping])}.",
        *(
            f"{variables[name].label} was capped at {low:g} and {high:g}."
            for name, (low, high) in choices.limits.items()
        ),
        "" if choices.scaling == "none" else f"Measurements were scaled ({SCALINGS[choices.scaling].lower()}).",
        "Nominal variables entered as indicators, and ordinal variables by their level numbers.",
    )


def _development(analysed: Analysed) -> str:
    summary, cell = analysed.run.summary, analysed.run.summary.cells[analysed.name]
    recipe, timed = summary.recipe, bool(summary.target.horizon) and cell.sampler == "none"
    selector, sampler, model = cell.methods
    own, family = recipe.only(cell), "Cox" if timed else "logistic"
    words = directions_in_words(summary.directions, analysed.run.cohort.state.variables)
    accounts = _accounts([selector, model, *(MODELS[name] for name in model.members), sampler], family)
    others = len(analysed.evidence.labels.keys() - {cell.name, REFERENCE})
    when = "" if cell.selector == "none" else f"{'before' if recipe.sample_first else 'after'} selection "
    calibrated = (
        f"The model was calibrated by {'a slope and a baseline hazard' if timed else 'Platt scaling'} on unsampled "
        "training patients that it had not been fitted to."
    )
    return paragraph(
        f"The reported model was {model_in_words(analysed)}{_settings(model, own, timed)}.",
        "" if cell.selector in {"none", "list"} else f"Variables were selected by {_described(selector, own, timed)}.",
        *accounts,
        f"It was limited to {recipe.most_variables} variables."
        if cell.selector == "projection" and recipe.most_variables
        else "",
        f"Directions of effect were fixed beforehand ({words})." if words and model.directed else "",
        ("The model was of the subdistribution hazard." if model.projected else "Each cause had its own hazard.")
        if summary.target.kind.causes > 1
        else "",
        "Classes were not rebalanced."
        if cell.sampler == "none"
        else f"Training rows were rebalanced {when}by {_described(sampler, own, timed)}.",
        "" if cell.strategy == "ordinary" else f"Classes were combined {STRATEGIES[cell.strategy].lower()}.",
        "Only the model's overall level was calibrated." if model.projected else calibrated,
        "" if cell.sampler == "none" else _LEVELLED,
        f"Ridge {family} regression on all candidate variables was the reference."
        if analysed.evidence.has_reference(cell.name)
        else "",
        f"The supplement describes {counted(others, 'other model')}." if others else "",
        "The compact model was preferred unless another's AUC was significantly higher."
        if others and cell.name == summary.assessment.best and COMPACT in analysed.evidence.labels
        else "",
    )


def _settings(method: Method, recipe: Recipe, timed: bool) -> str:
    found = re.search(r" \(.*\)$", _described(method, recipe, timed))
    return found[0] if found else ""


def _accounts(used: list[Method], family: str) -> list[str]:
    return list(dict.fromkeys(one.account.format(family=family) for one in used))


def other_models(analysed: Analysed) -> str:
    """The supplement's account of the models that are not reported."""
    summary, timed = analysed.run.summary, bool(analysed.run.summary.target.horizon)
    cells = [summary.cells[name] for name in analysed.evidence.labels if name not in {analysed.name, REFERENCE}]
    crossed = [cell for cell in cells if not MODELS[cell.model].projected]
    models = [MODELS[name] for name in dict.fromkeys(cell.model for cell in cells)]
    selectors = [
        SELECTORS[name] for name in dict.fromkeys(cell.selector for cell in crossed) if name not in {"none", "list"}
    ]
    samplers = [SAMPLERS[name] for name in dict.fromkeys(cell.sampler for cell in crossed) if name != "none"]

    def each(used: list[Method]) -> str:
        return in_series([_described(one, summary.recipe, timed) for one in used])

    those = (
        "Other than for the compact model and the point score, variables" if len(crossed) < len(cells) else "Variables"
    )
    members = [MODELS[name] for model in models for name in model.members]
    return paragraph(
        f"We also fitted {each(models)}." if cells else "",
        f"{those} were selected by {each(selectors)}." if selectors else "",
        f"Training rows were rebalanced by {each(samplers)}." if samplers else "",
        *_accounts([*selectors, *models, *members, MODELS["logistic"]], "Cox" if timed else "logistic"),
    )


def _software(analysed: Analysed) -> str:
    recipe = analysed.run.summary.recipe
    unused = {
        "jax": "cnn" not in recipe.models,
        "imbalanced-learn": recipe.samplers == ("none",),
    }
    used = (f"{name} {number}" for name, number in analysed.model.origin.versions.items() if not unused.get(name))
    return f"Software: {', '.join(used)}."


def _validation(analysed: Analysed) -> str:
    summary, evidence, data = analysed.run.summary, analysed.evidence, analysed.run.data
    held, recipe, kind = evidence.predictions, summary.recipe, evidence.predictions.target.kind
    together = ", and all records of a patient on one side" if len(np.unique(data.patients)) < len(data.y) else ""
    decision = (
        "Patients were flagged when their risk exceeded the training event rate."
        if kind.has_event
        else "Each patient was assigned to the class whose risk most exceeded its training rate."
    )
    return paragraph(
        f"Performance was estimated by {evidence.design} (seed {recipe.seed}), with every step above repeated within "
        f"each training set{together}. The reported model was then fitted to all patients.",
        optimism.ACCOUNT if summary.optimism else "",
        "Patients were assigned to the most likely class before calibration."
        if recipe.decision == "most-likely"
        else decision,
        "For ranking, each fold's risks were centred on the same simulated patients." if held.levelled else "",
        metrics.account(held),
        calibration.account(kind),
        comparison.account(held) if len(held.risks) > 1 else "",
        "The best AUC was corrected for being picked by bootstrap bias correction."
        if evidence.assessment.corrected and analysed.name == evidence.assessment.best
        else "",
        _software(analysed),
    )


def _scores(analysed: Analysed) -> str:
    columns = analysed.analysis.score_columns
    if not (columns and analysed.run.summary.target.kind.has_event):
        return ""
    scores = [one.score for one in comparators(analysed.evidence, analysed.name, columns)[0]]
    named = in_series([f"{one.label} ({one.source}; built for {one.built_for})" for one in scores])
    return named and (
        f"The model was compared with {named}. Each score was computed as published for every patient with its "
        "inputs, whatever their presentation."
    )


def _added_value(analysed: Analysed) -> str:
    request, added, run = analysed.added_request, analysed.added_value, analysed.run
    if request is None or added is None:
        return ""
    tested = records_in_words(request.dataset(run.cohort, run.summary.recipe))
    return (
        f"We assessed what {added.markers} added to {added.base}, in the {tested} with those values. "
        f"{added.tests.account(bool(run.summary.target.horizon))} {'Compact models' if request.score else 'Models'} "
        "without and with the markers were also developed in the same folds, for paired changes in AUC, Brier score "
        f"and net benefit in {added.changes.patients:,} held-out patients."
    )


def _further(analysed: Analysed) -> str:
    found = analysed.centres
    return paragraph(
        _scores(analysed),
        _added_value(analysed),
        f'The model was developed again without each value of "{found.label}" in turn, and judged in that centre.'
        if found
        else "",
        POOLING if found and found.pooled else "",
    )
