"""Settings as people type them."""

import pytest
from helpers import DISCRETE
from hypothesis import given
from hypothesis import strategies as st

from upright.agents.algorithms.catalogue import ALGORITHMS, BUILT_IN
from upright.agents.support.disk import read_toml
from upright.agents.training.config import PRESETS, RunOptions, preset_values, resolve
from upright.agents.training.run import Run
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import Notice, UserError

CLEAN = "steps = 5000\n\n[settings]\nlearning_rate = 0.01\nhidden = [8, 8]\n\n[task_settings]\ngravity = 5\n"


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + CLEAN.replace("\n", "\r\n").encode(),
        b'\n\nSteps = 5e3\nLearning-Rate = "0.01"  # caf\xc3\xa9\nhidden = "8x8"\nGRAVITY = 5.0',
    ],
)
def test_a_file_as_really_saved_reads_like_a_clean_one(tmp_path, data):
    (tmp_path / "clean.toml").write_text(CLEAN)
    (tmp_path / "real.toml").write_bytes(data)
    clean, real = (
        resolve("cartpole", "ppo", read_toml(tmp_path / name, "file")) for name in ("clean.toml", "real.toml")
    )
    assert real.to_dict() == clean.to_dict()
    assert (clean.options.steps, clean.settings.hidden, clean.task.params.gravity) == (5000, (8, 8), 5)


def test_utf_16_is_refused_by_name(tmp_path):
    (tmp_path / "wide.toml").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(UserError, match="UTF-8"):
        read_toml(tmp_path / "wide.toml", "file")


def test_other_spellings_are_understood():
    config = resolve("CartPole-v1", "PPO", {"steps": "1e5", "activation": "ReLU", "clipping": "False"})
    assert (config.task.name, config.algorithm.name, config.options.steps) == ("cartpole", "ppo", 100_000)
    assert (config.settings.activation, config.settings.clipping) == ("relu", False)
    assert resolve("LunarLander-v3", "Double DQN").algorithm.name == "double-dqn"


@pytest.mark.parametrize(
    ("task", "algorithm", "values", "message"),
    [
        ("cartpol", "ppo", {}, "Did you mean 'cartpole'"),
        ("cartpole", "pop", {}, "Did you mean 'ppo'"),
        ("cartpole", "ppo", {"lerning_rate": 1}, "Did you mean 'learning_rate'"),
        ("cartpole", "ppo", {"learning_rate": True}, "should be a number"),
        ("cartpole", "ppo", {"learning_rate": "nan"}, "learning_rate"),
        ("cartpole", "ppo", {"gamma": 1.5}, "less than or equal to 1"),
        ("cartpole", "ppo", {"epochs": "2.5"}, "epochs"),
        ("cartpole", "ppo", {"steps": 0}, "needs a budget"),
        ("cartpole", "ppo", {"gamma": 0.9, "Gamma": 0.8}, "twice"),
        ("cartpole", "ppo", {"algorithm": "dqn"}, "for the algorithm 'dqn'"),
        ("cartpole", "ppo", {"task": "lander"}, "for the task 'lander'"),
        ("cartpole", "ppo", {"format": 2}, "newer Upright"),
        ("cartpole", "ppo", {"hidden": "100000,100000"}, "the limit is"),
        ("cartpole", "ppo", {"hidden": "0"}, "at least one unit"),
        ("cartpole", "ppo", {"device": "abacus"}, "'abacus' is not available"),
        ("cartpole", "dqn", {"memory": 10**8}, "the limit is 2 GB"),
        ("cartpole", "cem", {"population": 1000, "trials": 100}, "the limit is"),
        ("lander", "ppo", {"gravity": 31}, "gravity"),
    ],
)
def test_a_mistake_is_named(task, algorithm, values, message):
    with pytest.raises(UserError, match=message):
        Run(resolve(task, algorithm, values))


@given(st.sampled_from(DISCRETE), st.data())
def test_any_typed_value_is_taken_or_refused_with_a_message(algorithm, data):
    name = data.draw(st.sampled_from(list(ALGORITHMS[algorithm].Settings.model_fields)))
    value = data.draw(
        st.one_of(st.text(max_size=8), st.floats(), st.integers(), st.booleans(), st.lists(st.integers()))
    )
    try:
        config = resolve("cartpole", algorithm, {name: value})
    except UserError as error:
        assert name in str(error)
    else:
        assert resolve(None, None, config.to_dict()) == config


@pytest.mark.parametrize(
    ("task", "algorithm", "cause"),
    [("pendulum", "dqn", "are continuous. Choose from: cem, .*sac"), ("lander", "sac", "needs continuous actions")],
)
def test_a_pair_that_cannot_work_is_refused_with_the_reason(task, algorithm, cause):
    with pytest.raises(UserError, match=cause):
        resolve(task, algorithm)


def test_every_setting_has_help_and_no_two_groups_share_a_name():
    for task in TASKS.values():
        for algorithm in ALGORITHMS.values():
            declared = [*RunOptions.declared(), *task.params.declared(), *algorithm.Settings.declared()]
            assert len({one.name for one in declared}) == len(declared)
            assert all(len(one.help) > 20 for one in declared)
            assert 3 <= sum(one.main for one in algorithm.Settings.declared()) <= 6


def test_a_new_discount_replaces_the_gamma_that_followed_the_stored_one():
    stored = resolve("rover", "value-iteration").to_dict()
    assert resolve("rover", "value-iteration", stored, {"discount": 0.3}).settings.gamma == 0.3
    chosen = resolve("rover", "value-iteration", {"gamma": 0.5}).to_dict()
    assert resolve("rover", "value-iteration", chosen, {"discount": 0.3}).settings.gamma == 0.5


def test_a_grid_file_that_was_edited_wins_over_the_map_in_a_stored_config(tmp_path):
    path = tmp_path / "m.grid"
    path.write_text("S.G")
    stored = resolve(str(path), "value-iteration").to_dict()
    path.write_text("S..G")
    with pytest.warns(Notice):
        assert resolve(str(path), "value-iteration", stored).task.params.layout == "S . . G"


@pytest.mark.parametrize("parent", BUILT_IN, ids=lambda one: one.name)
@pytest.mark.parametrize("preset", PRESETS)
def test_a_subclass_has_its_parents_preset_under_its_own(parent, preset):
    class Plain(parent):
        name = "mine"

    class Longer(Plain):
        presets = {preset: {"steps": 1234}}  # noqa: RUF012

    for task in TASKS.values():
        inherited = preset_values(task, parent, preset)
        assert preset_values(task, Plain, preset) == inherited
        inherited.pop("episodes", None)
        assert preset_values(task, Longer, preset) == inherited | {"steps": 1234}
