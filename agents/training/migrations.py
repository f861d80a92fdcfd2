"""Checkpoints of earlier formats, rewritten in memory as today's."""

from typing import Any

from ..algorithms.catalogue import BUILT_IN
from ..algorithms.learner import Learner
from ..networks.functions import Function
from ..networks.network import Network


def from_format_1(run: dict[str, Any], fresh: Learner[Any], chosen_start: bool) -> None:
    """`fresh` is a new learner of the run's own settings, since format 1 did not mark which attributes are objects."""
    attributes, mine = run["learner"], fresh.attributes()
    rng = attributes.pop("rng")
    for name in attributes.keys() & mine.keys():
        if isinstance(mine[name], Function):
            attributes[name] = {"$function": attributes[name]}
        elif isinstance(mine[name], Network):
            attributes[name] = {"$object": attributes[name], "outputs": mine[name].outputs}
        elif hasattr(mine[name], "restore"):
            attributes[name] = {"$object": attributes[name]}
    made_later = attributes.keys() - mine.keys()
    if type(fresh) in BUILT_IN:
        made_later &= {"advantages", "returns"}
    if fresh.name == "reinforce":
        attributes["spread"] = 0.0
    run["learner"] = {"rng": rng, "attributes": attributes, "made_later": sorted(made_later)}

    run["chosen_start"] = chosen_start
    if run["counters"]["solved_at"] == 0 and not chosen_start:  # solved by the luck of its initial weights
        run["counters"]["solved_at"] = None
        run["outcome"] = None if run["outcome"] == "solved" else run["outcome"]
