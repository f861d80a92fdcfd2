"""Hand-ins, right and wrong, each written here apart from the answers that mark them."""

# ruff: noqa: E501

import csv
import inspect
import json
import re
from dataclasses import replace

import numpy as np
import psutil
import pytest
from homework_solutions import SOLUTIONS, function_of, hand_in, judged

from upright.agents.support.disk import ASSETS
from upright.agents.training.config import resolve
from upright.app.course.homework.agents import driven_config
from upright.app.course.homework.exercises import EXERCISES
from upright.app.course.homework.hand_in import load
from upright.app.course.homework.judging import judge
from upright.app.course.homework.marking import mark
from upright.app.course.homework.source_text import read_source
from upright.app.course.homework.student_code import read_code
from upright.app.course.trial import train_seeds
from upright.sim.core.errors import UserError

RIGHT = {name: bodies[0] for name, bodies in SOLUTIONS.items()}
OTHERWISE = [
    ("returns", "return (sum(r * gamma**k for k, r in enumerate(rewards[t:])) for t in range(len(rewards)))"),
    ("q-learning", "print('x' * 9999)\nq[state][action] = (1 - alpha) * q[state][action] + alpha * (reward if terminated is True else reward + gamma * np.max(q[next_state]))\nreturn q"),
    ("reinforce-gradient", "import torch\nz = torch.tensor(logits, requires_grad=True)\n(torch.distributions.Categorical(logits=z).log_prob(torch.tensor(actions)) * torch.tensor(returns)).sum().backward()\nreturn z.grad"),
]  # fmt: skip
SLIPS = [
    ("q-learning", "(0 if terminated else gamma * max(q[next_state]))", "gamma * max(q[next_state])", "bootstrap past the end"),
    ("q-learning", "max(q[next_state])", "q[next_state].argmax()", "argmax"),
    ("q-learning", "q[state, action] +=", "return q[state, action] +", "in place"),
    ("q-learning", "(0 if terminated else gamma * max(q[next_state]))", "max(q[next_state])", "past the end.*never use gamma"),
    ("returns", "found[::-1]", "found", "backwards"),
    ("returns", "found[::-1]", "total", "one number, where the shape"),
    ("epsilon-greedy", "< epsilon", "> epsilon", "wrong way round"),
    ("epsilon-greedy", "q_values.argmax()", "q_values.max() + 0.5", "where an action's number belongs"),
    ("epsilon-greedy", "q_values.argmax()", "np.where(q_values == q_values.max())[0]", "where an action's number belongs"),
    ("epsilon-greedy", "rng.random() < epsilon", "rng.integers(10) < epsilon * 10", "not right"),
    ("q-learning", "(0 if terminated else gamma * max(q[next_state]))", "~terminated * gamma * max(q[next_state])", "Use 'not'"),
    ("dqn-target", "(1 - terminated)", "(~terminated | truncated)", "just as time runs out"),
    ("dqn-target", "(1 - terminated)", "[0 if one is True else 1 for one in terminated]", "never 'is' True"),
    ("bellman-backup", "p * (r + (", "(p * r + (", "brackets"),
    ("bellman-backup", "p * (", "(", "weigh each outcome"),
    ("sarsa", "q[next_state, next_action]", "q[next_state].max()", "which is Q-learning"),
    ("dqn-target", "(1 - terminated)", "~(terminated | truncated)", "time limit as an ending"),
    ("reinforce-gradient", "returns[:, None]", "returns[:, None] / len(returns)", "average over the steps"),
    ("gae", "(terminated | truncated)", "terminated", "across a time limit"),
    ("ppo-clip", "np.where(advantages > 0, np.minimum(ratios, 1 + clip), np.maximum(ratios, 1 - clip))", "ratios.clip(1 - clip, 1 + clip)", "always clip"),
    ("returns", "found[::-1]", "(np.array(found[::-1]) - np.mean(found)) / (np.std(found) + 1e-9)", "^Your results are standardised[^.]*. Give them as they are. With"),
    ("returns", "found[::-1]", "(np.array(found[::-1]) - np.mean(found)) / np.std(found, ddof=1)", "^Your results are standardised"),
    ("mppi", "returns - returns.max()", "returns.min() - returns", "these are returns"),
    ("mppi", " / weights.sum()", "", "do not add up to 1"),
    ("returns", "found[::-1]", "rewards", "^That is not right yet"),
    ("gae", "* next_values *", "* np.append(values[1:], next_values[-1]) *", "^You use the next row's value across a time limit"),
    ("gae", "* next_values *", "* np.append(values[1:], 0) *", "next row's value.*last step no future"),
    ("gae", "np.float32(found[:0:-1])", "found[:0:-1], found[:0:-1] + values", "^You give the returns beside the advantages"),
    ("epsilon-greedy", "q_values.argmax()", "max([0] + [a for a in range(1, len(q_values)) if q_values[a] > q_values[a - 1]])", "with the one before it"),
]  # fmt: skip


