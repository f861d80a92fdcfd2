"""Models as they are published, and as courses make them."""

import io
import json
import pickle
import zipfile
from collections import OrderedDict

import gymnasium
import habits
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize
from torch import nn

import upright
from upright.agents.files.export import export_policy
from upright.agents.files.importing.models import open_model
from upright.agents.files.importing.state_dict import Reading
from upright.agents.files.importing.vec_normalize import read_statistics
from upright.agents.training.config import resolve
from upright.sim.catalogue import get_task
from upright.sim.core.errors import UserError
from upright.sim.core.imperfections import OFF
from upright.sim.core.sb3_names import OURS

OBS = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)


def trained(env, kind="PPO", policy="MlpPolicy", **options):
    options |= {"n_steps": 32, "batch_size": 32} if kind == "PPO" else {"learning_starts": 8, "buffer_size": 100}
    return getattr(sb3, kind)(policy, env, seed=0, device="cpu", **options).learn(64)


def imported(cli, tmp_path, model, *options, task="cartpole"):
    code, _, said = cli("import", tmp_path / model, "--task", task, "--out", tmp_path / "p.safetensors", *options)
    return upright.load_policy(tmp_path / "p.safetensors") if code == 0 else said


@pytest.mark.parametrize(("marks", "name"), [({"clip_range": {}}, "ppo"), ({}, "a2c"), ({"cg_max_steps": 15}, "trpo")])
def test_a_model_of_version_1_with_shared_layers(tmp_path, marks, name):
    """Laid out as version 1.0 writes net_arch=[8, dict(pi=[5], vf=[6])]."""
    torch.manual_seed(0)
    parts = {
        "mlp_extractor.shared_net": nn.Sequential(nn.Linear(4, 8), nn.Tanh()),
        "mlp_extractor.policy_net": nn.Sequential(nn.Linear(8, 5), nn.Tanh()),
        "action_net": nn.Linear(5, 2, bias=True),
        "mlp_extractor.value_net": nn.Sequential(nn.Linear(8, 6), nn.Tanh()),
        "value_net": nn.Linear(6, 1),
    }
    state = OrderedDict(
        (f"{stem}.{key}", one) for stem, part in parts.items() for key, one in part.state_dict().items()
    )
    torch.save(state, weights := io.BytesIO(), _use_new_zipfile_serialization=False)
    data = {
        "policy_class": {"__module__": "stable_baselines3.common.policies"},
        "observation_space": {":type:": "<class 'gym.spaces.box.Box'>", "shape": [4]},
        "action_space": {":type:": "<class 'gym.spaces.discrete.Discrete'>", "n": 2, "shape": []},
        "gamma": 0.98,
    }
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        archive.writestr("data", json.dumps(data | marks))
        archive.writestr("policy.pth", weights.getvalue())
    policy, (shared, pi, actions, vf, value) = open_model(tmp_path / "m.zip", get_task("cartpole")), parts.values()
    with torch.no_grad():
        assert np.allclose(policy.outputs(OBS), actions(pi(shared(torch.tensor(OBS)))), atol=1e-5)
        assert np.allclose(policy.values(OBS), value(vf(shared(torch.tensor(OBS))))[:, 0], atol=1e-5)
    assert policy.algorithm == name


@pytest.mark.parametrize("protocol", [3, 4, 5])
def test_normalised_observations_import_with_their_statistics_and_their_clip(cli, tmp_path, protocol):
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make("CartPole-v1")]), clip_obs=3)
    (model := trained(env)).save(tmp_path / "m.zip")
    (tmp_path / "s.pkl").write_bytes(pickle.dumps(env, protocol))
    assert "--rewards-only" in imported(cli, tmp_path, "m.zip")
    policy, seen = (
        imported(cli, tmp_path, "m.zip", "--statistics", tmp_path / "s.pkl"),
        torch.tensor(env.normalize_obs(OBS)),
    )
    with torch.no_grad():
        assert np.allclose(policy.probabilities(OBS), model.policy.get_distribution(seen).distribution.probs, atol=1e-6)
        assert np.allclose(
            policy.values(OBS), env.unnormalize_reward(model.policy.predict_values(seen).numpy()[:, 0]), atol=1e-4
        )
    if protocol == 5:
        export_policy(policy, tmp_path / "p.pt")
        with (tmp_path / "p.pt").open("rb") as file:
            assert np.allclose(torch.export.load(file).module()(torch.tensor(OBS)), policy.outputs(OBS), atol=1e-5)


