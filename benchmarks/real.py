"""Sixteen real cohorts with a yes/no outcome. The compact model's settings were chosen on the first eight alone."""

import io
import subprocess
from functools import cache

import pandas as pd

from benchmarks.cohorts import data_file, load
from cardio_core import Outcome, open_cohort
from cardio_core.cohort.cohort import Cohort

TUNED_ON = ("fujian", "uci", "gusto-west", "whas500", "cleveland", "acs-shock", "pima", "colon")
NOT_TUNED_ON = ("gusto-4", "trace", "indomethacin", "flchain", "nwtco", "rotterdam", "mgus2", "glaucoma")
# name: R's package, its data, and the table to take from that
_FROM_R = {
    "pima": ("MASS", "Pima.tr2, Pima.te", "rbind(Pima.tr2, Pima.te)"),
    "colon": ("survival", "cancer", "subset(colon, etype == 2)"),
    "trace": ("Publish", "traceR", "traceR"),
    "flchain": ("survival", "flchain", "flchain"),
    "nwtco": ("survival", "nwtco", "nwtco"),
    "mgus2": ("survival", "cancer", "mgus2"),
    "glaucoma": ("TH.data", "GlaucomaM", "GlaucomaM"),
}
_DEATHS = {"gusto-west", "whas500", "colon", "gusto-4", "trace", "flchain", "mgus2"}


def from_r(package: str, data: str, table: str) -> pd.DataFrame:
    script = f"data({data}, package = '{package}'); write.csv({table}, row.names = FALSE)"
    return pd.read_csv(io.BytesIO(subprocess.run(["Rscript", "-e", script], capture_output=True, check=True).stdout))


def _by(table: pd.DataFrame, event: str, time: str, horizon: float, columns: str) -> pd.DataFrame:
    """The event by a time, among the patients for whom that is known."""
    known = table[(table[time] >= horizon) | (table[event] == 1)]
    return known[columns.split()].assign(outcome=(known[event] == 1) & (known[time] <= horizon))


def _named(table: pd.DataFrame, column: str, event: object, *without: str) -> pd.DataFrame:
    return table.drop(columns=[column, *without]).assign(outcome=table[column] == event)


@cache
def real_table(name: str) -> pd.DataFrame:
    """The predictors, and a column `outcome`."""
    table, saved = from_r(*_FROM_R[name]) if name in _FROM_R else pd.DataFrame(), data_file("../as-saved")
    match name:
        case "gusto-west":
            return _named(load(name).cells, "DAY30", 1, "ESAMP", "GRPL", "GRPS", "REGL")
        case "gusto-4":
            region = pd.read_csv(data_file("gusto.csv")).query("regl == 4")
            return _named(region, "day30", 1, "regl", "grpl", "grps", "ttr", "tpa")
        case "whas500":
            columns = "age gender hr sysbp diasbp bmi cvd afb sho chf av3 miord mitype"
            return _by(pd.read_csv(data_file("whas500.csv")), "fstat", "lenfol", 365, columns)
        case "rotterdam":
            columns = "age meno size grade nodes pgr er hormon"
            return _by(pd.read_csv(data_file("rotterdam.csv")), "event", "days", 1826, columns)
        case "cleveland":
            table = pd.read_csv(saved / "cleveland_semicolon.csv", sep=";", decimal=",")
            return _named(table, "has_heart_disease", "yes", "heart_disease_severity")
        case "acs-shock":
            return _named(pd.read_csv(saved / "moonbook_acs.csv"), "cardiogenicShock", "Yes")
        case "indomethacin":
            table = pd.read_stata(saved / "indo_rct_pep.dta")
            return _named(table, "outcome", "yes", "subject", "gibleed", "mspep")
        case "pima":
            return _named(table, "type", "Yes")
        case "glaucoma":
            return _named(table, "Class", "glaucoma")
        case "colon":
            return _by(table, "status", "time", 1095, "rx sex age obstruct perfor adhere nodes differ extent surg")
        case "trace":
            columns = "weight height abdominalCircumference seCreatinine wallMotionIndex age sex smoking treatment"
            return _by(table, "dead", "observationTime", 1826, columns)
        case "flchain":
            return _by(table, "death", "futime", 1826, "age sex kappa lambda creatinine mgus")
        case "nwtco":
            return _by(table, "rel", "edrel", 1095, "instit histol stage age")
    return _by(table, "death", "futime", 60, "age sex hgb creat mspike")


@cache
def load_real(name: str) -> Cohort:
    if name in {"fujian", "uci"}:
        return load(name)
    outcome = Outcome(column="outcome", events=("1",), label="Death" if name in _DEATHS else "Event")
    return open_cohort(real_table(name).astype({"outcome": int}), outcome)
