"""The File menu's work: whatever is on the page, saved, exported or filmed, and other people's models brought in."""

import random
from collections.abc import Callable
from pathlib import Path

from ...agents.algorithms.catalogue import algorithm_title
from ...agents.files import library
from ...agents.files.policy_file import SUFFIX
from ...agents.policy import Policy
from ...agents.training.evaluation import SOLVED_EPISODES, evaluate, proven, scored
from ...sim.catalogue import TASKS, get_task
from ...sim.errors import UserError
from ..model import filming
from . import dialogs
from .desk import Desk
from .page import Page
from .theme import colours
from .worker import Worker

_FILMS = {".gif": "Animated GIF", ".mp4": "Video"}
_FILM_WIDTH = 720


def _scored(policy: Policy, worker: Worker) -> Policy:
    """An agent caught between evaluations has no score yet, or only a rough one."""
    if proven(policy, policy.task):
        return policy
    return scored(policy, evaluate(policy, progress=lambda done: worker.report(done / SOLVED_EPISODES)))


class FilesMenu:
    def __init__(self, desk: Desk, page: Callable[[], Page]) -> None:
        self.desk, self._page = desk, page

    def _policy(self) -> tuple[Policy, str]:
        if (policy := self._page().policy()) is None:
            raise UserError("There is no agent on the stage. Train one, or choose one in Watch.")
        return policy, f"{policy.task_name} {policy.algorithm}"

    def _saved(self, path: Path) -> None:
        self.desk.said.emit(f"Saved {path.name}")
        self.desk.library.refresh()

    def keep_policy(self) -> None:
        policy, name = self._policy()

        def keep(typed: str) -> None:
            self.desk.wait_for(
                "Scoring and saving…", lambda w: library.keep_policy(_scored(policy, w), typed), self._saved
            )

        dialogs.ask_text(self.desk.window, "Save the policy", "Its name in your library:", [name], "Save", keep)

    def export_policy(self) -> None:
        policy, name = self._policy()

        def write(path: Path, worker: Worker) -> Path:
            if path.suffix.lower() == SUFFIX:
                _scored(policy, worker).save(path)
            else:
                from ...agents.files.export import export_policy

                export_policy(policy, path)
            return path

        kinds = {SUFFIX: "Upright policy", ".onnx": "ONNX", ".pt": "torch.export program"}
        self._write("Export the policy", name, kinds, write)

    def film_episode(self) -> None:
        page = self._page()
        if page.theatre is None or (flight := page.theatre.cockpit.flight) is None or not flight.length:
            raise UserError("There is no episode on the stage to film.")
        policy = page.theatre.cockpit.policy
        if policy is not None and not flight.touched:  # film all of it, not just as far as it has got
            flight = flight.branch(flight.length).finish_with(policy)
        caption = algorithm_title(policy.algorithm) if policy and not flight.touched else "Your flight"
        script = filming.Script([filming.clip_of(flight, caption)])
        self._film("Film the episode", flight.episode.task.name, lambda: script)

    def film_run(self) -> None:
        if not (snapshots := self._page().snapshots()):
            raise UserError("A montage needs a run. Train one, or choose one in Watch.")
        name = f"{snapshots[0].policy.task_name} learning"
        self._film("Film the run", name, lambda: filming.montage(snapshots, random.randrange(2**31)))

    def _film(self, title: str, name: str, script: Callable[[], filming.Script]) -> None:
        def write(path: Path, worker: Worker) -> Path:
            filming.film(script(), path, _FILM_WIDTH, worker.report, colours())
            return path

        self._write(title, name, _FILMS, write)

    def _write(self, title: str, name: str, kinds: dict[str, str], write: Callable[[Path, Worker], Path]) -> None:
        def begin(path: Path) -> None:
            self.desk.wait_for(f"Writing {path.name}…", lambda worker: write(path, worker), self._saved)

        dialogs.choose_target(self.desk.window, title, name, kinds, begin)

    def export_plot(self) -> None:
        if (plot := self._page().plot()) is None:
            raise UserError("There is no plot on this page.")
        plot.ask_to_export()

    def import_model(self, path: Path, task: str | None = None) -> None:
        """A Stable-Baselines3 model does not say which task it is for, so the user must."""

        def carry_over(typed: str) -> None:
            from ...agents.files.sb3_import import import_sb3

            chosen = get_task(typed, may_import=True)
            self.desk.wait_for(
                "Importing…",
                lambda worker: library.keep_policy(_scored(import_sb3(path, chosen), worker), path.stem),
                self.desk.open_path.emit,
            )

        if task is not None:
            carry_over(task)
            return
        names, text = list(dict.fromkeys([self.desk.task.name, *TASKS])), f"Which task was {path.name} trained on?"
        dialogs.ask_text(self.desk.window, "Import a Stable-Baselines3 model", text, names, "Import", carry_over)
