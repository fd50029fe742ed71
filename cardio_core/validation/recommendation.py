"""Which candidates the recommended model is picked from."""

from cardio_core.cohort.dataset import Dataset
from cardio_core.recipe import COMPACT, REFERENCE, Recipe
from cardio_core.risk.directions import moves_against
from cardio_core.statistics.comparison import beats
from cardio_core.statistics.predictions import Predictions
from cardio_core.validation.folds import Cells


def contenders(predictions: Predictions, cells: Cells, data: Dataset, recipe: Recipe) -> list[str]:
    """The compact model and any that beat it by more than chance or, without it, all that keep to any limit.

    To displace it, a model must also keep to the directions and to the limit on variables.
    """
    if COMPACT not in predictions.risks:
        limited = {cell.name for cell in recipe.cells if cell.selector == "projection" and recipe.most_variables}
        asked = [name for name in predictions.risks if name != REFERENCE]
        return [name for name in asked if name in limited] or asked

    def is_allowed(name: str) -> bool:
        # An experiment puts off its fits on all patients, so there is none to look at.
        if (final := cells[None, name]).predictor is None or final.fit is None:
            return not recipe.most_variables and not data.inputs.directions
        variables = [data.inputs.variables[one] for one in final.fit.variables]
        against = moves_against(final.predictor, variables, final.predictor.copula.made_up(100))
        return len(variables) <= (recipe.most_variables or len(variables)) and not any(against.values())

    return [COMPACT, *(name for name in predictions.risks if beats(predictions, name, COMPACT) and is_allowed(name))]
