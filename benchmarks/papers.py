"""Run both papers' studies and the lessons in full, and refresh their shipped summaries, figures and tables.

    python benchmarks/papers.py FOLDER [NAME ...]

In a folder that holds finished studies it only refreshes, and publishes no time.
"""

import argparse
import contextlib
import itertools
from pathlib import Path
from time import perf_counter

import numpy as np
import psutil
from figures import SEEDS, headline, publish, quartiles, rounded

from upright.agents.studies.plan import STUDIES, built_in_studies, find_plan
from upright.agents.studies.study import Study
from upright.app.report import words
from upright.app.report.report import write_report

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
LESSON_MEASURES = {
    "lesson-overestimation": ("overestimate", "Overestimate"),
    "lesson-planning": ("length", "Steps in the third episode"),
    "lesson-prioritised": ("length", "Steps in an episode, at step 7,000"),
    "lesson-dagger": ("greedy", "Best greedy return"),
    "lesson-offline": ("greedy", "Best greedy return"),
    "lesson-vary": ("sweep", "Greedy return, over all the lengths"),
}
LENGTH_READ_AT = {"lesson-planning": ("episodes", 3), "lesson-prioritised": ("steps", 7000)}
FIGURES = {
    "cart-poles": ("return-by-episodes-iqm", "cem-spikes"),
    "landers": ("return-by-episodes-iqm",),
}


def band(estimate, form=""):
    return words.band(estimate, form).replace("-", "−")


def episodes_to_solve(arm):
    """The quartiles over all runs, in which one that never solves counts as endless."""
    episodes = [run.to_solve[0] if run.solved else np.inf for run in arm.runs]
    if np.isinf(np.percentile(episodes, 75, method="higher")):
        return words.to_solve(arm)[0]
    return quartiles(episodes)


def publish_paper(name, results):
    for arm in results.arms:
        cells = {"Solved": f"{arm.solved}/{len(arm.runs)}"}
        if len(arm.runs) >= len(SEEDS):
            cells["Episodes to solve"] = episodes_to_solve(arm)
        cells["Final"] = band(arm.estimate("final", "iqm"), "z.0f")
        for heading, measure in (("Overall", "overall"), ("Fall", "fall"), ("Best greedy", "greedy")):
            cells[heading] = rounded(round(arm.estimate(measure, "iqm").value), 4)
        if name == "landers":
            cells["Overestimate"] = rounded(round(arm.estimate("overestimate", "iqm").value), 4)
        cells["CPU s a run"] = rounded(arm.spent("seconds"))
        publish(f"study-{name}", f"{words.task_title(arm.arm.task)}, {words.arm_title(arm)}", cells)
    for task in results.tasks:
        for one, other in itertools.combinations(results.on(task), 2):
            chances = " and ".join(f"{one.beats(other, measure).value:.2f}" for measure in ("final", "overall"))
            row = f"{words.arm_title(one)} beats {words.arm_title(other)}"
            publish(f"study-{name}-chances", row, {words.task_title(task): chances})


def publish_lesson(name, results):
    measure, heading = LESSON_MEASURES.get(name, ("final", "Final return"))

    def result(arm):
        if measure == "sweep":
            return band(arm.mean_over_sweep(0))
        if measure != "length":
            return band(arm.estimate(measure, "iqm"))
        axis, place = LENGTH_READ_AT[name]
        places, lengths = arm.curve("length", axis, "iqm")
        return band(lengths._make(part[np.abs(places - place).argmin()] for part in lengths), ".0f")

    rows = "; ".join(f"{words.arm_title(arm)}: {result(arm)}" for arm in results.arms)
    publish("lessons", f"`{name}`", {"Measure": heading, "Result": rows})


def reproduce(name, folder):
    started, peak = perf_counter(), 0
    study = Study.at(folder, find_plan(name))
    from_the_start = len(study.to_do) == len(study.arms) * study.plan.runs

    def watch_memory(*_):
        nonlocal peak
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max([peak, *(child.memory_info().rss for child in psutil.Process().children())])

    study.run(on_progress=watch_memory)
    write_report(results := study.results(), folder, study)
    seconds = perf_counter() - started
    time = f"{seconds / 60:.1f} min" if seconds > 120 else f"{rounded(seconds)} s"
    if from_the_start:
        cells = {"Runs": str(results.total), "Time": time, "Largest worker": f"{peak / 2**20:.0f} MB"}
        publish("studies", f"`{name}`", cells)
    if from_the_start and name in FIGURES:
        headline(f"The study `{name}`, of {results.total} runs", time)
    (publish_paper if name in FIGURES else publish_lesson)(name, results)
    results.save_summary(STUDIES / f"{name}.safetensors")
    for figure in FIGURES.get(name, ()):
        (IMAGES / f"{name}-{figure}.png").write_bytes((folder / "figures" / f"{figure}.png").read_bytes())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(built_in_studies()))
    args = parser.parse_args()
    for name in args.names:
        reproduce(name, args.folder / name)
