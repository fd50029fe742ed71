"""The catalogue of selectors."""

from cardio_core.catalogue import CLASSES, ONE_EVENT, TIMES, Catalogue, Method, Parameter
from cardio_core.models import MODELS

# A search on more rows than this would take longer and choose the same.
MOST_ROWS_SEARCHED = 20_000

_RULE = Parameter("rule", "Size of the set", "best", choices={"best": "Best score", "fewer": "Fewer variables"})
_RANKER = Parameter("ranker", "Ranking model", "fast", choices={"fast": "Fast", "paper": "The paper's XGBoost"})
_METRIC = Parameter("metric", "Score for elimination", "auc", choices={"auc": "AUC", "accuracy": "Accuracy"})
_FOLDS = Parameter("folds", "Inner folds", 3, 2, 10)
_SIZE = Parameter("count", "Variables to keep (0 goes by the score)", 0, 0, 5000)
_ELIMINATION = Parameter(
    "elimination",
    "Second stage",
    "importance",
    choices={"importance": "Drop the least important (RFECV)", "each": "Try dropping each (Algorithm 1)"},
)
_CUTS = {"count": "At a set number", "curve": "Where a model scores best", "forward": "Forward, until the error rises"}
_CUT = (
    Parameter("cut", "Cut the ranking", "count", choices=_CUTS),
    Parameter("count", "Variables to keep at a set number", 10, 1, 5000),
    Parameter(
        "model",
        "Model that scores a cut",
        "logistic",
        choices={name: one.label for name, one in MODELS.items() if not one.projected},
    ),
    _FOLDS,
)
_CRITERIA = {"mid": "Information, difference", "miq": "Information, quotient", "fcq": "F statistic over correlation"}


def _ranking(
    name: str, label: str, help: str, source: str, *own: Parameter, cost: float = 0.02, growth: float = 1
) -> Method:
    """Rankings that read a fitted model also take a time to an event; those that compare classes do not."""
    rare, outcomes = name not in {"mrmr", "rfe"}, CLASSES + TIMES if source.startswith("embedded") else CLASSES
    return Method(name, label, help, f"selection.{source}", (*own, *_CUT), rare, cost, growth, outcomes=outcomes)


_RANKINGS = (
    _ranking(
        "mrmr",
        "mRMR",
        "Prefers variables that tell about the outcome and little about each other.",
        "information:Mrmr",
        Parameter("criterion", "Criterion", "mid", choices=_CRITERIA),
    ),
    _ranking(
        "rfe", "RFE", "Drops the weakest variable of an XGBoost model, again and again.", "embedded:Rfe", cost=0.2
    ),
    _ranking("chi-square", "Chi-square", "Ranks by each variable's test against the outcome.", "information:ChiSquare"),
    _ranking(
        "mutual-information",
        "Mutual information",
        "Ranks by what each variable alone tells about the outcome.",
        "information:MutualInformation",
    ),
    _ranking(
        "mifs-u",
        "MIFS-U",
        "Mutual information, less what the variables already chosen account for.",
        "information:MifsU",
        Parameter("beta", "Weight of redundancy", 1.0, 0, 10),
        Parameter("second_pass", "Variables in a second pass (0 for none)", 0, 0, 5000),
    ),
    _ranking(
        "boosting-importance",
        "Gradient-boosting importance",
        "Ranks by each variable's share of a boosted model's gain.",
        "embedded:BoostingImportance",
        cost=0.25,
    ),
    _ranking(
        "czcl",
        "CZCL (reconstructed)",
        "Ranks by the distance between classes without each variable.",
        "euclidean:Czcl",
        cost=0.15,
        growth=2,
    ),
    _ranking(
        "inverse-czcl",
        "Inverse CZCL (reconstructed)",
        "The CZCL order, reversed.",
        "euclidean:InverseCzcl",
        cost=0.15,
        growth=2,
    ),
    _ranking(
        "disagreement",
        "Disagreement (reconstructed)",
        "Least distance between classes first.",
        "euclidean:Disagreement",
    ),
    _ranking(
        "inverse-disagreement",
        "Inverse disagreement (reconstructed)",
        "Most distance between classes first.",
        "euclidean:InverseDisagreement",
    ),
)
_RANKING_LABELS = {method.name: method.label for method in _RANKINGS}
_BORUTA_KEEPS = {"confirmed": "Confirmed", "tentative": "Confirmed and tentative", "majority": "Majority vote"}

