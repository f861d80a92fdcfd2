"""Environments as people write them."""

import inspect
import itertools
import json
import random
import shutil
import subprocess
import sys
import tomllib
import warnings
from pathlib import Path

import gymnasium
import habits
import numpy as np
import pytest
from gymnasium import spaces
from helpers import NEEDS_BOX2D, UPRIGHT, finished, new_run, same_weights
from PIL import Image

import upright
from upright.agents.files.replay import Replay, load_replay, save_replay
from upright.agents.training.checkpoint import load_checkpoint
from upright.agents.training.run_folder import RunFolder
from upright.sim.catalogue import get_task, stored_task
from upright.sim.core.episode import Episode
from upright.sim.core.errors import Notice, ProgressNotice, UserError
from upright.sim.core.reader import Flattener
from upright.sim.core.seeds import first_seed
from upright.sim.external import probing
from upright.sim.external.adapter import small_seed
from upright.sim.external.imports import ALLOWED

BIT = spaces.Discrete(2, start=3)
SEEN = {
    "discrete": (BIT, lambda door: door + 3),
    "several": (spaces.MultiDiscrete([[2, 3]]), lambda door: np.array([[door, 2]])),
    "tuple": (spaces.Tuple((BIT, spaces.Box(0, 1, (1,)))), lambda door: (door + 3, [0.5])),
    "counted dict": (spaces.Dict(b=BIT, a=spaces.Discrete(4)), lambda door: {"a": 1, "b": door + 3}),
    "nested": (spaces.Dict(a=spaces.Dict(b=spaces.MultiBinary(2))), lambda door: {"a": {"b": np.int8([door, 1])}}),
    "board": (spaces.Box(0, 1, (2, 2), np.int8), lambda door: np.int8([[0, door], [0, 1 - door]])),
    "one row": (spaces.Box(0, 1, (1, 2)), lambda door: np.float32([[door, 1 - door]])),
    "number": (spaces.Box(0, 1, ()), float),
    "text": (spaces.Text(2, charset="ab"), lambda door: ("a", "bb")[door]),
    "large units": (spaces.Box(-np.inf, np.inf, (1,)), lambda door: np.float32([7e6 + 1e5 * door])),
    "tiny units": (spaces.Box(-np.inf, np.inf, (1,)), lambda door: np.float32([3e-7 + 1e-7 * door])),
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current one, with the environments in a file below it that nothing has imported."""
    (tmp_path / "my code").mkdir()
    shutil.copy(habits.__file__, tmp_path / "my code" / "course work.py")
    monkeypatch.chdir(tmp_path)
    yield tmp_path
    ALLOWED.clear()


def command(*arguments):
    return subprocess.run([*UPRIGHT, *map(str, arguments)], capture_output=True, text=True)


def score_in(env, policy):
    obs, total, over = env.reset(seed=11)[0], 0, False
    while not over:
        obs, reward, over, *_ = env.step(policy.act(obs))
        total += reward
    return total


@pytest.mark.parametrize(
    "space",
    [
        *(space for name, (space, _) in SEEN.items()),
        spaces.Tuple((spaces.MultiDiscrete([2, 3], start=[-1, 4]), spaces.Dict(z=spaces.Box(-1, 1, (2, 3)), a=BIT))),
        spaces.OneOf((BIT, spaces.Box(-1, 1, (4,)))),
    ],
    ids=str,
)
def test_an_observation_is_read_as_gymnasium_flattens_it(space):
    space.seed(0)
    reader = Flattener.of(space)
    for _ in range(20):
        assert np.array_equal(reader.row(obs := space.sample()), np.float32(spaces.flatten(space, obs)))
    assert len(reader.names()) == reader.size == spaces.flatdim(space)


@pytest.mark.parametrize("name", SEEN)
def test_any_observation_is_learnt_and_the_stored_policy_takes_it_as_it_comes(name, tmp_path):
    kind = habits.seeing(*SEEN[name])
    upright.train(kind, "ppo", steps=8000, until_solved=True, eval_every=2000).best.save(tmp_path / "p.safetensors")
    policy, show = upright.load_policy(tmp_path / "p.safetensors"), SEEN[name][1]
    assert score_in(kind(), policy) == 8 and type(policy.act(show(1))) is int
    assert policy.act([show(0), show(1), show(1)]).tolist() == [0, 1, 1]


def test_an_action_is_numbered_as_the_environment_numbers_it():
    policy = upright.train(habits.FromFive, "ppo", steps=5000).best
    assert [policy.act(obs) for obs in np.eye(2)] == [5, 6] and upright.evaluate(policy, 5).mean == 8


@pytest.mark.parametrize(
    ("space", "words"),
    [
        (spaces.Box(0, 255, (84, 84, 3), np.uint8), "an image of 84 × 84 × 3"),
        (spaces.Dict(view=spaces.Box(0, 255, (56, 56, 3), np.uint8)), "convolutional"),
        (spaces.Sequence(BIT), "no fixed size"),
        (spaces.MultiDiscrete([10**9] * 3), "3,000,000,000 numbers"),
    ],
)
def test_what_cannot_be_observed_is_refused_with_the_reason(space, words):
    with pytest.raises(UserError, match=words):
        get_task(habits.seeing(space, None))


@pytest.mark.parametrize("given", [habits.make_quiz, habits.Sized(3), lambda: habits.Sized(3)], ids=type)
def test_a_script_may_give_a_factory_or_an_instance(given):
    run = upright.train(given, "ppo", steps=5000)
    assert run.best.score == upright.evaluate(run.best, 5).mean == 3
    assert upright.evaluate(run.best, 5, task=habits.Quiz).mean == 8


def test_an_instance_keeps_its_wrappers_and_what_was_done_to_it():
    env = gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1", max_episode_steps=5), lambda r: 2 * r)
    env.unwrapped.force_mag = 0.0
    episode = Episode(get_task(env), 0, [1] * 5)
    assert episode.done and episode.score == 10 and abs(episode.obs[1]) < 0.06


def test_arguments_are_settings_and_are_stored(tmp_path):
    with pytest.raises(UserError, match="--set questions=VALUE"):
        upright.train(habits.Sized, "ppo")
    own = {"task.gamma": "0.25", "names": "['a', 'b']", "max_steps": 77}
    run = upright.train(habits.Sized, "ppo", steps=5000, questions="4", pay=0.5, gamma=0.9, out=tmp_path / "r", **own)
    stored = tomllib.loads((tmp_path / "r" / "config.toml").read_text())
    assert run.best.score == 2 and (stored["task_settings"]["questions"], stored["settings"]["gamma"]) == (4, 0.9)
    task = load_checkpoint(tmp_path / "r").task
    assert task.physics(1).adapters[0].env.given == (0.25, 77) and task.action_space.names == ("a", "b")
    assert get_task("FrozenLake8x8-v1", {"is_slippery": "false"}).model.certain
    for value, words in (({"pay": "much"}, "should be a number"), ({"names": object()}, "give a factory")):
        with pytest.raises(UserError, match=words):
            get_task(habits.Sized, {"questions": 2} | value)


@pytest.mark.slow
def test_a_file_trains_in_studies_and_films_but_a_stored_name_never_runs_it(folder):
    file = "my code/course work.py"
    trained = command("train", f"{file}:Tidy", "ppo", "--steps", 4000, "--out", "run", "--json")
    assert json.loads(trained.stdout)["score"] == 8 and "chatter" in trained.stderr
    Path(file).write_text((code := Path(file).read_text()) + "open('ran', 'w')")
    refused = command("eval", "run")
    assert refused.returncode == 2 and f'--import "{file}"' in refused.stderr and not Path("ran").exists()
    Path(file).write_text(code)
    Path("study.toml").write_text('tasks = "course work.py:Tidy"\nalgorithms = "ppo"\nruns = 1\nsteps = 4000')
    assert "solved 1 of 1" in command("--import", file, "study", "study.toml", "--out", "study").stdout
    assert command("--import", file, "record", "run/best.safetensors", "--out", "f.gif", "--width", 160).returncode == 0
    assert not list(Path("open").iterdir()) and not Path("ran").exists()


def test_a_stored_name_cannot_choose_a_function_to_call(folder):
    get_task("my code/course work.py:Quiz", may_import=True)
    assert get_task("course work.py:Long", {"max_steps": 5}).title == "Long"
    for name in ("course work.py:make_quiz", "course work.py:Path", "os:getcwd", "subprocess:Popen"):
        with pytest.raises(UserError, match=r"--import|Unknown"):
            stored_task(name, {})
    get_task("my code/course work.py:make_quiz", may_import=True)
    assert stored_task("course work.py:make_quiz", {"questions": 2}).params.questions == 2


def test_a_file_may_share_a_modules_name_and_is_read_again_once_edited(folder):
    for questions in (2, 3):
        Path("random.py").write_text(f"import habits\nclass Mine(habits.Quiz):\n    questions = {questions}")
        episode = Episode(get_task("random.py", may_import=True), 0, [0] * questions)
        assert episode.done and sys.modules["random"] is random
    Path("broken.py").write_text("x = 1\ny = (\n")
    with pytest.raises(UserError, match=r"SyntaxError.*broken.py, line 2"):
        get_task("broken.py:Mine", may_import=True)


def test_seeds_are_small_and_training_never_meets_an_evaluations():
    def seeds(evaluation):
        return {small_seed(first_seed(run, evaluation) + n) for run in (0, 1, 2**32 - 1) for n in range(1000)}

    training, evaluation = seeds(False), seeds(True)
    assert len(training | evaluation) == 6000 and all(2**31 <= seed < 2**32 for seed in training | evaluation)


@pytest.mark.parametrize("seed", [4, 5])
def test_an_environment_that_seeds_the_global_generators_plays_as_it_does_alone(seed):
    env = habits.SeedsGlobals()
    env.questions = 2000  # past the end of the generator's buffer
    alone = [env.reset(seed=seed)[0], *(env.step(0)[0] for _ in range(1000))]
    episode, rival = (Episode(get_task(env), one) for one in (seed, 99))
    for wanted in alone:
        assert np.array_equal(episode.obs, wanted)
        episode.step(0), rival.step(0), random.random(), np.random.random()


def test_one_that_draws_from_the_global_generators_repeats_replays_and_resumes(tmp_path):
    random.seed(1), np.random.seed(1)
    with warnings.catch_warnings(action="error", category=Notice):
        whole, halted = finished(habits.FromGlobals, steps=4000), new_run(habits.FromGlobals, steps=4000)
        halted.advance(steps=1100)
        RunFolder.create(halted, tmp_path / "run").close()
        (resumed := load_checkpoint(tmp_path / "run")).advance()
    assert same_weights(whole.policy(), resumed.policy()) and whole.best.score == 8
    episode = Episode(whole.task, 3, [0, 1] * 4)
    assert load_replay(save_replay(Replay.of(episode))).episode().rewards == episode.rewards
    assert (random.random(), np.random.random()) == (random.Random(1).random(), np.random.RandomState(1).random())


@pytest.mark.parametrize("algorithm", ["ppo", "reinforce"])
def test_one_that_cannot_repeat_is_noticed_and_still_trains_and_resumes(tmp_path, algorithm):
    with pytest.warns(Notice, match="does not repeat"):
        run = new_run(habits.Unrepeatable, algorithm, steps=8000)
    run.advance(steps=1100)
    RunFolder.create(run, tmp_path / "run").close()
    with pytest.warns(Notice):
        (resumed := load_checkpoint(tmp_path / "run")).advance()
    assert resumed.best.score == 8
    with pytest.raises(UserError, match="does not repeat"):
        save_replay(Replay.of(Episode(run.task, 0, [0])))


def test_only_an_episode_that_seems_endless_is_cut_and_that_is_said():
    with warnings.catch_warnings(action="error", category=Notice):
        assert Episode(get_task(habits.Long), 0, [0] * 12_345).physics.terminated[0]
    with pytest.warns(Notice, match="cut after 1,000 steps"):
        episode = Episode(get_task(habits.Endless), 0, [0] * 1000)
    assert episode.done and episode.ending() == (None, "Cut after 1,000 steps")
    assert get_task(habits.Sized, {"questions": 2}).configured({"questions": 11_000}).max_steps > 11_000


@pytest.mark.slow
def test_long_episodes_are_scored_on_fewer():
    assert finished(habits.Long, steps=2100).best.score_episodes == 12


@pytest.mark.parametrize(
    ("result", "words"),
    [
        (lambda obs: (obs * np.nan, 1, False, False, {}), r"a NaN observation, in obs\[0\], at step 1"),
        (lambda obs: (obs, np.nan, False, False, {}), "a NaN reward at step 1"),
        (lambda obs: (obs, -np.inf, False, False, {}), "an infinite reward"),
        (lambda obs: (obs, None, False, False, {}), "None as 'reward'"),
        (lambda obs: (obs, [1, 2], False, False, {}), r"\[1, 2\] as 'reward'"),
        (lambda obs: (obs[:1], 1, False, False, {}), r"the shape \(1,\), where its space says \(2,\)"),
        (lambda obs: (None, 1, False, False, {}), "has None, where numbers belong"),
        (lambda obs: (obs, 1, False, {}), "old Gym API: its step returns 4 values"),
        (lambda obs: None, "returns None"),
    ],
)
def test_an_environments_mistake_is_its_own_with_its_file_and_line(result, words):
    class Faulty(habits.Quiz):
        def step(self, action):
            return result(self.show())

    line = inspect.getsourcelines(Faulty.step)[1]
    with pytest.raises(UserError, match=rf"The environment .*{words}.*test_outside.py, line {line}\)"):
        upright.train(Faulty, "ppo")


@pytest.mark.parametrize("reset", [lambda self: np.zeros(2), lambda self, seed=None: np.zeros(2)])
def test_the_old_reset_is_named(reset):
    with pytest.raises(UserError, match=r"old Gym API.*\(observation, info\)"):
        upright.train(type("Old", (habits.Quiz,), {"reset": reset}), "ppo")


def test_it_is_closed_even_when_it_fails(folder):
    upright.train(habits.Tidy, "ppo", steps=500)
    assert not list(Path("open").iterdir())
    line = next(n for n, text in enumerate(inspect.getsourcelines(habits)[0], 1) if "raise KeyError" in text)
    failed = command("train", "my code/course work.py:TidyButFailing", "ppo", "--json")
    assert failed.returncode == 2 and not failed.stdout and not list(Path("open").iterdir())
    assert "KeyError: 'a door'" in failed.stderr and f"course work.py, line {line})" in failed.stderr


def test_an_id_matches_exactly_before_loosely(monkeypatch):
    for env_id in ("door-v0", "Do-or-v0", "Door-v0", "Maze"):
        monkeypatch.setitem(gymnasium.registry, env_id, gymnasium.envs.registration.EnvSpec(env_id, habits.Quiz))
    assert [get_task(name).name for name in ("Door-v0", "Do-or-v0", "Maze", "maze")] == [
        "Door-v0",
        "Do-or-v0",
        "Maze",
        "maze",
    ]
    with pytest.raises(UserError, match="could be any of door-v0, Do-or-v0, Door-v0"):
        get_task("DOOR-v0")


def test_it_gets_its_own_names_arrow_keys_and_a_fair_ending():
    task = get_task(habits.Walker)
    assert [one.name for one in task.observation_space.variables] == ["near", "far"] and task.controls.by_turns
    assert [task.action_space.name(task.controls.keys[way]) for way in ("up", "left")] == ["north", "west"]
    assert Episode(task, 0, [0, 1]).ending() == (True, "Reached the solved line")
    assert Episode(task, 0, [0, 0, 0, 1]).ending() == (True, "Ended with a reward of +10")
    assert Episode(task, 0, [2]).ending()[0] is None
    car = get_task("MountainCar-v0")
    assert (car.controls.keys["left"], car.action_space.idle, car.controls.keys["right"]) == (0, 1, 2)


def test_students_files_of_one_name_keep_their_own_neighbours(folder):
    def score(student):
        return Episode(get_task(f"{student}/env.py:Env", may_import=True), 0, [0]).score

    for student, pay in (("ann", 1), ("bo", 100)):
        Path(student).mkdir()
        Path(student, "utils.py").write_text(f"PAY = {pay}")
        Path(student, "env.py").write_text(
            "import argparse, habits\nfrom utils import PAY\nargparse.ArgumentParser().parse_args()\n"
            "class Env(habits.Quiz):\n    def step(self, action): return self.show(), PAY, True, False, {}"
        )
    assert [score("ann"), score("bo"), score("ann")] == [1, 100, 1]
    assert Episode(stored_task("bo/env.py:Env", {}), 0, [0]).score == 100
    Path("ann", "utils.py").write_text("PAY = 12345")
    assert score("ann") == 12345


def test_copies_that_share_their_state_are_refused():
    class Shared(habits.Quiz):
        path = []  # noqa: RUF012

        def reset(self, *, seed=None, options=None):
            self.path.clear()
            return super().reset(seed=seed)

        def step(self, action):
            self.path.append(action)
            return self.show(), 1.0, len(self.path) >= 10, False, {}

    with pytest.raises(UserError, match="disturb one another"):
        upright.train(Shared, "ppo")


def test_a_pygame_game_trains_without_waiting_and_is_filmed_from_its_window(folder):
    Path("game.py").write_text(GAME)
    shutil.copy(habits.__file__, folder)
    trained = command("train", "game.py", "ppo", "--steps", 4000, "--out", "run", "--json")
    assert json.loads(trained.stdout)["score"] == 8
    assert (
        command("--import", "game.py", "record", "run/best.safetensors", "--out", "f.gif", "--width", 160).returncode
        == 0
    )
    assert Image.open("f.gif").convert("RGB").getpixel((80, 60)) == pytest.approx((200, 0, 0), abs=12)


GAME = """
import habits, pygame

class Game(habits.Quiz):
    def __init__(self):
        pygame.init()
        self.screen, self.clock = pygame.display.set_mode((64, 36)), pygame.time.Clock()
        self.sprite = pygame.Surface((64, 36)).convert()
        self.sprite.fill((200, 0, 0))
        pygame.font.Font(None, 12).render("0", True, "white")
        pygame.mixer.Sound("beep.wav").play()
        pygame.mixer.music.play(-1)
        self.screen.blit(self.sprite, (0, 0))

    def step(self, action):
        pygame.event.pump()
        self.clock.tick(1)
        pygame.display.flip()
        return super().step(action)

    def close(self):
        pygame.quit()
"""


def test_an_environment_that_carries_something_between_episodes_is_noticed():
    class Curriculum(habits.Quiz):
        questions = 1

        def reset(self, *, seed=None, options=None):
            self.questions += 1
            return super().reset(seed=seed)

    with pytest.warns(Notice, match="carries something over from one episode to the next"):
        new_run(Curriculum)


@NEEDS_BOX2D
def test_an_environment_that_repeats_only_in_a_new_copy_has_replays():
    episode = Episode(get_task("BipedalWalker-v3"), 0, [(0.5, -0.5, 0.5, -0.5)] * 30)
    assert load_replay(save_replay(Replay.of(episode))).episode().rewards == episode.rewards


def test_an_environment_too_slow_to_finish_an_episode_gets_the_usual_limit_and_a_notice(monkeypatch):
    monkeypatch.setattr(probing, "monotonic", itertools.count().__next__)  # every step takes a second
    with pytest.warns(Notice, match="had not ended after 5 steps.*cut after 10,000 steps.*max_steps"):
        assert get_task(lambda: habits.Sized(3000)).max_steps == 10_000


def test_slow_probing_reports_its_progress_again_and_again(monkeypatch):
    clock = itertools.count(step=0.02)  # each step seems to take 20 ms
    monkeypatch.setattr(probing, "monotonic", lambda: next(clock))
    known = get_task("MountainCar-v0").known
    with pytest.warns(ProgressNotice) as notices, known.adapter() as adapter:
        probing.sample(adapter, known.actions, 200)
        probing.repeatability(known.adapter, known.actions, 200)
    *measuring, checking = (str(one.message) for one in notices)
    assert len(measuring) == 5 and measuring[0].endswith("of 1,000 random steps, 18 s left.")
    assert checking == "Checking that MountainCar-v0 repeats its episodes."
