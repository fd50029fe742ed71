"""Which rows at the top of a file name the columns."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest

from cardio_core.cohort.spelling import BLANKS

Row = Sequence[str]
# A merged cell's row and first column, with the column after its last.
Merges = dict[tuple[int, int], int]
HEAD_ROWS = 100
_FIGURE = re.compile(r"[<>≤≥]?=? ?[-+−]?[.,]?\d[\d.,:/ '-]*(e[-+]?\d+)?%?", re.IGNORECASE)


def is_figure(cell: str) -> bool:
    return bool(_FIGURE.fullmatch(cell.strip()))


def is_word(cell: str) -> bool:
    return cell.strip().lower() not in BLANKS and not is_figure(cell)


def filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)


def usual_length(head: Sequence[Row]) -> int:
    """The most common number of cells; a title or one broken line does not decide it."""
    lengths = Counter(len(row) for row in head if filled(row) > 1) or Counter(map(len, head))
    return max(lengths, key=lambda length: (lengths[length], length))


def find_header(head: Sequence[Row]) -> tuple[int, bool]:
    """The position of the table's first row, and whether that row names the columns."""
    widest = min(max(map(filled, head)), usual_length(head))
    start = next(at for at, row in enumerate(head) if filled(row) > 0.6 * widest or _is_record(row, widest))
    if not names_columns(head[start], head[start + 1 :]):
        return start, False
    # A row of group headings or a long title can sit on top of the real names.
    for at in range(start + 1, min(start + 4, len(head) - 1)):
        if filled(head[at]) > filled(head[start]) and names_columns(head[at], head[at + 1 :], surely=True):
            start = at
    return start, True


def _is_record(row: Row, widest: int) -> bool:
    """A patient with many blanks, as the first row of a file without a header."""
    figures = sum(map(is_figure, row))
    return figures >= 2 and figures > filled(row) / 2 and len(row) >= widest


def names_columns(row: Row, below: Sequence[Row], surely: bool = False) -> bool:
    """Names are words above figures; values are figures above figures, or words that come again."""
    as_name = as_value = 0
    below = [other for other in below if other != row]
    for cell, *cells in zip_longest(row, *below, fillvalue=""):
        recorded = [other.strip() for other in cells if other.strip().lower() not in BLANKS]
        if is_figure(cell):
            as_value += 1
        elif is_word(cell):
            as_name += sum(map(is_figure, recorded[:20])) > len(recorded[:20]) / 2
            as_value += cell.strip() in recorded
    if surely:
        return as_name >= 2 and as_value == 0
    return as_value == 0 or as_name >= max(1, as_value / 3)


def joined_names(head: Sequence[Row], at: int, merges: Merges) -> list[str] | None:
    """The names in row `at`, each after its heading in the row above; None if that row is a title or absent."""
    names = [cell.strip() for cell in head[at]]
    above = [cell.strip() for cell in head[at - 1][: len(names)]] if at else []
    starts = [column for column, cell in enumerate(above) if cell]
    repeated = {name for name, count in Counter(filter(None, names)).items() if count > 1}
    spans = {start: merges[at - 1, start] for start in starts if (at - 1, start) in merges}
    # A title starts at the left, and its cells are neighbours; headings stand apart, over some of the names each.
    if not starts or starts[-1] < len(starts) or spans.get(starts[0], 0) - starts[0] >= filled(names):
        return None
    several = len(starts) > (1 if starts[0] else 2) and all(is_word(above[start]) for start in starts)
    if not (repeated or spans or several or not all(names[start] for start in starts)):
        return None
    # Without merged cells a heading reaches to the next, and the last as far as names repeat.
    last = max((column + 1 for column, name in enumerate(names) if name in repeated), default=0)
    ends = [*starts[1:], last if last > starts[-1] else len(names)]
    for start, end in zip(starts, ends, strict=True):
        alone = bool(spans) or not names[start]
        for column in range(start, min(spans.get(start, start + 1 if alone else end), len(names))):
            names[column] = f"{above[start]} {names[column]}".strip()
    return names
