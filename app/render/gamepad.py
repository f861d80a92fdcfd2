"""Reads a gamepad through SDL's game controller interface, which gives every make the same layout."""

import contextlib
import os

import pygame
from pygame._sdl2 import controller_old as controllers

from upright.app.model.stage.keyboard import PadState

_FULL_AXIS = 32767
_READS_BETWEEN_LOOKS = 20  # for a gamepad, while there is none
_BUTTONS = {
    pygame.CONTROLLER_BUTTON_DPAD_LEFT: "left",
    pygame.CONTROLLER_BUTTON_DPAD_RIGHT: "right",
    pygame.CONTROLLER_BUTTON_DPAD_UP: "up",
    pygame.CONTROLLER_BUTTON_DPAD_DOWN: "down",
    pygame.CONTROLLER_BUTTON_A: "take over",
    pygame.CONTROLLER_BUTTON_START: "pause",
    pygame.CONTROLLER_BUTTON_Y: "new start",
    pygame.CONTROLLER_BUTTON_X: "rewind",
    pygame.CONTROLLER_BUTTON_B: "next set",
    pygame.CONTROLLER_BUTTON_LEFTSHOULDER: "left bumper",
    pygame.CONTROLLER_BUTTON_RIGHTSHOULDER: "right bumper",
}


class Gamepad:
    """The first gamepad that is plugged in. One can come and go at any time.

    pygame's newer `controller` module updates only through the display's event queue, and Upright never starts SDL's
    display. `controller_old` has SDL's own update function.
    """

    def __init__(self) -> None:
        self._unavailable = False
        self._reads = 0
        self._controller: controllers.Controller | None = None

    @property
    def connected(self) -> bool:
        return self._controller is not None

    def read(self) -> PadState:
        """The gamepad's state now. Without one, it is that of a gamepad at rest."""
        self._reads += 1
        looks = self.connected or self._reads % _READS_BETWEEN_LOOKS == 1
        controller = self._updated_controller() if looks and self._start() else None
        if controller is None:
            return PadState()

        def axis(number: int) -> float:
            return float(controller.get_axis(number) / _FULL_AXIS)

        return PadState(  # SDL's vertical axes point down
            stick=(axis(pygame.CONTROLLER_AXIS_LEFTX), -axis(pygame.CONTROLLER_AXIS_LEFTY)),
            trigger=axis(pygame.CONTROLLER_AXIS_TRIGGERRIGHT),
            buttons=frozenset(name for number, name in _BUTTONS.items() if controller.get_button(number)),
            right_stick=(axis(pygame.CONTROLLER_AXIS_RIGHTX), -axis(pygame.CONTROLLER_AXIS_RIGHTY)),
            left_trigger=axis(pygame.CONTROLLER_AXIS_TRIGGERLEFT),
        )

    def _start(self) -> bool:
        """Start SDL's controller support if that is still to do, and return whether it is running."""
        if not (self._unavailable or controllers.get_init()):
            os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")  # or SDL would swallow a request to terminate
            os.environ.setdefault("SDL_JOYSTICK_ALLOW_BACKGROUND_EVENTS", "1")  # SDL has no window to focus
            try:
                controllers.init()
            except RuntimeError:  # pygame's errors derive from it
                self._unavailable = True
        return not self._unavailable

    def _updated_controller(self) -> controllers.Controller | None:
        controllers.update()
        if self._controller is not None and not self._controller.attached():
            self.close()
        if self._controller is None:
            index = next(filter(controllers.is_controller, range(controllers.get_count())), None)
            with contextlib.suppress(RuntimeError):  # it was unplugged just now, or the system does not allow it
                self._controller = None if index is None else controllers.Controller(index)
        return self._controller

    def close(self) -> None:
        if self._controller is not None:
            self._controller.quit()
            self._controller = None
