"""The window beside a training run: frame rate, frame gaps, pause delay, and the time to start and to close.

    xvfb-run -s "-screen 0 1600x900x24" python benchmarks/window.py [OPTIONS]

The page has its first layout, with the swarm on. `--panels` opens the settings, the inspector and the readings.
`--soak` instead trains, takes over and changes mode for that long, and reports memory.
`--microscope` opens that and the overlay.
`--library` sets a library of 2,000 runs and 5,000 replays against an empty one.
"""

import argparse
import itertools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np
import psutil
from figures import publish
from PySide6.QtCore import QEventLoop, QTimer

import upright
from upright.agents.files.library import best_shipped
from upright.agents.files.replay import Replay, save_replay
from upright.agents.support.disk import home
from upright.agents.training.config import resolve
from upright.agents.training.run import Run
from upright.agents.training.run_folder import RunFolder
from upright.agents.training.train import train_to_end
from upright.app.gui.shell.application import make_application, sharing_the_interpreter
from upright.app.gui.shell.window import Window
from upright.app.gui.stage.stage import Stage
from upright.app.model.launch import Launch
from upright.app.model.warm_up import prepare
from upright.app.render.drawing.crowds import compile_capsule_kernel, compile_crowd_kernels
from upright.sim.catalogue import TASKS
from upright.sim.core.episode import Episode

# The real command, stopped as soon as the stage has been painted.
FIRST_PAINT = """
import os
from upright.app.cli.main import main
from upright.app.gui.stage.stage import Stage
paint = Stage.paintEvent
Stage.paintEvent = lambda *args: (paint(*args), os._exit(0))
main()
"""


def wait(seconds):
    loop = QEventLoop()
    QTimer.singleShot(round(seconds * 1000), loop.quit)
    loop.exec()


def wait_until(condition, every=0.001):
    started = time.perf_counter()
    while not condition():
        wait(every)
    return time.perf_counter() - started


def start_time(label="A warm start, until the stage is painted"):
    def once():
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", FIRST_PAINT, "gui", "--mode", "play"], check=True)
        return time.perf_counter() - started

    publish("window-waits", label, {"Time": f"{statistics.median(once() for _ in range(5)):.2f} s"})


def timed_alone(config):
    started = time.perf_counter()
    train_to_end(RunFolder.create(Run(config)))
    return time.perf_counter() - started


def smoothness(window, task, algorithm, row):
    """Whole runs, with their evaluations and saves, taking turns with the same runs with no window at work."""
    page, shares, gaps, delays = window.set_mode("train"), [], [], []
    for _ in range(ROUNDS):
        page.setup.display(
            resolve(task, algorithm, {"steps": STEPS[algorithm]} if task == "lander" else {"steps": 10**6})
        )
        PAINTS.clear()
        page.main_action()
        seconds = wait_until(lambda: page.trainer is None, 0.05)
        gaps = np.r_[gaps, np.diff(PAINTS[10:]) * 1000]
        shares.append(timed_alone(page.progress.curves.config) / seconds)
    share = statistics.median(shares)
    page.setup.display(resolve(task, algorithm, {"steps": 10**8}))
    page.main_action()
    wait_until(lambda: page.progress is not None)
    for _ in range(10):
        wait(0.3)
        page.main_action()
        delays.append(wait_until(lambda: page.progress.state == "paused") * 1000)
        wait(0.2)
        page.main_action()
    page.stop()
    wait_until(lambda: page.trainer is None)
    cells = {
        "Frames/s": f"{1000 / gaps.mean():.1f}",
        "99th-percentile gap": f"{np.percentile(gaps, 99):.0f} ms",
        "Slowest of 10 pauses": f"{max(delays):.0f} ms",
        "Training speed, against no window": f"{share:.0%}",
    }
    publish("window", row, cells)


def soak(window, minutes):
    """Runs follow one another, at each pace, with take-overs and changes of mode."""
    process, started, sizes = psutil.Process(), time.monotonic(), {}
    plans = itertools.cycle(itertools.product(["lander", "cartpole", "jointed-pole"], ["ppo", "dqn", "cem"]))
    paces = itertools.cycle(["watch", "full", "step", "watch"])
    while (minute := int((time.monotonic() - started) / 60)) < minutes:
        page = window.set_mode("train")
        page.setup.display(resolve(*next(plans)))
        page.set_pace(next(paces))
        page.main_action()
        wait(6)
        page.player.toggle_pilot()
        page.player.playback.hold(False)
        wait(1)
        page.player.toggle_pilot()
        for mode in ("watch", "play", "compare", "train"):
            window.set_mode(mode)
            wait(1)
        page.stop()
        wait_until(lambda page=page: page.trainer is None)
        sizes.setdefault(minute, []).append(process.memory_info().rss / 2**20)
    print("median MB in each minute:", *(f"{statistics.median(values):.0f}" for values in sizes.values()))
    print(f"threads at the end: {process.num_threads()}")


