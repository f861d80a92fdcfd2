"""The user's progress file is never lost: not to an older release, nor to a second window."""

import json
import re
from concurrent.futures import ThreadPoolExecutor

import filelock
import pytest

from upright.app.course import progress
from upright.app.course.progress import Progress, Record, changing, export_results
from upright.sim.core.errors import Notice, UserError


def stored(home, **keys):
    home.mkdir()
    (home / "progress.json").write_text(json.dumps({"format": 1, "content": "mission results"} | keys))
    return home / "progress.json"


@pytest.mark.parametrize("keys", [{"missions": {"land": {"stars": 3}}}, {"content": "other", "log": "x" * 2**21}])
def test_a_newer_releases_file_is_left_as_it_is_and_the_user_is_told(home, tmp_path, keys):
    path = stored(home, format=2, **keys)
    before = path.read_bytes()
    with pytest.warns(Notice, match="A newer Upright saved your progress"):
        assert Progress.mine().missions == {}
    with pytest.raises(UserError, match="A newer Upright"), changing() as changed:
        changed.student = "Ann"
    with pytest.raises(UserError, match="A newer Upright"):
        export_results("Ann", tmp_path / "results.json")
    assert path.read_bytes() == before and list(tmp_path.rglob("*.json")) == [path]


def test_keys_that_a_newer_release_added_are_kept(home):
    path = stored(home, badges={"gae": True}, missions={"land": {"stars": 1, "seconds": 9}})
    with changing() as changed:
        changed.missions["land"].stars = 2
    found = json.loads(path.read_text())
    assert found["badges"] == {"gae": True} and found["missions"]["land"].items() >= {("stars", 2), ("seconds", 9)}


def test_the_user_is_told_where_a_damaged_file_went(home):
    stored(home).write_text("{")
    with pytest.warns(Notice, match="progress unreadable.json"), changing():
        pass


def test_changes_made_at_once_are_all_kept():
    def record_a_try(_):
        with changing() as changed:
            changed.missions.setdefault("land", Record()).tries += 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(record_a_try, range(60)))
    assert Progress.mine().missions["land"].tries == 60


def test_a_lock_that_is_never_released_gives_a_message(home, monkeypatch):
    monkeypatch.setattr(progress, "LOCK_SECONDS", 0)
    with (
        filelock.FileLock(stored(home).with_suffix(".lock")),
        pytest.raises(UserError, match="Another copy"),
        changing(),
    ):
        pass


def test_an_export_is_stamped_to_the_second(tmp_path):
    export_results("Ann", tmp_path / "a.json")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", Progress.read(tmp_path / "a.json").exported)
