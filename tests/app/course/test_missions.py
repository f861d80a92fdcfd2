"""Every mission, played by script; and missions that teachers write."""

import csv
import json
import math
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from helpers import FORMAT_1, ROOT, new_run, played, shipped

from upright.agents.files.policy_file import load_policy
from upright.agents.files.replay import Replay
from upright.agents.support.disk import ASSETS, home
from upright.agents.training.evaluation import with_score
from upright.agents.training.teach import teach
from upright.app.course import progress
from upright.app.course.glossary import terms, with_terms
from upright.app.course.mission_file import built_in_missions, keep_mission, key_of, own_missions, read_mission
from upright.app.course.questions import stored_study, study_question, sums_of
from upright.app.course.rivals import ladder
from upright.app.course.trial import measured, train_seeds
from upright.app.model.course.attempt import Attempt, up_next
from upright.app.model.course.paced_runs import PacedRuns
from upright.app.palette import DARK
from upright.sim.catalogue import TASKS
from upright.sim.core.errors import UserError

MISSIONS = built_in_missions()
EXAMPLE = (ROOT / "docs" / "examples" / "living_cost.toml").read_text(encoding="utf-8")


def of_kind(*kinds):
    return pytest.mark.parametrize("key", [key for key, one in MISSIONS.items() if one.kind in kinds])


@cache
def expert(task_name):
    return load_policy(ladder(task_name)[-1].path).greedy


def pilots(task):
    """A scripted one that plays well, and one that presses nothing."""
    if task.model is None:
        return expert(task.name), lambda _: task.action_space.idle
    best = task.model.with_ties_broken(task.model.best_q(task.gamma)).argmax(1)
    return lambda obs: best[int(obs[0])], lambda _: task.action_space.idle


def numbers_in(words):
    return [float(text) for text in re.findall(r"-?\d+(?:\.\d+)?", words.replace("−", "-"))]


def test_every_mission_passes_the_checks_that_a_teachers_does():
    assert [read_mission(path) for path in sorted((ASSETS / "missions").iterdir())] == list(MISSIONS.values())
    assert len(MISSIONS) >= 20 and all(len(one.star) == 3 and one.hints for one in MISSIONS.values())


@cache
def _results(key, settings):
    mission = MISSIONS[key]
    return measured(train_seeds(mission.config(dict(settings)), mission.seeds))


def results_of(key, values, seed=0):
    return _results(key, tuple(sorted((values | {"seed": seed}).items())))


@of_kind("train")
@pytest.mark.parametrize("first_seed", [0, 1000, 2000])
def test_a_solution_earns_three_stars_and_leaving_the_controls_none(key, first_seed):
    mission = MISSIONS[key]
    for values, stars in ((mission.solution, 3), ({}, 0)):
        results = results_of(key, values, first_seed)
        assert mission.stars(results) == stars, {name: results[name] for name in mission.measures}


# The measure by which each prediction is tested, and what its answer says of the runs in its evidence.
CLAIMS = {
    "near-exit": ("score", lambda at_80, at_47, at_45: (at_80, at_47, at_45) == (10, 10, 1)),
    "gamed": ("final", lambda true_return: true_return < -60),
    "explore": ("overall", lambda never, a_tenth, half: a_tenth > max(never, half)),
    "safe-path": ("final", lambda q_learning, sarsa: q_learning < sarsa),
    "planning": ("spent", lambda none, plenty: plenty < none / 3),
    "tiles": ("score", lambda tiny: tiny < 50),
    "learning-rate": ("score", lambda good, high, low: good > 300 and max(high, low) < 50),
    "memory": ("overall", lambda few, thousands, everything: thousands > max(few, everything)),
    "baseline": ("final", lambda none, average: average > none),
    "clip": ("final", lambda unclipped, clipped: unclipped < clipped),
    "curiosity": ("overall", lambda none, little, much: none == 0 and little > 2 * much),
    "timid": ("score", lambda hardly_any: hardly_any < -700),
    "entropy": ("score", lambda fixed, tuned: fixed < -700 and tuned > -300),
    "runaway": ("score", lambda exploring, discounted: exploring < -700 < discounted),
    "collapse": ("score", lambda with_a_bonus, slower: with_a_bonus < 250 < slower),
    "short-sight": ("score", lambda slower, further: slower < 150 < further),
    "experience": ("score", lambda one_update, many: one_update < -350 and many > -250),
    "horizon": ("score", lambda short, one_swing, long: one_swing > max(short, long) + 200),
    "wrong-model": ("score", lambda too_strong, too_weak: too_strong < too_weak - 200),
    "dagger": ("score", lambda cloning, dagger: dagger > cloning + 200),
    "offline": ("score", lambda plain: plain < 20),
    "group": ("final", lambda small, huge: small > 3 * huge),
    "choices": ("score", lambda two, many: two < -350 and many > -300),
    "budget": ("solved", lambda seeds: seeds == 3),
}


