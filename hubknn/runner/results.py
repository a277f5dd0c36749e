"""The files of a finished run, as they are to lie in their final folder."""

from pathlib import Path

import nbformat

from hubknn.runner.deliver import Files
from hubknn.runner.execute import Run
from hubknn.runner.report import as_html
from hubknn.study.output import shell_word


def collect(run: Run, folder: Path) -> Files:
    """Return all that `run` wrote, with `folder` wherever its outputs name the staging folder."""
    written = sorted(path for path in run.folder.rglob("*") if path.is_file())
    files = {folder / path.relative_to(run.folder): path.read_bytes() for path in written}
    notebook = _read(files[folder / run.notebook.name])
    for output in (output for cell in notebook.cells for output in cell.get("outputs", ())):
        for texts, key in ((output, "text"), (output.get("data", {}), "text/plain")):
            if key in texts:
                texts[key] = texts[key].replace(shell_word(run.folder), shell_word(folder))
    return files | {folder / run.notebook.name: f"{nbformat.writes(notebook)}\n".encode()}


def collect_with_report(run: Run, folder: Path) -> Files:
    """Return the same, and the executed notebook as a web page."""
    files, path = collect(run, folder), folder / run.notebook.name
    return files | {path.with_suffix(".html"): as_html(_read(files[path]), path.stem).encode()}


def summary(notebook: bytes) -> str:
    """Return what the cells tagged `summary` printed."""
    cells = (cell for cell in _read(notebook).cells if "summary" in cell.metadata.get("tags", ()))
    outputs = (output for cell in cells for output in cell.get("outputs", ()))
    return "".join(output.text for output in outputs if output.get("name") == "stdout").rstrip()


def _read(notebook: bytes) -> nbformat.NotebookNode:
    return nbformat.reads(notebook.decode(), as_version=4)
