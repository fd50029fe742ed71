"""What an earlier release stored, in today's form."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from cardio_core.predictors.trees import DOUBT, TreeEnsemble

Fields = dict[str, Any]


def _target(target: Fields) -> Fields:
    target["prevalence_weighted"] = target.pop("anchored")
    return target


def recipe_from_format_1(recipe: Fields) -> Fields:
    """With what ran stated outright, where that is no longer the default."""
    earlier = {"blend": {"splines": 1, "forest": 1, "xgboost": 1}, "gradient-boosting": {"splits": "exact"}}
    given = recipe["settings"]
    stated = {name: given.get(name, {}) | own for name, own in earlier.items() if name in recipe["models"]}
    return recipe | {"directions": False, "settings": given | stated}


def _function(function: Fields) -> Fields | TreeEnsemble:
    """Format 1 had a second form of trees: the nodes of all, end to end."""
    if function["kind"] == "committee":
        return function | {"members": [_function(member) for member in function["members"]]}
    if function["kind"] != "trees":
        return function
    ends = np.cumsum(function["sizes"])[:-1]
    parts = (np.split(np.array(function[key]), ends) for key in ("left", "right", "column", "threshold", "values"))
    start = np.array(function["start"]) - DOUBT * function["probabilities"]
    return TreeEnsemble.of_nodes(zip(*parts, strict=True), function["columns"], start, function["probabilities"])


def model_from_format_1(model: Fields) -> Fields:
    steps = model.pop("pipeline")
    predictor = {
        "copula": steps["filler"],
        "encoding": steps["design"],
        "function": _function(steps["scorer"]),
        "calibration": steps["calibration"],
        "update": model.pop("update"),
    }
    return model | {
        "predictor": predictor,
        "target": _target(model["target"]),
        "recipe": recipe_from_format_1(model["recipe"]),
        "refits": list(map(_function, model["refits"])),
    }


def model_from_format_2(model: Fields) -> Fields:
    """Its intervals came from refits on parts of the cohort."""
    refits, scale = model.pop("refits"), model.pop("refit_scale")
    if len(refits) < 3:
        return model | {"uncertainty": None}
    shared = {key: model["predictor"].get(key) for key in ("calibration", "update")}
    draws = [{"function": refit} | shared for refit in refits]
    multiplier = stdtrit(len(refits) - 1, 0.975) * scale * np.sqrt(len(refits) / (len(refits) - 1))
    return model | {"uncertainty": {"draws": draws, "multiplier": multiplier, "refits": True}}


def run_from_format_1(run: Fields) -> Fields:
    """Format 1 called the fit on all patients fold 0, and kept calibrations in place of predictors."""
    for fold in run["folds"]:
        for key in ("number", "failures", "rechosen"):
            fold.pop(key, None)
        for fit in fold["fits"].values():
            del fit["calibration"]
        for selected in fold["selections"]:
            selected["fold"] = selected["fold"] or None
    changes = {"format": 2, "target": _target(run["target"]), "recipe": recipe_from_format_1(run["recipe"])}
    return run | changes | {"final": run["folds"][0], "folds": run["folds"][1:]}
