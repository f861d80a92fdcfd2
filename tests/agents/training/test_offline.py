"""Learning from data alone: collecting, reading and checking data sets, and the runs that learn from them."""

import json
import shutil
import zipfile

import gymnasium
import numpy as np
import pytest
import torch
from helpers import ROOT, finished, new_run, played, same_weights, scripted_landing, shipped

import upright
from upright.agents.files.data_set import DataSet, checked_data, load_data, replay_data
from upright.agents.files.replay import Replay
from upright.agents.networks.torch_engine import sequential
from upright.agents.training.config import resolve
from upright.agents.training.offline import inputs_of
from upright.app.model.training.stops import examine
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import UserError
from upright.sim.core.inputs import InputMemory

CARTPOLE = TASKS["cartpole"]
FIXTURES = ROOT / "tests" / "fixtures" / "data-1"


@pytest.fixture(scope="module")
def arrays():
    return upright.collect("cartpole-ppo", 1500, epsilon=0.6)


@pytest.fixture
def data_file(arrays, tmp_path):
    np.savez(tmp_path / "data.npz", **arrays)
    return str(tmp_path / "data.npz")


def test_each_collected_step_is_one_that_gymnasium_takes(arrays):
    data, env = DataSet(**arrays), gymnasium.make("CartPole-v1").unwrapped
    assert data.steps == 1500 and data.terminals.sum() > 3
    for obs, action, reward, following, terminal, _ in zip(*data, strict=True):
        env.reset()
        env.state = obs
        theirs = env.step(int(action))
        assert following == pytest.approx(theirs[0], abs=1e-4) and (reward, terminal) == theirs[1:3]
    assert np.array_equal(data.breaks, data.terminals | data.timeouts) and data.breaks[-1]


