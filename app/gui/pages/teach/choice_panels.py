"""The panels of the page on which a person chooses between clips."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QLineF, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPen

from upright.agents.algorithms.explanation import Explanation
from upright.agents.preferences.clips import Pair
from upright.agents.preferences.reward_model import LearntReward
from upright.app.gui.inspector.views import StateMap
from upright.app.gui.microscope.charts import ChartView
from upright.app.gui.microscope.rule import RuleView
from upright.app.gui.microscope.source import show_source
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.stage import Stage
from upright.app.gui.widgets.canvas import LINE, Align, Canvas, polyline
from upright.app.gui.widgets.controls import Choice, Line, button, heading, label, tip
from upright.app.gui.widgets.layout import Panel, column, row
from upright.app.gui.widgets.theme import colours, sized
from upright.app.model.inspection import AgentState
from upright.app.model.stage.clip_player import AgentPlayer, ClipPlayer
from upright.app.palette import mix
from upright.sim.core.arrays import Array
from upright.sim.core.number_text import fixed, typeset
from upright.sim.core.task import Task

_NOTHING_LEARNT = "The learnt reward appears here after your first few choices."


def plain_stage(name: str) -> Stage:
    """A stage that only shows, and takes neither the mouse nor the keyboard."""
    stage = Stage()
    stage.setAccessibleName(name)
    stage.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    stage.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
    return stage


class RewardStrip(Canvas):
    """The learnt reward along a clip, with a line at the moment on screen."""

    def __init__(self) -> None:
        super().__init__()
        sized(self, height=58)
        self.rewards: Array | None = None
        self.span = (0.0, 1.0)  # of the rewards that it has room for. The two strips share it
        self.seconds = 0.0
        self.share_played = 0.0

    def draw(self, painter: QPainter) -> str:
        if self.rewards is None:
            return _NOTHING_LEARNT
        p = colours()
        top = QRectF(0, 0, self.box.width(), LINE)
        self.write(painter, top, f"Learnt reward, over {self.seconds:g} s")
        self.write(painter, top, typeset(f"average {fixed(float(self.rewards.mean()), 2)}"), Align.AlignRight, p.text)
        box = self.box.adjusted(0, LINE + 1, 0, 0)
        self.rounded_box(painter, box, mix(p.panel, p.raised, 0.5))
        low, high = self.span
        xs = np.linspace(box.left(), box.right(), len(self.rewards))
        ys = box.bottom() - 4 - (self.rewards - low) / ((high - low) or 1) * (box.height() - 8)
        painter.setBrush(QColor(mix(p.panel, p.agent, 0.25)))
        painter.drawPolygon(polyline(np.r_[xs[0], xs, xs[-1]], np.r_[box.bottom(), ys, box.bottom()]))
        painter.setPen(QPen(QColor(p.agent), 1.5))
        painter.drawPolyline(polyline(xs, ys))
        now = box.left() + min(self.share_played, 1) * box.width()
        painter.setPen(QPen(QColor(p.text), 1))
        painter.drawLine(QLineF(now, box.top(), now, box.bottom()))
        return ""


class ClipsPanel(Panel):
    """Two clips side by side, the learnt reward along each, and the buttons that choose."""

    def __init__(self, answer: Callable[[int | None], None], undo: Callable[[], None]) -> None:
        super().__init__()
        self.pair: Pair | None = None
        self._players: list[ClipPlayer] = []
        self._reward: LearntReward | None = None
        self.stages = plain_stage("Left clip"), plain_stage("Right clip")
        self.strips = RewardStrip(), RewardStrip()
        self.left = button("Left is better", partial(answer, 0), "arrow-left", hint="The left arrow key")
        self.neither = button("Cannot tell", partial(answer, None), "arrow-down", hint="The down arrow key")
        self.right = button("Right is better", partial(answer, 1), "arrow-right", hint="The right arrow key")
        self.undo = button("Undo", undo, "undo", "quiet", "Take back your last choice (Backspace)")
        self.standing = Line("field")
        for one in (self.left, self.neither, self.right):
            sized(one, height=36, minimumWidth=140)
        sides = (column(stage, strip, grow=stage) for stage, strip in zip(self.stages, self.strips, strict=True))
        clips = row(*sides, spacing=10)
        buttons = row(self.standing, self.left, self.neither, self.right, row(None, self.undo))
        for layout, places in ((clips, (0, 1)), (buttons, (0, 4))):
            for place in places:
                layout.setStretch(place, 1)
        self.setLayout(column(clips, buttons, margin=10, spacing=8, grow=clips))

    def show_pair(self, task: Task, pair: Pair | None, reward: LearntReward | None) -> None:
        """Play a pair, and draw this reward along it. It may be the pair that is playing already."""
        for one in (self.left, self.neither, self.right):
            one.setEnabled(pair is not None)
        if pair is self.pair and reward is self._reward:
            return
        if pair is not self.pair:
            self._players = [ClipPlayer(task, clip) for clip in pair or ()]
        self.pair = pair
        self._reward = reward
        along = [reward.along(clip) for clip in pair] if pair and reward else []
        for place, strip in enumerate(self.strips):
            strip.rewards = along[place] if along else None
            if along:
                strip.span = float(np.min(along)), float(np.max(along))
                strip.seconds = round(len(along[place]) * task.step_seconds, 1)
            strip.update()

    def tick(self, seconds: float) -> None:
        for stage, strip, player in zip(self.stages, self.strips, self._players, strict=False):
            stage.present(player, seconds)
            strip.share_played = player.position / len(player.clip.observations)
            strip.update()


class RewardMap(Panel):
    """The learnt reward over two of the observation's variables. The others are as the agent on stage has them."""

    def __init__(self) -> None:
        super().__init__()
        self.map = StateMap(120)
        self.map.layer = "reward"
        self.map.setToolTip(tip("What the agent is paid, if only these two variables were different. The dot is now."))
        self.across = Choice(hint="The variable across the map")
        self.up = Choice(hint="The variable up the map")
        top = row(heading("Reward"), label("→", "note"), self.across, label("↑", "note"), self.up)
        for place in (2, 4):
            top.setStretch(place, 1)
        self.setLayout(column(top, self.map, margin=8, grow=self.map))

    def set_task(self, task: Task) -> None:
        titles = {str(place): axis.name for place, axis in enumerate(task.observation_space.axes)}
        for place, choice in enumerate((self.across, self.up)):
            choice.fill(titles)
            choice.setCurrentIndex(min(place, len(titles) - 1))
        self.map.agent = None
        self.map.update()

    def show_reward(self, reward: LearntReward | None, player: AgentPlayer) -> None:
        timeline = player.timeline
        trail = timeline.exact[max(0, timeline.now - 120) : timeline.now + 1]
        self.map.agent = AgentState(replace(player.policy, layout=None), player.task, trail)
        self.map.reward = reward.of_states if reward else None
        self.map.across = self.across.currentIndex()
        self.map.up = self.up.currentIndex()
        self.map.update()


