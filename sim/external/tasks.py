"""Any environment with Gymnasium's interface, as a task."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import Any

from upright.sim.core.errors import UserError
from upright.sim.core.spaces import Continuous
from upright.sim.core.task import Task

from . import naming, scouting, spaces
from .arguments import MAX_STEPS, Arguments
from .guest import Guest
from .origin import Origin
from .physics import GymPhysics, model_of
from .scene import PictureScene


class NeedsArguments(UserError):
    def __init__(self, origin: Origin, missing: list[str]) -> None:
        self.origin, self.missing = origin, missing
        super().__init__(
            f"The environment '{origin.name}' needs a value for {' and '.join(missing)}. Give it as a setting: "
            + " ".join(f"--set {name}=VALUE" for name in missing)
        )


class Acquaintance:
    """What is known of an environment with certain arguments. What takes play to find out waits until it is needed."""

    def __init__(self, origin: Origin, params: Arguments) -> None:
        self.origin, self.params = origin, params
        with Guest(origin, params) as guest:
            spec = origin.spec or getattr(guest.env, "spec", None)  # a factory may make a registered one
            self.own_limit, goal = (getattr(spec, name, None) for name in ("max_episode_steps", "reward_threshold"))
            goal = getattr(guest.core, "reward_threshold", None) if goal is None else goal
            self.actions = actions = spaces.actions_of(guest)
            self.reader = guest.reader = spaces.reader_for(guest, actions)
            sample = partial(scouting.sample, guest, actions, self.own_limit or MAX_STEPS)
            observed = spaces.observations(guest, self.reader, sample if params.adapter > 1 else None)
            metadata, model = getattr(guest.env, "metadata", None) or {}, model_of(guest.env)
            rate, self.render_modes = metadata.get("render_fps"), metadata.get("render_modes") or ()
            about = (type(guest.core).__doc__ or "").strip().partition("\n")[0]
        finite = self.reader.counted
        rate = rate if isinstance(rate, int | float) and rate > 0 else 4 if finite else 30
        self.task = OutsideTask(
            name=origin.name,
            title=origin.title,
            idea=about if 10 < len(about) < 160 and about.endswith(".") else "A Gymnasium environment.",
            params=params,
            observation_space=observed,
            action_space=actions,
            build=lambda task, count: GymPhysics(task, count, self.guest),
            goal=lambda _: float(goal) if isinstance(goal, int | float) else None,
            scene_type=PictureScene,
            controls=naming.stick(actions, rate)
            if isinstance(actions, Continuous)
            else naming.keys(actions, finite, rate),
            step_seconds=1 / rate,
            map_axes=(0, min(1, observed.size - 1)),
            preset_table="tables other-tables" if finite else "others",
            rules=lambda _: model,
            external=True,
            reader=None if self.reader.plain else self.reader,
            known=self,
        )

    def guest(self) -> Guest:
        return Guest(self.origin, self.params, self.reader)

    @cached_property
    def limit(self) -> int:
        if self.own_limit or self.params.adapter == 1:
            return min(self.own_limit or scouting.ENDLESS_LIMIT, MAX_STEPS)
        with self.guest() as guest:
            return scouting.time_limit(guest, self.actions, self.reader.counted)

    @cached_property
    def repeats(self) -> bool:
        return scouting.repeats(self.guest, self.actions, self.own_limit or MAX_STEPS)


@dataclass(frozen=True, kw_only=True)
class OutsideTask(Task):
    known: Acquaintance

    def configured(self, values: Mapping[str, Any]) -> Task:
        """A time limit that was found for other arguments is found again."""
        kept = dict(self.params)
        if self.max_steps == vars(self.known).get("limit"):
            del kept[self.params.limit]
        return outside_task(self.known.origin, kept | self.params.named(values))

    @property
    def standard(self) -> Task:
        """With every setting at its default, but for those that have none."""
        kept = (*self.params.required, "adapter")
        return outside_task(self.known.origin, {name: getattr(self.params, name) for name in kept})

    @property
    def max_steps(self) -> int:
        return int(getattr(self.params, self.params.limit))

    @property
    def repeats(self) -> bool:
        return self.known.repeats

    @property
    def open_ended(self) -> bool:
        return not self.known.own_limit


@lru_cache(256)
def _acquaintance(origin: Origin, adapter: int, arguments: tuple[tuple[str, Any], ...]) -> Acquaintance:
    return Acquaintance(origin, origin.settings.parse(dict(arguments, adapter=adapter)))


def outside_task(origin: Origin, values: Mapping[str, Any]) -> Task:
    kind = origin.settings
    named = kind.named(values)
    if missing := [name for name in kind.required if name not in named]:
        raise NeedsArguments(origin, missing)
    params = kind.parse(named)
    known = _acquaintance(origin, params.adapter, params.changed())
    return replace(known.task, params=params if kind.limit in named else params.replace(**{kind.limit: known.limit}))
