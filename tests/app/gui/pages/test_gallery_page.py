"""Watch's gallery, races and demo, in the window."""

import sys
from pathlib import Path

from driver import opened, pixels_like
from helpers import finished, scripted_landing, shipped
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox

from upright.agents.files import library
from upright.agents.files.library import Entry, Listing
from upright.agents.files.replay import save_replay
from upright.agents.training.run_folder import RunFolder
from upright.app.gui.pages.watch import demo
from upright.app.gui.pages.watch.cards import star_rect
from upright.app.model.stage.swarm import SWARM_SIZE
from upright.sim.catalogue import TASKS

Key = Qt.Key
CTRL = Qt.KeyboardModifier.ControlModifier


def cell(ui, row, column=0):
    view = ui.page.gallery.view
    return view.visualRect(view.shelves.index(row, column))


def click_card(ui, row, column=0, **how):
    ui.click(ui.page.gallery.view.viewport(), pos=cell(ui, row, column).center(), **how)


def search(ui, text):
    ui.until(lambda: ui.context.library.complete and ui.context.library.current)
    ui.page.gallery.search.setText(text)
    ui.frames(2)


def showing(ui):
    return {name for name in ui.page.panes.panes if ui.page.panes.showing(name)}


def test_watch_opens_on_moving_thumbnails_led_by_the_latest_run(qtbot):
    folder = RunFolder.create(finished(steps=3000))
    folder.save(), folder.close()
    with opened(qtbot, mode="watch") as ui:
        view = ui.page.gallery.view
        ui.until(lambda: ui.context.library.complete), ui.frames(2)
        ui.until(lambda: all(one.source and one.source.timeline.length for one in view.thumbnails.values()))
        assert showing(ui) == {"Gallery"} and 4 < len(view.thumbnails) <= 12
        ui.key(Key.Key_Return), ui.frames()
        assert ui.page.path == folder.path and showing(ui) == {"Stage", "Plots"}
        assert ui.page.player.stage.width() > 1200 and "out of 10" in ui.page.bar.about.text()

        ui.page.crowd.set("generations"), ui.frames()
        assert len(ui.playback.frame().crowd) == len(ui.page.snapshots()) > 1
        ui.click(ui.page.bar.inside), ui.click(ui.page.bar.sandbox), ui.frames()
        assert showing(ui) == {"Sandbox settings", "Stage", "Inside the agent"}
        assert not ui.page.inspector.views[1].isVisible()
        ui.click(ui.page.bar.sandbox), ui.frames(2), ui.click(ui.page.history.resume)
        assert ui.window.mode == "train"
        ui.window.stop_training(), ui.window.set_mode("watch"), ui.frames(2)
        assert showing(ui) == {"Gallery"}


def test_search_by_keyboard(qtbot):
    with opened(qtbot, task=TASKS["cartpole"]) as ui:
        gallery = ui.page.gallery
        gallery.tasks.set("cartpole"), ui.focus()
        QTest.keyClick(ui.window.windowHandle(), Key.Key_F, CTRL)
        assert gallery.search.hasFocus()
        QTest.keyClicks(gallery.search, "lunar dqn")
        ui.key(Key.Key_Down), ui.key(Key.Key_Right), ui.key(Key.Key_Return)
        assert ui.page.path == gallery.view.shelves.rows[1].entries[1].path and ui.playback.task.name == "lander"
        ui.key(Key.Key_Escape), ui.page.start_search()
        QTest.keyClicks(gallery.search, "<b>nowhere")
        ui.key(Key.Key_Down), ui.key(Key.Key_Return)
        assert gallery.nothing_found.isVisible() and "<b>nowhere" in gallery.nothing_found.text()
        gallery.search.setText("pendulum sac"), ui.key(Key.Key_Return)
        assert ui.page.path.stem == "pendulum-sac"


def test_thousands_of_items_stay_folded_and_only_those_in_view_are_drawn(qtbot):
    with opened(qtbot, mode="watch") as ui:
        search(ui, "")
        sections = dict(ui.context.library.listing.sections)
        sections["run"] = [Entry("run", Path(f"run {n}"), "lander", "ppo", n) for n in range(2000)]
        sections["replay"] = [Entry("replay", Path(f"go {n}.json"), "lander", score=n) for n in range(5000)]
        ui.context.library.listing = Listing(sections)
        ui.page.gallery.show_listing()
        view = ui.page.gallery.view
        assert len(view.shelves.rows) == 2 * (3 + len(TASKS)) and view.shelves.rows[5].entries[0].name == "go 4999"
        click_card(ui, 2), view.scrollToBottom(), ui.frames(2)
        assert len(view.shelves.rows) > 500 and len(view.thumbnails) <= 16
        search(ui, "go 4321")
        assert [[one.name for one in row.entries] for row in view.shelves.rows] == [[], ["go 4321"]]
        assert cell(ui, 1).height() > 200