class UpdateView(Panel):
    """The microscope's view of the reward's latest update."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self.explanation: Explanation | None = None
        self.summary = label("One update of the reward appears here after your first few choices.", "field")
        self._which = label(role="note")
        self.rule = RuleView(context)
        self.rule.clicked.connect(lambda equation: show_source(self.window(), equation))
        self.charts = ChartView(), ChartView()
        body = row(self.rule, *self.charts, spacing=14)
        for place, (widget, share) in enumerate(zip((self.rule, *self.charts), (50, 24, 26), strict=True)):
            body.setStretch(place, share)
            if isinstance(widget, ChartView):
                widget.picked.connect(self._choose)
        self.setLayout(column(row(self.summary, None, self._which), body, margin=8, grow=body))

    def show_update(self, explanation: Explanation | None) -> None:
        if explanation is not None and explanation is not self.explanation:
            self.explanation = explanation
            self.summary.setText(explanation.summary)
            self._choose(explanation.focus or 0)

    def _choose(self, sample: int) -> None:
        if (found := self.explanation) is not None:
            sample = min(max(sample, 0), found.samples - 1)
            self._which.setText(f"{found.noun} {sample + 1} of {found.samples}")
            self.rule.show_rule(found.rule, sample)
            for view, chart in zip(self.charts, found.charts, strict=True):
                view.show_chart(chart, sample, found.samples)
