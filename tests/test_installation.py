"""Install the package as a reader would, into clean environments outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from hubknn import shipped
from tests.notebook_checks import figure_difference

pytestmark = pytest.mark.installation

FIT = """
import hubknn
model = hubknn.HubKNNClassifier(random_state=0).fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
print(*model.predict([[0.5], [8.5]]), round(hubknn.compression_bound(100, 10, 4), 3))
"""

NOTHING_WRITABLE = """
import os, sys, tempfile
tempfile.tempdir = os.getcwd()
assert not any(os.access(folder, os.W_OK) for folder in (os.path.expanduser("~"), sys.prefix))
"""


def call(*command, cwd, check=True, **variables):
    inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "NUMBA_CACHE_DIR")}
    result = subprocess.run(
        command, cwd=cwd, env=inherited | variables, capture_output=True, text=True
    )
    assert not check or result.returncode == 0, result.stdout + result.stderr
    return result


def install(folder, requirement):
    """Make an environment in `folder` with the locked versions of what `requirement` needs."""
    call(sys.executable, "-m", "venv", "env", cwd=folder)
    lock = shipped.ROOT / "requirements.lock"
    call(folder / "env/bin/pip", "install", "--constraint", lock, requirement, cwd=folder)
    return folder / "env/bin"


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    """The wheel, installed without extras."""
    folder = tmp_path_factory.mktemp("core")
    call(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=shipped.ROOT)
    install(folder, next(folder.glob("*.whl")))
    return folder


def test_without_jupyter_the_command_copies_notebooks_and_names_the_extra(core, tmp_path):
    hubknn = core / "env/bin/hubknn"
    assert not (core / "env/bin/jupyter").exists()
    assert "n_train = 100" in call(hubknn, "list", cwd=tmp_path).stdout
    call(hubknn, "copy", "mine", cwd=tmp_path)
    assert (tmp_path / "mine/00_start_here.ipynb").exists()
    for arguments in (["reproduce"], ["run", "03"], ["predict", "model.json", "new.csv"]):
        refusal = call(hubknn, *arguments, cwd=tmp_path, check=False)
        assert refusal.returncode == 1
        assert "hubknn[notebooks]" in refusal.stderr
        assert "Traceback" not in refusal.stderr


def test_the_estimator_and_the_bound_work_when_nothing_is_writable(core):
    call("chmod", "-R", "a-w", core, cwd=core)
    try:
        home = {"HOME": str(core), "XDG_CACHE_HOME": str(core)}
        # Root writes to read-only folders too, unless it gives up that right.
        drop = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
        python = [*(drop if os.geteuid() == 0 else []), core / "env/bin/python"]
        result = call(*python, "-c", NOTHING_WRITABLE + FIT, cwd=core, **home)
    finally:
        call("chmod", "-R", "u+w", core, cwd=core)
    assert result.stdout == "a b 0.438\n"
    assert not any(core.rglob("*.nbi"))


def test_a_git_url_installs_the_same_files_as_the_wheel_and_reproduces_every_figure(core, tmp_path):
    source = tmp_path / "source"
    listed = call("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=shipped.ROOT).stdout
    for name in filter(lambda name: (shipped.ROOT / name).is_file(), listed.split("\0")):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(shipped.ROOT / name, source / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Snapshot"]):
        call("git", *step, cwd=source)
    url = source.as_uri().replace("file://", "git+file://localhost")  # older pips need a host
    scripts = install(tmp_path, f"hubknn[notebooks] @ {url}")
    shutil.rmtree(source)

    def package(folder):
        [root] = folder.glob("env/lib/python*/site-packages/hubknn")
        files = (path for path in root.rglob("*.*") if "__pycache__" not in path.parts)
        return {path.relative_to(root): path.read_bytes() for path in files}

    assert package(tmp_path) == package(core)

    call(scripts / "hubknn", "reproduce", "--out", "results", cwd=tmp_path)
    results = tmp_path / "results"
    names = {png.stem for folder in (results, shipped.FIGURES) for png in folder.glob("*.png")}
    assert "fig3_compression_bound" in names
    differences = (figure_difference(name, results, shipped.FIGURES, pixels=True) for name in names)
    assert list(filter(None, differences)) == []
