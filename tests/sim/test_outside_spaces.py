"""Guessed bounds, boards shaped like images, actions of several parts, and action masks."""

import gymnasium
import habits
import numpy as np
import pytest
from gymnasium import spaces
from helpers import finished

import upright
from upright.agents.algorithms.catalogue import BUILT_IN
from upright.agents.files.export import export_policy
from upright.sim.catalogue import get_task
from upright.sim.core.episode import Episode
from upright.sim.core.errors import Notice, UserError
from upright.sim.external.scaling import usual_range

pytestmark = pytest.mark.filterwarnings("ignore:.* gives action masks")


def codes(door, shape):
    board = np.ones(shape, np.uint8)
    board.flat[40] = 1 + door
    return board


GUESSED = {
    "small codes declared as bytes": (spaces.Box(0, 255, (100,), np.uint8), lambda door: codes(door, 100)),
    "a board shaped like an image": (spaces.Box(0, 255, (5, 5, 3), np.uint8), lambda door: codes(door, (5, 5, 3))),
    "readings far outside": (spaces.Box(0, 1, (1,)), lambda door: np.float32([5000 + 1000 * door])),
    "readings far inside": (spaces.Box(-1000, 1000, (1,)), lambda door: np.float32([3 + 0.01 * door])),
}


class Dials(habits.Quiz):
    action_space = spaces.MultiDiscrete([3, 2], start=[4, 0])

    def right_answer(self):
        return [4 + 2 * self.door, 1 - self.door]

    def step(self, action):
        assert self.action_space.contains(action)
        right = np.ravel(action).tolist() == self.right_answer()
        self.asked += 1
        self.door = self.draw()
        return self.show(), float(right), self.asked == self.questions, False, {}


class Switches(Dials):
    action_space = spaces.MultiBinary(3)

    def right_answer(self):
        return [self.door, 1, 1 - self.door]


class Seats(gymnasium.Env):
    """Fill four seats, best from the last to the first. A taken seat is an error."""

    observation_space = spaces.MultiDiscrete([2] * 4)
    action_space = spaces.Discrete(4)

    def info(self):
        return {"action_mask": 1 - self.taken}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.taken = np.zeros(4, np.int8)
        return self.taken.copy(), self.info()

    def step(self, action):
        assert not self.taken[action], "that seat is taken"
        reward = float(action == 3 - self.taken.sum())
        self.taken[action] = 1
        return self.taken.copy(), reward, bool(self.taken.all()), False, self.info()


class SeatsByMethod(Seats):
    """It gives its mask as Stable-Baselines3's MaskablePPO asks for it."""

    observation_space = spaces.Box(0, 1, (4,))

    def info(self):
        return {}

    def action_masks(self):
        return self.taken == 0


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
@pytest.mark.parametrize("name", GUESSED)
def test_wrong_bounds_do_not_stop_learning(name, algorithm):
    run = upright.train(habits.seeing(*GUESSED[name]), algorithm, steps=10_000, until_solved=True, eval_every=2000)
    assert run.best.score == 8


def outliers(space, reading):
    """A quiz that observes `reading(sign, env)`, in which the sign tells the door."""

    def show(self):
        return np.float32([reading(2 * self.door - 1, self), 0])

    return type("Outliers", (habits.Quiz,), {"observation_space": space, "show": show})


NO_BOUNDS = spaces.Box(-np.inf, np.inf, (2,))
OUTLIERS = {
    "no reading at first": (NO_BOUNDS, lambda sign, env: sign if env.asked else 9999),
    "the same, within its bounds": (spaces.Box(-1, 9999, (2,)), lambda sign, env: sign if env.asked else 9999),
    "the same, for faint readings": (NO_BOUNDS, lambda sign, env: 1e-3 * sign if env.asked else -1),
    "rare spikes": (NO_BOUNDS, lambda sign, env: 1e4 if env.np_random.random() < 0.02 else sign),
    "spikes of any size": (NO_BOUNDS, lambda sign, env: sign + (env.asked == 3) * 10 ** env.np_random.uniform(1, 6)),
}


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
@pytest.mark.parametrize("name", OUTLIERS)
def test_outliers_do_not_stop_learning(name, algorithm):
    assert upright.train(outliers(*OUTLIERS[name]), algorithm, steps=10_000).best.score > 7  # chance gets 4


def scaled(values, low=-np.inf, high=np.inf):
    (centre,), (spread,) = usual_range(np.array([low]), np.array([high]), np.array(values, float)[:, None])
    return (np.array(values) - centre) / spread


def test_rare_flags_codes_and_drifts_are_no_outliers():
    assert np.ptp(scaled([0] * 990 + [1] * 10, 0, 1)) == 2
    assert np.ptp(scaled([0] * 990 + [5000] * 10)) < 10
    assert 1 < np.ptp(scaled([1] * 900 + [2] * 90 + [8] * 10, 0, 255)) < 5
    assert np.abs(scaled([*np.arange(200) ** 3, *np.tile(np.arange(20) ** 3, 40)])).max() < 5


