"""The worked notebook, at a small size, in a real kernel."""

import base64
import io
import re

import pytest
from helpers import EXAMPLES
from PIL import Image

import upright

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")


def pictures(output):
    """The pictures of one output, whether they are in its HTML or stand alone."""
    found = re.findall(r'data:image/\w+;base64,([^"]+)', output.data.get("text/html", ""))
    found += [output.data["image/png"]] if "image/png" in output.data else []
    return [Image.open(io.BytesIO(base64.b64decode(one))) for one in found]


@pytest.mark.slow
def test_the_term_project_runs_and_shows_its_results(tmp_path):
    notebook = nbformat.read(EXAMPLES / "term_project.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert cells[0].metadata.tags == ["parameters"]
    cells[0].source = "RUNS, STEPS, EPISODES = 2, 3000, 2"
    mistake = nbformat.v4.new_code_cell(
        'upright.evaluate("lander-ppo", gravty=5)', metadata={"tags": ["raises-exception"]}
    )
    notebook.cells.append(mistake)
    nbclient.NotebookClient(notebook, timeout=None, resources={"metadata": {"path": tmp_path}}).execute()

    line, message = mistake.outputs[0].traceback
    assert line == f"Line 1: {mistake.source}" and "Did you mean 'gravity'?" in message
    outputs = [output for cell in cells for output in cell.outputs]
    assert [output.text for output in outputs if output.output_type == "stream"] == []
    bars = [output.data["text/plain"] for output in outputs if "<progress" in output.data.get("text/html", "")]
    assert len(bars) == 3 and all("100%" in bar for bar in bars)
    shown = [picture for output in outputs for picture in pictures(output)]
    assert [picture.format for picture in shown] == ["PNG", "GIF", "PNG", "PNG", "PNG", "PNG", "GIF"]
    assert all(picture.n_frames > 10 for picture in shown if picture.format == "GIF")
    assert any("prioritised = on" in output.data.get("text/html", "") for output in outputs)
    assert {path.name for path in tmp_path.glob("*.pdf")} == {"learning.pdf", "gravity.pdf", "noise-and-delay.pdf"}

    study = upright.load_study(tmp_path / "lander-study")
    scores = study.to_pandas("robustness")
    assert len(scores) == 4 * (5 + 4 * 4)
    (stored,) = scores.query("algorithm == 'prioritised' and run == 1 and sensor_noise == 0.2 and delay == 4")["score"]
    assert stored == upright.evaluate(study.runs[3].best, 2, sensor_noise=0.2, delay=4, physics="compiled").mean
