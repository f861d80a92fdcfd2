"""The commands that train: `train`, `resume`, `fork` and `teach`."""

import contextlib
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from upright.agents.files.library import find_file, find_replays
from upright.agents.files.policy_file import SUFFIX, load_policy
from upright.agents.files.replay import load_replay
from upright.agents.support.disk import CannotWrite, exists
from upright.sim.catalogue import OWN_RIG, find_task
from upright.sim.core.errors import UserError
from upright.sim.core.task import score_text

from .common import Assignments, Json, assigned, check_new, counted, progress_bar, report, say, standing_of
from .diagnosis import finding_lines, trial_hint
from .tuning import finish_search

if TYPE_CHECKING:
    from upright.agents.training.run import Run
    from upright.agents.training.run_folder import RunFolder

Count = str | None  # read as a setting is, so that 1e5 works


def train(
    task: Annotated[
        str, typer.Argument(help="A task from 'list', a .grid or .rig file, a Gymnasium id, or FILE.py:Class.")
    ],
    algo: Annotated[str, typer.Argument(help="An algorithm from 'list'.")],
    preset: Annotated[str | None, typer.Option(help="tuned (the default) or textbook.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings, such as a run's config.toml.")] = None,
    assignments: Assignments = None,
    seed: Annotated[Count, typer.Option(metavar="N", help="The same seed gives the same run.")] = None,
    steps: Annotated[Count, typer.Option(metavar="N", help="Train for this many steps.")] = None,
    episodes: Annotated[Count, typer.Option(metavar="N", help="Train for this many episodes.")] = None,
    until_solved: Annotated[bool, typer.Option("--until-solved", help="Stop once the task is solved.")] = False,
    engine: Annotated[str | None, typer.Option(help="compiled (the default) or torch.")] = None,
    device: Annotated[str | None, typer.Option(help="Where the torch engine runs, such as cuda.")] = None,
    network: Annotated[str | None, typer.Option(help="A plugin's torch module.")] = None,
    start: Annotated[str | None, typer.Option(metavar="POLICY", help="Go on from a taught policy.")] = None,
    data: Annotated[
        str | None, typer.Option(metavar="FILE", help="Learn only from a data set, or from a folder of replays.")
    ] = None,
    prefer: Annotated[str | None, typer.Option(metavar="RUN", help="Learn from the choices stored with a run.")] = None,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Also log to TensorBoard.")] = False,
    out: Annotated[Path | None, typer.Option(help="A new folder for the run.")] = None,
    as_json: Json = False,
) -> None:
    """Train an agent. Its best and last policies are kept, and Ctrl-C leaves a run that can be resumed."""
    from upright.agents.algorithms.catalogue import get_algorithm
    from upright.agents.training.choosing import new_run
    from upright.agents.training.config import RunOptions
    from upright.agents.training.past_run import read_settings
    from upright.agents.training.run_folder import RunFolder
    from upright.agents.training.teach import settings_to_continue

    if steps is not None and episodes is not None:
        raise UserError("Give --steps or --episodes, not both.")
    flags = {"seed": seed, "steps": steps, "episodes": episodes, "until_solved": until_solved or None}
    flags |= {"engine": engine, "device": device, "network": network, "run.data": data}
    find_task(task, may_import=True)  # a policy to start from may need its code
    names = [*RunOptions.model_fields, *get_algorithm(algo).Settings.model_fields]
    from_file, origin = read_settings(config, names) if config else ({}, None)
    origin = find_file(start) if start else origin
    policy = load_policy(origin) if origin else None
    layers: list[dict[str, Any]] = [
        settings_to_continue(policy, algo) if policy else {},
        from_file,
        assigned(assignments),
        {name: value for name, value in flags.items() if value is not None},
    ]
    run = new_run(task, algo, layers, preset, policy, prefer, config)
    if origin:
        say(f"Starting from {origin}")
    if run.config.options.until_solved and run.task.solved_score is None:
        remedy = " To give it one, put a line such as 'solved = 10' at the top of its file."
        is_own_rig = run.task.name.endswith(OWN_RIG)
        say(f"{run.task.name} has no solved line, so the run uses its whole budget.{remedy if is_own_rig else ''}")
    _finish(RunFolder.create(run, out, tensorboard), as_json)


