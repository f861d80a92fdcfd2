"""The palette, the stage and the tiles."""

import itertools
import math
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from upright.app.palette import ACTION_COLOURS, DARK, LIGHT, PALETTES, SERIES_COLOURS, algorithm_colour, rgb
from upright.app.render.drawing.shapes import Cache, Camera, Sketch, Tinted, blank, stamp
from upright.app.render.painter import Painter, Pixels, thumbnail
from upright.sim.carts.scene import Crate
from upright.sim.catalogue import TASKS
from upright.sim.core.scene import Pose
from upright.sim.external.scene import PictureScene
from upright.sim.lander.engines import engines_of
from upright.sim.lander.scene import HULL_OUTLINE, LANDER_WORLD, LanderScene, Piece, legs_of
from upright.sim.pendulum.scene import PendulumScene

SIZE = (760, 400)
ALGORITHMS = ["cem", "reinforce", "actor-critic", "q-actor-critic", "a2c", "q-learning", "dqn", "double-dqn", "ppo"]
ALGORITHMS += ["td3", "sac", "lqr", "taught", "value-iteration", "policy-iteration", "monte-carlo", "sarsa", "dyna-q"]


def cart(name="cartpole", **changes):
    return replace(TASKS[name].params.scene([0.0] * TASKS[name].observation_space.size), **changes)


def lander(x=10.0, y=8.0, **changes):
    ground, hull = tuple((2.0 * k, 3.3) for k in range(11)), Pose(x, y, 0)
    return replace(LanderScene(ground, (8, 12, 3.3), hull, legs_of(hull), (False, False)), **changes)


def differing(first, second, least=12):
    """The columns and rows of the pixels in which two frames visibly differ."""
    rows, columns = np.nonzero(abs(first.rgb().astype(int) - second.rgb()).max(axis=2) > least)
    return columns, rows


def contrast(first, second):
    def luminance(colour):
        share = np.array(rgb(colour)) / 255
        return np.where(share <= 0.04045, share / 12.92, ((share + 0.055) / 1.055) ** 2.4) @ [0.2126, 0.7152, 0.0722]

    low, high = sorted(map(luminance, (first, second)))
    return (high + 0.05) / (low + 0.05)


@pytest.mark.parametrize("palette", PALETTES.values(), ids=PALETTES)
def test_text_and_curves_stand_out(palette):
    inks = [palette.text, palette.muted, palette.accent, palette.you, palette.agent]
    for ink in [*inks, palette.good, palette.bad, palette.warn]:
        assert min(contrast(ink, paper) for paper in (palette.window, palette.panel, palette.raised)) >= 4.5, ink
    assert contrast(palette.on_accent, palette.accent) >= 4.5
    assert min(contrast(palette.text, palette.sky), contrast(palette.text, palette.space)) >= 7
    for colour in [*map(algorithm_colour, ALGORITHMS), *ACTION_COLOURS, *SERIES_COLOURS]:
        assert contrast(colour, palette.panel) >= 3, colour


def test_each_algorithm_has_its_own_colour():
    assert len(set(map(algorithm_colour, ALGORITHMS))) == len(ALGORITHMS)
    assert algorithm_colour("mine") in SERIES_COLOURS


@pytest.mark.parametrize("size", [(1, 1), (3, 40), (120, 70), (333, 777), (1201, 150)])
def test_every_scene_fills_any_size(size):
    pieces = (Piece(Pose(9, 4, 1), HULL_OUTLINE[:3], "hull"), Piece(Pose(11, 4, 2), HULL_OUTLINE, "leg"))
    scenes = [
        cart(push=1, crates=(Crate(Pose(1, 0.5, 0.3), 0.2),)),
        cart("two-poles", angles=(3.0, 0.2), x=2.5),
        cart("jointed-pole", track=10.0, lengths=(2.0, 0.05), fail_angle=math.pi / 2),
        cart("swing-up", angles=(2.0,), push=0.05),
        PendulumScene(2.0, 0.3, -0.04),
        lander(y=4.2, engines=(0.6, 1.0), wind=-12.0),
        lander(y=1e5, engines=(0.0, -1.0)),
        lander(pieces=pieces),
        PictureScene(None),
        PictureScene(np.zeros((40, 60, 3), np.uint8)),
    ]
    for palette in (DARK, LIGHT):
        painter = Painter(palette)
        for scene in scenes:
            frame = painter.paint(
                scene, size, ghosts=[Tinted(cart(), "#ff0000", 0.3), Tinted(lander(), "#ff0000", 2)], dt=0.05
            )
            assert frame.size == size
            assert np.frombuffer(frame.buffer, np.uint8)[3::4].min() == 255


