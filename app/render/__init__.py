"""Drawing and sound, with pygame. Nothing here starts SDL's display or its event queue."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # pygame's greeting would land in the output of --json
