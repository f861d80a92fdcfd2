"""The compiled mechanics of a rig, in the coordinates of its joints.

The solver steps eight worlds at once, one in each lane of a vector register (see `sim/core/lanes.py`). A kernel that
takes `work` acts on all of them. One that takes `world` acts on a single lane of that work space.

No kernel here may be `fast` or change a state through the C library's functions. Every processor then rounds alike, and
a replay plays the same everywhere.
"""
