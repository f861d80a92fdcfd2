"""Runs with a planted fault get the finding for that fault, and sound runs get no alarm."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import finished, new_run, same_weights

from upright.agents.diagnosis.diagnose import diagnose, without_findings
from upright.agents.diagnosis.finding import GREEDY, RETURN, TITLES
from upright.agents.diagnosis.standing import clear_change
from upright.agents.studies.fix_trial import with_fix
from upright.agents.support.tensor_tree import pack, unpack
from upright.agents.training.config import resolve
from upright.agents.training.run import Run

FAULTY = Path(__file__).with_name("faulty_environments.py")
ROAD, LEDGE, LAMP = (f"{FAULTY}:{name}" for name in ("Road", "Ledge", "Lamp"))
NEAR_THE_PAD = {"weight_distance": 5, "weight_speed": 0, "weight_tilt": 0, "weight_legs": 0, "weight_ending": 0}
RUIN = [{"step": 24_000, "name": "learning_rate", "value": 5.0}]


def kinds(findings):
    return [finding.kind for finding in findings]


def check_form(run, finding):
    """One or two sentences, on a curve that the run has, with settings that it accepts."""
    assert finding.kind in TITLES
    assert 1 <= len(re.findall(r"\.(?: [A-Z]|$)", finding.message)) <= 2
    assert "NaN" not in finding.message
    assert finding.curve in (RETURN, GREEDY, *run.history.diagnostics)
    assert 0 <= finding.steps[0] < finding.steps[1] <= run.steps
    assert not finding.settings or with_fix(run.config, finding.settings).to_dict() != run.config.to_dict()


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("NeverPays", "constant-reward", "Every reward was 0"),
        ("Blind", "constant-observation", "never changed"),
        ("IgnoresTheAction", "action-without-effect", "the action"),
        ("StuckLever", "action-without-range", "bounds of 'action[0]' are equal"),
        ("LooseSecondLever", "action-without-effect", "'action[1]'"),
    ],
)
def test_a_fault_in_the_environment(name, kind, words):
    run = finished(f"{FAULTY}:{name}", "ppo", steps=1000)
    first = run.findings[0]
    assert (first.kind, first.settings) == (kind, {})
    assert words in first.message
    check_form(run, first)


@pytest.mark.parametrize(
    ("task", "algorithm", "fault", "steps", "kind"),
    [
        ("cartpole", "ppo", {"learning_rate": 0.5}, 30_000, "rate-too-high"),
        ("cartpole", "dqn", {"learning_rate": 0.5}, 10_000, "rate-too-high"),
        ("two-poles", "ppo", {"learning_rate": 1e-5}, 30_000, "rate-too-low"),
        ("cliff", "q-learning", {"learning_rate": 0.005}, 5000, "rate-too-low"),
        ("two-poles", "a2c", {"gamma": 0.5}, 40_000, "discount-too-short"),
        ("lake", "value-iteration", {"gamma": 0.5}, 10_000, "discount-too-short"),
        ("two-poles", "ppo", {"reward_scale": 1000}, 30_000, "reward-scale"),
        ("two-poles", "ppo", {"reward_scale": 1e-4}, 30_000, "reward-scale"),
        ("cartpole", "q-learning", {"epsilon_start": 0, "epsilon_end": 0}, 20_000, "too-little-exploration"),
        ("lander", "dqn", {"learning_rate": 0.2, "target_network": False}, 12_000, "values-exploded"),
        ("cartpole", "dqn", {"gamma": 1, "target_network": False}, 30_000, "values-exploded"),
        ("lander-fixed", "ppo", NEAR_THE_PAD, 100_000, "reward-gamed"),
    ],
)
def test_a_bad_setting_is_named_and_put_back(task, algorithm, fault, steps, kind):
    run = finished(task, algorithm, steps=steps, **fault)
    first, sound = run.findings[0], resolve(task, algorithm)
    usual = sound.settings.model_dump() | sound.task.params.model_dump()
    assert (first.kind, first.settings) == (kind, {name: usual[name] for name in fault})
    for finding in run.findings:
        check_form(run, finding)


def test_the_readings_alone_show_a_rate_that_is_too_high():
    """Here the preset is no guide, as in a user's own environment."""
    evidence = finished("cartpole", "dqn", steps=10_000, learning_rate=0.5).evidence()
    (finding, *_) = diagnose(replace(evidence, tuned=dict(evidence.settings)))
    assert (finding.kind, finding.curve) == ("rate-too-high", "dead units")
    assert 0.005 <= finding.settings["learning_rate"] <= 0.05


def test_the_readings_alone_show_a_rate_that_is_too_low():
    evidence = finished("pendulum", "ppo", steps=60_000, learning_rate=5e-5).evidence()
    (finding, *_) = diagnose(replace(evidence, tuned=dict(evidence.settings)))
    assert (finding.kind, finding.curve) == ("rate-too-low", "kl")
    assert 5e-4 <= finding.settings["learning_rate"] <= 5e-3