@of_kind("train")
def test_the_evidence_bears_out_the_predictions_answer(key):
    measure, holds = CLAIMS[key]
    figures = [results_of(key, values)[measure] for values in MISSIONS[key].predict.evidence.values()]
    assert holds(*figures), figures


FAULTS = {"runaway": "values-exploded", "collapse": "rate-too-high", "short-sight": "discount-too-short"}


@pytest.mark.parametrize("key", [key for key, one in MISSIONS.items() if one.diagnose])
def test_the_diagnosis_agrees_with_the_answer_and_its_fix_is_among_the_controls(key):
    mission = MISSIONS[key]
    for run in train_seeds(mission.config(), mission.seeds):
        (finding,) = (one for one in run.findings if one.kind == FAULTS[key])
        assert finding.settings.keys() & mission.solution.keys()


def test_a_run_that_was_once_good_and_then_broke_is_judged_as_it_ended():
    def wreck_it_once_solved(run):
        run.advance(steps=500)
        if run.solved and run.learner.settings.learning_rate < 1:
            run.change("learning_rate", 10)

    mission = MISSIONS["learning-rate"]
    [run] = train_seeds(mission.config(mission.solution | {"final_rate": 1}), 1, wreck_it_once_solved)
    results = measured([run])
    assert run.best.score > 400 and results["score"] < 50
    assert (results["solved"], results["steps"], mission.stars(results)) == (0, math.inf, 0)


def test_each_plotted_line_ends_on_the_score_that_is_judged():
    paced_runs = PacedRuns(MISSIONS["tiles"].config({"input_gain": 0.3}), 3, slowed=False)
    results = measured(paced_runs.work(lambda _: None))
    ends = [line.y[-1] for line in paced_runs.lines(DARK, "greedy")]
    assert (np.mean(ends), min(ends)) == pytest.approx((results["score"], results["worst"]))
    assert sum(end >= 475 for end in ends) == results["solved"]


def test_a_q_value_rises_part_of_the_way_just_when_its_mission_says():
    mission = MISSIONS["q-update"]
    assert "the reward plus γ times the next cell's best Q-value" in mission.predict.question
    learner, rises = new_run(mission.world(), "q-learning", preset="textbook").learner, 0
    for _ in range(300):
        learner.tick()
        u = learner.update_record
        old, new = u.q[0, u.actions[0]], learner.q(u.obs)[0, u.actions[0]]
        target = u.step.rewards[0] + 0.9 * u.next_q.max() * (not u.step.terminated[0])
        if target > old + 1e-3:
            rises += 1
            assert new == pytest.approx((old + target) / 2, abs=1e-5)
    assert rises > 30


def test_tiles_solve_the_lander_as_their_mission_says():
    assert "Tiles still work on the lander's eight numbers" in MISSIONS["tiles"].why
    policy = shipped("lander-q-learning")
    assert policy.task.observation_space.size == 8 and policy.score >= policy.task.solved_score


