"""The numbers that the "Inside the agent" panel draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from upright.agents.networks.functions import Average, Clipped, Layers
from upright.agents.networks.one_hot import bare, one_hot
from upright.agents.policies.heads import BINS
from upright.agents.policies.policy import Policy
from upright.app.model.stage.timeline import Timeline
from upright.sim.core.arrays import Array
from upright.sim.core.masks import masked
from upright.sim.core.number_text import distinct_figures, fixed, typeset
from upright.sim.core.spaces import States, Vector, state_numbers
from upright.sim.core.task import Task

MAP_SIDE = 44
MAX_LIVE_WEIGHTS = 150_000  # beyond this a whole map would stall the stage
MAX_DIMENSIONS = 4
MAX_TRACE = 120  # points


@dataclass(frozen=True)
class AgentState:
    """An agent at one moment. `trail` ends with its present inputs, which are usually just the observation."""

    agent: Policy
    task: Task
    trail: Sequence[Array]
    timeline: Timeline | None = None

    @property
    def policy(self) -> Policy:
        """The agent as a function of the rows of `trail`."""
        return self.agent.on_inputs

    @cached_property
    def space(self) -> Vector:
        return input_space(self.task, self.agent)

    @classmethod
    def flying(cls, policy: Policy | None, timeline: Timeline | None) -> "AgentState | None":
        """The agent on a stage at the moment on screen, or None if there is no agent or no episode."""
        if policy is None or timeline is None:
            return None
        return cls(
            policy,
            timeline.episode.task,
            timeline.inputs_for(policy)[max(0, timeline.now - 120) : timeline.now + 1],
            timeline,
        )

    @property
    def legal(self) -> Array | None:
        """Which actions are legal now, or None if all are."""
        return None if self.timeline is None else self.timeline.masks[self.timeline.now]


def input_space(task: Task, policy: Policy | None) -> Vector:
    """What a policy is given in a task, as named variables."""
    if policy is None or policy.layout is None:
        return task.observation_space
    return policy.layout.space(task.observation_space, task.action_space)


def first_map_axes(task: Task, space: Vector) -> list[int]:
    """The axes of an input space that a map opens on. For a hidden variable, it takes the other's change if it can."""
    names = [axis.name for axis in space.axes]
    wanted = [task.observation_space.axes[index].name for index in task.map_axes]
    seen = [names.index(name) for name in wanted if name in names]
    if len(seen) == 2:
        return seen
    changes = [place for place, name in enumerate(names) if name.startswith(tuple(f"{one} change" for one in wanted))]
    return [*dict.fromkeys([*seen, *changes, *range(len(names))]), 0][:2]


class BarLengths(NamedTuple):
    """A bar for each action. Each runs from `zero` to its end, on a track from 0 to 1."""

    title: str
    zero: float
    ends: Array
    figures: list[str]
    best: int  # the action that the agent takes


def bars(agent: AgentState) -> BarLengths:
    """The bars of a discrete policy. Lengths are proportional to the values, so nearly equal values look equal."""
    policy = agent.policy
    obs = agent.trail[-1]
    outputs = policy.outputs(obs)
    legal = np.ones(len(outputs), np.bool_) if agent.legal is None else agent.legal
    best = policy.greedy(obs, legal)
    if policy.kind == "logits":
        probs = policy.head(masked(outputs, legal)).probabilities()
        return BarLengths("Chance of each action", 0.0, probs, [f"{p:.0%}" for p in probs], best)
    values = outputs / (policy.reward_scale if policy.kind == "q" else 1)
    values = np.where(legal, values, 0)
    low, high = min(float(values.min()), 0), max(float(values.max()), 0)
    title = "Q-value of each action" if policy.kind == "q" else "Score of each action"
    span = (high - low) or 1
    figures = [text if allowed else "–" for text, allowed in zip(distinct_figures(values.tolist()), legal, strict=True)]
    return BarLengths(title, -low / span, (values - low) / span, figures, best)


