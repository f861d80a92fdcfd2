"""The `record` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from upright.agents.files.library import find_file

from .common import Json, check_new, progress_bar, report


def record(
    source: Annotated[str, typer.Argument(metavar="POLICY_OR_REPLAY", help="A run folder gives a learning video.")],
    out: Annotated[Path, typer.Option(help="F.gif or F.mp4.")],
    seed: Annotated[
        int | None,
        typer.Option(min=0, max=2**32 - 1, help="The start to play. A policy's is 0, and a run's is a typical one."),
    ] = None,
    width: Annotated[int, typer.Option(min=160, max=3840, help="In pixels; the picture is 16:9.")] = 640,
    as_json: Json = False,
) -> None:
    """Film an episode, or a run from its first fumbles to mastery. Needs no display."""
    from upright.app.render.film.clips import EpisodeFilm
    from upright.app.render.film.files import film_of
    from upright.app.render.film.writer import check_format, film_size, write_film

    check_new(out, ".gif", ".mp4")
    check_format(out.suffix)
    path = find_file(source)
    film = film_of(path, seed)
    with progress_bar("filming") as show:
        write_film(film, out, film_size(width), show)
    result: dict[str, Any]
    if isinstance(film, EpisodeFilm):
        result = {"clips": [{"step": None, "score": film.clip.score}], "solved_step": None}
    else:
        clips = [{"step": snapshot.step, "score": clip.score} for snapshot, clip in film.chapters]
        result = {"clips": clips, "solved_step": film.solved_step}
    report(as_json, result, f"Filmed {path}\nSaved: {out}")
