"""The exercises' cases pass right answers however they are written, and fail every mutant of them that is wrong."""

import ast
import copy
import random
import re

import numpy as np
import pytest
from homework_solutions import SOLUTIONS, filled_in, function_in, function_of, judged, outcome

from upright.app.course.homework.exercises import EXERCISES
from upright.app.course.homework.judging import agrees

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::SyntaxWarning", "ignore::DeprecationWarning")

EACH = [pytest.param(name, body, id=f"{name}-{n}") for name in SOLUTIONS for n, body in enumerate(SOLUTIONS[name])]
WRONG = [
    ("epsilon-greedy", "q_values.argmax()", "q_values.astype(int).argmax()"),
    ("epsilon-greedy", "q_values.argmax()", "q_values.round(1).argmax()"),
    ("epsilon-greedy", "rng.integers(len(q_values))", "q_values.tolist().index(rng.choice(q_values))"),
    ("bellman-backup", "in outcomes)", "in [*outcomes, [(1, 0, -10, True)]])"),
    ("bellman-backup", "in outcomes)", "in [*outcomes, [(1, 0, -999, True)]])"),
    ("bellman-backup", "end in a)", "end in set(a))"),
    ("returns", "total = reward + gamma * total", "total = reward and reward + gamma * total"),
    ("returns", "total = reward + gamma * total", "total = round(reward + gamma * total, 2)"),
    ("returns", "reversed(rewards)", "reversed(rewards[:100])"),
    ("q-learning", "q[state, action] +=", "q[next_state] *= state == next_state or terminated; q[state, action] +="),
    ("dqn-target", "next_q.max(axis=1)", "next_q[:, :4].max(axis=1)"),
    ("ppo-clip", "1 + clip", "1.2"),
]
OPERATORS = [
    [ast.Add, ast.Sub, ast.Mult, ast.Div],
    [ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq, ast.NotEq],
    [ast.BitOr, ast.BitAnd, ast.BitXor],
    [ast.And, ast.Or],
]
FUNCTIONS = [["max", "min", "sum", "mean"], ["argmax", "argmin"], ["minimum", "maximum"]]


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)


@pytest.mark.parametrize(("name", "body"), EACH)
def test_a_right_answer_passes_however_it_is_written(name, body):
    assert (found := judged(name, function_of(name, body))).passed, found.message


@pytest.mark.parametrize(("name", "right", "wrong"), WRONG, ids=[one[2] for one in WRONG])
def test_an_answer_that_is_wrong_only_now_and_then_fails(name, right, wrong):
    assert right in SOLUTIONS[name][0]
    assert not judged(name, function_of(name, SOLUTIONS[name][0].replace(right, wrong))).passed


def test_exploring_too_little_among_ties_fails():
    body = """
        chances = np.full(len(q_values), epsilon / len(q_values))
        chances[q_values == q_values.max()] += 1 - epsilon
        return np.searchsorted((chances / chances.sum()).cumsum(), rng.random())"""
    assert not judged("epsilon-greedy", function_of("epsilon-greedy", body)).passed


def test_a_right_choice_of_action_is_never_failed_by_bad_luck():
    exercise, rng = EXERCISES["epsilon-greedy"], np.random.default_rng(0)
    for q_values, epsilon in (case for case in exercise.cases if case[1]):
        best = q_values == q_values.max()
        chances = epsilon / len(best) + (1 - epsilon) * best / best.sum()
        shares = rng.multinomial(3000, chances, 300) / 3000
        assert all(agrees(exercise, (q_values, epsilon), share) for share in shares)


def test_the_cases_could_have_come_from_a_real_run():
    for _, values, next_values, terminated, truncated, *_ in EXERCISES["gae"].cases:
        goes_on = ~(terminated | truncated)[:-1]
        assert np.array_equal(next_values[:-1][goes_on], values[1:][goes_on])
    for _, state, _, _, next_state, terminated, *_ in EXERCISES["q-learning"].cases:
        assert not (terminated and state == next_state)


def others_in(groups, member):
    return [other for group in groups if member in group for other in group if other != member]


def replacements(node, variables):
    """What a careless hand might have written in a node's place."""

    def changed(**fields):
        return type(node)(**(dict(ast.iter_fields(node)) | fields))

    if isinstance(node, ast.BinOp | ast.AugAssign | ast.BoolOp):
        yield from (changed(op=other()) for other in others_in(OPERATORS, type(node.op)))
    match node:
        case ast.BinOp():
            yield from (node.left, node.right)
        case ast.BoolOp():
            yield from node.values
        case ast.UnaryOp():
            yield node.operand
        case ast.Compare():
            yield from (changed(ops=[other()]) for other in others_in(OPERATORS, type(node.ops[0])))
        case ast.Constant(value=int() | float()):
            yield from (ast.Constant(node.value + step) for step in (1, -1))
        case ast.IfExp():
            yield from (node.body, node.orelse, changed(body=node.orelse, orelse=node.body))
        case ast.If():
            yield from (changed(test=ast.Constant(truth)) for truth in (True, False))
        case ast.Name(ctx=ast.Load()):
            names = variables - {node.id} if node.id in variables else others_in(FUNCTIONS, node.id)
            yield from (changed(id=other) for other in sorted(names))
            if node.id in variables:
                yield from (ast.parse(f"{call}({node.id})").body[0].value for call in ("np.abs", "np.trunc"))
        case ast.Attribute():
            yield from (changed(attr=other) for other in others_in(FUNCTIONS, node.attr))
        case ast.Call(args=[only]):
            yield only
        case ast.AugAssign():
            yield from (ast.Pass(), ast.Assign([node.target], node.value, lineno=1))
        case ast.Assign() | ast.Break():
            yield ast.Pass()


