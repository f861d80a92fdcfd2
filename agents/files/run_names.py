"""Names for runs that say how they differ: "PPO, learning rate 0.01, seed 3"."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from upright.sim.core.imperfections import OFF

_ALL_NAMED = 3  # where more settings than this vary, a run is named only by its unusual ones
_BUDGETS = ("steps", "episodes", "until_solved")


def spelt(value: Any) -> str:
    """A setting's value as it appears in a run's name."""
    if isinstance(value, str) and "\n" in value:  # a grid's map, or a rig's design
        return f"#{zlib.crc32(value.encode()) % 1000:03}"
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list | tuple):
        return "×".join(map(str, value)) or "none"
    return f"{value:.12g}" if isinstance(value, float) else str(value) or "none"


class Fact(NamedTuple):
    """Something in which runs can differ."""

    name: str
    is_event: bool = False  # a change during the run or a fork, and not a setting


def facts_of(config: Mapping[str, Any]) -> dict[Fact, str]:
    """What can tell a run from another of the same task, algorithm and preset, given its config as it is stored."""
    facts = {}
    changes = config.get("changes", ())
    for change in changes:  # of a slider's many moves, the last is kept
        facts[Fact(change["name"], is_event=True)] = f"{spelt(change['value'])} from step {change['step']:,}"
    fork = config.get("fork")
    if fork and all(change["step"] != fork["step"] for change in changes):
        facts[Fact("fork", is_event=True)] = f"at step {fork['step']:,}"
    options = {name: config[name] for name in ("engine", "network", "seed", *_BUDGETS) if name in config}
    settings = OFF._asdict() | config["settings"] | config["task_settings"] | options
    if "rig" in config["task_settings"]:
        settings["design"] = settings.pop("rig")
    return facts | {Fact(name): spelt(value) for name, value in settings.items()}


def _discount_follows_the_design(group: Sequence[Mapping[Fact, str]]) -> bool:
    """Whether each rig's design comes with one discount. It is derived from the design, so it need not be named."""
    pairs = {(facts.get(Fact("design")), facts.get(Fact("gamma"))) for facts in group}
    designs = {design for design, _ in pairs}
    return None not in designs and len(designs) == len(pairs)


def _differences(group: Sequence[Mapping[Fact, str]]) -> list[list[str]]:
    """For each run in a group, the phrases that set it apart."""
    every_fact = dict.fromkeys(fact for facts in group for fact in facts)
    counts = {fact: Counter(facts.get(fact) for facts in group) for fact in every_fact}

    def varies(fact: Fact) -> bool:
        """A setting that a run lacks came with a later release, so that is no difference. A missing event is one."""
        return len([value for value in counts[fact] if value is not None or fact.is_event]) > 1

    varying = list(filter(varies, every_fact))
    if _discount_follows_the_design(group):
        varying = [fact for fact in varying if fact != Fact("gamma")]
    varying = [fact for fact in varying if fact.name not in _BUDGETS] or varying
    varying.sort(key=lambda fact: (not fact.is_event, fact.name == "seed"))  # events first, and the seed last

    usual: dict[Fact, str | None] = {Fact(name): "0" for name in _BUDGETS}  # values that go without saying
    if sum(not fact.is_event for fact in varying) > _ALL_NAMED:
        for fact in varying:
            (value, most), (_, second_most) = counts[fact].most_common(2)
            usual[fact] = value if most > second_most else None

    def phrases(facts: Mapping[Fact, str]) -> list[str]:
        named = [fact for fact in varying if fact in facts and facts[fact] != usual.get(fact)]
        return [f"{fact.name.replace('_', ' ').strip()} {facts[fact]}" for fact in named]

    return list(map(phrases, group))


class Described(NamedTuple):
    """What a run's name is made from."""

    task: str
    algorithm: str
    preset: str
    facts: Mapping[Fact, str]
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
    groups = defaultdict(list)
    algorithms = defaultdict(set)
    presets = defaultdict(set)
    for place, run in enumerate(runs):
        groups[run.task, run.algorithm, run.preset].append(place)
        algorithms[run.task].add(run.algorithm)
        presets[run.task, run.algorithm].add(run.preset)
    names = [""] * len(runs)
    for (task, algorithm, preset), places in groups.items():
        lead = []
        if len(algorithms[task]) > 1:
            lead.append(algorithm)
        if len(presets[task, algorithm]) > 1:
            lead.append(preset)
        for place, phrases in zip(places, _differences([runs[place].facts for place in places]), strict=True):
            names[place] = ", ".join(lead + phrases)
    return names
