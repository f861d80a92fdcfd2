"""The loop between an agent, a chooser and the learnt reward. It goes in rounds.

A round fits the reward to the choices so far, and then puts up new pairs from the agent as it is. The agent trains
while they are answered, and the next round waits for the last answer. A round falls at a fixed step, and draws its
random numbers from the run's seed and its own number. So what is learnt depends on the choices, and never on when they
were made: a run resumes and repeats from its file of choices, with nobody to ask.
"""

import math
import threading
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from upright.agents.algorithms.explanation import Explanation
from upright.agents.algorithms.learner import Learner
from upright.agents.algorithms.memory import ReplayMemory, flat
from upright.sim.core.arrays import Array
from upright.sim.core.errors import UserError

from .choices import Choice, Choices
from .clips import Clip, Pair, clip_length, new_pairs
from .reward_model import LearntReward, RewardModel, preference_gradient, preference_loss
from .scripted import Chooser, scripted_chooser
from .settings import PreferenceSettings
from .view import explain_preference_update

CANDIDATES = 4  # pairs are drawn for each one that is asked about
PAIRS_PER_LETTING_GO = 5  # at most one pair in this many shows the agent letting go of the controls
UPDATES = 200  # of each network in a round
MOST_UPDATES_AFRESH = 1000  # after a choice that was already fitted has been undone
_WEIGHTS, _FITTING, _CLIPS, _MISTAKES = range(4)  # a round's streams of random numbers


