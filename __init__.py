"""Upright: see, feel and study reinforcement learning."""

import os
import signal
import sys

# As the `upright` command, there is nothing to save until the imports are done, and Ctrl-C needs no traceback.
_COMMAND = sys.orig_argv[-len(sys.argv)] if sys.argv[0] == "-m" else os.path.basename(sys.argv[0])  # noqa: PTH119
if _COMMAND in ("upright", "upright.exe") and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, lambda *_: os._exit(130))

from importlib import import_module
from typing import Any

from upright.sim.gym_envs import register_environments

__version__ = "0.2.0"

# Loaded on first use, so that importing the package never waits for numba.
_PUBLIC = {
    "Policy": "agents.policies.policy",
    "UserError": "sim.core.errors",
    "collect": "agents.training.collect",
    "copy_algorithm": "agents.plugins",
    "diagnose": "agents.studies.diagnosing",
    "evaluate": "agents.training.evaluation",
    "export": "app.scripting.policies",
    "fork": "agents.training.train",
    "import_model": "agents.training.imported",
    "load_plugin": "agents.plugins",
    "load_policy": "agents.files.library",
    "load_run": "agents.training.stored_run",
    "load_study": "app.scripting.studies",
    "planner": "agents.training.planner",
    "plot": "app.scripting.plots",
    "record": "app.scripting.policies",
    "register_algorithm": "agents.algorithms.catalogue",
    "register_network": "agents.networks.custom",
    "resume": "agents.training.train",
    "setting": "sim.core.settings",
    "simulator": "sim.simulator",
    "study": "app.scripting.studies",
    "sweep": "agents.training.sweep",
    "teach": "app.scripting.policies",
    "train": "agents.training.train",
    "try_fix": "agents.studies.diagnosing",
    "tune": "app.model.tuning",
}
_USING_PLUGINS = ("fork", "resume", "study", "train", "try_fix", "tune")


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'upright' has no attribute '{name}'")
    found = getattr(import_module(f".{_PUBLIC[name]}", __name__), name)
    if name in _USING_PLUGINS:
        return import_module(".agents.plugins", __name__).with_current_plugins(found)
    return found


def __dir__() -> list[str]:
    return sorted(_PUBLIC)


register_environments()
if "IPython" in sys.modules:
    import_module(".app.scripting.jupyter", __name__).register_displays()