def mutants(name, body):
    """The source of the student's function with one change, for each change that `replacements` has."""
    function = ast.parse(filled_in(name, body)).body[-1]
    del function.body[0]  # the docstring
    stored = [node.id for node in ast.walk(function) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    variables = {*stored, *(argument.arg for argument in function.args.args)}
    variables -= set(re.findall(r"(\w+)\.append", body))  # NumPy never finishes reading a list that holds itself
    for parent in list(ast.walk(function)):
        for field, value in ast.iter_fields(parent):
            for place, node in enumerate(value) if isinstance(value, list) else [(None, value)]:
                for other in replacements(node, variables):
                    setattr(parent, field, other if place is None else [*value[:place], other, *value[place + 1 :]])
                    yield f"import numpy as np\n{ast.unparse(function)}"
                    setattr(parent, field, value)


def random_arguments(name, rng):
    """Arguments within the starter's description, drawn without the exercises' own generators."""
    n, actions = int(rng.integers(1, 12)), int(rng.integers(2, 7))
    offset, scale = rng.choice([0, 0, -30, 30]), rng.choice([0.1, 1, 10])

    def numbers(*shape):
        return (offset + scale * rng.normal(size=shape)) * (rng.random(shape) < 0.85)

    gamma, other_share = rng.choice([0, 1, *rng.random(6)], 2).tolist()
    terminated, truncated = rng.random((2, n)) < 0.25
    match name:
        case "returns":
            return numbers(n), gamma
        case "epsilon-greedy":
            return numbers(actions), other_share
        case "bellman-backup":
            successors = rng.integers(n, size=(actions, 3))
            columns = [(rng.dirichlet([1] * 3), row, numbers(3), terminated[row]) for row in successors]
            outcomes = [list(zip(*(column.tolist() for column in action), strict=True)) for action in columns]
            return numbers(n), outcomes, gamma
        case "q-learning" | "sarsa":
            state, next_state = rng.integers(n + 1, size=2).tolist()
            action, next_action = rng.integers(actions, size=2).tolist()
            step = [state, action, numbers(1).item(), next_state, *([next_action] if name == "sarsa" else [])]
            return numbers(n + 1, actions), *step, bool(terminated[0]) and state != next_state, other_share, gamma
        case "mppi":
            return rng.uniform(-1, 1, (n, actions)), numbers(n), rng.uniform(0.05, 5)
        case "dqn-target":
            return numbers(n), numbers(n, actions), terminated, truncated, gamma
        case "reinforce-gradient":
            return rng.normal(size=(n, actions)), rng.integers(actions, size=n), numbers(n)
        case "group-advantage":
            return (numbers(n, actions),)
        case "preference-loss":
            return (left := numbers(n)), left + rng.normal(0, 2, n), rng.choice([0, 0.5, 1], n)
        case "gae":
            values = numbers(n + 1)
            next_values = np.where(terminated | truncated, numbers(n), values[1:])
            return numbers(n), values[:-1], next_values, terminated, truncated, gamma, other_share
    return np.exp(rng.normal(0, 0.5, n)), numbers(n), rng.uniform(0.05, 0.5)


def behaviour(name, function, arguments, rng):
    """What matters of a call: the result, the table less any terminal row, or the values of the actions chosen."""
    arguments = copy.deepcopy(arguments)
    if name == "epsilon-greedy":
        q_values, epsilon = arguments
        chosen = [q_values[int(function(q_values.copy(), epsilon, rng))] for _ in range(50)]
        return np.mean(np.equal.outer(chosen, [q_values.max(), q_values[0], q_values[-1], q_values.min()]), 0)
    result = function(*arguments)
    if name in ("q-learning", "sarsa"):
        return np.delete(arguments[0], arguments[4], 0) if arguments[-3] else arguments[0]
    return np.squeeze(np.asarray(result, float))


def behaves_alike(name, mutant, original):
    rng = np.random.default_rng(2)
    trials = [random_arguments(name, rng) for _ in range(60 if name == "epsilon-greedy" else 200)]
    got, wanted = ([behaviour(name, function, trial, rng) for trial in trials] for function in (mutant, original))
    if name == "epsilon-greedy":
        return np.abs(np.mean(got, 0) - np.mean(wanted, 0)).max() < 0.05
    return all(np.allclose(a, b, rtol=1e-3, atol=1e-3) for a, b in zip(got, wanted, strict=True))


def passes(name, code):
    exercise = EXERCISES[name]
    try:
        function = function_in(name, code)
        return all(agrees(exercise, case, outcome(function, exercise, case)) for case in exercise.cases)
    except Exception:
        return False


@pytest.mark.parametrize(("name", "body"), EACH)
def test_every_mutant_that_behaves_otherwise_fails(name, body):
    original, tried = function_of(name, body), list(mutants(name, body))
    passed = [code for code in tried if passes(name, code)]
    assert len(tried) > 30 and len(passed) < len(tried) / 4
    assert [code for code in passed if not behaves_alike(name, function_in(name, code), original)] == []