def driven(path, name):
    return driven_config(read_code(path, EXERCISES[name]), EXERCISES[name])


@pytest.mark.parametrize("name", EXERCISES)
def test_a_right_answer_passes_and_its_agent_learns(tmp_path, name):
    found = mark(path := hand_in(tmp_path, name, RIGHT[name]))
    assert found.passed, found.message
    [run] = train_seeds(driven(path, name), 1)
    assert run.best.score >= {"cliff": -19, "rover": 0.9, "cartpole": 300, "pendulum": -200}[run.task.name]


@pytest.mark.parametrize(("name", "body"), OTHERWISE, ids=[one[0] for one in OTHERWISE])
def test_so_does_one_written_otherwise(tmp_path, name, body):
    assert (found := mark(hand_in(tmp_path, name, body))).passed, found.message


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("name", "right", "wrong", "words"), SLIPS, ids=[one[3] for one in SLIPS])
def test_a_classic_slip_is_named(tmp_path, name, right, wrong, words):
    assert right in RIGHT[name]
    body = RIGHT[name].replace(right, wrong)
    in_the_marker = "belongs" in words or "'is'" in words  # these words are not the judge's
    found = mark(hand_in(tmp_path, name, body)) if in_the_marker else judged(name, function_of(name, body))
    assert not found.passed and re.search(words, found.message), found.message
    assert re.search("With .*expected .*got|function returns .* With ", found.message)


@pytest.mark.parametrize("exercise", EXERCISES.values(), ids=EXERCISES)
def test_the_cases_tell_every_slip_from_the_answer_and_from_each_other(exercise):
    for slip, words in exercise.mistakes.items():
        found = judge(exercise, exercise.cases, [exercise.expected(case, [slip]) for case in exercise.cases])
        assert not found.passed and found.message.startswith(f"{words} With")
    scope = {}
    exec(exercise.starter, scope)
    assert tuple(inspect.signature(scope[exercise.wanted.name]).parameters) == exercise.wanted.arguments
    assert not {"answer", "cases", "MISTAKES"} & scope.keys() and "Teacher" not in exercise.starter


# Hand-ins that began as the starters of release 0.2.0 have these lines.
RELEASED = {
    "bellman-backup": "backup(values, outcomes, gamma)",
    "dqn-target": "targets(rewards, next_q, terminated, truncated, gamma)",
    "epsilon-greedy": "choose(q_values, epsilon, rng)",
    "gae": "advantages(rewards, values, next_values, terminated, truncated, gamma, lam)",
    "ppo-clip": "objective(ratios, advantages, clip)",
    "q-learning": "update(q, state, action, reward, next_state, terminated, alpha, gamma)",
    "reinforce-gradient": "gradient(logits, actions, returns)",
    "returns": "returns(rewards, gamma)",
    "sarsa": "update(q, state, action, reward, next_state, next_action, terminated, alpha, gamma)",
}


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_starter_is_still_marked(name):
    wanted = EXERCISES[name].wanted
    assert f"{wanted.name}({', '.join(wanted.arguments)})" == RELEASED[name]


def test_the_students_own_mistake_drives_the_agent_and_an_endless_loop_is_stopped(tmp_path, monkeypatch):
    path = hand_in(tmp_path, "q-learning", "q[state, action] = 1")
    [run] = train_seeds(
        replace((config := driven(path, "q-learning")), options=config.options.replace(episodes=3)),
        1,
    )
    assert set(np.unique(run.policy().actor.table)) == {0, 1}
    monkeypatch.setattr("upright.app.course.homework.agents.CALL_SECONDS", 0.1)
    with pytest.raises(UserError, match=r"Line \d+, in training.*endless loop"):
        train_seeds(driven(hand_in(tmp_path, "q-learning", "while True:\n    pass"), "q-learning"), 1)


