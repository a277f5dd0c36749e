"""An executed notebook as one web page, which loads nothing and runs no script."""

from typing import Any

import nbformat
from latex2mathml.converter import convert
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

_TEMPLATE = """
{%- extends "classic/base.html.j2" -%}
{% block header -%}
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ resources.metadata.name | escape }}</title>
<style>
body { font: 1rem/1.5 system-ui, sans-serif; max-width: 60rem; margin: auto; padding: 1rem }
img { max-width: 100%; height: auto }
pre { white-space: pre-wrap; overflow-wrap: anywhere }
details { color: #555; font-size: 0.85rem }
details pre { background: #f5f5f5; padding: 0.5rem }
.output_area, .text_cell, math[display=block] { overflow-x: auto }
table { border: 0; border-collapse: collapse; margin: 0.5rem 0 }
td, th { border: 0; border-bottom: 1px solid #ddd; padding: 0.2rem 0.6rem }
.dataframe td { text-align: right; white-space: nowrap }
</style>
{% endblock header %}
{% block input_group -%}
{% if "injected-parameters" in cell.metadata.get("tags", ()) -%}
<details open><summary>Changed for this run</summary>
{%- else -%}
<details><summary>Code</summary>
{%- endif %}<pre>{{ cell.source | escape }}</pre></details>
{% endblock input_group %}
"""


class _Renderer(IPythonRenderer):
    """Writes formulas as MathML, which browsers draw by themselves."""

    def inline_math(self, body: str) -> str:
        return convert(body)

    def block_math(self, body: str) -> str:
        return convert(body, display="block")

    def link(self, text: str, url: str, title: str | None = None) -> str:
        """Keep only links to the web: the other notebooks and the manual do not lie beside it."""
        return super().link(text, url, title) if "://" in url else text


def as_html(notebook: nbformat.NotebookNode, title: str) -> str:
    """Return the text and outputs of `notebook`, with its code folded away."""
    markdown = MarkdownWithMath(renderer=_Renderer(escape=False, exclude_anchor_links=True))
    options: dict[str, Any] = {"exclude_input_prompt": True, "exclude_output_prompt": True}
    exporter = HTMLExporter(template_name="classic", raw_template=_TEMPLATE, **options)
    exporter.register_filter("markdown2html", markdown.render)
    exporter.log.disabled = True  # it warns of each figure without alt text
    return exporter.from_notebook_node(notebook, {"metadata": {"name": title}})[0]
