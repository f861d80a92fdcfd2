"""The Teach tab's pages for an expert and for data."""

from driver import opened
from helpers import played, shipped

from upright.agents.files.replay import Replay, save_replay
from upright.sim.catalogue import TASKS

CARTPOLE = TASKS["cartpole"]


def test_an_expert_plays_on_the_stage_and_teaches_a_policy(qtbot):
    with opened(qtbot, mode="play", task=CARTPOLE) as ui:
        page = ui.window.set_mode("teach by expert")
        ui.frames()
        assert page.source.findData("mpc") > 0 and page.chosen_policy().task_name == "cartpole"
        ui.type(page.form.fields["steps"], "600")
        ui.click(page.go)
        assert "Learnt from 600 of the expert's labels" in ui.answer("Close")


def test_replays_become_a_run_from_data_that_another_task_does_not_inherit(qtbot):
    save_replay(Replay.of(played("cartpole", 0, shipped("cartpole-ppo").greedy)))
    with opened(qtbot, mode="play", task=CARTPOLE) as ui:
        page = ui.window.set_mode("teach from data")
        ui.until(lambda: page.source.findData("replays") > 0)
        page.source.set("replays")
        page.source_changed()
        ui.click(page.go)
        ui.until(lambda: ui.page is not page)
        train = ui.page
        config = train.setup.config()
        assert config.load_data().steps == 500 and config.settings.conservative > 0
        ui.type(train.setup.options.fields["steps"], "300")
        train.set_pace("full")
        ui.click(train.go)
        ui.until(lambda: train.progress and train.trainer is None)
        assert train.progress.steps == 300 and not len(train.progress.curves.episodes)
        assert [kind for kind, one in train.microscope.stops.items() if not one.isHidden()] == ["update"]
        train.setup.set_task(TASKS["lander"])
        assert not train.setup.config().options.data and not train.setup.config().settings.conservative
