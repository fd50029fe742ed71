"""The recorded, reversible steps that turn a file into a cohort."""

from typing import Annotated

from pydantic import Field, TypeAdapter

from cardio_core.cohort.steps.cells import CorrectCell, PoolLevels, ReadWord
from cardio_core.cohort.steps.columns import (
    ChooseMoment,
    ChooseOutcome,
    Derive,
    DropSparseColumns,
    EditVariables,
    MergeLevels,
    NotApplicable,
    leave_out,
)
from cardio_core.cohort.steps.rows import (
    DropDuplicateRows,
    DropSparseRows,
    KeepEligible,
    KeepLastRecord,
    RequireId,
)

__all__ = [
    "STEP_LIST",
    "ChooseMoment",
    "ChooseOutcome",
    "CorrectCell",
    "Derive",
    "DropDuplicateRows",
    "DropSparseColumns",
    "DropSparseRows",
    "EditVariables",
    "KeepEligible",
    "KeepLastRecord",
    "MergeLevels",
    "NotApplicable",
    "PoolLevels",
    "ReadWord",
    "RequireId",
    "Step",
    "leave_out",
]

Step = Annotated[
    ChooseMoment
    | ChooseOutcome
    | CorrectCell
    | Derive
    | DropDuplicateRows
    | DropSparseColumns
    | DropSparseRows
    | EditVariables
    | KeepEligible
    | KeepLastRecord
    | MergeLevels
    | NotApplicable
    | PoolLevels
    | ReadWord
    | RequireId,
    Field(discriminator="step"),
]
STEP_LIST = TypeAdapter(tuple[Step, ...], config={"defer_build": True})
