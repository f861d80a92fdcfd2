"""`import` and `export`."""

from pathlib import Path
from typing import Annotated

import typer

from upright.agents.files.library import find_file
from upright.agents.files.policy_file import SUFFIX, load_policy
from upright.agents.support.extras import require_for_export
from upright.sim.catalogue import get_task

from .common import PolicyName, check_new, standing_of


def import_model(
    model: Annotated[Path, typer.Argument(metavar="MODEL.zip", help="A PPO, A2C, DQN, SAC, TD3 or DDPG model.")],
    task: Annotated[str, typer.Option(help="The task it was trained on.")],
    out: Annotated[Path, typer.Option(help="The new policy file.")],
) -> None:
    """Turn a Stable-Baselines3 model into a policy, without running any code in it."""
    from upright.agents.files.sb3_import import import_sb3

    check_new(out, SUFFIX)
    policy = import_sb3(model, get_task(task, may_import=True))
    from upright.agents.training.evaluation import with_score

    policy = with_score(policy)
    policy.save(out)
    print(f"On {policy.task_name} it scores {standing_of(policy)}. Saved: {out}")


def export(policy: PolicyName, out: Annotated[Path, typer.Option(help="F.onnx, or F.pt for torch.export.")]) -> None:
    """Write a policy for use elsewhere: raw observations in, a score per action or a continuous action out."""
    check_new(out, ".onnx", ".pt", ".pt2")
    loaded = load_policy(path := find_file(policy))
    require_for_export(out)
    from upright.agents.files.export import export_policy

    export_policy(loaded, out)
    print(f"Exported {path}\nSaved: {out}")
