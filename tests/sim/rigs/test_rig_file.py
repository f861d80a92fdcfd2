"""Reading and writing `.rig` files, and rigs as tasks."""

import json
from pathlib import Path

import numpy as np
import pytest
from random_rigs import wild_rig

import upright
from upright.agents.files.replay import Replay, load_replay
from upright.sim.catalogue import get_task
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError
from upright.sim.rigs.design import Part
from upright.sim.rigs.rig_file import read_rig_text, rig_text
from upright.sim.rigs.tasks import opened_rig, settings_in

FIXTURES = Path(__file__).parents[2] / "fixtures" / "format-3"
KICKER = """title = "Kicker"
goal = "run"

[[part]]
name = "body"
from = [0, 0.6]
to = [0.6, 0.6]
mass = 3

[[part]]
name = "leg"
parent = "body"
from = [0.1, 0.6]
to = [0, 0.05]
mass = 1
range = [-60, 60]
motor = 30
damping = 1
"""


@pytest.fixture
def read(tmp_path):
    def read(text, name="kicker.rig"):
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return get_task(tmp_path / name)

    return read


def test_a_file_gives_its_parts_and_its_actions(read):
    task = read(KICKER)
    assert (task.title, task.max_steps, task.action_space.names) == ("Kicker", 500, ("leg motor",))
    assert task.params.design.parts == (
        Part("body", (0, 0.6), (0.6, 0.6), 0.05, 3, joint="free"),
        Part("leg", (0.1, 0.6), (0, 0.05), 0.05, 1, 0, "hinge", (-60, 60), damping=1, motor=30),
    )


@pytest.mark.parametrize(
    "typed",
    [
        KICKER.replace("\n", "\r\n"),
        KICKER.replace("\n", "\r"),
        "\ufeff" + KICKER,
        KICKER.replace("\n", "  \n\n").rstrip(),
        KICKER.replace("mass", "Mass").replace('"run"', '"Run"').replace('parent = "body"', 'Parent = "Body"'),
        KICKER.replace("[[part]]", "[[Part]]", 1),
    ],
    ids=["crlf", "cr", "bom", "blank rows", "letter case", "mixed headers"],
)
def test_a_file_as_people_save_it_is_the_same_rig(read, typed):
    assert read(typed, "KICKER.RIG").params == read(KICKER).params


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mass = 1", "mass = -1", "line 15, 'mass' must be from"),
        ("mass = 1", "mass = nan", "line 15, 'mass' must be from"),
        ("mass = 1", 'mass = "heavy"', "line 15, 'mass' needs a number"),
        ("mass = 1", "mass = 1,5", "line 15, it is not valid TOML"),
        ("mass = 1\n", "", "line 10, the part 'leg' needs 'mass'"),
        ("motor", "moter", "line 17, .*motor"),
        ('parent = "body"', 'parent = "leg"', "line 12, the parent 'leg' is not an earlier part"),
        ('name = "leg"', 'name = "body"', "line 11, two parts"),
        ("[-60, 60]", "[60, -60]", "line 16, a 'range' runs from"),
        ("to = [0, 0.05]", "to = [0.1, 0.6]", "line 14, the part 'leg' has no length"),
        ('"run"', '"swim"', "line 2, .*swim"),
        ("damping = 1", "gravity = 1", "line 18, 'gravity' belongs above"),
        ('goal = "run"', "gravity = -3", "line 2, .*gravity"),
        ('goal = "run"', "ground = [[1, 0], [0, 0]]", "line 2, the ground's points go from left to right"),
        ('goal = "run"', "format = 2", "needs a newer Upright"),
        ("motor = 30\n", "", "no motor and no thruster"),
    ],
)
def test_a_mistake_gets_its_line(read, old, new, message):
    with pytest.raises(UserError, match=message):
        read(KICKER.replace(old, new))


def test_a_rig_has_at_most_24_parts(read):
    toe = '[[part]]\nparent = "leg"\nfrom = [0, 0.05]\nmass = 0.1\n'
    assert len(read(KICKER + 22 * toe).params.design.parts) == 24
    with pytest.raises(UserError, match="at most 24 parts, and this one has 25"):
        read(KICKER + 23 * toe)


@pytest.mark.parametrize("seed", range(20))
def test_any_design_is_written_and_read_back_exactly(seed):
    design = wild_rig(np.random.default_rng(seed))
    assert read_rig_text(rig_text(design)).design == design


def test_with_no_start_noise_it_starts_exactly_at_rest(read):
    assert not upright.simulator(read(KICKER), start_noise=0).reset([5])[0, :8].any()
    assert upright.simulator(read(KICKER)).reset([5])[0, :8].any()


def test_a_policy_holds_its_rig_and_ignores_a_later_one_of_that_name(read, tmp_path):
    policy = upright.train(read(KICKER), "ppo", steps=5000).best
    policy.save(tmp_path / "gift.safetensors")
    returns = upright.evaluate(policy, 3).mean
    (tmp_path / "kicker.rig").unlink()
    opened_rig("kicker", settings_in(KICKER.replace("mass = 3", "mass = 30\nthrust = 9")))
    loaded = upright.load_policy(tmp_path / "gift.safetensors")
    assert loaded.task.params.design.parts[0].mass == 3
    assert upright.evaluate(loaded, 3).mean == returns


def test_a_score_on_one_design_is_no_personal_best_for_the_next(read):
    def ranks(task):
        return Replay.of(Episode(task, 0, [task.action_space.idle] * task.max_steps)).ranks

    assert ranks(get_task("acrobot"))
    assert not ranks(read(KICKER))


def test_format_1_opens_whole():
    task = get_task(FIXTURES / "every-key.rig")
    design = task.params.design
    assert (design.title, design.idea, design.goal, design.solved) == ("Every key", "Land it.", "land", 60)
    assert (design.target, design.ground) == ((-1, 1), ((-3, 0.5), (-2, 0)))
    assert task.params.model_dump(exclude={"rig"}, exclude_defaults=True) == {
        "gravity": 5, "friction": 0.8, "start_noise": 0.2, "max_steps": 300, "guidance": 2, "effort_cost": 3,
    }  # fmt: skip
    assert design.parts == (
        Part("hull", (0, 4), (0, 5), 0.2, 6, joint="free", thrust=90, one_way=True, fragile=True, colour="#ff8800"),
        Part("foot", (0, 3.6), (0.5, 3.6), 0.05, 1, 0, "slide", (-0.2, 0.3), damping=2, spring=40, motor=9),
        Part("wheel", (0.5, 3.6), None, 0.1, 0.5, 1),
    )


def test_stored_policies_and_replays_of_rigs_play_as_they_did():
    """The observations hold the list of sensors to what stored policies were trained on."""
    for name, expected in json.loads((FIXTURES / "rig-observations.json").read_text()).items():
        episode = load_replay(FIXTURES / f"{name}.json").episode()
        assert episode.obs == pytest.approx(expected["obs"], abs=1e-3)
        assert episode.score == pytest.approx(expected["score"], abs=1e-3)
    policy = upright.load_policy(FIXTURES / "runs" / "rig" / "last.safetensors")
    assert policy.task.params.design == get_task(FIXTURES / "every-key.rig").params.design
