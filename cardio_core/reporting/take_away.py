"""What a colleague takes away from a run: a calculator, a nomogram and a card of points."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from cardio_core.errors import InputError
from cardio_core.recipe import COMPACT, POINTS
from cardio_core.reporting.calculator import calculator_html, refusal
from cardio_core.reporting.exhibits.model import totals_table
from cardio_core.reporting.nomogram import nomogram_svg
from cardio_core.reporting.templating import render
from cardio_core.risk.card import DISCLAIMER
from cardio_core.risk.effects import one_score
from cardio_core.risk.model import RiskModel
from cardio_core.risk.point_card import point_card


def points_html(model: RiskModel) -> str:
    """A point score's card.

    Parameters
    ----------
    model
        A run's "points" model.

    Returns
    -------
    str
        A web page to print.
    """
    card = point_card(model)
    return render("points.html", model=model, card=card, totals=totals_table(card), disclaimer=DISCLAIMER)


@dataclass(frozen=True)
class TakeAway:
    """For the `chosen` model. `model_named` gives its run's other models, and the run may have a point score."""

    chosen: RiskModel
    model_named: Callable[[str], RiskModel] | None = None
    run_has_points: bool = False

    @property
    def has_calculator(self) -> bool:
        return not refusal(self.chosen) or (self.chosen.target.kind.has_event and self.model_named is not None)

    @property
    def note(self) -> str:
        """Why the calculator and the nomogram are not the chosen model's, if they are not."""
        if (reason := refusal(self.chosen)) and self.has_calculator:
            return f"{reason} The calculator and the nomogram are therefore those of the compact model."
        return reason

    @cached_property
    def additive(self) -> RiskModel:
        return self.model_named(COMPACT) if self.model_named and refusal(self.chosen) else self.chosen

    @property
    def is_points(self) -> bool:
        return bool(getattr(one_score(self.chosen), "point", 0))

    @property
    def has_points(self) -> bool:
        return self.run_has_points or self.is_points

    @cached_property
    def points(self) -> RiskModel:
        return self.model_named(POINTS) if self.model_named and not self.is_points else self.chosen

    def writers(self) -> dict[str, Callable[[], str]]:
        """Each file's name, and what writes it."""
        files: dict[str, Callable[[], str]] = {}
        if self.has_calculator:
            files["calculator.html"] = lambda: calculator_html(self.additive, self.note)
            files["nomogram.svg"] = lambda: nomogram_svg(self.additive)
        if self.has_points:
            files["points.html"] = lambda: points_html(self.points)
        return files

    @cached_property
    def written(self) -> tuple[dict[str, str], list[str]]:
        """The files that could be written, and why any other could not."""
        files, reasons = {}, []
        for name, write in self.writers().items():
            try:
                files[name] = write()
            except InputError as error:
                reasons.append(f"There is no {name}. {error}")
        return files, reasons
