"""Units as clinicians write them, and the factors between those of one dimension."""

import re
from functools import lru_cache

from cardio_core.cohort.spelling import folded, words_of

_PREFIXES = {"": 1.0, "k": 1e3, "d": 0.1, "c": 0.01, "m": 1e-3, "u": 1e-6, "mc": 1e-6, "n": 1e-9, "p": 1e-12}
_PREFIXED = {"g": "mass", "l": "volume", "mol": "amount", "eq": "charge", "m": "length", "u": "enzyme", "iu": "enzyme"}
_NAMED = {
    "lb lbs pounds": ("mass", 453.59237),
    "in inch inches": ("length", 0.0254),
    "ms msec": ("time", 0.001),
    "s sec seconds": ("time", 1.0),
    "min mins minute minutes": ("time", 60.0),
    "h hr hrs hour hours": ("time", 3600.0),
    "d day days": ("time", 86_400.0),
    "week weeks": ("time", 7 * 86_400.0),
    "month months": ("time", 365.25 / 12 * 86_400),
    "y yr yrs year years": ("time", 365.25 * 86_400),
    "mmhg": ("pressure", 1.0),
    "kpa": ("pressure", 7.50062),
    "% percent": ("share", 0.01),
    "fraction": ("share", 1.0),
    "°c": ("Celsius", 1.0),
    "°f": ("Fahrenheit", 1.0),
    "m2 m^2": ("area", 1.0),
}
_PARTS = (
    {prefix + base: (dimension, size) for base, dimension in _PREFIXED.items() for prefix, size in _PREFIXES.items()}
    | {spelling: part for spellings, part in _NAMED.items() for spelling in spellings.split()}
    | dict.fromkeys(("", "1", "beats"), ("count", 1.0))
)
_OFFERED = (
    *("kg", "g", "lb", "cm", "m", "mm", "inches", "mmHg", "kPa", "%", "fraction", "mmol/L", "umol/L"),
    *("ms", "minutes", "hours", "days", "months", "years", "g/L", "g/dL", "mg/L", "mg/dL", "ng/mL", "ng/L", "pg/mL"),
)
_BRACKETED = re.compile(r"(.+?)\s*(?:\[([^\]]{1,14})\]|\(([^)]{1,14})\))")
# Only words that can be nothing else: "hr" may be a heart rate, and "6 hours" says when a test was taken.
_ENDING = re.compile(
    r"(?<![\d ])(?: in)? (kg|lbs?|pounds|cm|inches|mm ?hg|kpa|bpm|minutes|hours|days|weeks|months|years"
    r"|[munp]?(?:g|mol) [dm]?l)$"
)


@lru_cache(maxsize=1024)
def _parsed(unit: str) -> tuple[tuple[str, ...], float]:
    """The dimensions above and below the stroke, and the size. An unknown part is a dimension of its own."""
    text = folded(unit).replace("μ", "u").replace(" ", "").replace("bpm", "/min")
    (dimension, size), *divisors = (_PARTS.get(part, (f"?{part}", 1.0)) for part in text.split("/"))
    for _, divisor in divisors:
        size /= divisor
    return (dimension, *(name for name, _ in divisors)), size


def unit_factor(source: str, target: str) -> float | None:
    """What a value in `source` is multiplied by to be in `target`, or None if they measure different things."""
    (source_dimensions, source_size), (target_dimensions, target_size) = _parsed(source), _parsed(target)
    return float(f"{source_size / target_size:.12g}") if source_dimensions == target_dimensions else None


def is_unit(text: str) -> bool:
    """Whether some part of a text is a known unit: "mg/dL" and "/min" are, and "rd" is not."""
    return any(not name.startswith(("?", "count")) for name in _parsed(text)[0])


def units_like(unit: str) -> list[str]:
    """The usual units of the same dimension."""
    return [other for other in _OFFERED if unit_factor(other, unit)]


def split_unit(heading: str) -> tuple[str, str]:
    """A heading without the unit that it has in brackets, and that unit."""
    if parts := _BRACKETED.fullmatch(heading):
        unit = parts[2] or parts[3]
        if parts[2] or is_unit(unit):
            return parts[1], unit
    return heading, ""


def split_ending(heading: str) -> tuple[str, str]:
    """A heading's words without a unit at their end, as in "weight_lb", and that unit."""
    words = words_of(heading)
    if ending := _ENDING.search(words):
        return words[: ending.start()], ending[1].replace("mm hg", "mmHg").replace(" ", "/")
    return words, ""


def unit_in(heading: str) -> str:
    """The unit that a heading states, in brackets, as its last word or, as in "days to death", as its first."""
    leading = re.match(r"(?:minutes|hours|days|weeks|months|years)\b", words_of(heading))
    return split_unit(heading)[1] or split_ending(heading)[1] or (leading[0] if leading else "")
