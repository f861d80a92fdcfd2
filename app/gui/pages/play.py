"""Play: fly by hand, race an agent's ghost, or topple an agent."""

from collections.abc import Callable
from functools import partial

from upright.agents.files.policy_file import load_policy
from upright.agents.policies.policy import Policy
from upright.agents.training.planner import planner
from upright.app.course.rivals import ladder
from upright.app.gui.services.context import AppContext
from upright.app.gui.stage.player_panel import PlayerPanel
from upright.app.gui.widgets.controls import Choice, Fold, Segments, button, checkbox, heading, label, tip
from upright.app.gui.widgets.form import SettingsForm
from upright.app.gui.widgets.layout import Panel, column, holder, row, scrolling
from upright.app.gui.widgets.panes import Pane
from upright.app.gui.widgets.theme import set_glyph
from upright.app.model import opponents
from upright.app.model.opponents import Opponent
from upright.app.model.stage.ghost_race import RACE_STARTS, GhostRace
from upright.app.model.stage.hand_play import HandPlay
from upright.app.model.stage.topple import BUDGET, ToppleGame, reason_against
from upright.app.model.warm_up import ready
from upright.sim.catalogue import is_standard, standard
from upright.sim.core.errors import UserError, plain_words
from upright.sim.core.imperfections import OF_THE_AGENT, OFF
from upright.sim.core.task import GENTLE, Task

from .level_list import LevelList
from .page import STAGE, Page
from .task_picker import TaskPicker
from .workshop.edit_button import add_edit_button

_GAMES = {"solo": "Solo", "race": "Race", "topple": "Topple it"}
_GAME_HINTS = {
    "solo": "Fly by hand, and beat your best score.",
    "race": f"You and an agent's ghost get the same {RACE_STARTS} starts. The higher total wins.",
    "topple": f"You have {BUDGET} points to spend on bringing an agent down. What is left is your score.",
}
_COACHES = {"agent": "Trained agent", "planner": "Planner"}
_COACH_HINTS = {
    "agent": "The advice follows what a trained agent would do.",
    "planner": "The advice follows a plan made in this very world, so it suits any settings and any design.",
}


class _GamePanel(PlayerPanel):
    """A player panel whose Space and pause keys also work in Topple it."""

    @property
    def topple_game(self) -> ToppleGame | None:
        return self.sandbox_model if isinstance(self.sandbox_model, ToppleGame) else None

    def toggle_pilot(self) -> None:
        if (game := self.topple_game) is None:
            super().toggle_pilot()
        elif game.result is None:
            self.toggle_pause()
        else:
            game.restart()

    def toggle_pause(self) -> None:
        if (game := self.topple_game) is None:
            super().toggle_pause()
        elif game.result is None:
            game.paused = not game.paused
            game.cancel_shove()


