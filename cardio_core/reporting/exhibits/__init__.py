"""Tables and figures with their titles and captions. The pages and the reports show the same ones."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


@dataclass(frozen=True, eq=False)
class Exhibit:
    """A `figure` or a `table`. `formats` gives the format of each numeric column, such as ".3f" or ".1%"."""

    title: str
    caption: str
    figure: "Figure | None" = None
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
