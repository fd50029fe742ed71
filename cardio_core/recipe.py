"""One analysis, validated and saved as TOML."""

import tomllib
from functools import cached_property
from itertools import compress, product
from pathlib import Path
from typing import Any, Literal, Self

import tomli_w
from pydantic import Field, PositiveFloat, ValidationError, model_validator

from cardio_core.catalogue import Method, Setting
from cardio_core.errors import InputError, first_problem, listing, not_found
from cardio_core.models import MODELS, STRATEGIES
from cardio_core.outcomes import OutcomeKind
from cardio_core.preprocessing import Preprocessing
from cardio_core.records import Array, Record, optional
from cardio_core.sampling import SAMPLERS
from cardio_core.selection import SELECTORS

_PRESETS = Path(__file__).parent / "presets"
_MOST_BYTES = 2**20
REFERENCE, COMPACT, POINTS = "reference", "compact", "points"

Scheme = Literal["k-fold", "repeated", "split", "leave-one-out", "column", "time", "bootstrap"]
Decision = Literal["above-average", "most-likely"]

SCHEMES: dict[Scheme, str] = {
    "k-fold": "Stratified k-fold",
    "repeated": "Repeated k-fold",
    "split": "One split",
    "leave-one-out": "Leave one out",
    "column": "By site or another column",
    "time": "By time: earlier patients predict later ones",
    "bootstrap": "Bootstrap, with optimism correction",
}
DECISIONS: dict[Decision, str] = {
    "above-average": "Flag a risk above the cohort's average",
    "most-likely": "Name the most likely class, as the papers do",
}


class Validation(Record):
    scheme: Scheme = "k-fold"
    folds: int = Field(default=5, ge=2, le=50)
    repeats: int = Field(default=3, ge=1, le=50)
    resamples: int = Field(default=100, ge=20, le=1000, exclude_if=lambda value: value == 100)
    test_share: float = Field(default=0.3, ge=0.05, le=0.9)
    column: str | None = None

    @model_validator(mode="after")
    def _column_is_named(self) -> Self:
        if self.scheme in {"column", "time"} and not self.column:
            raise ValueError("Validation by site or by time needs a column.")
        return self

    def describe(self) -> str:
        return {
            "bootstrap": f"{self.resamples} bootstrap resamples",
            "k-fold": f"stratified {self.folds}-fold cross-validation",
            "repeated": f"stratified {self.folds}-fold cross-validation, repeated {self.repeats} times",
            "split": f"one stratified split with {self.test_share:.0%} held out",
            "leave-one-out": "leave-one-out validation",
            "column": f'leaving out each value of "{self.column}" in turn',
            "time": f'holding out the latest {self.test_share:.0%} by "{self.column}"',
        }[self.scheme]


class Candidate(Record):
    """One cell of an experiment. `name` heads its column of predictions."""

    name: str
    label: str
    model: str
    selector: str = "none"
    sampler: str = "none"
    strategy: str = "ordinary"
    sample_first: bool = False

    @property
    def methods(self) -> tuple[Method, Method, Method]:
        return SELECTORS[self.selector], SAMPLERS[self.sampler], MODELS[self.model]

    def check(self, kind: OutcomeKind, y: Array) -> None:
        """Refuse a method that cannot take these outcomes. Follow-up without early censoring also gives classes."""
        for method in reversed(self.methods):
            if method.absence:
                raise InputError(method.absence)
            if method.projected and not kind.has_event:
                raise InputError(f"{method.label} needs an outcome with one event, not several classes.")
            if kind.name not in method.outcomes:
                kind.classes(y, method.label)
            if "yes/no" not in method.outcomes and not (kind.horizon and self.sampler == "none"):
                raise InputError(f"{method.label} needs an outcome with a follow-up time, and no sampling.")

    def labelled(self, kind: OutcomeKind) -> Self:
        """Under the name of its model's counterpart, if that is what this kind of outcome gets."""
        _, sampler, model = self.methods
        if kind.horizon and model.counterpart and kind.name in sampler.outcomes:
            return self.but(label=self.label.replace(model.label, model.counterpart))
        return self

    @property
    def sampler_before_selection(self) -> str:
        return self.sampler if self.sample_first and "none" not in {self.sampler, self.selector} else ""

    @property
    def selection(self) -> str:
        """The name of its selection, which candidates may share."""
        return "+".join(filter(None, (self.selector, self.sampler_before_selection)))


