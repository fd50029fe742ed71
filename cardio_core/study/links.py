"""Links to calculators. Each holds a model and no patient, so it may outlive the study of an idle visitor."""

import json
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cardio_core.files import data_home, storing, write_atomically
from cardio_core.study.access import is_token, new_token

LIFETIMES = {4: "4 hours", 24: "A day", 7 * 24: "A week", 30 * 24: "30 days"}
_PAGE = "calculator.html"


@dataclass(frozen=True)
class Link:
    """`study` is the sharer's study, as a path within the data folder. `title` names the model that it serves."""

    token: str
    study: str
    title: str
    ends: float

    @property
    def folder(self) -> Path:
        return data_home() / "calculators" / self.token

    @property
    def model(self) -> Path:
        return self.folder / "model.cardio"

    @property
    def page(self) -> Path | None:
        """The offline calculator, if its model has one."""
        return self.folder / _PAGE if (self.folder / _PAGE).exists() else None

    def lasting(self, hours: float) -> Link:
        """Save it to end so long from now."""
        link = replace(self, ends=time.time() + 3600 * hours)
        write_atomically(self.folder / "link.json", json.dumps(asdict(link)))
        return link

    def withdraw(self) -> None:
        with storing():
            (self.folder / "link.json").unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)


def publish(study: Path, title: str, model: bytes, page: str | None, hours: float, token: str = "") -> Link:
    """A new link or, given its `token`, the same link with another model."""
    link = Link(token or new_token(), study.relative_to(data_home()).as_posix(), title, 0)
    with storing():
        link.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(link.model, model)
        if page is None:
            (link.folder / _PAGE).unlink(missing_ok=True)
        else:
            write_atomically(link.folder / _PAGE, page)
    return link.lasting(hours)


def _stored() -> list[Link]:
    links = []
    for path in data_home().glob("calculators/*/link.json"):
        with suppress(OSError, ValueError, TypeError):
            links.append(Link(**json.loads(path.read_bytes())))
    return sorted(links, key=lambda link: link.token)


def links_within(folder: Path) -> list[Link]:
    """The live links of a study, or of all of a store's."""
    return [one for one in _stored() if one.ends > time.time() and (data_home() / one.study).is_relative_to(folder)]


def find_link(token: str) -> Link | None:
    if not is_token(token):
        return None
    try:
        link = Link(**json.loads((data_home() / "calculators" / token / "link.json").read_bytes()))
    except OSError, ValueError, TypeError:
        return None
    return link if link.ends > time.time() else None


def sweep_links() -> None:
    """Remove those that have ended. Release 0.1.0 kept a link in its study, with no end; it gets the longest."""
    for link in _stored():
        if link.ends <= time.time():
            link.withdraw()
    for place in ("studies", "users/*", "visitors/*"):
        for path in data_home().glob(f"{place}/[!.]*/.calculator-*"):
            publish(
                path.parent,
                "A model shared earlier",
                path.read_bytes(),
                None,
                max(LIFETIMES),
                path.name.rpartition("-")[2],
            )
            path.unlink()
