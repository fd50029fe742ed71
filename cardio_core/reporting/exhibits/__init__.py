"""Tables and figures with their titles and captions. The pages and the reports show the same ones."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

from cardio_core.cohort.dataset import Target

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

TEXT_WIDTH = 17.0  # of a printed page, in centimetres


@dataclass(frozen=True, eq=False)
class Exhibit:
    """A `figure` or a `table`. `formats` gives the format of each numeric column, such as ".3f" or ".1%"."""

    title: str
    caption: str
    figure: Figure | None = None
    table: pd.DataFrame | None = None
    formats: dict[str, str] = field(default_factory=dict)

    def as_text(self) -> pd.DataFrame:
        assert self.table is not None
        return pd.DataFrame(
            {
                name: ["–" if pd.isna(cell) else format(cell, self.formats.get(str(name), "")) for cell in column]
                for name, column in self.table.items()
            }
        )

    def printed(self) -> list[pd.DataFrame]:
        """The table's text, in parts that each fit across a page. Each repeats the first column."""
        table, parts = self.as_text(), [[0]]
        widths = least_widths(table)
        for at in range(1, table.shape[1]):
            if len(parts[-1]) > 1 and sum(widths[one] for one in (*parts[-1], at)) > TEXT_WIDTH:
                parts.append([0])
            parts[-1].append(at)
        return [table.iloc[:, part] for part in parts]


def least_widths(table: pd.DataFrame) -> list[float]:
    """For each column of text, the centimetres that its longest word needs. The first has room for a label."""
    letters = [max(map(len, " ".join([str(name), *column]).split()), default=1) for name, column in table.items()]
    letters[0] = max(letters[0], min(max(map(len, table.iloc[:, 0]), default=0), 16))
    return [0.45 + 0.162 * min(count, 20) for count in letters]


def of_class(target: Target, event: int) -> str:
    """A caption's first sentence, if the outcome has several classes."""
    return "" if target.kind.has_event else f'For the class "{target.classes[event]}" against the rest. '


def left_out(shown: int, total: int, which: str = "first") -> str:
    """A caption's last sentence, if some rows are not shown."""
    return f" The {which} {shown} of {total} are shown." if shown < total else ""