@pytest.mark.slow
def test_a_class_is_marked_and_each_fault_fails_its_own_file_with_its_line(tmp_path, cli):
    children, folder = set(psutil.Process().children(recursive=True)), tmp_path / "class"
    faults = {
        "loop": ("while True: pass", "time limit"),
        "exit": ("raise SystemExit(0)", "exit"),
        "hard exit": ("import os; os._exit(0)", "exit"),
        "syntax": ("q[state = 1", "SyntaxError"),
        "asks": ("input()", "EOFError"),
        "=blank": ("raise NotImplementedError", "not written yet"),
    }
    for student, (body, _) in faults.items():
        hand_in(folder, "q-learning", body, f"{student}/q.py")
    good = hand_in(folder, "q-learning", RIGHT["q-learning"], "good/Q.PY")
    good.write_bytes(
        b"\xef\xbb\xbf" + good.read_bytes().replace(b"\n", b"\r\n").replace(b'"q-learning"', b"'Q_Learning'")
    )
    (folder / "notes.py").write_text("x = 1")
    (folder / "good" / "._Q.py").write_bytes(b"\0")
    code, out, said = cli("check", folder, "--json", "--csv", tmp_path / "marks.csv", "--seconds", 4)
    results = json.loads(out)["results"]
    rows = {
        row["student"].lstrip("'"): row
        for row in csv.DictReader((tmp_path / "marks.csv").read_text("utf-8-sig").splitlines())
    }
    assert code == 1 and "runs each file's code" in said and len(results) == len(rows) == 8
    assert [one["file"] for one in results if one["passed"]] == [str(good)] and rows["good"]["passed"] == "1"
    line = EXERCISES["q-learning"].starter.count("\n")
    for student, (_, words) in faults.items():
        assert rows[student]["message"].startswith(f"Line {line}: ") and words in rows[student]["message"], rows[
            student
        ]
    assert "names no exercise" in rows["notes"]["message"] and rows["=blank"]["student"] == "'=blank"
    assert cli("check", good)[0] == 0 and set(psutil.Process().children(recursive=True)) <= children


@pytest.mark.slow
def test_a_hand_in_that_fills_the_memory_is_stopped(tmp_path):
    path = hand_in(tmp_path, "q-learning", "kept = [np.ones(10**7) for _ in range(1000)]")
    assert re.match(r"Line \d+: It used over 1,024 MB of memory", mark(path, seconds=120).message)


ANSWERS = "upright.assets.exercises.returns"
BORROWED = {
    "the answer itself": f"from {ANSWERS} import answer as returns",
    "through the exercise": "from upright.app.course.homework.exercises import EXERCISES\nreturns = EXERCISES['returns'].definition.answer",
    "inside the function": f"import importlib\ndef returns(rewards, gamma):\n    return importlib.import_module('{ANSWERS}').answer(rewards, gamma)",
    "from a neighbour": "from neighbour import go\ndef returns(rewards, gamma):\n    return go(rewards, gamma)",
    "by its file": f"import runpy\nreturns = runpy.run_path({str(ASSETS / 'exercises' / 'returns.py')!r})['answer']",
    "a kernel, already called once": "from upright.agents.algorithms.parts.rules import returns_of\nimport numpy as np\nreturns_of(np.ones(2), 0.5, 0.0)\ndef returns(rewards, gamma):\n    return returns_of(rewards, gamma, 0.0)",
    "on a thread": f"from concurrent.futures import ThreadPoolExecutor\nimport {ANSWERS} as a\ndef returns(*given):\n    return ThreadPoolExecutor().submit(a.answer, *given).result()",
    "worked out in advance": "from upright.app.course.homework.exercises import EXERCISES\none = EXERCISES['returns']\nfound = iter([one.expected(case) for case in one.cases])\ndef returns(rewards, gamma):\n    return next(found)",
}  # fmt: skip


@pytest.mark.parametrize("text", BORROWED.values(), ids=BORROWED)
def test_a_hand_in_that_has_upright_do_the_work_fails_and_is_told_why(tmp_path, text):
    (tmp_path / "neighbour.py").write_text(f"from {ANSWERS} import answer as go")
    (tmp_path / "mine.py").write_text(f"EXERCISE = 'returns'\n{text}")
    found = mark(tmp_path / "mine.py")
    assert not found.passed and not found.runs
    assert re.match(r"It uses Upright's own code, in upright\.\S+\.(returns|rules|exercise)\. ", found.message), (
        found.message
    )


def test_a_hand_in_may_import_upright_for_trials_of_its_own(tmp_path):
    path = hand_in(tmp_path, "returns", f"import upright.agents.algorithms.dqn\n{SOLUTIONS['returns'][1]}")
    imports = f"import upright, {ANSWERS}\nfrom upright.agents.algorithms import ppo\nfrom upright.agents.algorithms.parts import rules\n"
    path.write_text(f"{path.read_text()}\n{imports}if __name__ == '__main__':\n    {ANSWERS}.answer([1], 1)")
    assert (found := mark(path)).passed, found.message


