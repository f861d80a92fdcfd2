"""The bar over Watch's stage: the way back, what is playing, and what can be done with it."""

from PySide6.QtWidgets import QMenu, QPushButton, QWidget

from upright.app.gui.widgets.controls import Line, button
from upright.app.gui.widgets.layout import column, row


class TitleBar(QWidget):
    """The widgets alone. The page connects the buttons, and says which are shown."""

    def __init__(self) -> None:
        super().__init__()
        self.back = button("Gallery", None, "arrow-left", hint="Back to the gallery (Esc)")
        self.title = Line("title")
        self.about = Line("note")
        self.star = button("", None, "star-outline", "quiet", "Keep it among your favourites, for the demo (F)")
        self.race = button("Race", None, "flag-checkered", hint="Race it against other agents")
        self.racers = button("Choose the racers…", None, "flag-checkered")
        self.race_yourself = button("Race it yourself", None, "gamepad-variant", hint="Play the same starts by hand")
        self.sandbox = button("Sandbox", None, "hand-back-right", hint="Push it about while it fights back")
        self.sandbox.setCheckable(True)
        self.topple = button("Topple it", None, "target", hint="A game: bring it down with as little as you can")
        self.robustness = button("Robustness", None, "grid", hint="Score it in worlds that it was not trained in")
        self.robustness.setCheckable(True)
        self.teach = button("Teach…", None, "school", hint="Train an agent to copy your replays")
        self.inside = button("", None, "brain", "quiet", "Show or hide what is inside the agent (Ctrl+I)")
        self.inside.setCheckable(True)
        self.more = button("", None, "dots-horizontal", "quiet", "More")
        self.menu = QMenu(self.more)
        self.more.setMenu(self.menu)
        games = self.race, self.racers, self.race_yourself, self.sandbox, self.topple
        self._optional = *games, self.robustness, self.teach, self.inside, self.more
        words = column(self.title, self.about, spacing=0)
        words.setContentsMargins(6, 0, 0, 0)
        self.setLayout(row(self.back, words, self.star, *self._optional, grow=words))

    def offer(self, *buttons: QPushButton) -> None:
        """Show these buttons, and hide the others."""
        for one in self._optional:
            one.setVisible(one in buttons)
