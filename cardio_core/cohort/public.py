"""The two public cohorts: fetching them, and recognising them when they are uploaded."""

import os
from pathlib import Path

import numpy as np

from cardio_core.cohort.dictionary import shipped_dictionary
from cardio_core.cohort.encoding import numbers_in
from cardio_core.cohort.outcome import Outcome
from cardio_core.cohort.reading import Table
from cardio_core.errors import InputError
from cardio_core.files import data_home
from cardio_core.records import Record

_PATIENCE = 15.0  # seconds of silence from the server


class PublicCohort(Record):
    title: str
    file: str
    url: str
    sha256: str
    dictionary: str
    credit: str
    outcome: Outcome
    prefilled: dict[str, float] = {}  # noqa: RUF012

    def fetch(self) -> Path:
        """The file from `CARDIO_DATA` if it is there, else a download that is checked and kept."""
        if (folder := os.environ.get("CARDIO_DATA")) and (Path(folder) / self.file).is_file():
            return Path(folder) / self.file
        import pooch

        try:
            downloader, folder = pooch.HTTPDownloader(timeout=_PATIENCE), str(data_home() / "downloads")
            return Path(pooch.retrieve(self.url, f"sha256:{self.sha256}", self.file, folder, downloader=downloader))
        except ValueError as error:
            raise InputError(f"The download of {self.file} is not the published file, so it was not used.") from error
        except OSError as error:
            raise InputError(
                f"{self.file} could not be downloaded. Check the connection, or fetch {self.url} and upload it."
            ) from error


PUBLIC_COHORTS = {
    "uci": PublicCohort(
        title="UCI myocardial infarction",
        file="MI.data",
        url="https://archive.ics.uci.edu/ml/machine-learning-databases/00579/MI.data",
        sha256="d3bf6a8cc162f592a7376c7238b8f92b97a529ac6be6f461095b9071ec1647a4",
        dictionary="uci_mi",
        credit="Golovenkin et al., UCI Machine Learning Repository, doi:10.24432/C53P5M, CC BY 4.0.",
        outcome=Outcome(column="LET_IS", events=tuple("1234567"), label="Death in hospital"),
    ),
    "fujian": PublicCohort(
        title="Fujian ACS after PCI",
        file="cardiovascular_origin.csv",
        url="https://raw.githubusercontent.com/xueyutao/Cerebrovascular/ff183c4f25307efc28c87dff87518c2027194559"
        "/database/cardiovascular_origin.csv",
        sha256="83d5810d3906318c21bb400e13a411add47b945a49b26d295853c702835ab602",
        dictionary="fujian",
        credit="Fujian Medical University Union Hospital; released for academic research.",
        outcome=Outcome(column="全因死亡", events=("是",)),
        prefilled={"dn_身高": 167, "dn_体重": 67, "BMI": 24.02},
    ),
}


def recognise(table: Table) -> PublicCohort | None:
    """Know a public cohort by its columns, so that a resaved or shortened copy counts too. Names UCI's columns."""
    for cohort in PUBLIC_COHORTS.values():
        entries = shipped_dictionary(cohort.dictionary)
        names = [entry["column"] for entry in entries]
        if not table.has_header and len(names) == table.frame.shape[1] and _codes_fit(table, entries):
            renamed = dict(zip(table.frame.columns, names, strict=True))
            table.frame.columns = names
            table.notes = [note.but(column=renamed[note.column]) for note in table.notes if note.column]
            table.unreadable = {renamed[name]: rows for name, rows in table.unreadable.items()}
            table.written = {renamed[name]: cells for name, cells in table.written.items()}
            return cohort
        if table.frame.columns.isin(names).sum() >= max(15, 0.8 * table.frame.shape[1]):
            return cohort
    return None


def _codes_fit(table: Table, entries: list[dict[str, str]]) -> bool:
    for (_, column), entry in zip(table.frame.items(), entries, strict=True):
        values = numbers_in(column.dropna())
        if entry["kind"] == "binary" and not np.isin(values, (0, 1)).all():
            return False
    return True