def test_a_collapsed_policy_points_to_its_entropy():
    run = finished("cartpole", "reinforce", steps=40_000, learning_rate=2)
    finding = next(one for one in run.findings if one.kind == "policy-collapsed")
    entropy = run.history.diagnostics[finding.curve].rows
    assert np.median(entropy["value"][entropy["step"] >= finding.steps[0]]) < 0.03 * np.log(2)


def test_forgetting_is_found_although_the_task_stays_solved():
    runs = (finished("cartpole", "ppo", steps=120_000, changes=RUIN, seed=seed) for seed in range(12))
    # The ruin leaves some policies partly working, and which ones depends on the processor's rounding.
    run = next(run for run in runs if run.solved and run.history.evaluations.rows["score"][-4:].max() < 50)
    first = run.findings[0]
    assert run.solved
    assert (first.kind, first.settings) == ("forgetting", {"learning_rate": 0.012})
    assert first.steps[0] <= RUIN[0]["step"]
    assert not with_fix(run.config, first.settings).changes


def test_a_goal_that_is_never_reached_asks_for_more_exploration():
    run = finished("MountainCar-v0", "q-learning", steps=4000, worlds=2)
    first = run.findings[0]
    assert first.kind == "reward-never-found"
    assert "-200" in first.message
    check_form(run, first)


def test_a_distant_goal_asks_for_random_actions_to_be_held():
    (first, *_) = finished("MountainCar-v0", "ppo", steps=8000, hold_steps=0).findings
    assert (first.kind, list(first.settings)) == ("reward-never-found", ["hold_steps"])


@pytest.mark.parametrize(("fallen", "expected"), [(0, ["too-early"]), (1, []), (3, ["forgetting"])])
def test_a_run_that_falls_at_its_end_is_not_told_that_all_is_well(fallen, expected):
    """A lander scores 150 for most of 30 evaluations, and then far less than chance for the last few."""
    evidence = finished("lander", "dqn", steps=100).evidence()
    evaluations, episodes = np.zeros(30, evidence.evaluations.dtype), np.ones(300, evidence.episodes.dtype)
    evaluations["step"], episodes["step"] = np.arange(30) * 10_000, np.arange(300) * 1000 - 9500
    evaluations["score"] = [-200] + [150] * (29 - fallen) + [-900] * fallen
    episodes["return"] = episodes["shaped_return"] = np.repeat(evaluations["score"], 10) + np.arange(300) % 7
    made_up = replace(evidence, steps=290_000, evaluations=evaluations, episodes=episodes[10:], readings={})
    assert kinds(diagnose(made_up)) == expected


def test_a_run_that_overflows_is_told_so():
    run = finished("cartpole", "dqn", steps=10_000, learning_rate=10, optimiser="sgd")
    assert (run.outcome, kinds(run.findings)) == ("diverged", ["values-exploded"])
    assert run.findings[0].settings["learning_rate"] < 10


def test_a_run_that_is_cut_short_needs_only_more_steps():
    run = finished("lander-fixed", "ppo", steps=30_000)
    (finding,) = run.findings
    assert not finding.is_alarm
    assert finding.settings["steps"] >= 3 * 30_000
    check_form(run, finding)


@pytest.mark.parametrize(
    ("task", "algorithm", "steps"),
    [
        ("cartpole", "ppo", 40_000),  # every reward is 1, and that is no fault
        ("bandit", "q-learning", 1000),  # nor is a bandit's one state
        ("maze", "dyna-q", 4000),
        ("lake", "policy-iteration", 10_000),
        ("pendulum", "sac", 12_000),
        ("two-poles", "cem", 40_000),
        (LAMP, "ppo", 6000),
    ],
)
def test_a_sound_run_gets_no_alarm_at_any_moment(task, algorithm, steps):
    run = new_run(task, algorithm, steps=steps)
    while True:
        assert not [finding for finding in run.findings if finding.is_alarm]
        if run.outcome:
            break
        run.advance(steps=steps / 12)


def test_a_fault_is_found_while_the_run_is_going_and_a_change_clears_it():
    run = new_run("cartpole", "dqn", steps=100_000, learning_rate=0.5)
    run.advance(steps=16_000)
    assert kinds(run.findings)[0] == "rate-too-high"
    run.change("learning_rate", 0.005)
    assert not run.findings


def test_the_survey_and_the_diagnosis_change_nothing_that_is_learnt():
    config = resolve(LAMP, "ppo", {"steps": 1500})
    watched, plain = Run(config), Run(config, diagnostics=False)
    while not watched.outcome:
        watched.advance(steps=300)
        diagnose(watched.evidence())
    plain.advance()
    assert watched.history.survey and not plain.history.survey
    assert same_weights(watched.last(), plain.last())


def test_a_clear_change_is_welchs_t_beyond_three():
    from scipy.stats import ttest_ind

    rng = np.random.default_rng(0)
    for shift in np.linspace(-2, 2, 41):
        before, after = rng.normal(0, 1, 12), rng.normal(shift, 2, 30)
        t = ttest_ind(after, before, equal_var=False).statistic
        assert np.sign(clear_change(before, after)) == (np.sign(t) if abs(t) > 3 else 0)


