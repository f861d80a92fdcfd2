"""The compiled mechanics of a rig, in the coordinates of its joints."""