def resume(
    folder: Annotated[str, typer.Argument(metavar="DIR", help="The folder of a run, or of a search.")],
    steps: Annotated[Count, typer.Option(metavar="N", help="Train for this many more steps, and then stop.")] = None,
    as_json: Json = False,
) -> None:
    """Go on with a run exactly where it stopped, or give a finished run more steps.

    An unfinished run keeps its budget, unless --steps goes past it. Edits to its config.toml take effect.
    """
    from upright.agents.search.record import MANIFEST as SEARCH
    from upright.agents.search.search import Search
    from upright.agents.training.choosing import ask_again
    from upright.agents.training.config import RunOptions
    from upright.agents.training.run_folder import RunFolder
    from upright.agents.training.train import last_step_after

    if exists(Path(folder) / SEARCH):
        if steps is not None:
            raise UserError("A search has a budget of time, not of steps. To extend it, give 'tune' more --seconds.")
        finish_search(Search.open(Path(folder)), None, as_json)
        return
    more = None if steps is None else RunOptions.parse({"steps": steps}).steps
    kept = RunFolder.resume(find_file(folder))
    run = kept.run
    ask_again(run, None)
    if kept.notice:
        say(kept.notice)
    for change in run.config.changes:
        if change.tick == run.ticks:
            say(
                f"From step {change.step:,}, {change.name} is {change.value}. config.toml lists that among its changes."
            )
    if run.outcome and not more:
        say("This run has finished. To train it further, add --steps N.")
    _finish(kept, as_json, last_step_after(run, more))


def fork(
    parent: Annotated[str, typer.Argument(metavar="RUN", help="A run folder.")],
    at: Annotated[str, typer.Option(metavar="STEP", help="The step at which the two part.")],
    out: Annotated[Path, typer.Option(help="A new folder for the fork.")],
    assignments: Assignments = None,
    as_json: Json = False,
) -> None:
    """Repeat a run as far as a step, change some settings there, and train on. With no change it equals its parent."""
    from upright.agents.training import fork as forking
    from upright.agents.training.config import RunOptions
    from upright.agents.training.run_folder import RunFolder, check_empty

    step = RunOptions.parse({"steps": at}).steps
    check_empty(out)
    with progress_bar("repeating its past") as show:
        run = forking.fork(find_file(parent), step, assigned(assignments), show)
    assert run.config.fork is not None
    say(forking.fork_notice(run.config.fork))
    if run.progress >= 1:
        say("Its budget ends there. To train it further, add --set steps=N.")
    _finish(RunFolder.create(run, out), as_json)


def _finish(folder: "RunFolder", as_json: bool, last_step: float = math.inf) -> None:
    """Train a run to its end, or to `last_step`, and report the result."""
    from upright.agents.training.offline import offline_note
    from upright.agents.training.run import DIVERGED
    from upright.agents.training.train import train_to_end

    run = folder.run
    try:
        with progress_bar(f"{run.task.name} {run.config.algorithm.name}") as show:
            train_to_end(
                folder,
                lambda run: show(1.0 if run.outcome == "solved" else run.progress, _standing(run)),
                last_step,
                say,
            )
    except KeyboardInterrupt:
        say(f'Stopped and saved. Go on with: upright resume "{folder.path}"')
        raise typer.Exit(130) from None
    except CannotWrite as error:
        _ask_where_to_save(folder, error)
    findings = run.findings
    advice = finding_lines(findings) + trial_hint(findings, folder.path)
    if run.outcome == "diverged":
        raise UserError("\n".join([f"{DIVERGED} The policies are in {folder.path}.", *advice]))
    result: dict[str, Any] = {
        "steps": run.steps,
        "episodes": len(run.episodes),
        "solved": run.solved,
        "score": run.best.score,
    }
    judge = {"judge": run.best.judge} if run.best.judge else {}
    times = {"train_seconds": run.train_seconds, "eval_seconds": run.eval_seconds}
    origin = {"fork": run.config.fork._asdict()} if run.config.fork else {}
    standing = run.verdict if run.outcome or run.solved else "Not solved yet"
    unit = "steps" if run.data is None else "updates"
    lines = [
        f"{standing}. The best policy scores {standing_of(run.best)}.",
        f"Learning {run.steps:,} {unit} took {run.train_seconds:.2f} s of CPU time. Saved: {folder.best_path}",
    ]
    if run.data is not None:
        lines.insert(1, offline_note(run.last()))
        result["last_score"] = run.last().score
    if run.outcome is None:
        lines.append(f'The rest of its budget is waiting: upright resume "{folder.path}"')
    result |= judge | times | {"policy": str(folder.best_path.absolute())} | origin
    report(as_json, result | {"findings": [one.to_dict() for one in findings]}, "\n".join(lines + advice))


