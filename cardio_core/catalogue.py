"""The entries that describe selectors, samplers and models. Reading them imports no learning library."""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from cardio_core.errors import InputError, listing, not_found

Setting = bool | int | float | str | tuple[str, ...]
CLASSES = ("yes/no", "classes")
TIMES = ("time to an event",)
ONE_EVENT = ("yes/no", *TIMES)


@dataclass(frozen=True)
class Parameter:
    """A setting of a method. A tuple default is a list of variables.

    `search` lists the values that tuning tries. If 0 leaves the value to the method, `at_zero` says how it is found.
    """

    name: str
    label: str
    default: Setting
    low: float = 0
    high: float = 1e6
    choices: Mapping[str, str] | None = None
    search: tuple[Setting, ...] = ()
    at_zero: str = ""

    def check(self, value: Setting, method: str) -> Setting:
        where = f'The setting "{self.name}" of "{method}"'
        if self.choices is not None:
            if value not in self.choices:
                raise InputError(f"{where} must be one of {listing(list(self.choices), 20)}.")
        elif type(value) is not type(self.default) and not (type(value) is int and type(self.default) is float):
            raise InputError(f"{where} must be of the same type as its default, {self.default}.")
        elif isinstance(value, int | float) and not self.low <= value <= self.high:
            raise InputError(f"{where} must be from {self.low:g} to {self.high:g}.")
        return value


@dataclass(frozen=True)
class Method:
    """`source` is "module:Class". `rare` methods are folded away on the pages.

    `cost` is roughly the seconds one fit takes on 2,000 rows by 40 variables, and grows with rows to the power
    `growth`, and with variables to the power `width_growth`. A blend names its `members`, which are fitted once and
    shared. A model that `fits_pairs` of classes anyway needs no second fit for one-vs-one.
    """

    name: str
    label: str
    help: str
    source: str
    parameters: tuple[Parameter, ...] = ()
    rare: bool = False
    cost: float = 0.0
    growth: float = 1.0
    width_growth: float = 1.0
    members: tuple[str, ...] = ()
    fits_pairs: bool = False
    outcomes: tuple[str, ...] = CLASSES
    counterpart: str = ""
    projected: bool = False
    directed: bool = False
    account: str = ""
    needs: str = ""

    @property
    def absence(self) -> str:
        """Why it cannot run here, if the library that it `needs` is missing."""
        if not self.needs or find_spec(self.needs):
            return ""
        return f'{self.label} needs the library "{self.needs}", which is not made for Intel Macs or Windows on ARM.'

    def strategy_for(self, strategy: str) -> str:
        return "ordinary" if self.fits_pairs and strategy == "one-vs-one" else strategy

    def settings(self, given: Mapping[str, Setting]) -> dict[str, Setting]:
        """The defaults, overridden by checked values."""
        known = {parameter.name: parameter for parameter in self.parameters}
        for name in given:
            if name not in known:
                raise not_found(f'setting of "{self.name}" called', name, list(known) or ["(it has none)"])
        return {
            name: parameter.check(given.get(name, parameter.default), self.name) for name, parameter in known.items()
        }

    def build(self, seed: int = 0, **given: Setting) -> Any:
        if self.absence:
            raise InputError(self.absence)
        module, name = self.source.split(":")
        return getattr(import_module(f"cardio_core.{module}"), name)(**self.settings(given), random_state=seed)


class Catalogue(dict[str, Method]):
    def __init__(self, kind: str, *methods: Method) -> None:
        super().__init__({method.name: method for method in methods})
        self.kind = kind

    def __missing__(self, name: str) -> Method:
        raise not_found(self.kind, name, list(self))