@pytest.mark.parametrize("name", ["pendulum-sac", "lander-dqn", "maze-q-learning"])
def test_greedy_data_has_the_policys_own_actions_and_a_seed_decides_the_rest(name):
    data = upright.collect(name, 400, greedy=True)
    assert data["actions"] == pytest.approx(shipped(name).greedy(data["observations"]), abs=1e-5)
    first, again, other = (upright.collect(name, 400, epsilon=0.5, seed=seed)["actions"] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_the_commands_collect_and_then_learn_with_no_episode(cli, tmp_path):
    out, folder = tmp_path / "steps.npz", tmp_path / "run"
    _, printed, _ = cli("collect", "cartpole-ppo", "--steps", "5e3", "--epsilon", 0.6, "--out", out, "--json")
    collected = json.loads(printed)
    with np.load(out) as file:
        assert {key: len(file[key]) for key in file} == dict.fromkeys(DataSet._fields, 5000)
    words = cli("train", "cartpole", "dqn", "--data", out, "--steps", 3000, "--out", folder)[1]
    run = upright.load_run(folder)
    assert not len(run.episodes) and run.steps == 3000 and run.config.settings.conservative > 0
    assert collected["mean"] < 200 and run.best.score > 400 and run.last().score_episodes == 100
    assert "choosing the best policy used evaluations" in words and f"scores {run.last().score:.1f}" in words


def test_only_evaluations_step_the_environment():
    steps = []

    class Counting(gymnasium.Env):
        observation_space, action_space = gymnasium.spaces.Box(-9, 9, (1,)), gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            return np.zeros(1, np.float32), {}

        def step(self, action):
            steps.append(action)
            return np.ones(1, np.float32), float(action), True, False, {}

    data = {
        "observations": [0, 0],
        "actions": [0, 1],
        "rewards": [0, 1],
        "next_observations": [1, 1],
        "terminals": [1, 1],
    }
    run = upright.train(Counting, "dqn", data=data, steps=1, conservative=0)
    assert run.history.survey is None  # which would play at random
    steps.clear()
    for _ in range(400):
        run.learner.tick()
    assert not steps and run.policy().action_values(np.zeros(1)) == pytest.approx([0, 1], abs=0.05)


def test_an_environments_own_data_argument_is_still_its_own():
    class Prices(gymnasium.Env):
        observation_space, action_space = gymnasium.spaces.Box(-9, 9, (1,)), gymnasium.spaces.Discrete(2)

        def __init__(self, data="old.csv"):
            pass

        def reset(self, *, seed=None, options=None):
            return np.zeros(1, np.float32), {}

        def step(self, action):
            return np.ones(1, np.float32), 1.0, True, False, {}

    config = resolve(Prices, "ppo", {"data": "new.csv"})
    assert (config.task.params.data, config.options.data) == ("new.csv", "")


@pytest.mark.parametrize(("algorithm", "settings"), [("dqn", {"prioritised": True}), ("td3", {}), ("sac", {})])
def test_a_run_resumes_and_forks_exactly_without_its_original_file(tmp_path, algorithm, settings):
    task, path = "cartpole" if algorithm == "dqn" else "pendulum", tmp_path / "data.npz"
    upright.collect(f"{task}-ppo", 300, out=path)
    settings = settings | {"data": str(path), "steps": 120, "eval_every": 50, "max_steps": 30}
    whole = finished(task, algorithm, **settings)
    upright.train(task, algorithm, out=tmp_path / "run", callback=lambda run: run.steps < 50, **settings)
    path.unlink()
    assert same_weights(upright.resume(tmp_path / "run").learner, whole.learner)
    assert same_weights(upright.fork(tmp_path / "run", 60).learner, whole.learner)


def assert_descended(network, twin, loss):
    wanted = torch.cat([one.t().ravel() for one in torch.autograd.grad(loss, list(twin.parameters()))])
    np.testing.assert_allclose(network.gradient(), wanted, rtol=2e-3, atol=2e-4 * float(wanted.abs().max()))


def test_conservative_descends_cqls_loss(data_file):
    learner = finished("cartpole", "double-dqn", data=data_file, steps=50, conservative=0.7, huber=0.1).learner
    twin = sequential(learner.online.freeze())
    learner.tick()
    record = learner.update_record
    q, actions = twin(torch.tensor(record.batch.obs)), torch.tensor(record.batch.actions)
    td_loss = torch.nn.functional.huber_loss(q[range(len(q)), actions], torch.tensor(record.targets), delta=0.1)
    assert_descended(learner.online, twin, td_loss + 0.7 * torch.nn.functional.cross_entropy(q, actions))
    assert "Penalty" in [one.label for one in examine(learner, None).explanation.rule]


def test_cloning_descends_td3_bcs_loss():
    data = upright.collect("lander-throttle-ppo", 300)
    learner = upright.train("lander-throttle", "td3", data=data, steps=49, cloning=0.4, max_steps=20).learner
    twin = sequential(learner.actor.freeze())
    learner.tick()
    obs, taken = map(torch.tensor, learner.update_record.batch[:2])
    actions = twin(obs).tanh()
    q = sequential(learner.critics.freeze().parts[0])(torch.hstack([obs, actions]))
    papers_loss = -2.5 / q.abs().mean().detach() * q.mean() + torch.nn.functional.mse_loss(actions, taken)
    assert_descended(learner.actor, twin, papers_loss / 2.5)
    assert "data's actions" in examine(learner, None).explanation.summary


def test_the_two_weights_are_on_only_with_data(data_file):
    for task, algorithm, name in (("cartpole", "dqn", "conservative"), ("pendulum", "td3", "cloning")):
        online, offline = (resolve(task, algorithm, layer) for layer in ({}, {"data": data_file}))
        assert getattr(online.settings, name) == 0 < getattr(offline.settings, name)
        assert "data" not in online.to_dict()


def test_a_lookahead_stops_where_the_rows_do_not_follow_each_other(arrays):
    order = np.random.default_rng(0).permutation(1500)[:200]
    shuffled = {key: array[order] for key, array in arrays.items()}
    for data, longest in ((arrays, 3), (shuffled, 1)):
        learner = upright.train("cartpole", "dqn", data=data, steps=1, lookahead=3, gamma=1, reward_scale=1).learner
        assert np.median(learner.minibatch().returns) == longest


def test_a_history_is_rebuilt_from_the_rows(arrays):
    task, data = CARTPOLE.configured({"hide": "speeds", "history": 3}), DataSet(**arrays)
    memory = InputMemory(task.input_layout, None)
    for inputs, next_inputs, (obs, action, _, following, *ended) in zip(*inputs_of(data, task), zip(*data)):  # noqa: B905
        assert inputs == pytest.approx(memory.see(obs))
        memory.acted(action)
        assert next_inputs == pytest.approx(memory.peek(following))
        if any(ended):
            memory.reset()


def test_replays_are_a_data_set(cli, tmp_path):
    landings = [scripted_landing(seed) for seed in (1, 2)]
    coasting = Replay.of(played("cartpole", 0, lambda obs: 2 if obs[1] > 0 else 1))
    for number, replay in enumerate([*landings, coasting]):
        (tmp_path / f"{number}.json").write_text(replay.model_dump_json())
    data = load_data(str(tmp_path), TASKS["lander"])
    assert data.returns == pytest.approx([one.score for one in landings], abs=1e-3)
    assert replay_data([coasting]).actions.tolist() == [one for one in coasting.actions if one != 2]
    cli("collect", tmp_path / "0.json", tmp_path / "1.json", "--out", tmp_path / "mine.npz")
    assert all(map(np.array_equal, data, load_data(str(tmp_path / "mine.npz"), TASKS["lander"])))
    with pytest.raises(UserError, match="no replay of pendulum"):
        load_data(str(tmp_path), TASKS["pendulum"])


def test_other_peoples_ways_of_saving_give_the_same_data(arrays):
    theirs = {key: array.astype(">f8").reshape(1500, -1) for key, array in arrays.items()} | {"infos": None}
    assert all(map(np.array_equal, checked_data(theirs, CARTPOLE), arrays.values()))


@pytest.mark.parametrize(
    ("key", "change", "message"),
    [
        ("observations", lambda a: a[:, :3], r"'observations' has the shape \(1500, 3\).*size 4"),
        ("next_observations", lambda a: a.T, r"'next_observations' has the shape \(4, 1500\)"),
        ("rewards", lambda a: a[1:], r"'rewards' has the shape \(1499,\), but 'observations' has 1,500 rows"),
        ("rewards", lambda a: np.where(np.arange(1500) == 7, np.nan, a), "'rewards' holds NaN.*row 7"),
        ("observations", lambda a: a.astype(float) * 1e300, "too large"),
        ("actions", lambda a: a + 1, "of 'actions' holds 2.*from 0 to 1"),
        ("actions", lambda a: a / 2, "holds 0.5"),
        ("actions", lambda a: np.eye(2)[a], "one whole number"),
        ("actions", lambda a: a.astype(object), "'actions' holds pickled Python objects"),
        ("actions", lambda a: a.astype(str), "where numbers belong"),
        ("terminals", lambda a: a * 0.99, "only true and false"),
        ("terminals", lambda a: np.bool_(True), "one number"),
        ("rewards", None, "it has no 'rewards'"),
    ],
)
def test_a_bad_array_is_named(arrays, tmp_path, key, change, message):
    others = {name: array for name, array in arrays.items() if name != key}
    np.savez(tmp_path / "bad.npz", **others, **({key: change(arrays[key])} if change else {}))
    with pytest.raises(UserError, match=f"Cannot read the data set .*bad.npz: .*{message}"):
        load_data(str(tmp_path / "bad.npz"), CARTPOLE)


def test_a_bad_file_is_named(data_file, tmp_path, monkeypatch):
    whole, path = (tmp_path / "data.npz").read_bytes(), tmp_path / "bad.npz"
    flipped = whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]
    for content, message in (
        (whole[:5000], "damaged"),
        (flipped, "damaged"),
        (b"\x80\x04N.", "a pickle"),
        (b"", "empty"),
    ):
        path.write_bytes(content)
        with pytest.raises(UserError, match=message):
            load_data(str(path), CARTPOLE)
    path.write_bytes(whole)
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = b'{"format": 99}'
    with pytest.raises(UserError, match="newer Upright"):
        load_data(str(path), CARTPOLE)
    np.savez_compressed(path, observations=np.zeros(10**5))
    monkeypatch.setattr("upright.agents.files.data_set.MAX_BYTES", 10**5)
    with pytest.raises(UserError, match=r"unpacked, it is 0\.8 MB"):
        load_data(str(path), CARTPOLE)


