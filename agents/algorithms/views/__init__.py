"""What each algorithm records of its last update, and how the microscope shows it.

A record only points at arrays that the update made anyway. Its view is worked out when somebody looks.
"""
