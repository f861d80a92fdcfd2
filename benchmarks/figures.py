"""The measured figures, in figures.json, from which docs/make_reference.py fills the docs' tables."""

import json
import os
import platform
from pathlib import Path

import numpy as np
from filelock import FileLock

from upright.agents.support.disk import home

FILE = Path(__file__).with_name("figures.json")
SEEDS = range(20)  # the presets were tuned on other seeds


def publish(table, row, cells):
    """Print a row of figures, and store it in place of the last one of that name. `cells` maps headings to text."""
    print(f"{table}: {row}: " + "; ".join(f"{heading} = {text}" for heading, text in cells.items()), flush=True)
    with FileLock(home("figures.lock")):
        tables = json.loads(FILE.read_text(encoding="utf-8"))
        tables.setdefault(table, {}).setdefault(row, {}).update(cells)
        tables["machine"][processor()] = {"Cores": str(os.cpu_count()), "Python": platform.python_version()}
        FILE.write_text(json.dumps(tables, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def headline(row, text):
    """Publish a figure for the README."""
    publish("headlines", row, {"Measured": text})


def processor():
    from llvmlite.binding import get_host_cpu_name

    return f"{platform.system()} on {platform.machine()}, {get_host_cpu_name()}"


def rounded(number, digits=2):
    """To so many significant digits, with no exponent."""
    return f"{float(f'{number:.{digits}g}'):,.10f}".rstrip("0").rstrip(".").replace("-", "−")


def quartiles(values, unit=""):
    """The median, and in brackets the lower and upper quartiles."""
    low, middle, high = map(rounded, np.percentile(values, [25, 50, 75]))
    return f"{middle} {unit}".strip() + f" ({low}–{high})"


def times(ratio):
    return f"{rounded(ratio, 3 if 10 <= ratio < 100 or ratio < 3 else 2)}×"