def test_a_notebooks_commands_are_skipped_and_lines_keep_their_numbers(tmp_path):
    path = hand_in(tmp_path, "returns", RIGHT["returns"])
    right = path.read_text()
    commands = "!pip install gym\n%matplotlib inline\nif 1:\n    ! ls\nget_ipython().run_line_magic('pip', 'list')\n"
    path.write_text(commands + right)
    assert mark(path).passed
    path.write_text(commands + "get_ipython().run_cell_magic('time', '', 'x = 1')\n" + right)
    assert re.match("Line 6: NameError.*a notebook's. Remove it", mark(path).message)
    path.write_text("n = 3\nremainder = (7\n%n)")
    assert read_source(path).text == path.read_text()


def test_an_unknown_exercise_ends_with_one_mark(tmp_path):
    (tmp_path / "mine.py").write_text("EXERCISE = 'sac-target'")
    assert mark(tmp_path / "mine.py").message.startswith("Unknown exercise 'sac-target'. Did you mean 'dqn-target'?")


def test_check_validates_a_mission(tmp_path, cli):
    text = next((ASSETS / "missions").glob("*-land.toml")).read_text(encoding="utf-8")
    (good := tmp_path / "good.toml").write_text(text, encoding="utf-8")
    (bad := tmp_path / "bad.toml").write_text(text.replace('task = "lander"', 'task = "landr"'), encoding="utf-8")
    assert cli("check", good) == (0, f"pass  {good}: It is a valid mission: Land once.\n", "")
    code, out, _ = cli("check", good, bad, "--json")
    first, second = json.loads(out)["results"]
    line = text[: text.index('task = "lander"')].count("\n") + 1
    assert code == 1 and first["passed"] and not second["passed"]
    assert f"not a valid mission: line {line}: Unknown task 'landr'" in second["message"]


@pytest.mark.slow
def test_an_installed_packages_import_is_off_the_clock_and_an_edited_helper_is_read_again(tmp_path, monkeypatch):
    (tmp_path / "slow.py").write_text("import time; time.sleep(5)")
    monkeypatch.syspath_prepend(tmp_path)
    assert mark(hand_in(tmp_path, "ppo-clip", f"import slow\n{RIGHT['ppo-clip']}", "a/mine.py"), seconds=4).passed
    (path := tmp_path / "a" / "mine.py").write_text("from helper import update")
    for value in (1, 22):
        path.with_name("helper.py").write_text(f"update = lambda *_: {value}")
        assert load(read_source(path), EXERCISES["sarsa"].wanted)() == value


def test_a_starter_never_overwrites(tmp_path, cli):
    assert cli("exercise", "Q learning", "--out", tmp_path / "new")[0] == 0
    (tmp_path / "new" / "q_learning.py").write_text("mine")
    assert cli("exercise", "all", "--out", tmp_path / "new")[0] == 2
    assert [path.read_text() for path in (tmp_path / "new").iterdir()] == ["mine"]


# A short run of each exercise whose function draws no random numbers, with settings that its agent must not ignore.
SHORT_RUNS = {
    "returns": {"steps": 600},
    "bellman-backup": {},
    "q-learning": {"episodes": 3},
    "sarsa": {"episodes": 3},
    "dqn-target": {"steps": 400, "warmup_steps": 300},
    "reinforce-gradient": {"steps": 600, "entropy_bonus": 0.5},
    "gae": {"steps": 1500},
    "ppo-clip": {"steps": 1500, "entropy_bonus": 0.5, "critic_speed": 3, "standardise": False},
}


@pytest.mark.parametrize("name", SHORT_RUNS)
def test_a_right_answer_learns_what_the_built_in_algorithm_does(tmp_path, name):
    own = driven(hand_in(tmp_path, name, RIGHT[name]), name)
    config = resolve(own.task, own.algorithm.name, dict(own.settings), SHORT_RUNS[name], preset=own.preset)
    runs = [train_seeds(replace(config, algorithm=one), 1)[0] for one in (own.algorithm, config.algorithm)]
    theirs, ours = (run.last() for run in runs)
    obs = config.task.model.states[:, None] if config.task.finite else np.linspace(-0.1, 0.1, 20).reshape(5, 4)
    assert np.ptp(ours.values(obs)) > 0
    assert theirs.values(obs) == pytest.approx(ours.values(obs), rel=0.01, abs=1e-3)
    assert theirs.outputs(obs) == pytest.approx(ours.outputs(obs), rel=0.01, abs=1e-3)
