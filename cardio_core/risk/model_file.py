"""`model.cardio`: a zip of JSON. Loading builds only the records that `RiskModel` names, and runs no code."""

import io
import json
import zipfile
from typing import Any

import numpy as np

from cardio_core.errors import InputError
from cardio_core.migrations import model_from_format_1, model_from_format_2
from cardio_core.predictors import Predictor
from cardio_core.records import Floats, Integers, Record
from cardio_core.risk.card import ModelCard

FORMAT = 3
_PRODUCT = "cardio-workbench model"
_MOST_UNPACKED_BYTES = 1000 * 2**20
# JSON of real numbers packs to a third or a tenth, never to a fortieth.
_MOST_PACKING = 40
_SMALL_BYTES = 8 * 2**20
_TOLERANCE = 1e-4


class _Checks(Record):
    """Made-up patients, which of their values are unknown, and the risks that they must get."""

    values: Floats
    unknown: Integers
    risks: Floats


def pack_model(model: ModelCard, predictor: Predictor) -> bytes:
    values = predictor.copula.made_up(12)
    unknown = np.random.default_rng(0).random(values.shape) < np.linspace(0, 1, len(values))[:, None]
    checks = _Checks(values=values, unknown=unknown, risks=predictor.risks(np.where(unknown, np.nan, values)))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=2) as archive:
        archive.writestr("manifest.json", json.dumps({"product": _PRODUCT, "format": FORMAT}))
        archive.writestr("model.json", model.model_dump_json())
        archive.writestr("checks.json", checks.model_dump_json())
    return buffer.getvalue()


def unpack_model[Model: ModelCard](kind: type[Model], content: bytes) -> Model:
    try:
        fields, checks = _unpack(content)
        predictor = Predictor.model_validate(fields["predictor"])
        model = kind.model_validate(fields | {"predictor": predictor})
        risks = predictor.risks(np.where(checks.unknown, np.nan, checks.values))
        agree = risks.shape == checks.risks.shape and np.abs(risks - checks.risks).max() <= _TOLERANCE
        agree &= risks.shape[1] == len(model.target.classes) and all(one.name in model.profiles for one in model.fields)
    except InputError:
        raise
    except Exception as error:
        raise InputError("The model file is damaged. Ask for it to be exported again.") from error
    if not agree:
        raise InputError("The model file does not give the risks that it gave when it was saved, so it was not opened.")
    return model


def _unpack(content: bytes) -> tuple[dict[str, Any], _Checks]:
    foreign = InputError('That is not a Cardio Workbench model file. Choose one that ends in ".cardio".')
    if not content.startswith(b"PK"):
        raise foreign
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > min(max(_MOST_PACKING * len(content), _SMALL_BYTES), _MOST_UNPACKED_BYTES):
            raise InputError(f"The file unpacks to {unpacked >> 20:,} MB, more than any model file of its size.")
        manifest = json.loads(archive.read("manifest.json")) if "manifest.json" in archive.namelist() else {}
        if manifest.get("product") != _PRODUCT:
            raise foreign
        if manifest["format"] > FORMAT:
            raise InputError("The model file is from a newer Cardio Workbench. Upgrade this one to open it.")
        fields = json.loads(archive.read("model.json"))
        checks = _Checks.model_validate_json(archive.read("checks.json"))
    for migrate in (model_from_format_1, model_from_format_2)[manifest["format"] - 1 :]:
        fields = migrate(fields)
    return fields, checks