@pytest.mark.parametrize(
    ("task", "algorithm", "settings", "message"),
    [
        ("cartpole", "ppo", {}, "no replay memory.*dqn, double-dqn"),
        ("cartpole", "dqn", {"episodes": 5}, "plays no episodes"),
        ("cartpole", "dqn", {"cost_angle": 1}, "data's own rewards"),
        ("cartpole", "dqn", {"data": "nowhere.npz"}, "no such file"),
        ("lander", "dqn", {}, "size 8"),
    ],
)
def test_a_run_that_cannot_work_is_refused(data_file, task, algorithm, settings, message):
    with pytest.raises(UserError, match=message):
        new_run(task, algorithm, **{"data": data_file} | settings)


@pytest.mark.slow
def test_a_study_finds_its_data_beside_it_and_notices_a_change(arrays, data_file, tmp_path):
    plan = tmp_path / "plan.toml"
    plan.write_text('tasks = "cartpole"\nalgorithms = "dqn"\nruns = 1\nsteps = 60\n[settings]\ndata = "data.npz"')
    [run] = upright.study(plan, out=tmp_path / "out", workers=1).runs
    assert run.steps == 60 and not len(run.episodes)
    np.savez(data_file, **arrays | {"rewards": -arrays["rewards"]})
    with pytest.raises(UserError, match=r"data\.npz"):
        upright.study(plan, out=tmp_path / "out", workers=1)


