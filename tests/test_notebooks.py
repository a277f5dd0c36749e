"""What nbval takes on trust about the stored notebooks, and proof that the checks can fail."""

import re
import shutil
import subprocess
import sys

import nbformat
import pytest
from PIL import Image

from hubknn import shipped
from hubknn.runner.catalogue import all_notebooks, read_parameters
from tests.notebook_checks import figure_difference, stored_figures

FIG3 = "fig3_compression_bound"

each_notebook = pytest.mark.parametrize("path", all_notebooks(), ids=lambda path: path.stem)


@each_notebook
def test_a_notebook_is_stored_executed_with_nothing_exempt_from_nbval(path):
    code = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    tags = [tag for cell in code for tag in cell.metadata.get("tags", ())]
    assert [tag for tag in tags if tag != "summary"] == ["parameters"]
    assert not any("NBVAL_" in cell.source for cell in code)
    for output in (output for cell in code for output in cell.outputs):
        assert output.get("name") != "stderr"
        data = output.get("data", {})
        assert "<td>...</td>" not in data.get("text/html", ""), "a table is truncated"
        assert "image/png" not in data or re.fullmatch(r"<Figure \w+>", data["text/plain"])


@each_notebook
def test_a_notebook_explains_its_parameters_and_ends_with_things_to_try(path):
    parameters = read_parameters(path)
    assert parameters
    assert all(parameter.explanation for parameter in parameters.values())
    assert "## Things to try" in nbformat.read(path, 4).cells[-1].source.splitlines()


def test_the_committed_figures_are_exactly_those_that_the_notebooks_show():
    shown = [item for n in all_notebooks() for item in stored_figures(nbformat.read(n, 4)).items()]
    expected = sorted(
        name + suffix
        for name, figure in shown
        for suffix in {".csv", ".pdf", ".png", figure.suffix}
    )
    assert sorted(path.name for path in shipped.FIGURES.glob("[!.]*")) == expected
    for name, figure in shown:
        assert figure.picture == (shipped.FIGURES / (name + figure.suffix)).read_bytes(), name


def test_one_changed_plotted_value_and_one_printed_number_fail_the_checks(tmp_path):
    shutil.copytree(shipped.FIGURES, tmp_path / "figures")
    text = (shipped.NOTEBOOKS / "03_compression_bound.ipynb").read_text("utf-8")
    edits = {
        "return pd.DataFrame(": "bound[0, 40] += 1e-6; return pd.DataFrame(",
        "binomial_tail_inverse(3, 0,": "binomial_tail_inverse(4, 0,",
    }
    for old, new in edits.items():
        assert text.count(old) == 1
        text = text.replace(old, new)
    edited = tmp_path / "notebooks/03_compression_bound.ipynb"
    edited.parent.mkdir()
    edited.write_text(text, "utf-8")

    pytest_command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--nbval"]
    command = [*pytest_command, "-c", shipped.ROOT / "pyproject.toml", edited]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 1
    assert "2 failed" in result.stdout
    assert f"{FIG3} plots other data" in result.stdout
    assert "Cell outputs differ" in result.stdout
    assert "40.6%" in result.stdout


def test_one_changed_pixel_or_a_missing_file_is_a_difference(tmp_path):
    def difference(pixels):
        return figure_difference(FIG3, tmp_path, shipped.FIGURES, pixels=pixels)

    assert difference(pixels=False) == f"{FIG3} was not made"
    shutil.copytree(shipped.FIGURES, tmp_path, dirs_exist_ok=True)
    assert difference(pixels=True) is None
    picture = Image.open(shipped.FIGURES / f"{FIG3}.png")
    picture.putpixel((0, 0), (200, 200, 200, 255))
    picture.save(tmp_path / f"{FIG3}.png")
    assert difference(pixels=False) is None
    assert difference(pixels=True) == f"{FIG3} has other pixels"
