"""Where a run's choices come from: a script's function that may be interrupted, or another run."""

import json
import signal

import pytest

import upright
from upright.agents.preferences.choices import CHOICES

SMALL = {"steps": 3000, "comparisons": 9, "round_choices": 3, "clip_seconds": 0.2, "max_steps": 40, "progress": False}


def leftwards(a, b):
    return int(b.observations[:, 0].mean() < a.observations[:, 0].mean())


def records_of(folder):
    return [json.loads(line) for line in (folder / CHOICES).read_text().splitlines()]


def weights(run):
    return run.last().actor.fingerprint


@pytest.fixture
def first(tmp_path):
    return upright.train("cartpole", "ppo", prefer=leftwards, out=tmp_path / "first", **SMALL)


def test_ctrl_c_stops_a_chooser_at_once_and_the_run_resumes_exactly(first, tmp_path, request):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it as ignored
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    answers = []

    def impatient(a, b):
        if len(answers) == 4:
            signal.raise_signal(signal.SIGINT)
        answers.append(leftwards(a, b))
        return answers[-1]

    folder = tmp_path / "stopped"
    with pytest.raises(KeyboardInterrupt, match="Stopped and saved"):
        upright.train("cartpole", "ppo", prefer=impatient, out=folder, **SMALL)
    assert len(answers) == 4 and json.loads((folder / "status.json").read_text())["state"] == "stopped"
    assert weights(upright.resume(folder, prefer=leftwards)) == weights(first)
    assert records_of(folder) == records_of(first.folder)


def test_another_agent_learns_from_choices_that_were_made_late(first, tmp_path):
    head, *choices = records_of(first.folder)
    late = [one | {"round": one["round"] + 500} for one in choices[3:]]
    path = tmp_path / CHOICES
    path.write_text("".join(json.dumps(one) + "\n" for one in (head, *choices[:3], *late)))
    assert weights(upright.train("cartpole", "ppo", prefer=path, **SMALL)) == weights(first)


def test_a_budget_that_ends_before_the_last_choice_says_so():
    with pytest.warns(UserWarning, match="learnt from 3 of its 9 choices"):
        upright.train("cartpole", "ppo", prefer=leftwards, round_steps=100_000, **SMALL)
