"""Films of episodes."""

import io

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageSequence

from upright.app.palette import LIGHT
from upright.app.render.film.gif import choose_colours, write_gif
from upright.app.render.film.recorder import FPS, REST_FRAMES, WRECK_FRAMES, Clip, write_film
from upright.app.render.painter import Painter
from upright.sim.catalogue import TASKS, get_task
from upright.sim.core.episode import Episode
from upright.sim.core.errors import UserError

SIZE = (240, 136)
SHORT = Clip(TASKS["lander"], 0, [0, 2] * 10)


def read(file):
    with Image.open(file) as image:
        assert image.info["loop"] == 0 and image.info["duration"] == 1000 // FPS
        return [np.asarray(frame.convert("RGB")).astype(int) for frame in ImageSequence.Iterator(image)]


def test_a_gif_decodes_to_the_frames_that_went_in():
    painter, episode, frames = Painter(LIGHT), Episode(TASKS["lander"], 0), []
    for _ in range(30):
        episode.step(2)
        frames.append(painter.paint(episode.scene(), SIZE, dt=0.02).rgb())
    frames.append(frames[-1])
    one, many = io.BytesIO(), io.BytesIO()
    write_gif(one, frames[:1], choose_colours(frames), 40)
    write_gif(many, frames, choose_colours(frames), 40)
    assert many.tell() < 4 * one.tell()
    for decoded, frame in zip(read(many), frames, strict=True):
        assert abs(decoded - frame).mean() < 3 and abs(decoded - frame).max() < 90


def test_clips_play_in_real_time_unless_they_are_too_long(tmp_path):
    path, shares = tmp_path / "new" / "Film.GIF", []
    write_film([SHORT], path, size=SIZE)
    assert len(read(path)) == 11 + REST_FRAMES
    write_film([SHORT, SHORT], path, size=SIZE, max_clip_seconds=0.2, progress=shares.append)
    assert len(read(path)) == 2 * (6 + REST_FRAMES)
    assert shares == sorted(shares) and (shares[0], shares[-1]) == (0, 1)
    assert list(path.parent.iterdir()) == [path]


def test_a_failure_is_followed_by_its_wreck(tmp_path):
    write_film([Clip(TASKS["cartpole"], 0, [1] * 50)], tmp_path / "a.gif", size=SIZE)
    frames = read(tmp_path / "a.gif")
    assert WRECK_FRAMES < len(frames) < WRECK_FRAMES + 10
    assert abs(frames[-1] - frames[-WRECK_FRAMES]).max() > 100


@pytest.mark.parametrize("caption", ["Episode 12", "<b>%s{0}\0\n🚀 " * 99, "\u0301"], ids=["plain", "long", "accent"])
def test_any_caption_is_drawn_clear_of_the_score(tmp_path, caption):
    films = []
    for text in (caption, ""):
        write_film([Clip(TASKS["lander"], 0, [], text)], tmp_path / "a.gif", size=SIZE)
        films.append(read(tmp_path / "a.gif")[0])
    rows, columns = np.nonzero(abs(films[0] - films[1]).max(axis=2) > 100)
    assert len(rows) > 20 or len(caption) == 1
    assert (rows < 25).all() and (columns < 0.8 * SIZE[0]).all()


def test_an_mp4_of_any_size(tmp_path):
    write_film([SHORT], tmp_path / "-a b.Mp4", size=(241, 135))
    reader = imageio_ffmpeg.read_frames(str(tmp_path / "-a b.Mp4"))
    about = next(reader)
    assert (about["size"], about["fps"], sum(1 for _ in reader)) == ((242, 136), FPS, 11 + REST_FRAMES)


def test_a_gymnasium_environment_draws_itself(tmp_path):
    write_film([Clip(get_task("MountainCar-v0"), 0, [2] * 20)], tmp_path / "a.gif", size=SIZE)
    frames = read(tmp_path / "a.gif")
    assert frames[0][50, 120].min() > 240 and abs(frames[0] - frames[-1])[40:].max() > 100


@pytest.mark.parametrize("name", ["a.gif", "a.mp4"])
def test_cancelling_leaves_the_old_file_and_nothing_else(tmp_path, name):
    def cancel(share):
        if share > 0.2:
            raise KeyboardInterrupt

    (folder := tmp_path / "films").mkdir()
    (folder / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_film([SHORT], folder / name, size=SIZE, progress=cancel)
    assert [path.read_text() for path in folder.iterdir()] == ["old"]


def test_mistakes_are_named(tmp_path):
    (tmp_path / "file").touch()
    for clips, name, words in [
        ([SHORT], "a.avi", r"\.gif"),
        ([], "a.gif", "nothing"),
        ([SHORT], "file/a.gif", "write"),
    ]:
        with pytest.raises(UserError, match=words):
            write_film(clips, tmp_path / name, size=SIZE)
