"""A folder of studies. Listing and deleting them imports no data library, so the first page opens at once."""

import json
import secrets
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from cardio_core.errors import InputError
from cardio_core.files import move, storing, write_atomically

FORMAT = 2
STUDY_FILE = "study-HOLDS-PATIENT-DATA.zip"
_ABANDONED_AFTER = 3600


@dataclass(frozen=True)
class Card:
    """What the list of studies shows."""

    id: str
    name: str
    rows: int
    opened: float


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def cards(self) -> list[Card]:
        """Most recently opened first."""
        return sorted(
            filter(None, map(self.card, (path.name for path in self.folder.glob("[!.]*")))),
            key=lambda card: -card.opened,
        )

    def card(self, study: str) -> Card | None:
        try:
            fields = json.loads((self.path(study) / "card.json").read_bytes())
            return Card(study, fields["name"], fields["rows"], fields["opened"])
        except OSError, ValueError, KeyError:
            return None

    def path(self, study: str) -> Path:
        if not study.isalnum():
            raise InputError("There is no such study.")
        return self.folder / study

    @contextmanager
    def creating(self, name: str, rows: int) -> Iterator[tuple[str, Path]]:
        """A new study's id, and a folder to fill. It joins the store whole, or not at all."""
        study = secrets.token_hex(8)
        draft = self.folder / f".new-{study}"
        try:
            with storing():
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                draft.mkdir(mode=0o700)
                yield study, draft
                _write_card(draft, Card(study, _checked(name), rows, time.time()))
                move(draft, self.path(study))
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def touch(self, study: str, name: str | None = None) -> None:
        """Mark a study as opened, and perhaps rename it."""
        if card := self.card(study):
            _write_card(
                self.path(study), Card(study, card.name if name is None else _checked(name), card.rows, time.time())
            )

    def duplicate(self, study: str) -> str:
        card = self.card(study)
        if card is None:
            raise InputError("That study has been deleted.")
        with self.creating(f"{card.name} (copy)", card.rows) as (copy, draft):
            shutil.copytree(self.path(study), draft, ignore=shutil.ignore_patterns(".*"), dirs_exist_ok=True)
        return copy

    def delete(self, study: str) -> None:
        if self.path(study).exists():
            with storing():
                move(self.path(study), self.folder / f".deleted-{study}")
        self.sweep()

    def sweep(self) -> None:
        """Remove what a deletion or a crash left behind."""
        for path in self.folder.glob(".*-*"):
            if path.name.startswith(".deleted") or time.time() - path.stat().st_mtime > _ABANDONED_AFTER:
                shutil.rmtree(path, ignore_errors=True)


def _checked(name: str) -> str:
    if not name.strip():
        raise InputError("A study needs a name.")
    return " ".join(name.split())[:120]


def _write_card(folder: Path, card: Card) -> None:
    write_atomically(
        folder / "card.json", json.dumps({key: value for key, value in asdict(card).items() if key != "id"})
    )