def profiles(agent: AgentState, first: int = 0) -> tuple[Array, Array, Array | None]:
    """The greedy continuous action, the distribution over each of its dimensions, and Q over each if that is known.

    They cover up to `MAX_DIMENSIONS` dimensions, from the `first`.
    """
    policy = agent.policy
    obs = agent.trail[-1]
    assert policy.bounds is not None
    chosen = np.ravel(policy.greedy(obs))
    dimensions = np.arange(first, min(policy.bounds[0].size, first + MAX_DIMENSIONS))
    tried = np.tile(chosen, (len(dimensions), BINS, 1))
    low, high = policy.bounds.reshape(2, -1)[:, dimensions]
    tried[dimensions - first, :, dimensions] = np.linspace(low, high, BINS).clip(low, high).T
    q = policy.action_values(np.tile(obs, (len(dimensions) * BINS, 1)), tried.reshape(-1, *policy.bounds.shape[1:]))
    return chosen[dimensions], policy.probabilities(obs)[dimensions], None if q is None else q.reshape(-1, BINS)


def inputs_of(agent: AgentState) -> Array:
    """The present observation as the network's input layer gets it."""
    return one_hot(agent.policy.scaled(agent.trail[-1]), getattr(agent.task.observation_space, "sizes", ()))


def input_names(agent: AgentState) -> list[str]:
    if not isinstance(space := agent.space, States):
        return [one.name for one in space.variables]
    return [
        f"{one.name} {one.centre + n:g}"
        for one, size in zip(space.variables, space.sizes, strict=True)
        for n in range(size)
    ]


