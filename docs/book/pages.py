"""A Sphinx extension for pages that are written for JupyterLab and GitHub first.

It takes the book's contents from the index notebook, and gives figures their alt text.
"""

import hashlib
import re
from base64 import b64decode
from pathlib import Path

import nbformat
from docutils import nodes
from sphinx.application import Sphinx

from hubknn.runner.catalogue import read_title

INDEX = "notebooks/00_start_here.ipynb"
REFERENCE = "docs/book/reference.rst"


def anchor(heading: str) -> str:
    """Return the fragment by which JupyterLab links to `heading`: it keeps the capitals."""
    return heading.replace(" ", "-")


def add_contents(app: Sphinx, page: str, source: list[str]) -> None:
    """List on the front page what the index notebook links to, in the order of its tables."""
    if page != app.config.root_doc:
        return
    cells = nbformat.read(app.srcdir / INDEX, as_version=4).cells
    lines = (line for cell in cells for line in cell.source.splitlines())
    links = re.findall(r"\]\(([^):#]+)", "\n".join(line for line in lines if line.startswith("|")))
    linked = dict.fromkeys(app.env.relfn2path(link, INDEX)[0] for link in links)
    linked.pop(f"{page}.md", None)
    notebooks = [Path(path) for path in (INDEX, *linked) if path.endswith(".ipynb")]
    parts = {
        "Notebooks": [
            f"{path.stem.split('_')[0]} · {read_title(app.srcdir / path)} <{path.as_posix()}>"
            for path in notebooks
        ],
        "Manual": [*(path for path in linked if path.endswith(".md")), REFERENCE],
    }
    for caption, paths in parts.items():
        source[0] += "\n".join(["\n```{toctree}", ":hidden:", f":caption: {caption}\n", *paths])
        source[0] += "\n```\n"


def add_alt_text(app: Sphinx, doctree: nodes.document) -> None:
    """Copy each figure's alt text from the notebook, as MyST-NB leaves it behind."""
    path = Path(doctree["source"])
    if path.suffix != ".ipynb":
        return
    alts = {}
    for cell in nbformat.read(path, as_version=4).cells:
        for output in cell.get("outputs", ()):
            if png := output.get("data", {}).get("image/png"):
                file_name = hashlib.sha256(b64decode(png)).hexdigest()  # as MyST-NB names it
                alts[file_name] = output.metadata.get("image/png", {}).get("alt", "")
    for image in doctree.findall(nodes.image):
        image["alt"] = alts.get(Path(image["uri"]).stem, image.get("alt", ""))


def keep_pictures_out_of_the_checkout(app: Sphinx) -> None:
    """MyST-NB would unpack the notebooks' pictures beside the book's folder."""
    app.env.mystnb_config.output_folder = str(app.doctreedir / "pictures")  # type: ignore[attr-defined]


def setup(app: Sphinx) -> None:
    app.connect("builder-inited", keep_pictures_out_of_the_checkout)
    app.connect("source-read", add_contents)
    app.connect("doctree-read", add_alt_text)
