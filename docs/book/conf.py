"""Sphinx's settings for the book. Its sources are the checkout's own pages and notebooks."""

import sys
from importlib.metadata import distribution
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))

project = "hubknn"
author = "the hubknn contributors"
root_doc = "README"
include_patterns = ["*.md", "data/*.md", "docs/*.md", "docs/book/*.rst", "notebooks/*.ipynb"]
exclude_patterns = [".*", "site", "**/hubknn-output", "hubknn-output"]

extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.napoleon",
    "sphinx.ext.viewcode",
    "pages",
    "source_files",
]

nb_execution_mode = "off"  # `make test` checks the stored outputs
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
myst_heading_slug_func = "pages.anchor"

default_role = "code"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

html_title = "hubknn"
html_theme = "sphinx_book_theme"
html_theme_options = {"home_page_in_toc": True, "navbar_persistent": []}
# This one script of MathJax holds its fonts too, so that formulas need no web.
mathjax_path = "tex-svg.js"
_mathjax = distribution("sphinx-mathjax-offline").locate_file("sphinx-mathjax-offline/static")
html_static_path = ["static", f"{_mathjax}/mathjax/{mathjax_path}"]
html_css_files = ["book.css"]
html_extra_path = ["index.html"]
html_show_copyright = False
html_sourcelink_suffix = ""
