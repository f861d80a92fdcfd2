"""Gamepads, through SDL's virtual device."""

import ctypes
import sys
from pathlib import Path

import pygame
import pytest
from driver import opened
from helpers import shipped

from upright.app.gui.widgets import dialogs
from upright.app.model.stage.keyboard import Keyboard, PadState
from upright.app.render.gamepad import Gamepad
from upright.sim.carts.rig import COAST
from upright.sim.catalogue import TASKS

GAME_CONTROLLER = 1  # SDL_JOYSTICK_TYPE_GAMECONTROLLER


class VirtualPad:
    """A gamepad that exists only in this process's SDL. Its axes and buttons are numbered as a controller's are."""

    def __init__(self):
        Gamepad().read()  # which starts SDL's controller support
        folder = Path(pygame.__file__).parent
        self.sdl = ctypes.CDLL(str(folder / "SDL2.dll") if sys.platform == "win32" else pygame.base.__file__)
        self.sdl.SDL_JoystickOpen.restype = ctypes.c_void_p
        self.index = self.sdl.SDL_JoystickAttachVirtual(GAME_CONTROLLER, 6, 15, 0)
        self.joystick = ctypes.c_void_p(self.sdl.SDL_JoystickOpen(self.index))

    def tilt(self, axis, share):
        self.sdl.SDL_JoystickSetVirtualAxis(self.joystick, axis, ctypes.c_int16(round(32767 * share)))

    def hold(self, button, down=True):
        self.sdl.SDL_JoystickSetVirtualButton(self.joystick, button, down)

    def click(self, ui, button):
        self.hold(button), ui.frames(2), self.hold(button, False), ui.frames(2)

    def unplug(self):
        if self.joystick:
            self.sdl.SDL_JoystickClose(self.joystick)
            self.sdl.SDL_JoystickDetachVirtual(self.index)
            self.joystick = None


@pytest.fixture
def pad():
    made = VirtualPad()
    if made.index != 0:
        made.unplug()
        pytest.skip("a real gamepad is plugged in")
    yield made
    made.unplug()


def test_a_gamepad_is_read_without_the_display_and_may_be_unplugged(pad):
    gamepad = Gamepad()
    display_was_started = pygame.display.get_init()
    assert gamepad.read() == PadState() and gamepad.connected
    pad.tilt(pygame.CONTROLLER_AXIS_LEFTX, 0.5), pad.tilt(pygame.CONTROLLER_AXIS_LEFTY, -1)
    pad.tilt(pygame.CONTROLLER_AXIS_TRIGGERRIGHT, 0), pad.hold(pygame.CONTROLLER_BUTTON_DPAD_LEFT)
    pad.tilt(pygame.CONTROLLER_AXIS_RIGHTY, 0.5), pad.tilt(pygame.CONTROLLER_AXIS_TRIGGERLEFT, 1)
    pad.hold(pygame.CONTROLLER_BUTTON_LEFTSHOULDER)
    stick, trigger, buttons, right_stick, left_trigger = gamepad.read()
    assert (*stick, trigger) == pytest.approx((0.5, 1, 0.5), abs=1e-3) and buttons == {"left", "left bumper"}
    assert (*right_stick, left_trigger) == pytest.approx((0, -0.5, 1), abs=1e-3)
    pad.unplug()
    assert gamepad.read() == PadState() and not gamepad.connected
    assert pygame.display.get_init() == display_was_started


def test_the_stick_and_the_trigger_are_analogue_past_a_dead_zone():
    keys = Keyboard()
    keys.take_pad(PadState((0.1, -0.1)))
    assert keys.action(TASKS["swing-up"], 0) == (0,) and not keys.touched
    keys.take_pad(PadState((-0.59, 0)))
    assert keys.touched and keys.action(TASKS["swing-up"], 0) == pytest.approx((-0.5,))
    keys.take_pad(PadState((1, 0), trigger=0.53))
    assert keys.action(TASKS["lander-throttle"], 0) == pytest.approx((0.5, 1))


@pytest.mark.parametrize(("position", "pushes"), [(0.59, 50), (1, 100), (0.262, 10)])
def test_a_stick_that_is_part_way_over_pushes_a_cart_for_that_share_of_the_steps(position, pushes):
    keys = Keyboard()
    keys.take_pad(PadState((position, 0)))
    actions = [keys.action(TASKS["cartpole"], step) for step in range(100)]
    assert (actions.count(1), actions.count(COAST)) == (pushes, 100 - pushes)


def test_a_flick_or_the_direction_pad_drives_one_cell():
    keys, task = Keyboard(), TASKS["cliff"]
    for state in (PadState((0, 0.3)), PadState((0, 0.9)), PadState((0, 1)), PadState(buttons=frozenset({"right"}))):
        keys.take_pad(state)
    moves = [keys.action(task, 0) for _ in range(3)]
    assert moves == [*map(task.action_space.names.index, ("up", "right")), None]


def test_the_buttons_take_over_pause_and_start_again_but_not_behind_a_dialog(qtbot, pad):
    with opened(qtbot, mode="play") as ui:
        ui.context.watch_policy.emit(shipped("swing-up-sac"), "it")
        ui.focus(), ui.until(lambda: ui.playback.timeline and ui.playback.timeline.length)
        pad.click(ui, pygame.CONTROLLER_BUTTON_START)
        assert ui.playback.clock.paused
        seed = ui.playback.timeline.episode.seed
        pad.click(ui, pygame.CONTROLLER_BUTTON_Y)
        assert ui.playback.timeline.episode.seed != seed
        pad.click(ui, pygame.CONTROLLER_BUTTON_A)
        assert ui.playback.pilot.you
        pad.tilt(pygame.CONTROLLER_AXIS_LEFTX, 0.59)
        ui.until(lambda: ui.playback.timeline.touched)
        assert ui.playback.timeline.episode.actions[-1] == pytest.approx((0.5,), abs=1e-3)

        dialogs.tell(ui.window, "A title", "Some words")
        ui.frames(2), pad.click(ui, pygame.CONTROLLER_BUTTON_A), ui.answer("OK")
        assert ui.playback.pilot.you
