"""JupyterLab on the checkout in the current directory, as `make lab` starts it."""

import os
import sys
import sysconfig
from typing import Any

from jupyterlab.labapp import LabApp
from traitlets.config import Config

from hubknn.runner.catalogue import all_notebooks
from hubknn.runner.execute import METADATA


def keep_metadata(model: dict[str, Any], **_: Any) -> None:
    """Undo what JupyterLab adds to a notebook on opening it, so that git sees only real changes."""
    if model["type"] == "notebook":
        metadata = model["content"]["metadata"]
        if metadata.get("kernelspec", {}).get("name") == METADATA["kernelspec"]["name"]:
            metadata.update(METADATA)


def main(options: list[str]) -> None:
    """Open the index, with this environment's `hubknn` on the path of terminals and kernels."""
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    config = Config()
    config.ServerApp.allow_root = True
    config.LabApp.default_url = f"/lab/tree/notebooks/{all_notebooks()[0].name}"
    config.ContentsManager.pre_save_hook = keep_metadata
    if os.name == "posix":  # Jupyter may start a login shell, and that resets the path
        config.ServerApp.terminado_settings = {"shell_command": [os.environ.get("SHELL", "sh")]}
    LabApp.initialize_server(options, config=config).start()


if __name__ == "__main__":
    main(sys.argv[1:])
