"""A Sphinx extension that gives a page to each source file or folder that the book links to."""

import html
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

LEXERS = {".py": "python", ".toml": "toml", ".yml": "yaml", ".cff": "yaml"}  # others are downloads

_linked: set[Path] = set()


def link_to_pages(app: Sphinx, doctree: nodes.document) -> None:
    """Point links to source files and folders at their pages, and leave broken links broken."""
    for link in [
        *doctree.findall(addnodes.download_reference),
        *doctree.findall(addnodes.pending_xref),
    ]:
        if link.get("reftype") != "myst" or link.get("refdomain") == "doc":
            continue
        name, path = map(Path, app.env.relfn2path(link["reftarget"], app.env.docname))
        if _has_page(path):
            _linked.add(name)
            address = app.builder.get_relative_uri(app.env.docname, _page(name))
            text = link.children[0].children
            link.replace_self(nodes.reference("", "", *text, refuri=address, internal=True))


def write_pages(app: Sphinx) -> Iterator[tuple[str, dict[str, Any], str]]:
    waiting = sorted(_linked)
    for name in waiting:  # grows by the files of each folder
        path = app.srcdir / name
        if path.is_dir():
            files = [name / file.name for file in sorted(path.iterdir()) if file.suffix in LEXERS]
            waiting += [file for file in files if file not in waiting]
            item = '<li><a href="{0}/{1}.html"><code>{1}</code></a></li>'
            body = f"<ul>{''.join(item.format(name.name, file.name) for file in files)}</ul>"
        else:
            highlighter = app.builder.highlighter  # type: ignore[attr-defined]
            body = highlighter.highlight_block(path.read_text("utf-8"), LEXERS[path.suffix])
        title = html.escape(name.as_posix())
        yield _page(name), {"title": title, "body": f"<h1>{title}</h1>{body}"}, "page.html"


def _has_page(path: Path) -> bool:
    return path.is_dir() or (path.is_file() and path.suffix in LEXERS)


def _page(name: Path) -> str:
    return f"source/{name.as_posix()}"


def setup(app: Sphinx) -> None:
    app.connect("doctree-read", link_to_pages, priority=400)  # before downloads are collected
    app.connect("html-collect-pages", write_pages)