def test_rewards_alone_need_no_statistics(cli, tmp_path):
    env = VecNormalize(DummyVecEnv([lambda: gymnasium.make("CartPole-v1")]), norm_obs=False)
    (model := trained(env)).save(tmp_path / "m.zip")
    policy = imported(cli, tmp_path, "m.zip", "--rewards-only")
    assert np.array_equal(policy.act(OBS), model.predict(OBS, deterministic=True)[0]) and policy.values(OBS) is None
    (tmp_path / "p.safetensors").unlink()
    (tmp_path / "m").mkdir()
    env.save(tmp_path / "m" / "vecnormalize.pkl")
    assert np.array_equal(imported(cli, tmp_path, "m.zip").act(OBS), policy.act(OBS))


def test_statistics_are_never_run_and_may_be_json(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "s.pkl").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(UserError, match=r"json\.dump"):
        read_statistics(tmp_path / "s.pkl", get_task("cartpole"))
    assert not (tmp_path / "ran").exists()
    (tmp_path / "s.json").write_text(json.dumps({"mean": [1, 2, 3, 4], "var": [4] * 4}))
    found = read_statistics(tmp_path / "s.json", get_task("cartpole"))
    assert np.allclose(found[:3], [[1, 2, 3, 4], [0.5] * 4, [10] * 4])
    with pytest.raises(UserError, match="4 observed numbers"):
        read_statistics(tmp_path / "s.json", get_task("lander"))


@pytest.mark.parametrize(
    ("space", "policy"),
    [
        (spaces.MultiDiscrete([3, 4]), "MlpPolicy"),
        (spaces.Box(-1, 1, (2, 3)), "MlpPolicy"),
        (spaces.Dict(z=spaces.Discrete(3), a=spaces.Box(-1, 1, (2,))), "MultiInputPolicy"),
    ],
    ids=str,
)
def test_other_observations(tmp_path, space, policy):
    space.seed(0)
    kind = habits.seeing(space, lambda _: space.sample())
    (model := trained(kind(), policy=policy)).save(tmp_path / "m.zip")
    ours = open_model(tmp_path / "m.zip", get_task(kind))
    for obs in (space.sample() for _ in range(20)):
        theirs = model.policy.get_distribution(model.policy.obs_to_tensor(obs)[0]).distribution.probs
        assert np.allclose(ours.probabilities(obs), theirs.detach()[0], atol=1e-6)


@pytest.mark.parametrize(("kind", "options"), [("SAC", {"net_arch": [8]}), ("PPO", {"squash_output": True})])
def test_state_dependent_noise_keeps_its_greedy_action(tmp_path, kind, options):
    (model := trained("Pendulum-v1", kind, use_sde=True, policy_kwargs=options)).save(tmp_path / "m.zip")
    obs = 30 * OBS[:, :3]  # far enough for SAC's mean to be clipped
    wanted = model.predict(obs, deterministic=True)[0]
    assert np.allclose(open_model(tmp_path / "m.zip", get_task("pendulum")).act(obs), wanted, atol=1e-4)


def mlp(*sizes, activation=nn.ReLU):
    torch.manual_seed(len(sizes))
    layers = [part for n, m in zip(sizes, sizes[1:], strict=False) for part in (nn.Linear(n, m), activation())]  # noqa: RUF007
    return nn.Sequential(*layers[:-1])


ACTOR = mlp(4, 9, 7, 2)
SAVED = {
    "plain": lambda: ACTOR.state_dict(),
    "doubles": lambda: {name: one.double() for name, one in ACTOR.state_dict().items()},
    "checkpoint": lambda: {
        "episode": 5, "mean": np.float64(3), "policy_net": ACTOR.state_dict(),
        "target_net": mlp(4, 9, 7, 2, 2).state_dict(), "optimizer": {"state": {0: {"exp_avg": torch.zeros(9, 4)}}},
    },
    "a head named for values": lambda: nn.ModuleDict({"body": ACTOR[:4], "q_values": ACTOR[4]}).state_dict(),
    "beside a critic": lambda: nn.ModuleDict({"critic": mlp(4, 4, 4), "actor": ACTOR}).state_dict(),
    "two heads": lambda: nn.ModuleDict({"body": ACTOR[:4], "value_head": nn.Linear(7, 1), "pi": ACTOR[4]}).state_dict(),
}  # fmt: skip


@pytest.mark.parametrize("name", SAVED)
def test_a_state_dict_gives_the_networks_own_outputs(cli, tmp_path, name):
    torch.save(SAVED[name](), tmp_path / "m.pth", _use_new_zipfile_serialization=name != "doubles")
    assert "--activation" in imported(cli, tmp_path, "m.pth")
    policy = imported(cli, tmp_path, "m.pth", "--activation", "ReLU")
    assert (
        np.allclose(policy.outputs(OBS), ACTOR(torch.tensor(OBS)).detach(), atol=1e-5) and policy.score_episodes == 100
    )


