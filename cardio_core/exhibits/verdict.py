"""The result in a few sentences that can be read aloud."""

import numpy as np

from cardio_core.evaluation.comparison import compare
from cardio_core.evaluation.evidence import Evidence
from cardio_core.evaluation.reliability import slope
from cardio_core.recipe import REFERENCE


def verdict(evidence: Evidence, name: str) -> list[str]:
    held, assessment = evidence.predictions, evidence.assessment
    auc = assessment.performance[name].metrics["auc"]
    pair = (
        "a patient with the event above one without"
        if held.target.binary
        else "a patient of one class above one of another"
    )
    sentences = [
        f"In patients it had not seen, {evidence.labels[name]} ranks {pair} {100 * auc.value:.0f} times in 100 "
        f"(AUC {auc.value:.2f}, 95% interval {auc.low:.2f} to {auc.high:.2f})."
    ]
    if auc.low <= 0.5:
        sentences.append("That cannot be told from chance, so do not use it.")
    if held.target.binary:
        sentences.append(_calibration(evidence, name))
    if name == assessment.best and assessment.corrected:
        count = sum(one != REFERENCE for one in held.risks)
        sentences.append(
            f"It is the best of {count}; allowing for the luck of being picked, "
            f"expect {assessment.corrected.value:.2f}."
        )
    if name != REFERENCE and REFERENCE in held.risks:
        lead = compare(held, name, REFERENCE)
        relation = (
            f"does {'better' if lead.estimate.value > 0 else 'worse'} than"
            if lead.clear
            else "cannot be told apart from"
        )
        sentences.append(
            f"It {relation} plain ridge regression on all variables (AUC "
            f"{assessment.performance[REFERENCE].metrics['auc'].value:.2f})."
        )
    return sentences


def _calibration(evidence: Evidence, name: str) -> str:
    sample = evidence.predictions.sample(name)
    spread = slope(sample)
    flaw = (
        ", but its risks are too extreme"
        if spread.high < 1
        else ", but its risks are too cautious"
        if spread.low > 1
        else ""
    )
    return (
        f"It predicted {np.average(sample.risk, weights=sample.weights):.1%} "
        f"on average, where {sample.rate:.1%} had the event{flaw}."
    )
