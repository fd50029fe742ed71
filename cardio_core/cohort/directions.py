"""Which way each variable may move the risk: as the user declared it or, for death, as nobody disputes."""

import re

from cardio_core.cohort.derivations import Derivation
from cardio_core.cohort.draft import Draft
from cardio_core.cohort.inference import places_on_a_scale
from cardio_core.cohort.measurements import bare_words, named_measurement
from cardio_core.cohort.spelling import level_key
from cardio_core.cohort.variable import Direction, Variable

# High pressure may be harmless or harmful, so all that is held is that low pressure is worse.
_MEASUREMENTS: dict[str, Direction] = {
    "age": "raises",
    "killip": "raises",
    "creatinine": "raises",
    "egfr": "lowers",
    "lvef": "lowers",
    "systolic": "u-shaped",
}
_TROPONIN = re.compile(r"(?:peak |hs |high sensitivity )*(?:troponin|trop|(?:hs ?)?c? ?tn)(?: ?[it])?|肌钙蛋白 ?[it]?")
_FINDINGS = re.compile(r"(?:cardiogenic )?shock|(?:cardiac )?arrest|hypotension")
_PLACES = re.compile(r"\b(?:arrival|ambulance)\b")
# How each formula moves with each of its measurements.
_SLOPES = {"bmi": (1, -1), "egfr": (-1, -1), "log": (1,), "ratio": (1, -1), "cut-off": (1,)}
SIGNS: dict[Direction | None, int] = {"raises": 1, "lowers": -1}
WORDS: dict[Direction, str] = {
    "raises": "raises the risk",
    "lowers": "lowers the risk",
    "u-shaped": "is U-shaped",
}


def usual_direction(variable: Variable) -> Direction | None:
    """The undisputed direction for death, if the variable's whole name and its levels say what it is."""
    names = [" ".join(_PLACES.sub("", bare_words(text)).split()) for text in (variable.label, variable.name)]
    if any(map(_FINDINGS.fullmatch, names)):
        return {("no", "yes"): "raises", ("yes", "no"): "lowers"}.get(  # type: ignore[return-value]
            tuple(level_key(level.label) for level in variable.levels)  # type: ignore[arg-type]
        )
    known = named_measurement(variable) or named_measurement(variable.but(label=names[0]))
    direction = "raises" if any(map(_TROPONIN.fullmatch, names)) else _MEASUREMENTS.get(known.key if known else "")
    if variable.kind == "continuous" or direction is None:
        return direction
    # A yes/no "EF" may well mean a low one.
    places = places_on_a_scale([level_key(level.value) for level in variable.levels]) or []
    graded = len(places) > 2 and places == sorted(places)
    return direction if graded and known and known.key in {"age", "killip"} else None


def directions_of(state: Draft) -> dict[str, Direction]:
    """Each variable's direction in force. A derived variable follows its sources, unless it has its own."""
    outcome, found = state.outcome, dict[str, Direction]()
    if outcome is not None and not outcome.events:
        return dict.fromkeys(state.variables, "free")
    fatal = outcome is not None and outcome.is_like_death(state.variables)
    derivations = {derivation.name: derivation for derivation in state.derivations}
    for name, variable in state.variables.items():
        implied = _implied(derivations[name], found) if name in derivations else None
        found[name] = variable.direction or implied or (usual_direction(variable) if fatal else None) or "free"
    return found


def _implied(derivation: Derivation, known: dict[str, Direction]) -> Direction | None:
    directions = [known.get(name) for name in derivation.measurements]
    if derivation.formula == "log" and directions == ["u-shaped"]:
        return "u-shaped"
    slopes = _SLOPES.get(derivation.formula, ())
    signs = {slope * SIGNS[one] for slope, one in zip(slopes, directions, strict=False) if one in SIGNS}
    return None if len(signs) != 1 else "raises" if signs == {1} else "lowers"


def directed(variable: Variable, direction: Direction) -> Variable:
    """The variable as a model takes it. A direction runs along the levels, so it makes them an order."""
    if direction == "free" or not variable.usable or (direction == "u-shaped" and len(variable.levels) == 2):
        return variable.but(direction=None) if variable.direction else variable
    return variable.but(direction=direction, kind="ordinal" if variable.kind == "nominal" else variable.kind)