def test_a_state_dict_for_continuous_actions_or_counted_states(tmp_path):
    torch.save((net := mlp(3, 6, 1, activation=nn.Tanh)).state_dict(), tmp_path / "m.pt")
    found, raw = open_model(tmp_path / "m.pt", get_task("pendulum")), net(torch.tensor(OBS[:, :3])).detach().numpy()
    assert np.allclose(found.policy(Reading("tanh", "tanh")).act(OBS[:, :3]), 2 * np.tanh(raw), atol=1e-5)
    assert np.allclose(found.policy(Reading("tanh", "linear")).act(OBS[:, :3]), raw.clip(-2, 2), atol=1e-5)
    for inputs in (torch.eye(16), torch.arange(16.0)[:, None]):
        torch.save((net := mlp(inputs.shape[1], 5, 4)).state_dict(), tmp_path / "m.pt")
        policy = open_model(tmp_path / "m.pt", get_task("lake")).policy(Reading("relu"))
        assert np.allclose(policy.outputs(list(range(16))), net(inputs).detach(), atol=1e-5)


def keras(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.weights.h5", "")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "write", "words"),
    [
        ("m.h5", lambda path: path.write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(99)), "Keras"),
        ("m.keras", keras, "a Keras model"),
        ("m.onnx", lambda path: export_policy(upright.train("cartpole", "cem", steps=9).best, path), "an ONNX model"),
        ("m.pth", lambda path: torch.save(ACTOR, path), "pickled module"),
        ("m.pt", lambda path: torch.jit.script(ACTOR).save(str(path)), "TorchScript"),
        ("m.pkl", lambda path: path.write_bytes(pickle.dumps({})), "a pickle"),
        ("m.npz", lambda path: np.savez(path, q=np.zeros(3)), "NumPy"),
        ("m.zip", lambda path: path.write_text("version https://git-lfs.github.com/spec/v1"), "git lfs pull"),
        ("m.pth", lambda path: torch.save(nn.Conv2d(1, 1, 1).state_dict(), path), "convolutional"),
        ("m.pth", lambda path: torch.save(nn.Sequential(ACTOR, nn.LayerNorm(2)).state_dict(), path), "normalising"),
        ("m.pth", lambda path: torch.save(mlp(8, 3, 4).state_dict(), path), "takes 8 numbers and gives 4"),
    ],
)
def test_a_healthy_file_of_another_kind_is_named(cli, tmp_path, name, write, words):
    write(tmp_path / name)
    said = imported(cli, tmp_path, name, "--activation", "relu") + cli("eval", tmp_path / name)[2]
    assert words in said and "damaged" not in said and "not a whole" not in said


@pytest.mark.parametrize(
    ("algorithm", "theirs", "hint"),
    [
        ("ppo", "n_steps", "is 'rollout_steps'"),
        ("ppo", "n_step", "is 'rollout_steps'"),
        ("dqn", "n_steps", "is 'lookahead'"),
        ("ppo", "clip_range", "is 'clip' "),
        ("dqn", "exploration_fraction", "is 'explore_steps' here: a count"),
        ("dqn", "clip_range", "does not have"),
        ("ppo", "target_kl", "no counterpart"),
    ],
)
def test_their_names_get_a_true_hint(algorithm, theirs, hint):
    with pytest.raises(UserError, match=hint):
        resolve("cartpole", algorithm, {theirs: 1})


def test_every_counterpart_exists_and_yaml_is_named(cli, tmp_path):
    pairs = ("cartpole", "ppo"), ("cartpole", "dqn"), ("pendulum", "sac"), ("pendulum", "td3")
    configs = [resolve(*pair).to_dict() for pair in pairs]
    ours = {name for one in configs for name in (*one, *one["settings"], *one["task_settings"])}
    ours |= set(OFF._fields)  # a config leaves out an imperfect world's settings while they are off
    assert {name for names, _ in OURS.values() for name in names.split()} <= ours
    (tmp_path / "z.yml").write_text("CartPole-v1:\r\n  n_envs: 8\r\n  policy_kwargs: 'dict(net_arch=[8])'\r\n")
    said = cli("train", "cartpole", "ppo", "--config", tmp_path / "z.yml")[2]
    assert all(words in said for words in ("YAML", "TOML", "'n_envs' is 'worlds'", "'net_arch' is 'hidden'"))
