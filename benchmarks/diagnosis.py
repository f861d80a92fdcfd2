"""How often a diagnosis mends a broken run, and how often it raises a false alarm.

    python benchmarks/diagnosis.py FOLDER              the half that the rules were tuned on
    python benchmarks/diagnosis.py FOLDER --held-out   the other half, whose figures are published

Every run's history is kept in FOLDER, so a changed rule trains only the fixes that are new. A run counts as broken if
it did not solve its task and its sound settings clearly beat it, by the test that `upright diagnose --try` uses.
"""

import argparse
import contextlib
import hashlib
import json
from dataclasses import replace
from pathlib import Path

from upright.agents.diagnosis.diagnose import diagnose
from upright.agents.diagnosis.evidence import late_score
from upright.agents.studies.fix_trial import FixTrial, fix_plan
from upright.agents.support.disk import write_atomically
from upright.agents.support.tensor_tree import pack, unpack
from upright.agents.training.config import stored_config
from upright.agents.training.evidence import gather
from upright.agents.training.history import History
from upright.agents.training.run import Run
from upright.benchmarks.diagnosis_cases import half
from upright.benchmarks.figures import publish


def trained(folder, config):
    """The evidence at the end of the run with this stored config, and the step at which it solved its task."""
    named = config | {"task": config["task"].rpartition(":")[2]}
    path = folder / f"{hashlib.sha256(json.dumps(named, sort_keys=True).encode()).hexdigest()[:20]}.safetensors"
    if not path.exists():
        with contextlib.closing(Run(stored_config(config))) as run:
            run.advance()
        solved_step = int(run.history.evaluations.rows["step"][run.solved_at]) if run.solved else None
        tree = {"history": run.history.state(), "steps": run.steps, "outcome": run.outcome, "solved": solved_step}
        write_atomically(path, pack(tree, "diagnosis case", 1))
    tree, history = unpack(path, "diagnosis case", 1), History()
    history.restore(tree["history"])
    return gather(config, history, tree["steps"], tree["outcome"], tree["solved"] is not None), tree["solved"]


def trial(folder, config, settings, seed=0):
    """What `try_fix` would find, from the same plan but in this process."""
    plan, rows = fix_plan(config, settings).replace(seed=seed), []
    for arm in plan.arms():
        runs = [trained(folder, arm.config | {"seed": plan.run_seed(run)})[0] for run in range(plan.runs)]
        rows.append(tuple(late_score(one.evaluations["step"], one.evaluations["score"]) for one in runs))
    return FixTrial(*rows, config.task.solved_score)


def moments(evidence, solved_step):
    """The evidence as it was after each evaluation but the last."""
    for step in evidence.evaluations["step"][:-1].tolist():
        yield replace(
            evidence,
            steps=step,
            progress=step / evidence.steps,
            outcome=None,
            solved=solved_step is not None and step >= solved_step,
            episodes=evidence.episodes[evidence.episodes["step"] <= step],
            evaluations=evidence.evaluations[evidence.evaluations["step"] <= step],
            readings={name: rows[rows["step"] <= step] for name, rows in evidence.readings.items()},
        )


def alarms(evidence):
    return [finding.kind for finding in diagnose(evidence) if finding.is_alarm]


def is_broken(folder, case):
    """Whether the run failed to solve its task, and its sound settings clearly mend it.

    That trial has seeds of its own. Otherwise a fix that restored the sound settings could not fail.
    """
    config, sound = case.config(), case.config(case.sound)
    if trained(folder, config.to_dict())[0].solved:
        return False
    values = sound.settings.model_dump(mode="json") | sound.task.params.model_dump(mode="json")
    mend = {name: values[name] for name in (case.settings | case.sound) if name in values}
    return trial(folder, config, mend, seed=1).verdict == "helped"


def first_fix(folder, config, evidence):
    """The verdict on the first fix that a diagnosis suggests, and a note of what it found."""
    findings = diagnose(evidence)
    fix = next((finding for finding in findings if finding.is_alarm and finding.settings), None)
    verdict = trial(folder, config, fix.settings).verdict if fix else "no fix"
    return verdict, f"{[finding.kind for finding in findings]} {fix.assignments if fix else ''}"


def without_preset(evidence):
    """The evidence as if the run's settings were the preset, which leaves only the readings to go by."""
    return replace(evidence, tuned=dict(evidence.settings) | {"steps": evidence.steps})


def measure_broken(folder, cases):
    """The share that get an alarm, and the share that the first suggestion clearly helps."""
    cases = [case for case in cases if is_broken(folder, case)]
    alarmed = helped = helped_blind = 0
    for case in cases:
        config = case.config()
        evidence, _ = trained(folder, config.to_dict())
        verdict, note = first_fix(folder, config, evidence)
        blind_verdict, blind_note = first_fix(folder, config, without_preset(evidence))
        alarmed += bool(alarms(evidence))
        helped += verdict == "helped"
        helped_blind += blind_verdict == "helped"
        print(f"{case.name}: {verdict}; {note}; with no preset: {blind_verdict}; {blind_note}", flush=True)
    return {
        "Broken runs that get an alarm": share(alarmed, cases),
        "Broken runs that the fix clearly helps": share(helped, cases),
        "The same, with the preset hidden from the rules": share(helped_blind, cases),
    }


def measure_healthy(folder, cases):
    at_the_end = ever = 0
    for case in cases:
        evidence, solved_step = trained(folder, case.config().to_dict())
        last = alarms(evidence)
        live = {kind for moment in moments(evidence, solved_step) for kind in alarms(moment)}
        at_the_end += bool(last)
        ever += bool(last or live)
        if last or live:
            print(f"{case.name}: false alarm; at the end {last}, earlier {sorted(live)}", flush=True)
    return {
        "Healthy runs with an alarm at the end": share(at_the_end, cases),
        "Healthy runs with an alarm at any moment": share(ever, cases),
    }


def share(count, cases):
    return f"{count} of {len(cases)} ({count / len(cases):.0%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--held-out", action="store_true")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    broken, healthy, bold = half(arguments.held_out)
    healthy += [case for case in bold if trained(arguments.folder, case.config().to_dict())[0].solved]
    figures = measure_broken(arguments.folder, broken) | measure_healthy(arguments.folder, healthy)
    for row, text in figures.items():
        publish("diagnosis", row, {"Held-out half" if arguments.held_out else "Tuning half": text})


if __name__ == "__main__":
    main()
