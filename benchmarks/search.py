"""What `upright tune` gains over a preset, in CPU seconds to solve a task on fresh seeds.

python benchmarks/search.py [SECONDS]
"""

import sys
import tempfile

import psutil
from figures import publish

import upright
from upright.app.report.search.words import cost_text

SEARCHES = [("cartpole", "ppo", "tuned"), ("cartpole", "dqn", "textbook"), ("two-poles", "a2c", "textbook")]


def cpu_seconds():
    """The time of this process and of its workers, which shows how much of the cores a search really had."""
    return sum(psutil.Process().cpu_times()[:4])


def outcome(trial):
    return f"{cost_text(trial.cost('seconds'), 'seconds')} ({trial.solved} of {len(trial.runs)} solved)"


def main():
    seconds = float(sys.argv[1]) if len(sys.argv) > 1 else 60
    for task, algorithm, preset in SEARCHES:
        before = cpu_seconds()
        with tempfile.TemporaryDirectory() as folder:
            results = upright.tune(task, algorithm, preset=preset, seconds=seconds, out=folder).results
        cells = {"Budget": f"{seconds:g} s", "CPU used": f"{cpu_seconds() - before:.0f} s"}
        cells["Trials"] = str(len(results.ranking))
        cells |= {"Preset": outcome(results.comparison.start), "Winner": outcome(results.comparison.winner)}
        publish("search", f"`{algorithm}` on `{task}`, {preset}", cells | {"Verdict": results.verdict})


if __name__ == "__main__":
    main()
