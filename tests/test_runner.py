import json
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from hubknn import shipped
from hubknn.runner import cli, deliver
from hubknn.runner.catalogue import find_notebook, read_parameters
from hubknn.runner.values import parse_values
from tests.tiny_notebooks import contents, write_notebook


@pytest.mark.parametrize("name", ["01_tiny", "01_tiny.ipynb", "01", "tiny"])
def test_a_notebook_is_found_by_name_or_number(checkout, name):
    assert find_notebook(name) == checkout


def test_list_shows_titles_defaults_and_explanations(checkout, capsys):
    assert cli.main(["list"]) == 0
    shown = " ".join(capsys.readouterr().out.split())
    assert shown.startswith("01_tiny: A title k = 1 neighbours, as in k = 3 delta = 0.05 δ")
    assert read_parameters(checkout)["label"] == ("a # b", str, "Which column holds the class")


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("k", "1e3", 1000),
        ("k", "9007199254740993", 9007199254740993),
        ("delta", "1e-3", 0.001),
        ("delta", "1", 1.0),
        *[("label", text, text) for text in ("007", "1", "None", "[a]", "true", "", " x ")],
        *[("rates", text, [0.001, 1.0]) for text in ("[1e-3, 1]", "1e-3,1")],
        ("rates", "0.2", [0.2]),
        *[("names", text, ["007", "no", "a b"]) for text in ("007,no,a b", '["007", no, a b]')],
        ("names", "[]", []),
        ("limit", "5", 5),
        ("limit", "None", None),
        ("flag", "false", False),
        ("flag", "True", True),
    ],
)
def test_values_mean_what_they_look_like(checkout, name, text, value):
    assert repr(parse_values(checkout, [[name, text]])[name]) == repr(value)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run 01_tinny", "Did you mean '01_tiny'?"),
        ("run tiny -p kk 3", "no parameter 'kk'. Did you mean 'k'?"),
        ("run tiny -p k 2.5", "k takes a whole number, not '2.5'."),
        ("run tiny -p k true", "k takes a whole number"),
        (
            "run tiny -p k 1 -p k 3",
            "k is given twice. To run once for each value, write: --sweep k 1 3",
        ),
        ("run tiny -p rates 0.1 -p rates 0.2", "with all of them, write: -p rates 0.1,0.2"),
        ("run tiny -p k [1,3]", "write: --sweep k 1 3"),
        ("run tiny -p k 1,000", "k takes a whole number, not '1,000'.\n"),
        ("run tiny --sweep delta 0.1,0.2", "write: --sweep delta 0.1 0.2"),
        ("run tiny --sweep k 1 3 x", "k takes a whole number, not 'x'."),
        ("run tiny --sweep kk 1 3", "Did you mean 'k'?"),
        ("run tiny --sweep k", "needs the values"),
        ("run tiny --sweep delta 0.1 1e-1", "has the value 1e-1 twice"),
        ("run tiny --sweep k 1 3 -p k 5", "both -p and --sweep"),
        ("run tiny --sweep k 1 3 --sweep delta 0.1 0.2", "Give --sweep once"),
        ("reproduce --in-place --slides", "use --slides with --out"),
        ("run tiny -p delta nan", "delta takes a number"),
        ("run tiny -p flag 2", "flag takes true or false"),
        ("run tiny -p limit many", "limit takes a whole number or None"),
        ("run tiny -p rates [0.1,x]", "rates takes a list in which each item is a number"),
        ("run tiny -p rates [[0.1]]", "rates takes a list"),
        ("run tiny -p rates [0.1", "rates takes a list"),
        ("run tiny --out figures", "reproduce --in-place"),
        ("run tiny --out notebooks", "reproduce --in-place"),
        ("run tiny --out notebooks/01_tiny.ipynb/x", "is not a writable folder"),
        ("copy notebooks", "01_tiny.ipynb already exists"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(checkout, monkeypatch, capsys, command, message):
    monkeypatch.setattr("papermill.execute_notebook", lambda *_, **__: pytest.fail("it ran"))
    assert cli.main(command.split()) == 1
    assert message in capsys.readouterr().err


def test_run_redraws_fig_3_for_new_parameters_in_a_folder_of_its_own(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["run", "03", "-p", "n_train", "20", "-p", "error_rates", "[1e-3,0.2]"]) == 0
    folder = Path("hubknn-output/03_compression_bound-1")
    printed = capsys.readouterr().out
    assert str(folder / "03_compression_bound.ipynb") in printed
    assert str(folder / "fig3_compression_bound.pdf") in printed
    curves = pd.read_csv(folder / "fig3_compression_bound.csv")
    assert list(curves) == ["error_rate", "n_reference", "bound"]
    assert list(curves["n_reference"]) == [*range(1, 20)] * 2
    assert set(curves["error_rate"]) == {0.001, 0.2}


def test_run_reads_relative_paths_in_its_own_python_and_spares_the_input(checkout, monkeypatch):
    decoy = Path("jupyter/kernels/python3/kernel.json")
    decoy.parent.mkdir(parents=True)
    decoy.write_text(json.dumps({"argv": ["another-python"], "display_name": "", "language": ""}))
    monkeypatch.setenv("JUPYTER_PATH", str(Path("jupyter").resolve()))
    Path("yaml.py").write_text("raise SystemExit('a script of the user')")
    write_notebook(
        checkout,
        "import os, pathlib, sys, yaml",
        "text = pathlib.Path(label).read_text() + sys.prefix",
        "pathlib.Path(os.environ['HUBKNN_OUTPUT'], 'table.csv').write_text(text)",
    )
    deliver.deliver(lambda folder: {folder / "table.csv": b"mine "}, Path("o {k}"), "", inputs=[])
    assert cli.main(["run", "tiny", "-p", "label", "o {k}/table.csv", "--out", "o {k}"]) == 0
    assert Path("o {k}/table.csv").read_text() == "mine "
    assert Path("o {k}/01_tiny-1/table.csv").read_text() == "mine " + sys.prefix


def test_a_run_prints_its_summary_with_final_paths_and_leaves_a_page_that_loads_nothing(
    checkout, capsys
):
    write_notebook(
        checkout,
        "from hubknn.study.output import as_typed, output_dir\nprint('<b>detail</b>')",
        summary="print('cat', as_typed(output_dir() / 'my model.json'))",
        text="Take $k^2$ from [the index](00_start_here.ipynb).",
    )
    assert cli.main(["run", "tiny", "--out", "it's here"]) == 0
    printed = capsys.readouterr().out
    assert "detail" not in printed
    command = printed.splitlines()[-1]
    assert shlex.split(command) == ["cat", "it's here/my model.json"]
    assert nbformat.read("it's here/01_tiny.ipynb", 4).cells[-1].outputs[0].text == f"{command}\n"
    page = Path("it's here/01_tiny.html").read_text("utf-8")
    assert "&lt;b&gt;detail" in page
    assert "<msup>" in page
    assert not re.search(r"<script|<link|href=|hubknn-\w+/run", page)


def test_bad_input_reaches_the_terminal_as_one_sentence(checkout, capfd):
    write_notebook(
        checkout, "class TableError(ValueError): ...\nraise TableError('No such column.')"
    )
    assert cli.main(["run", "tiny"]) == 1
    assert capfd.readouterr() == ("", "hubknn: 01_tiny: No such column.\n")
    assert not Path("hubknn-output").exists()


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_in_a_terminal(checkout, monkeypatch, capsys, terminal):
    write_notebook(
        checkout, "from hubknn.study.output import progress\n[*progress([1], desc='fits')]"
    )
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert cli.main(["run", "tiny", "--out", "out"]) == 0
    assert ("fits" in capsys.readouterr().err) == terminal
    outputs = nbformat.read("out/01_tiny.ipynb", 4).cells[-1].outputs
    assert [output.output_type for output in outputs] == ["execute_result"]


WRITE_FIGURE = """\
import os, pathlib
for name in ("new.png", "new.pdf", "new.csv", "table.csv"):
    pathlib.Path(os.environ["HUBKNN_OUTPUT"], name).write_text("new")
print(6 * 7)
"""


def test_reproducing_in_place_replaces_figures_and_is_byte_stable(checkout):
    write_notebook(checkout, WRITE_FIGURE, "import ipywidgets\nipywidgets.IntSlider()")
    assert cli.main(["reproduce", "--in-place"]) == 0
    assert set(contents("figures")) == {"new.png", "new.pdf", "new.csv"}
    assert nbformat.read(checkout, 4).cells[2].outputs[0].text == "42\n"
    first = checkout.read_bytes()
    assert cli.main(["reproduce", "--in-place"]) == 0
    assert checkout.read_bytes() == first


@pytest.mark.parametrize(
    ("last_cell", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("open('notebooks/01_tiny.ipynb', 'ab', 0).write(b' ')", "edited during the run"),
    ],
)
def test_a_failed_run_leaves_the_old_figures_whole(checkout, capsys, last_cell, message):
    write_notebook(checkout, WRITE_FIGURE, last_cell)
    before = contents("figures")
    assert cli.main(["reproduce", "--in-place"]) == 1
    assert message in capsys.readouterr().err
    assert contents("figures") == before


@pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
@pytest.mark.parametrize(
    ("arguments", "send", "name"),
    [
        (["reproduce"], "killpg", "SIGINT"),  # Ctrl-C reaches the whole group
        (["run"], "kill", "SIGTERM"),
        (["run", "--sweep", "k", "1", "3"], "kill", "SIGTERM"),
    ],
)
def test_a_signal_ends_the_run_and_leaves_nothing_behind(checkout, tmp_path, arguments, send, name):
    write_notebook(checkout, WRITE_FIGURE, "import time\nopen('started', 'w')\ntime.sleep(600)")
    before = contents("figures")
    (temporary := tmp_path / "tmp").mkdir()
    command = [sys.executable, "-m", "hubknn.runner", arguments[0], checkout, *arguments[1:]]
    with subprocess.Popen(
        [*command, "--out", "figures"],
        stderr=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(temporary)},
        start_new_session=True,
        # Tests that run as a background job would pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not Path("started").exists() and process.poll() is None:
            time.sleep(0.05)
        assert any(temporary.glob("hubknn-*"))
        getattr(os, send)(process.pid, signal.Signals[name])
        # The pipe closes only when the kernels have ended too.
        _, errors = process.communicate(timeout=120)
    assert errors == b"hubknn: interrupted; earlier results are untouched.\n"
    assert process.returncode == 128 + signal.Signals[name]
    assert contents("figures") == before
    assert list(temporary.iterdir()) == []


def test_the_command_starts_without_importing_anything_slow():
    slow = ["numpy", "pandas", "IPython", "nbformat", "matplotlib"]
    code = f"import sys, hubknn.runner.arguments; print({slow} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_copy_gives_every_notebook(tmp_path):
    assert cli.main(["copy", str(tmp_path)]) == 0
    assert contents(tmp_path) == contents(shipped.NOTEBOOKS)
