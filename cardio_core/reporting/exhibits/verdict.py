"""The result in a few sentences that can be read aloud."""

from cardio_core.recipe import COMPACT, REFERENCE
from cardio_core.statistics.calibration import slope
from cardio_core.statistics.comparison import beats, compare
from cardio_core.statistics.metrics import Evidence


def verdict(evidence: Evidence, name: str) -> list[str]:
    held, assessment = evidence.predictions, evidence.assessment
    auc = assessment.performance[name].metrics["auc"]
    sentences = [
        f"In {'this file, which repeats patients it had seen' if evidence.seen else 'patients it had not seen'}, "
        f"{evidence.labels[name]} ranks {held.target.kind.ranks} "
        f"{100 * auc.value:.0f} times in 100 "
        f"(AUC {auc.value:.2f}, 95% interval {auc.low:.2f} to {auc.high:.2f})."
    ]
    if auc.high < 0.5:
        sentences.append("Its ranking is reversed, so do not use it.")
    elif auc.low <= 0.5:
        sentences.append("That cannot be told from chance, so do not use it.")
    if held.target.kind.has_event:
        sentences.append(_calibration(evidence, name))
    else:
        sentences.append(f"Between two classes, it does so {100 * held.pairwise_auc(name):.0f} times in 100.")
    rivals = [one for one in held.risks if one != name]
    if name == assessment.best == COMPACT:
        sentences.append(_why_compact(evidence, rivals))
    elif name == assessment.best and assessment.corrected:
        among = f" on the {assessment.shared:,} patients whom they all scored" if assessment.shared else ""
        why = (
            "It ranks patients better than the compact model by more than chance"
            if COMPACT in rivals
            else f"It is the best of {len(rivals)}"
        )
        sentences.append(
            f"{why}{among}; allowing for the luck of being picked, expect {assessment.corrected.value:.2f}."
        )
    elif name == assessment.best and assessment.shared is not None:
        sentences.append("The models share too few patients to be compared; this one scored the most.")
    if evidence.has_reference(name):
        lead = compare(held, name, REFERENCE)
        way = "better" if lead.estimate.value > 0 else "worse"
        relation = f"It ranks patients {way} than" if lead.clear else "In ranking, it cannot be told apart from"
        reference = assessment.performance[REFERENCE]
        figure = f"AUC {reference.metrics['auc'].value:.2f}"
        if reference.patients != assessment.performance[name].patients:
            figure = f"on the {lead.patients:,} patients whom both scored"
        sentences.append(f"{relation} plain ridge regression on all variables ({figure}).")
    return sentences


def _why_compact(evidence: Evidence, rivals: list[str]) -> str:
    better = [evidence.labels[one] for one in rivals if beats(evidence.predictions, one, COMPACT)]
    if not better:
        return "It is recommended, since no other model ranks patients better by more than chance."
    return (
        f"It is recommended. {' and '.join(better)} ranked patients better, "
        "but did not keep to the directions or to the limit on variables."
    )


def _calibration(evidence: Evidence, name: str) -> str:
    sample = evidence.predictions.sample(name)
    spread, horizon = slope(sample), sample.kind.horizon
    by_then = f" by {horizon:g} days, allowing for censoring" if horizon else ""
    by_then += ", weighted to the population's rate" if sample.kind.population_rates else ""
    flaw = (
        ", but its risks are too extreme"
        if spread.high < 1
        else ", but its risks are too cautious"
        if spread.low > 1
        else ""
    )
    flaw = "" if evidence.out_of_bag else flaw  # a resample's model overfits its repeated patients
    return f"It predicted {sample.expected:.1%} on average, where {sample.rate:.1%} had the event{by_then}{flaw}."
