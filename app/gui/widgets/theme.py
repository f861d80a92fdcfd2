"""The palette as Qt needs it: a style sheet, colour roles and icons."""

from dataclasses import asdict
from functools import cache
from string import Template

import qtawesome
from PySide6.QtGui import QColor, QIcon, QPalette, QPixmap
from PySide6.QtWidgets import QAbstractButton, QApplication, QWidget

from upright.agents.support.disk import ASSETS
from upright.app.palette import DARK, LIGHT, Palette, mix

_current = DARK


def colours() -> Palette:
    return _current


def apply(palette: Palette, window: QWidget) -> None:
    global _current
    _current = p = palette
    shades = {
        "tint": mix(p.panel, p.accent, 0.24),
        "faint": mix(p.panel, p.muted, 0.5),
        "bright": mix(p.accent, p.text, 0.2),
        "deep": mix(p.accent, LIGHT.accent, 0.6),
    }
    roles, role = QPalette(QColor(p.raised), QColor(p.window)), QPalette.ColorRole
    for name in (role.WindowText, role.Text, role.ButtonText, role.HighlightedText):
        roles.setColor(name, QColor(p.text))
        roles.setColor(QPalette.ColorGroup.Disabled, name, QColor(shades["faint"]))
    for name, colour in {role.Base: p.panel, role.Highlight: shades["tint"], role.PlaceholderText: p.muted}.items():
        roles.setColor(name, QColor(colour))
    QApplication.setPalette(roles)
    sheet = Template((ASSETS / "window.qss").read_text(encoding="utf-8"))
    window.setStyleSheet(sheet.substitute(asdict(p) | shades, assets=ASSETS.as_posix()))
    for button in window.findChildren(QAbstractButton):
        if name_of_glyph := button.property("glyph"):
            set_glyph(button, name_of_glyph)


@cache
def _icon(name: str, colour: str) -> QIcon:
    drawn = qtawesome.icon(f"mdi6.{name}", color=colour, scale_factor=0.9)
    return QIcon(drawn.pixmap(64, 64))  # a bitmap repaints without Python


def set_glyph(button: QAbstractButton, name: str) -> None:
    """Give a button an icon that follows the theme."""
    icon = _icon(name, _current.on_accent if button.property("role") in ("main", "you") else _current.text)
    if button.icon().cacheKey() != icon.cacheKey():
        button.setProperty("glyph", name)
        button.setIcon(icon)


@cache
def dot(colour: str) -> QIcon:
    """An algorithm's colour, beside its name."""
    return QIcon(qtawesome.icon("mdi6.circle", color=colour, scale_factor=0.7).pixmap(32, 32))


def logo() -> QPixmap:
    return QPixmap(str(ASSETS / "icon.png"))
