"""The report as a Word manuscript."""

import io
from collections.abc import Mapping
from typing import Any

import docx
import pandas as pd
from docx.oxml import OxmlElement
from docx.shared import Cm, Pt, RGBColor

from cardio_core.cohort.spelling import CONTROL_CHARACTERS
from cardio_core.reporting.document import Document
from cardio_core.reporting.exhibits import TEXT_WIDTH, Exhibit, least_widths
from cardio_core.reporting.images import WIDTH

_MOST_HEIGHT = 21.0


def word_file(document: Document, part: str, pictures: Mapping[Exhibit, bytes], why_absent: str = "") -> bytes:
    """One of the document's `parts`."""
    word, numbers = docx.Document(), document.numbered()
    page = word.sections[0]
    page.page_width, page.page_height = Cm(21), Cm(29.7)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Cm(2)
    word.core_properties.author, word.core_properties.comments = "", ""
    word.styles["Normal"].font.name, word.styles["Normal"].font.size = "Arial", Pt(10)
    word.styles["Caption"].font.color.rgb, word.styles["Caption"].font.bold = RGBColor(0, 0, 0), False
    small = word.styles.add_style("Table text", 1)
    small.font.name, small.font.size, small.paragraph_format.space_after = "Arial", Pt(8), Pt(1)
    for name, size in (("Title", 18), ("Heading 1", 13), ("Heading 2", 11)):
        word.styles[name].font.size, word.styles[name].font.color.rgb = Pt(size), RGBColor(0, 0, 0)
    word.add_heading(_clean(document.title if part == "Paper" else f"{part}. {document.title}"), 0)
    word.add_paragraph(_clean(f"{document.subtitle}\n{document.disclaimer}"))
    if why_absent and part != "Cover note":
        word.add_paragraph().add_run(f"The figures are absent. {why_absent}").bold = True
    for section in document.parts[part]:
        word.add_heading(section.title, 1 + section.minor)
        for lead, text in section.led_paragraphs:
            written = word.add_paragraph()
            written.add_run(lead).bold = True
            written.add_run(_clean(text))
        for exhibit in section.exhibits:
            caption = word.add_paragraph(style="Caption")
            caption.paragraph_format.keep_with_next, caption.paragraph_format.space_before = True, Pt(12)
            caption.add_run(_clean(f"{numbers[exhibit]}. {exhibit.title}. ")).bold = True
            caption.add_run(_clean(exhibit.caption))
            if exhibit.figure is None:
                for table in exhibit.printed():
                    _add_table(word, table, small.style_id)
            elif exhibit in pictures:
                word.add_picture(
                    io.BytesIO(pictures[exhibit]),
                    width=Cm(min(TEXT_WIDTH, _MOST_HEIGHT * WIDTH / exhibit.figure.layout.height)),
                )
        if section.listing:
            word.add_paragraph(_clean(section.listing), style=small)
    buffer = io.BytesIO()
    word.save(buffer)
    return buffer.getvalue()


def _clean(text: str) -> str:
    return CONTROL_CHARACTERS.sub(" ", text)


def _add_table(word: Any, texts: pd.DataFrame, style: str) -> None:
    rows = [list(map(str, texts.columns)), *texts.to_numpy().tolist()]
    table = word.add_table(0, len(rows[0]), style="Table Grid")
    table.autofit = False
    for column, width in zip(table.columns, _widths(texts), strict=True):
        column.width = Cm(width)
    for at, values in enumerate(rows):
        row = table.add_row()
        row._tr.get_or_add_trPr().append(OxmlElement("w:cantSplit" if at else "w:tblHeader"))
        for cell, value in zip(row.cells, values, strict=True):
            paragraph = cell.paragraphs[0]
            paragraph._p.style = style  # by name it is looked up again for every cell
            paragraph.add_run(_clean(value)).bold = at == 0 or None
            paragraph.paragraph_format.keep_with_next = (at < len(rows) - 1 and (at < 2 or len(rows) < 16)) or None
    word.add_paragraph()._p.style = style  # or Word would join it to the next table


def _widths(texts: pd.DataFrame) -> list[float]:
    """Room for each column's longest word, and the rest shared by the length of its cells."""
    least = least_widths(texts)
    wanted = [min(max(map(len, column), default=1), 60) ** 1.5 + 1 for _, column in texts.items()]
    spare = max(TEXT_WIDTH - sum(least), 0)
    widths = [own + spare * more / sum(wanted) for own, more in zip(least, wanted, strict=True)]
    return [width * TEXT_WIDTH / sum(widths) for width in widths]
