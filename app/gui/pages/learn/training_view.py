"""A stage and a plot on which a few runs learn, one after another."""

from collections.abc import Callable, Mapping
from typing import Literal

import numpy as np

from upright.agents.training.config import RunConfig
from upright.agents.training.run import Run
from upright.app.course.mission import Results
from upright.app.course.trial import measured
from upright.app.gui.pages.page import PLOTS, STAGE
from upright.app.gui.plots.plot import Plot
from upright.app.gui.services.context import AppContext
from upright.app.gui.services.worker import Worker
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.widgets.controls import progress_bar
from upright.app.gui.widgets.panes import Pane, Split
from upright.app.gui.widgets.theme import colours, sized
from upright.app.model.course.paced_runs import MANY_SEEDS, PacedRuns
from upright.app.model.stage.playback import Playback
from upright.app.model.training.curves import Curves
from upright.app.palette import mix
from upright.app.report.series import Series, range_without_early_lows
from upright.sim.core.errors import UserError

_EVIDENCE_STYLES: tuple[Literal["solid", "dashed", "dotted"], ...] = ("dashed", "dotted", "solid")


class TrainingView:
    """Trains a mission's or an exercise's runs on a worker, and shows them on a stage and a plot."""

    def __init__(self, context: AppContext) -> None:
        self.context = context
        self.player = PlayerPanel(context, Playback(context.task, context.keys))
        self.bar = sized(progress_bar(), width=120)
        self.plot = sized(Plot(self.bar, placeholder="Its learning is plotted here."), minimumHeight=170)
        self.panes = Split("centre", True, [Pane(STAGE, self.player, 64), Pane(PLOTS, self.plot, 36, rank=1)], 71)
        self.worker: Worker | None = None
        self.plots = "return"  # or "greedy", or "length"
        self.typical_run: Run | None = None  # the median seed of the latest try, once that is over
        self._paced_runs: PacedRuns | None = None
        self._before: PacedRuns | None = None
        self._evidence: dict[str, PacedRuns] = {}  # the runs that test a prediction, by name
        self._evidence_averaged = False  # a line for each seed would be too many
        self.evidence_worker: Worker | None = None
        self._drawn: object = None

    @property
    def curves_on_stage(self) -> Curves | None:
        """The curves of the seed that is on the stage."""
        if self._paced_runs is None or not (curves := self._paced_runs.curves):
            return None
        typical = (one for one in curves if self.typical_run and one.config is self.typical_run.config)
        return next(typical, curves[-1])

    def clear(self) -> None:
        self.stop()
        if self.evidence_worker is not None:
            self.evidence_worker.cancel()
        self._paced_runs = self._before = self.evidence_worker = self.typical_run = None
        self._evidence = {}
        self._draw()

    def stop(self) -> None:
        if self.worker is not None:
            self.worker.cancel()
            self.player.playback.caption = "stopped"
        self.worker = None

    def start(self, config: Callable[[], RunConfig], seeds: int, done: Callable[[list[Run] | UserError], None]) -> None:
        """Train the player's settings. `config` is called on the training thread."""
        self.stop()
        self._before = self._paced_runs or self._before
        self._paced_runs = self.typical_run = None

        def work(worker: Worker) -> list[Run] | UserError:
            try:
                paced_runs = PacedRuns(config(), seeds)
                worker.report(0)
                self._paced_runs = paced_runs
                return paced_runs.work(worker.report)
            except UserError as error:
                return error

        def ended(worker: Worker) -> None:
            if worker is self.worker:
                self._follow()
                self.worker = None
                if isinstance(runs := worker.result, list):
                    self._show_typical(runs)
                self.player.playback.start_again()
                if worker.result is not None:
                    done(worker.result)

        self.worker = self.context.start(work, ended)

    def start_evidence(
        self, configs: Mapping[str, RunConfig], seeds: int, done: Callable[[str, Results], None]
    ) -> None:
        """Train the runs that test a prediction in turn, off the stage. Each is plotted in grey once it is over."""
        name, *later = configs
        paced_runs = PacedRuns(configs[name], seeds, slowed=False)

        def ended(worker: Worker) -> None:
            if worker is not self.evidence_worker or worker.result is None:
                return
            self._evidence[name] = paced_runs
            if later:
                self.start_evidence({one: configs[one] for one in later}, seeds, done)
            self._evidence_averaged = seeds >= MANY_SEEDS or bool(later) or len(self._evidence) > 1
            self._draw()
            done(name, worker.result)

        self.evidence_worker = self.context.start(lambda worker: measured(paced_runs.work(worker.report)), ended)

    def _show_typical(self, runs: list[Run]) -> None:
        """Put the last policy of the median seed on the stage."""
        greedy = self.plots == "greedy"
        playback = self.player.playback
        run = sorted(runs, key=lambda one: measured([one])["score" if greedy else "overall"])[(len(runs) - 1) // 2]
        self.typical_run = run
        playback.pilot.policy = run.last()
        playback.caption = "after training, a middling seed" if len(runs) > 1 else "after training"

    def _follow(self) -> None:
        """Put the policy that is being trained on the stage."""
        if (paced_runs := self._paced_runs) is not None and paced_runs.policy is not None:
            if self.player.playback.task != paced_runs.config.task:
                self.player.set_playback(Playback(paced_runs.config.task, self.context.keys))
            playback = self.player.playback
            playback.pilot.policy = paced_runs.policy
            playback.caption = "learning" if paced_runs.policy.nbytes else "planning"  # `mpc` has no weights
            playback.crowd.kind = "swarm"
            if paced_runs.seeds > 1:
                playback.caption += f", seed {len(paced_runs.curves)} of {paced_runs.seeds}"

    def _draw(self) -> None:
        p = colours()
        nothing = np.zeros(0)
        lines: list[Series] = []
        for (name, one), style in zip(self._evidence.items(), _EVIDENCE_STYLES, strict=False):
            look = Series(name, nothing, nothing, p.muted, width=1.5, style=style)
            lines += one.lines_like(look, p, self.plots, self._evidence_averaged)
        if self._before is not None:
            look = Series("the try before", nothing, nothing, mix(p.panel, p.muted, 0.45))
            lines += self._before.lines_like(look, p, self.plots)
        if self._paced_runs is not None:
            lines += self._paced_runs.lines(p, self.plots)
        if paced_runs := self._paced_runs or next(iter(self._evidence.values()), None):
            reach = max((one.x[-1] for one in lines if len(one.x)), default=0)
            if self.plots == "greedy" and (goal := paced_runs.config.task.solved_score) is not None:
                lines.append(Series("solved", np.array([0.0, reach]), np.full(2, goal), p.good, style="dashed"))
        self.plot.show_series(lines, paced_runs.axis if paced_runs else "", self.plots, range_without_early_lows(lines))

    def tick(self, frame: int) -> None:
        self.bar.setVisible(self.worker is not None)
        self.player.playback.crowd.learning = self.worker is not None
        if self.worker is not None:
            self.bar.setValue(round(self.worker.share * self.bar.maximum()))
            self._follow()
        if (
            frame % 12 == 0
            and (now := (id(self._paced_runs and self._paced_runs.curves), colours().name)) != self._drawn
        ):
            self._drawn = now
            self._draw()
