"""The tool in hand, and what pressing, moving and releasing the pointer do with it."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

from upright.sim.core.errors import UserError
from upright.sim.core.scene import Point

from . import part_edits, world_edits
from .draft import Draft
from .drags import Drag
from .editor import Editor
from .geometry import distance_from_axis, gap
from .handles import Handle, handles_of
from .snapping import Snapping
from .view import View

Tool = Literal["move", "rod", "wheel", "ground", "target"]
_GRASP_PIXELS = 9
_CLICK_PIXELS = 6  # a drag that stays within this is a click


class Tools:
    """Turns the pointer's moves into edits. The mouse and the keyboard's cursor both work through it."""

    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.view = View()
        self.snapping = Snapping(self.view)
        self.tool: Tool = "rod"
        self.pointer: Point | None = None
        self.preview: Draft | None = None  # the draft as it would be if the drag ended now
        self.problem = ""  # why the drag cannot end where the pointer is
        self._origin: Point | None = None
        self._drag: Callable[[Point], Draft] | None = None
        self._has_moved = False
        self._selected_before: int | None = None

    @property
    def shown(self) -> Draft:
        return self.preview or self.editor.draft

    @property
    def is_pressed(self) -> bool:
        return self._origin is not None

    # What is under the pointer.

    def _is_near(self, point: Point, other: Point) -> bool:
        return math.dist(point, other) <= self.view.metres(_GRASP_PIXELS)

    def handles(self) -> dict[Handle, Point]:
        """Those of the chosen part that this tool can drag. While drawing, a drag from an end makes a new part."""
        place = self.shown.place_of(self.editor.selected_name)
        if place is None or self.tool in ("ground", "target"):
            return {}
        part = self.shown.parts[place]
        handles = handles_of(part, self.view)
        if part.end and not self.editor.lets_set(part, "radius"):
            del handles["radius"]
        if part.range and not self.editor.lets_set(part, "range"):
            del handles["low"], handles["high"]
        return {name: at for name, at in handles.items() if self.tool == "move" or name in ("low", "high")}

    def handle_at(self, point: Point) -> Handle | None:
        near = {name: math.dist(point, at) for name, at in self.handles().items() if self._is_near(point, at)}
        return min(near, key=near.__getitem__, default=None)

    def parts_at(self, point: Point) -> list[int]:
        """The places of the parts under a point, the nearest first."""
        parts = self.editor.draft.parts
        under = [place for place, part in enumerate(parts) if gap(part, point) <= self.view.metres(_CLICK_PIXELS)]
        return sorted(under, key=lambda place: (round(distance_from_axis(parts[place], point), 6), -place))

    def corner_at(self, point: Point) -> int | None:
        ground = self.editor.draft.design.ground
        corners = enumerate(ground if len(ground) > 1 else ())
        return next((corner for corner, at in corners if self._is_near(point, at)), None)

    @property
    def joint_in_prospect(self) -> Point | None:
        """Where a part would start, if the pointer were pressed now."""
        if self.pointer is None or self.is_pressed or self.tool not in ("rod", "wheel") or self.handle_at(self.pointer):
            return None
        design = self.editor.draft.design
        if not design.parts:
            return self.snapping.free_point(self.pointer, ())
        return self.snapping.joint(design, self.pointer, self.editor.selected)[1]

    # The pointer.

    def press(self, point: Point) -> bool:
        """Begin a drag. Returns False if there is nothing there to drag."""
        self.cancel()
        self.pointer = self._origin = point
        self._selected_before = self.editor.selected
        self._drag = self._drag_from(point)
        return self._drag is not None

    def _drag_from(self, point: Point) -> Callable[[Point], Draft] | None:
        editor = self.editor
        drag = Drag(editor.draft, point, self.snapping, editor.selected)
        if self.tool == "ground":
            corner = self.corner_at(point)
            return drag.ground if corner is None else partial(drag.corner, corner)
        if self.tool == "target":
            return drag.target
        if self.tool == "move" and self.handle_at(point) is None and (under := self.parts_at(point)):
            editor.select(editor.selected if editor.selected in under else under[0])
            if self.handle_at(point) not in ("start", "end"):
                return partial(drag.whole_part, editor.selected or 0)
        if (handle := self.handle_at(point)) is not None:
            return partial(drag.handle, editor.selected or 0, handle)
        return {"rod": drag.new_rod, "wheel": drag.new_wheel}.get(self.tool)

    def move(self, point: Point) -> None:
        self.pointer = point
        if self._origin is None:
            return
        self._has_moved |= math.dist(point, self._origin) > self.view.metres(_CLICK_PIXELS)
        if self._drag is not None and self._has_moved:
            try:
                self.preview = self.editor.allowed(self._drag(point))
                self.problem = ""
            except UserError as error:
                self.problem = str(error)

    def release(self) -> None:
        """End a drag at the last place where it was allowed. A click chooses a part, or places the target."""
        origin, preview = self._origin, self.preview
        has_moved, problem = self._has_moved, self.problem
        self.cancel()
        if preview is not None:
            self.editor.apply(lambda _: preview)
        elif problem:
            self.editor.say(problem)
        elif origin is not None and not has_moved:
            self._click(origin)

    def _click(self, point: Point) -> None:
        draft = self.editor.draft
        if self.tool == "target":
            half = self.snapping.length(draft.design.size if draft.parts else self.view.metres(100))
            middle = self.snapping.length(point[0])
            self.editor.apply(world_edits.set_target, middle - half, middle + half)
        elif self.tool != "ground" and self.handle_at(point) not in ("low", "high", "radius"):
            under = self.parts_at(point)
            before = self._selected_before
            behind = under[under.index(before) + 1 :] if before in under else []  # another click goes one part deeper
            self.editor.select(next(iter(behind or under), None))

    def cancel(self) -> None:
        self._origin = self._drag = self.preview = None
        self._has_moved = False
        self.problem = ""

    def delete(self) -> None:
        """Remove the ground's corner under the pointer, or the chosen part."""
        self.cancel()
        if self.tool != "ground":
            self.editor.apply_to_selected(part_edits.remove)
        elif self.pointer is not None and (corner := self.corner_at(self.pointer)) is not None:
            self.editor.apply(world_edits.remove_corner, corner)
