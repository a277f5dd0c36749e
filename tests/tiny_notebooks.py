"""Small notebooks, and a checkout around them, for the tests of the `hubknn` command."""

from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from hubknn import shipped
from hubknn.study.output import made_by

PARAMETERS = """\
k = 1  # neighbours, as in k = 3
delta = 0.05  # δ
# Which column
label = "a # b"  # holds the class
rates = [0, 0.1]  # rates
names: list[str] = []  # names
limit: int | None = None  # limit
flag = False  # flag
"""


def write_notebook(path, *sources, summary="", text=""):
    cells = [new_code_cell(PARAMETERS, metadata={"tags": ["parameters"]})]
    cells += map(new_code_cell, sources)
    cells += [new_code_cell(summary, metadata={"tags": ["summary"]})] if summary else []
    nbformat.write(new_notebook(cells=[new_markdown_cell(f"# A title\n{text}"), *cells]), path)
    return path


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """Stand in for the checkout, with one notebook and one figure of an earlier run."""
    monkeypatch.chdir(tmp_path)
    for name in ("notebooks", "figures"):
        (tmp_path / name).mkdir()
        monkeypatch.setattr(shipped, name.upper(), tmp_path / name)
    (tmp_path / "figures/old.png").write_text(made_by("01_tiny"))
    (tmp_path / "figures/old.csv").write_text("x\n1\n")
    return write_notebook(tmp_path / "notebooks/01_tiny.ipynb")
