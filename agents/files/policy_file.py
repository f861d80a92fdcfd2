"""A policy as one `.safetensors` file. docs/formats.md describes it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from upright.agents.networks.functions import Layers
from upright.agents.networks.loading import function_from_state
from upright.agents.networks.one_hot import bare
from upright.agents.policies.heads import HEADS, Kind
from upright.agents.policies.planning import PlanningPolicy
from upright.agents.policies.policy import FORMAT, Policy, Population
from upright.agents.support.disk import MB, reading
from upright.agents.support.tensor_tree import all_finite, content_of, unpack
from upright.sim.catalogue import OWN_ENDINGS, TASKS, stored_task
from upright.sim.core.errors import UserError
from upright.sim.core.imperfections import FIXED_BY_TRAINING
from upright.sim.core.inputs import InputLayout
from upright.sim.core.masks import mask_places
from upright.sim.core.reader import Flattener
from upright.sim.core.spaces import Continuous, States
from upright.sim.core.task import Task

SUFFIX = ".safetensors"
MAX_BYTES = 512 * MB
STUDY_RUN = "study run"  # the kind of file that holds one run of a study, with its best policy
STUDY_RUN_FORMAT = 2


class PolicyInfo(BaseModel):
    """A policy's metadata: all that a library needs to list it."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    task: str
    task_settings: dict[str, Any]
    algorithm: str
    kind: Kind
    reward_scale: float = Field(gt=0)
    gamma: float = Field(ge=0, le=1)
    settings: dict[str, Any]
    seed: int
    steps: int
    score: float | None
    score_episodes: int
    judge: str = Field("", max_length=40)
    first_action: int = 0
    mask_size: int = Field(0, ge=0)
    mask_observed: bool = False


