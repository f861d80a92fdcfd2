"""Hand-ins, right and wrong, each written here apart from the answers that mark them."""

# ruff: noqa: E501

import csv
import inspect
import json
import re
import textwrap
from dataclasses import replace

import numpy as np
import psutil
import pytest

from upright.agents.course.homework.agents import driven_config
from upright.agents.course.homework.exercises import EXERCISES
from upright.agents.course.homework.hand_in import load
from upright.agents.course.homework.marking import judge, mark, read_source
from upright.agents.course.trial import train_seeds
from upright.sim.core.errors import UserError

RIGHT = {
    "returns": """
        total, found = 0, []
        for reward in reversed(rewards):
            total = reward + gamma * total
            found.append(total)
        return found[::-1]""",
    "epsilon-greedy": "return rng.integers(len(q_values)) if rng.random() < epsilon else q_values.argmax()",
    "bellman-backup": "return max(sum(p * (r + (0 if end else gamma * values[s])) for p, s, r, end in a) for a in outcomes)",
    "q-learning": "q[state, action] += alpha * (reward + (0 if terminated else gamma * max(q[next_state])) - q[state, action])",
    "sarsa": "q[state, action] += alpha * (reward + (not terminated) * gamma * q[next_state, next_action] - q[state, action])",
    "dqn-target": "return rewards + gamma * next_q.max(axis=1) * (1 - terminated)",
    "reinforce-gradient": """
        slope = -np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
        slope[np.arange(len(actions)), actions] += 1
        return slope * returns[:, None]""",
    "gae": """
        deltas, found = rewards + gamma * next_values * ~terminated - values, [0]
        for delta, over in zip(deltas[::-1], (terminated | truncated)[::-1]):
            found.append(delta + gamma * lam * found[-1] * (not over))
        return np.float32(found[:0:-1])""",
    "ppo-clip": "return np.where(advantages > 0, np.minimum(ratios, 1 + clip), np.maximum(ratios, 1 - clip)) * advantages",
}
OTHERWISE = [
    ("epsilon-greedy", "return rng.choice(len(q_values) if rng.random() < epsilon else np.flatnonzero(q_values == q_values.max()))"),
    ("dqn-target", "return (rewards + gamma * next_q.max(1) * ~terminated).squeeze()"),
    ("returns", "return (sum(r * gamma**k for k, r in enumerate(rewards[t:])) for t in range(len(rewards)))"),
    ("epsilon-greedy", "import random\nreturn random.choices([max(range(len(q_values)), key=q_values.item), random.randrange(len(q_values))], [1 - epsilon, epsilon])[0]"),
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
]  # fmt: skip


def hand_in(folder, name, body, file="mine.py"):
    text = EXERCISES[name].starter.replace(
        "    raise NotImplementedError", textwrap.indent(textwrap.dedent(body), "    ")
    )
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    (folder / file).write_text(text)
    return folder / file


@pytest.mark.parametrize("name", EXERCISES)
def test_a_right_answer_passes_and_its_agent_learns(tmp_path, name):
    found = mark(path := hand_in(tmp_path, name, RIGHT[name]))
    assert found.passed, found.message
    [run] = train_seeds(driven_config(read_source(path), name), 1)
    assert run.best.score >= {"cliff": -19, "rover": 0.9, "cartpole": 300}[run.task.name]


@pytest.mark.parametrize(("name", "body"), OTHERWISE, ids=[one[0] for one in OTHERWISE])
def test_so_does_one_written_otherwise(tmp_path, name, body):
    assert (found := mark(hand_in(tmp_path, name, body))).passed, found.message


@pytest.mark.parametrize(("name", "right", "wrong", "words"), SLIPS, ids=[one[3] for one in SLIPS])
def test_a_classic_slip_is_named(tmp_path, name, right, wrong, words):
    found = mark(hand_in(tmp_path, name, RIGHT[name].replace(right, wrong)))
    assert not found.passed and re.search(words, found.message), found.message
    assert re.search("With .*expected .*got|function returns .* With ", found.message)


@pytest.mark.parametrize("exercise", EXERCISES.values(), ids=EXERCISES)
def test_the_cases_tell_every_slip_from_the_answer_and_from_each_other(exercise):
    for slip, words in exercise.slips.items():
        found = judge(exercise, [exercise.answer(*case, slips=[slip]) for case in exercise.cases])
        assert not found.passed and found.message.startswith(f"{words} With")
    scope = {}
    exec(exercise.starter, scope)
    assert list(inspect.signature(scope[exercise.function]).parameters)[: len(exercise.arguments)] == exercise.arguments


