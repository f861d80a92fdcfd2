"""Homework in the window: a teacher's exercise, a notebook, the student's prints and their ticks."""

import csv

from driver import opened
from helpers import EXAMPLES
from homework_solutions import SOLUTIONS, filled_in, notebook
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton

from upright.app.course.progress import Progress, export_results


def listed(ui):
    ui.window.set_mode("learn")
    ui.click(next(one for one in ui.page.findChildren(QPushButton) if one.text() == "Homework…"))
    lines = [one.text() for one in ui.dialogs()[-1].findChildren(QPushButton)]
    ui.answer("Cancel")
    return lines


def test_a_teachers_exercise_is_added_and_keeps_its_best_points(qtbot, tmp_path, cli):
    with opened(qtbot) as ui:
        ui.context.open_path.emit(EXAMPLES / "td_error.py")
        ui.answer("Add the exercise")
        ui.until(lambda: "not written yet" in ui.page.message.text())
        page = ui.page
        starter = page.path.read_text()
        assert page.code.isVisible() and not page.player.isVisible() and not page.printed.isVisible()
        assert "def td_error" in page.code.toPlainText() and "def answer" not in starter + page.code.toPlainText()

        body = "print('<b>', reward)\n    return reward + gamma * next_value - value"
        page.path.write_text(starter.replace("raise NotImplementedError", body))
        ui.until(lambda: page.standing.text() == "Partly right")
        assert page.printed.isVisible() and page.printed.toPlainText().startswith("<b> 1.0\n")
        page.path.write_text(starter)
        ui.until(lambda: "not written yet" in page.message.text())
        assert any(line.startswith("td-error") and line.endswith("(3 of 5 points)") for line in listed(ui))
    export_results("Ann", tmp_path / "class" / "ann.json")
    assert cli("gradebook", tmp_path / "class", "--out", tmp_path / "g.csv")[0] == 0
    [row] = csv.DictReader((tmp_path / "g.csv").read_text("utf-8-sig").splitlines())
    assert row["homework: td-error"] == "3"


def test_each_exercise_of_a_notebook_is_marked_and_its_prints_stay_out_of_the_terminal(
    qtbot, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("upright.app.model.course.paced_runs.SECONDS", 0.2)
    prints = filled_in("q-learning", f"print('seen', state)\n{SOLUTIONS['q-learning'][0]}")
    path = notebook(tmp_path / "mine.ipynb", filled_in("gae", "pass"), prints)
    with opened(qtbot) as ui:
        ui.context.open_path.emit(path)
        ui.answer("Mark it")
        ui.until(lambda: "returns nothing" in ui.page.message.text())
        QTest.keyClick(ui.page.choice, Qt.Key.Key_Down)
        ui.until(lambda: "ends on -13" in ui.page.trained.text())
        assert ui.page.printed.toPlainText().startswith("seen 0\n") and ui.page.player.isVisible()
        assert [line for line in listed(ui) if "✓" in line] == ["✓ q-learning: One update of a Q-table"]
    assert "seen" not in capsys.readouterr().out
    assert {name: one.points for name, one in Progress.mine().homework.items()} == {"gae": 0, "q-learning": 1}