# Environments as users write them have no preset of their own, and often no solved line.


@pytest.mark.parametrize(
    ("task", "values", "words"),
    [
        (ROAD, {"onward_pay": 0.3}, "paid without finishing"),  # pacing to and fro earns 6, and arriving 2.8
        (ROAD, {"onward_pay": 0.3, "marks": True}, "paid without finishing"),
        (LEDGE, {}, "episodes end sooner"),  # falling costs 3, and arriving 8
    ],
)
def test_a_gamed_reward_shows_in_the_success_rate(task, values, words):
    run = finished(task, "ppo", steps=20_000, **values)
    (finding,) = run.findings
    assert (finding.kind, finding.curve) == ("reward-gamed", "success rate")
    assert words in finding.message
    check_form(run, finding)


@pytest.mark.parametrize(("task", "values"), [(ROAD, {}), (ROAD, {"marks": True}), (LEDGE, {"fall": 50})])
def test_the_same_environments_get_no_alarm_when_their_rewards_are_sound(task, values):
    run = new_run(task, "ppo", steps=15_000, **values)
    while not run.outcome:
        run.advance(steps=2500)
        assert not [finding for finding in run.findings if finding.is_alarm]


def test_the_success_rate_is_the_share_of_the_last_50_episodes_and_survives_a_checkpoint(tmp_path):
    """On the plain road, an episode's return is 1 just when it succeeds."""
    run, resumed = (new_run(ROAD, "dqn", steps=6000) for _ in range(2))
    run.advance(steps=4000)
    resumed.history.restore(run.history.state())
    (file := tmp_path / "state").write_bytes(pack(run.state(), "test", 1))
    resumed.restore(unpack(file, "test", 1))
    for one in (run, resumed):
        one.advance()
        rows = one.history.diagnostics["success rate"].rows
        expected = [one.episodes["return"][:count][-50:].mean() for count in rows["episode"]]
        assert len(rows) >= 3
        assert rows["value"] == pytest.approx(expected)


def test_an_environment_with_no_sign_of_success_has_no_success_rate():
    assert "success rate" not in finished(LAMP, "ppo", steps=3000).history.diagnostics


@pytest.mark.parametrize(
    ("values", "kind"),
    [({"line": 0.9}, "reward-never-found"), ({"marks": True}, "reward-never-found"), ({}, "constant-reward")],
)
def test_a_goal_that_is_out_of_reach_asks_for_exploration(values, kind):
    run = finished(ROAD, "ppo", steps=4000, length=38, hold_steps=0, **values)
    first = run.findings[0]
    assert first.kind == kind
    assert first.settings["hold_steps"] > 0
    check_form(run, first)


def test_one_reward_for_every_step_is_a_fault_if_random_play_earns_the_most():
    run = finished(ROAD, "ppo", steps=3000, length=10, pay=0, each_step=1)
    assert kinds(run.findings) == ["constant-reward"]
    check_form(run, run.findings[0])


@pytest.mark.parametrize("pay", [1e7, 1e-7])
def test_rewards_of_any_size_get_a_scale_that_suits_them(pay):
    run = finished(ROAD, "dqn", steps=6000, pay=pay)
    first = run.findings[0]
    assert first.kind == "reward-scale"
    assert 1 <= first.settings["reward_scale"] * pay <= 10
    check_form(run, first)


def test_a_crawling_rate_is_found_without_a_solved_line():
    first = finished(LAMP, "ppo", steps=12_000, learning_rate=1e-5).findings[0]
    assert (first.kind, first.curve) == ("rate-too-low", "kl")


def test_without_a_solved_line_no_finding_is_not_called_success():
    evidence = finished(LAMP, "ppo", steps=6000).evidence()
    words = without_findings(evidence)
    assert f"random play about {np.mean(evidence.survey.returns):.3g}" in words
    assert "reward_threshold" in words


def test_without_a_solved_line_an_odd_setting_is_worth_a_try_but_no_alarm():
    run = finished(LAMP, "ppo", steps=6000, gamma=0.1)
    (finding,) = run.findings
    assert (finding.kind, finding.settings, finding.is_alarm) == ("worth-a-try", {"gamma": 0.99}, False)
    check_form(run, finding)


@pytest.mark.parametrize("pay", [1e7, 1e-7])
def test_a_reward_scale_that_suits_the_rewards_is_never_put_back_to_the_presets(pay):
    """The solved line is out of reach, so the run looks stuck."""
    run = finished(ROAD, "ppo", steps=12_000, pay=pay, line=50 * pay, reward_scale=0.1 / pay)
    assert not [finding for finding in run.findings if "reward_scale" in finding.settings]


def test_a_planners_work_is_counted_in_backups():
    assert "backups" in finished("lake", "value-iteration", steps=10_000, gamma=0.5).findings[0].message
