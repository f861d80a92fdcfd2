"""Text in a font of fixed width, to read and copy."""

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QPlainTextEdit

from .theme import px


class CodeView(QPlainTextEdit):
    """Source code, or what a program printed. `name` is for a screen reader."""

    def __init__(self, name: str, text: str = "") -> None:
        super().__init__(text, readOnly=True)
        family = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont).family()
        self.setStyleSheet(f"QPlainTextEdit {{ font-family: '{family}'; font-size: {px(12)}px }}")
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setAccessibleName(name)
