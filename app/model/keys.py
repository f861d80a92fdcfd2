"""Which flight keys are down, and the action that they mean."""

from ...sim.task import Task

_LANDER = {"left": 1, "up": 2, "right": 3}


class Keys:
    """Of two opposite keys the later wins. A tap too short for a slow clock to notice still counts for one step."""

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
        side = next((meaning for meaning in reversed(active) if meaning in ("left", "right")), None)
        if task.family == "lander":
            # Only one engine can fire in a step, so holding two keys takes turns.
            wanted = [_LANDER[meaning] for meaning in ("up", side) if meaning in active and meaning]
            return wanted[step % len(wanted)] if wanted else task.idle_action
        numbered = [int(meaning) - 1 for meaning in active if meaning.isdigit() and int(meaning) <= len(task.actions)]
        if numbered and task.family == "other":
            return numbered[-1]
        return task.idle_action if side is None else 0 if side == "left" else len(task.actions) - 1


def key_hints(task: Task) -> tuple[tuple[str, str], ...]:
    if task.family == "lander":
        return ("↑", "engine"), ("← →", "turn")
    if task.family == "cart":
        return (("← →", "push"),)
    return ("← →", "first and last action"), (f"1–{min(9, len(task.actions))}", "any action")


def key_for(task: Task, action: int) -> str:
    """The key that takes an action; empty for none."""
    if task.family == "other":
        return str(action + 1)
    return ("", "←", "↑", "→")[action] if task.family == "lander" else "←→"[action]
