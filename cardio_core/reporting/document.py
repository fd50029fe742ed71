"""A report's shape: a short paper, its supplement, and a note to its authors. It holds no patient's row."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from cardio_core.reporting.exhibits import Exhibit
from cardio_core.risk.card import DISCLAIMER

Numbers = dict[Exhibit, str]


@dataclass(frozen=True)
class Section:
    """One that is `minor` is a subsection."""

    title: str
    paragraphs: list[str] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)
    listing: str = ""
    minor: bool = False

    @property
    def led_paragraphs(self) -> list[tuple[str, str]]:
        """Each paragraph with its lead apart. Only an abstract's have one, such as "Methods:"."""
        leads = (text[: text.index(":") + 1] if self.title == "Abstract" else "" for text in self.paragraphs)
        return [(lead, text.removeprefix(lead)) for lead, text in zip(leads, self.paragraphs, strict=True) if text]


@dataclass(frozen=True)
class Document:
    """`files` go beside it in the pack."""

    title: str
    subtitle: str
    paper: list[Section]
    supplement: list[Section]
    cover_note: list[Section]
    files: dict[str, str] = field(default_factory=dict)
    disclaimer: str = DISCLAIMER

    @property
    def parts(self) -> dict[str, list[Section]]:
        return {"Paper": self.paper, "Supplement": self.supplement, "Cover note": self.cover_note}

    def numbered(self) -> Numbers:
        """The paper's "Table 1", the supplement's "Figure S1", the cover note's "Table C1" and so on."""
        prefixes = zip(self.parts.values(), ("", "S", "C"), strict=True)
        return {key: number for part, prefix in prefixes for key, number in numbered(exhibits_of(part), prefix).items()}


def exhibits_of(sections: Iterable[Section]) -> list[Exhibit]:
    return [exhibit for section in sections for exhibit in section.exhibits]


def numbered(exhibits: list[Exhibit], prefix: str = "") -> Numbers:
    kinds = {
        "Table": [one for one in exhibits if one.figure is None],
        "Figure": [one for one in exhibits if one.figure is not None],
    }
    return {one: f"{kind} {prefix}{number}" for kind, own in kinds.items() for number, one in enumerate(own, 1)}


def filled(sections: Iterable[Section]) -> list[Section]:
    return [one for one in sections if any(one.paragraphs) or one.exhibits or one.listing]


def paragraph(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
