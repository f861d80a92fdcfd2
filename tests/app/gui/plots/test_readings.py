"""Readings in the window: their axes, their grid of plots, and their tables."""

import csv
import math

import numpy as np
import pytest
from driver import choose, opened, train

from upright.agents.algorithms.readings import READINGS
from upright.agents.studies.plan import Plan
from upright.app.gui.plots.plot import Plot
from upright.app.model.training.readings import ReadingChoice
from upright.app.report.scales import reading_scale
from upright.app.report.series import Series


def line(*values):
    return Series("a line", np.arange(float(len(values))), np.array(values, float), "#3388ff")


@pytest.mark.parametrize(
    ("values", "suits_log", "kind"),
    [
        ((1, 2, 3), True, "linear"),
        ((1e-6, 1e-3, 1), True, "log"),
        ((1e-6, 1e-3, 1), False, "linear"),
        ((0, 1e-3, 1), True, "symlog"),
        ((-3, 1, 2, 5, 1e9), False, "symlog"),
        ((0, 0), True, "linear"),
        ((math.nan, math.inf), True, "linear"),
    ],
)
def test_an_axis_is_logarithmic_only_where_that_is_needed(values, suits_log, kind):
    assert reading_scale([line(*values)], suits_log).kind == kind


@pytest.mark.parametrize("suits_log", [False, True])
@pytest.mark.parametrize(
    "values",
    [(1e-40, 2e-40, 5e-40), (1, 1e150, 1e300), (-1e30, 0, 1e12), (2e15, 3e15, math.inf, math.nan), (0.1, 0.2, 0.9)],
)
def test_each_label_is_the_value_at_its_height(qtbot, tmp_path, values, suits_log):
    qtbot.addWidget(plot := Plot())
    plot.resize(400, 300), plot.show()
    plot.show_series([line(*values)], "steps", "value", scale=reading_scale([line(*values)], suits_log))
    low, high = plot.view.viewRange()[1]
    ticks = plot.view.getAxis("left").labelled_ticks(low, high, 250)
    assert len(ticks) >= 2 and max(len(text) for _, text in ticks) <= 8
    assert plot.scale.heights([float(text) for _, text in ticks]) == pytest.approx([height for height, _ in ticks])
    assert all(low <= height <= high for height in plot.scale.heights(values) if math.isfinite(height))
    plot.grab()
    plot.export(tmp_path / "plot.csv")
    assert float(list(csv.reader((tmp_path / "plot.csv").read_text().splitlines()))[1][2]) == values[0]


def test_with_little_room_the_evidence_comes_first_and_then_the_users_choice():
    offered = ["loss", "entropy", "kl", "action spread"]
    choice = ReadingChoice()
    assert choice.shown(offered, 2) == ["loss", "entropy"]
    choice.set("action spread", True), choice.set("loss", False)
    assert choice.shown(offered, 2) == ["entropy", "action spread"]
    assert choice.shown(offered, 2, evidence="loss") == ["loss", "action spread"]


def test_train_plots_several_readings_and_saves_them_all(qtbot, tmp_path):
    with opened(qtbot, mode="play") as ui:
        page = train(ui, algorithm="dqn", steps=30_000, gamma=1, target_network=False, lookahead=1)
        panel = page.plots.readings
        assert not panel.isVisible()
        ui.click(page.plots.returns.readings)
        ui.until(lambda: page.trainer is None)
        page.diagnosed.card.dismiss.click()  # which leaves the readings more room
        panel.choose("largest value", True), ui.frames(40)
        recorded = page.progress.curves.diagnostics
        plots = {plot.key: plot for plot in panel.plots}
        assert len(plots) >= 4 and all(plot.isVisible() and "Healthy" in plot.title.toolTip() for plot in panel.plots)
        assert plots["loss"].scale.kind == "log" and plots["loss"].title.text() == "Value loss (log)"
        assert np.array_equal(plots["largest value"].series[0].y, recorded["largest value"]["value"])
        predicted, real = plots["start value"].series
        assert real.y.max() <= 500 < predicted.y.max()  # an episode cannot pay more
        plots["loss"].export(tmp_path / "loss.svg"), plots["loss"].export(tmp_path / "loss.pdf")
        assert (tmp_path / "loss.pdf").read_bytes().startswith(b"%PDF")

        panel.ask_to_save_table(), choose(ui, tmp_path / "r.csv")
        ui.until((tmp_path / "r.csv").exists)
        rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
        assert [float(row["loss"]) for row in rows if row["loss"]] == recorded["loss"]["value"].tolist()
        assert rows[0].keys() == {"step", "episode", *recorded}


@pytest.mark.slow
def test_compare_plots_each_rows_readings_and_saves_every_runs(qtbot, tmp_path):
    with opened(qtbot, mode="compare") as ui:
        page, view = ui.page, ui.page.view
        page.begin(Plan.parse({"tasks": ["cartpole"], "algorithms": ["ppo", "dqn"], "runs": 3, "steps": 4000}))
        ui.until(lambda: page.worker is None)
        ui.click(view.show_readings), ui.frames()
        assert view.readings.isVisible() and not view.table.isVisible()
        plots = {plot.key: plot for plot in view.readings.plots}
        assert [one.name for one in plots["loss"].series] == ["PPO", "DQN"]
        assert [one.name for one in plots["entropy"].series] == ["PPO"]
        view.plot.legend.picked.emit(1), ui.frames(60)
        assert [one.name for one in plots["loss"].series] == ["PPO"]

        view.readings.ask_to_save_table(), choose(ui, tmp_path / "r.csv")
        ui.until((tmp_path / "r.csv").exists)
        rows = list(csv.DictReader((tmp_path / "r.csv").read_text().splitlines()))
        assert {row["reading"] for row in rows} <= READINGS.keys()
        last = {row["run"]: float(row["value"]) for row in rows if row["reading"] == "entropy"}
        (entropy,) = plots["entropy"].series
        assert [entropy.low[-1], entropy.y[-1], entropy.high[-1]] == pytest.approx(sorted(last.values()), rel=1e-4)
