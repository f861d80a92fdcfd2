"""What a stage shows of an imperfect world: the agent's view of it, the shoves, and a list of the conditions."""

from collections.abc import Mapping

from upright.agents.policies.policy import Policy
from upright.sim.core.arrays import Array
from upright.sim.core.imperfections import OFF, Imperfections
from upright.sim.core.inputs import InputLayout
from upright.sim.core.number_text import signed, typeset
from upright.sim.core.scene import Scene
from upright.sim.core.task import Task

from .frame import Frame, Ghost, Shove
from .hud import Conditions
from .timeline import Timeline

SHOVE_SECONDS = 0.45  # a shove is drawn for this long


def as_sensed(task: Task, scene: Scene, exact: Array, sensed: Array, layout: InputLayout | None = None) -> Scene:
    """A scene as the sensors report it. A hidden variable is at its usual value. With no error it is unchanged."""
    if task.scene_of is None:
        return scene
    if layout is not None:
        sensed = layout.whole(layout.first(sensed), task.observation_space)
    true, seen = (task.scene_of(task.params, obs, None) for obs in (exact, sensed))
    return scene if true.outline == seen.outline else scene.displaced(true, seen)


def belief_ghosts(timeline: Timeline, layout: InputLayout | None) -> list[Ghost]:
    """A ghost of the world as the agent saw it when it chose the action that is now taking effect, if that differs."""
    task = timeline.episode.task
    wanted = task.imperfections
    if task.scene_of is None or timeline.over or not (wanted.delay or wanted.sensor_noise or layout):
        return []
    cursor = max(timeline.cursor - wanted.delay, 0)
    scene = timeline.scene_at(cursor)
    seen = as_sensed(task, scene, timeline.exact[int(cursor)], timeline.observations[int(cursor)], layout)
    return [] if seen is scene and not wanted.delay else [Ghost(seen, "belief")]


def recent_shoves(timeline: Timeline) -> list[Shove]:
    task = timeline.episode.task
    if not task.imperfections.pushes or timeline.over or (at := timeline.scene().shoved_at) is None:
        return []
    hardest = task.imperfections.pushes * task.usual_push
    steps = SHOVE_SECONDS / task.step_seconds
    shoves = []
    for step in range(max(int(timeline.cursor - steps) + 1, 0), min(timeline.now + 1, timeline.length)):
        if (done := timeline.disturbances[step + 1]) and done.push:
            shoves.append(Shove(at, done.push / hardest, age=(timeline.cursor - step) / steps))
    return shoves


def with_imperfections(frame: Frame, timeline: Timeline, policy: Policy | None = None, by_hand: bool = False) -> Frame:
    """A timeline's frame with its imperfections. A player who is flying sees only what the sensors read."""
    task = timeline.episode.task
    layout = task.input_layout if policy is None else policy.layout
    if task.imperfections == OFF and layout is None:
        return frame
    frame = frame._replace(shoves=recent_shoves(timeline))
    if frame.pilot == "agent":
        return frame._replace(ghosts=[*frame.ghosts, *belief_ghosts(timeline, layout)])
    if by_hand and not timeline.over:
        now = timeline.now
        return frame._replace(scene=as_sensed(task, frame.scene, timeline.exact[now], timeline.observations[now]))
    return frame


def conditions_of(wanted: Imperfections, factors: Mapping[str, float], has_ghost: bool) -> Conditions:
    """Each imperfection that is on, and what `vary` has drawn for this episode, in words."""
    rows = [
        ("Sensor noise", f"{100 * wanted.sensor_noise:.3g}%", wanted.sensor_noise > 0),
        ("Delay", "1 step" if wanted.delay == 1 else f"{wanted.delay} steps", wanted.delay > 0),
        ("Cannot see", wanted.hide, bool(wanted.hide)),
        ("Remembers", f"{wanted.history} steps", wanted.history > 1),
        ("Pushes", f"{wanted.pushes:.3g}", wanted.pushes > 0),
    ]
    shown = [(name, value) for name, value, is_on in rows if is_on]
    for name, factor in factors.items():
        shown.append((name.replace("_", " ").capitalize(), f"{typeset(signed(f'{100 * (factor - 1):z.0f}'))}%"))
    return Conditions(tuple(shown), has_ghost)


def timeline_conditions(timeline: Timeline, policy: Policy | None, is_yours: bool) -> Conditions | None:
    """The conditions of an episode, for the player or for a policy. None in a perfect world."""
    task = timeline.episode.task
    wanted, layout = task.imperfections, task.input_layout
    if is_yours:
        wanted = wanted._replace(hide=OFF.hide, history=OFF.history)
    elif policy is not None and policy.layout != layout:  # it brings its own
        layout = policy.layout
        hidden = [task.observation_space.variables[place].name for place in layout.hidden] if layout else []
        wanted = wanted._replace(hide=", ".join(hidden), history=layout.history if layout else OFF.history)
    if wanted == OFF:
        return None
    first = timeline.disturbances[0]
    has_ghost = not is_yours and bool(belief_ghosts(timeline, layout))
    return conditions_of(wanted, first.factors if first else {}, has_ghost)
