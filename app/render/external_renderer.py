"""Pictures of any Gymnasium environment. Its renderer may start SDL's display, so it runs in a process of its own.

A request is one line of JSON. The answer is one line of JSON, with a `problem` or a `shape`, and then the pixels.
"""

import contextlib
import json
import math
import os
import queue
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import IO, cast

import gymnasium
import numpy as np

from upright.sim.core.errors import UserError
from upright.sim.core.spaces import Action
from upright.sim.core.task import Task
from upright.sim.external.imports import import_user_module
from upright.sim.external.physics import as_taken, make_env
from upright.sim.external.scene import PictureScene

_Request = tuple[int, list[Action]]


class ExternalRenderer:
    """The process starts with the first request. `problem` says why no picture will come, once that is known."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.problem: str | None = None
        self._scene = PictureScene(None)
        self._wanted: _Request | None = None
        self._shown: _Request | None = None
        self._closed = False
        self._changed = threading.Condition()
        self._process: subprocess.Popen[bytes] | None = None
        self._courier = threading.Thread(target=self._carry, name="upright-frames", daemon=True)

    def request(self, seed: int, actions: Sequence[Action]) -> None:
        """Ask for the picture after `actions`, without waiting. It replaces any request that has not been begun."""
        with self._changed:
            if self._wanted is None and not self._closed:
                self._courier.start()
            self._wanted = int(seed), list(actions)
            self._changed.notify_all()

    def latest(self) -> PictureScene:
        return self._scene

    def wait(self, seed: int, actions: Sequence[Action]) -> PictureScene:
        """The picture after `actions`, or an empty scene if there is a `problem`."""
        self.request(seed, actions)
        with self._changed:
            self._changed.wait_for(lambda: self._shown == self._wanted or self.problem or self._closed)
            return self._scene

    def close(self) -> None:
        with self._changed:
            self._closed = True
            if self._process is not None:
                self._process.kill()
            self._changed.notify_all()
        if self._courier.is_alive():
            self._courier.join()

    def _carry(self) -> None:
        problem = f"The process that draws {self.task.title} has stopped."
        try:
            with contextlib.suppress(OSError), self._spawn() as process:
                with self._changed:
                    self._process = process
                try:
                    problem = self._exchange(cast(IO[bytes], process.stdin), cast(IO[bytes], process.stdout)) or problem
                finally:
                    process.kill()
        finally:
            with self._changed:
                if not self._closed:
                    self.problem, self._scene = problem, PictureScene(None)
                self._changed.notify_all()

    def _spawn(self) -> "subprocess.Popen[bytes]":
        env = os.environ | {"SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
        env["PYTHONPATH"] = os.pathsep.join(sys.path)
        command = [sys.executable, "-P", "-m", __name__, self.task.name, _home_module(self.task.name)]
        return subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env
        )

    def _exchange(self, requests: IO[bytes], answers: IO[bytes]) -> str | None:
        """Trade requests for pictures until one side stops. Returns the child's complaint, if it made one."""
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._shown != self._wanted or self._closed)
                if self._closed:
                    return None
                wanted = self._wanted
            requests.write(json.dumps(wanted, default=int).encode() + b"\n")
            requests.flush()
            answer = json.loads(answers.readline() or "{}")
            if "shape" not in answer:
                return cast(str | None, answer.get("problem"))
            if len(pixels := answers.read(count := math.prod(answer["shape"]))) < count:
                return None
            with self._changed:
                self._scene = PictureScene(np.frombuffer(pixels, np.uint8).reshape(answer["shape"]))
                self._shown = wanted
                self._changed.notify_all()


def _home_module(name: str) -> str:
    """The module to import if a new process does not know the environment. This process has already run it."""
    module, _, env_id = name.rpartition(":")
    entry = gymnasium.registry[env_id].entry_point
    return module or (entry.partition(":")[0] if isinstance(entry, str) else getattr(entry, "__module__", ""))


def _draw(name: str, module: str, requests: "queue.SimpleQueue[bytes]", answers: IO[bytes]) -> None:
    if ":" in name or name not in gymnasium.registry:
        import_user_module(module)
    env = make_env(name)
    if "rgb_array" not in env.metadata.get("render_modes", ()):
        raise UserError("it has no 'rgb_array' render mode")
    env.close()
    env = make_env(name, render_mode="rgb_array")
    started: int | None = None
    taken: list[Action] = []
    while True:
        seed, actions = json.loads(requests.get())
        if seed != started or actions[: len(taken)] != taken:
            env.reset(seed=seed)
            started, taken = seed, []
        for action in actions[len(taken) :]:
            env.step(as_taken(env.action_space, action))
        taken = actions
        pixels = np.asarray(env.render())
        if pixels.ndim != 3 or pixels.shape[2] not in (3, 4) or not pixels.size:
            raise UserError("its picture is not height x width x RGB")
        pixels = pixels[..., :3].astype(np.uint8)
        answers.write(json.dumps({"shape": pixels.shape}).encode() + b"\n" + pixels.tobytes())
        answers.flush()


def _serve(name: str, module: str) -> None:
    """The child. It keeps the two pipes to itself, so that an environment's prints cannot corrupt them."""
    incoming, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        for line in incoming:
            requests.put(line)
        os._exit(0)  # the parent has gone, and the environment may be stuck

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        _draw(name, module, requests, answers)
    except Exception as error:
        reason = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"
        answers.write(json.dumps({"problem": f"{name} cannot draw itself: {reason.rstrip('.')}."}).encode() + b"\n")
        answers.flush()
        listener.join()


if __name__ == "__main__":
    _serve(*sys.argv[1:])
