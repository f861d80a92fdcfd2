"""The window's pages. Each is imported when it is first shown, since pyqtgraph alone would delay the start."""

from importlib import import_module

from upright.app.gui.services.context import AppContext

from .page import Page

_PAGES = {
    "home": "home.HomePage",
    "learn": "learn.map.LearnPage",
    "play": "play.PlayPage",
    "train": "train.page.TrainPage",
    "watch": "watch.page.WatchPage",
    "compare": "compare.page.ComparePage",
    "search": "search.page.SearchPage",
    "workshop": "workshop.page.WorkshopPage",
    "teach": "teach.replays.ReplaysPage",
    "teach by choices": "teach.choices.ChoicesPage",
    "teach by expert": "teach.expert.ExpertPage",
    "teach from data": "teach.data.DataPage",
    "by hand": "learn.by_hand.ByHandPage",
    "training": "learn.training.TrainingPage",
    "building": "learn.building.BuildingPage",
    "sums": "learn.asking.SumsPage",
    "study": "learn.asking.StudyPage",
    "homework": "learn.homework.HomeworkPage",
}
MISSION_PAGES = dict.fromkeys(("play", "race", "teach"), "by hand") | {
    "train": "training",
    "build": "building",
    "sums": "sums",
    "study": "study",
}


def new_page(name: str, context: AppContext) -> Page:
    module, _, kind = _PAGES[name].rpartition(".")
    page: Page = getattr(import_module(f".{module}", __package__), kind)(context)
    return page
