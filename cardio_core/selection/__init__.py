"""The catalogue of selectors."""

from cardio_core.catalogue import Catalogue, Method, Parameter

_RULE = Parameter("rule", "Size of the set", "best", choices={"best": "Best score", "fewer": "Fewer variables"})
_RANKER = Parameter("ranker", "Ranking model", "fast", choices={"fast": "Fast", "paper": "The paper's XGBoost"})
_METRIC = Parameter("metric", "Score for elimination", "auc", choices={"auc": "AUC", "accuracy": "Accuracy"})
_FOLDS = Parameter("folds", "Inner folds", 3, 2, 10)
_ELIMINATION = Parameter(
    "elimination",
    "Second stage",
    "importance",
    choices={"importance": "Drop the least important (RFECV)", "each": "Try dropping each (Algorithm 1)"},
)

SELECTORS = Catalogue(
    "selector",
    Method("none", "All variables", "No selection: every predictor is used.", "selection.base:Selector"),
    Method(
        "hybrid",
        "Hybrid",
        "An XGBoost gain threshold, then recursive elimination among the survivors.",
        "selection.hybrid:Hybrid",
        (_RULE, _RANKER, _METRIC, _ELIMINATION, _FOLDS),
        cost=1.0,
    ),
)
