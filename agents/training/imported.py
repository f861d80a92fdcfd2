"""Another tool's model, as a policy with a score."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from upright.agents.files.importing.models import check_model, open_model
from upright.agents.files.importing.normaliser import Statistics
from upright.agents.files.importing.option_text import OptionText, as_keyword
from upright.agents.files.importing.sb3_statistics import NeedsStatistics
from upright.agents.files.importing.state_dict import OUTPUTS, StateDict
from upright.agents.files.importing.vec_normalize import read_statistics
from upright.agents.networks.functions import ACTIVATIONS
from upright.agents.policies.policy import Policy
from upright.sim.catalogue import get_task
from upright.sim.core.errors import UserError, match_name, notify
from upright.sim.core.task import score_text


def import_model(
    model: str | os.PathLike[str],
    task: Any,
    *,
    settings: dict[str, Any] | None = None,
    activation: str | None = None,
    output: str | None = None,
    statistics: str | os.PathLike[str] | None = None,
    rewards_only: bool = False,
    say: Callable[[str], None] = notify,
    option: OptionText = as_keyword,
) -> Policy:
    """A Stable-Baselines3 .zip, a torch state_dict of an MLP or a Q-table, read without running any code in it.

    `settings` are the task's, `say` is given any remarks, and `option` spells an option for a message. The other
    keywords are the options of `upright import`.
    """
    activation = activation and match_name(activation, ACTIVATIONS, "activation")
    output = output and match_name(output, OUTPUTS, "output")
    if statistics and rewards_only:
        raise UserError(f"Give {option('statistics', 'FILE')} or {option('rewards_only', True)}, not both.")
    if check_model(Path(model)) != "sb3" and rewards_only:
        raise UserError(f"{option('rewards_only', True)} is for a Stable-Baselines3 model, and this is not one.")
    chosen = get_task(task, settings, may_import=True)
    known = read_statistics(Path(statistics), chosen) if statistics else None
    try:
        found = open_model(Path(model), chosen, Statistics() if rewards_only else known, say)
    except NeedsStatistics as need:
        raise NeedsStatistics(need.cause, option) from None
    from .evaluation import with_score  # it loads numba, for which a refusal need not wait

    if not isinstance(found, StateDict):
        if activation or output:
            say("Only a state_dict needs an activation and an output, so they are not used.")
        return with_score(found)
    if len(found.readings(activation, OUTPUTS[0])) > 1:
        choices = f"{option('activation', 'relu')} or {option('activation', 'tanh')}"
        raise UserError(f"A state_dict does not record its activation. Add {choices}.")
    tried = {reading: with_score(found.policy(reading)) for reading in found.readings(activation, output)}
    if len(tried) > 1:
        scores = " and ".join(f"{score_text(one.score or 0)} as {how.output}" for how, one in tried.items())
        choices = " or ".join(option("output", how.output) for how in tried)
        say(f"Its output scores {scores}, and the better is kept. To choose, add {choices}.")
    return max(tried.values(), key=lambda one: one.score or 0)
