"""The docs against the product."""

import re
import runpy
import tomllib

import pytest
from helpers import EXAMPLES, ROOT

import upright
from upright.agents.algorithms.catalogue import BUILT_IN
from upright.agents.files import replay, run_status
from upright.agents.policies import policy
from upright.agents.studies import job
from upright.agents.studies.plan import Plan
from upright.agents.training.config import resolve
from upright.app.cli.main import COMMANDS
from upright.sim.catalogue import get_task

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *DOCS.glob("*.md")]
MISSIONS = sorted(ROOT.glob("assets/missions/*.toml"))
LESSONS = [path.stem for path in ROOT.glob("assets/studies/lesson-*.toml")]
EXERCISES = [path.stem.replace("_", "-") for path in ROOT.glob("assets/exercises/*.py")]


def text_of(page):
    return (DOCS / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", text_of(page), re.DOTALL)


def anchors(page):
    """The page's headings, as GitHub names them in links."""
    prose = re.sub("```.*?```", "", text_of(page), flags=re.DOTALL)
    headings = re.findall("^#+ (.+)", prose, re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_settings_and_the_glossary_are_current():
    for path, page in runpy.run_path(str(DOCS / "make_reference.py"))["PAGES"].items():
        assert path.read_text(encoding="utf-8") == page()


def test_the_examples_in_the_docs_are_the_tested_ones():
    scripts = [text_of(EXAMPLES / name) for name in ("two_futures.py", "wide_ppo.py", "cautious_dqn.py")]
    assert blocks("python.md", "python")[0] == text_of(EXAMPLES / "five_lines.py")
    assert blocks("extending.md", "python") == scripts
    assert blocks("missions.md", "toml") == [text_of(EXAMPLES / "living_cost.toml")]
    assert len(Plan.parse(tomllib.loads(blocks("studies.md", "toml")[0])).arms()) == 8
    for table in blocks("studies.md", "toml")[1:]:
        assert Plan.parse(tomllib.loads(f'tasks = "lander"\nalgorithms = "dqn"\n{table}')).arms()


def test_the_simulator_example_pushes_two_carts_apart():
    """With its rod upright, a cart accelerates at 10 N / (1.1 - 0.75 × 0.1) kg. Each is pushed for 0.1 s."""
    example = runpy.run_path(str(EXAMPLES / "two_futures.py"))
    left, right = example["sim"].observe(example["states"])
    assert right[1] - left[1] == pytest.approx(2 * 0.1 * 10 / 1.025, abs=0.01)


def test_the_subclass_example_overrides_only_the_presets_that_it_names(plugins_undone):
    upright.load_plugin(EXAMPLES / "wide_ppo.py")
    for task, own in (("cartpole", {}), ("lander", {"epochs": 3})):
        expected = resolve(task, "ppo").settings.replace(hidden=(128, 128), **own)
        assert resolve(task, "wide-ppo").settings == expected


def test_the_grid_file_example_is_the_grid_that_it_describes(tmp_path):
    (tmp_path / "mine.grid").write_text(blocks("grids.md", "text")[0], encoding="utf-8")
    grid = get_task(tmp_path / "mine.grid").params
    assert [cell.pay for cell in grid.cells[0] if cell.is_exit] == [1, 10]
    assert (grid.slip, grid.discount) == (0.2, 0.9)


def test_every_command_is_listed():
    assert re.findall(r"^\| `upright (\w+)", text_of("command-line.md"), re.MULTILINE) == list(COMMANDS)


def test_the_readme_counts_what_ships():
    page = text_of(ROOT / "README.md")
    shipped = {"missions": MISSIONS, "lessons": LESSONS, "exercises": EXERCISES, "algorithms": BUILT_IN}
    for name, items in shipped.items():
        assert re.findall(rf"(\d+) {name}", page) == [str(len(items))]


def test_the_teachers_plan_uses_the_whole_course():
    page = text_of("teaching.md")
    assert sorted(re.findall("`(lesson-.+?)`", page)) == sorted(LESSONS)
    assert [name for name in EXERCISES if f"`{name}`" not in page] == []
    for path in MISSIONS:
        mission = tomllib.loads(text_of(path))
        assert f'"{mission["title"]}"' in page or f'The chapter "{mission["chapter"]}"' in page


def test_the_formats_page_has_todays_numbers():
    page = text_of("formats.md")
    for module in (policy, run_status):
        assert f"A policy, and a run's checkpoint and `status.json` | {module.FORMAT} |" in page
    for module in (replay, job):
        assert f"A replay, and a study's run file | {module.FORMAT} |" in page


def test_the_files_that_the_architecture_page_names_exist():
    paths = re.findall(r"\b(?:agents|app|sim|tests|benchmarks)/[\w/]*(?:\.py|/)(?!\w)", text_of("architecture.md"))
    assert paths
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_links_lead_to_a_file_and_a_heading():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text_of(page)):
            target = page.parent / name if name else page
            assert target.exists(), f"{page.name}: {name}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {name}#{anchor}"


def test_the_readmes_film_is_under_3_mb():
    assert (DOCS / "images" / "learning.gif").stat().st_size < 3_000_000
