"""Where operating systems differ."""

import re
import sys
import time

PLATFORM: str = sys.platform


def work_seconds() -> float:
    """This thread's CPU time. Windows counts that in steps of 15.6 ms, so there it is the wall clock."""
    return time.perf_counter() if PLATFORM == "win32" else time.thread_time()


def with_own_keys(text: str) -> str:
    """On a Mac, Qt gives Cmd whatever Ctrl does elsewhere."""
    return text.replace("Ctrl", "Cmd") if PLATFORM == "darwin" else text


def pip_command(requirement: str) -> str:
    """For the user to paste. PowerShell takes a line that begins with a quotation mark for a mere string."""
    python = f'"{sys.executable}"'
    if PLATFORM == "win32":
        python = sys.executable if re.fullmatch(r"[\w:\\.-]+", sys.executable) else f"& {python}"
    return f'{python} -m pip install "{requirement}"'