SELECTORS = Catalogue(
    "selector",
    Method(
        "none",
        "All variables",
        "No selection: every predictor is used.",
        "selection.base:Selector",
        outcomes=CLASSES + TIMES,
    ),
    Method(
        "hybrid",
        "Hybrid",
        "An XGBoost gain threshold, then recursive elimination among the survivors.",
        "selection.hybrid:Hybrid",
        (_RULE, _RANKER, _METRIC, _ELIMINATION, _SIZE, _FOLDS),
        account="Hybrid selection keeps the variables whose XGBoost gain is above the threshold that scores best in "
        "inner cross-validation, and then eliminates among them recursively.",
        cost=0.8,
        outcomes=CLASSES + TIMES,
    ),
    Method(
        "list",
        "Prespecified list",
        "The variables that you name beforehand. Best when events are few.",
        "selection.simple:Listed",
        (Parameter("variables", "Variables", ()),),
        outcomes=CLASSES + TIMES,
    ),
    Method(
        "lasso",
        "Lasso",
        "A penalty that sets weak variables' weights to zero.",
        "selection.embedded:Lasso",
        (_FOLDS,),
        cost=0.4,
        outcomes=CLASSES + TIMES,
    ),
    Method(
        "boruta",
        "Boruta",
        "Keeps variables that beat shuffled copies of themselves in a forest.",
        "selection.boruta:Boruta",
        (
            Parameter("keep", "Keep", "confirmed", choices=_BORUTA_KEEPS),
            Parameter("rounds", "Most rounds", 99, 5, 500),
            Parameter("alpha", "Significance level", 0.01, 0.0001, 0.5),
        ),
        cost=1.5,
        outcomes=CLASSES + TIMES,
    ),
    *_RANKINGS,
    Method(
        "projection",
        "Projection",
        "Adds the variable that best reproduces a model of all of them. The compact model is chosen so.",
        "selection.projection:ProjectionSelector",
        (Parameter("most", "At most this many variables (0 for no limit)", 0, 0, 5000),),
        rare=True,
        account="They were added one at a time to reproduce the linear predictor of a "
        "penalised model of all of them, while each was expected to lower the log loss by about 0.15%.",
        cost=0.06,
        outcomes=ONE_EVENT,
        projected=True,
    ),
    Method(
        "rfecv",
        "RFECV",
        "Recursive elimination from all variables, stopping where cross-validation scores best.",
        "selection.hybrid:Rfecv",
        (_RULE, _RANKER, _METRIC, _SIZE, _FOLDS),
        rare=True,
        cost=0.8,
        outcomes=CLASSES + TIMES,
    ),
    Method(
        "xgboost-threshold",
        "XGBoost threshold",
        "The hybrid's first stage alone.",
        "selection.hybrid:GainThreshold",
        (_RANKER, _FOLDS),
        rare=True,
        cost=0.4,
        outcomes=CLASSES + TIMES,
    ),
    Method(
        "variance",
        "Variance threshold",
        "Drops variables that hardly vary, in their own units.",
        "selection.simple:Variance",
        (Parameter("threshold", "Least variance", 0.2),),
        rare=True,
        outcomes=CLASSES + TIMES,
    ),
    Method(
        "combined",
        "Two rankings combined",
        "The top of two rankings together.",
        "selection.simple:Combined",
        (
            Parameter("first", "First ranking", "disagreement", choices=_RANKING_LABELS),
            Parameter("second", "Second ranking", "inverse-disagreement", choices=_RANKING_LABELS),
            Parameter("count", "Variables from each", 3, 1, 5000),
            Parameter("keep", "Keep those in", "either", choices={"either": "Either", "both": "Both"}),
        ),
        rare=True,
        cost=0.05,
    ),
)
