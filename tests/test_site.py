"""The book that `make site` built, read without the web at desktop and phone width."""

import shutil
import subprocess
import sys
from urllib.parse import urldefrag, urljoin

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_markdown_cell, new_notebook

from hubknn import shipped
from hubknn.runner.catalogue import all_notebooks
from tests.chromium import SCREENSHOTS, open_page
from tests.notebook_checks import stored_figures

pytestmark = pytest.mark.browser

SITE = shipped.ROOT / "site"
SOURCES = [*all_notebooks(), *shipped.ROOT.glob("*.md"), *shipped.ROOT.glob("d[oa]??/*.md")]
PAGES = [SITE / path.relative_to(shipped.ROOT).with_suffix(".html") for path in SOURCES]
PAGES.append(SITE / "docs/book/reference.html")

# Each finding is a short text. A number is broken if its characters lie on two lines.
FLAWS = r"""() => {
    const article = document.querySelector("article"), flaws = [];
    const all = selector => [...article.querySelectorAll(selector)];
    if (document.documentElement.scrollWidth > innerWidth) flaws.push("the page scrolls sideways");
    for (const code of all("pre"))
        if (code.scrollWidth > code.clientWidth + 1) flaws.push(`cut off: ${code.innerText}`);
    for (const image of all("img"))
        if (!image.naturalWidth) flaws.push(`no picture: ${image.src.slice(0, 200)}`);
    for (const formula of all(".math"))
        if (!formula.querySelector("svg") || formula.querySelector("[data-mjx-error]"))
            flaws.push(`not rendered: ${formula.innerText}`);
    const texts = document.createTreeWalker(article, NodeFilter.SHOW_TEXT), range = new Range();
    while (texts.nextNode())
        for (const number of texts.currentNode.data.matchAll(/(?<=^|\s)\d+[.,]\d+%?/g)) {
            range.setStart(texts.currentNode, number.index);
            range.setEnd(texts.currentNode, number.index + number[0].length);
            if (new Set([...range.getClientRects()].map(box => box.top)).size > 1)
                flaws.push(`broken: ${number[0]}`);
        }
    return flaws;
}"""


@pytest.fixture(scope="module", params=[1280, 390])
def page(request):
    with open_page(request.param, 900, offline=True) as page:
        yield page


def visit(page, path):
    """Open a page, and return what it asked the web for."""
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.evaluate("async () => { await window.MathJax?.startup?.promise }")
    return [url for url in requests if url.startswith("http")]


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.relative_to(SITE).as_posix())
def test_a_page_is_whole_and_legible_offline(page, path):
    assert visit(page, path) == []
    width = page.viewport_size["width"]
    page.screenshot(path=SCREENSHOTS / f"book-{width}-{path.parent.name}-{path.stem}.png")
    assert page.evaluate(FLAWS) == []


def test_the_sidebar_next_and_search_lead_to_the_bound(page):
    from playwright.sync_api import expect

    page.goto((SITE / "index.html").as_uri())
    page.wait_for_url("**/README.html")
    if page.viewport_size["width"] < 960:
        page.locator("button.primary-toggle:visible").click()
    page.get_by_role("link", name="03 · The compression bound").click()
    expect(page.locator("article .math svg").first).to_be_visible()
    page.locator("a.right-next").click()
    page.locator("a.left-prev").click()
    page.wait_for_url("**/03_compression_bound.html")
    page.locator("button.search-button__button:visible").first.click()
    page.locator("input[type=search]:visible").fill("binomial_tail_inverse")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="hubknn.binomial_tail_inverse").first.click()
    expect(page.locator("[id='hubknn.binomial_tail_inverse']")).to_be_in_viewport()


@pytest.mark.parametrize("notebook", all_notebooks(), ids=lambda path: path.stem)
def test_the_figures_keep_their_alt_text(notebook):
    html = BeautifulSoup((SITE / f"notebooks/{notebook.stem}.html").read_bytes(), "html.parser")
    stored = stored_figures(nbformat.read(notebook, 4)).values()
    assert [image["alt"] for image in html.select("article img")] == [f.alt for f in stored]


def test_every_link_of_the_built_book_has_its_file():
    links = {
        urldefrag(urljoin(path.as_uri(), link["href"])).url
        for path in (*PAGES, *SITE.glob("source/**/*.html"))
        for link in BeautifulSoup(path.read_bytes(), "html.parser").select("article a[href]")
    }
    files = {path.as_uri() for path in SITE.rglob("*")}
    assert (SITE / "source/hubknn/bound.py.html").as_uri() in links
    assert {link for link in links if link.startswith("file:")} - files == set()


def test_broken_links_and_a_page_that_the_index_omits_fail_the_build(tmp_path):
    shutil.copytree(shipped.ROOT / "docs/book", tmp_path / "docs/book")
    broken = ["gone.py", "gone.md", "gone.ipynb", "gone/", "docs/api.md#Gone"]
    (tmp_path / "README.md").write_text("# Front\n" + "".join(f"[a]({to})\n" for to in broken))
    (tmp_path / "docs/api.md").write_text("# API\n")
    (tmp_path / "docs/omitted.md").write_text("# Omitted\n")
    (tmp_path / "notebooks").mkdir()
    index = new_notebook(cells=[new_markdown_cell("# Index\n\n| [API](../docs/api.md) |")])
    nbformat.write(index, tmp_path / "notebooks" / all_notebooks()[0].name)
    shutil.copy(shipped.ROOT / "Makefile", tmp_path)
    command = ["make", "site", f"VENV={sys.prefix}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode != 0
    for word in ("gone.py", "gone.ipynb", "gone/", "'Gone'", "omitted.md"):
        assert word in result.stderr
    assert result.stderr.count("WARNING") == len(broken) + 1
