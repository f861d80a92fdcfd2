"""Run both papers' studies and the lessons in full, and refresh their shipped summaries and figures.

    python benchmarks/papers.py FOLDER [NAME ...]

It reports the wall time and the largest worker's memory. In a folder that holds finished studies it only refreshes.
"""

import argparse
import contextlib
from pathlib import Path
from time import perf_counter

import psutil

from upright.agents.studies.plan import STUDIES, built_in_studies, find_plan
from upright.agents.studies.study import Study
from upright.app.report.report import write_report

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
FIGURES = {
    "cart-poles": ("return-by-episodes-iqm", "cem-spikes"),
    "landers": ("return-by-episodes-iqm",),
}


def reproduce(name, folder):
    started, peak, study = perf_counter(), 0, Study.at(folder, find_plan(name))

    def watch_memory(*_):
        nonlocal peak
        with contextlib.suppress(psutil.NoSuchProcess):
            peak = max([peak, *(child.memory_info().rss for child in psutil.Process().children())])

    study.run(on_progress=watch_memory)
    write_report(results := study.results(), folder, study)
    print(f"{name}: {(perf_counter() - started) / 60:.1f} minutes, at most {peak / 2**20:.0f} MB a worker", flush=True)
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
