"""Which of a model's levels each value of another file means."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from cardio_core.cohort.encoding import level_numbers
from cardio_core.cohort.inference import places_on_a_scale
from cardio_core.cohort.measurements import named_measurement
from cardio_core.cohort.spelling import as_number, level_key
from cardio_core.cohort.variable import Variable
from cardio_core.errors import listing

_ROMAN = dict(zip("123456", ("i", "ii", "iii", "iv", "v", "vi"), strict=True))
_YES_AND_NO = {"1": "yes", "0": "no", "yes": "1", "no": "0"}
_FEWEST_TO_COMPARE = 30
RARE_SHARE = 0.02


@dataclass(frozen=True)
class LevelMatch:
    """`meanings` gives a value's level, or "" if it is unknown. The `nearest` values lie beyond the trained levels."""

    meanings: dict[str, str]
    nearest: frozenset[str] = field(default_factory=frozenset)
    doubt: str = ""


def _spellings(variable: Variable) -> dict[str, int]:
    """A variable's own spellings, and those that can mean nothing else: 3 for III, and 1 for yes."""
    known = level_numbers(variable)
    values = {level_key(level.value) for level in variable.levels}
    same = _ROMAN if values <= {"0", *_ROMAN} else {roman: digit for digit, roman in _ROMAN.items()}
    same = _YES_AND_NO if values in ({"0", "1"}, {"no", "yes"}) else same
    return {same[key]: at for key, at in known.items() if key in same} | known


def nearest_level(variable: Variable, shares: Sequence[float], value: object) -> int | None:
    """For a grade that no training patient had, the trained level closest to it on their scale."""
    key, keys = level_key(value), [level_key(level.value) for level in variable.levels]
    trained = [at for at, share in enumerate(shares) if share > 0]
    if (at := _spellings(variable).get(key)) is not None:
        untrained = variable.kind == "ordinal" and trained and at not in trained
        return min(trained, key=lambda other: (abs(other - at), -other)) if untrained else None
    numeric, in_digits = all(as_number(one) is not None for one in keys), as_number(key) is not None
    key = {roman: digit for digit, roman in _ROMAN.items()}.get(key, key) if numeric else _ROMAN.get(key, key)
    places = places_on_a_scale([*keys, key])
    if not places or not trained or variable.kind == "nominal":
        return None
    *own, place = places
    if (measurement := named_measurement(variable)) and place > measurement.possible[1]:
        return None
    # Among numbers, a 0 below the grades or a 9 far above them is as likely a code; so is a 2 beside 0 and 1.
    if (numeric and variable.kind != "ordinal") or (in_digits and (place % 1 or not min(own) < place <= max(own) + 2)):
        return None
    if not numeric and re.search(r"\d", key) and min(own) <= place <= max(own):
        return None  # another way of cutting the bands
    return min(trained, key=lambda other: (abs(own[other] - place), -own[other]))


def match_levels(
    variable: Variable,
    shares: Sequence[float],
    counts: Mapping[str, int],
    labels: Mapping[str, str],
    given: Mapping[str, str],
    strict: bool = False,
) -> LevelMatch:
    """Match a column's values to a variable's levels, or say why its codes are in doubt.

    Parameters
    ----------
    shares
        Of each level among the training patients; empty if they are not known.
    counts, labels
        The column's values with their numbers of rows, and the labels that its file gives them.
    given
        The user's word on some values.
    strict
        No value may be left unknown unasked, as for an outcome.
    """
    known, by_label = _spellings(variable), {level_key(one.label): at for at, one in enumerate(variable.levels)}
    by_code = {cell: known[key] for cell in counts if (key := level_key(cell)) in known}
    labelled = {cell: by_label[key] for cell in counts if (key := level_key(labels.get(cell, "\0"))) in by_label}
    # A file's own labels say more than its codes; and once they contradict one code, no code can be trusted.
    found = labelled if any(by_code.get(cell, at) != at for cell, at in labelled.items()) else by_code | labelled
    nearest = {
        cell: at
        for cell in counts
        if cell not in labelled and not strict and (at := nearest_level(variable, shares, cell)) is not None
    }
    given = {cell: given[key] for cell in counts for key in given if level_key(key) == level_key(cell)}
    meanings = {cell: variable.levels[at].value for cell, at in (found | nearest).items()} | given
    strange = [cell for cell in counts if cell not in found and cell not in nearest]
    open_values, rows = [cell for cell in strange if cell not in given], sum(counts.values())
    complete = set(found.values()) >= {at for at in range(len(variable.levels)) if not shares or shares[at] > 0}
    coded = [cell for cell in counts if cell not in labelled and _is_code(cell)]
    strays = sum(counts[cell] for cell in open_values)
    doubt = ""
    if given.keys() >= counts.keys():
        pass
    elif (
        set(strange) & set(coded) or (nearest and coded and len(counts) >= len(variable.levels) > len(found))
    ) and not complete:
        doubt, meanings = "Say what each of its values means.", given
    elif len(coded) == len(counts) and _shares_differ(variable, shares, counts, found | nearest):
        doubt, meanings = "Their shares are unlike the training patients', so say what each means.", given
    elif strays and (
        strict or (strays >= RARE_SHARE * rows if set(open_values) & set(coded) else strays > max(4, 0.2 * rows))
    ):
        doubt = f"Say what {listing(open_values)} means."
    if doubt:
        own = [one.value if one.label == one.value else f"{one.value} = {one.label}" for one in variable.levels]
        doubt = f"holds {listing(list(counts), 10)}, where the model knows {listing(own, 10)}. {doubt}"
    return LevelMatch(meanings, frozenset(nearest.keys() - given.keys()), doubt)


def _is_code(cell: str) -> bool:
    """A value that does not explain itself."""
    return as_number(cell) is not None or (len(level_key(cell)) == 1 and level_key(cell) not in _ROMAN.values())


def _has_arbitrary_numbers(variable: Variable) -> bool:
    """Everyone writes 1 for yes, but another hospital may number the sexes either way."""
    is_flag = [level_key(level.label) for level in variable.levels] == ["no", "yes"]
    return not is_flag and all(as_number(level.value) is not None for level in variable.levels)


def _shares_differ(
    variable: Variable, shares: Sequence[float], counts: Mapping[str, int], levels: Mapping[str, int]
) -> bool:
    """Whether known codes seem to be shifted or swapped: a common level is absent, or two have changed places."""
    rows = sum(counts.values())
    if not shares or len(levels) < 2 or rows < _FEWEST_TO_COMPARE:
        return False
    here = np.bincount(list(levels.values()), [counts[cell] for cell in levels], len(shares)) / rows
    if len(shares) == 2:
        shift = abs(here[0] - shares[0])
        if _has_arbitrary_numbers(variable):
            beyond_chance = shift > max(0.1, 2.5 * np.sqrt(shares[0] * shares[1] / rows))
            return bool(beyond_chance and (here[0] > 0.5) != (shares[0] > 0.5))
        return bool(shift > 0.25 and abs(here[1] - shares[0]) < 0.15)
    return bool(here[0] == 0 and shares[0] > 0.3 and len(levels) >= len(shares) - 1)