def test_a_rare_flag_stays_visible_beside_a_sentinel():
    values = scaled(([9999] + [0] * 9) * 97 + [1] * 30)
    assert 0.5 < values[-1] - values[1] < 10


def test_bounds_that_play_bears_out_are_kept():
    task = get_task(habits.seeing(spaces.Box(5000, 7000, (1,)), lambda door: np.float32([5000 + 2000 * door])))
    variable = task.measured_space.variables[0]
    assert (variable.centre, variable.spread) == (6000, 1000)


@pytest.mark.parametrize("kind", [Dials, Switches])
def test_an_action_of_several_parts_is_learnt_and_given_as_the_space_has_it(kind, tmp_path):
    upright.train(kind, "ppo", steps=10_000).best.save(tmp_path / "p.safetensors")
    policy, env = upright.load_policy(tmp_path / "p.safetensors"), kind()
    for seed in range(4):
        obs, _ = env.reset(seed=seed)
        assert env.step(policy.act(obs))[1] == 1


def test_too_many_combinations_are_refused():
    with pytest.raises(UserError, match=r"512 different actions\. The limit is 256"):
        get_task(type("Many", (Dials,), {"action_space": spaces.MultiBinary(9)}))


@pytest.mark.parametrize("kind", [Seats, SeatsByMethod])
@pytest.mark.parametrize("algorithm", BUILT_IN, ids=lambda one: one.name)
def test_no_algorithm_takes_a_masked_action(algorithm, kind):
    if algorithm.unsupported_reason(get_task(kind)):
        pytest.skip("it cannot learn this task")
    run = finished(kind, algorithm.name, steps=12_000, until_solved=False)
    assert run.episodes["length"].tolist() == [4] * len(run.episodes)
    assert run.best.score >= (2 if algorithm.name == "reinforce" else 4)  # chance gets 1; REINFORCE may settle early


def test_a_stored_policy_obeys_the_mask_that_it_is_given():
    policy = upright.train(Seats, "ppo", steps=5000).best
    assert policy.act([0, 0, 0, 0]) == 3
    assert policy.act([0, 0, 0, 0], action_mask=[0, 1, 0, 0]) == 1


class SeatsInObservation(Seats):
    """It gives its mask as PettingZoo does."""

    observation_space = spaces.Dict({"about": spaces.Box(0, 1, (2,)), "action_mask": spaces.Box(0, 1, (4,), np.int8)})

    def info(self):
        return {}

    def observed(self, taken):
        return {"about": np.float32([0, 1]), "action_mask": 1 - taken}

    def reset(self, **keywords):
        taken, info = super().reset(**keywords)
        return self.observed(taken), info

    def step(self, action):
        taken, *rest = super().step(action)
        return self.observed(taken), *rest


class SeatsOneHot(SeatsInObservation):
    observation_space = spaces.Dict({"about": spaces.Box(0, 1, (2,)), "action_mask": spaces.MultiDiscrete([2] * 4)})


class SeatsCounted(SeatsInObservation):
    observation_space = spaces.Dict({"action_mask": spaces.MultiDiscrete([2] * 4)})


class SeatsAndTip(SeatsByMethod):
    """Its mask covers the values of each of two choices in turn."""

    action_space = spaces.MultiDiscrete([4, 2])

    def action_masks(self):
        return np.append(self.taken == 0, [False, True])

    def step(self, action):
        assert action[1] == 1
        return super().step(action[0])


def exported(policy, path):
    """The exported policy, as a function from its inputs to its outputs."""
    import onnxruntime
    import torch

    export_policy(policy, path)
    if path.suffix == ".onnx":
        session = onnxruntime.InferenceSession(path)
        return lambda **inputs: session.run(None, inputs)[0]
    with path.open("rb") as file:
        module = torch.export.load(file).module()
    return lambda **inputs: module(*map(torch.tensor, inputs.values())).numpy()


ONE_SEAT_FREE = np.eye(4, dtype=np.int8)


@pytest.mark.parametrize(
    ("kind", "suffix"), [(SeatsInObservation, ".onnx"), (SeatsOneHot, ".pt"), (SeatsCounted, ".onnx")]
)
def test_a_mask_in_the_observation_is_obeyed_by_a_stored_policy_and_by_its_export(kind, suffix, tmp_path):
    upright.train(kind, "ppo", steps=100).last().save(tmp_path / "p.safetensors")
    policy = upright.load_policy(tmp_path / "p.safetensors")
    batch = [kind().observed(1 - mask) for mask in ONE_SEAT_FREE]
    assert [policy.act(obs) for obs in batch] == policy.act(batch).tolist() == [0, 1, 2, 3]
    assert policy.probabilities(batch).tolist() == ONE_SEAT_FREE.tolist()
    rows = np.float32([spaces.flatten(kind.observation_space, obs) for obs in batch])
    rows = np.float32(ONE_SEAT_FREE) if kind is SeatsCounted else rows
    assert exported(policy, tmp_path / f"p{suffix}")(obs=rows).argmax(1).tolist() == [0, 1, 2, 3]


