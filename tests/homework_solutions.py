"""Right answers to each exercise, written in several ways and apart from the answers that mark them."""

# ruff: noqa: E501

import json
import textwrap

from upright.app.course.homework.exercises import EXERCISES
from upright.app.course.homework.hand_in import outcome_of
from upright.app.course.homework.judging import judge

SOLUTIONS = {
    "returns": [
        """
        total, found = 0, []
        for reward in reversed(rewards):
            total = reward + gamma * total
            found.append(total)
        return found[::-1]""",
        "return [np.sum(rewards[t:] * gamma ** np.arange(len(rewards) - t)) for t in range(len(rewards))]",
        """
        found = rewards.astype(np.float32)
        for t in range(len(found) - 2, -1, -1):
            found[t] += np.float32(gamma) * found[t + 1]
        return found""",
        """
        if len(rewards) == 1:
            return [rewards[0]]
        later = returns(rewards[1:], gamma)
        return [rewards[0] + gamma * later[0], *later]""",
    ],
    "epsilon-greedy": [
        "return rng.integers(len(q_values)) if rng.random() < epsilon else q_values.argmax()",
        """
        best = 0
        for a in range(1, len(q_values)):
            if q_values[a] >= q_values[best]:
                best = a
        if rng.random() >= epsilon:
            return best
        return int(rng.random() * len(q_values))""",
        """
        best = q_values == q_values.max()
        chances = epsilon / len(q_values) + (1 - epsilon) * best / best.sum()
        return np.searchsorted(chances.cumsum(), rng.random())""",
        """
        import random
        return random.randrange(len(q_values)) if random.random() < epsilon else q_values.tolist().index(max(q_values))""",
    ],
    "bellman-backup": [
        "return max(sum(p * (r + (0 if end else gamma * values[s])) for p, s, r, end in a) for a in outcomes)",
        """
        best = -np.inf
        for action in outcomes:
            total = 0
            for chance, next_state, reward, terminated in action:
                total += chance * reward
                if not terminated:
                    total += chance * gamma * values[next_state]
            if total > best:
                best = total
        return best""",
        """
        q = []
        for action in outcomes:
            table = np.array(action, float)
            q.append(table[:, 0] @ (table[:, 2] + gamma * values[table[:, 1].astype(int)] * (1 - table[:, 3])))
        return np.max(q)""",
        """
        for action in outcomes:
            for _, next_state, _, terminated in action:
                if terminated:
                    values[next_state] = 0
        return max(sum(p * (r + gamma * values[s]) for p, s, r, _ in a) for a in outcomes)""",
    ],
    "q-learning": [
        "q[state, action] += alpha * (reward + (0 if terminated else gamma * max(q[next_state])) - q[state, action])",
        """
        if terminated:
            q[next_state] = 0
        q[state, action] = (1 - alpha) * q[state, action] + alpha * (reward + gamma * q[next_state].max())""",
        """
        best = 0
        for a in range(q.shape[1]):
            if q[next_state][a] > q[next_state][best]:
                best = a
        target = reward + gamma * q[next_state][best] * (1 - terminated)
        q[state][action] -= alpha * (q[state][action] - target)""",
    ],
    "sarsa": [
        "q[state, action] += alpha * (reward + (not terminated) * gamma * q[next_state, next_action] - q[state, action])",
        """
        if terminated:
            q[next_state, next_action] = 0
        q[state, action] += alpha * (reward + gamma * q[next_state, next_action] - q[state, action])""",
        """
        target = reward
        if not terminated:
            target += gamma * q[next_state][next_action]
        q[state][action] = (1 - alpha) * q[state][action] + alpha * target""",
    ],
    "dqn-target": [
        "return rewards + gamma * next_q.max(axis=1) * (1 - terminated)",
        """
        next_q[terminated] = 0
        return np.float32(rewards + gamma * np.max(next_q, -1)).squeeze()""",
        """
        found = []
        for i in range(len(rewards)):
            found.append(rewards[i] if terminated[i] else rewards[i] + gamma * max(next_q[i]))
        return found""",
    ],
    "reinforce-gradient": [
        """
        slope = -np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
        slope[np.arange(len(actions)), actions] += 1
        return slope * returns[:, None]""",
        """
        found = np.zeros_like(logits)
        for t in range(len(logits)):
            weights = np.exp(logits[t] - logits[t].max())
            for k in range(len(weights)):
                found[t, k] = returns[t] * ((k == actions[t]) - weights[k] / weights.sum())
        return found""",
        """
        def each(z):
            return returns * (z[np.arange(len(z)), actions] - np.log(np.exp(z).sum(1)))
        return np.stack([(each(logits + h) - each(logits - h)) / 2e-5 for h in 1e-5 * np.eye(logits.shape[1])], 1)""",
    ],
    "gae": [
        """
        deltas, found = rewards + gamma * next_values * ~terminated - values, [0]
        for delta, over in zip(deltas[::-1], (terminated | truncated)[::-1]):
            found.append(delta + gamma * lam * found[-1] * (not over))
        return np.float32(found[:0:-1])""",
        """
        found = np.zeros(len(rewards))
        for t in reversed(range(len(rewards))):
            if terminated[t]:
                found[t] = rewards[t] - values[t]
            elif truncated[t] or t == len(rewards) - 1:
                found[t] = rewards[t] + gamma * next_values[t] - values[t]
            else:
                found[t] = rewards[t] + gamma * values[t + 1] - values[t] + gamma * lam * found[t + 1]
        return found""",
        """
        deltas = rewards + np.where(terminated, 0, gamma * next_values) - values
        found = [0.0] * len(deltas)
        for t in range(len(deltas)):
            for k in range(t, len(deltas)):
                found[t] += (gamma * lam) ** (k - t) * deltas[k]
                if terminated[k] or truncated[k]:
                    break
        return found""",
    ],
    "mppi": [
        "weights = np.exp((returns - returns.max()) / temperature)\nreturn (weights[:, None] * plans).sum(axis=0) / weights.sum()",
    ],
    "group-advantage": [
        "return (returns - returns.mean(1, keepdims=True)) / (returns.std(1, keepdims=True) + 1e-8)",
        """
        found = []
        for group in returns.tolist():
            mean = sum(group) / len(group)
            deviation = (sum((one - mean) ** 2 for one in group) / len(group)) ** 0.5
            found.append([(one - mean) / deviation if deviation > 0 else 0 for one in group])
        return found""",
    ],
    "preference-loss": [
        "p = 1 / (1 + np.exp(-(left - right)))\nreturn -y * np.log(p) - (1 - y) * np.log(1 - p)",
    ],
    "ppo-clip": [
        "return np.where(advantages > 0, np.minimum(ratios, 1 + clip), np.maximum(ratios, 1 - clip)) * advantages",
        "return np.minimum(ratios * advantages, np.clip(ratios, 1 - clip, 1 + clip) * advantages)",
        "return [min(r * a, (1 + clip) * a if a >= 0 else (1 - clip) * a) for r, a in zip(ratios, advantages)]",
    ],
}


