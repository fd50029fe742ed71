"""When two spellings are the same value."""

import re
import unicodedata

YES = frozenset({"yes", "y", "true", "ja", "oui", "sim", "sí", "si", "wahr", "vrai", "是", "да", "checked"})
NO = frozenset({"no", "n", "false", "nein", "non", "não", "nao", "falsch", "faux", "否", "нет", "unchecked"})
BLANKS = frozenset(
    {"", "na", "n/a", "n.a.", "n.a", "<na>", "nan", "nat", "null", "\\n", "?", "??", ".", "..", "...", "-", "--", "---"}
    | {"–", "—", "missing", "unknown", "unk", "not known", "not recorded", "not done", "not available", "no data"}
    | {"nk", "(blank)", "(null)", "k.a.", "未知", "不详", "缺失", "inf", "-inf"}
    | {"#n/a", "#na", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#nv"}
)
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ufffe\uffff]")
_SAME = {
    **dict.fromkeys(YES, "yes"),
    **dict.fromkeys(NO, "no"),
    **dict.fromkeys(("m", "man", "男"), "male"),
    **dict.fromkeys(("f", "woman", "女"), "female"),
}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)


def as_text(value: object) -> str:
    """A cell as a person would type it: 1.0 is "1"."""
    return f"{value + 0.0:.15g}" if isinstance(value, float) else str(value)


def as_number(text: str) -> float | None:
    return float(text) if _NUMBER.fullmatch(text.strip().lower()) else None


def folded(value: object) -> str:
    """Text without the differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", as_text(value)).casefold().split())


def tidy_spaces(text: str) -> str:
    """Text without invisible characters or doubled spaces."""
    return " ".join(CONTROL_CHARACTERS.sub(" ", text).replace("\u200b", "").replace("\ufeff", "").split())


def level_key(value: object) -> str:
    """Equal for "Y", "Yes" and " yes", and for 1, "1" and "1.0"."""
    text = folded(value)
    number = None if text.isdigit() and len(text) > 15 else as_number(text)  # a float would round a long ID
    text = text.removesuffix(".") or text
    return _SAME.get(text, text) if number is None else as_text(number)


def words_of(name: str) -> str:
    """A column name as lower-case words: "patientID_2" is "patient id 2"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_])", " ", name.replace("#", " no "))
    return " ".join(re.findall(r"[^\W_]+", folded(spaced)))


def defused(cell: object) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = str(cell)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and as_number(text) is None else text
