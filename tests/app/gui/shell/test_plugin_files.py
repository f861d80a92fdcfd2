"""Copying an algorithm in the window, and editing the copy."""

from driver import opened, show_panels
from PySide6.QtWidgets import QLineEdit


def save(path, old, new):
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")


def test_a_copy_is_chosen_and_each_save_reloads_it(qtbot, plugins_undone, home):
    with opened(qtbot, algorithm="dqn") as ui:
        show_panels(ui.page)
        setup, path = ui.page.setup, home / "plugins" / "my_idea.py"
        original = dict(setup.settings.values)
        ui.click(setup.source)
        ui.dialogs()[0].findChild(QLineEdit).setText("My Idea")
        ui.answer("Copy it")
        ui.answer("OK")
        assert setup.config().algorithm.name == "my-idea"
        assert dict(setup.settings.values) == original
        assert setup.source.text() == "Show its file"

        save(path, "lookahead: int = setting(3,", "lookahead: int = setting(7,")
        ui.until(lambda: setup.config().settings.lookahead == 7)

        save(path, "setting(7,", "setting(8,,")
        ui.until(lambda: "my_idea.py, line" in setup.forecast.text())
        assert setup.config().settings.lookahead == 7

        save(path, "setting(8,,", "setting(9,")
        ui.until(lambda: setup.config().settings.lookahead == 9)
        assert "line" not in setup.forecast.text()

        ui.click(ui.page.go)
        ui.until(lambda: setup.locked)
        save(path, "setting(9,", "setting(10,")
        ui.until(lambda: setup.config().algorithm.Settings().lookahead == 10)
        assert setup.settings.values.lookahead == 9  # the active run's
        ui.page.stop()
        ui.until(lambda: setup.config().settings.lookahead == 10)