@pytest.mark.slow
def test_every_return_that_is_asked_for_needs_discounting():
    for seed in range(300):
        for one in sums_of(MISSIONS["return"], seed):
            *rewards, _ = numbers_in(one.question)
            assert not one.accepts(0) and not one.accepts(sum(rewards)), (seed, one.question)


def test_a_grid_that_pays_nothing_still_gives_its_sums():
    mission = MISSIONS["return"].model_copy(update={"settings": {"layout": "S # G"}})
    assert [one.answer for one in sums_of(mission, 0)] == [0, 0, 0]


@pytest.mark.parametrize(
    ("stars", "key"),
    [
        ({}, "land"),
        ({"land": 0}, "land"),
        ({"land": 1}, "balance"),
        ({"land": 0, "return": 3, "near-exit": 1}, "gamed"),
        ({"gamed": 1, "near-exit": 3}, "explore"),
        ({"land": 2, list(MISSIONS)[-1]: 3}, "balance"),
        (dict.fromkeys(MISSIONS, 3) | {"tiles": 2}, "tiles"),
        (dict.fromkeys(MISSIONS, 3), "land"),
    ],
)
def test_the_next_mission_follows_on_from_the_last_that_earned_a_star(stars, key):
    done = progress.Progress(missions={name: progress.Record(stars=count) for name, count in stars.items()})
    assert up_next(list(MISSIONS.values()), done) is MISSIONS[key]


@of_kind("play")
def test_good_flying_earns_three_stars_and_none_earns_none(key):
    mission = MISSIONS[key]
    for pilot, stars in zip(pilots(task := mission.world()), (3, 0), strict=True):
        for seed in range(5) if mission.start < 0 else [mission.start]:
            one = played(task, seed, pilot)
            results = {"score": one.score, "success": bool(one.ending()[0]), "steps": len(one.actions)}
            assert mission.stars(results) == stars, results


@of_kind("race")
@pytest.mark.parametrize("first_seed", [0, 10, 20])
def test_a_race(key, first_seed):
    mission = MISSIONS[key]
    rival = load_policy(ladder(mission.task)[mission.rival - 1].path).greedy
    good, idle, theirs = (
        np.array([played(mission.world(), first_seed + n, pilot).score for n in range(5)])
        for pilot in (*pilots(mission.world()), rival)
    )
    assert [mission.stars({"wins": (one > theirs).sum(), "score": one.mean()}) for one in (good, idle)] == [3, 0]


def test_the_first_rival_stays_up_but_rarely_lands_as_its_mission_says_and_beats_doing_nothing():
    rival, task = load_policy(ladder("lander")[0].path), TASKS["lander"].judged
    flights = [played(task, seed, rival.greedy) for seed in range(20)]
    assert round(rival.steps, -4) == 30_000 and sum(one.ending()[1].startswith(("Out", "Flew")) for one in flights) > 12
    assert rival.score > np.mean([played(task, seed, lambda _: 0).score for seed in range(100)])


@of_kind("teach")
@pytest.mark.parametrize("first_seed", [0, 100, 200])
def test_teaching(key, first_seed):
    mission = MISSIONS[key]
    for pilot, stars in zip(pilots(mission.world()), (3, 0), strict=True):
        shown = [Replay.of(played(mission.world(), first_seed + n, pilot)) for n in range(40)]
        assert mission.stars({"score": (score := teach(shown).after), "episodes": 40}) == stars, score


@of_kind("sums")
@pytest.mark.parametrize("seed", range(12))
def test_a_sum_can_be_worked_out_from_its_words_alone(key, seed):
    mission, rights = MISSIONS[key], []
    for one in sums_of(mission, seed):
        given = numbers_in(one.question)
        if mission.sums == "return":
            answer = np.polyval(given[-2::-1], given[-1])
        else:
            old, reward, *following, alpha, gamma = given
            answer = (1 - alpha) * old + alpha * (reward + gamma * max(following, default=0))
            assert not one.accepts(old) and old == pytest.approx(
                one.policy.action_values(one.state)[one.action], abs=0.006
            )
        rights.append(one.accepts(answer))
    assert mission.stars({"right": sum(rights)}) == 3 and mission.stars({"right": 0}) == 0


