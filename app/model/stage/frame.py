"""One frame of a stage, the words over it, and the interface of whatever supplies them."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from upright.sim.core.arrays import Array
from upright.sim.core.scene import Mark, Point, Scene
from upright.sim.core.spaces import Action
from upright.sim.core.task import Task

from .crowd import Crowd
from .foresight import Imagined
from .hud import Hud as Hud
from .hud import Mood as Mood

Who = Literal["agent", "you"]
Moment = tuple[int, list[Action]]  # the seed and the actions so far, for an environment that draws itself


class Ghost(NamedTuple):
    """A scene that is drawn faintly: another episode's, with whose it is, or what the agent makes of this one."""

    scene: Scene
    role: Literal["agent", "you", "belief", "prediction"]


class Shove(NamedTuple):
    """One of the random shoves of `pushes`."""

    at: Point
    strength: float  # from -1 to 1, as a share of the hardest. It is positive to the right
    age: float  # from 0 as it strikes, to 1 when it has faded


class Racer(NamedTuple):
    """One policy in a race, at one moment."""

    name: str
    colour: str
    scene: Scene
    moment: Moment | None
    scores: tuple[float, ...]  # for each start so far. The last is still changing while its episode goes on
    went_well: bool | None  # None until its episode is over, or if the task does not say


class Standings(NamedTuple):
    """A race at one moment."""

    racers: tuple[Racer, ...]
    heading: str
    verdict: str  # who has won, once the race is over


class Frame(NamedTuple):
    """What a stage draws at one moment."""

    scene: Scene
    pilot: Who
    ghosts: Sequence[Ghost] = ()
    moment: Moment | None = None
    crowd: Crowd | None = None
    race: Standings | None = None  # its racers are drawn in place of the scene
    shoves: Sequence[Shove] = ()
    imagined: Imagined | None = None  # by a policy that plans

    @property
    def moments(self) -> list[Moment]:
        """The moments that an outside environment has to draw."""
        moments = [racer.moment for racer in self.race.racers] if self.race else [self.moment]
        return [moment for moment in moments if moment]


class Readout(NamedTuple):
    """The numbers of one step, for the overlay."""

    obs: Array
    marks: Sequence[Mark] = ()
    action: Action | None = None
    reward: Sequence[tuple[str, float, float]] = ()  # each part's name, its worth in this step, and its total
    sums: Sequence[tuple[str, float, float]] = ()  # the same for the whole reward, and for the true one beside it
    hidden: Sequence[int] = ()  # the places in `obs` that the agent does not see


class FrameSource(Protocol):
    """Anything that a stage can show: a playback, the sandbox or a frozen frame."""

    task: Task
    cuts: int  # counts the jumps in time, after which smoke and trails are cleared

    def advance(self, seconds: float) -> float:
        """Let real time pass, and return the simulated time that did."""

    def frame(self) -> Frame | None: ...

    def hud(self) -> Hud: ...

    def readout(self) -> Readout | None: ...