def selection_label(selection: str) -> str:
    selector, _, sampler = selection.partition("+")
    return SELECTORS[selector].label + (f" after {SAMPLERS[sampler].label}" if sampler else "")


class Recipe(Record):
    """Every selector is crossed with every sampler, model and strategy, on the same folds.

    The compact model and the point score stand beside that grid: they choose their own variables, or take a list.

    Attributes
    ----------
    force_in, force_out
        Variables that every selection keeps, and that no model sees.
    sample_first
        Within each fold, sample before selecting.
    horizons
        For a time to an event, days at which to judge the models beside the main horizon and the usual ones.
    tune
        Try each model's small grid of settings inside the training folds.
    directions
        Hold models to the directions that are declared, or suggested for death.
    settings
        For each method's name, the settings that differ from its defaults.
    """

    description: str = ""
    seed: int = Field(default=0, ge=0, lt=2**31)
    selectors: tuple[str, ...] = ("hybrid",)
    samplers: tuple[str, ...] = ("none",)
    models: tuple[str, ...] = (
        "compact",
        "points",
        "logistic",
        "random-forest",
        "gradient-boosting",
        "xgboost",
        "blend",
    )
    strategies: tuple[str, ...] = ("ordinary",)
    force_in: tuple[str, ...] = ()
    force_out: tuple[str, ...] = ()
    sample_first: bool = False
    tune: bool = False
    directions: bool = True
    horizons: tuple[PositiveFloat, ...] = optional(())
    decision: Decision = "above-average"
    preprocessing: Preprocessing = Preprocessing()
    validation: Validation = Validation()
    settings: dict[str, dict[str, Setting]] = {}  # noqa: RUF012

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        for kind, names, known in (
            ("selector", self.selectors, SELECTORS),
            ("sampler", self.samplers, SAMPLERS),
            ("model", self.models, MODELS),
            ("strategy", self.strategies, STRATEGIES),
        ):
            if not names or len(set(names)) < len(names):
                raise ValueError(f"Choose at least one {kind}, and each only once.")
            if unknown := [name for name in names if name not in known]:
                raise not_found(kind, unknown[0], list(known))
        methods = {**SELECTORS, **SAMPLERS, **MODELS}
        for name, settings in self.settings.items():
            if name not in methods:
                raise not_found("method", name, list(methods))
            methods[name].settings(settings)
        if both := [name for name in self.force_in if name in self.force_out]:
            raise ValueError(f"{listing(both)} cannot be forced both in and out.")
        return self

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        try:
            return cls(**fields)
        except ValidationError as error:
            raise InputError(f"The recipe cannot be used. {first_problem(error)}") from error

    def with_value(self, path: tuple[str, ...], value: Any) -> Self:
        """A checked copy with one value changed, such as ("validation", "folds")."""
        fields = place = self.model_dump()
        for key in path[:-1]:
            place = place.setdefault(key, {})
        place[path[-1]] = value
        return self.checked(**fields)

    @property
    def listed_variables(self) -> tuple[str, ...]:
        """The variables, if all were named beforehand."""
        named = self.settings.get("list", {}).get("variables", ())
        return (*named, *self.force_in) if self.selectors == ("list",) and isinstance(named, tuple) else ()

    @property
    def is_experiment(self) -> bool:
        crossed = any(not MODELS[name].projected for name in self.models)
        return crossed and len(self.selectors) * len(self.samplers) * len(self.strategies) > 1

    @cached_property
    def cells(self) -> list[Candidate]:
        """The candidates that were asked for. A name and a label mention only what varies between them."""
        own = "list" if self.selectors == ("list",) else "projection"
        projected = [name for name in self.models if MODELS[name].projected]
        cells = [Candidate(name=name, label=MODELS[name].label, model=name, selector=own) for name in projected]
        crossed = [name for name in self.models if name not in projected]
        for selector, sampler, strategy, model in product(self.selectors, self.samplers, self.strategies, crossed):
            methods = {"model": model, "selector": selector, "sampler": sampler, "strategy": strategy}
            labels = (MODELS[model].label, SELECTORS[selector].label, SAMPLERS[sampler].label, STRATEGIES[strategy])
            varies = (True, *(len(names) > 1 for names in (self.selectors, self.samplers, self.strategies)))
            name, label = "+".join(compress(methods.values(), varies)), " · ".join(compress(labels, varies))
            cells.append(Candidate(name=name, label=label, sample_first=self.sample_first, **methods))
        return cells

    def only(self, candidate: Candidate) -> Self:
        """The same recipe with one of its candidates alone."""
        asked = candidate.name != REFERENCE
        return self.but(
            models=[candidate.model],
            selectors=[candidate.selector],
            samplers=[candidate.sampler],
            strategies=[candidate.strategy],
            settings={name: own for name, own in self.settings.items() if asked or name != candidate.model},
            tune=self.tune and asked,
        )

    def suited_to(self, kind: OutcomeKind) -> Self:
        """Without those of the default models that several classes rule out. Any other choice is left as it is."""
        if kind.has_event or self.models != Recipe().models:
            return self
        return self.but(models=[name for name in self.models if not MODELS[name].projected])

    @property
    def most_variables(self) -> int:
        """The most that the recommended model may use; 0 for no limit."""
        return int(str(SELECTORS["projection"].settings(self.settings.get("projection", {}))["most"]))

    def candidates(self) -> list[Candidate]:
        """The cells, and the reference that they are compared with."""
        return [*self.cells, Candidate(name=REFERENCE, label="Ridge on all variables", model="logistic")]

    def to_toml(self) -> str:
        """A preset's description is left out once the recipe is no longer that preset."""
        presets = (one.but(seed=self.seed) for one in map(load_recipe, preset_names()))
        stale = any(one.description == self.description and one != self for one in presets)
        return tomli_w.dumps(
            self.model_dump(mode="json", exclude_none=True, exclude={"description"} if stale else None)
        )


