"""Teach an agent by DAgger, with a saved policy or the planner as its expert."""

from functools import partial

from upright.agents.algorithms.mpc import Mpc
from upright.agents.policies.policy import Policy
from upright.agents.training.experts import find_expert, in_full_view
from upright.agents.training.teach_by_expert import Labels, teach_by_expert, usual_labels
from upright.app.gui.services.context import AppContext
from upright.app.gui.widgets.controls import Segments, heading
from upright.app.gui.widgets.form import SettingsForm
from upright.sim.core.task import Task

from .from_policy import FromPolicyPage
from .replays import offer_taught

_DRIVERS = {"learner": "The learner", "expert": "The expert"}
_DRIVER_HINTS = {
    "learner": "DAgger: the expert labels the states that the learner's own mistakes lead to",
    "expert": "Behaviour cloning: the learner sees only the states that the expert visits",
}


class ExpertPage(FromPolicyPage):
    """Asks for an expert, who is to drive, and how many labels to use."""

    way = "teach by expert"
    caption = "the expert"

    def __init__(self, context: AppContext) -> None:
        super().__init__(context, "The expert")
        self.driver = Segments(_DRIVERS, _DRIVER_HINTS)
        self.form = SettingsForm(Labels(steps=usual_labels(self.task)), explained=True)
        controls = heading("Expert"), self.source, heading("Who drives"), self.driver, self.form, None
        self.arrange_way(*controls, centre=self.centre)
        self.list_sources()

    def set_task(self, task: Task) -> None:
        super().set_task(task)
        self.form.load(Labels(steps=usual_labels(task)))

    def other_sources(self) -> dict[str, str]:
        return {} if Mpc.unsupported_reason(in_full_view(self.task)) else {Mpc.name: "The planner, MPC"}

    def chosen_policy(self) -> Policy | None:
        return find_expert(Mpc.name, self.task) if self.source.value == Mpc.name else super().chosen_policy()

    def main_action(self) -> None:
        if not self.source.value:
            return
        values = {"steps": self.form.checked().steps, "expert_share": float(self.driver.value == "expert")}
        teach = partial(teach_by_expert, self.source.value, self.task, values)
        done = partial(offer_taught, self.context)
        self.context.wait_for("Teaching…", lambda worker: teach(progress=worker.report), done)
