"""Errors whose message is written for the user."""

import logging
import traceback
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from pydantic import ValidationError


class InputError(ValueError):
    """The user can put this right. The message names the cause and is shown as it is."""


class UnsettledError(InputError):
    """Two readings are possible and would give different results. `options` settle it on the command line."""

    def __init__(self, message: str, options: str) -> None:
        super().__init__(message)
        self.options = options


class AmbiguousFileError(UnsettledError):
    """A file can be read in several ways. `choices` describes each value of the reading `option` that settles it."""

    def __init__(self, message: str, option: str, choices: Mapping[str, str]) -> None:
        described = "".join(f"\n  {text}" for value, text in choices.items() if text != value)
        super().__init__(message, f"--{option.replace('_', '-')}" + (f" with one of:{described}" if described else ""))
        self.option = option
        self.choices = dict(choices)


def counted(count: int, noun: str, plural: str = "") -> str:
    """A count with its noun: "1 row", "2,000 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listing(items: Sequence[object], most: int = 6) -> str:
    """Quote the first few items, and count the rest."""
    shown = ", ".join(f'"{item}"' for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def quoted(argument: str) -> str:
    """An argument as it is typed on a command line."""
    return argument if all(letter.isalnum() or letter in "_.:=-" for letter in argument) else f'"{argument}"'


def not_found(what: str, name: str, known: Sequence[str]) -> InputError:
    by_folded = {item.casefold(): item for item in known}
    close = get_close_matches(name.casefold(), by_folded, n=1)
    hint = f'Did you mean "{by_folded[close[0]]}"?' if close else f"The choices are {listing(known, 20)}."
    return InputError(f'There is no {what} "{name}". {hint}')


def first_problem(error: ValidationError) -> str:
    """One sentence from a validation report."""
    problem = error.errors(include_input=False)[0]
    place = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{place}: {message}." if place else f"{message}."


def missing_library(error: Exception) -> str:
    """What to install, if this is XGBoost failing to load."""
    if type(error).__name__ != "XGBoostError" or "could not be loaded" not in str(error):
        return ""
    return (
        'XGBoost could not be loaded, since it needs OpenMP. On a Mac, run "brew install libomp"; on Windows, install '
        "the Visual C++ Redistributable; on Linux, libgomp. Then start again."
    )


def reason_for(error: Exception) -> str:
    """Why a fit failed, in words. A library's message may quote patients' values, so only its kind is passed on."""
    if isinstance(error, InputError):
        return str(error)
    if missing := missing_library(error):
        return missing
    logging.getLogger(__name__).warning("A fit failed with %s", type(error).__name__)
    if isinstance(error, MemoryError):
        return "It ran out of memory. Use fewer variables or a simpler model."
    return f"It could not be fitted to these patients ({type(error).__name__})."


def whereabouts(error: Exception) -> str:
    """An unforeseen error for the log. Its message may quote a patient's value, so this is only where it happened."""
    return f"{type(error).__name__} in\n{''.join(traceback.format_tb(error.__traceback__))}"
