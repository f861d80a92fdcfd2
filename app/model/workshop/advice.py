"""The line under the sheet, which says what to do next."""

from upright.sim.rigs.design import Design

from .tools import Tools

_HANDLES = {
    "start": "Drag to move this end.",
    "end": "Drag to move this end.",
    "radius": "Drag to make it thicker or thinner.",
    "low": "Drag to set how far the joint can move.",
    "high": "Drag to set how far the joint can move.",
}
_TOOLS = {
    "move": "Drag a part or one of its dots. Drag the sky to look around, and scroll to zoom.",
    "rod": "Drag from a part to add a rod. M mirrors the chosen part, and Space tries the design out.",
    "wheel": "Drag outwards from where the axle should be.",
    "ground": "Drag to draw the ground, or move a corner. Delete removes the corner under the pointer.",
    "target": "Click or drag where it should land.",
}
_FIRST_ROD = "Drag with the mouse. Or move the cursor with the arrow keys, and press Enter at each end."


def _has_a_base(design: Design) -> bool:
    """Whether it has low points on both sides of its centre of mass."""
    ankle = design.box[1] + 0.15 * design.size
    feet = [x for part in design.parts for x, y in part.ends if y - part.radius < ankle]
    return min(feet) < design.centre_of_mass[0] < max(feet) and max(feet) - min(feet) > 0.1 * design.size


def _what_the_goal_needs(design: Design) -> str:
    """What a free rig lacks for landing or swinging up. It is empty if nothing is plainly missing."""
    if not design.is_free:
        return ""
    if design.goal == "swing-up" and len(design.parts) == 1:
        return "For a pendulum, click the body and choose Hinge. For a cart, choose Slider, and then add a rod."
    if design.goal == "land" and not any(part.thrust for part in design.parts):
        return "To land softly it needs an engine. Click a rod, and tick Thruster."
    if design.goal == "land" and len(design.actuators) == 1:
        return "With one fixed thruster it cannot steer. Add a rod below the body, and tick its Thruster."
    if design.goal == "land" and not _has_a_base(design):
        return "It would topple on landing, so it would learn to hover. Add a leg, and press M to mirror it."
    return ""


def advice(tools: Tools) -> str:
    """What the thing under the pointer is for, or else what the design needs, or else how to use the tool."""
    design = tools.editor.draft.design
    if tools.pointer is not None and (handle := tools.handle_at(tools.pointer)):
        return _HANDLES[handle]
    if not design.parts:
        return _FIRST_ROD if tools.tool == "rod" else _TOOLS[tools.tool]
    if tools.tool == "ground" or (tools.tool == "target" and design.target is None):
        return _TOOLS[tools.tool]
    under = tools.parts_at(tools.pointer) if tools.pointer is not None and tools.tool == "move" else []
    if under and design.parts[under[0]].fragile:
        return "The red sign means that this part must not touch the ground. The episode ends if it does."
    if tools.editor.rules is None and (need := _what_the_goal_needs(design)):
        return need
    if tools.tool == "rod" and not design.actuators and len(design.parts) == 1:
        return "Now drag from the body to add a leg. It comes with a motor."
    return _TOOLS[tools.tool]