def test_a_stored_data_set_opens_and_its_run_resumes(tmp_path):
    assert load_data(str(FIXTURES / "run" / "data.npz"), CARTPOLE).steps == 200
    run = upright.resume(shutil.copytree(FIXTURES / "run", tmp_path / "run"), 10)
    assert run.steps == 50 and not len(run.episodes)


def test_plain_dqns_values_run_away_and_the_diagnosis_offers_the_penalty():
    """No return can be worth more than 1 / (1 - 0.98)."""
    settings = {"data": "cartpole-expert", "lookahead": 1, "huber": 0, "steps": 3000, "decay_steps": 3000}
    plain = finished("cartpole", "dqn", conservative=0, **settings)
    (finding,) = plain.findings
    mended = finished("cartpole", "dqn", **settings, **finding.settings)
    assert finding.kind == "values-exploded" and plain.evaluations["estimate"][-1] > 5000
    assert mended.solved and not mended.findings and mended.evaluations["estimate"][-1] < 75


def test_a_run_or_an_unnamed_array_given_as_data_is_told_what_to_do(cli, arrays, tmp_path):
    np.savez(tmp_path / "unnamed.npz", arrays)
    upright.train("cartpole", "dqn", data=arrays, steps=10, out=tmp_path / "run")
    for name, advice in (("unnamed.npz", "savez(FILE, **data)"), ("run", "is a run, not a data set")):
        code, _, message = cli("train", "cartpole", "dqn", "--data", tmp_path / name)
        assert code == 2 and advice in message


def test_a_study_from_data_reports_nothing_by_episode(cli, tmp_path):
    plan = 'tasks = ["cartpole"]\nalgorithms = ["dqn"]\nruns = 1\nsteps = 50\n[settings]\ndata = "cartpole-expert"\n'
    (tmp_path / "plan.toml").write_text(plan)
    assert cli("study", tmp_path / "plan.toml", "--out", tmp_path / "study", "--workers", 1)[0] == 0
    figures = {path.stem for path in (tmp_path / "study" / "figures").glob("*-by-*")}
    assert figures == {"greedy-by-steps-iqm", "greedy-by-seconds-iqm"}
    page = (tmp_path / "study" / "report.html").read_text()
    assert "Episodes to solve" not in page and page.count("</th>") == page.count("</td>")
