"""The Python examples of the README and the manual run, and their results make sense."""

import ast
import re

import pandas as pd
import pytest
from sklearn.base import is_classifier

import hubknn
from hubknn.shipped import ROOT

PAGES = [ROOT / "README.md", ROOT / "data/README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    """Return a page's examples, except those for a cluster: test_dask.py has one of its own."""
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S)
    return [block for block in blocks if "distributed" not in block]


class WatchFits(ast.NodeTransformer):
    """Turn each `model.fit(...)` into `checked_fit(model, ...)`, even if no name keeps it."""

    def visit_Call(self, call):
        self.generic_visit(call)
        if isinstance(call.func, ast.Attribute) and call.func.attr == "fit":
            call.args.insert(0, call.func.value)
            call.func = ast.Name("checked_fit", ast.Load())
        return call


def checked_fit(model, X, y=None, **options):
    model.fit(X, y, **options)
    if is_classifier(model):
        assert model.score(X, y) > 0.8, f"{model} is inaccurate"
        assert getattr(model, "error_bound_", 0) < 0.5, f"{model} certifies nothing"
    return model


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Run examples one after the other, and check each fit, certificate and table of results."""
    certify = hubknn.certify

    def checked_certify(*arguments, **options):
        certificate = certify(*arguments, **options)
        assert certificate.n_errors < 0.2 * certificate.n_trials, "the model is inaccurate"
        assert certificate.bound < 0.5, "it certifies nothing"
        return certificate

    def run(blocks):
        names = {"checked_fit": checked_fit}
        for block in blocks:
            tree = ast.fix_missing_locations(WatchFits().visit(ast.parse(block)))
            exec(compile(tree, "<example>", "exec"), names)
            for table in names.values():
                if isinstance(table, pd.DataFrame) and "accuracy" in table:
                    assert table.accuracy.mean() > 0.65, "the experiment is inaccurate"

    monkeypatch.setitem(vars(hubknn), "certify", checked_certify)
    monkeypatch.chdir(tmp_path)
    return run


@pytest.mark.parametrize(
    "page", list(filter(examples, PAGES)), ids=lambda page: page.relative_to(ROOT).as_posix()
)
def test_the_examples_give_sensible_results(page, run):
    run(examples(page))


@pytest.mark.parametrize("use", ["SVC().fit(X, y)", "hubknn.certify(SVC(), X, y, random_state=1)"])
def test_an_example_that_forgets_to_scale_is_caught(use, run):
    imports = "import hubknn; from sklearn.datasets import load_wine; from sklearn.svm import SVC"
    with pytest.raises(AssertionError, match="inaccurate"):
        run([imports, "X, y = load_wine(return_X_y=True)", use])
