"""The sentences and table cells of a search, which the command line, the report and the window share."""

import math

from upright.agents.algorithms.catalogue import algorithm_title
from upright.agents.search.plan import SearchPlan
from upright.agents.search.results import LEAST_SEEDS, SearchResults
from upright.agents.search.space import spell
from upright.agents.search.trials import Goal, Trial
from upright.app.report.words import task_title
from upright.sim.core.number_text import significant
from upright.sim.core.task import score_text

GOALS: dict[Goal, str] = {
    "seconds": "Solve it in the least time",
    "steps": "Solve it in the fewest steps",
    "score": "Reach the highest score",
}
RANKING_NOTE = "A trial's own figures flatter it, since it was picked for them. Only the fresh seeds are a fair test."
IMPORTANCE_NOTE = "A setting's share says how well it alone tells the best quarter of the trials from the rest."


def title(plan: SearchPlan) -> str:
    return f"{algorithm_title(plan.config['algorithm'])} on {task_title(plan.config['task'])}"


def start_name(plan: SearchPlan) -> str:
    """What the winner is held against."""
    return "the preset" if plan.starts_from_preset else "your starting settings"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def cost_text(cost: float, goal: Goal) -> str:
    if math.isinf(cost):
        return "–"
    return f"{cost:,.0f} steps" if goal == "steps" else f"{significant(cost, 2)} s"


def mean_score(trial: Trial) -> str:
    return "–" if math.isnan(trial.score) else score_text(trial.score, 2 if abs(trial.score) < 20 else 0)


def _achievement(trial: Trial, goal: Goal) -> str:
    """What a trial's runs did, as the end of a sentence."""
    scored = "failed every time" if math.isnan(trial.score) else f"scored {mean_score(trial)} on average"
    if goal == "score":
        return scored
    if math.isinf(cost := trial.cost(goal)):
        return f"solved {trial.solved or 'none'} and {scored}"
    return f"solved {trial.solved} in a median of {cost_text(cost, goal)}"


def headline(results: SearchResults) -> str:
    start = start_name(results.plan)
    if results.verdict == "better":
        return f"The winner is better than {start}"
    if results.verdict == "no better":
        return f"The winner is no better than {start}"
    if results.verdict == "unconfirmed":
        return "The time was too short to confirm a winner"
    return "No winner yet" if results.comparison is None else "Testing the winner on fresh seeds"


def evidence(results: SearchResults) -> str:
    """The figures behind the headline."""
    comparison = results.comparison
    start = start_name(results.plan)
    if results.verdict == "unconfirmed" and not results.ranking:
        return "Not one run finished. Give the search more time."
    if results.verdict == "unconfirmed":
        return f"A verdict needs {LEAST_SEEDS} fresh seeds or more. Keep {start}, or give the search more time."
    if comparison is None or not comparison.seeds:
        return f"The best trial will be held against {start}, on seeds that the search never used."
    winner_did, start_did = (_achievement(trial, comparison.goal) for trial in (comparison.winner, comparison.start))
    text = f"On {counted(comparison.seeds, 'fresh seed')}, the winner {winner_did}, and {start} {start_did}."
    if results.chance is not None:
        text += f" The winner's run is the better in {results.chance:.0%} of all pairs"
        text += ", which could be luck." if results.verdict == "no better" and results.chance > 0.5 else "."
    return f"{text} Keep {start}." if results.verdict == "no better" else text


def effort(results: SearchResults) -> str:
    """How much was tried."""
    runs = [run for trial in results.ranking for run in trial.runs]
    text = f"{counted(len(results.ranking), 'trial')} in {counted(len(runs), 'run')}"
    endings = {"stopped early": "stopped early", "out of time": f"cut off at {results.run_seconds:g} s"}
    for ending, words in (endings | {"failed": "failed"}).items():
        if count := sum(run.ending == ending for run in runs):
            text += f", {count:,} {words}"
    return f"{text}."


def caution(results: SearchResults) -> str:
    """A warning if the starting settings never had the time to finish a run, or else an empty string."""
    start = next((trial for trial in results.ranking if trial.number == 0), None)
    if start is None or any(run.ending != "out of time" for run in start.runs):
        return ""
    share = max(run.progress for run in start.runs)
    return (
        f"Each run had {results.run_seconds:g} s, or about {significant(100 * share, 2)}% of a whole one, so this "
        "search favours settings that start quickly."
    )


def changes_text(results: SearchResults, trial: Trial) -> str:
    """A trial's settings, where they differ from the starting ones."""
    changes = results.changes(trial)
    return ", ".join(f"{name} {spell(value)}" for name, value in changes.items()) or start_name(results.plan)


def headings(goal: Goal) -> list[str]:
    """The columns of the ranking."""
    solving = [] if goal == "score" else ["Solved", "Steps to solve" if goal == "steps" else "Time to solve"]
    return ["Rank", "Trial", "Runs", *solving, "Score", "Changes"]


def cells(results: SearchResults, rank: int) -> list[str]:
    """One row of the ranking. The first has rank 1."""
    trial = results.ranking[rank - 1]
    goal = results.plan.goal
    solving = [] if goal == "score" else [str(trial.solved), cost_text(trial.cost(goal), goal)]
    counts = map(str, (rank, trial.number, len(trial.runs)))
    return [*counts, *solving, mean_score(trial), changes_text(results, trial)]


def what_mattered(results: SearchResults, most: int = 5) -> str:
    shares = [f"{name} {results.importance[name]:.0%}" for name in results.names[:most] if results.importance]
    if not shares:
        return "There are too few trials that differ to say which settings mattered."
    return f"The settings that mattered most: {', '.join(shares)}."
