"""The `import` and `export` commands."""

from pathlib import Path
from typing import Annotated

import typer

from upright.agents.files.library import find_file
from upright.agents.files.policy_file import SUFFIX, load_policy
from upright.agents.support.extras import require_for_export

from .common import Assignments, PolicyName, assigned, check_new, say, standing_of


def import_model(
    model: Annotated[
        Path, typer.Argument(help="A Stable-Baselines3 .zip, a torch state_dict of an MLP, or a Q-table.")
    ],
    task: Annotated[str, typer.Option(help="The task it was trained on.")],
    out: Annotated[Path, typer.Option(help="The new policy file.")],
    assignments: Assignments = None,
    activation: Annotated[str | None, typer.Option(help="For a state_dict: relu or tanh.")] = None,
    output: Annotated[str | None, typer.Option(help="And for its continuous actions: tanh or linear.")] = None,
    statistics: Annotated[Path | None, typer.Option(help="VecNormalize's pickle, or mean and var as JSON.")] = None,
    rewards_only: Annotated[bool, typer.Option("--rewards-only", help="VecNormalize had norm_obs=False.")] = False,
) -> None:
    """Turn another tool's model into a policy, without running any code in it. --set changes the task."""
    from upright.agents.files.importing.option_text import as_flag
    from upright.agents.training.imported import import_model as read

    check_new(out, SUFFIX)
    policy = read(
        model,
        task,
        settings=assigned(assignments),
        activation=activation,
        output=output,
        statistics=statistics,
        rewards_only=rewards_only,
        say=say,
        option=as_flag,
    )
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
