"""What each command does. Jupyter is imported only by those that run a notebook."""

import os
import shutil
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from hubknn import shipped
from hubknn.runner import CommandError, catalogue, deliver
from hubknn.study.output import DEFAULT_FOLDER

_NOTEBOOK_EXTRA = (
    *("papermill", "ipykernel", "ipywidgets", "matplotlib"),
    *("pandas", "nbconvert", "latex2mathml"),
)


def reproduce(names: list[str], out: Path | None, in_place: bool, slides: bool) -> None:
    """Run all notebooks, or the named ones, with their defaults."""
    notebooks = (
        list(dict.fromkeys(map(catalogue.find_notebook, names))) or catalogue.all_notebooks()
    )
    if not in_place:
        deliver.check_folder(out or DEFAULT_FOLDER)
    elif not shipped.IN_CHECKOUT or {n.resolve().parent for n in notebooks} != {shipped.NOTEBOOKS}:
        raise CommandError("--in-place is for the notebooks of a checkout; use --out DIR.")
    elif slides:
        raise CommandError("figures/ holds no figures for slides; use --slides with --out DIR.")
    _require_notebook_extra()
    from hubknn.runner.execute import Run, execute_all
    from hubknn.runner.results import collect

    sources = {notebook: notebook.read_bytes() for notebook in notebooks}
    with TemporaryDirectory(prefix="hubknn-") as staging:
        runs = {n.stem: Run(n, {}, Path(staging, n.stem), slides) for n in notebooks}
        execute_all(runs)

        def results(folder: Path) -> deliver.Files:
            return {k: v for run in runs.values() for k, v in collect(run, folder).items()}

        if not in_place:
            folder, _ = deliver.deliver(results, out, "reproduce", inputs=notebooks)
            print(f"Notebooks and figures: {folder}")
        elif edited := [n.name for n in notebooks if n.read_bytes() != sources[n]]:
            raise CommandError(f"{edited[0]} was edited during the run, so nothing was replaced.")
        else:
            deliver.update_checkout(results(DEFAULT_FOLDER))
            print(f"Refreshed {shipped.FIGURES} and the outputs in {shipped.NOTEBOOKS}")


def run(
    name: str, pairs: list[list[str]], sweeps: list[list[str]], out: Path | None, slides: bool
) -> None:
    """Run one notebook, with any of its parameters changed or swept."""
    notebook = catalogue.find_notebook(name)
    deliver.check_folder(out or DEFAULT_FOLDER)
    _require_notebook_extra()
    from hubknn.runner.values import parse_sweep, parse_values, sweep_advice

    values = parse_values(notebook, pairs)
    swept = parse_sweep(notebook, sweeps, fixed=values) if sweeps else None
    named = (os.path.expanduser(text) for _, *texts in pairs + sweeps for text in texts)
    inputs = [notebook, *(Path(text) for text in named if os.path.isfile(text))]

    from hubknn.runner.execute import Run, execute
    from hubknn.runner.results import collect_with_report, summary

    with TemporaryDirectory(prefix="hubknn-") as staging:
        job = Run(notebook, values, Path(staging, "run"), slides)
        if swept:
            from hubknn.runner.sweep import sweep

            results = sweep(job, *swept)
        else:
            try:
                execute(job, watched=True)
            except CommandError as error:  # the notebook may have refused a list given as text
                hints = (sweep_advice(k, v) for k, v in values.items() if str(v) in str(error))
                raise CommandError(f"{error}{''.join(hints)}") from None
            results = partial(collect_with_report, job)
        folder, files = deliver.deliver(results, out, notebook.stem, inputs)

    executed = [path for path in files if path.name == notebook.name]
    for path in executed:
        print(f"Executed notebook: {path}\nAs a web page: {path.with_suffix('.html')}")
    print("Figures and tables, side by side:" if swept else "Figures and tables:")
    for path in files:
        if path.parent == folder and path.stem != notebook.stem:
            print(f"  {path}")
    for path in executed:
        if text := summary(files[path]):
            print(f"\n{path.parent.name}:\n{text}" if swept else f"\n{text}")


def predict(argv: list[str]) -> None:
    """Label the rows of a table with a model that notebook 08 saved."""
    _require_notebook_extra(("pandas", "openpyxl"))
    from hubknn.tables.command import main

    try:
        main(argv)
    except ValueError as error:
        raise CommandError(error) from None


def show(names: list[str]) -> None:
    """List the notebooks with their parameters and defaults."""
    for notebook in list(map(catalogue.find_notebook, names)) or catalogue.all_notebooks():
        print(f"{notebook.stem}: {catalogue.read_title(notebook)}")
        for name, parameter in catalogue.read_parameters(notebook).items():
            print(f"    {f'{name} = {parameter.default!r}':<34}  {parameter.explanation}")
        print()


def copy(folder: Path) -> None:
    """Copy the notebooks to a folder for editing, never overwriting a file."""
    notebooks = catalogue.all_notebooks()
    if taken := [folder / n.name for n in notebooks if os.path.lexists(folder / n.name)]:
        raise CommandError(f"{taken[0]} already exists, so nothing was copied.")
    folder.mkdir(parents=True, exist_ok=True)
    for notebook in notebooks:
        shutil.copyfile(notebook, folder / notebook.name)
    print(f"Copied {len(notebooks)} notebooks. Open {folder / notebooks[0].name} in JupyterLab.")


def _require_notebook_extra(modules: tuple[str, ...] = _NOTEBOOK_EXTRA) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise CommandError(
            f"This command needs {missing[0]}, which comes with the extra hubknn[notebooks]: "
            'in a clone of the project, run pip install ".[notebooks]".'
        )