def test_the_buffer_is_bgra_and_outlives_the_next_paint():
    painter = Painter(DARK)
    frame = painter.paint(cart(), (201, 100))
    before = frame.rgb()
    painter.paint(cart(x=1.0), (201, 100))
    raw = np.frombuffer(frame.buffer, np.uint8).reshape(100, frame.stride // 4, 4)
    assert np.array_equal(raw[..., 2::-1], before)


@pytest.mark.parametrize("scene", [cart(x=1.0), cart("two-poles", x=-2.0), lander()])
def test_the_mouse_maps_both_ways(scene):
    painter = Painter(DARK)
    assert painter.to_pixels(scene, SIZE, painter.to_world(scene, SIZE, (100, 250))) == pytest.approx((100, 250))


@pytest.mark.parametrize("angle", [0.0, 0.5, -1.2, 2.0])
def test_poles_are_drawn_where_the_scene_says(angle):
    painter, scene = Painter(DARK), cart("two-poles", x=0.7, angles=(angle, -0.4))
    pixels = painter.paint(scene, (1000, 560)).rgb().astype(int)
    for lean, along, colour in [(angle, 0.7, DARK.poles[0]), (-0.4, 0.1, DARK.poles[1])]:
        x, y = painter.to_pixels(scene, (1000, 560), (0.7 + along * math.sin(lean), along * math.cos(lean)))
        assert abs(pixels[int(y), int(x)] - rgb(colour)).max() < 40


@pytest.mark.parametrize("name", ["cartpole", "two-poles", "jointed-pole"])
@pytest.mark.parametrize("size", [SIZE, (400, 600), (1200, 300)])
def test_a_swinging_pole_stays_in_view(name, size):
    painter = Painter(DARK)
    for angle in np.linspace(0, math.pi, 9):
        scene = cart(name, angles=(angle,) * len(cart(name).angles))
        x, y = painter.to_pixels(scene, size, (math.sin(angle), math.cos(angle)))
        assert 0 < x < size[0] and 0 < y < size[1]


def test_the_short_pole_is_large_enough_and_the_end_stop_comes_into_view():
    painter, scene = Painter(DARK), cart("two-poles", x=2.4)
    assert painter.to_pixels(scene, SIZE, (0, 0))[1] - painter.to_pixels(scene, SIZE, (0, 0.1))[1] >= 20
    assert painter.to_pixels(scene, SIZE, (2.85, 0))[0] < SIZE[0]


@pytest.mark.parametrize("size", [SIZE, (1000, 560), (500, 260)])
def test_the_lander_starts_below_the_score(size):
    painter = Painter(DARK)
    _, rows = differing(painter.paint(lander(y=LANDER_WORLD[1]), size), painter.paint(lander(y=9), size))
    assert rows.min() >= 36


def test_a_marker_stands_in_for_a_lander_above_the_view():
    painter = Painter(DARK)
    columns, _ = differing(painter.paint(lander(x=4, y=30), SIZE), painter.paint(lander(x=16, y=30), SIZE))
    ends = [painter.to_pixels(lander(), SIZE, (x, 0))[0] for x in (4, 16)]
    assert [columns.min(), columns.max()] == pytest.approx(ends, abs=15)


@pytest.mark.parametrize(("action", "dx", "dy"), [(1, 0.9, 0.42), (2, 0, -1.0), (3, -0.9, 0.42)])
def test_exhaust_leaves_opposite_to_the_push(action, dx, dy):
    painter = Painter(DARK)
    columns, rows = differing(
        painter.paint(lander(), SIZE), painter.paint(lander(engines=engines_of(action)), SIZE), 60
    )
    assert painter.to_world(lander(), SIZE, (columns.mean(), rows.mean())) == pytest.approx((10 + dx, 8 + dy), abs=0.3)


def test_effects_move_with_dt_freeze_at_zero_and_clear_on_reset():
    painter, scene = Painter(DARK), lander(y=4.5, engines=(1.0, 0.0))
    fresh = painter.paint(scene, SIZE)
    for _ in range(20):
        dusty = painter.paint(scene, SIZE, dt=0.02)
    assert len(differing(fresh, dusty)[0]) > 300
    assert np.array_equal(painter.paint(scene, SIZE).rgb(), dusty.rgb())
    painter.reset()
    assert np.array_equal(painter.paint(scene, SIZE).rgb(), fresh.rgb())


@pytest.mark.parametrize(("scene", "other"), [(cart(), cart(x=-1.5)), (lander(), lander(x=5))])
def test_ghosts_pilots_and_themes_show(scene, other):
    painter = Painter(DARK)
    plain = painter.paint(scene, SIZE)
    faint, strong = (painter.paint(scene, SIZE, ghosts=[Tinted(other, "#00ff00", opacity)]) for opacity in (0.2, 0.8))
    assert differing(plain, faint)[0].max() < SIZE[0] / 2
    assert plain.rgb()[..., 1].sum() < faint.rgb()[..., 1].sum() < strong.rgb()[..., 1].sum()
    assert len(differing(plain, painter.paint(scene, SIZE, pilot="you"))[0]) > 50
    painter.palette = LIGHT
    assert painter.paint(scene, SIZE).rgb().mean() > plain.rgb().mean() + 80


def test_an_environments_picture_keeps_its_shape():
    picture = np.full((50, 50, 3), (250, 10, 10), np.uint8)[::-1]
    red = Painter(DARK).paint(PictureScene(picture), (300, 100)).rgb()[..., 0] > 200
    assert red[:, 100:200].all() and red.sum() == 100 * 100


def test_the_cache_drops_what_was_used_longest_ago():
    cache = Cache(megabytes=1)
    kept, dropped = cache(blank, 10, 10), cache(blank, 11, 11)
    for side in range(200, 230):
        cache(blank, side, side)
        assert cache(blank, 10, 10) is kept and cache.used <= cache.limit
    assert cache(blank, 11, 11) is not dropped


def test_every_task_has_its_own_tile():
    tiles = [thumbnail(task, (100, 56), DARK) for task in TASKS.values()]
    assert all(tile.size == (100, 56) for tile in tiles)
    assert all(len(differing(*pair)[0]) > 40 for pair in itertools.combinations(tiles, 2))


def test_tiles_load_no_physics_and_start_no_display():
    code = """
import sys
from upright.app.palette import LIGHT
from upright.app.render.painter import thumbnail
from upright.sim.catalogue import TASKS
import pygame
for task in TASKS.values():
    thumbnail(task, (200, 112), LIGHT)
print({"numba", "Box2D", "pymunk"} & set(sys.modules), pygame.display.get_init())
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set() False"


@pytest.mark.parametrize("angle", [0, 0.4, 2.0, -1.1])
def test_a_stamped_sprite_turns_about_its_own_middle_and_not_that_of_its_drawing(angle):
    sketch = Sketch(1, 1, 40)
    sketch.disc("#ffffff", 0.6, 0.3, 0.2)
    surface, camera = blank(120, 120), Camera(60, 60, 40)
    stamp(surface, sketch.fine, camera, 0.11, -0.07, angle)
    weights = Pixels(surface).rgb()[..., 0].astype(float)
    centre = [np.average(places + 0.5, weights=weights) for places in np.indices(weights.shape)[::-1]]
    assert centre == pytest.approx(camera.pixels(*Pose(0.11, -0.07, angle).place(0.6, 0.3)), abs=0.6)
