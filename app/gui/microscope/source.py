"""A dialog with the source code that carried out an equation."""

import textwrap
from typing import Any

from PySide6.QtCore import QSize
from PySide6.QtGui import QColor, QTextCursor, QTextFormat
from PySide6.QtWidgets import QTextEdit, QWidget

from upright.agents.algorithms.explanation import Equation
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.code_view import CodeView
from upright.app.gui.widgets.controls import Line
from upright.app.gui.widgets.layout import row
from upright.app.gui.widgets.theme import colours, px
from upright.app.palette import mix


def show_source(parent: QWidget, equation: Equation) -> None:
    if (source := equation.source()) is None:
        dialogs.tell(parent, equation.label, "Its source is not at hand.")
        return
    lines = textwrap.dedent("".join(source.lines)).splitlines()
    text = CodeView("Source", "\n".join(f"{n:>4}  {line}" for n, line in enumerate(lines, source.first_line)))
    marks = []
    for place in source.marked:
        mark: Any = QTextEdit.ExtraSelection()
        mark.cursor = QTextCursor(text.document().findBlockByNumber(place))
        mark.format.setBackground(QColor(mix(colours().panel, colours().accent, 0.3)))
        mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
        marks.append(mark)
    text.setExtraSelections(marks)
    room = parent.screen().availableSize() - QSize(80, 220)
    dialog = dialogs.Dialog(parent, f"{equation.label}: the lines that did it")
    text.setMinimumSize(QSize(px(7.4 * (max(map(len, lines)) + 9)), px(15 * len(lines) + 26)).boundedTo(room))
    where = Line("note")
    where.setText(source.path)
    dialog.present(text, row(where, dialog.answer("OK", main=True), grow=where))
    if marks:
        text.setTextCursor(marks[0].cursor)
