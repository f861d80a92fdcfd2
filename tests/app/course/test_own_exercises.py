"""A teacher's own exercises: their starters, partial credit, scores within some steps, and a class's totals."""

import csv
import io
import json
import shutil

import numpy as np
import pytest
from helpers import EXAMPLES
from homework_solutions import SOLUTIONS, filled_in

from upright.app.course.homework.exercise_file import DIVIDER, exercise_from, read_exercise
from upright.app.course.homework.exercises import EXERCISES, keep_exercise, known_exercises
from upright.app.course.homework.marking import mark
from upright.app.course.homework.practice import practice_text
from upright.app.course.homework.self_check import problems_of
from upright.sim.core.errors import UserError
from upright.sim.core.user_code import Source

TD_ERROR = EXAMPLES / "td_error.py"
TEXT = TD_ERROR.read_text(encoding="utf-8")
STARTER = TEXT.partition(DIVIDER)[0]
RIGHT = STARTER.replace("raise NotImplementedError", "return reward - value + gamma * next_value * (1 - terminated)")
IGNORES_ENDINGS = RIGHT.replace(" * (1 - terminated)", "")
RETURNS = filled_in("returns", SOLUTIONS["returns"][0])

# On the cliff, the shortest way to the goal takes 13 steps, each of which pays -1.
ON_THE_CLIFF = f"""
{DIVIDER}
RUN = {{"task": "cliff", "algorithm": "q-learning", "preset": "textbook"}}
PARTS = {{"Shortest way": {{"points": 4, "score": -13, "steps": 20_000}}}}
SEEDS = [0]
"""
TUNING = 'EXERCISE = "tuning"\nSETTINGS = {"learning_rate": 0.5, "gamma": 0.01}' + ON_THE_CLIFF + "answer = {}"
AGENT = """EXERCISE = "agent"
from upright.agents.algorithms.q_learning import QLearning
class Mine(QLearning):
    def td_update(self, step):
        raise NotImplementedError
"""


