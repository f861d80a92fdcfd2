"""The pictures of rigs."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import new_run
from random_rigs import wild_rig

from upright.app.model.stage.frame import Frame, Racer, Standings
from upright.app.model.stage.race import LANE_COLOURS
from upright.app.model.stage.swarm import Swarm
from upright.app.palette import DARK, LIGHT, rgb
from upright.app.render.art.rigs.colours import part_colour
from upright.app.render.drawing.shapes import Tinted
from upright.app.render.painter import Painter, thumbnail
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode
from upright.sim.rigs.rig_file import rig_text
from upright.sim.rigs.scene import RigScene
from upright.sim.rigs.tasks import RIGS

SIZE = (720, 320)


def at_rest(name):
    return RigScene.at_rest(TASKS[name].params.design)


def changed(first, second, least=25):
    """The columns and rows of the pixels in which two pictures visibly differ."""
    rows, columns = np.nonzero(abs(first.rgb().astype(int) - second.rgb()).max(axis=2) > least)
    return columns, rows


def scaled(design, factor):
    def point(at):
        return at and (factor * at[0], factor * at[1])

    parts = [
        replace(part, start=point(part.start), end=point(part.end), radius=factor * part.radius)
        for part in design.parts
    ]
    return replace(design, parts=tuple(parts))


def race_of(scenes):
    racers = tuple(
        Racer("", colour, scene, None, (0,), None) for scene, colour in zip(scenes, LANE_COLOURS, strict=False)
    )
    return Frame(scenes[0], "agent", race=Standings(racers, "", ""))


@pytest.mark.parametrize("seed", range(12))
def test_any_legal_rig_fills_any_stage(seed):
    rng = np.random.default_rng(seed)
    task = TASKS["hopper"].configured({"rig": rig_text(wild_rig(rng))})
    episode = Episode(task, 0)
    palette = (DARK, LIGHT)[seed % 2]
    painter = Painter(palette)
    for size in [(1, 1), (3, 40), (333, 500), (900, 150)]:
        for _ in range(10):
            if not episode.done:
                episode.step(rng.uniform(-1, 1, task.action_space.size))
        scene = episode.scene()
        ghosts = [Tinted(RigScene.at_rest(scene.design), "#ff0000", 0.4)]
        pictures = [
            painter.paint(scene, size, ghosts=ghosts, dt=0.2),
            painter.paint_frame(race_of([scene, ghosts[0].scene]), size, 0.02),
            thumbnail(task, size, palette),
        ]
        for picture in pictures:
            assert picture.size == size
            assert np.frombuffer(picture.buffer, np.uint8)[3::4].min() == 255


@pytest.mark.parametrize("task", RIGS, ids=lambda task: task.name)
@pytest.mark.parametrize("size", [SIZE, (400, 600)])
def test_the_whole_rig_is_in_view_and_fills_a_fair_share_of_it(task, size):
    scene = at_rest(task.name)
    painter = Painter(DARK)
    left, bottom, right, top = scene.design.box
    (x0, y1), (x1, y0) = painter.to_pixels(scene, size, (left, bottom)), painter.to_pixels(scene, size, (right, top))
    assert 0 < x0 < x1 < size[0] and 0 < y0 < y1 < size[1]
    assert max(x1 - x0, y1 - y0) > 0.15 * min(size)


def test_a_rod_is_drawn_where_it_is_in_the_colour_that_the_editor_gives_it():
    scene = RigScene.posed(TASKS["triple-swing-up"].params.design, {1: 1.0, 2: 1.5})
    for palette in (DARK, LIGHT):
        painter = Painter(palette)
        pixels = painter.paint(scene, (1200, 800)).rgb().astype(int)
        for place in (1, 2, 3):
            x, y = painter.to_pixels(scene, (1200, 800), np.mean(scene.ends(place), axis=0))
            around = pixels[int(y) - 3 : int(y) + 4, int(x) - 3 : int(x) + 4]
            assert (around == rgb(part_colour(scene.design, place, palette))).all(axis=2).any()


def test_a_far_limb_is_darker_than_its_twin_and_a_chosen_colour_is_kept():
    design = TASKS["walker"].params.design
    for far, near in ((1, 4), (2, 5), (3, 6)):
        assert sum(rgb(part_colour(design, far, DARK))) < 0.8 * sum(rgb(part_colour(design, near, DARK)))
    painted = replace(design, parts=(replace(design.parts[0], colour="#123456"), *design.parts[1:]))
    assert part_colour(painted, 0, LIGHT) == "#123456"


@pytest.mark.parametrize("factor", [0.02, 30])
def test_a_rig_of_centimetres_or_tens_of_metres_looks_like_one_of_a_metre(factor):
    design = replace(TASKS["walker"].params.design, goal="balance")
    usual, other = (Painter(DARK).paint(RigScene.at_rest(scaled(design, k)), SIZE) for k in (1, factor))
    assert len(changed(usual, other)[0]) < 0.005 * SIZE[0] * SIZE[1]


def test_the_camera_keeps_up_with_a_runner_but_waits_while_the_mouse_holds_it():
    painter = Painter(DARK)
    start = replace(at_rest("hopper"), velocity=(6.0, 0.0))
    columns = []
    for step in range(100):
        scene = start.moved(0.12 * step, 0)
        painter.paint(scene, (180, 80), dt=0.02)
        columns.append(painter.to_pixels(scene, SIZE, scene.centre)[0] / SIZE[0])
    assert 0.3 < columns[0] < 0.5 and np.ptp(columns) < 0.01
    before = painter.to_world(scene, SIZE, (0, 0))
    held = replace(scene.moved(1, 0.3), held=True)
    painter.paint(held, SIZE, dt=0.2)
    assert painter.to_world(held, SIZE, (0, 0)) == before


def test_a_flight_shows_both_the_rig_and_the_pad():
    for right, up in ((0, 0), (15, 5), (-12, -6)):
        scene = at_rest("rocket").moved(right, up)
        for point in (scene.centre, (-1.5, 0), (1.5, 0)):
            x, y = Painter(DARK).to_pixels(scene, SIZE, point)
            assert 0 < x < SIZE[0] and 0 < y < SIZE[1]


@pytest.mark.parametrize(
    ("name", "change", "place"),
    [
        ("rocket", {"action": (0.0, 1.0)}, (-2, 7.9)),
        ("hopper", {"action": (0.0, 1.0, 0.0)}, (0.15, 0.52)),
        ("hopper", {"failed": True}, (0, 1.35)),
    ],
    ids=["a flame leaves the engine", "a motor glows", "the face shows a fall"],
)
def test_a_change_shows_where_it_should(name, change, place):
    scene = at_rest(name)
    plain, other = (Painter(DARK).paint(one, SIZE) for one in (scene, replace(scene, **change)))
    columns, rows = changed(plain, other)
    middle = Painter(DARK).to_world(scene, SIZE, (columns.mean(), rows.mean()))
    assert middle == pytest.approx(place, abs=0.15 * scene.design.size)


def test_a_wheel_is_seen_to_turn():
    design = TASKS["buggy"].params.design
    still, turned = (Painter(DARK).paint(RigScene.posed(design, {3: turn}), SIZE) for turn in (0, np.pi / 2.5))
    assert len(changed(still, turned)[0]) > 20


@pytest.mark.parametrize("name", ["walker", "rocket", "acrobot"])
def test_a_swarm_is_drawn_where_its_copies_are(name):
    swarm = Swarm(TASKS[name], 0, repeatable=True)
    swarm.advance(0.3, new_run(name, "ppo").policy())
    crowd = swarm.crowd()
    scene = at_rest(name)
    painter = Painter(DARK)
    unseen = painter.paint(scene, SIZE, crowd=replace(crowd, fading=np.ones(len(crowd))))
    columns, _ = changed(unseen, painter.paint(scene, SIZE, crowd=crowd))
    xs = crowd.poses[:, 0 : 3 * len(scene.poses) : 3]
    extent = [painter.to_world(scene, SIZE, (column, 0))[0] for column in (columns.min(), columns.max())]
    assert len(columns) > 200 and extent == pytest.approx([xs.min(), xs.max()], abs=0.45 * scene.design.size)


def test_a_race_keeps_its_leader_in_view_however_far_ahead():
    scenes = [at_rest("hopper").moved(metres, 0) for metres in (0, 60, 57)]
    last, leader, second = (x for x, _ in Painter(DARK).paint_frame(race_of(scenes), SIZE, 0.02).crafts)
    assert last < 0 < second < leader < SIZE[0]