class Feedback:
    """One run's choices and learnt reward.

    A `chooser` answers on the training thread. A person answers from another thread, through `pair`, `answer` and
    `undo`. With neither, the run learns from the choices that it already has.
    """

    def __init__(self, learner: Learner[Any], settings: PreferenceSettings, seed: int, choices: Choices | None) -> None:
        task = learner.task
        self.settings = settings
        self.choices = choices or Choices(task, settings)
        self.chooser: Chooser | None = None if settings.chooser == "none" else scripted_chooser(settings.chooser, task)
        self.asks_a_person = False
        self.round = 0  # the next to be taken. A choice that is made now belongs to it
        self.frozen: LearntReward | None = None  # the reward since the last fit, for any thread
        self.explanation: Explanation | None = None  # of one update of that fit
        self._learner = learner
        self._seed = seed
        self._length = clip_length(task, settings.clip_seconds)
        self._model = self._new_model()
        self._pending: deque[Pair] = deque()
        self._has_asked = False  # about the next round's pairs, since this object was made
        self._lock = threading.RLock()  # over the choices, the pending pairs and the round's number
        self._inputs: dict[Pair, Array] = {}
        if any(len(choice.pair.left.observations) != self._length for choice in self.choices.made):
            stored = self.choices.settings.clip_seconds
            raise UserError(
                f"The stored choices are between clips of another length. Leave clip_seconds at {stored:g}."
            )

    def _rng(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, self.round, *stream])

    def _new_model(self) -> RewardModel:
        """An untrained ensemble. An algorithm may fit it by another loss, with a method `preference_gradient`."""
        loss_gradient = getattr(self._learner, "preference_gradient", preference_gradient)
        return RewardModel(self._learner.task, self.settings, self._rng(_WEIGHTS), loss_gradient)

    # What the agent learns from.

    def rewards(self, observations: Array, actions: Array, terminated: Array, steps_left: Array | int) -> Array:
        """Each step's reward. The last of an episode also earns all that staying in its last state would."""
        reward = self._model.reward
        rewards = reward(observations, actions)
        if terminated.any():
            gamma = getattr(self._learner.settings, "gamma", 1.0)
            horizon = gamma / (1 - gamma) if gamma < 1 else np.broadcast_to(steps_left, len(rewards))[terminated]
            rewards[terminated] += horizon * reward(observations[terminated], actions[terminated], ended=True)
        return rewards

    def _relabel_memory(self) -> None:
        """Give the steps in a replay memory their new rewards. Under `hide` or `history` it lacks the observations."""
        memory, worlds = getattr(self._learner, "memory", None), self._learner.worlds
        if not isinstance(memory, ReplayMemory) or not memory.added or worlds.task.input_layout is not None:
            return
        filled = slice(memory.added)
        observations = worlds.raw(flat(memory.next_obs[filled]))
        actions = worlds.raw_actions(flat(memory.actions[filled]))
        rewards = self.rewards(observations, actions, flat(memory.terminated[filled]), worlds.task.max_steps)
        flat(memory.rewards[filled])[:] = rewards * worlds.reward_scale

    # Rounds, on the training thread.

    @property
    def next_step(self) -> int:
        """The step at which the next round is due. Round 0 only asks, so training begins after round 1."""
        return self.settings.step_after(max(self.round - 1, 0))

    @property
    def is_waiting(self) -> bool:
        """Whether the next round is due, and a person has pairs still to answer."""
        return bool(self._pending) and self._learner.work_done() >= self.next_step

    @property
    def has_work(self) -> bool:
        """Whether `work` has anything to do now."""
        return not self._has_asked or self._learner.work_done() >= self.next_step

    @property
    def lacks_a_chooser(self) -> bool:
        """Whether it has fewer choices than it would ask for, and nobody to ask."""
        return not self._has_someone_to_ask and len(self.choices.standing) < self.settings.comparisons

    @property
    def _has_someone_to_ask(self) -> bool:
        return self.chooser is not None or self.asks_a_person

    def check_can_learn(self) -> None:
        """Refuse to go on with no choices and nobody to make any."""
        if not (self._has_someone_to_ask or self.choices.made):
            raise UserError(
                "Nobody is there to choose between the clips. Set chooser to a scripted one, give prefer, or make the "
                "choices yourself in the window's Teach tab."
            )

    def work(self) -> dict[str, float]:
        """Take the round that is due, or put up the pairs of the next. Returns any new readings."""
        if not self._has_asked:
            self.check_can_learn()
            self._ask()
            self._has_asked = True
            return {}
        with self._lock:
            if self._pending:
                return {}
            before = [choice for choice in self.choices.made if choice.counts_in(self.round - 1)]
            now = [choice for choice in self.choices.made if choice.counts_in(self.round)]
            self.round += 1
            self._has_asked = False
        return self._fit(before, now) if before != now else {}

    def _fit(self, before: list[Choice], now: list[Choice]) -> dict[str, float]:
        """Fit the reward to the choices that count now. It starts afresh if one that it has learnt from is gone."""
        updates = UPDATES
        if not set(before) <= set(now):
            self._model = self._new_model()
            updates = min(UPDATES * self.round, MOST_UPDATES_AFRESH)
        if not now:
            self.frozen = self.explanation = None
            return {}
        inputs = np.array([self._inputs_of(choice.pair) for choice in now])
        targets = np.array([choice.target for choice in now], np.float32)
        readings = {"choices": float(len(now))} | self._foresight(inputs[len(before) :], targets[len(before) :])
        self._model.fit(inputs, targets, updates, self._rng(_FITTING))
        self._relabel_memory()
        self.frozen = self._model.freeze()
        self.explanation = explain_preference_update(self._model, len(now))
        return readings

    def _inputs_of(self, pair: Pair) -> Array:
        if pair not in self._inputs:
            self._inputs[pair] = self._model.features.of_pairs([pair])[0]
        return self._inputs[pair]

    def _foresight(self, inputs: Array, targets: Array) -> dict[str, float]:
        """How well the reward foresaw choices that it had not been fitted to."""
        if not len(inputs):
            return {}
        left, right = self._model.worths(inputs).mean(0).T
        return {"preference loss": float(preference_loss(left, right, targets).mean())}

    def _wanted(self) -> int:
        """How many more choices the next round needs. It needs none if the run is repeating its past."""
        if self.round == 0 or self.choices.last_round > self.round or not self._has_someone_to_ask:
            return 0
        standing = self.choices.standing
        given = sum(choice.round == self.round for choice in standing)
        return max(0, min(self.settings.round_choices - given, self.settings.comparisons - len(standing)))

    def _ask(self) -> None:
        """Put up the pairs on which the networks disagree most, less as many as have been answered already."""
        if not (wanted := self._wanted()):
            return
        given = sum(choice.round == self.round for choice in self.choices.standing)
        count = CANDIDATES * self.settings.round_choices
        pairs, letting_go = new_pairs(
            self._learner.policy(), self._learner.task, count, self._length, self._rng(_CLIPS)
        )
        order = np.argsort(-self._model.disagreement(pairs), kind="stable")
        ranked = [pairs[place] for place in order.tolist()]
        rounds_per_letting_go = math.ceil(PAIRS_PER_LETTING_GO / self.settings.round_choices)
        if letting_go is not None and self.round % rounds_per_letting_go == 0:
            ranked.insert(self.settings.round_choices - 1, letting_go)
        chosen = ranked[given : given + wanted]
        if self.chooser is None:
            with self._lock:
                self._pending.extend(chosen[: self._wanted() - len(self._pending)])
            return
        for place, pair in enumerate(chosen, given):
            answer = _checked(self.chooser(*map(_copy, pair)))
            if answer is not None and self._rng(_MISTAKES, place).random() < self.settings.wrong_choices:
                answer = 1 - answer
            self.choices.add(Choice(pair, answer, self.round))

    # For a person, on any thread.

    @property
    def pair(self) -> Pair | None:
        """The pair to choose between now, if one is ready."""
        with self._lock:
            return self._pending[0] if self._pending else None

    def answer(self, answer: int | None) -> None:
        """Choose the left clip of `pair` with 0, the right with 1, or neither with None."""
        with self._lock:
            if self._pending:
                self.choices.add(Choice(self._pending.popleft(), answer, self.round))

    @property
    def can_undo(self) -> bool:
        """Whether the last choice can be undone. Its clips must be at hand to be shown again."""
        last = self.choices.standing[-1:]
        return self.asks_a_person and any(choice.pair.left.origin is not None for choice in last)

    def undo(self) -> None:
        """Take back the last choice, and put its pair up again."""
        with self._lock:
            if self.can_undo:
                last = self.choices.standing[-1]
                self._pending.appendleft(last.pair)
                self.choices.undo(last, self.round)

    def stop_asking(self) -> None:
        """Let the run go on to its end with the choices that it has."""
        with self._lock:
            self.asks_a_person = False
            self._pending.clear()

    # Storage.

    def keep_choices_in(self, folder: Path) -> None:
        with self._lock:
            self.choices.keep_in(folder)

    def state(self) -> dict[str, Any]:
        return {"round": self.round, "fitted": self.frozen is not None, "model": self._model.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.round = int(state["round"])
        self._model.restore(state["model"])
        self.frozen = self._model.freeze() if state["fitted"] else None


def _copy(clip: Clip) -> Clip:
    """A clip that a user's function may change freely."""
    return replace(clip, observations=clip.observations.copy(), actions=clip.actions.copy())


def _checked(answer: Any) -> int | None:
    """A chooser's answer. True and False are refused, since either clip could be meant by True."""
    if answer is None:
        return None
    if not isinstance(answer, int | np.integer) or isinstance(answer, bool) or answer not in (0, 1):
        raise UserError(f"prefer must return 0 for the first clip, 1 for the second, or None; not {repr(answer)[:60]}.")
    return int(answer)