def written(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
    return path


def marked(tmp_path, exercise_text, hand_in):
    exercise = read_exercise(written(tmp_path / "teacher" / "exercise.py", exercise_text))
    return mark(written(tmp_path / "mine.py", hand_in), exercises={exercise.name: exercise})


def test_a_starter_has_nothing_of_the_teachers_however_the_file_was_saved(tmp_path, cli):
    saved = written(tmp_path / "Week 3.PY", "\ufeff" + TEXT.replace(DIVIDER, "# TEACHER ONLY").replace("\n", "\r\n"))
    assert cli("exercise", saved, "--out", tmp_path / "out")[0] == 0
    assert (tmp_path / "out" / "td_error.py").read_text(encoding="utf-8") == STARTER.rstrip() + "\n"
    assert "next_value = 0" not in STARTER


def test_a_starter_never_replaces_the_teachers_file(tmp_path, cli):
    code, _, said = cli("exercise", shutil.copy(TD_ERROR, tmp_path), "--out", tmp_path)
    assert code == 2 and "has the answer" in said and (tmp_path / "td_error.py").read_text(encoding="utf-8") == TEXT


@pytest.mark.parametrize(
    ("hand_in", "points", "words"),
    [
        (RIGHT, 5, "✓ An episode's last step"),
        (IGNORES_ENDINGS, 3, "its next value is 0. With reward=1, value=2, next_value=4, terminated=True, gamma=0.5"),
        (RIGHT.replace("* (1 - terminated)", "/ (1 - terminated)"), 3, "Line 13: ZeroDivisionError"),
        (STARTER, 0, "0 of 5 points. Line 13: The function is not written yet"),
    ],
    ids=["right", "a mistake", "an error in one part", "the starter"],
)
def test_each_part_earns_its_own_points(tmp_path, hand_in, points, words):
    found = marked(tmp_path, TEXT, hand_in)
    assert (found.points, found.passed) == (points, points == 5) and words in found.message, found.message


def test_a_class_has_totals_and_a_row_for_each_exercise_left_out(tmp_path, cli):
    files = {
        "doeann_1_10_td_error.py": RIGHT,
        "doeann_1_11_returns.py": RETURNS,
        "roebo_2_12_td_error.py": RIGHT,
        "roebo_2_13_td_error-1.py": IGNORES_ENDINGS,  # the later attempt counts, though it is worse
        "poecy_3_14_essay.pdf": "%PDF",
        "td_error.py": TEXT,
    }
    for name, text in files.items():
        written(tmp_path / "class" / name, text)
    command = "check", tmp_path / "class", "--exercise", tmp_path / "class" / "td_error.py", "--exercise", "Returns"
    code, out, _ = cli(*command, "--csv", tmp_path / "marks.csv", "--json")
    rows = csv.DictReader(io.StringIO((tmp_path / "marks.csv").read_text("utf-8-sig")))
    columns = "student", "exercise", "points", "out of", "total", "total out of"
    assert sorted(tuple(row[name] for name in columns) for row in rows) == [
        ("doeann", "returns", "1", "1", "6", "6"),
        ("doeann", "td-error", "5", "5", "6", "6"),
        ("poecy", "", "0", "", "0", "6"),
        ("roebo", "returns", "0", "1", "3", "6"),
        ("roebo", "td-error", "3", "5", "3", "6"),
        ("roebo", "td-error", "5", "5", "3", "6"),
    ]
    found = json.loads(out)
    assert code == 1 and list(found["other_files"].values()) == ["the exercise itself"]
    assert {one["student"]: one["total"] for one in found["totals"]} == {"doeann": 6, "poecy": 0, "roebo": 3}


def test_a_student_who_checks_one_file_sees_its_prints(tmp_path, cli):
    path = written(tmp_path / "mine.py", RIGHT.replace("    return", "    print('\\x1b[2Jgot', reward)\n    return"))
    code, out, _ = cli("check", path, "--exercise", TD_ERROR)
    assert code == 0 and "[2Jgot 1.0\n" in out and "\x1b" not in out and out.count("\n") == 22


def test_an_added_exercise_is_listed_and_marked_but_cannot_replace_a_built_in_one(tmp_path, cli):
    keep_exercise(TD_ERROR)
    assert list(known_exercises()) == [*EXERCISES, "td-error"] and "td-error" in cli("exercise")[1]
    assert cli("check", written(tmp_path / "mine.py", RIGHT))[0] == 0
    with pytest.raises(UserError, match="A built-in exercise is called 'gae'"):
        keep_exercise(written(tmp_path / "gae.py", TEXT.replace('"td-error"', '"GAE"')))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("", "", "It is a valid exercise: td-error, for 5 points."),
        ('EXERCISE = "td-error"', "", "needs one line such as EXERCISE"),
        ('EXERCISE = "td-error"', 'EXERCISE = "td-error"\nanswer = 1', "where students would see it"),
        ("def answer", "def solution", "answer"),
        ("PARTS =", "PARST =", "needs 'def cases(rng)', or PARTS"),
        ('"points": 3', '"points": -3', "points"),
        ('"cases": last_steps', '"score": 3', "both 'score' and 'steps'"),
        ('"cases": last_steps', '"score": 3, "steps": 100', "needs a RUN"),
        ("4.0, True, 0.5", "4.0, True", "Each case should be a tuple of reward, value"),
        ("+ gamma * next_value - value\n\n\n", "+ gama\n\n\n", "name 'gama' is not defined"),
        ("next_value = 0", "next_value = float('nan')", "the answer gives NaN"),
        ("True, 0.", "False, 0.", "No case tells the mistake 'past the end'"),
    ],
)
def test_check_tries_out_an_exercise(tmp_path, cli, old, new, words):
    assert old in TEXT
    code, out, _ = cli("check", written(tmp_path / "exercise.py", TEXT.replace(old, new)))
    assert code == bool(old) and words in out, out


def test_a_fault_in_the_exercise_is_not_blamed_on_a_student(tmp_path, cli):
    broken = written(tmp_path / "exercise.py", TEXT.replace("next_value = 0", "next_value = 1 / 0"))
    code, out, said = cli("check", written(tmp_path / "ann.py", RIGHT), "--exercise", broken)
    assert (code, out) == (2, "") and "has a fault of its own. ZeroDivisionError" in said


@pytest.mark.parametrize(
    ("settings", "points", "words"),
    [
        ('{"Gamma": 1}', 4, "It scores -13 within 20,000 steps"),
        ('{"gamma": 0.01}', 0, "and needs -13"),
        ('{"steps": 10**6}', 0, "This exercise fixes 'steps'"),
        ('{"max_steps": 5}', 0, "This exercise fixes 'max_steps'"),
    ],
)
def test_settings_have_to_reach_a_score_within_the_steps(tmp_path, settings, points, words):
    found = marked(tmp_path, TUNING, f'EXERCISE = "tuning"\nSETTINGS = {settings}')
    assert found.points == points and words in found.message, found.message


