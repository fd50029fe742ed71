"""One column of another file, turned into one of a model's fields."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from cardio_core.cohort.audit.blanks import CODES
from cardio_core.cohort.dataset import Target
from cardio_core.cohort.derivations import level_positions
from cardio_core.cohort.encoding import encode, holds, numbers_in
from cardio_core.cohort.measurements import stated_unit
from cardio_core.cohort.outcome import speaks_of_surviving
from cardio_core.cohort.spelling import as_number, as_text, level_key
from cardio_core.cohort.units import unit_factor, unit_in
from cardio_core.cohort.variable import Variable
from cardio_core.errors import InputError, counted, quoted
from cardio_core.records import Array
from cardio_core.risk.card import ModelCard, Profile
from cardio_core.risk.levels import RARE_SHARE, match_levels
from cardio_core.risk.other_file import ColumnMap, Match, OtherFile
from cardio_core.risk.scales import Scale, ScaleMatch

# A rarer value may be one patient's own text, and remarks go into reports.
_FEWEST_NAMED = 5
# Weeks and months, the closest units of time, are over four times apart.
_FAR_LONGER = 3


def _is_real_in_training(field: Variable, profile: Profile | None, value: str) -> bool:
    if level_key(value) in map(level_key, field.real_values) or field.categorical:
        return level_key(value) in map(
            level_key, (*field.real_values, *(v for one in field.levels for v in one.values))
        )
    if profile is None or (number := as_number(value)) is None:
        return False
    if number == field.not_applicable:
        return True
    if number == 0 and profile.zeros is not None:
        return profile.zeros > 0
    return profile.low <= number <= profile.high


def match_column(model: ModelCard, file: OtherFile, field: Variable, column: str, wish: ColumnMap) -> Match:
    if field.kind == "date":
        return Match(field, column, file.table.frame[column])
    own, profile = file.cohort.editable.variables[column], model.profiles.get(field.name)
    declared = file.table.missing_codes.get(column, ())
    labelled = file.table.value_labels.get(column, {})
    codes = [
        code
        for code in own.missing_codes
        if code in (*declared, *labelled) or not _is_real_in_training(field, profile, code)
    ]
    codes += [code for code in field.missing_codes if code not in labelled]
    codes = [code for code in dict.fromkeys(codes) if level_key(code) not in map(level_key, wish.levels)]
    cells, remarks, meanings = file.cells_for(field, column), [], dict[str, str | None]()
    for code in codes:
        if count := int(holds(cells, (code,)).sum()):
            remarks.append(f'"{column}": {code} is read as not recorded, in {counted(count, "row")}.')
            meanings[code] = ""
    cells = cells.mask(encode(own.but(missing_codes=codes), file.table.frame).coded)
    if (meant := field.blank_means or own.blank_means) and (count := int(cells.isna().sum())):
        remarks.append(f'"{column}": an empty cell is read as "{meant}", in {counted(count, "row")}.')
    if own.blank_means and not field.blank_means:
        cells = cells.astype(object).fillna(own.blank_means)
    match = Match(field, column, cells, meanings=meanings, remarks=tuple(remarks))
    return _with_levels(model, match, own, wish) if field.categorical else _with_scale(model, file, match, own, wish)


def _with_levels(model: ModelCard, match: Match, own: Variable, wish: ColumnMap) -> Match:
    field, profile = match.field, model.profiles.get(match.field.name)
    codes, distinct = pd.factorize(match.cells, sort=match.cells.dtype != object)
    values = [as_text(cell) for cell in distinct]
    counts = dict(zip(values, np.bincount(codes[codes >= 0]).tolist(), strict=True))
    given = {
        value: level and field.levels[level_positions(field, [level])[0]].value for value, level in wish.levels.items()
    }
    labels = {level.value: level.label for level in own.levels if level.label != level.value}
    found = match_levels(field, profile.shares if profile else (), counts, labels, given, strict=profile is None)
    doubt, meanings = found.doubt, found.meanings
    reversed_name = speaks_of_surviving(own.name, own.label) != speaks_of_surviving(field.name, field.label)
    if (
        not profile
        and reversed_name
        and set(map(level_key, values)) <= {"0", "1", "no", "yes"}
        and len(given) < len(values)
    ):
        doubt, meanings = (
            f'is named the other way round from "{field.label}". Say what each of its values means.',
            given,
        )
    # An unseen value stays as it is written, and so is unreadable; one that the user called unknown is blank.
    cells = np.array([*(meanings.get(value, value) or None for value in values), None], dtype=object)[codes]
    nearest = np.isin(codes, [at for at, value in enumerate(values) if value in found.nearest])
    return replace(
        match,
        remarks=(*match.remarks, *_recodings(match, meanings if given else {}, counts)),
        cells=pd.Series(cells, dtype="str"),
        meanings={value: meanings.get(value) for value in values} | match.meanings,
        flags={"beyond the trained levels, so scored as the nearest": nearest},
        doubt=doubt and f'"{match.column}" {doubt}',
        options=f"--level {quoted(f'{field.name}:VALUE=LEVEL')} for each value, with no LEVEL for unknown",
    )


def _recodings(match: Match, meanings: Mapping[str, str], counts: Mapping[str, int]) -> list[str]:
    """A remark on the values that were read as another level than they name."""
    labels = {level.value: level.label for level in match.field.levels} | {"": "not recorded"}
    recoded = [
        f"{value} as {labels[level]}"
        for value, level in meanings.items()
        if level_key(level) != level_key(value) and counts[value] >= _FEWEST_NAMED
    ]
    return [f'"{match.column}" was read as {match.field.label}: {", ".join(recoded)}.'] if recoded else []


def _with_scale(model: ModelCard, file: OtherFile, match: Match, own: Variable, wish: ColumnMap) -> Match:
    field, profile = match.field, model.profiles.get(match.field.name)
    words = _words(file, match)
    match = _with_suspected_codes(_as_numbers(file, match, words, wish), file, profile)
    values, scale = match.cells.to_numpy(copy=True), Scale(field, profile)
    measured = ~np.isnan(values) & (values != field.not_applicable)
    if wish.factor is not None:
        found = ScaleMatch(wish.factor, wish.unit or "")
    elif wish.unit is not None:
        found = scale.given(wish.unit)
    else:
        # Zeros are the same in any unit, so they count only if the training patients had them too.
        found = scale.match(values[measured & ((values != 0) | bool(profile and profile.zeros))], stated_unit(own))
        if field.name == model.target.outcome.follow_up and not stated_unit(own):
            found = _follow_up_scale(model.target, values[measured]) or found
    if found.doubt and not match.doubt:
        options = f"--unit {quoted(f'{field.name}=UNIT')} or " * (len(scale.units()) > 1)
        options += f"--factor {quoted(f'{field.name}=NUMBER')} (1 if it is right)"
        match = replace(match, doubt=f'"{match.column}" {found.doubt}', options=options)
    if found.factor and found.factor != 1:
        values[measured] = (values[measured] * found.factor).round(10)
        remark = f'"{match.column}" was multiplied by {found.factor:.4g} to give {scale.unit or "the training unit"}.'
        match = replace(match, remarks=(*match.remarks, remark))
    elif not found.doubt and wish.unit is wish.factor is None and unit_in(field.name) and not stated_unit(own):
        remark = f'"{match.column}" states no unit, so it is read in {scale.unit}.'
        match = replace(match, remarks=(*match.remarks, remark))
    for word, rows in words.items():
        if level_key(word) in field.word_values and word not in wish.levels:
            values[rows] = field.word_values[level_key(word)]
    return replace(match, cells=pd.Series(values), scale=found)


def _follow_up_scale(target: Target, values: Array) -> ScaleMatch | None:
    """A doubt if follow-up in no stated unit is far longer than in training. If far shorter, it misses the horizon."""
    if not (target.horizon and len(values)) or target.outcome.start:
        return None
    unit, long = target.outcome.unit(target.inputs.variables), np.quantile(values, 0.9)
    if (longest := target.longest / (unit_factor(unit, "days") or 1)) * _FAR_LONGER > long:
        return None
    reach = f"where the training patients were followed for {longest:,.0f} {unit}"
    return ScaleMatch(None, doubt=f"passes {long:,.0f}, {reach}. Say its unit.")


def _words(file: OtherFile, match: Match) -> dict[str, list[int]]:
    """The cells that are no numbers, with their rows."""
    text = match.cells[np.isnan(numbers_in(match.cells))].dropna()
    own = {str(word): list(rows) for word, rows in text.groupby(text).groups.items()}
    return file.table.unreadable.get(str(match.column), {}) | own


def _as_numbers(file: OtherFile, match: Match, words: Mapping[str, list[int]], wish: ColumnMap) -> Match:
    """The column's numbers, with what the user says that some of its values mean."""
    values, unreadable = numbers_in(match.cells), np.zeros(len(match.cells), dtype=bool)
    for word, rows in words.items():
        unreadable[rows] = level_key(word) not in match.field.word_values and word not in wish.levels
    for value, meant in wish.levels.items():
        if meant and as_number(meant) is None:
            raise InputError(f'"{match.field.label}" holds numbers, so {value} cannot mean "{meant}".')
        rows_with = holds(file.table.frame[match.column], (value,)) | match.cells.index.isin(words.get(value, ()))
        values[rows_with] = as_number(meant) if meant else np.nan
    return replace(
        match, cells=pd.Series(values), meanings=match.meanings | wish.levels, flags={"not a number": unreadable}
    )


