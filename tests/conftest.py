"""Every test gets a data folder of its own, and no test opens a window on the user's screen or makes a sound."""

import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["QT_QPA_PLATFORM"] = f"offscreen:configfile={os.path.relpath(Path(__file__).with_name('screen.json'))}"
os.environ["SDL_AUDIODRIVER"] = "dummy"
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ[name] = "1"

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="leave out slow tests, and most cases of the others")


def pytest_collection_modifyitems(config, items):
    """A quick run keeps the first case of each test that is not marked slow."""
    if not config.getoption("quick"):
        return
    first_cases = {}
    for item in items:
        if not item.get_closest_marker("slow"):
            first_cases.setdefault(item.nodeid.partition("[")[0], item)
    kept = set(first_cases.values())
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = first_cases.values()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = tmp_path / "données d'essai"
    monkeypatch.setenv("UPRIGHT_HOME", str(folder))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "share"))  # and so a trash of its own
    (tmp_path / "share").mkdir()
    return folder


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the `upright` command in this process. Returns its exit code, standard output and standard error."""
    from upright.app.cli.main import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["upright", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def plugins_undone():
    from upright.agents.algorithms.catalogue import ALGORITHMS
    from upright.agents.networks.custom import NETWORKS
    from upright.agents.plugins import LOADED, PROBLEMS

    before = dict(ALGORITHMS)
    yield
    for registry in (ALGORITHMS, NETWORKS, LOADED, PROBLEMS):
        registry.clear()
    ALGORITHMS.update(before)