def _ask_where_to_save(folder: "RunFolder", error: CannotWrite) -> None:
    """After a failed save, let someone at a terminal make room or name another folder."""
    while sys.stdin.isatty():
        say(f"{error}\nThe run is not saved. Make room and press Enter, or type a new folder. Ctrl-C gives it up.")
        if not (line := sys.stdin.readline()):
            break
        try:
            with contextlib.closing(folder):
                return folder.move_to(Path(line.strip()).expanduser()) if line.strip() else folder.save(active=False)
        except UserError as again:
            error = CannotWrite(str(again))
    raise error


def _standing(run: "Run") -> str:
    """The note beside the progress bar. Learning stands still during an evaluation, so that is counted instead."""
    if (evaluation := run.evaluation_progress) is not None:
        label, done, total, played = evaluation
        return f"{run.steps:,} steps, {label.lower()}: {done} of {counted(total)} ({played:,} steps played)"
    best = "" if run.best.score is None else f", best {score_text(run.best.score)}"
    if run.data is not None:
        return f"{run.steps:,} updates{best}"
    return f"{run.steps:,} steps, {counted(len(run.episodes))}{best}"


def teach(
    out: Annotated[Path, typer.Option(help="The new policy file.")],
    replays: Annotated[
        list[str] | None, typer.Argument(metavar="REPLAY...", help="Replay files of one task, or a folder.")
    ] = None,
    start: Annotated[str | None, typer.Option(metavar="POLICY", help="A policy that the replays correct.")] = None,
    expert: Annotated[
        str | None, typer.Option(metavar="POLICY", help="Learn from a policy, or mpc, by DAgger.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="The task that the expert teaches. mpc needs one.")] = None,
    steps: Annotated[Count, typer.Option(metavar="N", help="How many steps the expert labels.")] = None,
    assignments: Assignments = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1)] = 0,
    as_json: Json = False,
) -> None:
    """Clone a policy from what you did in some replays, or from an expert that labels the learner's own steps."""
    from upright.agents.training.teach import teach as clone
    from upright.agents.training.teach_by_expert import teach_by_expert

    check_new(out, SUFFIX)
    if (expert is None) == (not replays):
        raise UserError("Give either some replays or --expert POLICY to learn from.")
    if expert is None and (task or steps or assignments):
        raise UserError("--task, --steps and --set go with --expert, and not with replays.")
    if expert is not None and start:
        raise UserError("--start goes with replays, and not with --expert.")
    lessons = [load_replay(path) for path in find_replays(replays or [])]
    origin = find_file(start) if start else None
    base = load_policy(origin) if origin else None
    if origin:
        say(f"Correcting {origin}")
    values = assigned(assignments) | ({} if steps is None else {"steps": steps})
    with progress_bar("teaching") as show:
        taught = (
            clone(lessons, base, seed, show) if expert is None else teach_by_expert(expert, task, values, seed, show)
        )
    taught.policy.save(out)
    report(
        as_json,
        {"before": taught.before, "after": taught.after, "examples": taught.examples, "policy": str(out.absolute())},
        f'{taught.summary}\nSaved: {out}\nGo on with: upright train {taught.policy.task_name} ppo --start "{out}"',
    )
