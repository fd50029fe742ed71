"""A whole study as one file, to move it to another machine. It holds the patients."""

import io
import json
import re
import shutil
import zipfile
import zlib

from cardio_core.errors import InputError
from cardio_core.study.runs import StoredRun, forget_studies
from cardio_core.study.store import Store
from cardio_core.study.study import Study

_NOTICE = "HOLDS-PATIENT-DATA.txt"
_MEMBER = re.compile(
    r"card\.json|original|cells\.parquet|source\.json|state\.json|runs/[0-9]{20}/(?:(?:request|run|leakage)\.json"
    r"|predictions\.parquet|model-[0-9a-f]{16}\.zip|predictor-[0-9a-f]{16}|side-[0-9a-f]{16}\.(?:json|parquet))"
)
_MOST_BYTES = 2 * 10**9


def pack_study(study: Study) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(_NOTICE, "This file holds every patient of a Cardio Workbench study, and is not encrypted.\n")
        for path in study.folder.rglob("*"):
            if _MEMBER.fullmatch(name := path.relative_to(study.folder).as_posix()):
                archive.write(path, name)
    return buffer.getvalue()


def unpack_study(store: Store, content: bytes) -> str:
    """The new study's id. It joins the store only if its cohort and its runs open."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [one for one in archive.infolist() if _MEMBER.fullmatch(one.filename)]
            if sum(one.file_size for one in members) > _MOST_BYTES:
                raise InputError(f"That study unpacks to over {_MOST_BYTES // 10**9} GB.")
            card = json.loads(archive.read("card.json"))
            with store.creating(str(card["name"]), int(card["rows"])) as (name, draft):
                for member in members:
                    (draft / member.filename).parent.mkdir(parents=True, exist_ok=True)
                    with archive.open(member) as source, (draft / member.filename).open("wb") as target:
                        shutil.copyfileobj(source, target)
                _open_all(Study(draft))
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise InputError("That is not a study saved by Cardio Workbench, or it is damaged.") from error
    return name


def _open_all(study: Study) -> None:
    try:
        study.cohort()
        for run in (StoredRun(study.run_folder(one)) for one in study.run_ids()):
            if run.request and run.finished():
                run.run()
    except FileNotFoundError as error:
        raise KeyError(error.filename) from error
    finally:
        forget_studies()
