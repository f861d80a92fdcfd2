"""The line under the sheet, which says what to do next."""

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
    "rod": "Drag from a part to add a rod. Space tries it out.",
    "wheel": "Drag outwards from where the axle should be.",
    "ground": "Drag to draw the ground, or move a corner. Delete removes the corner under the pointer.",
    "target": "Click or drag where it should land.",
}


def advice(tools: Tools) -> str:
    parts = tools.editor.draft.parts
    if tools.pointer is not None and (handle := tools.handle_at(tools.pointer)):
        return _HANDLES[handle]
    if tools.tool == "rod" and not parts:
        return "Drag with the mouse. Or move the cursor with the arrow keys, and press Enter at each end."
    if tools.tool == "rod" and len(parts) == 1:
        return "Now drag from the body to add a leg. It comes with a motor."
    return _TOOLS[tools.tool]