def test_a_policy_that_was_trained_without_masks_ignores_the_one_in_its_observation():
    class Lenient(SeatsInObservation):
        def step(self, action):
            return super().step(self.taken.argmin())

    policy = upright.train(Lenient, "ppo", steps=100, use_masks=False).last()
    assert policy.probabilities(Lenient().observed(1 - ONE_SEAT_FREE[0])).min() > 0.1


@pytest.mark.parametrize(("kind", "suffix"), [(Seats, ".pt"), (SeatsAndTip, ".onnx")])
def test_an_export_takes_any_other_mask_as_a_second_input(kind, suffix, tmp_path):
    policy = upright.train(kind, "ppo", steps=100).last()
    with pytest.warns(Notice, match="second input, action_mask"):
        scores = exported(policy, tmp_path / f"p{suffix}")
    masks = np.float32(ONE_SEAT_FREE if kind is Seats else [[*row, 0, 1] for row in ONE_SEAT_FREE])
    best = scores(obs=np.zeros((4, 4), np.float32), action_mask=masks).argmax(1)
    assert best.tolist() == ([0, 1, 2, 3] if kind is Seats else [1, 3, 5, 7])


class Reversed(gymnasium.ActionWrapper):
    def action(self, action):
        return self.action_space.n - 1 - action


class SwapsRareActions(gymnasium.Wrapper):
    """It swaps Taxi's pick-up and drop-off, which are seldom legal."""

    def step(self, action):
        return self.env.step({4: 5, 5: 4}.get(action, action))


class OnlyMoves(gymnasium.Wrapper):
    action_space = spaces.Discrete(4)


class ReversedWithMethod(Reversed):
    def action_masks(self):
        return self.unwrapped.taken[::-1] == 0


class ReversedWithInfo(Reversed):
    def reset(self, **keywords):
        obs, info = super().reset(**keywords)
        return obs, {"action_mask": info["action_mask"][::-1]}

    def step(self, action):
        *rest, info = super().step(action)
        info["action_mask"] = info["action_mask"][::-1]
        return *rest, info


class CorrectsActions(gymnasium.ActionWrapper):
    def action(self, action):
        return int(self.unwrapped.taken.argmin() if self.unwrapped.taken[action] else action)


class LenientSeats(SeatsByMethod):
    def step(self, action):
        return super().step(self.taken.argmin())


def taxi():
    return gymnasium.make("Taxi-v4")


@pytest.mark.parametrize(
    ("wrapper", "inner"), [(Reversed, taxi), (SwapsRareActions, taxi), (OnlyMoves, taxi), (Reversed, LenientSeats)]
)
def test_a_mask_from_beneath_a_wrapper_that_changes_actions_is_ignored(wrapper, inner):
    task = get_task(lambda: gymnasium.wrappers.RecordEpisodeStatistics(wrapper(inner())))
    assert not task.masked
    assert [f"beneath the wrapper {wrapper.__name__}," in notice for notice in task.notices()] == [True]


@pytest.mark.parametrize(
    "wrapper", [gymnasium.wrappers.RecordEpisodeStatistics, ReversedWithMethod, ReversedWithInfo, CorrectsActions]
)
def test_a_mask_that_is_true_of_the_wrappers_actions_is_obeyed_and_announced_once(wrapper):
    with pytest.warns(Notice) as notices:
        run = upright.train(lambda: wrapper(Seats()), "q-learning", steps=2000)
    assert run.best.score == 4
    assert ["use_masks=false" in str(notice.message) for notice in notices] == [True]


def test_a_mask_of_the_wrong_size_is_refused_with_the_setting_that_ignores_it():
    kind = type("Odd", (habits.Quiz,), {"action_masks": lambda _: [True] * 3})
    with pytest.raises(UserError, match=r"mask of 3 values, for 2 actions.*use_masks=false"):
        upright.train(kind, "ppo", steps=100)
    assert upright.train(kind, "ppo", steps=100, use_masks=False).steps >= 100


def test_a_players_masked_action_becomes_a_legal_one():
    assert Episode(get_task(Seats), 0, [3, 3, 3, 3]).done


@pytest.mark.parametrize("charset", ["UDLR", "ba"])
def test_an_export_takes_text_as_gymnasium_flattens_it(charset, tmp_path):
    space = spaces.Text(2, charset=charset)
    words = charset[0], charset[1] * 2
    policy = upright.train(habits.seeing(space, lambda door: words[door]), "ppo", steps=6000).best
    rows = np.float32([spaces.flatten(space, word) for word in words])
    assert exported(policy, tmp_path / "p.onnx")(obs=rows).argmax(1).tolist() == [0, 1]


def test_the_stage_shows_an_outside_environments_score_at_any_size():
    task = get_task("Acrobot-v1")
    assert [task.running_score(score) for score in (-2e-5, 0.4, -87.0, 3e9)] == ["-2e-5", "0.40", "-87", "3e9"]
