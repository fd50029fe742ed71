"""From a column of text to numbers or categories. Each distinct spelling is looked at once."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cardio_core.cohort.measurements import conversion, measured_in, measurement_called
from cardio_core.cohort.reading.table import ReadNote
from cardio_core.cohort.spelling import BLANKS, NO, YES, folded, level_key, tidy_spaces
from cardio_core.cohort.units import is_unit, unit_factor, unit_in
from cardio_core.errors import AmbiguousFileError, counted, listing
from cardio_core.records import Array

# Nothing in the file proves its decimal mark, but its format makes a point by far the likelier.
ASSUMED_POINT = "assumed point"

# A whole number with more digits is an identifier, which a float would round.
_PLAIN = r"^-?(\d{1,15}|\d{1,30}[.,]\d+)$"
_THOUSAND_OR_DECIMAL = r"^-?[1-9]\d{0,2}[.,]\d{3}$"
_DRESSED = re.compile(
    r"(?P<limit>[<>≤≥]=?)? ?(?P<sign>[-+−]?)(?!\d{16})"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?|\d[\d.,]*|[.,]\d+)(?P<power>[eE][-+]?\d+)?"
    r" ?(?P<unit>%|°[CF]|[A-Za-zµμ/][A-Za-zµμ/²]{1,9}2?|[mghsd])?"
    r"(?P<more>\+)?(?: ?[*↑↓]+| ?(?P<flag>[HL]))?",
    re.ASCII,
)
_SPAN = re.compile(r"(\d+(?:[.,]\d\d?)?) ?(?:-|–|to) ?<?(\d+(?:[.,]\d\d?)?) ?(%?)", re.ASCII)
_WRITTEN_WITH = {
    "point": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.\d*)?"),
    "comma": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?"),
}
_AS_POINT: dict[str, dict[int, Any]] = {
    "point": str.maketrans({",": None}),
    "comma": str.maketrans({".": None, ",": "."}),
}
_KEPT_AS_TEXT = re.compile(r'="(.*)"|\'(.*)')
_POSITIVE = re.compile(r"\d?\++|±|\+/?-")
_FEW_CODES = 10
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}


@dataclass
class Parsed:
    values: pd.Series
    unit: str = ""
    notes: list[ReadNote] = field(default_factory=list)
    unreadable: dict[str, list[int]] = field(default_factory=dict)


class TextColumn:
    """A column's distinct cells, each with the number it would be under a decimal point and a decimal comma."""

    def __init__(self, name: str, cells: pa.Array, unit: str = "") -> None:
        self.name = name
        self._stated_unit = unit or unit_in(name)
        encoded = cells.dictionary_encode()
        self._text, self._codes = encoded.dictionary, encoded.indices.to_numpy()
        self._counts = np.bincount(self._codes, minlength=len(self._text))
        self._blank, self._limit, self._span = np.zeros((3, len(self._text)), dtype=bool)
        self._units: dict[str, list[int]] = {}
        plain = self._read_plain_numbers()
        self._tidied = {
            at: _tidy(cell) for at, cell in zip(np.flatnonzero(~plain).tolist(), self._cells(~plain), strict=True)
        }
        blanks = BLANKS - {"-"} if any(map(_POSITIVE.fullmatch, self._tidied.values())) else BLANKS
        dressed = {at: parts for at, cell in self._tidied.items() if (parts := _DRESSED.fullmatch(cell))}
        endings = {parts["unit"] for parts in dressed.values() if parts["unit"]}
        # "1st, 2nd, 3rd" have no unit. A laboratory's H and L are hours and litres among times and volumes.
        strange = {ending for ending in endings if not is_unit(ending)} if len(endings) > 1 else set()
        flags = not any(unit_factor(unit, other) for unit in (*endings, self._stated_unit) for other in "hl")
        for at, cell in self._tidied.items():
            self._blank[at] = cell.lower() in blanks
            if parts := dressed.get(at):
                if parts["unit"] not in strange and (flags or not parts["flag"]):
                    self._read_dressed_number(at, parts)
            elif span := _SPAN.fullmatch(cell):
                self._read_span(at, span)
        self._readable = np.isfinite(self._under["point"]) | np.isfinite(self._under["comma"])
        self.numeric = self._is_numeric()

    def written(self) -> pd.Categorical:
        return pd.Categorical.from_codes(self._codes, pd.Index(self._text, dtype="str"), validate=False)

    def _cells(self, which: Array) -> list[str]:
        return list(self._text.filter(which).to_pylist())

    def _matching(self, pattern: str) -> Array:
        return np.asarray(pc.match_substring_regex(self._text, pattern))

    def _read_plain_numbers(self) -> Array:
        """Nearly every cell is such a number, so they are read all at once."""
        plain, either = self._matching(_PLAIN), self._matching(_THOUSAND_OR_DECIMAL)
        numbers = np.full(len(plain), np.nan)
        numbers[plain] = pc.replace_substring(self._text.filter(plain), ",", ".").cast(pa.float64()).to_numpy()
        grouped = np.where(either, np.round(numbers * 1000), np.nan)
        self._under = {
            "point": np.where(self._matching(","), grouped, numbers),
            "comma": np.where(self._matching(r"\."), grouped, numbers),
        }
        return plain

    def _read_dressed_number(self, at: int, parts: re.Match[str]) -> None:
        digits = re.sub("[ '’]", "", parts["digits"])
        for mark, pattern in _WRITTEN_WITH.items():
            if pattern.fullmatch(digits):
                number = float(digits.translate(_AS_POINT[mark]) + (parts["power"] or ""))
                self._under[mark][at] = -number if parts["sign"] in {"-", "−"} else number
        self._limit[at] = bool(parts["limit"] or parts["more"])
        if parts["unit"]:
            self._units.setdefault(parts["unit"], []).append(at)

    def _read_span(self, at: int, parts: re.Match[str]) -> None:
        low, high = (float(end.replace(",", ".")) for end in parts.group(1, 2))
        if low < high:
            self._span[at] = True
            self._under["point"][at] = self._under["comma"][at] = (low + high) / 2

    def _is_numeric(self) -> bool:
        words = ~self._blank & ~self._readable
        exact = self._readable & ~self._span & ~self._limit
        if exact.sum() <= _FEW_CODES and (words | self._limit | self._span).any():
            # "1, 2, 3a", "0, 1, >1" and "<65, 65-80" are categories; a few measurements beside a remark are not.
            codes = np.isin(self._under["point"][self._readable], range(10)).all()
            if codes or not exact.any() or self._span.any():
                return False
        # A measurement with many distinct numbers may be below detection, and so a word, in most patients.
        outnumber = exact.sum() > _FEW_CODES * max(int(words.sum()), 1)
        return bool(outnumber or self._counts[self._readable].sum() >= 2 * self._counts[words].sum())

    def decimal_marks(self) -> set[str]:
        """The decimal marks that some cell proves, by not being a number under the other."""
        point, comma = np.isfinite(self._under["point"]), np.isfinite(self._under["comma"])
        proven = {"point": (point & ~comma).any(), "comma": (comma & ~point).any()}
        return {mark for mark, seen in proven.items() if seen and self.numeric}

    def parse(self, decimal: str | None, usual_decimal: str | None) -> Parsed:
        """`decimal` is the user's answer; `usual_decimal` is what the rest of the file suggests."""
        parsed = self._numbers(decimal or self._decimal_mark(usual_decimal)) if self.numeric else self._categories()
        self._note(parsed, self._blank & ~self._matching("^$"), "read as blank")
        return parsed

    def as_numbers(self) -> Parsed:
        """The cells as numbers, however few are."""
        self.numeric = True
        return self.parse(None, ASSUMED_POINT)

    def _decimal_mark(self, usual: str | None) -> str:
        marks = self.decimal_marks()
        mark = marks.pop() if len(marks) == 1 else ASSUMED_POINT if marks else usual
        if mark in _WRITTEN_WITH:
            return mark
        unsure = np.abs(self._under["point"] - self._under["comma"]) > 0
        # Beside 970, a 1.201 may well be its neighbour in the thousands.
        if mark == ASSUMED_POINT and (marks or not self._matching(r"^[1-9]\d\d$").any()):
            unsure &= self._matching(",")
        if unsure.any():
            raise AmbiguousFileError(
                f'In column "{self.name}", {self._cells(unsure)[0]} could be a decimal or a number in the thousands. '
                "Say whether the file's decimal mark is a point or a comma.",
                "decimal",
                {"point": "point", "comma": "comma"},
            )
        return "point"

    def _numbers(self, mark: str) -> Parsed:
        numbers = np.where(np.isfinite(self._under[mark]), self._under[mark], np.fmax(*self._under.values()))
        numbers[~self._readable] = np.nan
        parsed = Parsed(pd.Series(), self._column_unit(numbers) if self._units else "")
        for unit, cells in self._units.items():
            factor = conversion(measurement_called(self.name), unit, parsed.unit) if parsed.unit else None
            numbers[cells] *= factor or np.nan
            if factor and factor != 1:
                self._note(parsed, np.isin(np.arange(len(numbers)), cells), f"converted to {parsed.unit}")
        parsed.values = pd.Series(numbers[self._codes], name=self.name)
        self._note(parsed, self._limit, "read as the limit")
        self._note(parsed, self._span, "read as the middle of the range")
        lost = np.isnan(numbers) & ~self._blank
        self._note(parsed, lost & self._readable, "left blank for a unit that the column may not have", lost=True)
        self._note(parsed, lost & ~self._readable, "could not be read as a number and left blank", lost=True)
        for row in np.flatnonzero(lost[self._codes]).tolist():
            parsed.unreadable.setdefault(self._tidied[self._codes[row]], []).append(row)
        return parsed

    def _column_unit(self, numbers: Array) -> str:
        """The heading's unit; else that of the bare numbers, if they leave no doubt; else that of most cells."""
        sizes = {unit: int(self._counts[cells].sum()) for unit, cells in self._units.items()}
        bare = self._readable.copy()
        bare[[at for cells in self._units.values() for at in cells]] = False
        usual = max(sizes, key=sizes.__getitem__)
        if self._stated_unit or sizes[usual] > self._counts[bare].sum():
            return self._stated_unit or usual
        median = float(np.median(np.repeat(numbers[bare], self._counts[bare])))
        measured = measured_in(measurement_called(self.name), "", median)
        return measured.unit if measured else ""

    def _categories(self) -> Parsed:
        text = [self._tidied.get(at, cell) for at, cell in enumerate(self._text.to_pylist())]
        same = text if len(text) > 1000 else self._one_spelling(text)
        cells = pa.array(same, pa.large_string(), mask=self._blank).take(self._codes)
        parsed = Parsed(pd.Series(cells, name=self.name, dtype="str"))
        changed = np.array([before != after for before, after in zip(text, same, strict=True)]) & ~self._blank
        self._note(parsed, changed, "joined with another spelling of the same value")
        return parsed

    def _one_spelling(self, text: list[str]) -> list[str]:
        """Give each value its most frequent spelling."""
        keys = [level_key(cell) for cell in text]
        if {folded(cell) for cell in text} - BLANKS <= YES | NO | {"0", "1", "0.0", "1.0"}:
            keys = [{"0": "no", "1": "yes"}.get(key, key) for key in keys]
        counts: Counter[tuple[str, str]] = Counter()
        for key, cell, count in zip(keys, text, self._counts.tolist(), strict=True):
            counts[key, cell] += count
        usual = dict(sorted(counts, key=lambda one: (counts[one], not one[1].endswith("."), one)))
        return [usual[key] for key in keys]

    def _note(self, parsed: Parsed, which: Array, what: str, lost: bool = False) -> None:
        if count := int(self._counts[which].sum()):
            message = f"{counted(count, 'cell')} {what}: {listing(self._cells(which), 4)}."
            parsed.notes.append(ReadNote(column=self.name, count=count, message=message, lost=lost))


def _tidy(cell: str) -> str:
    """Drop a spreadsheet's marks for text, and invisible or doubled spaces. Full-width digits become plain."""
    if kept := _KEPT_AS_TEXT.fullmatch(cell):
        cell = kept[1] or kept[2] or ""
    cell = tidy_spaces(cell)
    narrow = cell if cell.isascii() else cell.translate(_FULL_WIDTH)
    return narrow if narrow != cell and _DRESSED.fullmatch(narrow) else cell
