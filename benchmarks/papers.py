"""The three papers' experiments, with their own figures beside ours."""

import numpy as np

from benchmarks.cohorts import load
from benchmarks.measuring import ratio, run_peer, timed
from benchmarks.selection import Rows
from cardio_core import Outcome, load_recipe, run_recipe
from cardio_core.cohort.cohort import Cohort
from cardio_core.cohort.editing import choose_outcome
from cardio_core.cohort.steps import EditVariables
from cardio_core.events import ignore
from cardio_core.models import MODELS
from cardio_core.selection import SELECTORS
from cardio_core.validation.folds import CrossValidation
from cardio_core.validation.leakage import leaky_figures
from cardio_core.validation.plan import checked_dataset, plan_folds
from cardio_core.validation.run import Run

# The first paper's percentages, for logistic, forest, boosting, XGBoost, perceptron and convolutional models.
PUBLISHED = {
    "hybrid-paper": {
        "+none+none": ("Table 5: all variables", (87.1, 90.7, 89.3, 89.8, 80.3, 76.8)),
        "+hybrid+none": ("Table 7: hybrid", (87.1, 88.4, 86.2, 85.0, 78.7, 77.2)),
        "+hybrid+smote-tomek": ("Table 6: hybrid, SMOTETomek", (89.9, 99.9, 97.3, 99.8, 99.6, 99.8)),
    },
    "hybrid-paper-selectors": {
        "+chi-square": ("Table 7: chi-square", (79.9, 79.5, 82.5, 77.9, 74.4, 75.3)),
        "+boosting-importance": ("Table 7: boosting", (78.5, 83.8, 83.3, 83.1, 66.5, 70.0)),
        "+rfe": ("Table 7: RFE", (82.2, 84.5, 85.0, 84.1, 67.7, 74.5)),
        "+rfecv": ("Table 7: RFECV", (87.2, 84.7, 88.0, 84.8, 73.4, 74.9)),
    },
    "hybrid-paper-samplers": {
        "+under": ("Table 8: under-sampling", (88.0, 94.7, 82.5, 92.5, 88.1, 87.3)),
        "+over": ("Table 8: over-sampling", (84.1, 87.6, 82.0, 80.9, 78.9, 77.2)),
        "+borderline-smote": ("Table 8: Borderline-SMOTE", (87.1, 99.1, 95.7, 98.6, 98.9, 98.8)),
    },
}
ABLATION = {
    "+none+none": ("Table 9 accuracy: neither", (96.1, 97.1, 97.1, 96.9, 95.1, 96.5)),
    "+none+smote-tomek": ("Table 9 accuracy: sampling", (85.6, 99.0, 98.0, 99.3, 97.6, 98.9)),
    "+hybrid+none": ("Table 9 accuracy: selection", (96.3, 97.3, 95.7, 97.2, 95.4, 95.7)),
    "+hybrid+smote-tomek": ("Table 9 accuracy: both", (83.0, 98.6, 96.6, 98.8, 98.1, 96.8)),
}


def _percent(run: Run, name: str, key: str) -> str:
    performance = run.summary.assessment.performance.get(name)
    return f"{100 * performance.metrics[key].value:.1f}" if performance else "failed"


def first_paper() -> Rows:
    """The first paper on Fujian: AUC in percent unless stated, the paper's / ours."""
    for preset, tables in PUBLISHED.items():
        recipe = load_recipe(preset)
        run, labels = run_recipe(load("fujian"), recipe), [MODELS[name].label for name in recipe.models]
        for key, own in (("auc", tables), ("accuracy", ABLATION if preset == "hybrid-paper" else {})):
            for suffix, (title, figures) in own.items():
                cells = (
                    f"{theirs} / {_percent(run, name + suffix, key)}"
                    for name, theirs in zip(recipe.models, figures, strict=True)
                )
                yield {"Experiment": title, **dict(zip(labels, cells, strict=True))}
        if preset == "hybrid-paper":
            both = recipe.but(selectors=("hybrid",), samplers=("smote-tomek",))
            data = checked_dataset(load("fujian"), both)
            leaky = leaky_figures(data, both, plan_folds(load("fujian"), data, both.validation, both.seed))
            cells = (
                f"{theirs} / {100 * leaky[label].auc:.1f}"
                for label, theirs in zip(labels, tables["+hybrid+smote-tomek"][1], strict=True)
            )
            yield {"Experiment": "Table 6, sampled before the split", **dict(zip(labels, cells, strict=True))}


def eight_classes(with_later_columns: bool) -> Cohort:
    cohort = choose_outcome(load("uci"), Outcome(column="LET_IS"))
    later = {
        name: {"role": "predictor", "known_at": "admission"}
        for name in cohort.state.variables
        if name not in {"ID", "LET_IS"}
    }
    return cohort.then(EditVariables(changes=later)) if with_later_columns else cohort


def second_paper() -> Rows:
    """The second paper's best cells, all one-vs-one, in percent. Always answering "alive" is right for 84.1%."""
    published = {
        "svm+none": 91,
        "adaboost+none": 90,
        "adaboost+mrmr": 91,
        "adaboost+boruta": 91,
        "adaboost+rfe": 91,
    }
    cells = {
        "selectors": ("none", "mrmr", "boruta", "rfe"),
        "models": ("svm", "adaboost"),
        "strategies": ("one-vs-one",),
    }
    recipe = load_recipe("multiclass-paper").but(**cells)
    runs = {
        title: run_recipe(eight_classes(later), recipe)
        for title, later in (("122 columns", True), ("At admission", False))
    }
    for name, theirs in published.items():
        ours = {
            f"{title}: accuracy (balanced)": f"{_percent(run, name, 'accuracy')} "
            f"({_percent(run, name, 'balanced_accuracy')})"
            for title, run in runs.items()
        }
        yield {"Cell": runs["At admission"].summary.cells[name].label, "The paper's accuracy": theirs} | ours


def third_paper() -> Rows:
    """The third paper's filters and wrapper on WHAS500, since its own cohort is not public: AUC in percent."""
    run = run_recipe(load("whas500"), recipe := load_recipe("filters-paper"))
    for selected in run.summary.final.selections:
        figures = {MODELS[name].label: _percent(run, f"{name}+{selected.selection}", "auc") for name in recipe.models}
        yield {
            "Filter": SELECTORS[selected.selection].label,
            **figures,
            "Chosen on all patients": ", ".join(selected.chosen),
        }


def grid() -> Rows:
    """The second paper's grid on UCI without Boruta, against an imbalanced-learn pipeline for each cell.

    A run fits each cell four times, to calibrate it, and selects again on all patients. The peer fits each cell once,
    as we do in the second row.
    """
    cohort, whole = eight_classes(False), load_recipe("multiclass-paper")
    data = checked_dataset(cohort, whole)
    (fold,) = plan_folds(cohort, data, whole.validation, whole.seed)
    given = {"X": np.delete(data.X, fold.test, axis=0), "y": np.delete(data.y, fold.test), "new": data.X[fold.test]}
    recipe = whole.but(selectors=[name for name in whole.selectors if name != "boruta"])
    theirs = run_peer("selectors", "grid", **given, selectors=recipe.selectors)["seconds"]
    yield {"Ours": "The whole run"} | ratio(theirs, timed(run_recipe, cohort, recipe)[0])
    once = CrossValidation(data, recipe, calibrate=False, with_reference=False)
    yield {"Ours": "One fit for each cell"} | ratio(theirs, timed(once.run, [fold], ignore)[0])
