"""Any environment with Gymnasium's interface, as a task."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from upright.sim.core.errors import UserError
from upright.sim.core.imperfect import with_imperfections
from upright.sim.core.imperfections import refuse_unfitting
from upright.sim.core.masks import MaskForm, flat_mask
from upright.sim.core.model import Model
from upright.sim.core.spaces import Continuous, Vector
from upright.sim.core.task import Task

from . import naming, probing, spaces, toy_text
from .adapter import EnvAdapter
from .arguments import MAX_STEPS, Arguments
from .physics import GymPhysics
from .probing import Repeatability
from .scaling import usual_range
from .scene import PictureScene
from .source import EnvSource
from .wrapped_masks import wrapper_hiding_mask


class NeedsArguments(UserError):
    """The error for an environment whose constructor has arguments that were not given."""

    def __init__(self, source: EnvSource, missing: list[str]) -> None:
        self.source, self.missing = source, missing
        super().__init__(
            f"The environment '{source.name}' needs a value for {' and '.join(missing)}. Give it as a setting: "
            + " ".join(f"--set {name}=VALUE" for name in missing)
        )


def _preset_tables(finite: bool, continuous: bool) -> str:
    """The tables of a preset file for this kind of environment. Later ones override earlier ones."""
    if finite:
        return "tables other-tables"
    return "others other-continuous" if continuous else "others"


class EnvInfo:
    """What is known of an environment with certain arguments. What takes play to find out waits until it is needed."""

    def __init__(self, source: EnvSource, params: Arguments) -> None:
        self.source, self.params = source, params
        with EnvAdapter(source, params) as adapter:
            spec = source.spec or getattr(adapter.env, "spec", None)  # a factory may make a registered one
            self.own_limit = getattr(spec, "max_episode_steps", None)
            goal = getattr(spec, "reward_threshold", None)
            if goal is None:
                goal = getattr(adapter.core, "reward_threshold", None)
            self.actions = actions = adapter.actions
            self._may_hide_mask = params.use_masks and not actions.continuous and len(adapter.layers) > 1
            self.reader = spaces.reader_for(adapter, actions)
            observed = spaces.observations(adapter, self.reader)
            self._listed_model = toy_text.listed_model(adapter.env)
            metadata = getattr(adapter.env, "metadata", None) or {}
            about = (type(adapter.core).__doc__ or "").strip().partition("\n")[0]
        self.render_modes = metadata.get("render_modes") or ()
        finite = self.reader.counted
        rate = metadata.get("render_fps")
        if not (isinstance(rate, int | float) and rate > 0):
            rate = 4 if finite else 30
        controls = (
            naming.stick(actions, rate) if isinstance(actions, Continuous) else naming.keys(actions, finite, rate)
        )
        self.task = OutsideTask(
            name=source.name,
            title=source.title,
            idea=about if 10 < len(about) < 160 and about.endswith(".") else "A Gymnasium environment.",
            params=params,
            observation_space=observed,
            action_space=actions,
            build=with_imperfections(lambda task, count: GymPhysics(task, count, self.adapter)),
            goal=lambda _: float(goal) if isinstance(goal, int | float) else None,
            scene_type=PictureScene,
            controls=controls,
            step_seconds=1 / rate,
            map_axes=(0, min(1, observed.size - 1)),
            preset_table=_preset_tables(finite, actions.continuous),
            rules=lambda _: self.checked_model[0],
            external=True,
            reader=None if self.reader.plain else self.reader,
            known=self,
        )

    def adapter(self) -> EnvAdapter:
        use_masks = self.params.use_masks and not self.wrapper_hiding_mask
        adapter = EnvAdapter(self.source, self.params, self.reader)
        adapter.use_masks = use_masks
        return adapter

    @cached_property
    def limit(self) -> int:
        """The default time limit: its own, or else one found by probing."""
        if self.own_limit:
            return int(min(self.own_limit, MAX_STEPS))
        with self.adapter() as adapter:
            return probing.time_limit(adapter, self.actions, self.reader.counted)

    @cached_property
    def repeatability(self) -> Repeatability:
        return probing.repeatability(self.adapter, self.actions, self.own_limit or MAX_STEPS)

    @cached_property
    def measured_space(self) -> Vector:
        """The observed variables, each with the range that it has in random play."""
        with self.adapter() as adapter:
            seen = probing.sample(adapter, self.actions, self.own_limit or MAX_STEPS)
            centres, spreads = usual_range(*spaces.flat_bounds(adapter), seen)
        return spaces.with_ranges([one.name for one in self.task.observation_space.variables], centres, spreads)

    @cached_property
    def checked_model(self) -> tuple[Model | None, str]:
        """The model in its `P`, or None and the way in which real steps contradict it."""
        if self._listed_model is None:
            return None, ""
        with self.adapter() as adapter:
            try:
                return toy_text.checked_model(self._listed_model, adapter, self.own_limit or MAX_STEPS), ""
            except toy_text.WrongModel as error:
                return None, f"it does not follow its P: {error}"

    @cached_property
    def wrapper_hiding_mask(self) -> str:
        """The name of a wrapper that makes the mask untrue by changing the actions, if there is one."""
        if not self._may_hide_mask:
            return ""
        with EnvAdapter(self.source, self.params, self.reader) as adapter:
            return wrapper_hiding_mask(adapter)

    @cached_property
    def mask_form(self) -> MaskForm | None:
        """How it gives the masks to obey. With a true model, as Taxi has, every action is known to be allowed."""
        if self.actions.continuous or not self.params.use_masks or self.checked_model[0] is not None:
            return None
        if self.wrapper_hiding_mask:
            return None
        with self.adapter() as adapter:
            adapter.reset(0)
            if adapter.action_mask() is None:
                adapter.step(0)
            if adapter.action_mask() is None:
                return None
            given = flat_mask(adapter.given_mask())
            observed = adapter.observed_mask
        return MaskForm(len(given), observed is not None and np.array_equal(flat_mask(observed), given))


@dataclass(frozen=True, kw_only=True)
class OutsideTask(Task):
    """A task that is somebody else's environment."""

    known: EnvInfo

    def configured(self, values: Mapping[str, Any]) -> Task:
        """The same task with some settings changed. A time limit that was found by probing is found again."""
        refuse_unfitting(values, type(self.params).model_fields)
        kept = dict(self.params)
        if self.max_steps == vars(self.known).get("limit"):  # reading the property would start a probe
            del kept[self.params.limit]
        return outside_task(self.known.source, kept | self.params.named(values))

    @property
    def standard(self) -> Task:
        """The same task with every setting at its default, but for those that have none."""
        return outside_task(self.known.source, {name: getattr(self.params, name) for name in self.params.required})

    @property
    def max_steps(self) -> int:
        return int(getattr(self.params, self.params.limit))

    @property
    def repeats(self) -> bool:
        return self.known.repeatability is not Repeatability.NEVER

    @property
    def open_ended(self) -> bool:
        return not self.known.own_limit

    @property
    def masked(self) -> bool:
        return self.known.mask_form is not None

    @property
    def measured_space(self) -> Vector:
        return self.observation_space if self.finite else self.known.measured_space

    @property
    def why_no_model(self) -> str:
        return self.known.checked_model[1] or super().why_no_model

    def notices(self) -> list[str]:
        found = []
        if contradiction := self.known.checked_model[1]:
            found.append(f"{self.title} is scored by playing episodes, since {contradiction}.")
        if self.masked:
            found.append(
                f"{self.title} gives action masks, so only the actions that they allow are taken. "
                "To ignore them, set use_masks=false."
            )
        if wrapper := self.known.wrapper_hiding_mask:
            found.append(
                f"The action masks of {self.title} are ignored, since they come from beneath the wrapper {wrapper}, "
                "which changes the actions. To use masks, give that wrapper an action_masks() method."
            )
        if self.known.repeatability is Repeatability.NEVER:
            found.append(
                f"{self.title} does not repeat an episode from its seed and actions. It trains all the same, but a "
                "seed gives another run each time, and there are no replays or pictures. To mend that, take "
                "its random numbers from self.np_random."
            )
        if self.known.repeatability is Repeatability.IN_A_NEW_COPY and not self.known.source.is_stock:
            found.append(
                f"{self.title} carries something over from one episode to the next. Evaluations and a resumed run use "
                "new copies of it, which start without that. If it is not meant to, let reset undo all that step does, "
                "and leave out wrappers such as NormalizeObservation, which Upright has no need of."
            )
        return found


@lru_cache(256)
def _env_info(source: EnvSource, arguments: tuple[tuple[str, Any], ...]) -> EnvInfo:
    return EnvInfo(source, source.settings.parse(dict(arguments)))


def outside_task(source: EnvSource, values: Mapping[str, Any]) -> Task:
    """The task for an environment with these settings."""
    kind = source.settings
    refuse_unfitting(values, kind.model_fields)
    named = kind.named(values)
    if missing := [name for name in kind.required if name not in named]:
        raise NeedsArguments(source, missing)
    params = kind.parse(named)
    known = _env_info(source, (*params.changed(), ("use_masks", params.use_masks)))
    if kind.limit not in named:
        params = params.replace(**{kind.limit: known.limit})
    return replace(known.task, params=params).checked()