def parse_recipe(content: bytes) -> Recipe:
    if len(content) > _MOST_BYTES:
        raise InputError(f"The recipe is over {_MOST_BYTES >> 20} MB, more than any recipe.")
    try:
        fields = tomllib.loads(content.decode("utf-8-sig"))
    except RecursionError as error:
        raise InputError("The recipe is nested more deeply than any recipe is.") from error
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The recipe is not a TOML file: {error}.") from error
    if (preset := fields.pop("extends", None)) is not None:
        if preset not in preset_names():
            raise not_found("preset", str(preset), preset_names())
        fields = load_recipe(preset).model_dump() | fields
    for table, part in (("validation", Validation), ("preprocessing", Preprocessing)):
        if misplaced := sorted(fields.keys() & part.model_fields):
            raise InputError(f"In a recipe, {listing(misplaced)} must stand under [{table}].")
    return Recipe.checked(**fields)


def preset_names() -> list[str]:
    return sorted((path.stem for path in _PRESETS.glob("*.toml")), key=lambda name: (name != "default", name))


def load_recipe(preset_or_file: str | Path) -> Recipe:
    name = str(preset_or_file)
    path = _PRESETS / f"{name}.toml" if name in preset_names() else Path(name)
    if not path.is_file():
        raise not_found("preset or recipe file", name, preset_names())
    with path.open("rb") as file:
        return parse_recipe(file.read(_MOST_BYTES + 1))
