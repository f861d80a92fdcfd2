"""The base of the Teach pages on which another policy is the teacher."""

from dataclasses import replace
from pathlib import Path

from upright.agents.algorithms.catalogue import algorithm_title
from upright.agents.files.library import Entry
from upright.agents.files.policy_file import load_policy
from upright.agents.policies.policy import Policy
from upright.app.gui.pages.page import STAGE
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.stage import Stage
from upright.app.gui.widgets.controls import Choice
from upright.app.gui.widgets.panes import Pane
from upright.app.model.stage.hud import Hud
from upright.app.model.stage.playback import Playback
from upright.sim.core.task import Task, score_text

from .page import TeachPage

_LISTED = 100  # of the best policies


def _title(entry: Entry) -> str:
    name = entry.name if entry.is_own else f"{algorithm_title(entry.algorithm)} {entry.variant}".strip()
    return name if entry.score is None else f"{name}, which scores {score_text(entry.score)}"


class _Shown(Playback):
    """A policy that is only there to be watched, so no key is offered."""

    def hud(self) -> Hud:
        return replace(super().hud(), hints=())


class FromPolicyPage(TeachPage):
    """Offers the task's policies as `source`, and plays the chosen one on a stage. A subclass may add other sources."""

    caption: str  # on the stage

    def __init__(self, context: AppContext, hint: str) -> None:
        super().__init__(context)
        self.source = Choice(hint=hint)
        self.source.chosen.connect(lambda _: self.source_changed())
        self.stage = Stage()
        self.centre = Pane(STAGE, self.stage, 78)
        self._playback: Playback | None = None
        self._shown: tuple[Task, str] | None = None

    def other_sources(self) -> dict[str, str]:
        """The titles of the sources that are not in the library, by keys that are no absolute paths."""
        return {}

    def idle_words(self) -> str:
        """What the stage says while no policy is chosen."""
        return "This task has no policy yet. Train one first"

    def chosen_policy(self) -> Policy | None:
        path = Path(self.source.value)
        return load_policy(path) if path.is_absolute() else None

    def enter(self) -> None:
        super().enter()
        self.context.library.refresh(self.list_sources)

    def leave(self) -> None:
        self.stage.release()

    def set_task(self, task: Task) -> None:
        super().set_task(task)
        self.source.clear()
        self.list_sources()

    def list_sources(self) -> None:
        entries = self.context.library.listing.on_task(self.task.name, "shipped", "policy", "run")[:_LISTED]
        self.source.fill({str(entry.path): _title(entry) for entry in entries} | self.other_sources())
        self.source_changed()

    def source_changed(self) -> None:
        """Put the chosen policy on the stage. A subclass extends this."""
        self.go.setEnabled(bool(self.source.value))
        if self._shown == (self.task, self.source.value):
            return
        self._shown = self.task, self.source.value
        self._playback = None
        if (policy := self.chosen_policy()) is not None:
            self._playback = _Shown(policy.task, self.context.keys, policy)
            self._playback.caption = self.caption

    def tick(self, seconds: float, frame: int) -> None:
        self.play(self._playback, seconds, self.idle_words())
