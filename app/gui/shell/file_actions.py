"""The File menu's actions, which save, export or film whatever is on the page."""

from collections.abc import Callable
from pathlib import Path

from upright.agents.files import library
from upright.agents.files.policy_file import SUFFIX
from upright.agents.policies.policy import Policy
from upright.agents.support.extras import require_for_export
from upright.agents.training.evaluation import SOLVED_EPISODES, evaluate, has_full_score, scored
from upright.app.gui.pages.page import Page
from upright.app.gui.services.context import AppContext
from upright.app.gui.services.worker import Worker
from upright.app.gui.stage.stage import Stage
from upright.app.gui.widgets import dialogs
from upright.app.gui.widgets.theme import colours
from upright.app.model.stage.recent import RECENT_SECONDS
from upright.sim.core.errors import UserError

from .menus import MenuItem


def fully_scored(policy: Policy, worker: Worker) -> Policy:
    """The policy with a score from a full evaluation. One taken between evaluations has no score, or a rough one."""
    if has_full_score(policy, policy.task):
        return policy
    return scored(policy, evaluate(policy, progress=lambda done: worker.report(done / SOLVED_EPISODES)))


class FileActions:
    """The actions, each working on the page that is in view."""

    def __init__(self, context: AppContext, page: Callable[[], Page]) -> None:
        self.context = context
        self._page = page
        context.film_run.connect(self.film_run)
        context.film_stage.connect(self.film_stage)

    def menu_items(self) -> list[MenuItem]:
        return [
            ("&Save the policy or design…", "Ctrl+S", self.save),
            ("&Export the policy…", "Ctrl+E", self.export_policy),
            ("Export the &plot…", "", self.export_plot),
            (f"Save the last {RECENT_SECONDS} seconds as a &film…", "Ctrl+R", self.film_stage),
            ("Export a learning &video…", "Ctrl+Shift+R", self.film_run),
        ]

    def _policy(self) -> tuple[Policy, str]:
        if (policy := self._page().policy()) is None:
            raise UserError("There is no agent on the stage. Train one, or choose one in Watch.")
        return policy, f"{policy.task_name} {policy.algorithm}"

    def _saved(self, path: Path) -> None:
        self.context.said.emit(f"Saved {path.name}")
        self.context.library.refresh()

    def save(self) -> None:
        if not self._page().save_own_work():
            self.keep_policy()

    def keep_policy(self) -> None:
        policy, name = self._policy()

        def keep(typed: str) -> None:
            self.context.wait_for(
                "Scoring and saving…", lambda w: library.keep_policy(fully_scored(policy, w), typed), self._saved
            )

        dialogs.ask_text(self.context.window, "Save the policy", "Its name in your library:", [name], "Save", keep)

    def export_policy(self) -> None:
        policy, name = self._policy()

        def write(path: Path, worker: Worker) -> Path:
            if path.suffix.lower() == SUFFIX:
                fully_scored(policy, worker).save(path)
            else:
                require_for_export(path)
                from upright.agents.files.export import export_policy

                export_policy(policy, path)
            return path

        kinds = {SUFFIX: "Upright policy", ".onnx": "ONNX", ".pt": "torch.export program"}
        self._write("Export the policy", name, kinds, write)

    def film_stage(self) -> None:
        """Offer the last seconds of the stage in view as a film."""
        from .film_dialog import FilmDialog
        from .stage_film import StageFilm

        stages = [stage for stage in self._page().findChildren(Stage) if stage.isVisible() and stage.recent.shots]
        if not stages:
            raise UserError("There is nothing on the stage to film.")
        film = StageFilm(list(stages[0].recent.shots), stages[0].font())
        title = f"The last {film.seconds:.0f} seconds" if film.seconds >= 1.5 else "The last second"
        FilmDialog(self.context, title, film.task.name, film)

    def film_run(self) -> None:
        """Offer a film of the run in view."""
        from upright.app.render.film.learning import LearningFilm

        from .film_dialog import FilmDialog
        from .stage_film import typeface_of

        curves = getattr(self._page().plot(), "curves", None)
        if curves is None or not curves.snapshots:
            raise UserError("A learning video needs a run. Train one, or choose one in Watch.")
        typeface = typeface_of(self.context.window.font())
        name = f"{curves.snapshots[0].policy.task_name} learning"
        self.context.wait_for(
            "Choosing the clips…",
            lambda _: LearningFilm(curves, palette=colours(), typeface=typeface),
            lambda film: FilmDialog(self.context, "Learning video", name, film),
        )

    def _write(self, title: str, name: str, kinds: dict[str, str], write: Callable[[Path, Worker], Path]) -> None:
        def begin(path: Path) -> None:
            self.context.wait_for(f"Writing {path.name}…", lambda worker: write(path, worker), self._saved)

        dialogs.choose_target(self.context.window, title, name, kinds, begin)

    def export_plot(self) -> None:
        if (plot := self._page().plot()) is None:
            raise UserError("There is no plot on this page.")
        plot.ask_to_export()