def test_a_favourite_survives_a_rename_and_a_restart_until_it_is_trashed(qtbot, tmp_path):
    library.keep_policy(shipped("cartpole-dqn"), "mine")
    with opened(qtbot, mode="watch") as ui:
        search(ui, "mine")
        ui.click(ui.page.gallery.view.viewport(), pos=star_rect(cell(ui, 1)).center())
        assert ui.page.in_gallery
        ui.key(Key.Key_F2)
        ui.dialogs()[0].findChild(QComboBox).setEditText("ours & théirs")
        ui.answer("Rename")
    with opened(qtbot, mode="watch") as ui:
        search(ui, "")
        row = ui.page.gallery.view.shelves.rows[3]
        assert (row.shelf.title, [one.name for one in row.entries]) == ("Favourites", ["ours & théirs"])
        click_card(ui, 3)
        assert "ours & théirs" in ui.page.bar.title.text()
        if sys.platform == "linux":  # elsewhere the trash would be the user's own
            ui.key(Key.Key_Escape), ui.key(Key.Key_Delete), ui.answer("Move to the trash")
            assert (tmp_path / "share" / "Trash" / "files" / row.entries[0].path.name).exists()
            assert not library.entries("policy") and not ui.page.item_actions.favourites


def test_one_click_races_in_one_scene_and_the_racers_can_be_changed(qtbot):
    with opened(qtbot, task=TASKS["cartpole"]) as ui:
        page = ui.page
        ui.click(page.bar.inside), ui.click(page.bar.race), ui.frames()
        race = page.race_panel.race
        assert len({lane.name for lane in race.lanes}) == 4 and race.lanes[-1].name == "Clumsy rival"
        assert showing(ui) == {"Stage"}
        assert all(pixels_like(page.race_panel.stage, lane.colour) > 500 for lane in race.lanes)
        ui.click(page.bar.racers)
        ui.dialogs()[0].list.topLevelItem(0).setCheckState(0, Qt.CheckState.Unchecked), ui.answer("Race")
        assert len(page.race_panel.race.lanes) == 3

        ui.key(Key.Key_Escape), search(ui, "cliff")
        click_card(ui, 1, 0, stateKey=CTRL), click_card(ui, 1, 2, stateKey=CTRL), ui.click(page.gallery.race)
        assert (page.race_panel.race.task.name, len(page.race_panel.race.lanes)) == ("cliff", 2)


def test_a_policy_from_another_page_can_be_poked_raced_and_passed_on(qtbot):
    with opened(qtbot, mode="play") as ui:
        ui.context.poke_policy.emit(policy := shipped("two-poles-ppo"), "Yours")
        page = ui.page
        assert page.player.sandbox_model.policy is policy
        asked = []
        for signal in (ui.context.race_policy, ui.context.topple_policy):
            signal.disconnect(), signal.connect(lambda *given: asked.append(given))
        ui.frames(2), ui.click(page.bar.race_yourself), ui.click(page.bar.topple), ui.click(page.bar.race)
        assert asked == [(policy, "Yours")] * 2 and page.race_panel.race.lanes[0].name == "Yours"


def test_teaching_with_no_replays_says_to_play_first(qtbot):
    with opened(qtbot, task=TASKS["cartpole"]) as ui:
        ui.page.bar.menu.aboutToShow.emit()
        next(one for one in ui.page.bar.menu.actions() if "Teach" in one.text()).trigger()
        assert (ui.page.task.name, ui.page.go.text()) == ("cartpole", "Play first")


def test_the_demo_cycles_through_the_best_sights_or_else_the_favourites(qtbot):
    replay = save_replay(scripted_landing(0))
    gone = library.keep_policy(shipped("cartpole-dqn"), "gone")
    with opened(qtbot, mode="watch") as ui:
        page = ui.page
        search(ui, "")
        ui.click(page.gallery.demo), ui.frames(2)
        assert page.demo.isFullScreen() and page.demo.entry.task == "triple-swing-up"
        page.demo.tick(demo.MOST_SECONDS + 1), ui.frames(2)
        assert len(page.demo.playback.frame().crowd) == SWARM_SIZE
        page.demo.tick(demo.MOST_SECONDS + 1)
        assert page.demo.entry.task == "lander"
        QTest.keyClick(page.demo.stage, Key.Key_Escape)
        assert page.demo is None

        paths = library.find_file("cliff-sarsa"), gone, replay
        page.item_actions.toggle_favourite([ui.context.library.listing.entry_at(path) for path in paths])
        gone.write_text("damaged")
        page.main_action()
        seen = []
        for _ in range(3):
            seen.append(page.demo.entry.path)
            QTest.keyClick(page.demo.stage, Key.Key_Right)
        assert seen == [paths[0], replay, paths[0]]
