"""The catalogue of models."""

from cardio_core.catalogue import Catalogue, Method, Parameter

STRATEGIES = {"ordinary": "Ordinary", "one-vs-all": "One-vs-all", "one-vs-one": "One-vs-one"}

_PENALTY = Parameter("penalty", "Penalty (0 learns it from the data)", 0.0, high=1e5, search=(0.0, 10.0, 100.0, 1000.0))

MODELS = Catalogue(
    "model",
    Method(
        "logistic",
        "Logistic regression",
        "A weighted sum of the variables, shrunk by a ridge penalty.",
        "models.logistic:RidgeLogistic",
        (_PENALTY,),
        cost=0.02,
    ),
    Method(
        "random-forest",
        "Random forest",
        "The average of many deep trees, each grown on a resample.",
        "models.forest:Forest",
        (
            Parameter("trees", "Trees", 150, 1, 2000),
            Parameter("leaf_size", "Fewest patients in a leaf", 5, 1, 1000, search=(2, 5, 15)),
        ),
        cost=0.6,
    ),
    Method(
        "gradient-boosting",
        "Gradient boosting",
        "Small trees added in turn, each correcting the ones before.",
        "models.boosting:GradientBoosting",
        (
            Parameter("trees", "Trees", 120, 1, 2000),
            Parameter("learning_rate", "Learning rate", 0.05, 0.001, 1),
            Parameter("depth", "Depth", 3, 1, 12, search=(2, 3, 4)),
            Parameter("leaf_size", "Fewest patients in a leaf", 15, 1, 1000),
            Parameter("row_share", "Share of patients for each tree", 0.5, 0.05, 1),
            Parameter("column_share", "Share of variables for each split", 0.25, 0.01, 1),
        ),
        cost=0.3,
    ),
    Method(
        "xgboost",
        "XGBoost",
        "Regularised gradient boosting, shallow and slow to learn.",
        "models.xgboost:XGBoost",
        (
            Parameter("trees", "Trees", 200, 1, 3000),
            Parameter("learning_rate", "Learning rate", 0.035, 0.001, 1),
            Parameter("depth", "Depth", 3, 1, 12, search=(2, 3, 5)),
            Parameter("gamma", "Least gain for a split", 0.0, 0, 100),
            Parameter("row_share", "Share of patients for each tree", 0.7, 0.05, 1),
            Parameter("column_share", "Share of variables for each tree", 0.4, 0.01, 1),
        ),
        cost=0.15,
    ),
    Method(
        "blend",
        "Blend",
        "The average log odds of logistic regression, the forest and XGBoost.",
        "models.blend:Blend",
        members=("logistic", "random-forest", "xgboost"),
    ),
)