def fill_library(runs=2000, replays=5000):
    """Copies of one real run, with its snapshots, and of one real landing."""
    upright.train("cartpole", "ppo", steps=60_000, out=home("runs", "cartpole ppo 0"))
    for number in range(1, runs):
        shutil.copytree(home("runs", "cartpole ppo 0"), home("runs", f"cartpole ppo {number}"), copy_function=os.link)
    policy, episode = upright.load_policy(best_shipped("lander").path), Episode(TASKS["lander"], 0)
    while not episode.done:
        episode.step(policy.act(episode.obs))
    first = save_replay(Replay.of(episode, level="easy"))
    for number in range(1, replays):
        shutil.copy(first, first.with_stem(f"lander {number}"))


def longest_hold(window, act):
    """The longest that the window's thread is kept from its events, from `act` until the library has been read."""
    beats, timer = [], QTimer(interval=1)
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start()
    wait(0.05)
    QTimer.singleShot(0, act)
    wait(0.05)
    seconds = wait_until(lambda: window.context.library.current)
    wait(0.1)
    return f"held for at most {np.diff(beats).max() * 1000:.0f} ms, and current after {seconds + 0.05:.2f} s"


def full_library(window):
    wait(0.5)  # Play draws its art for the first time, which is no part of this
    gallery = window.set_mode("watch").gallery
    wait(0.5)
    fill_library()
    start_time("The same with 2,000 runs and 5,000 replays")
    acts = {
        "first reading": window.context.library.refresh,
        "one task": lambda: gallery.tasks.chosen.emit("lander"),
        "search": lambda: gallery.search.setText("ppo 1"),
        "no search": gallery.search.clear,
        "refresh": window.context.library.refresh,
        "to Play": lambda: window.set_mode("play"),
        "to Watch": lambda: window.set_mode("watch"),
    }
    for name, act in acts.items():
        print(f"{name}: {longest_hold(window, act)}")
    print(f"items: {sum(map(len, window.context.library.listing.sections.values())):,}")


PAINTS = []
ROUNDS = 3
STEPS = {"ppo": 3_000_000, "dqn": 600_000, "cem": 20_000_000}  # each about a quarter of a minute


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--algorithms", nargs="+", default=["ppo", "dqn", "cem"])
    parser.add_argument("--task", default="lander")
    parser.add_argument("--soak", type=float, metavar="MINUTES")
    parser.add_argument("--library", action="store_true")
    parser.add_argument("--panels", action="store_true")
    parser.add_argument("--microscope", action="store_true")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["UPRIGHT_HOME"] = folder
        if not args.soak:
            start_time()
            paint = Stage.paintEvent
            Stage.paintEvent = lambda *given: (paint(*given), PAINTS.append(time.perf_counter()))[0]
        application, window = make_application(), Window()
        with sharing_the_interpreter():
            prepare(compile_crowd_kernels, compile_capsule_kernel)
            window.launch(Launch(task=TASKS["lander"], mode="play", pace="full"))
            window.show()
            if args.soak:
                soak(window, args.soak)
            elif args.library:
                full_library(window)
            else:
                print(f"window {window.width()} x {window.height()} on {application.platformName()}")
                window.context.overlay = args.microscope
                window.set_mode("train").set_microscope(args.microscope)
                for name in ("Settings", "Inside the agent") if args.panels else ():
                    window.page.panes.want(name, True)
                window.page.plots.returns.readings.setChecked(args.panels)
                extra = ", with the microscope" if args.microscope else ", with every panel" if args.panels else ""
                for algorithm in args.algorithms:
                    smoothness(window, args.task, algorithm, f"`{args.task} {algorithm}`{extra}")
            window.set_mode("train").main_action()
            wait(3)
            started = time.perf_counter()
            window.close()
            publish("window-waits", "Closing during a run", {"Time": f"{time.perf_counter() - started:.2f} s"})


if __name__ == "__main__":
    main()