def test_the_students_own_mistake_drives_the_agent_and_an_endless_loop_is_stopped(tmp_path, monkeypatch):
    path = hand_in(tmp_path, "q-learning", "q[state, action] = 1")
    [run] = train_seeds(
        replace((config := driven_config(read_source(path), "q-learning")), options=config.options.replace(episodes=3)),
        1,
    )
    assert set(np.unique(run.policy().actor.table)) == {0, 1}
    monkeypatch.setattr("upright.agents.course.homework.agents.CALL_SECONDS", 0.1)
    with pytest.raises(UserError, match=r"Line \d+, in training.*endless loop"):
        train_seeds(
            driven_config(read_source(hand_in(tmp_path, "q-learning", "while True:\n    pass")), "q-learning"), 1
        )


def test_a_class_is_marked_and_each_fault_fails_its_own_file_with_its_line(tmp_path, cli):
    children, folder = set(psutil.Process().children(recursive=True)), tmp_path / "class"
    faults = {
        "loop": ("while True: pass", "time limit"),
        "memory": ("kept = [np.ones(10**7) for _ in range(1000)]", "memory"),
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
    assert code == 1 and "runs each file's code" in said and len(results) == len(rows) == 9
    assert [one["file"] for one in results if one["passed"]] == [str(good)] and rows["good"]["passed"] == "1"
    line = EXERCISES["q-learning"].starter.count("\n")
    for student, (_, words) in faults.items():
        assert rows[student]["message"].startswith(f"Line {line}: ") and words in rows[student]["message"], rows[
            student
        ]
    assert "names no exercise" in rows["notes"]["message"] and rows["=blank"]["student"] == "'=blank"
    assert cli("check", good)[0] == 0 and set(psutil.Process().children(recursive=True)) <= children


def test_a_platforms_export_gives_each_student_a_row_and_their_helpers_none(tmp_path, cli):
    folder = tmp_path / "export" / "Week 3"
    hand_in(folder, "returns", "from utils import go\nreturn go(rewards, gamma)", "Ann_12_assignsubmission_file_/a.py")
    helper = "def go(rewards, gamma):" + textwrap.indent(textwrap.dedent(RIGHT["returns"]), " ")
    (folder / "Ann_12_assignsubmission_file_" / "utils.py").write_text(helper)
    (folder / "Ann_12_assignsubmission_file_" / "test_a.py").write_text("assert 0")
    hand_in(folder, "returns", RIGHT["returns"], "bo_LATE_12_345_returns-1.py.txt")
    hand_in(folder, "returns", "(", "cy.py")
    (folder / "di.py").write_bytes("# José\nEXERCISE = 'returns'".encode("cp1252"))
    (folder / "ed").mkdir(), (folder / "ed" / "returns.pdf").touch(), (folder / "README.txt").touch()
    assert "returns.pdf" in cli("check", folder.parent, "--csv", tmp_path / "m.csv")[2]
    rows = list(csv.DictReader((tmp_path / "m.csv").read_text("utf-8-sig").splitlines()))
    assert [(row["student"], row["exercise"], row["passed"]) for row in rows] == [
        *((name, "returns", passed) for name, passed in (("Ann", "1"), ("bo", "1"), ("cy", "0"), ("di", "0"))),
        ("ed", "", "0"),
    ]
    assert "UTF-8" in rows[3]["message"] and not list(folder.rglob("__pycache__"))


def test_an_installed_packages_import_is_off_the_clock_and_an_edited_helper_is_read_again(tmp_path, monkeypatch):
    (tmp_path / "slow.py").write_text("import time; time.sleep(2)")
    monkeypatch.syspath_prepend(tmp_path)
    assert mark(hand_in(tmp_path, "ppo-clip", f"import slow\n{RIGHT['ppo-clip']}", "a/mine.py"), seconds=0.5).passed
    (path := tmp_path / "a" / "mine.py").write_text("from helper import update")
    for value in (1, 22):
        path.with_name("helper.py").write_text(f"update = lambda *_: {value}")
        assert load(read_source(path), EXERCISES["sarsa"])() == value


def test_a_starter_never_overwrites(tmp_path, cli):
    assert cli("exercise", "Q learning", "--out", tmp_path / "new")[0] == 0
    (tmp_path / "new" / "q_learning.py").write_text("mine")
    assert cli("exercise", "all", "--out", tmp_path / "new")[0] == 2
    assert [path.read_text() for path in (tmp_path / "new").iterdir()] == ["mine"]