class PlayPage(Page):
    """The Play page."""

    player: _GamePanel

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.task = context.task
        self.level = context.level
        self.hand_play = HandPlay(context.task, context.keys)
        self._opponents: dict[str, Opponent] = {}
        self._sent: Opponent | None = None  # by another page
        self._opponent: Policy | None = None
        self.player = _GamePanel(context, self.hand_play)
        self.change_design = add_edit_button(self.player)

        self.tiles = TaskPicker()
        self.tiles.chosen.connect(self.set_task)
        self.games = Segments(_GAMES, _GAME_HINTS)
        self.games.chosen.connect(self.set_game)
        self._about = label(role="note", wrap=True)
        self.rivals = Choice(hint="The agent that you play against")
        self.rivals.chosen.connect(lambda _: self._begin())
        self._rival_box = holder(column(heading("Opponent"), self.rivals))
        self.levels = LevelList()
        self.levels.chosen.connect(self._set_level)
        self.bests = self.levels.bests
        self.coach = checkbox("Coach: show what to press", self._set_coach, "A coached attempt is only practice.")
        self.coaches = Segments(_COACHES, _COACH_HINTS)
        self.coaches.chosen.connect(lambda _: self._set_coach(self.coach.isChecked()))
        self._level_box = holder(column(row(heading("Level"), None, heading("Your best")), self.levels))
        self.best = label("–", "large")  # in place of the levels, for a game that has none
        self._best_box = holder(column(heading("Your best"), self.best))
        self._rules = label(role="note", wrap=True)
        self.form = SettingsForm()
        self.form.unfold(True)
        self.form.changed.connect(lambda: self.set_task(self.task.configured(self.form.values.model_dump())))
        self.form.hide()
        self._settings_box = holder(column(Fold("Task settings", self.form.setVisible), self.form))
        self.teach = button("Teach it from your replays", self._teach, "school")
        self.go = button("Start", self.main_action, "play", "main")

        coaching = self.coach, self.coaches
        boxes = self._rival_box, self._level_box, self._best_box, self._rules, *coaching, self._settings_box
        sections = scrolling(column(self.tiles, heading("Game"), self.games, self._about, *boxes, None, spacing=9))
        side = Panel(column(sections, self.teach, self.go, margin=10, grow=sections))
        self.arrange("play", ("Task and level", side), Pane(STAGE, self.player, 78))
        context.library.changed.connect(self._library_changed)
        self.set_task(context.task)

    @property
    def game(self) -> str:
        return self.games.value

    # What other pages ask for.

    def race_against(self, policy: Policy, name: str) -> None:
        """Race a policy on its own task, with the settings that it was trained with."""
        self._play_against(policy, name, "race")

    def topple(self, policy: Policy, name: str) -> None:
        """Play Topple it against a policy."""
        if reason := reason_against(policy.task):
            raise UserError(reason)
        self._play_against(policy, name, "topple")

    def _play_against(self, policy: Policy, name: str, game: str) -> None:
        self._take_task(policy.task)
        self.level = self.task.level(self.level)  # the gentle level has other physics than the policy learnt
        self._sent = opponents.sent_opponent(policy, name)
        self.games.set(game)
        self._list_opponents()
        self.rivals.set(self._sent.key)
        self._begin()

    def enter(self) -> None:
        if self.context.task != self.task:
            self.set_task(self.context.task)
        self.context.library.refresh()
        self._update_lists()

    # What the side panel chooses.

    def set_task(self, task: Task) -> None:
        is_another_task = task.name != self.task.name
        self._take_task(task)
        self._list_opponents(afresh=is_another_task)
        self._begin()

    def _take_task(self, task: Task) -> None:
        if task.name != self.task.name:
            self._sent = None
        self.task = self.context.task = task
        wanted = self.context.level
        self.level = wanted if wanted in task.levels and is_standard(task) else task.level(wanted)
        self.tiles.set(task)
        shown = {one.name for one in task.params.declared() if not one.reward}  # nothing learns from a reward here
        shown -= set(OF_THE_AGENT)  # each agent brings its own
        self.form.load(task.params, shown - {"physics"} if task.judge() else shown)
        reason = reason_against(task)
        self.games.buttons["topple"].setEnabled(not reason)
        self.games.buttons["topple"].setToolTip(tip(reason or _GAME_HINTS["topple"]))
        if reason and self.game == "topple":
            self.games.set("solo")

    def set_game(self, game: str) -> None:
        self.games.set(game)
        self._list_opponents(afresh=True)
        self._begin()

    def _set_level(self, level: str) -> None:
        """Change the level and start again, since an attempt is ranked by the level that it was played on."""
        changes_physics = (level == GENTLE) != (self.level == GENTLE)
        self.context.remember("level", level)
        self.level = level
        self._list_opponents(afresh=changes_physics and self._chosen is not None and self._chosen.rung is not None)
        self._begin()

    def _set_coach(self, on: bool) -> None:
        """Switch the coach on or off. It follows the top of the ladder, or else the opponent, or else a planner."""
        task = self.hand_play.task
        needs_an_agent = task.coaching is None or task.coaching.cost is None
        self.coaches.setVisible(on and self._can_plan and needs_an_agent and self._opponent is not None)
        if on and self._can_plan and (self._opponent is None or self.coaches.value == "planner"):
            self.hand_play.coach = planner(task.configured({name: getattr(OFF, name) for name in OF_THE_AGENT}))
            return
        coach = self._opponent if on else None
        if coach is not None and self._chosen is not None and (self._chosen.rung is not None or self.task.coaching):
            coach = next((load_policy(rival.path) for rival in ladder(self.task.name)[-1:]), coach)
        self.hand_play.coach = coach

    @property
    def _can_plan(self) -> bool:
        return self.task.planning is not None

    # The opponents.

    @property
    def _chosen(self) -> Opponent | None:
        return self._opponents.get(self.rivals.value)

    def _list_opponents(self, afresh: bool = False) -> None:
        """Fill the list of opponents. The choice stays, unless it is gone or is to be made `afresh`."""
        listing = self.context.library.listing
        before = self.rivals.value
        if self.game == "topple":
            found = opponents.topple_opponents(self.task, listing, before)
        else:
            found = opponents.race_opponents(self.task, self.level, listing, before)
        self._opponents = {one.key: one for one in filter(None, [self._sent, *found])}
        self.rivals.fill({key: one.title for key, one in self._opponents.items()} or {"": "Train one first"})
        if before not in self._opponents or (afresh and self._chosen is not self._sent):
            self.rivals.setCurrentIndex(0)
            self._choose_next_rival()

    def _choose_next_rival(self) -> None:
        """Choose the first rival of the ladder that has not been beaten, or else its last."""
        rivals = [one for one in self._opponents.values() if one.rung is not None]
        beaten = opponents.beaten_rivals(self.task, self.level)
        if rivals:
            self.rivals.set(next((one for one in rivals if one.name not in beaten), rivals[-1]).key)

    def _load_opponent(self) -> None:
        self._opponent = None
        if (chosen := self._chosen) is not None:
            self.hand_play.rival_name = chosen.name
            try:
                self._opponent = opponents.loaded_for(chosen, self.task)
            except UserError as error:
                if self.game != "solo":
                    self.context.said.emit(str(error))
        self.hand_play.rival = self._opponent if self.game == "race" else None

    def _library_changed(self) -> None:
        if self.isVisible() and not self.rivals.view().isVisible():
            self._update_lists()

    def _update_lists(self) -> None:
        before = self.rivals.value
        self._list_opponents()
        if self.rivals.value == before:
            self._show_standing()
        elif self.game == "solo":
            self._load_opponent()
            self._set_coach(self.coach.isChecked())
            self._show_standing()
        else:
            self._begin()

    # The game.

    def _begin(self) -> None:
        """Put the chosen game on the stage."""
        task = standard(self.task).at_level(GENTLE) if self.level == GENTLE else self.task
        self.hand_play = HandPlay(task, self.context.keys)
        self.hand_play.clock.level = self.level
        self.hand_play.on_race = self._raced
        self.player.set_playback(self.hand_play)
        self._load_opponent()
        self._set_coach(self.coach.isChecked())
        if self.hand_play.rival is not None:
            self.hand_play.start_race()
        self._begin_toppling()
        self._show_standing()
        if not any(box.isAncestorOf(self.focusWidget() or self) for box in (self.form, self._rival_box)):
            self.focus_stage()

    def _begin_toppling(self) -> None:
        """Start Topple it, if it is the game that is wanted and the kernels that it needs are compiled."""
        policy, chosen = self._opponent, self._chosen
        if self.game != "topple" or policy is None or chosen is None or not ready(policy.task.compiled):
            return
        game = ToppleGame(policy, chosen.name, self.context.keys)
        game.best = opponents.best_topple(policy)
        game.on_best = lambda points: self._save(partial(opponents.record_topple, policy, points))
        self.player.sandbox_model = game
        self._show_standing()

    def _save(self, record: Callable[[], None]) -> None:
        try:
            record()
        except (UserError, OSError) as error:
            self.context.said.emit(f"Your progress was not saved. {plain_words(error)}")
        self._show_standing()

    def _raced(self, race: GhostRace) -> None:
        """Record a fair win against a rival of the ladder, and move on to the next rival."""
        chosen = self._chosen
        is_usual_task = self.level == GENTLE or is_standard(self.task)
        if chosen is None or chosen.rung is None or not (race.won and race.fair and is_usual_task):
            return
        self._save(partial(opponents.record_win, self.task, self.level, chosen.name))
        self._list_opponents()
        above = ladder(self.task.name)[chosen.rung + 1 :]
        race.prize = f"You beat {chosen.name}. " + (f"Next is {above[0].name}" if above else "That is the top")
        if above:  # the card stays on the stage until the next race
            self.rivals.set(str(above[0].path))
            self._load_opponent()

    def _show_standing(self) -> None:
        """Show the parts of the side panel that the game needs, with the player's bests."""
        toppling = self.game == "topple"
        self._about.setText(self.task.idea if self.game == "solo" else _GAME_HINTS[self.game])
        self._rival_box.setVisible(self.game != "solo")
        has_levels = not toppling and len(self.task.levels) > 1
        self._level_box.setVisible(has_levels)
        self._best_box.setVisible(not has_levels)
        self._rules.setVisible(toppling)
        self.coach.setVisible(not toppling)
        if toppling:
            self.coaches.hide()
        self.player.pause_button.setVisible(not toppling)
        self._settings_box.setVisible(not toppling and self.level != GENTLE)
        self.teach.setVisible(self.game == "solo")
        self.rivals.setEnabled(bool(self._opponents))
        self.coach.setEnabled(self._opponent is not None or self._can_plan)

        personal_bests = self.context.library.listing.personal_bests
        bests = {level: score for (task, level), score in personal_bests.items() if task == self.task.name}
        self.levels.show_task(self.task, self.level, bests)
        self.hand_play.best = bests.get(self.level)
        self.best.setText("–" if toppling else self.bests[self.level].text())
        if (game := self.player.topple_game) is not None:
            self.best.setText("–" if game.best is None else f"{game.best} points")
            self._rules.setText(game.rules)

    def _teach(self) -> None:
        self.hand_play.record()
        self.context.teach_from.emit(self.task, (), None)

    def main_action(self) -> None:
        if self.game == "topple" or self.hand_play.by_turns:
            self.player.new_start()
        else:
            self.player.toggle_pilot()
        self.focus_stage()

    def _main_button(self) -> tuple[str, str]:
        """The main button's text and icon, which say what it would do now."""
        play = self.hand_play
        if self.game == "topple":
            return "New round", "refresh"
        if play.finished and play.race is not None:
            return ("Race again" if play.race.over else "Next start"), "flag-checkered"
        if play.finished:
            return "Try again", "refresh"
        if play.by_turns:
            return ("New start" if play.race is None else "Give up this start"), "refresh"
        if play.count or not play.clock.stopped:
            return "Pause", "pause"
        return ("Go on" if play.timeline and play.timeline.length else "Start"), "play"

    def tick(self, seconds: float, frame: int) -> None:
        if self.player.topple_game is None:
            self._begin_toppling()
        self.player.tick(seconds, frame)
        text, glyph = self._main_button()
        if text != self.go.text():
            self.go.setText(text)
            self.go.setAccessibleName(text)
            set_glyph(self.go, glyph)
