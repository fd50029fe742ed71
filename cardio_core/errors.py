"""Errors whose message is written for the user."""

from collections.abc import Sequence
from difflib import get_close_matches

from pydantic import ValidationError


class InputError(ValueError):
    """The user can put this right. The message names the cause and is shown as it is."""


class AmbiguousFileError(InputError):
    """A file can be read in several ways; `option` names the reading option that settles it."""

    def __init__(self, message: str, option: str, choices: Sequence[str]) -> None:
        super().__init__(message)
        self.option = option
        self.choices = list(choices)


class UnmappedError(InputError):
    """A file has no column for one of a model's fields."""


def listing(items: Sequence[object], most: int = 6) -> str:
    """Quote the first few items, and count the rest."""
    shown = ", ".join(f'"{item}"' for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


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
