"""Up to four stages, for a race."""

from PySide6.QtWidgets import QGridLayout, QWidget

from upright.app.model.stage.race import MAX_LANES, Race

from .stage import Stage


class RaceGrid(QWidget):
    def __init__(self, idle: str = "") -> None:
        super().__init__()
        self.race: Race | None = None
        self._idle = idle
        self.stages = [Stage() for _ in range(MAX_LANES)]
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(6)
        for stage in self.stages:
            stage.setMinimumSize(100, 70)
        self.hold(None)

    def hold(self, race: Race | None) -> None:
        self.race, count = race, len(race.lanes) if race else 1
        self.rest()
        across = 1 if count == 2 and self.height() > 0.8 * self.width() else 2
        for index, stage in enumerate(self.stages):
            self._grid.addWidget(stage, *divmod(index, across))
            stage.setVisible(index < count)

    def tick(self, seconds: float) -> None:
        if self.race is None:
            self.stages[0].present(None, idle=self._idle)
            return
        self.race.keep_going()
        for stage, lane in zip(self.stages, self.race.lanes, strict=False):
            stage.present(lane, seconds)

    def rest(self) -> None:
        for stage in self.stages:
            stage.release()
