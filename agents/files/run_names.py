"""Names for runs that say how they differ: "PPO, learning rate 0.01, seed 3"."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

_ALL_NAMED = 3  # where more settings than this vary, a run is named only by its unusual ones
_BUDGETS = ("steps", "episodes", "until_solved")


def spelt(value: Any) -> str:
    if isinstance(value, str) and "\n" in value:  # a grid's map
        return f"#{zlib.crc32(value.encode()) % 1000:03}"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return "×".join(map(str, value)) or "none"
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def facts_of(config: Mapping[str, Any]) -> dict[str, str]:
    """What can tell a run from another of the same task, algorithm and preset, given its config as it is stored."""
    facts = {}
    for change in config.get("changes", ()):  # of a slider's many moves, the last
        facts[f"{change['name']} "] = f"{spelt(change['value'])} from step {change['step']:,}"
    if (fork := config.get("fork")) and all(change["step"] != fork["step"] for change in config.get("changes", ())):
        facts["fork "] = f"at step {fork['step']:,}"
    options = {name: config[name] for name in ("engine", "network", "seed", *_BUDGETS) if name in config}
    return facts | {name: spelt(one) for name, one in (config["settings"] | config["task_settings"] | options).items()}


def _differences(group: Sequence[Mapping[str, str]]) -> list[list[str]]:
    counts = {name: Counter(facts.get(name) for facts in group) for name in {n: 0 for facts in group for n in facts}}
    # A setting that a run lacks came with a later release, unless it is a change.
    varying = [name for name, seen in counts.items() if len(seen.keys() - ({None} if name[-1] != " " else set())) > 1]
    varying = [name for name in varying if name not in _BUDGETS] or varying
    varying.sort(key=lambda name: (name[-1] != " ", name == "seed"))
    usual = {}
    for name in varying if sum(name[-1] != " " for name in varying) > _ALL_NAMED else ():
        (value, most), (_, second) = counts[name].most_common(2)
        usual[name] = value if most > second else None
    return [
        [
            f"{name.replace('_', ' ').strip()} {facts[name]}"
            for name in varying
            if facts.get(name) not in (None, usual.get(name, "0" if name in _BUDGETS else None))
        ]
        for facts in group
    ]


class Described(NamedTuple):
    task: str
    algorithm: str
    preset: str
    facts: Mapping[str, str]
    parent: str  # the name of the run that it was forked from, if any

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> "Described":
        return cls(
            config["task"],
            config["algorithm"],
            config["preset"],
            facts_of(config),
            config.get("fork", {}).get("parent", ""),
        )


def differences(runs: Sequence[Described]) -> list[str]:
    """For each run, how it differs from the others of its task. It may be nothing."""
    groups, presets = defaultdict(list), defaultdict(set)
    for place, run in enumerate(runs):
        groups[run.task, run.algorithm, run.preset].append(place)
        presets[run.task, run.algorithm].add(run.preset)
    names, algorithms = [""] * len(runs), Counter(task for task, _ in presets)
    for key, places in groups.items():
        for place, words in zip(places, _differences([runs[place].facts for place in places]), strict=True):
            lead = [key[1]] * (algorithms[key[0]] > 1) + [key[2]] * (len(presets[key[:2]]) > 1)
            names[place] = ", ".join(lead + words)
    return names
