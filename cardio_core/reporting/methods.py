"""A methods paragraph, written from the recipe that ran."""

from cardio_core.catalogue import Method
from cardio_core.cohort.dataset import Target, follow_up_sentence
from cardio_core.models import MODELS, STRATEGIES
from cardio_core.preprocessing import CAPPINGS, SCALINGS
from cardio_core.recipe import POINTS, Recipe
from cardio_core.reporting.exhibits.model import directions_in_words
from cardio_core.risk.model import RiskModel
from cardio_core.sampling import SAMPLERS
from cardio_core.selection import SELECTORS
from cardio_core.statistics.metrics import Evidence
from cardio_core.validation.results import RunSummary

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
_HYBRID = (
    "Hybrid selection keeps the variables whose XGBoost gain is above the threshold with the best inner "
    "cross-validated {}, and then eliminates among them recursively."
)
_COMPACT = (
    "The compact model was obtained by projection. A penalised {family} model with a quadratic spline for each "
    "measurement was fitted to all candidate variables, with penalties set by the marginal likelihood. Variables were "
    "added by forward selection to reproduce its linear predictor, and an additive model of those was fitted to its "
    "predicted risks. Only its overall level was then calibrated."
)
_POINTS = (
    "The point score approximates the same linear predictor with steps at round cut-offs, chosen by forward selection "
    "and rounded to whole points."
)


def _directions(summary: RunSummary, evidence: Evidence) -> str:
    models = [_lower(MODELS[name].label) for name in summary.recipe.models if MODELS[name].directed]
    words = directions_in_words(summary.directions, evidence.cohort.state.variables)
    return f"Directions of effect were fixed beforehand in {', '.join(models)} ({words})." if words and models else ""


def intervals(target: Target) -> str:
    if not target.horizon:
        return (
            "The AUC has DeLong's variance, and other metrics have bootstrap variances, with patients as the units."
            + (
                " Calibration was assessed by its intercept, slope and a spline curve, and usefulness by net benefit."
                if target.kind.has_event
                else ""
            )
        )
    slope = "logistic regression" if target.outcome.competing else "Cox regression"
    return (
        f"At {target.horizon:g} days, the time-dependent AUC, Uno's C, the Brier score, the spline calibration curve "
        "and net benefit were weighted by the inverse probability of censoring, from the Kaplan-Meier method. The "
        f"calibration slope is from {slope}. The AUC and both C indices have influence-function variances, and the "
        "losses bootstrap variances, with patients as the units."
    )


def _described(method: Method, recipe: Recipe, timed: bool) -> str:
    def label(one: Method) -> str:
        return _lower((one.counterpart if timed else "") or one.label)

    settings, parts = method.settings(recipe.settings.get(method.name, {})), []
    for parameter in method.parameters:
        value = settings[parameter.name]
        unused = (settings.get("cut") == "count" and parameter.name in {"model", "folds"}) or (
            parameter.name == "count" and (not value or settings.get("cut", "count") != "count")
        )
        if recipe.tune and parameter.search and parameter.name not in recipe.settings.get(method.name, {}):
            value = f"tuned among {', '.join(map(str, parameter.search))}"
        elif parameter.at_zero and not value:
            value = parameter.at_zero
        elif isinstance(value, tuple):
            value = ", ".join(value)
        if not unused:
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


def methods(summary: RunSummary, evidence: Evidence, model: RiskModel) -> list[str]:
    recipe, choices = summary.recipe, summary.recipe.preprocessing
    counts, labels = summary.final.training, evidence.cohort.state.variables

    timed = bool(summary.target.horizon)
    projected = [name for name in recipe.models if MODELS[name].projected and name not in summary.failures]
    crossed = [name for name in recipe.models if not MODELS[name].projected]
    others = " for the other models" if projected else ""

    def listed(catalogue: dict[str, Method], names: tuple[str, ...]) -> str:
        return "; ".join(_described(catalogue[name], recipe, timed and recipe.samplers == ("none",)) for name in names)

    data = [
        f"We analysed {sum(counts):,} records"
        + (f" with {counts[1]:,} events" if summary.target.kind.has_event else f" in {len(counts)} classes")
        + ".",
        f'The outcome was "{summary.target.name}", predicted from {len(summary.candidates)} '
        f"candidate variables known at {summary.target.moment}.",
        follow_up_sentence(evidence.cohort) if timed else "",
        "Each cause had its own hazard, and risks are cumulative incidences." if summary.target.kind.causes > 1 else "",
        f"Risks were anchored to a rate of {summary.target.rates[1]:.1%}." * summary.target.prevalence_weighted,
        _BLANKS[choices.blanks],
        f"Extreme values were {_lower(CAPPINGS[choices.capping])}.",
        *(f"{labels[name].label} was capped at {low:g} and {high:g}." for name, (low, high) in choices.limits.items()),
        f"Scaling: {_lower(SCALINGS[choices.scaling])}.",
    ]
    whose = "" if recipe.listed_variables else others
    selection = f"Variables were selected{whose} by: {listed(SELECTORS, recipe.selectors)}."
    if recipe.selectors == ("none",):
        selection = f"No variables were selected{others}."
    calibration = "a slope and a baseline hazard" if timed else "Platt scaling"
    modelling = [
        _COMPACT.format(family="Cox" if timed else "logistic") if projected else "",
        "With competing events, it models the subdistribution hazard."
        if projected and summary.target.kind.causes > 1
        else "",
        f"It was limited to {recipe.most_variables} variables." if projected and recipe.most_variables else "",
        _POINTS if POINTS in projected else "",
        _directions(summary, evidence),
        _HYBRID.format("C-index" if timed else "AUC") if crossed and "hybrid" in recipe.selectors else "",
        selection if crossed or recipe.listed_variables else "",
        *(
            f"Forced {way}: {', '.join(labels[name].label for name in names)}."
            for way, names in (("in", recipe.force_in), ("out", recipe.force_out))
            if names
        ),
        "Classes were not rebalanced."
        if recipe.samplers == ("none",) or not crossed
        else f"Training rows were rebalanced{others}, {'before' if recipe.sample_first else 'after'} selection, by: "
        f"{listed(SAMPLERS, recipe.samplers)}.",
        f"The models were: {listed(MODELS, recipe.models)}.",
        f"Classes were combined as: {', '.join(STRATEGIES[name].lower() for name in recipe.strategies)}."
        * (not summary.target.kind.has_event),
        f"Ridge {'Cox' if timed else 'logistic'} regression on all variables was the reference.",
        f"Each {'other ' * bool(projected)}model was calibrated by {calibration} "
        "on unsampled training rows that it had not been fitted to.",
    ]
    validation = [
        f"Performance was estimated by {recipe.validation.describe()} (seed "
        f"{recipe.seed}), with every step above repeated within each "
        "training set, and all records of a patient on one side.",
        "Patients were classed by the most likely class before calibration."
        if recipe.decision == "most-likely"
        else "Patients were flagged when their risk exceeded the training event rate.",
        "For ranking, each fold's risks were centred on the same made-up patients, since its event rate differs."
        if evidence.predictions.levelled
        else "",
        intervals(summary.target),
        "Variances from cross-validation were widened by the disagreement between the folds' models."
        * evidence.predictions.cross_validated,
        "The best AUC was corrected for being picked by bootstrap bias correction."
        * bool(summary.assessment.corrected),
        f"The reported model is {model.label}, with {len(model.inputs.names)} variables, fitted to all patients.",
        f"Software: {', '.join(f'{name} {number}' for name, number in model.origin.versions.items())}.",
    ]
    return [" ".join(filter(None, sentences)) for sentences in (data, modelling, validation)]
