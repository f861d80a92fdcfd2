"""The PySide6 widgets, the training thread and the plots."""
