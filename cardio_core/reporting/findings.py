"""What development and validation reports both say about held-out risks, in a journal's words."""

from collections.abc import Iterator, Sequence

import numpy as np

from cardio_core.reporting.document import Section, paragraph
from cardio_core.reporting.exhibits import Exhibit, centres, clinical, performance, survival
from cardio_core.reporting.plots import style
from cardio_core.scores.comparison import Comparator, comparators
from cardio_core.statistics import calibration
from cardio_core.statistics.centres import Centres
from cardio_core.statistics.metrics import Evidence
from cardio_core.validation.analysis import Analysis

CI = "95% CI "


class Findings:
    """One model's evidence. `average` is the risk that the usual cut-offs are set by."""

    def __init__(
        self,
        evidence: Evidence,
        name: str,
        analysis: Analysis,
        average: float,
        others: Sequence[str] = (),
        papers: bool = False,
    ) -> None:
        self.evidence = evidence
        self.name = name
        self.analysis = analysis
        self.limits = analysis.limits(average)
        self.shown = list(dict.fromkeys([name, *others]))
        self.has_event = evidence.predictions.target.kind.has_event
        self.scores: list[Comparator] = []
        self.unscored: dict[str, str] = {}
        if self.has_event and analysis.score_columns:
            self.scores, self.unscored = comparators(evidence, name, analysis.score_columns)
        self.table = performance.performance_table(evidence, self.shown, papers)
        self.figure = self._figure()
        self.decisions = None
        if self.has_event:
            risks = performance.score_series(self.scores, risks=True)
            self.decisions = clinical.decision_curves([*performance.series_of(evidence, self.shown), *risks])

    def _figure(self) -> Exhibit:
        evidence, name, target = self.evidence, self.name, self.evidence.predictions.target
        if not self.has_event:
            return performance.class_curves(evidence, name)
        ranked = [*performance.series_of(evidence, self.shown, ranking=True), *performance.score_series(self.scores)]
        panels = [performance.roc(ranked).figure, clinical.calibration(evidence, [name])[0].figure]
        caption = (
            f"Left, ROC curves. Right, the observed rate at each risk from {evidence.labels[name]}, with its 95% band "
            f"and the spread of risks; the dashed line is perfect calibration. {clinical.weighting(target)}"
        )
        return Exhibit("Discrimination and calibration", caption.strip(), style.side_by_side(panels))

    def discrimination(self) -> str:
        held, metrics = self.evidence.predictions, self.evidence.assessment.performance[self.name].metrics
        at = f" at {held.target.horizon:g} days" if held.target.horizon else ""
        at += " in out-of-bag patients" if self.evidence.out_of_bag else ""
        if not self.has_event:
            return (
                f"The AUC{at} of each class against the rest averaged {metrics['auc'].text('.3f', CI)}, "
                "and that between "
                f"two classes {held.pairwise_auc(self.name):.3f}."
            )
        return f"The AUC{at} was {metrics['auc'].text('.3f', CI)}."

    def calibration(self) -> str:
        if not self.has_event:
            held = self.evidence.predictions
            slopes = [calibration.slope(held.sample(self.name, at)).value for at in held.target.kind.reported]
            if np.isnan(slopes).all():
                return ""
            return f"The classes' calibration slopes ran from {np.nanmin(slopes):.2f} to {np.nanmax(slopes):.2f}."
        sample = self.evidence.predictions.sample(self.name)
        return paragraph(
            f"The mean predicted risk was {sample.expected:.1%} and the observed {sample.rate:.1%}, and the "
            f"calibration slope was {calibration.slope(sample).text('.2f', CI)}.",
            clinical.weighting(self.evidence.predictions.target),
        )

    def against_scores(self) -> str:
        return " ".join(
            f"In the {one.patients:,} patients with all its inputs, {one.score.label} had an AUC of "
            f"{one.auc.value:.3f}, and the model's less the score's was {one.lead.estimate.text('+z.3f', CI)}."
            for one in self.scores[:2]
        )

    def supplement(self, found: Centres | None) -> Iterator[Section]:
        evidence, name, event = self.evidence, self.name, self.analysis.event
        exhibits = [performance.confusion(evidence, name)]
        if self.scores:
            exhibits.append(performance.scores_table(evidence, name, self.scores, {}))
        if not self.has_event:
            exhibits.insert(0, performance.by_class(evidence, name))
        yield Section("Classification", exhibits=exhibits)
        if not self.has_event:
            yield Section("Calibration", exhibits=[clinical.class_calibration(evidence, name)])
        if self.has_event or self.analysis.cut_offs:
            groups = clinical.risk_groups(evidence, name, self.limits, event)
            over_time = evidence.predictions.target.horizon and survival.risk_groups_over_time(
                evidence, name, self.limits
            )
            yield Section("Risk groups", exhibits=[*groups, *([over_time] if over_time else [])])
        if columns := self.analysis.subgroup_columns(evidence.cohort):
            yield Section("Subgroups", exhibits=clinical.subgroup_exhibits(evidence, name, columns, event))
        if found:
            yield Section("Centres", exhibits=centres.exhibits(found, evidence))