def table_rows(agent: AgentState, room: int) -> tuple[str, list[str], list[tuple[str, list[str], int]], int]:
    """The part of a Q-table, or of a table of probabilities, around the present state.

    Returns a title; the columns' names; each row's name, cells and best column; and the index of the present row. With
    too many actions to stand side by side, each of the present state's actions gets a row.
    """
    policy = agent.policy
    space = agent.task.observation_space
    names = agent.task.action_space.names
    assert isinstance(space, States)
    now = int(state_numbers(policy.scaled(agent.trail[-1]), space.sizes)[0])
    room = max(room, 1)
    first = min(max(now - room // 2, 0), max(space.count - room, 0))
    states = space.every[first : first + room]
    q = policy.action_values(states)
    bests = policy.greedy(states).tolist()
    bests[now - first] = policy.greedy(agent.trail[-1], agent.legal)
    digits = 0 if q is None else int(np.clip(3 - len(f"{np.abs(q).max():.0f}") + (len(names) < 5), 0, 2))
    if q is None:
        title = "Chances"
        cells = [[f"{one:.0%}" for one in row] for row in policy.probabilities(states)]
    else:
        title = "Q-values"
        cells = [[typeset(fixed(one, digits, huge=1e4, digits=2)) for one in row] for row in q]
    if len(names) > 6:
        own = cells[now - first]
        best = bests[now - first]
        rows = [(name, [own[n]], 0 if n == best else -1) for n, name in enumerate(names[:room])]
        return f"{title} here", [""], rows, best
    labels = [", ".join(f"{value:g}" for value in state) for state in states.tolist()]
    return (
        f"{title}, by state",
        [name.replace("action ", "")[: 30 // len(names)].strip() for name in names],
        list(zip(labels, cells, bests, strict=True)),
        now - first,
    )


def output_names(agent: AgentState) -> list[str]:
    names = agent.task.action_space.names
    return [
        *names,
        *(f"log σ of {name}" if len(names) > 1 else "log σ" for name in names if agent.policy.head.width > 1),
    ]


class ValueHistory(NamedTuple):
    """The agent's value estimates at some steps of an episode, and the discounted returns from those steps on."""

    steps: Array
    predicted: Array
    received: Array  # of the rewards so far alone
    completed: Array | None  # with the agent's present estimate of the rest. None once the episode has terminated


def value_trace(policy: Policy, timeline: Timeline) -> ValueHistory | None:
    """The episode's values up to the moment on screen, or None if the agent predicts none."""
    now = timeline.now
    steps = np.unique(np.linspace(0, now, MAX_TRACE).astype(int))
    inputs = timeline.inputs_for(policy)
    predicted = policy.on_inputs.values(np.array([inputs[step] for step in steps]))
    if predicted is None:
        return None
    returns = [0.0]
    for reward in reversed(timeline.learning_rewards()[:now].tolist()):
        returns.append(reward + policy.gamma * returns[-1])
    received = np.array(returns[::-1])[steps]
    if timeline.over and timeline.episode.physics.terminated[0]:
        return ValueHistory(steps, predicted, received, None)
    return ValueHistory(steps, predicted, received, received + policy.gamma ** (now - steps) * float(predicted[-1]))


def axis_range(agent: AgentState, index: int) -> tuple[float, float]:
    """The range that the map shows of one of the observation's axes.

    An outside environment's declared bounds may be guesses. Its policy was scaled by ranges measured in play, so those
    are used, as are those of the changes in a history. Measuring them again would play on the window's thread.
    """
    policy = agent.policy
    variable = agent.space.axes[index]
    centre = variable.centre
    spread = variable.spread
    if (agent.task.external or agent.agent.layout) and index < len(policy.scale):
        scale = policy.scale / np.float32(policy.settings.get("input_gain", 1))
        is_scaled = policy.shift.any() or not np.allclose(scale, 1)
        if is_scaled and scale[index] > 0:
            centre = float(policy.shift[index])
            spread = 1 / float(scale[index])
    return centre - spread, centre + spread


def too_large(policy: Policy) -> bool:
    """Whether a map of this policy would take too long to compute at every frame."""
    network = drawn_network(policy)
    return network is not None and len(network.weights) > MAX_LIVE_WEIGHTS


def _map_points(agent: AgentState, across: int, up: int) -> Array:
    """Observations over two axes, with the others held at their present values. They run in rows, from the top."""
    grid = np.tile(agent.trail[-1], (MAP_SIDE, MAP_SIDE, 1))
    space = agent.space
    space.move(grid, across, np.linspace(*axis_range(agent, across), MAP_SIDE))
    space.move(grid, up, np.linspace(*axis_range(agent, up), MAP_SIDE)[::-1, None])
    return grid.reshape(MAP_SIDE**2, -1)


def reward_map(agent: AgentState, across: int, up: int, reward: Callable[[Array], Array]) -> Array:
    """A reward at each point of the map."""
    return reward(_map_points(agent, across, up)).reshape(MAP_SIDE, MAP_SIDE)


def novelty_map(agent: AgentState, across: int, up: int) -> Array | None:
    """How new each point of the map still seems, if the agent is curious."""
    found = agent.policy.novelties(_map_points(agent, across, up))
    return None if found is None else found.reshape(MAP_SIDE, MAP_SIDE)


def state_map(agent: AgentState, across: int, up: int, values: bool) -> Array | None:
    """The policy over two of the observation's axes.

    Each point has the state's value, each action's probability, or a normalised continuous action. Row 0 is the top.
    """
    policy = agent.policy
    flat = _map_points(agent, across, up)
    if values:
        found = policy.values(flat)
    else:
        found = policy.head(policy.outputs(flat)).greedy() if policy.head.continuous else policy.probabilities(flat)
    return None if found is None else found.reshape(MAP_SIDE, MAP_SIDE, *found.shape[1:])


def drawn_network(policy: Policy) -> Layers | None:
    """The network to draw, if the actor is one. Of Double DQN's two networks, it is the first."""
    actor = bare(policy.actor.parts[0] if isinstance(policy.actor, Average) else policy.actor)
    actor = actor.inner if isinstance(actor, Clipped) else actor
    return actor if isinstance(actor, Layers) else None
