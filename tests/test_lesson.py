"""What the notebooks build by hand agrees with the package, and their races are scored rightly."""

from itertools import pairwise

import nbformat
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

from hubknn import shipped
from hubknn.runner.catalogue import find_notebook
from hubknn.study import plain_search, race
from hubknn.study.plots import as_table, plot_selection
from tests.notebook_checks import frames


def run_until(notebook, last_cell_has, **parameters):
    """Run a notebook's code with other parameters, without the cells that save a figure."""
    names = {}
    for cell in nbformat.read(find_notebook(notebook), 4).cells:
        if cell.cell_type == "code":
            exec(cell.source.partition("\nfig, ")[0], names)
            names.update(parameters)
            if last_cell_has in cell.source:
                return names
    raise AssertionError(f"No cell has {last_cell_has!r}.")


def test_the_plain_search_takes_the_steps_of_the_one_built_by_hand():
    names = run_until("10", "survivors = [start]", n_steps=300)
    rng = np.random.default_rng(names["seed"])
    newcomers = rng.choice(names["n_rows"], 300)
    survivors = plain_search.evolve(names["fitness"], names["start"], newcomers, rng)
    np.testing.assert_array_equal(survivors, names["survivors"])
    assert names["curve"][-1] < names["curve"][0] / 1.5


@pytest.mark.parametrize(
    ("problem", "noise", "compression"),
    [("spirals", 0.05, 0.25), ("blobs", 0.3, 0.02), ("rings", 0, 1), ("moons", 0.2, 5)],
)
def test_the_fitness_by_hand_is_the_packages(problem, noise, compression):
    settings = {"problems": [problem], "noise": noise, "compression": compression}
    names = run_until("02", "by_hand =", n_generations=1, **settings)
    assert names["by_hand"] == pytest.approx(names["package"], abs=0.0005)


def test_the_animation_is_small_and_each_frame_changes_the_picture_of_the_rows():
    gif = shipped.FIGURES / "evolution.gif"
    assert gif.stat().st_size < 500_000
    pictures = frames(gif)
    assert len(pictures) >= 8
    rows = pictures[:, pictures.shape[1] // 10 :, : pictures.shape[2] // 2]
    assert min((np.abs(a - b).max(axis=2) > 20).mean() for a, b in pairwise(rows)) > 0.02


def test_a_search_that_ends_with_one_reference_can_be_drawn():
    rows = as_table(np.eye(2), [0, 1], references=[1])
    red, _, blue = plot_selection(Figure().subplots(), rows).images[0].get_array().T
    assert (red > blue).all()  # the second class's orange fills the picture


def test_a_heat_has_its_own_test_rows_and_the_right_distances():
    heats = list(race.heats(["wine"], repeats=2, max_rows=100))
    assert len({heat.X.tobytes() for heat in heats}) == 6
    X, X_test = heats[0].X, heats[0].X_test
    assert len(X) == 100
    np.testing.assert_allclose(race.distances_between(X, X_test), cdist(X, X_test))
    assert cdist(X, X_test).min() > 0


def test_guidance_seldom_proposes_a_wrong_label_and_power_zero_is_uniform():
    X, y = np.arange(60.0)[:, None], np.repeat([0, 1], 30)
    y[10] = 1
    assert race.hub_chances(X, y, 3, 1).argmin() == 10
    np.testing.assert_allclose(race.hub_chances(X, y, 0, 1), 1 / 60)


def test_the_speed_up_counts_steps_to_the_slower_searchs_last_fitness():
    fast, slow, stuck = [9, 7, 5, 3, 1], [9, 8, 7, 6, 5], [9] * 5
    ours, theirs = pd.DataFrame([fast, slow, stuck]), pd.DataFrame([slow, fast, stuck])
    assert race.speed_up(ours, theirs).tolist() == [2, 0.5, 1]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ([1, 1.1, 0.9], "raises it: +1.00 (95% interval: +0.75 to +1.25), up on 3 of 3"),
        ([-1, -1.1, -0.9], "lowers it: -1.00"),
        ([3, 0, -1], "makes no clear difference to it: +0.67"),
    ],
)
def test_the_words_follow_the_interval(changes, words):
    assert race.change_in_words(pd.Series(changes), "it").startswith(words)
