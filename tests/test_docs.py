"""The docs against the product."""

import re
import runpy
import tomllib

from helpers import EXAMPLES, ROOT

from upright.agents.studies.plan import Plan

PAGES = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]


def block(page, language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)[1]


def test_the_settings_and_the_glossary_are_current():
    for path, page in runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["PAGES"].items():
        assert path.read_text(encoding="utf-8") == page()


def test_the_examples_in_the_docs_are_the_tested_ones():
    assert block("extending.md", "python") == (EXAMPLES / "five_lines.py").read_text()
    assert block("missions.md", "toml") == (EXAMPLES / "living_cost.toml").read_text(encoding="utf-8")
    assert len(Plan.parse(tomllib.loads(block("studies.md", "toml"))).arms()) == 8


def test_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\(([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"


def test_the_readmes_film_is_under_3_mb():
    assert (ROOT / "docs" / "images" / "learning.gif").stat().st_size < 3_000_000