def policy_from_state(state: dict[str, Any]) -> Policy:
    """A policy from what `Policy.state` gave, after checking that its parts fit together."""
    info = PolicyInfo(**state).model_dump()
    if not all_finite(state):
        raise UserError("its weights hold NaN or infinity.")
    if state.get("planner"):
        return _planning_policy(state, info)
    actor = function_from_state(state["actor"])
    critic = None if state["critic"] is None else function_from_state(state["critic"])
    shift, scale = state["shift"].astype(np.float32), state["scale"].astype(np.float32)
    if not shift.shape == scale.shape == (actor.inputs,):
        raise UserError(f"its scaling has shape {shift.shape}, but its network takes {actor.inputs} inputs.")
    head = HEADS[info["kind"]]
    bounds = state.get("bounds")  # format 1 has none
    q_shape = actor.inputs, actor.outputs
    if head.continuous:
        if bounds is None or bounds.shape[:1] != (2,) or bounds[0].size * head.width != actor.outputs:
            raise UserError("its actions' bounds do not match its actor's shape.")
        if np.any(bounds[0] > bounds[1]):
            raise UserError("its lowest action is above its highest.")
        info["bounds"] = bounds.astype(np.float32)
        q_shape = actor.inputs + bounds[0].size, 1
    if critic is not None and (critic.inputs, critic.outputs) not in ((actor.inputs, 1), q_shape):
        raise UserError("its critic's shape does not match its actor's.")
    if state.get("novelty") is not None:
        info["novelty"] = novelty = function_from_state(state["novelty"])
        if (novelty.inputs, novelty.outputs) != (actor.inputs, 1):
            raise UserError("its measure of novelty does not match its actor's shape.")
    info["population"] = population = state["population"] and Population(**state["population"])
    if population and not (
        isinstance(mean := bare(actor), Layers)
        and population.weights.shape[1:] == mean.weights.shape
        and population.elite >= 0
    ):
        raise UserError("its population's shape does not match its actor's.")
    info["layout"] = layout = _layout_from_state(state.get("layout"), actor.inputs, actor.outputs // head.width)
    if (observes := state.get("observes")) is not None:
        info["observes"] = reader = Flattener(observes["tree"], bool(observes["counted"]))
        if reader.size != (layout.observed if layout else actor.inputs):
            raise UserError(f"it observes {reader.size} numbers, but its network takes {actor.inputs} inputs.")
    info["combinations"] = combinations = state.get("combinations")
    if combinations is not None and np.shape(combinations)[:1] != (actor.outputs,):
        raise UserError("its list of actions does not match its actor's shape.")
    if info["mask_size"]:
        mask_places(info["mask_size"], actor.outputs, combinations)  # refuses a size that fits no mask
    info["visits"] = state.get("visits")
    policy = Policy(task_name=info.pop("task"), actor=actor, critic=critic, shift=shift, scale=scale, **info)
    # A policy for an outside environment is checked when it is played, since `act` needs no environment.
    if policy.task_name in TASKS or policy.task_name.endswith(OWN_ENDINGS):
        check_fit(policy)
        if policy.first_action:
            raise UserError(f"its actions are numbered from {policy.first_action}, but its task's are from 0.")
        if "judge" not in state and policy.score is not None:  # it was scored where it trained
            return replace(policy, judge=policy.task.physics_name)
    return policy


def _planning_policy(state: dict[str, Any], info: dict[str, Any]) -> PlanningPolicy:
    """A policy that plans. Its algorithm makes its model, and its task gives the rest."""
    from upright.agents.algorithms.catalogue import get_algorithm  # slow to import, and no other policy needs it

    task = stored_task(info.pop("task"), info.pop("task_settings"))
    planner: Any = get_algorithm(info["algorithm"])
    if not planner.looks_ahead:
        raise UserError(f"it holds a planner's model, but {planner.title} does not plan with one.")
    if reason := planner.unsupported_reason(task):
        raise UserError(reason)
    settings = planner.Settings.parse(planner.Settings.as_stored(info["settings"]))
    model = planner.load_model(state["actor"], task, settings)
    shift, scale = state["shift"].astype(np.float32), state["scale"].astype(np.float32)
    if not shift.shape == scale.shape == (model.inputs,):
        raise UserError(f"its scaling has shape {shift.shape}, but its task observes {model.inputs} numbers.")
    policy = PlanningPolicy.of(Policy.for_task(task, actor=model, shift=shift, scale=scale, **info), planner)
    check_fit(policy)
    return policy


def _layout_from_state(state: dict[str, Any] | None, inputs: int, actions: int) -> InputLayout | None:
    if state is None:
        return None
    visible = tuple(map(int, state["visible"]))
    layout = InputLayout(int(state["observed"]), visible, int(state["history"]), int(state["action_width"]))
    is_inside = all(0 <= place < layout.observed for place in visible)
    if not (visible and is_inside and layout.history > 0 and (layout.size, layout.action_width) == (inputs, actions)):
        raise UserError("what it sees and remembers does not match its actor's shape.")
    return layout


def task_with(policy: Policy, settings: Mapping[str, Any]) -> Task:
    """The task in which a policy is scored, with some settings changed."""
    task = policy.task.judged.configured(settings) if settings else policy.task.judged
    if task.input_layout != policy.layout:
        raise UserError(FIXED_BY_TRAINING)
    return task


def check_fit(policy: Policy, task: Task | None = None) -> None:
    """Refuse a policy whose shape is not its task's."""
    task = task or policy.task
    actor, space = policy.actor, task.action_space
    if policy.head.continuous != space.continuous:
        theirs = "not continuous" if space.continuous else "continuous"
        raise UserError(f"The policy's actions are {theirs}, unlike those of {task.name}.")
    observed = actor.inputs if policy.layout is None else policy.layout.observed
    if (observed, actor.outputs) != (task.observation_space.size, space.size * policy.head.width):
        raise UserError(
            f"The policy has the wrong shape for {task.name}: {observed} inputs and "
            f"{actor.outputs // policy.head.width} actions, where the task has {task.observation_space.size} and "
            f"{space.size}."
        )
    if task.input_layout not in (None, policy.layout) or (policy.layout and task.finite):
        raise UserError(FIXED_BY_TRAINING)
    states = task.observation_space
    if isinstance(states, States):
        parts = getattr(actor, "parts", [actor])
        sizes = {getattr(part, "sizes", None) for part in parts if not isinstance(part, Layers)}
        visits_fit = policy.visits is None or np.shape(policy.visits) == (states.count, space.size)
        if sizes != {states.sizes} or not visits_fit:
            raise UserError(f"The policy has the wrong shape for {task.name}, which has {states.count:,} states.")
    if isinstance(space, Continuous) and not np.array_equal(np.asarray(policy.bounds), space.bounds):
        raise UserError(f"The policy's actions have other bounds than those of {task.name}.")


def policy_path(path: Path) -> Path:
    """The file itself, or a run folder's best policy."""
    with reading(path, "policy"):
        best = path / f"best{SUFFIX}"
        if (path / "study.json").is_file():
            example = path / "runs" / f"0-0{SUFFIX}"
            raise UserError(f"it is a study. Give one run's file, such as {example}, or add an [evaluate] table to it.")
        return best if best.is_file() else path


def load_policy(path: str | Path) -> Policy:
    """Read a policy file, or the best policy of a run folder or a study's run. A `UserError` names what is wrong."""
    path = policy_path(Path(path))
    with reading(path, "policy", MAX_BYTES):
        if content_of(path) == STUDY_RUN:
            return policy_of_study_run(unpack(path, STUDY_RUN, STUDY_RUN_FORMAT))
        return policy_from_state(unpack(path, "policy", FORMAT))


def policy_of_study_run(result: dict[str, Any]) -> Policy:
    """The best policy in a study's stored run."""
    if "policy" not in result:
        raise UserError(f"that run failed, and left no policy. {result['error']}")
    return policy_from_state(result["policy"])


def read_info(path: Path) -> PolicyInfo:
    """Read a policy file's metadata, without its weights."""
    with reading(path, "policy", MAX_BYTES):
        return PolicyInfo(**unpack(path, "policy", FORMAT, with_arrays=False))
