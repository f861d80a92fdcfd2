"""Words on the stage and in the inspector are whole, and keep clear of each other."""

import numpy as np
import pytest
from driver import opened
from PySide6.QtCore import QPointF
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QLabel

from upright.agents.files.library import find_file
from upright.app.gui.inspector.views import StateMap
from upright.app.gui.stage.hud import HudPainter
from upright.app.model.stage.hud import Hud
from upright.app.palette import DARK
from upright.app.render.painter import Painter
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode


def test_the_landers_map_names_its_actions_and_axes_in_full(qtbot, monkeypatch):
    fits = {}

    def note(painter, box, text, *_, **__):
        fits[text] = painter.fontMetrics().horizontalAdvance(text) <= box.width()

    monkeypatch.setattr(StateMap, "write", staticmethod(note))
    with opened(qtbot, task=TASKS["lander"]) as ui:
        ui.click(ui.page.bar.inside)
        ui.until(lambda: "coast" in fits)
        assert all(fits[name] for name in TASKS["lander"].action_space.names)
        for choice in (ui.page.inspector.across, ui.page.inspector.up):
            assert choice.width() > choice.fontMetrics().horizontalAdvance("sideways position") + 40


def test_an_inspector_with_no_agent_has_one_message(qtbot):
    with opened(qtbot, task=TASKS["maze"], algorithm="q-learning") as ui:
        ui.context.toggle_panel.emit("Inside the agent"), ui.frames()
        inspector = ui.page.inspector
        assert not any(view.isVisible() for view in (*inspector.views, inspector.table))
        assert [one for one in inspector.findChildren(QLabel) if one.isVisible() and "." in one.text()] == [
            inspector.empty
        ]


def test_beside_the_tables_of_numbers_an_ending_is_written_by_the_score(qtbot, monkeypatch):
    painted = []
    monkeypatch.setattr(HudPainter, "paint", lambda _, hud, craft: painted.append(hud))
    with opened(qtbot, path=find_file("two-poles-clumsy")) as ui:
        ui.context.toggle_overlay()
        ui.until(lambda: painted and "leaned too far" in painted[-1].detail)
        assert not (painted[-1].banner or painted[-1].sources)


@pytest.mark.parametrize("size", [(1264, 300), (1100, 420), (1900, 520)])
def test_a_grid_starts_below_the_score(size):
    scene = Episode(TASKS["maze"], 0).scene()
    _, top = Painter(DARK).to_pixels(scene, size, (0, len(scene.cells)))
    assert top >= 46 * max(size[1] / 480, 1)


def drawn(hud, craft=None, ratio=1):
    """The opacity of each pixel of a display, painted alone on a stage of 960 x 600."""
    image = QImage(960 * ratio, 600 * ratio, QImage.Format.Format_ARGB32_Premultiplied)
    image.setDevicePixelRatio(ratio)
    image.fill(0)
    with QPainter(image) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        HudPainter(painter, 960, 600, lambda point: QPointF(*point)).paint(hud, craft)
    return np.array(image.constBits()).reshape(600 * ratio, 960 * ratio, 4)[..., 3]


@pytest.mark.usefixtures("qtbot")
def test_the_prompt_to_start_is_between_the_lander_and_its_pad():
    scene, art = Episode(TASKS["lander"], 0).scene(), Painter(DARK)
    craft = art.to_pixels(scene, (960, 600), scene.craft)
    _, lamps = art.to_pixels(scene, (960, 600), (10, scene.pad[2] + 1))
    rows = np.flatnonzero(drawn(Hud(banner="Press Space to start"), craft).any(axis=1))
    assert craft[1] + 60 < rows[0] and rows[-1] < lamps


@pytest.mark.usefixtures("qtbot")
@pytest.mark.parametrize("ratio", [1, 2])
def test_labels_that_are_kept_as_images_cover_what_they_would_if_drawn_afresh(ratio, monkeypatch):
    huds = [Hud("12", detail, "AGENT", hints=(("Space", "take over"),)) for detail in ("after 9 episodes", "Best 3")]
    kept = [drawn(hud, ratio=ratio) for hud in huds * 2]
    monkeypatch.setattr(HudPainter, "_keep", lambda _, content, box, draw: draw())
    for hud, picture in zip(huds * 2, kept, strict=True):
        assert picture.any() and np.abs(picture - drawn(hud, ratio=ratio).astype(int)).max() < 48
