"""Forms and dialogs, inside the window."""

import pytest
from driver import choose, opened
from PySide6.QtCore import QLocale, Qt
from PySide6.QtTest import QTest

import upright
from upright.agents.training.config import resolve
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.form import SettingsForm
from upright.sim.catalogue import TASKS

Key, CART = Qt.Key, TASKS["cartpole"]


@pytest.mark.parametrize(
    ("locale", "name", "typed", "value"),
    [
        ("de_DE", "gamma", "0,5", 0.5),
        ("de_DE", "learning_rate", "0.001", 0.001),
        ("de_DE", "decay_steps", "20.000", 20_000),
        ("de_DE", "hidden", "8,4", (8, 4)),
        ("fr_FR", "decay_steps", "20 000", 20_000),
        ("en_US", "decay_steps", "20,000", 20_000),
        ("en_US", "decay_steps", "1e5", 100_000),
        ("en_US", "learning_rate", "0,001", None),
    ],
)
def test_the_form_reads_numbers_as_the_locale_writes_them(qtbot, locale, name, typed, value):
    QLocale.setDefault(QLocale(locale))
    try:
        qtbot.addWidget(form := SettingsForm(resolve("cartpole", "ppo").settings))
        for text in (typed, None):  # and then what the form itself wrote
            edit = form.fields[name].edit
            text = text or edit.text()
            edit.selectAll(), QTest.keyClick(edit, Key.Key_Delete), edit.insert(text)
            if value is None:
                with pytest.raises(upright.UserError, match=name):
                    form.checked()
            else:
                assert getattr(form.checked(), name) == value
    finally:
        QLocale.setDefault(QLocale.system())


def test_a_long_name_in_a_message_keeps_the_dialog_on_the_screen(qtbot):
    with opened(qtbot) as ui:
        dialogs.tell(ui.window, "Not opened", "x" * 400 + " is not a policy.")
        assert ui.dialogs()[-1].width() <= ui.window.screen().availableSize().width()
        ui.answer("OK")


def test_a_suffix_is_never_added_over_an_existing_file_without_asking(qtbot, tmp_path):
    (tmp_path / "plot.csv").write_text("keep")
    with opened(qtbot) as ui:
        chosen = []
        dialogs.choose_target(ui.window, "Save", "plot", {".png": "Frame", ".csv": "Table"}, chosen.append)
        dialog = ui.dialogs()[-1]
        assert dialog.selectedFiles()[0].endswith("plot.png")
        dialog.filterSelected.emit(""), dialog.selectNameFilter("Table (*.csv)"), choose(ui, tmp_path / "plot")
        assert not chosen and "plot.csv already exists" in ui.answer("Replace it")
        assert chosen == [tmp_path / "plot.csv"]
