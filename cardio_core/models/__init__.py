"""The catalogue of models."""

from cardio_core.catalogue import CLASSES, ONE_EVENT, TIMES, Catalogue, Method, Parameter

STRATEGIES = {"ordinary": "Ordinary", "one-vs-all": "One-vs-all", "one-vs-one": "One-vs-one"}

_PENALTY = Parameter(
    "penalty",
    "Penalty (0 learns it from the data)",
    0.0,
    high=1e5,
    search=(0.0, 10.0, 100.0, 1000.0),
    at_zero="set by the marginal likelihood",
)
_BY_EVENTS = "set by the number of events"

_GAMMA = "Sharpness of the kernel (1 is usual)"
_TRAINING = (
    Parameter("epochs", "Most epochs", 300, 1, 5000),
    Parameter("batch_size", "Patients in a batch", 100, 2, 5000),
    Parameter("learning_rate", "Learning rate", 0.003, 1e-5, 1, search=(0.001, 0.003, 0.01)),
    Parameter("patience", "Epochs without progress before stopping (0 never stops)", 5, 0, 500),
)

MODELS = Catalogue(
    "model",
    Method(
        "compact",
        "Compact model",
        "A smooth curve for each of a few variables, which together reproduce a model of all of them.",
        "models.compact:Compact",
        account="A penalised {family} model with a quadratic spline for each measurement was fitted to all candidate "
        "variables, with penalties set by the marginal likelihood. For the compact model, an additive model of a few "
        "variables was then fitted to its predicted risks (projection). Each step of an ordinal variable had its own "
        "coefficient.",
        cost=0.01,
        outcomes=ONE_EVENT,
        projected=True,
        directed=True,
    ),
    Method(
        "points",
        "Point score",
        "A card of round cut-offs and small whole points, made from the compact model's variables.",
        "models.points:PointScore",
        (Parameter("items", "Most items", 10, 1, 30),),
        account="The point score approximates the linear predictor of a penalised {family} model of all variables with "
        "steps at round cut-offs, chosen by forward selection and rounded to whole points.",
        cost=0.01,
        outcomes=ONE_EVENT,
        projected=True,
        directed=True,
    ),
    Method(
        "logistic",
        "Logistic regression",
        "A weighted sum of the variables, shrunk by a ridge penalty.",
        "models.logistic:RidgeLogistic",
        (_PENALTY,),
        cost=0.02,
        outcomes=CLASSES + TIMES,
        counterpart="Cox regression, linear",
        account="In the linear {family} model an ordinal variable had equal steps between its levels.",
    ),
    Method(
        "random-forest",
        "Random forest",
        "The average of many deep trees, each grown on a resample.",
        "models.forest:Forest",
        (
            Parameter("trees", "Trees", 100, 1, 2000),
            Parameter("leaf_size", "Fewest patients in a leaf", 5, 1, 1000, search=(2, 5, 15)),
        ),
        cost=0.1,
        outcomes=CLASSES + TIMES,
        counterpart="Survival forest",
        account="The forest was grown by XGBoost's random-forest mode, on 63% samples without replacement.",
        directed=True,
    ),
    Method(
        "gradient-boosting",
        "Gradient boosting",
        "Small trees added in turn, each correcting the ones before.",
        "models.boosting:GradientBoosting",
        (
            Parameter("trees", "Trees", 60, 1, 2000),
            Parameter("learning_rate", "Learning rate", 0.1, 0.001, 1),
            Parameter("depth", "Depth", 3, 1, 12, search=(2, 3, 4)),
            Parameter("leaf_size", "Fewest patients in a leaf", 15, 1, 1000),
            Parameter("row_share", "Share of patients for each tree", 0.5, 0.05, 1),
            Parameter("column_share", "Share of variables for each split", 0.25, 0.01, 1),
            Parameter("splits", "Splits", "binned", choices={"binned": "Binned", "exact": "Exact, as in the paper"}),
        ),
        cost=0.05,
        outcomes=CLASSES + TIMES,
    ),
    Method(
        "xgboost",
        "XGBoost",
        "Regularised gradient boosting, shallow and slow to learn.",
        "models.xgboost:XGBoost",
        (
            Parameter("trees", "Trees", 200, 1, 3000),
            Parameter("learning_rate", "Learning rate (0 suits it to the cohort)", 0.0, 0, 1, at_zero=_BY_EVENTS),
            Parameter("depth", "Depth (0 suits it to the cohort)", 0, 0, 12, search=(2, 3, 5), at_zero=_BY_EVENTS),
            Parameter("penalty", "Penalty on leaves", 5.0, 0, 1000),
            Parameter("gamma", "Least gain for a split", 0.0, 0, 100),
            Parameter("row_share", "Share of patients for each tree", 0.7, 0.05, 1),
            Parameter("column_share", "Share of variables for each tree", 0.4, 0.01, 1),
        ),
        cost=0.1,
        outcomes=CLASSES + TIMES,
        directed=True,
    ),
    Method(
        "blend",
        "Blend",
        "A weighted average of regression with splines, the forest and XGBoost, in log odds or log hazards.",
        "models.blend:Blend",
        tuple(
            Parameter(name, f"Weight of {label} (all 0: learn them)", 0.0, 0, 1, at_zero="learnt in inner folds")
            for name, label in (("splines", "the splines"), ("forest", "the forest"), ("xgboost", "XGBoost"))
        ),
        members=("logistic-splines", "random-forest", "xgboost"),
        outcomes=CLASSES + TIMES,
        directed=True,
    ),
    Method(
        "logistic-splines",
        "Logistic with splines",
        "Penalised logistic regression in which measurements may bend.",
        "models.flexible:SplineLogistic",
        (_PENALTY,),
        cost=0.06,
        outcomes=CLASSES + TIMES,
        counterpart="Cox with splines",
        directed=True,
    ),
    Method(
        "cox",
        "Cox regression",
        "For a time to an event: proportional hazards with a ridge penalty, in which measurements may bend.",
        "models.flexible:SplineLogistic",
        (_PENALTY,),
        cost=0.06,
        outcomes=TIMES,
        directed=True,
    ),
    Method(
        "logistic-interactions",
        "Logistic with interactions",
        "Penalised logistic regression with products of the strongest variables.",
        "models.flexible:InteractionLogistic",
        (_PENALTY,),
        rare=True,
        cost=0.1,
        outcomes=CLASSES + TIMES,
        counterpart="Cox with interactions",
    ),
    Method(
        "decision-tree",
        "Decision tree",
        "One flow chart of yes/no questions.",
        "models.tree:DecisionTree",
        (
            Parameter("depth", "Depth", 5, 1, 60, search=(3, 5, 8)),
            Parameter("leaf_size", "Fewest patients in a leaf", 20, 1, 1000),
        ),
        rare=True,
        cost=0.02,
    ),
    Method(
        "adaboost",
        "AdaBoost",
        "One-question trees that each attend to the patients misjudged so far.",
        "models.adaboost:AdaBoost",
        (
            Parameter("trees", "Trees", 50, 1, 2000),
            Parameter("learning_rate", "Learning rate", 1.0, 0.001, 2, search=(0.3, 1.0)),
        ),
        rare=True,
        cost=0.03,
    ),
    Method(
        "svm",
        "Support vector machine",
        "The widest margin between classes, with a radial kernel. Cannot be exported.",
        "models.svm:Svm",
        (
            Parameter("cost", "Cost of an error", 1.0, 1e-3, 1e4, search=(0.3, 1.0, 3.0)),
            Parameter("gamma", _GAMMA, 1.0, 1e-3, 100),
        ),
        rare=True,
        cost=0.15,
        growth=2,
        fits_pairs=True,
    ),
    Method(
        "nu-svm",
        "Nu-SVM",
        "A support vector machine with a tanh kernel, as in the third paper. Cannot be exported.",
        "models.svm:NuSvm",
        (
            Parameter("nu", "Nu (lowered where infeasible)", 0.5, 0.001, 1),
            Parameter("gamma", _GAMMA, 0.2, 1e-3, 100, search=(0.05, 0.2, 1.0)),
        ),
        rare=True,
        cost=0.15,
        growth=2,
    ),
    Method(
        "mlp",
        "Multilayer perceptron",
        "The first paper's deep network.",
        "models.perceptron:Perceptron",
        _TRAINING,
        True,
        0.2,
    ),
    Method(
        "cnn",
        "Convolutional network",
        "The first paper's 1D network.",
        "models.convolutional:Convolutional",
        _TRAINING,
        True,
        4,
        needs="jax",
    ),
    Method(
        "bayesian-network",
        "Bayesian-regularised network",
        "The third paper's small tanh network, trained by Levenberg-Marquardt.",
        "models.bayesian:BayesianNetwork",
        (
            Parameter("units", "Hidden units", 10, 1, 50, search=(3, 10)),
            Parameter("epochs", "Most epochs", 100, 1, 1000),
            Parameter("early_stopping", "Stop when it no longer improves", True),
        ),
        rare=True,
        cost=4.5,
        width_growth=2,
    ),
)
