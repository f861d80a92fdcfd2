"""The panel that shows the action values, the value estimate, the policy map and the network of the agent on stage."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout

from upright.agents.policies.planning import PlanningPolicy
from upright.agents.policies.policy import Policy
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.widgets.controls import Choice, Segments, heading, label, tip
from upright.app.gui.widgets.layout import Panel, column, holder, row
from upright.app.gui.widgets.panes import fill_button
from upright.app.gui.widgets.theme import px
from upright.app.model.inspection import AgentState, drawn_network, first_map_axes, input_space
from upright.sim.core.task import Task

from .plan_view import PlanView
from .views import ActionBars, NetworkView, StateMap, TableView, ValueTrace


class Inspector(Panel):
    """Arranges the inspector's views, and gives each the agent's state in turn."""

    def __init__(self, player: PlayerPanel) -> None:
        super().__init__()
        self._player = player
        self.views = ActionBars(76), ValueTrace(64), StateMap(130), NetworkView(92)
        bars, trace, self.map, network = self.views
        trace.setToolTip(
            tip(
                "The discounted reward that the agent predicted from each step on, and what it has received since. "
                "Until the episode ends, a dashed line adds the agent's own guess at what is still to come."
            )
        )
        self.map.setToolTip(
            tip(
                "What the agent would do, or expect, if only these two variables were different. The dot is now. "
                "The stronger an action's colour, the surer the agent is of it, or the harder it pushes that way."
            )
        )
        network.setToolTip(
            tip("A sample of each layer's units, and the links that carry most. Blue is positive and orange negative.")
        )
        self.layer = Segments(
            {"action": "Action", "value": "Value", "novelty": "New"},
            {"novelty": "The states that still seem new to a curious agent"},
        )
        self.layer.buttons["novelty"].hide()
        self.across = Choice(hint="The variable across the map")
        self.up = Choice(hint="The variable up the map")
        self.dimension = Choice(hint="The number of the action that is mapped, and drawn above")
        for control in (self.layer, self.across, self.up, self.dimension):
            control.chosen.connect(self._update_map)
        self._list_variables(player.playback.task, None)
        arrows = {"→": self.across, "↑": self.up}
        self._axes = column(*(row(label(arrow, "note"), one, grow=one) for arrow, one in arrows.items()), spacing=3)
        self._map_box = holder(
            column(row(label("Map", "note"), None, self.layer), self.dimension, self.map, self._axes, spacing=4)
        )
        self.table = TableView(130)
        self.table.hide()
        groups = column(bars, trace, spacing=4), column(self._map_box, self.table)
        self._groups = column(*groups, network, spacing=6)
        for place, share in enumerate((5, 8, 4)):
            self._groups.setStretch(place, share)
        title = row(heading("Inside the agent"), None, fill_button(self))
        self._body = holder(self._groups)
        self._body.hide()
        self.empty = label("When an agent is on the stage, this shows what it wants to do, and why.", "note", wrap=True)
        self.empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.plan = PlanView()
        self.plan.hide()
        self.setLayout(layout := column(title, self._body, self.empty, self.plan, grow=self._body, spacing=0))
        layout.setStretch(2, 1)
        layout.setStretch(3, 1)
        layout.setContentsMargins(10, 4, 10, 8)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Put the views side by side when the panel is wide, as when it fills the window."""
        is_wide = self.width() > 1.2 * self.height()
        self._groups.setDirection(QBoxLayout.Direction.LeftToRight if is_wide else QBoxLayout.Direction.TopToBottom)
        self._groups.setSpacing(24 if is_wide else 6)
        has_room = not is_wide and self.width() > px(380)
        self._axes.setDirection(QBoxLayout.Direction.LeftToRight if has_room else QBoxLayout.Direction.TopToBottom)

    def _list_variables(self, task: Task, policy: Policy | None) -> None:
        self._spaces = (task.observation_space, task.action_space, policy and policy.layout)
        inputs = input_space(task, policy)
        space = task.action_space
        self.dimension.clear()
        self.dimension.fill({str(n): name for n, name in enumerate(space.names) if space.continuous})
        for choice, index in zip((self.across, self.up), first_map_axes(task, inputs), strict=True):
            choice.fill({str(n): variable.name for n, variable in enumerate(inputs.axes)})
            choice.setCurrentIndex(index)
        self.map.agent = None
        self._update_map()

    def _update_map(self) -> None:
        self.map.across = max(0, self.across.currentIndex())
        self.map.up = max(0, self.up.currentIndex())
        self.map.layer = self.layer.value
        self.map.dimension = self.views[0].dimension = max(0, self.dimension.currentIndex())
        self.dimension.setVisible(self.dimension.count() > 1 and self.map.layer == "action")
        self.map.update()

    def _agent_state(self) -> AgentState | None:
        if (sandbox_model := self._player.sandbox_model) is not None:
            return AgentState(sandbox_model.policy, sandbox_model.task, list(sandbox_model.trail))
        return AgentState.flying(self._player.playback.pilot.policy, self._player.playback.timeline)

    def _show_plan(self) -> None:
        """Show the one view of a policy that plans, in place of the others."""
        self._body.hide()
        self.empty.hide()
        source = self._player.sandbox_model or self._player.playback.timeline
        if (thought := None if source is None else source.thought) is not self.plan.thought:
            self.plan.thought = thought
            self.plan.update()

    def tick(self, frame: int) -> None:
        """Redraw one view. Each gets ten frames a second, among those that the plots leave free."""
        if not self.isVisible() or frame % 6 < 2:
            return
        self.plan.setVisible(plans := isinstance(self._player.playback.pilot.policy, PlanningPolicy))
        if plans:
            self._show_plan()
            return
        agent = self._agent_state()
        has_policy = agent is not None or self._player.playback.pilot.policy is not None
        self._body.setVisible(has_policy)
        self.empty.setVisible(not has_policy)
        if agent is not None:
            self.views[1].setVisible(agent.timeline is not None)
            self.layer.buttons["novelty"].setVisible(agent.policy.novelty is not None or self.map.layer == "novelty")
        task = self._player.playback.task
        policy = self._player.playback.pilot.policy if agent is None else agent.agent
        if (task.observation_space, task.action_space, policy and policy.layout) != self._spaces:
            self._list_variables(task, policy)
        self._map_box.setVisible(not task.finite)
        self.table.setVisible(task.finite)
        self.views[3].setVisible(not task.finite or (agent is not None and drawn_network(agent.policy) is not None))
        view = self.table if task.finite and frame % 6 == 4 else self.views[frame % 6 - 2]
        if agent is not None or view.agent is not None:
            view.agent = agent
            view.update()
