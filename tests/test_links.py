"""Every link between pages, notebooks and files works in JupyterLab, on GitHub and in the book."""

import re
from pathlib import Path

import mistune
import nbformat
import pytest
from bs4 import BeautifulSoup

from hubknn.runner.catalogue import all_notebooks
from hubknn.shipped import ROOT

PAGES = [*all_notebooks(), *sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("d[oa]??/*.md"))]


def rendered(page):
    if page.suffix == ".ipynb":
        cells = nbformat.read(page, 4).cells
        text = "\n\n".join(cell.source for cell in cells if cell.cell_type == "markdown")
    else:
        text = page.read_text("utf-8")
    return BeautifulSoup(mistune.html(text), "html.parser")


def links(html):
    targets = (tag.get("href") or tag["src"] for tag in html.select("a[href], img[src]"))
    return [target for target in targets if not re.match(r"\w+:", target)]


def anchors(page):
    """Return JupyterLab's anchors, where GitHub's differ from them in nothing but their case."""
    headings = (tag.get_text() for tag in rendered(page).select("h1, h2, h3, h4"))
    return [text.replace(" ", "-") for text in headings if re.fullmatch(r"[\w -]+", text)]


def broken_links(page):
    def works(link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchor in anchors(target))

    return [link for link in links(rendered(page)) if not works(link)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_reaches_its_file_and_its_heading_with_its_capitals(page):
    assert broken_links(page) == []


def test_a_link_that_would_miss_anywhere_is_found(tmp_path):
    broken = ["#the-search", "#Step-1:-go", "gone.py"]
    text = "# The search\n# Step 1: go\n" + " ".join(
        f"[a]({to})" for to in ["#The-search", *broken]
    )
    (tmp_path / "page.md").write_text(text)
    assert broken_links(tmp_path / "page.md") == broken


def test_the_tables_of_the_index_name_every_notebook_and_page():
    index, *others = PAGES
    named = {
        link.partition("#")[0] for table in rendered(index).select("table") for link in links(table)
    }
    assert set(others) - {Path(index.parent, link).resolve() for link in named} == set()
