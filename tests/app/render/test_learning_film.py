"""The film of a run."""

import sys
from functools import cache

import numpy as np
import pytest
from driver import count_like
from helpers import finished

from upright.agents.files.run_status import CHECKPOINT
from upright.agents.training.run_folder import RunFolder
from upright.app.model.training.curves import Curves
from upright.app.palette import DARK
from upright.app.render.film.clips import Clip, takes_of
from upright.app.render.film.files import film_of
from upright.app.render.film.learning import CLOSING_FRAMES, TITLE_FRAMES, LearningFilm
from upright.app.render.film.script import chapters_of, solved_at
from upright.app.render.film.writer import film_size, write_film
from upright.sim.catalogue import TASKS


@cache
def run_of(task, algorithm, steps):
    return finished(task, algorithm, steps=steps)


SOLVED = [("cartpole", "ppo", 60_000), ("cliff", "q-learning", 20_000), ("maze", "value-iteration", 5000)]


@pytest.mark.parametrize("names", SOLVED, ids=str)
def test_at_least_half_of_the_clips_are_from_before_the_solve(names):
    run = run_of(*names)
    solve = run.history.evaluations.rows[run.solved_at]
    assert solved_at(Curves.of(run)) == (solve["step"], solve["episode"])
    chapters = chapters_of(Curves.of(run), 0)
    steps = [one.snapshot.step for one in chapters]
    assert steps == sorted(set(steps)) and steps[0] == 0 and steps[-1] >= solve["step"]
    assert sum(step < solve["step"] for step in steps) >= len(steps) / 2
    assert [chapters[0].clip.ending[0], chapters[-1].clip.ending[0]] == [False, True]
    assert {one.clip.seed for one in chapters} == {0}


def test_a_saved_runs_film_gives_the_solve_that_training_reported_and_ends_on_a_typical_episode():
    folder = RunFolder.create(finished("rover", "sarsa", steps=6000))  # an earlier evaluation only looks like a solve
    folder.save(), folder.close()
    film = film_of(folder.path)
    assert (
        film.verdict == f"Solved after {folder.run.history.evaluations.rows[folder.run.solved_at]['episode']} episodes"
    )
    assert film.chapters[-1].clip.ending[0]
    (folder.path / CHECKPOINT).unlink()
    assert film_of(folder.path).verdict.startswith("Its best after")


def test_a_run_that_never_solves_claims_no_solve():
    film = LearningFilm(Curves.of(run_of("two-poles", "reinforce", 3000)))
    assert "Solved" not in film.verdict and len(film.chapters) > 1


def test_it_has_a_title_a_swarm_a_growing_curve_and_a_closing_card():
    film = LearningFilm(Curves.of(run_of(*SOLVED[0])))
    frames = [pixels for _, pixels in film.frames((320, 180))]
    assert len(frames) == film.length
    title, first, last, closing = (frames[n] for n in (0, TITLE_FRAMES, -CLOSING_FRAMES - 1, -1))
    middle, inset = np.s_[60:115, 120:200], np.s_[10:50, 235:310]
    assert count_like(title[middle], DARK.panel) > 3000 < count_like(closing[middle], DARK.panel)
    assert count_like(last[inset], DARK.agent) > count_like(first[inset], DARK.agent) + 10
    assert all(len(list(takes_of(one.clip))[5].frame.crowd) > 20 for one in film.chapters)
    again = [pixels for _, pixels in film.frames((320, 180))]
    assert all(map(np.array_equal, frames, again))


@pytest.mark.slow
def test_the_landers_film_has_different_fumbles_and_fits_the_readme(tmp_path):
    film = LearningFilm(Curves.of(run_of("lander", "ppo", 200_000)))
    assert len({one.clip.ending for one in film.chapters[:-1] if not one.clip.ending[0]}) >= 2
    write_film(film, tmp_path / "a.gif", film_size(640))
    assert (tmp_path / "a.gif").stat().st_size < 3e6


def test_record_names_a_missing_mp4_package_before_it_reads_anything(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "imageio_ffmpeg", None)
    code, _, error = cli("record", tmp_path / "no such run", "--out", tmp_path / "a.mp4")
    assert code != 0 and "upright[video]" in error


@pytest.mark.parametrize(("first_step", "words"), [(0, "Later: flew out of range"), (400, "Flew out of range")])
def test_a_clip_that_is_cut_before_its_ending_says_that_it_came_later(first_step, words):
    ending = False, "Flew out of range"
    clip = Clip(TASKS["lander"], 0, [2] * 500, ending=ending, first_step=first_step, most_seconds=2.0)
    assert clip.ending_words == words
