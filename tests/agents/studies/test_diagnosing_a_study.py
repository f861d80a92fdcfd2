"""A study's runs are diagnosed as the same runs are when they are trained alone."""

import json

import pytest

import upright
from upright.agents.studies import job
from upright.agents.studies import study as studies
from upright.agents.studies.plan import Plan
from upright.agents.studies.study_run import runs_of
from upright.agents.support.tensor_tree import pack

VARIANTS = {"sound": {}, "overshooting": {"learning_rate": 0.5}}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setattr(studies, "on_this_machine", lambda jobs, _: ((one, job.run_job(one)) for one in jobs))
    plan = Plan.parse({"tasks": "cartpole", "algorithms": "dqn", "runs": 1, "steps": 10_000, "variants": VARIANTS})
    found = studies.Study.at(tmp_path / "study", plan)
    found.run()
    return found


def test_a_studys_run_has_the_findings_of_the_same_run_alone(study, cli):
    sound, broken = runs_of(study)
    alone = upright.diagnose(upright.train("cartpole", "dqn", steps=10_000, learning_rate=0.5, seed=broken.seed))
    assert any("learning_rate" in finding.settings for finding in alone)
    assert broken.findings == upright.diagnose(broken) == upright.diagnose(broken.path) == alone

    listed = json.loads(cli("diagnose", study.folder, "--json")[1])["runs"]
    assert [run["file"] for run in listed] == [str(sound.path), str(broken.path)]
    assert listed[1]["findings"] == json.loads(cli("diagnose", broken.path, "--json")[1])["findings"]
    first, _, second = cli("diagnose", study.folder)[1].partition("overshooting")
    assert alone[0].message in second and alone[0].message not in first
    code, _, refusal = cli("diagnose", study.folder, "--try")
    assert code == 2 and "Give one of its runs" in refusal


def test_a_run_stored_without_its_survey_is_surveyed_anew(study):
    before = runs_of(study)[1].findings
    older = {
        key: one for key, one in study.read_run(1, 0).items() if key not in ("survey", "tuned", "format", "content")
    }
    study.run_path(1, 0).write_bytes(pack(older, job.CONTENT, job.FORMAT))
    assert upright.diagnose(study.run_path(1, 0)) == before


def test_a_run_that_left_only_an_error_is_reported_with_it(study, cli):
    failed = {"config": study.run_config(0, 0), "error": "Its plugin divided by zero."}
    study.run_path(0, 0).write_bytes(pack(failed, job.CONTENT, job.FORMAT))
    assert "It failed. Its plugin divided by zero." in cli("diagnose", study.folder)[1]
    with pytest.raises(upright.UserError, match="divided by zero"):
        upright.diagnose(study.run_path(0, 0))
