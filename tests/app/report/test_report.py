"""A study's figures and page: rows that can be told apart, legends that fit, every run shown, and settings listed."""

import itertools
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from upright.agents.algorithms.catalogue import BUILT_IN
from upright.agents.studies.plan import MAX_ARMS, STUDIES, Plan
from upright.agents.studies.results import StudyResults
from upright.app.palette import SERIES_COLOURS, algorithm_colour, look_alike
from upright.app.report import figures, words
from upright.app.report.looks import distinct_looks
from upright.app.report.report import write_report
from upright.app.report.rows import curve_lines, differences, rows_of

STORED = StudyResults.load_summary(STUDIES / "lesson-reward-gaming.safetensors")


def study_of(variants):
    """Rows with these names, each with the stored runs of a shaped reward."""
    one = STORED.arms[0]
    return replace(STORED, arms=tuple(replace(one, arm=replace(one.arm, variant=name)) for name in variants))


def test_colours_that_viewers_confuse_look_alike():
    assert look_alike("#3789fb", "#1497fb")  # two blues
    assert look_alike("#d62728", "#2ca02c")  # Matplotlib's red and green, to a viewer with no green cones
    assert not look_alike("#0072b2", "#e69f00")  # Okabe and Ito's blue and orange
    assert not any(itertools.starmap(look_alike, itertools.combinations(SERIES_COLOURS, 2)))


def test_no_two_rows_look_alike():
    names = [algorithm.name for algorithm in BUILT_IN] + ["same", "per"]
    cases = [*itertools.combinations(names, 3), names, *(["dqn"] * count for count in (2, 9, 18, 19, MAX_ARMS))]
    for case in cases:
        looks = distinct_looks([algorithm_colour(name) for name in case])
        assert len(looks) == len(case)
        for one, other in itertools.combinations(looks, 2):
            assert one[1:] != other[1:] or not look_alike(one.colour, other.colour), case


def test_a_shaped_return_looks_like_no_other_line():
    lines = curve_lines(rows_of(study_of(map(str, range(18))).arms), "return", "steps", "iqm")
    assert len({(line.colour, line.style) for line in lines}) == len(lines) == 36


@pytest.mark.filterwarnings("error")  # Matplotlib warns when a layout leaves its panels no room
@pytest.mark.parametrize(("count", "name"), [(9, "learning_rate=0.000333, lookahead="), (2, "W" * 900), (20, "")])
def test_legends_and_names_lie_inside_their_figures(count, name):
    results = study_of([f"{name}{number}" for number in range(count)])
    lines = curve_lines(rows_of(results.arms), "return", "steps", "iqm")
    drawn = [
        (figures.curve_figure(results, "return", "steps", "iqm"), 2 * count),
        (figures.series_figure(lines, "steps", "return", []), 2 * count),
        (figures.runs_figure(results.arms, words.columns(results)[:1]), 2),
    ]
    for figure, entries in drawn:
        FigureCanvasAgg(figure).draw()
        (legend,) = figure.legends
        assert len({text.get_text() for text in legend.get_texts()}) == entries
        for box in (legend.get_window_extent(), figure.axes[0].get_tightbbox()):
            assert figure.bbox.padded(1).contains(box.x0, box.y0) and figure.bbox.padded(1).contains(box.x1, box.y1)
        assert not legend.get_window_extent().overlaps(figure.axes[0].get_tightbbox())
        assert figure.axes[0].bbox.width > 2.5 * figure.dpi


def test_every_run_is_a_point_beside_its_interval():
    columns = words.columns(STORED)
    for column, panel in zip(columns, figures.runs_figure(STORED.arms, columns).axes, strict=True):
        for one, points, bar in zip(STORED.arms, panel.lines[::3], panel.lines[1::3], strict=True):
            assert points.get_xdata().tolist() == [run.measures[column.measure] for run in one.runs]
            assert np.array_equal(bar.get_xdata(), one.estimate(column.measure, column.statistic)[1:])


def test_a_report_lists_the_settings_in_which_its_rows_differ(tmp_path):
    settings = {"dqn": {"gamma": 0.9}, "double-dqn": {"gamma": 0.8}}
    plan = Plan.parse({"tasks": "lander", "algorithms": list(settings), "preset": "textbook", "settings": settings})
    arms = tuple(replace(STORED.arms[1], arm=arm) for arm in plan.arms())
    plain, double = differences(rows_of(arms))
    assert "gamma = 0.9" in plain.shared and "gamma = 0.8" in double.shared
    assert "train_every = 2" in double.shared  # its preset set that, and not the plan
    assert double.own == ["two_estimators = on"] and not plain.own
    assert not any(text.startswith(("batch_size", "gravity")) for text in plain.shared)
    page = write_report(replace(STORED, plan=plan, arms=arms), tmp_path).read_text(encoding="utf-8")
    assert all(text in page for text in (*plain.shared, *double.shared, *double.own))


def test_a_task_setting_that_is_off_in_one_row_is_listed_as_off():
    plan = Plan.parse({"tasks": "lander", "algorithms": "dqn", "sweep": {"delay": [0, 2]}})
    rows = rows_of([replace(STORED.arms[1], arm=arm) for arm in plan.arms()])
    assert differences(rows) == [(["delay = off"], []), (["delay = 2"], [])]


@pytest.mark.parametrize(
    ("judges", "text"), [(["box2d"] * 2, "2 of 2"), (["box2d", "compiled"], "2 of 2 by box2d and compiled")]
)
def test_the_physics_that_scored_a_row_is_named_only_where_it_is_not_the_usual_one(judges, text):
    assert (
        words.solved(SimpleNamespace(solved=2, runs=judges, judges=judges, failed=0, lacks_solved_line=False)) == text
    )
