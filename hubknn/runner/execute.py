"""Execute notebooks, each in a fresh kernel of this very Python."""

import builtins
import logging
import os
import re
import signal
import sys
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import nbformat
import papermill
from joblib import Parallel, cpu_count, delayed
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat.v4 import new_code_cell, new_notebook

from hubknn.runner import CommandError, ignoring
from hubknn.study.output import FOLDER_VARIABLE, PROGRESS_VARIABLE, SLIDES_VARIABLE

METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python", "pygments_lexer": "ipython3"},
}
_WIDGET = "application/vnd.jupyter.widget-view+json"

# The parameters are checked already, and papermill warns of lines that its own parser cannot read.
logging.getLogger("papermill").setLevel(logging.ERROR)


class Run(NamedTuple):
    """A notebook, the parameters to change, and the new folder for all that it writes."""

    notebook: Path
    values: dict[str, Any]
    folder: Path
    slides: bool = False


def execute(run: Run, *, watched: bool = False) -> None:
    """Execute `run` in the current directory. A `watched` run shows its progress and warnings."""
    executed = _execute(nbformat.read(run.notebook, as_version=4), run, watched)
    nbformat.write(_without_traces(executed), run.folder / run.notebook.name)


def execute_all(runs: dict[str, Run]) -> None:
    """Execute the titled runs two at a time, as the longer ones spread their own work further."""
    pool = Parallel(min(2, cpu_count(), len(runs)), return_as="generator_unordered")
    with ignoring(signal.SIGINT):  # Ctrl-C is for this process, which then ends the workers
        finished = pool(delayed(_execute_titled)(title, run) for title, run in runs.items())
    with closing(finished):
        for count, title in enumerate(finished, start=1):
            print(f"[{count}/{len(runs)}] {title}", flush=True)


def check(runs: dict[str, Run], folder: Path) -> None:
    """Put each titled run's values to the notebook's own checks, all in one kernel.

    Those are the calls of `require` in the cell after the parameters.
    """
    first = next(iter(runs.values()))
    code = [c for c in nbformat.read(first.notebook, as_version=4).cells if c.cell_type == "code"]
    for parameters, checks in pairwise(code):
        if "parameters" in parameters.metadata.get("tags", ()) and "require(" in checks.source:
            break
    else:
        return
    cells = []
    for run in runs.values():
        changes = (f"{name} = {value!r}" for name, value in run.values.items())
        cells.append(new_code_cell("\n".join([parameters.source, *changes, checks.source])))
    _execute(new_notebook(cells=cells), Run(first.notebook, {}, folder), False, titles=list(runs))


def _execute_titled(title: str, run: Run) -> str:
    try:
        execute(run)
    except CommandError as error:
        raise CommandError(f"With {title}, {error}" if run.values else error) from None
    return title


def _execute(
    notebook: nbformat.NotebookNode, run: Run, watched: bool, titles: list[str] | None = None
) -> nbformat.NotebookNode:
    run.folder.mkdir()
    variables = {
        FOLDER_VARIABLE: str(run.folder),
        PROGRESS_VARIABLE: "text" if watched and sys.stderr.isatty() else "off",
        SLIDES_VARIABLE: str(int(run.slides)),
        "PYTHONSAFEPATH": "1",  # a script in the current directory must not replace a library
    }
    try:
        return papermill.execute_notebook(
            notebook,
            None,
            parameters=run.values,
            kernel_name="python3",
            language="python",
            kernel_manager_class=_own_kernel(variables, Path(f"{run.folder}.json")),
            extra_arguments=["--log-level=CRITICAL"],  # it logs a normal shutdown as an error
            progress_bar=False,
            stderr_file=sys.stderr if watched else None,
            coalesce_streams=True,
        )
    except papermill.PapermillExecutionError as error:
        context = f"With {titles[error.cell_index]}, " if titles else ""
        raise CommandError(f"{context}{run.notebook.stem}: {_explain(error)}") from None
    except DeadKernelError:
        message = f"{run.notebook.stem}: the kernel died, perhaps out of memory."
        raise CommandError(message) from None


def _own_kernel(variables: dict[str, str], connection_file: Path) -> type[AsyncKernelManager]:
    class OwnKernel(AsyncKernelManager):
        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            # With no folders to search, "python3" can only be this environment's ipykernel.
            self.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
            self.connection_file = str(connection_file)  # it goes with the staging folder
            self.transport_encryption = "auto"
            await super().start_kernel(**options, env=os.environ | variables)

    return OwnKernel


def _explain(error: papermill.PapermillExecutionError) -> str:
    """Return the message alone for bad input, and the traceback for Python's other exceptions."""
    if issubclass(getattr(builtins, error.ename, ValueError), ValueError | OSError):
        return error.evalue or error.ename
    traceback = re.sub(r"\x1b\[[0-9;]*m", "", "\n".join(error.traceback))
    return f"cell {error.exec_count} failed.\n{traceback}"


def _without_traces(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    """Drop what differs between equal runs: times, progress, widget ids and the Python version."""
    notebook.metadata = METADATA
    for cell in notebook.cells:
        cell.metadata = {"tags": cell.metadata.tags} if cell.metadata.get("tags") else {}
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if not _is_wiped_bar(output)]
            for output in cell.outputs:
                output.get("data", {}).pop(_WIDGET, None)
    return notebook


def _is_wiped_bar(output: nbformat.NotebookNode) -> bool:
    return output.get("name") == "stderr" and not output.text.strip()
