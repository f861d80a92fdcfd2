"""What a search asks of Optuna: the settings to try next, and which settings mattered.

Each new run changes the ratings of earlier trials, so Optuna's study is made afresh from the trials each time.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .space import Dimension
from .trials import Goal, Trial, ratings

if TYPE_CHECKING:
    import optuna

FIRST_TRIALS = 10  # these vary the starting settings at random, before Optuna has enough to learn from
LEAST_FOR_IMPORTANCE = 15  # trials
_CHANGED_AT_FIRST = 4  # settings in each of the first trials, on average
_GOOD_SHARE = 0.25  # of the trials


@contextlib.contextmanager
def _quiet_optuna() -> Iterator[None]:
    import optuna

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def _distributions(space: Sequence[Dimension]) -> dict[str, Any]:
    """For each setting, a distribution over the places in its list of values."""
    from optuna.distributions import CategoricalDistribution, IntDistribution

    return {
        one.name: IntDistribution(0, len(one.values) - 1)
        if one.is_ordered
        else CategoricalDistribution(range(len(one.values)))
        for one in space
    }


def _study(space: Sequence[Dimension], trials: Sequence[Trial], goal: Goal, seed: int) -> "optuna.Study":
    """A study of the rated trials. The starting settings are left out if they lie outside the user's ranges."""
    import optuna

    sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=0, multivariate=True)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    distributions = _distributions(space)
    for number, rating in ratings(trials, goal).items():
        settings = trials[number].settings
        if all(settings[one.name] in one.values for one in space):
            places = {one.name: one.values.index(settings[one.name]) for one in space}
            study.add_trial(optuna.trial.create_trial(params=places, distributions=distributions, value=rating))
    return study


def variation(space: Sequence[Dimension], settings: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    """The same settings with a few of them drawn at random. Drawing them all would seldom give a run that learns."""
    varied = {}
    for one in space:
        is_kept = settings[one.name] in one.values and rng.random() > _CHANGED_AT_FIRST / len(space)
        varied[one.name] = settings[one.name] if is_kept else one.values[rng.integers(len(one.values))]
    return varied


def propose(
    space: Sequence[Dimension], trials: Sequence[Trial], goal: Goal, count: int, rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Settings for `count` new trials. Some may have been tried already."""
    if sum(bool(trial.runs) for trial in trials) < FIRST_TRIALS:
        return [variation(space, trials[0].settings, rng) for _ in range(count)]
    with _quiet_optuna():
        study = _study(space, trials, goal, int(rng.integers(2**32)))
        distributions = _distributions(space)
        asked = [study.ask(distributions).params for _ in range(count)]
    return [{one.name: one.values[places[one.name]] for one in space} for places in asked]


def importances(space: Sequence[Dimension], trials: Sequence[Trial], goal: Goal) -> dict[str, float]:
    """Each setting's share in telling the good trials from the rest, the largest first, by Optuna's PED-ANOVA.

    It is empty if there are too few trials to tell, or if no trial stands out.
    """
    rated = list(ratings(trials, goal).values())
    if len(rated) < LEAST_FOR_IMPORTANCE or np.quantile(rated, 1 - _GOOD_SHARE) == min(rated):
        return {}
    from optuna.importance import PedAnovaImportanceEvaluator, get_param_importances

    with _quiet_optuna():
        evaluator = PedAnovaImportanceEvaluator(target_quantile=_GOOD_SHARE)
        shares = get_param_importances(_study(space, trials, goal, 0), evaluator=evaluator)
    return {name: float(share) for name, share in shares.items()}