def filled_in(name, body):
    return EXERCISES[name].starter.replace(
        "    raise NotImplementedError", textwrap.indent(textwrap.dedent(body), "    ")
    )


def hand_in(folder, name, body, file="mine.py"):
    (folder / file).parent.mkdir(parents=True, exist_ok=True)
    (folder / file).write_text(filled_in(name, body), encoding="utf-8")
    return folder / file


def function_in(name, code):
    scope = {}
    exec(code, scope)
    return scope[EXERCISES[name].wanted.name]


def function_of(name, body):
    return function_in(name, filled_in(name, body))


def outcome(function, exercise, case):
    return outcome_of(function, exercise.gives, exercise.call_for(case))


def judged(name, function):
    """The mark of a function, found in this process."""
    exercise = EXERCISES[name]
    return judge(exercise, exercise.cases, [outcome(function, exercise, case) for case in exercise.cases])


def notebook(path, *sources, picture=""):
    """Save a notebook in nbformat 4, with a heading and then a cell of code for each source."""
    outputs = [{"output_type": "display_data", "metadata": {}, "data": {"image/png": picture}}]
    cells = [{"cell_type": "markdown", "metadata": {}, "source": ["# Week 3\n", "EXERCISE = 'gae'"]}]
    for count, source in enumerate(sources, 1):
        cell = {"cell_type": "code", "metadata": {}, "execution_count": count, "outputs": outputs}
        cells.append(cell | {"source": source.splitlines(keepends=True)})
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": cells}))
    return path
