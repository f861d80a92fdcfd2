"""Bellman's equations, compiled. `p`, `to`, `r` and `ends` are a model's arrays of (state, action, outcome)."""

import numpy as np

from .arrays import Array, kernel


@kernel(inline=True)
def back_up(p: Array, to: Array, r: Array, ends: Array, v: Array, gamma: float, state: int, action: int) -> float:
    """Q(s, a) = Σ p(s', r | s, a) (r + γ V(s')), where nothing follows an ending."""
    total = 0.0
    for k in range(p.shape[2]):
        future = 0.0 if ends[state, action, k] else v[to[state, action, k]]
        total += p[state, action, k] * (r[state, action, k] + gamma * future)
    return total


@kernel()
def sweep(
    p: Array, to: Array, r: Array, ends: Array, states: Array, gamma: float, policy: Array, v: Array, q: Array
) -> float:
    """Back up each state in turn: V(s) = Σ π(a|s) Q(s, a), or with an empty `policy` max Q(s, a).

    Each sees the new values of those before it. Returns the largest change.
    """
    change = 0.0
    for state in states:
        value = 0.0 if len(policy) else -np.inf
        for action in range(p.shape[1]):
            q[state, action] = back_up(p, to, r, ends, v, gamma, state, action)
            value = value + policy[state, action] * q[state, action] if len(policy) else max(value, q[state, action])
        change, v[state] = max(change, abs(value - v[state])), value
    return change


@kernel()
def solve(p: Array, to: Array, r: Array, ends: Array, states: Array, gamma: float, sweeps: int) -> Array:
    v, q, backwards = np.zeros(len(p)), np.zeros(p.shape[:2]), states[::-1].copy()
    for count in range(sweeps):
        if sweep(p, to, r, ends, backwards if count % 2 else states, gamma, np.zeros((0, 0)), v, q) < 1e-9:
            break
    return q


@kernel()
def best_play(
    p: Array, to: Array, r: Array, ends: Array, states: Array, gamma: float, steps: int
) -> tuple[Array, Array]:
    """With `steps` to go, each state's plain and discounted return when the discounted one is made the most of."""
    plain, best = np.zeros(len(p)), np.zeros(len(p))
    for _ in range(steps):
        plain_later, later, change = plain.copy(), best.copy(), 0.0
        for state in states:
            chosen, best[state] = 0, -np.inf
            for action in range(p.shape[1]):
                value = back_up(p, to, r, ends, later, gamma, state, action)
                if value > best[state]:
                    chosen, best[state] = action, value
            plain[state] = back_up(p, to, r, ends, plain_later, 1.0, state, chosen)
            change = max(change, abs(plain[state] - plain_later[state]), abs(best[state] - later[state]))
        if change < 1e-10:
            break
    return plain, best


@kernel()
def follow(
    p: Array, to: Array, r: Array, ends: Array, starts: Array, actions: Array, gamma: float, steps: int
) -> tuple[float, float]:
    """Carry the chance of being in each state forwards, and add up the plain and the discounted rewards."""
    here, plain, discounted, weight = starts.copy(), 0.0, 0.0, 1.0
    for _ in range(steps):
        following, earned, left = np.zeros(len(p)), 0.0, 0.0
        for state in range(len(p)):
            for k in range(p.shape[2] if here[state] > 1e-30 else 0):
                chance = here[state] * p[state, actions[state], k]
                earned += chance * r[state, actions[state], k]
                if not ends[state, actions[state], k]:
                    following[to[state, actions[state], k]] += chance
                    left += chance
        here, plain, discounted, weight = following, plain + earned, discounted + weight * earned, weight * gamma
        if left < 1e-13:
            break
    return plain, discounted


@kernel()
def spread(p: Array, to: Array, ends: Array, found: Array) -> Array:
    """Mark every state that those already marked can lead to."""
    waiting = [state for state in range(len(p)) if found[state]]
    while waiting:
        state = waiting.pop()
        for action in range(p.shape[1]):
            for k in range(p.shape[2]):
                if p[state, action, k] > 0 and not (ends[state, action, k] or found[to[state, action, k]]):
                    found[to[state, action, k]] = True
                    waiting.append(to[state, action, k])
    return found


@kernel()
def ways_out(p: Array, to: Array, ends: Array, allowed: Array, chosen: Array) -> Array:
    """Where `chosen` is -1, put an allowed action that may end the episode, or lead to a state that has one."""
    grew = True
    while grew:
        grew = False
        for state in np.flatnonzero(chosen < 0):
            for action in range(p.shape[1]):
                for k in range(p.shape[2] if allowed[state, action] and chosen[state] < 0 else 0):
                    if p[state, action, k] > 0 and (ends[state, action, k] or chosen[to[state, action, k]] >= 0):
                        chosen[state], grew = action, True
    return chosen


@kernel()
def move(
    p: Array, to: Array, r: Array, ends: Array, actions: Array, active: Array, luck: Array, clocks: Array,
    obs: Array, rewards: Array, ended: Array, drawn: Array,
) -> None:  # fmt: skip
    """One step of every active world. Its next number in `luck` picks the outcome."""
    for i in range(len(obs)):
        if active[i]:
            state, action, k = int(obs[i, 0]), actions[i], 0
            clocks[i] += 1
            reached = p[state, action, 0]
            while reached <= luck[i, clocks[i] % luck.shape[1]] and k < p.shape[2] - 1:
                k += 1
                reached += p[state, action, k]
            obs[i, 0], rewards[i], ended[i] = to[state, action, k], r[state, action, k], ends[state, action, k]
            drawn[i, 0], drawn[i, 1], drawn[i, 2] = state, action, k
