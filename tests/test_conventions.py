"""What every notebook owes a reader who changes its parameters or cannot see its figures."""

from typing import get_origin

import nbformat
import pytest

from hubknn.runner.catalogue import all_notebooks, read_parameters
from tests.notebook_checks import stored_figures

pytestmark = pytest.mark.parametrize("path", all_notebooks(), ids=lambda path: path.stem)


def code(path):
    return "\n".join(c.source for c in nbformat.read(path, 4).cells if c.cell_type == "code")


def test_each_list_parameter_takes_a_single_value_too(path):
    parameters = read_parameters(path).items()
    lists = [name for name, parameter in parameters if get_origin(parameter.kind) is list]
    assert [name for name in lists if f"as_list({name})" not in code(path)] == []


def test_no_slider_can_clamp_or_round_a_parameter(path):
    assert "Slider(" not in code(path), "use hubknn.study.sliders.slider"


def test_each_figure_has_alt_text(path):
    figures = stored_figures(nbformat.read(path, 4))
    assert [name for name, figure in figures.items() if not figure.alt] == []
