"""The gallery's shelves, its search, and its lines on how each item behaves."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import played, scripted_landing

from upright.agents.files.library import Entry, Listing, Scanner, find_file
from upright.agents.files.policy_file import load_policy
from upright.agents.files.replay import save_replay
from upright.app.model import gallery
from upright.app.model.behaviour import TRIES, behaviour_in, behaviour_of, is_previewed
from upright.app.model.library_names import Search
from upright.sim.core.episode import Episode


def listing_with(*entries):
    sections = dict(Scanner().scan().sections)
    for entry in entries:
        sections[entry.section] = [*sections[entry.section], entry]
    return Listing(sections)


def replay(name, task, score, marks=""):
    return Entry("replay", Path(f"{name}.json"), task, score=score, marks=marks)


def shelved(listing, favourites=(), task="", search=""):
    shelves = gallery.shelves_of(listing, favourites, task, Search(search, listing))
    return {shelf.title: [entry.name for entry in shelf.entries] for shelf in shelves}


def test_the_latest_run_and_the_best_sights_lead():
    runs = [Entry("run", Path(name), "cliff", "sarsa", -13) for name in ("new", "old")]
    shelves = shelved(listing_with(*runs))
    assert list(shelves)[:3] == ["Featured", "Your runs", "Cart-pole"]
    first, second, third, fourth, *_ = shelves["Featured"]
    assert first == "new" and second.startswith("triple-swing-up") and third.startswith("lander") and "clumsy" in fourth
    assert len(shelves["Featured"]) == 1 + len(gallery._SIGHTS)
    assert shelves["Cart-pole"][1] == "cartpole-clumsy"


def test_each_tasks_best_replay_comes_first():
    replays = [replay("poor", "cartpole", 20), replay("helped", "cartpole", 500, "assisted")]
    replays += [replay("good", "cartpole", 90), replay("crash", "lander", -150)]
    assert shelved(listing_with(*replays))["Your replays"] == ["good", "crash", "poor", "helped"]


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("  LANDER   Replay ", {"lander 2027-01-02 11-02-05"}),
        ("11:02", {"lander 2027-01-02 11-02-05"}),
        ("2027-01-02", {"lander 2027-01-02 11-02-05"}),
        ("lunar double dqn", {"lander-double-dqn"}),
        ("cart-pole clumsy", {"cartpole-clumsy"}),
        ("ÉTÉ", {"mon été"}),
        ("no such thing", set()),
    ],
)
def test_a_search_covers_every_task_and_section(typed, found):
    own = replay("lander 2027-01-02 11-02-05", "lander", 1), Entry("policy", Path("mon été.safetensors"), "maze", "ppo")
    shelves = shelved(listing_with(*own), task="cliff", search=typed)
    assert {name for names in shelves.values() for name in names} == found


@pytest.mark.parametrize(
    "name", ["cartpole-sharp", "lander-throttle-clumsy", "lake-novice", "pendulum-sharp", "cliff-sarsa", "bandit-ppo"]
)
def test_a_line_is_true_of_episodes_played_one_by_one(name):
    policy = load_policy(find_file(name))
    episodes = [played(policy.task, seed, policy.act) for seed in range(TRIES)]
    endings = Counter(episode.ending()[1] for episode in episodes)
    found = behaviour_of(policy)
    ending = next(one for one in endings if found.words.startswith(one))
    said = re.search(r"(\d+) times? out of 10", found.words)
    assert abs(endings[ending] - (int(said[1]) if said else TRIES)) <= 1  # a batch may round differently
    assert bool(said) != policy.task.deterministic
    if duration := re.search(r", after (?:about )?([\d.]+)", found.words):
        steps = np.median([len(one.actions) for one in episodes if one.ending()[1] == ending])
        assert float(duration[1]) == pytest.approx(steps * (policy.task.finite or policy.task.step_seconds), rel=0.1)
    shown = Episode(found.task, found.seed, found.actions)
    assert not shown.done or shown.ending()[1] == ending


def test_a_replays_line_is_its_ending_and_other_peoples_code_is_never_previewed():
    landing = scripted_landing(0)
    entry = Entry("replay", save_replay(landing), "lander")
    assert behaviour_in(entry, print).words == f"{landing.ending}, after {len(landing.actions) / 50:.1f}\u00a0s."
    assert behaviour_in(Entry("policy", Path("gone.safetensors"), "lander"), print) is None
    assert not is_previewed(Entry("policy", Path("a.safetensors"), "mine.py:Game"))
