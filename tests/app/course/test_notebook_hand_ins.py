"""Jupyter notebooks as hand-ins."""

import json

import pytest
from homework_solutions import SOLUTIONS, filled_in, notebook

from upright.app.course.homework.marking import mark

RETURNS = filled_in("returns", SOLUTIONS["returns"][1])
Q_LEARNING, SARSA = (filled_in(name, SOLUTIONS[name][0]) for name in ("q-learning", "sarsa"))
USES_A_HELPER = filled_in("returns", "return [total(rewards[t:], gamma) for t in range(len(rewards))]")
HELPER = "def total(rewards, gamma):\n    return sum(r * gamma**k for k, r in enumerate(rewards))"

PASSING = {
    "commands, trials": [
        "!pip install x\n%matplotlib inline\nimport missing",
        RETURNS,
        "plot(returns([1], 1))\n1/0",
    ],
    "a helper in an earlier cell": [HELPER, USES_A_HELPER],
    "a helper in a later cell": [USES_A_HELPER, HELPER],
    "the last of two tries": [filled_in("returns", "return rewards"), RETURNS],
    "a trial that reuses the name": [RETURNS, "returns = returns(np.ones(3), 0.5)"],
    "another cell that is not Python": ["%%bash\nls -l", "def broken(:", f"%%time\n{RETURNS}"],
    "Windows line endings": [RETURNS.replace("\n", "\r\n")],
}


@pytest.mark.parametrize("cells", PASSING.values(), ids=PASSING)
def test_only_the_code_that_the_function_needs_is_run(tmp_path, cells):
    assert (found := mark(notebook(tmp_path / "mine.ipynb", *cells))).passed, found.message


def test_an_error_is_given_with_its_cell_and_line(tmp_path):
    found = mark(notebook(tmp_path / "mine.ipynb", "x = 1\n" + HELPER.replace("gamma**", "gama**"), USES_A_HELPER))
    assert found.message.startswith("Cell 2 (In [1]), line 3: NameError"), found.message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{}", "not a notebook"),
        ("[" * 10**5, "not a notebook"),
        ('{"cells": []}', "names no exercise"),
    ],
    ids=["no cells", "not JSON", "empty"],
)
def test_a_notebook_with_nothing_to_mark_says_why(tmp_path, text, words):
    (tmp_path / "mine.ipynb").write_text(text)
    assert words in mark(tmp_path / "mine.ipynb").message


def test_a_notebook_has_a_row_for_each_exercise_though_their_functions_share_a_name(tmp_path, cli):
    notebook(tmp_path / "class" / "ann.ipynb", Q_LEARNING, SARSA, picture="A" * 2**21)
    notebook(tmp_path / "class" / "bo.IPYNB", SARSA.replace("gamma * q", "q"))
    results = json.loads(cli("check", tmp_path / "class", "--json")[1])["results"]
    assert [(one["student"], one["exercise"], one["points"], one["message"][:10]) for one in results] == [
        ("ann", "q-learning", 1, "Right in a"),
        ("ann", "sarsa", 1, "Right in a"),
        ("bo", "sarsa", 0, "Cell 2 (In"),
        ("bo", "q-learning", 0, "Nothing wa"),
    ]
