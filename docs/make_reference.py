"""Write the parts of the docs that are generated.

    python docs/make_reference.py

settings.md comes from the declarations, and glossary.md from assets/glossary.toml. In any page, what stands between
`<!-- figures: NAME -->` and `<!-- end -->` is that table of benchmarks/figures.json.
"""

import json
import re
from functools import partial
from pathlib import Path

from upright.agents.algorithms.catalogue import BUILT_IN
from upright.agents.preferences.settings import PreferenceSettings
from upright.agents.training.config import RunOptions
from upright.app.course.glossary import terms
from upright.sim.catalogue import TASKS
from upright.sim.core.imperfections import ImperfectSettings
from upright.sim.core.sb3_names import OURS

DOCS = Path(__file__).resolve().parent
FIGURES = re.compile(r"^(<!-- figures: (\S+) -->).*?(<!-- end -->)", re.DOTALL | re.MULTILINE)
HEAD = """# Settings

Every name here works in the window's form, with `--set NAME=VALUE`, in a `--config` file, in a study and as a
keyword of `upright.train`. A setting marked † can change during a run. The [presets](../assets/presets) replace the
defaults for each kind of task, and a run's `config.toml` shows the result.
`python docs/make_reference.py` writes this page.
"""


def spell(value):
    if "/" in str(value):
        return ""
    return ",".join(map(str, value)) or "none" if isinstance(value, tuple) else str(value).lower()


def table(title, declared):
    head = "| Name | Values | Default | Effect |\n|---|---|---|---|\n"
    rows = (f"| `{d.name}`{' †' * d.live} | {d.span} | {spell(d.default)} | {d.help} |\n" for d in declared)
    return f"\n## {title}\n\n{head}{''.join(rows)}"


def settings():
    text = HEAD + table("Every run", RunOptions.declared())
    text += table("Learning from choices", PreferenceSettings.declared())
    groups = {}
    for task in TASKS.values():
        groups.setdefault(type(task.params), []).append(task.name)
    for kind, names in groups.items():
        text += table(f"Task: {', '.join(names)}", [one for one in kind.declared() if not one.imperfect])
    text += table("Task: an imperfect world", ImperfectSettings.declared())
    text += "\nEvery task but the grids and the bandit takes these. See [An imperfect world](imperfect-world.md).\n"
    users = {}
    for algorithm in BUILT_IN:
        for declared in algorithm.Settings.declared():
            users.setdefault(declared, []).append(algorithm.name)
    shared = {}
    for declared, names in users.items():
        shared.setdefault(tuple(names), []).append(declared)
    for names in sorted(shared, key=len, reverse=True):
        text += table(
            "Every algorithm" if len(names) == len(BUILT_IN) else f"Algorithm: {', '.join(names)}", shared[names]
        )
    text += "\n## Stable-Baselines3's names\n\n"
    text += "`learning_rate`, `gamma`, `batch_size`, `gae_lambda` and `max_grad_norm` are the same."
    text += " For a `lin_` schedule, set `decay_steps` and `final_rate=0`.\n\n| Theirs | Ours | Note |\n|---|---|---|\n"
    for theirs, (ours, note) in OURS.items():
        names = ", or else ".join(f"`{name}`" for name in ours.split()) or "None"
        text += f"| `{theirs}` | {names} | {note[:1].upper()}{note[1:]} |\n"
    return text


def glossary():
    text = """# Glossary

The window has the same entries under Ctrl+G, in its tooltips and behind a mission's blue words. The book is Sutton and
Barto's *Reinforcement Learning: An Introduction*. The last two columns give a term's [settings](settings.md).

| Term | Means | In the book | Upright | Stable-Baselines3 |
|---|---|---|---|---|
"""
    for term in terms().values():
        names = (", ".join(f"`{name}`" for name in names) for names in (term.settings, term.sb3))
        text += (
            f"| {' | '.join(cell.replace('|', '&#124;') for cell in (term.name, term.means, term.book, *names))} |\n"
        )
    return text


def figures_table(name):
    rows = json.loads((DOCS.parent / "benchmarks" / "figures.json").read_text(encoding="utf-8"))[name]
    headings = list(dict.fromkeys(heading for cells in rows.values() for heading in cells))
    lines = [["", *headings], ["---"] * (1 + len(headings))]
    lines += [[row, *(cells.get(heading, "") for heading in headings)] for row, cells in rows.items()]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def with_figures(path):
    text = path.read_text(encoding="utf-8")
    return FIGURES.sub(lambda found: f"{found[1]}\n\n{figures_table(found[2])}\n{found[3]}", text)


PAGES = {path: partial(with_figures, path) for path in (DOCS.parent / "README.md", *DOCS.glob("*.md"))}
PAGES |= {DOCS / f"{page.__name__}.md": page for page in (settings, glossary)}

if __name__ == "__main__":
    for path, page in PAGES.items():
        path.write_text(page(), encoding="utf-8")
