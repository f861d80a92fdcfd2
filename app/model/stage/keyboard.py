"""Which flight keys are down, and the action that they mean."""

from upright.sim.core.task import Task


class Keyboard:
    """A tap too short for a slow clock to notice still counts for one step."""

    def __init__(self) -> None:
        self._held: dict[int, str] = {}  # key code to "left", "right", "up", "down" or a digit, in the order pressed
        self._tapped: list[str] = []

    def press(self, code: int, meaning: str) -> None:
        if code not in self._held:  # key repeat changes nothing
            self._held[code] = meaning
            self._tapped.append(meaning)

    def release(self, code: int) -> None:
        self._held.pop(code, None)

    def release_all(self) -> None:
        self._held.clear()
        self._tapped.clear()

    def forget_taps(self) -> None:
        self._tapped.clear()

    @property
    def touched(self) -> bool:
        """Whether a key has gone down since the last step."""
        return bool(self._tapped)

    def action(self, task: Task, step: int) -> int:
        active, self._tapped = [*self._held.values(), *self._tapped], []
        chosen = task.controls.action(active, step)
        return task.action_space.idle if chosen is None else chosen
