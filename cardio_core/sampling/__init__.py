"""The catalogue of samplers, which change the balance of classes in training rows only."""

from cardio_core.catalogue import CLASSES, TIMES, Catalogue, Method, Parameter

_NEIGHBOURS = (Parameter("neighbours", "Neighbours", 5, 1, 50),)


def _sampler(name: str, label: str, help: str, source: str, rare: bool = True, cost: float = 0.01) -> Method:
    synthetic = source not in {"NoSampling", "ClassWeights", "UnderSampler", "OverSampler"}
    outcomes = CLASSES + TIMES if name == "none" else CLASSES
    module = "plain" if source in {"NoSampling", "ClassWeights"} else "samplers"
    growth = 2.0 if cost > 0.05 else 1.0
    return Method(
        name, label, help, f"sampling.{module}:{source}", _NEIGHBOURS * synthetic, rare, cost, growth, outcomes=outcomes
    )


SAMPLERS = Catalogue(
    "sampler",
    _sampler(
        "none", "No sampling", "Patients as they are. Sampling seldom helps a risk model.", "NoSampling", False, 0
    ),
    _sampler(
        "smote-tomek",
        "SMOTETomek",
        "Adds synthetic events between real ones, then drops close pairs of opposite outcome.",
        "SmoteTomek",
        False,
        0.08,
    ),
    _sampler(
        "class-weights", "Class weights", "Weighs each class equally, and adds no rows.", "ClassWeights", False, 0
    ),
    _sampler("under", "Random under-sampling", "Drops patients of the larger classes.", "UnderSampler"),
    _sampler("over", "Random over-sampling", "Repeats patients of the smaller classes.", "OverSampler"),
    _sampler("smote", "SMOTE", "Adds synthetic patients between real ones of the same class.", "Smote"),
    _sampler("smote-nc", "SMOTE-NC", "SMOTE that keeps categories whole.", "SmoteNC", cost=0.5),
    _sampler(
        "borderline-smote", "Borderline-SMOTE", "SMOTE near the border between classes.", "BorderlineSmote", cost=0.03
    ),
    _sampler("adasyn", "ADASYN", "SMOTE with more rows where a class is hard to learn.", "Adasyn", cost=0.03),
    _sampler(
        "smote-enn", "SMOTE-ENN", "SMOTE, then drops rows that disagree with their neighbours.", "SmoteEnn", cost=0.08
    ),
)
