"""Users' text, kept as text where Streamlit would read Markdown."""

import re

_MARKS = re.compile(r"[\\`*\[\]<>#$~|&]|(?<![^\W_])_|_(?![^\W_])|^[-+]|(?<=^\d)[.)]|(?<=^\d\d)[.)]", re.MULTILINE)
# Escapes do not stop icons, emoji, arrows and bare links; an invisible joiner does.
_SHORTCUTS = re.compile(r":(?=[^\W\d]|[\w/+-]+:|//)|www(?=\.)|@(?=\w)|-(?=[->])|<(?=[-=])|>(?==)")


def plain(text: object) -> str:
    return _MARKS.sub(r"\\\g<0>", _SHORTCUTS.sub("\\g<0>\u2060", str(text)))
