import re

import numpy as np
import pytest
from sklearn.datasets import load_wine

from hubknn.shipped import DATA
from hubknn.study.datasets import GENE_SUITE, MEDIUM_SUITE, SMALL_SUITE, load

SUITES = {"small": SMALL_SUITE, "medium": MEDIUM_SUITE, "genes": GENE_SUITE}
SUITE_OF = {name: suite for suite, names in SUITES.items() for name in names}


@pytest.mark.parametrize("name", SUITE_OF)
def test_set_is_complete_and_as_its_readme_describes(name):
    X, y = load(name)
    suite = SUITE_OF[name]
    row = f"| {name} | {suite} | {len(y):,} | {X.shape[1]:,} | {len(set(y))} |"
    assert row in (DATA / "README.md").read_text(encoding="utf-8")
    assert X.dtype == np.float64 and np.isfinite(X).all() and len(X) == len(y)
    assert (len(y) >= 2500) == (suite == "medium")


def test_every_shipped_set_is_in_a_suite():
    shipped = [path.name.removesuffix(".csv.gz") for path in DATA.glob("*.csv.gz")]
    assert sorted(shipped) == sorted(SUITE_OF)


def test_values_are_those_of_the_source():
    source = load_wine()
    X, y = load("wine")
    np.testing.assert_array_equal(X, source.data)
    np.testing.assert_array_equal(y, source.target_names[source.target])


@pytest.mark.parametrize("name", ["irs", "../data/iris", "selectors"])
def test_unknown_name_is_refused_with_the_choices(name):
    with pytest.raises(ValueError, match=f"{re.escape(name)}.*iris"):
        load(name)
