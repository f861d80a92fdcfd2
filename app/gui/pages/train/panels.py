"""The Train page's panels: where they go, and the buttons that open and close them."""

from PySide6.QtWidgets import QWidget

from upright.app.gui.pages.page import INSIDE, MICROSCOPE, PLOTS, STAGE, Page
from upright.app.gui.plots.diagnosed_plots import DiagnosedPlots
from upright.app.gui.widgets.layout import Panel, column, holder
from upright.app.gui.widgets.panes import GAP, Pane, Split
from upright.app.gui.widgets.theme import sized

from .editing import Editing
from .run_bar import RunBar

SETTINGS = "Settings"


class TrainPanels:
    """Lays out the page. At first the stage and the plots stand side by side. Any other panel sends the plots below."""

    def __init__(
        self,
        page: Page,
        bar: RunBar,
        setup: QWidget,
        microscope: QWidget,
        editing: Editing,
        plots: DiagnosedPlots,
        story: QWidget,
    ) -> None:
        assert page.player is not None
        self._context = page.context
        self._player = page.player
        self._bar = bar
        self._story = story
        self._plots = plots
        self._inspected_before_editing = False
        centre = [
            Pane(STAGE, page.player, 13.6, wants=(0, 240)),
            Pane(MICROSCOPE, microscope, 11.5, wants=(880, 350)),
            Pane(PLOTS, holder(column(plots, story, grow=plots, spacing=GAP)), 6.4, rank=1),
        ]
        self._centre = Split("centre", True, centre, 58, row_for=(STAGE, PLOTS))
        settings = sized(Panel(column(setup, margin=10)), minimumWidth=276)
        panes: list[Pane | Split] = [
            Pane(SETTINGS, settings, 22, rank=2, most=400, closed=True),
            self._centre,
            Pane(INSIDE, sized(editing, minimumWidth=244), 20, rank=1, most=420, closed=True),
        ]
        page.lay_out("train", panes, bar)
        self._panes = page.panes
        self._panes.arranged.connect(self._show_arrangement)
        plots.card_toggled.connect(self._show_arrangement)
        bar.settings.clicked.connect(lambda: self._toggle(SETTINGS))
        bar.inside.clicked.connect(lambda: self._toggle(INSIDE))
        bar.microscope.clicked.connect(self.switch_microscope)
        editing.switch.clicked.connect(self._make_room_to_edit)
        self.set_microscope(self._context.recall("microscope") == "yes")

    def _show_arrangement(self) -> None:
        self._bar.settings.setChecked(self._panes.showing(SETTINGS))
        self._bar.inside.setChecked(self._panes.showing(INSIDE))
        beside_the_stage = not self._centre.vertical and self._panes.showing(STAGE)
        self._story.setVisible(beside_the_stage and not self._plots.has_card)  # a diagnosis takes its place

    def _toggle(self, name: str) -> None:
        self._context.toggle_panel.emit(name)
        self._show_arrangement()

    @property
    def examining(self) -> bool:
        """Whether the microscope is open."""
        return self._bar.microscope.isChecked()

    def switch_microscope(self, on: bool) -> None:
        """Open or close the microscope for the user. In lecture mode it changes places with the plots."""
        self.set_microscope(on)
        self._context.panel_needed.emit(MICROSCOPE if on else PLOTS)

    def set_microscope(self, on: bool) -> None:
        self._bar.microscope.setChecked(on)
        self._context.remember("microscope", "yes" if on else "no")
        self._panes.offer(MICROSCOPE, on)
        if on and not self._panes.wanted(MICROSCOPE):
            self._panes.want(MICROSCOPE, True)
        self._player.frozen_frames = ()

    def _make_room_to_edit(self, editing: bool) -> None:
        """The editor takes the inspector's pane, which afterwards goes back to how it was."""
        if editing:
            self._inspected_before_editing = self._panes.wanted(INSIDE)
        self._panes.want(INSIDE, editing or self._inspected_before_editing)
        if editing and not self._panes.showing(INSIDE):
            self.set_microscope(False)
        if editing:
            self._context.panel_needed.emit(INSIDE)
