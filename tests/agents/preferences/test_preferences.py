"""Learning from choices: the loss, the stored choices, and what a run does with them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import upright
from upright.agents.preferences import reward_model
from upright.agents.preferences.choices import CHOICES, Choices
from upright.agents.preferences.clips import Clip, Pair, new_pairs
from upright.agents.preferences.reward_model import RewardModel
from upright.agents.preferences.scripted import scripted_chooser
from upright.agents.preferences.settings import PreferenceSettings
from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.agents.training.run_folder import RunFolder
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError

FIXTURE = Path(__file__).parents[2] / "fixtures" / "choices-1"
SMALL = {"steps": 3000, "comparisons": 9, "round_choices": 3, "clip_seconds": 0.2, "max_steps": 40, "progress": False}
SETTINGS = {name: value for name, value in SMALL.items() if name != "progress"}


def leftwards(a, b):
    return int(b.observations[:, 0].mean() < a.observations[:, 0].mean())


def weights(run):
    return run.last().actor.fingerprint


def test_an_update_descends_the_loss_that_torch_differentiates():
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(0)
    model = RewardModel(TASKS["cartpole"], PreferenceSettings(), rng)
    member = model.members[0]
    member.weights[:] = rng.normal(0, 0.4, len(member.weights))
    inputs = rng.normal(size=(5, 2, 7, model.features.size)).astype(np.float32)
    targets = np.array([1, 0, 0.5, 1, 0], np.float32)
    layers = [[torch.tensor(part, requires_grad=True) for part in layer] for layer in member.freeze().layers]
    outputs = torch.tensor(inputs)
    for place, (matrix, bias) in enumerate(layers):
        outputs = (outputs.relu() if place else outputs) @ matrix + bias
    potentials = reward_model.PROGRESS_GAIN * outputs[..., 1]
    worths = outputs[..., 0].mean(2) + potentials[..., -1] - potentials[..., 0]
    leads, y = worths[:, 0] - worths[:, 1], torch.tensor(targets)
    plain = torch.nn.functional.binary_cross_entropy_with_logits(leads, y, reduction="none")
    with_slips = -torch.log(0.9 * torch.exp(-plain) + 0.1 / 2)  # the likelihood, if a tenth of the choices are random
    (0.9 * with_slips + 0.1 * plain).mean().backward()

    found = model.update(member, inputs, targets, 0.001)

    expected = np.concatenate([part.grad.numpy().ravel() for layer in layers for part in layer])
    assert member.gradient() == pytest.approx(expected, abs=1e-5)
    assert reward_model.preference_loss(*found.T, targets) == pytest.approx(plain.tolist(), rel=1e-4)


def test_a_reward_that_is_sure_and_wrong_is_corrected_by_choices_that_agree():
    rng = np.random.default_rng(0)
    model = RewardModel(TASKS["cartpole"], PreferenceSettings(fit_decay=0), rng)
    pair = Pair(*(Clip(np.full((4, 4), side, np.float32), np.zeros(4, int), 4) for side in (-0.1, 0.1)))
    inputs = model.features.of_pairs([pair])
    model.fit(inputs, np.zeros(1, np.float32), 200, rng)
    for member in model.members:
        member.weights *= 2
    assert (np.diff(model.worths(inputs)) > 30).all()
    model.fit(inputs, np.ones(1, np.float32), 200, rng)
    assert (np.diff(model.worths(inputs)) < 0).all()


def test_the_ensemble_recovers_a_hidden_reward_despite_wrong_choices():
    rng = np.random.default_rng(0)
    model = RewardModel(TASKS["cartpole"], PreferenceSettings(), rng)
    states = rng.normal(0, [1, 0.5, 0.1, 0.5], (400, 4)).astype(np.float32)
    clips = [Clip(np.tile(state, (4, 1)), np.zeros(4, int), 4) for state in states]
    hidden = -np.abs(states[:, 0] - 0.5)
    targets = (hidden[::2] > hidden[1::2]) ^ (rng.random(200) < 0.1)
    model.fit(model.features.of_pairs(list(map(Pair, clips[::2], clips[1::2]))), targets.astype("f4"), 600, rng)
    fresh = rng.normal(0, [1, 0.5, 0.1, 0.5], (500, 4)).astype(np.float32)
    assert np.corrcoef(model.freeze()(fresh, np.zeros(500, int)), -np.abs(fresh[:, 0] - 0.5))[0, 1] > 0.8


@pytest.mark.parametrize(("name", "reads_the_pose"), [("lander", True), ("hopper", False)])
def test_an_ending_is_paid_as_it_was_fitted_however_many_worlds_end_at_once(name, reads_the_pose):
    task = TASKS[name]
    rng = np.random.default_rng(0)
    features = reward_model.Features(task)
    observations = rng.normal(size=(40, task.observation_space.size)).astype(np.float32)
    actions = task.action_space.zeros(40) + 1
    in_a_clip = features.of_clip(Clip(observations, actions, steps=0))
    assert (features(observations, actions, ended=True) == in_a_clip).all()
    assert in_a_clip[:, -1].all() and in_a_clip[:, :-1].any() == reads_the_pose


def test_a_fall_earns_nothing_where_every_ending_is_one():
    task = TASKS["cartpole"]
    rng = np.random.default_rng(0)
    model = RewardModel(task, PreferenceSettings(), rng)
    pairs, _ = new_pairs(Run(resolve(task, "ppo")).policy(), task, 40, 30, rng)
    lasts_longer = np.array([left.steps > right.steps for left, right in pairs], np.float32)
    model.fit(model.features.of_pairs(pairs), lasts_longer, 100, rng)
    clips = [clip for pair in pairs for clip in pair]
    rewards = np.concatenate([model.reward.along(clip) for clip in clips])
    ended = np.concatenate([clip.ended for clip in clips])
    assert rewards[ended] == pytest.approx(0, abs=1e-4) and rewards[~ended].mean() > 0.5


@pytest.mark.parametrize("name", ["lander", "pendulum"])
def test_a_clip_is_what_its_episode_really_did(name):
    task = TASKS[name].configured({"sensor_noise": 0.1, "max_steps": 150})
    policy = Run(resolve(task, "ppo")).policy()
    pairs, letting_go = new_pairs(policy, task, 6, 50, np.random.default_rng(0))
    assert all(left.origin.first_step == right.origin.first_step for left, right in pairs)
    if name == "pendulum":
        assert sorted(clip.actions[1:].any() for clip in letting_go) == [False, True]
    clips = [clip for pair in pairs for clip in pair]
    for clip in clips:
        seed, actions, first = clip.origin
        episode = Episode(task, seed, actions)
        assert clip.observations.shape == (50, task.observation_space.size) and len(actions) == first + clip.steps
        assert (clip.observations[clip.steps - 1 :] == episode.physics.exact_obs[0]).all()
        assert task.action_space.listed(clip.actions[: clip.steps]) == actions[first:]
        assert clip.steps == 50 or episode.physics.terminated[0]
    assert any(clip.steps < 50 for clip in clips) == (name == "lander")


def test_the_agent_learns_what_is_preferred_and_not_what_the_task_pays():
    def falling(a, b):
        return int(b.steps < a.steps) if a.steps != b.steps else None

    options = {"steps": 30_000, "comparisons": 40, "clip_seconds": 0.6, "max_steps": 100, "progress": False}
    run = upright.train("cartpole", "ppo", prefer=falling, **options)
    assert run.best.score < 12 < run.episodes["return"][:20].mean()
    assert run.best.steps == run.steps and len(run.feedback.choices.made) == 40 and run.findings == ()


def test_the_tasks_reward_changes_nothing():
    plain = upright.train("lander", "ppo", prefer=leftwards, worlds=4, **SMALL)
    reversed_reward = upright.train("lander", "ppo", prefer=leftwards, worlds=4, weight_distance=-5, **SMALL)
    assert weights(plain) == weights(reversed_reward) != plain.history.snapshots[0].policy.actor.fingerprint
    with pytest.raises(UserError, match="cannot stop once solved"):
        upright.train("lander", "ppo", prefer=leftwards, until_solved=True)


@pytest.mark.parametrize(("task", "algorithm"), [("cartpole", "ppo"), ("cartpole", "dqn"), ("pendulum", "cem")])
def test_a_run_repeats_from_its_stored_choices(task, algorithm, tmp_path):
    run = upright.train(task, algorithm, prefer=leftwards, out=tmp_path / "run", **SMALL)
    again = upright.train(task, algorithm, prefer=run.folder, **SMALL)
    from_settings = upright.train(task, algorithm, config=run.folder / "config.toml", progress=False)
    forked = upright.fork(run, 1000, progress=False)
    assert weights(run) == weights(again) == weights(from_settings) == weights(forked)
    assert forked.config.fork.exact and len(Choices.read(forked.folder, run.task).made) == len(
        run.feedback.choices.made
    )
    assert upright.load_run(run.folder).verdict.startswith("Learnt from choices")


def test_choices_survive_a_crash_and_are_not_asked_for_twice(tmp_path):
    whole = upright.train("cartpole", "ppo", prefer=leftwards, wrong_choices=0.3, **SMALL)
    asked = []

    def crashing(a, b):
        if len(asked) == 7 and not (tmp_path / "crashed").exists():
            shutil.copytree(tmp_path / "run", tmp_path / "crashed")  # all that a power cut would leave
        asked.append(a)
        return leftwards(a, b)

    upright.train("cartpole", "ppo", prefer=crashing, wrong_choices=0.3, out=tmp_path / "run", **SMALL)
    with (tmp_path / "crashed" / CHOICES).open("a") as file:
        file.write('{"round": 3, "answer": "le')
    resumed = upright.resume(tmp_path / "crashed", prefer=crashing, progress=False)
    assert len(asked) == 9 + 2 and weights(resumed) == weights(whole)
    assert (resumed.folder / CHOICES).read_bytes() == (whole.folder / CHOICES).read_bytes()


def test_a_stopped_run_resumes_exactly(tmp_path):
    whole = upright.train("pendulum", "sac", prefer=leftwards, hidden=8, **SMALL | {"steps": 1500})
    folder = RunFolder.create(run := Run(whole.config), tmp_path / "run")
    run.feedback.chooser = leftwards
    run.advance(steps=450)
    folder.save(active=False)
    folder.close()
    assert weights(upright.resume(folder.path, prefer=leftwards, progress=False)) == weights(whole)


def test_a_replay_memory_is_given_the_latest_reward():
    run = upright.train("cartpole", "dqn", prefer=leftwards, **SMALL)
    memory, worlds = run.learner.memory, run.worlds
    going_on = ~memory.terminated[0]
    expected = run.feedback.frozen(worlds.raw(memory.next_obs[0]), memory.actions[0]) * worlds.reward_scale
    assert memory.rewards[0][going_on] == pytest.approx(expected[going_on], abs=1e-4)


def choose_by_hand(run, undo_at=None):
    """Answer as a person in the window would, and at one point take back a wrong answer."""
    feedback = run.feedback
    feedback.asks_a_person = True
    while run.outcome is None:
        run.advance()
        if (pair := feedback.pair) is None:
            continue
        assert run.is_waiting
        if len(feedback.choices.made) == undo_at:
            feedback.answer(1 - leftwards(*pair))
            run.advance()
            feedback.undo()
            assert feedback.pair is pair
        feedback.answer(leftwards(*pair))
    return run


def test_a_person_teaches_what_a_script_with_the_same_answers_does():
    script = upright.train("cartpole", "ppo", prefer=leftwards, **SMALL)
    assert weights(choose_by_hand(Run(script.config), undo_at=1)) == weights(script)


def test_undoing_a_choice_that_was_fitted_is_stored_and_repeats(tmp_path):
    folder = RunFolder.create(Run(resolve("cartpole", "ppo", SETTINGS)), tmp_path / "run")
    run = choose_by_hand(folder.run, undo_at=2)
    folder.close()
    stored = Choices.read(folder.path, run.task)
    assert [(one.round, one.undone_in) for one in stored.made[2:4]] == [(1, 2), (2, None)]
    assert len(stored.standing) == 9 and all(one.answer == leftwards(*one.pair) for one in stored.standing)
    assert weights(upright.train("cartpole", "ppo", prefer=folder.path, **SMALL)) == weights(run)


def test_the_microscopes_numbers_follow_its_rule():
    view = upright.train("cartpole", "ppo", prefer=leftwards, **SMALL).feedback.explanation
    view.check()
    terms = {part.tex: part.value for line in view.rule for part in line.parts if not isinstance(part, str)}
    p, y = 1 / (1 + np.exp(terms["R_{right}"] - terms["R_{left}"]).astype(float)), terms["y"]
    assert terms["p"] == pytest.approx(p, abs=1e-5) and terms[r"\delta"] == pytest.approx(y - p, abs=1e-5)
    assert terms["L"] == pytest.approx(-y * np.log(p) - (1 - y) * np.log(1 - p), abs=1e-4)
    assert all(line.source().marked for line in view.rule)


def test_a_share_of_a_scripts_choices_can_be_wrong():
    options = SMALL | {"comparisons": 100, "round_choices": 100, "wrong_choices": 0.25}
    made = upright.train("cartpole", "ppo", prefer=leftwards, **options).feedback.choices.made
    assert 13 <= sum(one.answer != leftwards(*one.pair) for one in made) <= 37


def test_the_scripted_choosers_like_what_they_are_named_for():
    def at(x, y):
        """A clip that flies from the start to there."""
        return Clip(np.array([[0, 1.4, 0, 0, 0, 0, 0, 0], [x, y, 0, 0, 0, 0, 0, 0]]), np.zeros(2, int), 2)

    answers = [scripted_chooser(name, TASKS["lander"])(at(-0.6, 1), at(0.1, 0.2)) for name in ("top-left", "landing")]
    assert answers == [0, 1] and scripted_chooser("top-right", TASKS["lander"])(at(0, 1), at(0, 1)) is None


@pytest.mark.parametrize(
    ("task", "options", "message"),
    [
        ("cartpole", {"comparisons": 10}, "Nobody is there"),
        ("cartpole", {"prefer": lambda a, b: True}, "must return 0"),
        ("cartpole", {"prefer": lambda a, b: "left"}, "not 'left'"),
        ("cartpole", {"prefer": 3}, "prefer is a function"),
        ("cartpole", {"prefer": leftwards, "comparisons": 0}, "comparisons = 0"),
        ("cartpole", {"chooser": "backflip"}, "is for hopper"),
        ("lander", {"chooser": "landing", "prefer": leftwards}, "not both"),
        ("maze", {"prefer": leftwards}, "can be counted"),
        ("lander", {"prefer": FIXTURE}, "they are of cartpole"),
        ("cartpole", {"prefer": FIXTURE, "clip_seconds": 1}, "another length. Leave clip_seconds at"),
        ("cartpole", {"prefer": FIXTURE / "config.toml"}, "not a run's choices"),
    ],
)
def test_a_mistake_is_named(task, options, message):
    with pytest.raises(UserError, match=message):
        upright.train(task, "ppo", progress=False, **options)


@pytest.mark.parametrize(
    ("line", "edit", "message"),
    [
        (0, {"format": 2}, "newer Upright"),
        (1, {"answer": "up"}, "an answer is 'up'"),
        (1, {"round": -1}, "'round' is -1"),
        (1, {"left": {"steps": 1, "observations": "AAAA", "actions": ""}}, "Cannot read the choices"),
        (2, {"undo": 5}, "'undo' is 5"),
    ],
)
def test_a_damaged_file_is_refused(line, edit, message, tmp_path):
    records = [json.loads(text) for text in (FIXTURE / CHOICES).read_text().splitlines()]
    records[line] |= edit
    (tmp_path / CHOICES).write_text("\n".join(map(json.dumps, records)))
    with pytest.raises(UserError, match=message):
        Choices.read(tmp_path, TASKS["cartpole"])


def test_another_agent_fits_the_reward_as_the_run_that_made_the_choices_did(tmp_path):
    fitting = {"fit_rate": 0.02, "fit_decay": 1.5, "fit_steps": 4}
    run = upright.train("cartpole", "ppo", prefer=leftwards, out=tmp_path / "run", **fitting, **SMALL)
    other = upright.train("cartpole", "a2c", prefer=run.folder, steps=200, progress=False)
    assert other.feedback.settings.model_dump(include=set(fitting)) == fitting


def test_a_stored_run_of_format_1_resumes_and_teaches_another_agent(tmp_path):
    shutil.copytree(FIXTURE, tmp_path / "run")
    file = tmp_path / "run" / CHOICES
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))  # as an editor might save it
    stored = Choices.read(file, TASKS["cartpole"])
    assert (len(stored.made), len(stored.standing)) == (7, 6)
    assert all(one.answer == leftwards(*one.pair) for one in stored.standing)
    other = upright.train("cartpole", "a2c", prefer=file, comparisons=4, steps=2000, progress=False)
    assert len(other.feedback.choices.standing) == 4 and other.feedback.frozen is not None
    resumed = upright.resume(tmp_path / "run", prefer=leftwards, progress=False)
    assert resumed.outcome == "budget" and len(resumed.feedback.choices.standing) == 9