@pytest.mark.parametrize(
    ("key", "answers"), [("xu", ["cem", "reinforce", "cem"]), ("landers", ["ppo", "q-actor-critic", "ppo"])]
)
def test_a_papers_findings_are_as_its_mission_tells_them(key, answers):
    mission = MISSIONS[key]
    found = [study_question(stored_study(mission.study), ask) for ask in mission.ask]
    assert [arms[right].arm.algorithm for arms, _, right in found] == answers
    assert (mission.stars({"right": 3}), mission.stars({"right": 0})) == (3, 0)


@pytest.mark.parametrize(
    ("lesson", "favourite"),
    [
        ("baseline", "reinforce: average baseline"),
        ("cliff", "sarsa"),
        ("clipping", "ppo: clipped"),
        ("curiosity", "dqn: curiosity 0.02"),
        ("dagger", "dagger: the learner drives"),
        ("offline", "dqn: plain"),
        ("exploration", "q-learning: optimistic start"),
        ("overestimation", "dqn"),
        ("planning", "dyna-q: planning_steps=50"),
        ("reward-gaming", "ppo: true reward"),
        ("target-network", "dqn: with a target network"),
        ("vary", "ppo: vary 0.5"),
    ],
)
def test_a_lesson_ships_with_the_result_that_it_describes(lesson, favourite):
    results = stored_study(f"lesson-{lesson}")
    assert results.plan.predict and results.finished == results.total and results.favourites()[0].arm.label == favourite


def test_in_the_lesson_dueling_gains_about_what_twice_the_rate_does():
    plain, dueling, faster = (arm.estimate("final", "iqm") for arm in stored_study("lesson-dueling").arms)
    assert plain.high < dueling.low and dueling.low < faster.high and faster.low < dueling.high


def test_in_the_lesson_only_curiosity_finds_the_reward():
    plain, curious, _ = (np.mean(arm.points("overall") > 0) for arm in stored_study("lesson-curiosity").arms)
    assert plain <= 0.1 and curious >= 0.9


@pytest.mark.parametrize("task", TASKS)
def test_a_ladder_rises_from_a_real_snapshot(task):
    scores, first = [one.score for one in ladder(task)], load_policy(ladder(task)[0].path)
    assert len(scores) >= 2 and scores == sorted(set(scores)) and first.steps > 0
    again = with_score(replace(first, score=None), 30, 5000).score
    assert abs(again - scores[0]) < (scores[-1] - scores[0]) / 5


def written(tmp_path, text):
    (tmp_path / "m.toml").write_text(text, encoding="utf-8", newline="")
    return tmp_path / "m.toml"


