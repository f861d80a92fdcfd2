"""An algorithm that a script hands over as a class, and not by its name."""

import re
from typing import Any

from upright.sim.core.errors import UserError

from .catalogue import ALGORITHMS, register_algorithm
from .learner import Learner


def algorithm_name(algorithm: Any) -> str:
    """A name as it is, or the name of a class, which is registered if it is new.

    A class that declares no `name` is named after itself: `MyLearner` is "my-learner".
    """
    if isinstance(algorithm, str):
        return algorithm
    if not (isinstance(algorithm, type) and issubclass(algorithm, Learner)):
        raise UserError(f"An algorithm is a name, or a class that derives from Learner; not {repr(algorithm)[:60]}.")
    if "name" not in vars(algorithm):
        algorithm.name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", algorithm.__name__).strip("_").lower()
    if ALGORITHMS.get(algorithm.name) is not algorithm:
        register_algorithm(algorithm)
    return algorithm.name
