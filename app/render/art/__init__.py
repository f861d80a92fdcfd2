"""One module or folder for each kind of scene. `Painter` finds them all."""