@pytest.mark.slow
@pytest.mark.parametrize(("body", "points"), [("super().td_update(step)", 4), ("pass", 0)])
def test_so_does_an_algorithm(tmp_path, body, points):
    exercise = AGENT + ON_THE_CLIFF + "answer = QLearning"
    found = marked(tmp_path, exercise, AGENT.replace("raise NotImplementedError", body))
    assert found.points == points and "It scores" in found.message, found.message


@pytest.mark.slow
def test_a_function_can_earn_points_for_its_cases_and_for_what_its_agent_scores(tmp_path):
    parts = 'PARTS = {"Cases": {"cases": cases}, "Learns": {"points": 2, "score": -13, "steps": 20_000}}\nSEEDS = [0]'
    exercise = f"{EXERCISES['q-learning'].source.text}\n{parts}"
    right = SOLUTIONS["q-learning"][0]
    past_the_end = right.replace("0 if terminated else ", "")  # harmless here, since the goal's values stay at 0
    points = [
        marked(tmp_path, exercise, filled_in("q-learning", body)).points for body in (right, past_the_end, "pass")
    ]
    assert points == [3, 2, 0]


@pytest.mark.slow
def test_the_documented_score_needs_a_change_and_an_impossible_one_is_reported(tmp_path):
    assert problems_of(read_exercise(EXAMPLES / "quick_cartpole.py")) == []
    [problem] = problems_of(read_exercise(written(tmp_path / "exercise.py", TUNING.replace("-13", "-12"))))
    assert problem.startswith("The answer fails the part 'Shortest way'. It scores -13")


def test_a_practice_file_marks_by_the_first_cases_and_holds_no_answer(tmp_path, cli):
    assert cli("exercise", TD_ERROR, "--out", tmp_path, "--practice", 2)[0] == 0
    practice = tmp_path / "td_error_practice.py"
    below = practice.read_text(encoding="utf-8").partition(DIVIDER)[2]
    assert "gamma * next_value" not in below and "past the end" not in below
    assert read_exercise(practice).cases[::2] == [(1, 2, 4, False, 0.5), (1, 2, 4, True, 0.5)]
    code, printed, _ = cli("check", written(tmp_path / "mine.py", IGNORES_ENDINGS), "--exercise", practice)
    assert code == 1 and "3 of 5 points" in printed and "expected -1, got 1" in printed and "practice cases" in printed
    assert cli("check", written(tmp_path / "mine.py", RIGHT), "--exercise", practice)[0] == 0


def test_a_practice_file_that_is_handed_in_later_does_not_cost_the_points(tmp_path, cli):
    attempt = "Week 3_adoe_attempt_2026-03-02-{}-15-00_td_error{}.py"
    written(tmp_path / "class" / attempt.format(10, ""), RIGHT)
    practice = practice_text(read_exercise(TD_ERROR), 1).replace("\n", "\r\n")
    written(tmp_path / "class" / attempt.format(11, "_practice"), practice)
    found = json.loads(cli("check", tmp_path / "class", "--exercise", TD_ERROR, "--json")[1])
    (result,) = found["results"]
    assert found["totals"][0]["total"] == 5 and "the practice file" in str(result["other_files"])


@pytest.mark.parametrize("name", EXERCISES)
def test_a_practice_file_has_the_same_cases_results_and_agent(name):
    whole = EXERCISES[name]
    practice = exercise_from(Source("practice.py", practice_text(whole, 4)))
    assert repr(practice.cases) == repr(whole.cases[:4])
    assert all(np.array_equal(practice.expected(case), whole.expected(case)) for case in practice.cases)
    assert practice.definition.agent(print).__mro__[1:] == whole.definition.agent(print).__mro__[1:]


def test_a_practice_file_asks_for_the_same_score(tmp_path):
    whole = exercise_from(Source("whole.py", TUNING.replace("answer = {}", "answer = {'gamma': 0.987}")))
    text = practice_text(whole, 1)
    assert "0.987" not in text
    assert marked(tmp_path, text, 'EXERCISE = "tuning"\nSETTINGS = {}').points == 4


def test_a_practice_file_that_would_hold_the_answer_is_refused():
    renamed = TEXT.replace("def answer(", "def secret(") + "answer = secret\n"
    leaking = renamed + "def accepts(got, wanted, case):\n    return got == secret(**case)\n"
    assert "secret" not in practice_text(exercise_from(Source("whole.py", renamed)), 1)
    with pytest.raises(UserError, match="give the answer away"):
        practice_text(exercise_from(Source("whole.py", leaking)), 1)
