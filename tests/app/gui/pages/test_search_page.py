"""Find good settings, in the window."""

import pytest
from driver import opened, pixels_like, show_panels
from PySide6.QtCore import QPointF

from upright.agents.search.plan import SearchOptions, SearchPlan
from upright.agents.search.record import Record
from upright.agents.search.search import Search
from upright.agents.training.config import resolve
from upright.app.palette import DARK
from upright.app.report.search.points import strips

TOO_SLOW = {"learning_rate": 0.001, "steps": 40_000}


def test_the_form_starts_from_the_train_pages_settings_and_the_tab_comes_back_to_it(qtbot):
    with opened(qtbot, mode="compare") as ui:
        train = ui.window.show_train()
        show_panels(train)
        train.setup.adopt(resolve("lander", "dqn", {"gravity": 5, "learning_rate": 0.05}))
        train.setup.find_settings.click()
        builder = ui.page.builder
        for name, box in builder.boxes.items():
            box.setChecked(name == "learning_rate")
        plan = builder.plan()
        assert plan.start == {"learning_rate": 0.05} and plan.config["task_settings"]["gravity"] == 5
        assert "gravity" in builder.start_note.text() and not plan.starts_from_preset
        builder.boxes["learning_rate"].setChecked(False)
        ui.click(ui.page.go)
        assert "at least one" in ui.answer("OK")
        for tab, page in (("watch", "watch"), ("compare", "search"), ("compare", "compare")):
            ui.click(ui.window.tabs.buttons[tab])
            assert ui.window.mode == page


@pytest.mark.slow
def test_a_search_is_paused_and_carried_on_and_its_winner_goes_to_train(qtbot, tmp_path):
    plan = SearchPlan.of(resolve("cliff", "q-learning", TOO_SLOW), {"learning_rate": [0.002, 0.5]}, "steps")
    Search.at(tmp_path / "s", plan, SearchOptions(seconds=600))
    with opened(qtbot, path=tmp_path / "s") as ui:
        page, view = ui.page, ui.page.view
        ui.click(page.go), ui.click(page.go)
        ui.until(lambda: page.worker is None)
        assert page.go.text() == "Carry on" and not Record.read(tmp_path / "s").finished
        ui.click(page.go)
        ui.until(lambda: page.worker is None)
        assert view.title.text() == "The winner is better than your starting settings"
        assert view.table.topLevelItem(0).text(6) == "learning_rate 0.5" and pixels_like(view.plots, DARK.good) > 20

        (frame,) = view.plots.frames()  # the values are 0.001, 0.002 and 0.5, and the first two never solve it
        ui.click(view.plots, pos=point_of(view, frame, 1))
        assert view.chosen.settings == {"learning_rate": 0.002}
        seeds = page.search.record.confirmation.seeds
        page.extend("900")
        ui.until(lambda: page.worker is None)
        assert view.results.verdict == "better" and not set(seeds) & set(page.search.record.confirmation.seeds)
        ui.click(page.go)
        assert ui.window.mode == "train" and ui.page.setup.config().settings.learning_rate == 0.5
        assert (tmp_path / "s" / "best.toml").exists()


def point_of(view, frame, value):
    """Where the trial with the value at this place is drawn, if it never solved the task."""
    (strip,) = strips(view.results)
    place = next(place for place in strip.places if round(place) == value)
    return QPointF(frame.left() + frame.width() * (place + 0.5) / 3, frame.bottom() - 7).toPoint()
