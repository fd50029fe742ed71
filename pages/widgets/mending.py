"""Where Streamlit's own behaviour would break a promise. A test guards each, since these reach inside it."""

import logging
import math
import threading
import uuid
from collections.abc import Callable

from streamlit import net_util, runtime
from streamlit.runtime import memory_media_file_storage
from streamlit.web import skills

from cardio_core.errors import whereabouts

_HELD_SECONDS = 300
# A download is made outside any script, which Streamlit would warn of.
logging.getLogger("streamlit.runtime.scriptrunner_utils.script_run_context").addFilter(
    lambda record: "missing ScriptRunContext" not in record.getMessage()
)


def mend() -> None:
    # It would ask an outside service for this machine's address, whenever a socket has a foreign origin.
    net_util.get_external_ip = lambda: None  # type: ignore[assignment]
    # It would advertise its tools for programmers, in the terminal and over the pages' buttons.
    skills.should_recommend_skills_in_console = lambda: False
    skills.nudge_suppression_reason = lambda app_dir=None: "dismissed"
    # It would tell large downloads apart by samples, and so could serve one file for another.
    memory_media_file_storage._PARTIAL_HASH_THRESHOLD = math.inf  # type: ignore[misc, assignment]


def deferred(make: Callable[[], bytes | str], mime: str, name: str) -> Callable[[], bytes]:
    """A download that is made when it is asked for.

    Streamlit would drop the file after two script runs by anyone, and would log a failure's message.
    """

    def made() -> bytes:
        try:
            content = make()
        except Exception as error:
            logging.getLogger(__name__).error("%s", whereabouts(error))
            raise RuntimeError("The file could not be made.") from None
        content = content.encode() if isinstance(content, str) else content
        if runtime.exists():
            files, place = runtime.get_instance().media_file_mgr, uuid.uuid4().hex
            files.add(content, mime, place, name, is_for_static_download=True)
            release = threading.Timer(_HELD_SECONDS, files.add, (b"", mime, place))
            release.daemon = True
            release.start()
        return content

    return made
