"""Teaching, exporting and filming, for scripts and notebooks."""

import base64
import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from upright.agents.files import library
from upright.agents.files.replay import load_replay
from upright.agents.policies.policy import Policy
from upright.agents.support.extras import require_for_export
from upright.agents.support.progress import script_progress
from upright.agents.training.record import RunRecord
from upright.sim.core.errors import UserError

if TYPE_CHECKING:
    from upright.app.render.film.writer import Film

FileName = str | os.PathLike[str]
_NARROWEST, _WIDEST = 160, 3840


def teach(
    *replays: FileName,
    start: Policy | FileName | None = None,
    seed: int = 0,
    expert: Policy | FileName | None = None,
    task: Any = None,
    **settings: Any,
) -> Policy:
    """Clone a policy from replay files or folders of them. `start` is a policy that the replays correct.

    Or else learn from an `expert` by DAgger: a policy, or "mpc" with a `task`. Other keywords are then `steps`, which
    is the number of labels, and settings of DAgger or of the task.
    """
    from upright.agents.training.teach import teach as clone
    from upright.agents.training.teach_by_expert import teach_by_expert

    if expert is not None:
        if replays or start is not None:
            raise UserError("Teach from replays or from an expert, not both. `start` goes with replays.")
        with script_progress("teaching") as show:
            return teach_by_expert(expert, task, settings, seed, show).policy
    if task is not None or settings:
        raise UserError(f"'{next(iter(settings), 'task')}' is for teaching by an expert.")
    if not replays:
        raise UserError("Give at least one replay to learn from.")
    lessons = [load_replay(path) for path in library.find_replays(os.fspath(one) for one in replays)]
    with script_progress("teaching") as show:
        return clone(lessons, None if start is None else library.as_policy(start), seed, show).policy


def export(policy: Policy | FileName, out: FileName) -> None:
    """Write a policy for use elsewhere: as `.onnx`, or as `.pt` or `.pt2` for torch.export."""
    path = Path(out)
    if path.suffix.lower() not in (".onnx", ".pt", ".pt2"):
        raise UserError(f"The file to write must end in .onnx, .pt or .pt2, not '{path.name}'.")
    loaded = library.as_policy(policy)
    require_for_export(path)
    from upright.agents.files.export import export_policy

    export_policy(loaded, path)


@dataclass(frozen=True)
class Recording:
    """A finished film. A notebook plays it."""

    data: bytes = field(repr=False)
    kind: str  # gif or mp4
    path: Path | None = None

    def _repr_html_(self) -> str:
        encoded = base64.b64encode(self.data).decode()
        if self.kind == "mp4":
            return f'<video controls loop style="max-width: 100%" src="data:video/mp4;base64,{encoded}"></video>'
        return f'<img alt="A film of the agent" src="data:image/gif;base64,{encoded}">'


def recorded(film: "Film", out: FileName | None, width: int, progress: bool | None) -> Recording:
    """Draw a film into `out`, or as a GIF that is kept only in memory."""
    from upright.app.render.film.writer import film_size, write_film

    with tempfile.TemporaryDirectory() as folder, script_progress("filming", progress) as show:
        path = Path(folder, "film.gif") if out is None else Path(out)
        write_film(film, path, film_size(width), show)
        return Recording(path.read_bytes(), path.suffix.lower().removeprefix("."), None if out is None else path)


def record(
    source: Policy | RunRecord | FileName,
    out: FileName | None = None,
    *,
    seed: int | None = None,
    width: int = 640,
    progress: bool | None = None,
    **settings: Any,
) -> Recording:
    """Film a policy's episode, a replay, or a run from its first fumbles to its best. `out` is a .gif or an .mp4.

    Other keywords change the task that a policy plays, such as `gravity=5`. A study's run plays its best policy.
    """
    from upright.app.model.launch import kind_of
    from upright.app.render.film.files import film_of, film_of_policy

    if not _NARROWEST <= width <= _WIDEST:
        raise UserError(f"A film is from {_NARROWEST} to {_WIDEST} pixels wide, not {width}.")
    if isinstance(source, RunRecord):
        source = source.folder or source.best
    path = None if isinstance(source, Policy) else library.find_file(os.fspath(source))
    if path is None or kind_of(path) not in ("run", "replay"):
        return recorded(film_of_policy(library.as_policy(source), seed or 0, settings), out, width, progress)
    if settings:
        raise UserError("Only a policy can be filmed with other settings. For a run, give its `best`.")
    return recorded(film_of(path, seed), out, width, progress)
