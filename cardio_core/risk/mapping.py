"""Which column of another file supplies each of a model's fields, in which unit and with which codes.

Scoring and validation both come through here. A file is not scored while any field is in doubt.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from cardio_core.cohort.units import split_ending, split_unit
from cardio_core.cohort.variable import Variable
from cardio_core.errors import UnsettledError, counted, listing, not_found, quoted
from cardio_core.risk.card import ModelCard
from cardio_core.risk.conversion import match_column
from cardio_core.risk.other_file import ColumnMap, Match, OtherFile


def _heading_key(heading: str) -> str:
    """Equal for headings that differ in case, spacing or a stated unit."""
    return split_ending(split_unit(heading)[0])[0].replace(" ", "") or heading


def _columns_of(
    model: ModelCard, file: OtherFile, fields: Sequence[Variable], wishes: Mapping[str, ColumnMap]
) -> dict[str, str]:
    columns = list(file.table.frame.columns)
    found = {name: wish.column for name, wish in wishes.items() if wish.column}
    if strange := [column for column in found.values() if column not in columns]:
        raise not_found("column", strange[0], columns)
    waiting = [one for one in fields if one.name not in found and not wishes.get(one.name, ColumnMap()).unknown]
    found |= {one.name: one.name for one in waiting if one.name in columns}
    # A column that the training file had under the same name is that variable, and no other.
    spare: dict[str, list[str]] = {}
    for column in columns:
        if column not in model.origin.columns and column not in found.values():
            spare.setdefault(_heading_key(column), []).append(column)
    for one in (one for one in waiting if one.name not in found):
        alike = spare.get(_heading_key(one.name)) or spare.get(_heading_key(one.label), [])
        if len(alike) == 1 and all(
            other is one or _heading_key(alike[0]) not in map(_heading_key, (other.name, other.label))
            for other in fields
        ):
            found[one.name] = alike[0]
    return found


def match_file(
    model: ModelCard, file: OtherFile, fields: Sequence[Variable], wishes: Mapping[str, ColumnMap] | None = None
) -> dict[str, Match]:
    """Each field's match. One without a column is unknown only if no other column could be it, misspelt."""
    wishes = wishes or {}
    if strange := [name for name in wishes if all(one.name != name for one in fields)]:
        raise not_found("field of this model called", strange[0], [one.name for one in fields])
    found, matches = _columns_of(model, file, fields, wishes), {}
    spare = [name for name in file.table.frame if name not in found.values() and name not in model.origin.columns]
    for one in fields:
        wish, column = wishes.get(one.name, ColumnMap()), found.get(one.name)
        sharing = [other.label for other in fields if column and found.get(other.name) == column]
        match = Match(one, column, pd.Series(np.nan, index=file.table.frame.index))
        options = f"--map {quoted(f'{one.name}=COLUMN')}"
        options += f" or --unknown {quoted(one.name)}" if one.name in model.profiles else ""
        if len(sharing) > 1:
            match = replace(match, doubt=f'"{column}" cannot hold both {listing(sharing)}.', options=options)
        elif column:
            match = match_column(model, file, one, column, wish)
        elif wish.unknown and one.name not in model.profiles:
            match = replace(match, doubt=f'"{one.name}" is part of the outcome, so it must be known.', options=options)
        elif one.name not in model.profiles or not (wish.unknown or (model.allows_unknown and found and not spare)):
            like = get_close_matches(one.name.casefold(), {name.casefold(): 0 for name in spare[:500]}, n=1)
            hint = "".join(f' (is it "{name}"?)' for name in spare if like == [name.casefold()])
            match = replace(match, doubt=f'The file has no column "{one.name}"{hint}.', options=options)
        matches[one.name] = match
    return matches


def require_settled(matches: Mapping[str, Match]) -> None:
    if doubts := [match for match in matches.values() if match.doubt]:
        shown = doubts[:8]
        more = (
            f" {counted(len(doubts) - len(shown), 'more field is', 'more fields are')} in doubt." if doubts[8:] else ""
        )
        raise UnsettledError(
            " ".join(dict.fromkeys(one.doubt for one in shown)) + more, "; ".join(one.options for one in shown)
        )


def mapped_frame(file: OtherFile, matches: Mapping[str, Match]) -> tuple[pd.DataFrame, dict[str, Variable]]:
    """The fields under the model's names, and their variables, whose codes have been dealt with already."""
    frame = file.table.frame.assign(**{name: match.cells for name, match in matches.items()})
    # In a column that is not there, an empty cell stands for no level.
    variables = {
        name: match.field.but(missing_codes=(), blank_means=match.field.blank_means if match.column else None)
        for name, match in matches.items()
    }
    return frame, variables