def test_the_documented_mission_works_however_it_is_saved(tmp_path):
    mission = read_mission(written(tmp_path, EXAMPLE))
    assert [mission.stars(measured(train_seeds(mission.config(one), 1))) for one in (mission.solution, {})] == [2, 0]
    assert (
        read_mission(written(tmp_path, "\ufeff" + EXAMPLE.replace("\n", "\r\n").replace("title", "Title"))) == mission
    )
    keep_mission(tmp_path / "m.toml")
    edited = keep_mission(written(tmp_path, EXAMPLE.replace("Hurry", "Rush")))
    assert list(own_missions().values()) == [edited] != [mission] and key_of(edited) == key_of(mission)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('kind = "train"', "kind = train", "TOML"),
        ('kind = "train"', 'kind = "fly"', "should be 'play'"),
        ("controls =", "contrls =", "Did you mean 'controls'"),
        ('"living_cost"]', '"living_cots"]', "Did you mean 'living_cost'"),
        ('task = "maze"', 'task = "mase"', "Did you mean 'maze'"),
        ('task = "maze"', 'task = "evil.py:Thing"', "importing it would run"),
        ('"value-iteration"', '"sac"', "needs continuous actions"),
        ("discount = 1", "discount = 7", "discount = 7"),
        ("answer = 2", "answer = 9", "from 1 to 2"),
        ("answer = 2", "answer = 0", "from 1 to 2"),
        ("Hurry", "\\beta", "backslash"),
        ('"living_cost <= 0.8"', '"solved >= 5"', "at most 1"),
        ('"living_cost <= 0.8"', '"final > 0"', "no measure 'final'"),
        ("answer = 2", 'why = "misplaced"', "fallen under"),
        ('"living_cost <= 0.8"', '"cost <= 2"', "no measure 'cost'"),
        ('"living_cost <= 0.8"', '"__import__(1)"', "a measure, a comparison and a number"),
        ("living_cost = 0.7", "gamma = 0.5", "Unknown control"),
        ('show = "values"', "rival = 2", "no use for 'rival'"),
        ("{ living_cost = 1 }", "{ living_cots = 1 }", "Did you mean 'living_cost'"),
    ],
)
def test_a_mistake_is_given_with_its_line(tmp_path, old, new, words):
    line = EXAMPLE[: EXAMPLE.index(old)].count("\n") + 1
    with pytest.raises(UserError, match=words) as refusal:
        read_mission(written(tmp_path, EXAMPLE.replace(old, new)))
    assert re.search(rf"line {line}\b", str(refusal.value))


def test_progress_keeps_the_best_and_a_class_becomes_a_table(tmp_path, cli):
    for choice, score in ((2, 160), (0, -100)):
        (attempt := Attempt(MISSIONS["land"])).predict(choice)
        attempt.judge({"score": score, "success": score > 0})
    assert (attempt.stars, attempt.best) == (0, 2)
    progress.export_results("=Zoë", tmp_path / "class" / "a" / "z.json")
    (tmp_path / "class" / "old.json.txt").write_bytes((FORMAT_1 / "mission-results.json").read_bytes())
    (tmp_path / "class" / "bo").mkdir()
    (tmp_path / "class" / "bo" / "stars.png").touch()
    (tmp_path / "class" / "replay.json").write_text("{}")
    assert cli("gradebook", tmp_path / "class", "--out", tmp_path / "g.csv")[0] == 0
    new, old, stray, absent = csv.DictReader((tmp_path / "g.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [new[key] for key in ("student", "stars", "Land once", "right predictions", "Swing it up")] == [
        "'=Zoë",
        "2",
        "2",
        "1",
        "",
    ]
    assert (old["stars"], old["A quiz"]) == ("4", "1") and "not a file of mission results" in stray["problem"]
    assert absent["file"] == "bo" and "stars.png" in absent["problem"]


@pytest.mark.parametrize(("score", "shown"), [(149.96, "149.96"), (150.04, "150"), (-3.14, "-3.1")])
def test_a_figure_is_never_rounded_across_a_stars_line(score, shown):
    (attempt := Attempt(MISSIONS["land"])).judge({"score": score, "success": True})
    assert dict(attempt.figures)["Score"] == shown


def test_progress_that_cannot_be_read_is_set_aside():
    home().mkdir()
    home("progress.json").write_text("{")
    Attempt(MISSIONS["land"]).predict(0)
    assert (
        home("progress unreadable.json").read_text() == "{"
        and "land" in json.loads(home("progress.json").read_text())["missions"]
    )


def test_the_glossary_names_real_settings_and_links_a_term_once():
    page = (ROOT / "docs" / "settings.md").read_text(encoding="utf-8")
    assert all(f"| `{name}`" in page for term in terms().values() for name in term.settings)
    pieces = list(with_terms("Q-values are values; a value is no valuation."))
    assert [(text, term.name) for text, term in pieces if term] == [("Q-values", "Q-value"), ("values", "Value")]
