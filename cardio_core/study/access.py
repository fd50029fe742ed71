"""Whose studies a visitor sees."""

import hashlib
import os
import re
import secrets
import shutil
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from cardio_core.files import data_home
from cardio_core.study.store import Store

LOOPBACK = ("127.0.0.1", "localhost", "::1")
_TOKEN = re.compile(r"[0-9a-f]{32}")


def is_shared(address: str | None, allowed_hosts: list[str], headers: Mapping[str, str]) -> bool:
    """Whether others can reach the server: by its address or host names, or through a proxy or tunnel."""
    lowered = {name.lower(): value for name, value in headers.items()}
    host = re.sub(r":\d+$", "", lowered.get("host", "localhost")).strip("[]").lower()
    proxied = any(name.startswith(("x-forwarded-", "forwarded", "x-real-ip", "via")) for name in lowered)
    named = any(name.strip("[]") not in LOOPBACK for name in allowed_hosts)
    asked = bool(os.environ.get("CARDIO_SHARED") or os.environ.get("CARDIO_USER_HEADER"))
    return address not in LOOPBACK or host not in LOOPBACK or proxied or named or asked


def new_token() -> str:
    return secrets.token_hex(16)


def is_token(text: object) -> bool:
    return isinstance(text, str) and bool(_TOKEN.fullmatch(text))


def owner_store() -> Store:
    return Store(data_home() / "studies")


def _folder(kind: str, identity: str) -> Path:
    return data_home() / kind / hashlib.sha256(identity.encode()).hexdigest()[:32]


def signed_in_store(headers: Mapping[str, str]) -> Store | None:
    """The lasting store of a user whom a proxy names in the header `CARDIO_USER_HEADER`."""
    wanted = os.environ.get("CARDIO_USER_HEADER", "").lower()
    user = next((value for name, value in headers.items() if name.lower() == wanted), "")
    return Store(_folder("users", user)) if user else None


def visitor_store(token: str) -> Store:
    """An anonymous visitor's store, which expires once they have been away long enough."""
    folder = _folder("visitors", token)
    with suppress(OSError):
        os.utime(folder)
    return Store(folder)


def expiry_hours() -> float:
    return float(os.environ.get("CARDIO_EXPIRY_HOURS") or 4)


def expire_visitors(stop_work: Callable[[Path], None]) -> int:
    """Delete the stores of visitors who have left, and count them."""
    idle = [one for one in data_home().glob("visitors/*") if time.time() - one.stat().st_mtime > 3600 * expiry_hours()]
    for folder in idle:
        stop_work(folder)
        shutil.rmtree(folder, ignore_errors=True)
    return len(idle)


def sweep_stores() -> None:
    """A crash during an upload leaves patients in a hidden folder, which no user could find to delete."""
    for folder in (owner_store().folder, *data_home().glob("users/*"), *data_home().glob("visitors/*")):
        Store(folder).sweep()