def _with_suspected_codes(match: Match, file: OtherFile, profile: Profile | None) -> Match:
    """A zero or a code that the training patients did not have is asked about or, if it is rare, remarked on."""
    field, column, rows = match.field, match.column, len(match.cells)
    for code in sorted({value for name, value in file.suspected_codes if name == column} | {"0"}):
        number = as_number(code)
        count = int((match.cells == number).sum())
        impossible = number is not None and field.low is not None and number < field.low
        answered = level_key(code) in map(level_key, match.meanings)
        if not count or impossible or answered or not _is_strange(field, profile, code, count / rows):
            continue
        if count < RARE_SHARE * rows:
            remark = f'"{column}": {code} is taken as a real value, in {counted(count, "row")}.'
            match = replace(match, meanings=match.meanings | {code: code}, remarks=(*match.remarks, remark))
        elif (column, code) in file.suspected_codes or (profile and profile.low > 0):
            match = replace(
                match,
                meanings=match.meanings | {code: None},
                doubt=f'"{column}" is {code} in {counted(count, "row")}, unlike in training. '
                "Is that real, or not recorded?",
                options=f"--level {quoted(f'{field.name}:{code}={code}')} or --level {quoted(f'{field.name}:{code}=')}",
            )
    return match


def _is_strange(field: Variable, profile: Profile | None, code: str, share: float) -> bool:
    """Whether the training patients did not have a value, or had a zero far less often."""
    if profile is None or level_key(code) in map(level_key, field.real_values):
        return False
    if code == "0" and profile.zeros and profile.zeros < RARE_SHARE:
        return share > profile.zeros + RARE_SHARE
    # A biomarker's range may well include 9999, but its patients do not crowd there.
    crowded = share >= RARE_SHARE and (number := as_number(code)) in CODES and (number or 0) >= 777
    return crowded or not _is_real_in_training(field, profile, code)
