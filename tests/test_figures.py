import ipywidgets
import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

from hubknn.study.figures import Figures, series_style
from hubknn.study.output import FOLDER_VARIABLE, as_list
from hubknn.study.sliders import Explorer, slider
from tests.notebook_checks import figure_difference, frames


def test_a_figure_has_the_same_bytes_on_any_day_and_under_any_user_style(tmp_path, monkeypatch):
    saved = []
    for day, colour in enumerate(["white", "pink"]):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(day * 86400))
        monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / colour))
        with matplotlib.rc_context({"axes.facecolor": colour}):
            figures = Figures("01_tiny", slides=True)
            figure, data = Figure(), pd.DataFrame({"x": [0.1 + 0.2, 1]})
            figure.subplots().plot(data["x"])
            figures.save(figure, "line", data)
        saved.append({path.name: path.read_bytes() for path in (tmp_path / colour).iterdir()})
    assert saved[0] == saved[1]
    assert saved[0]["line.csv"] == b"x\n0.3\n1\n"
    for kind in ("png", "pdf", "svg"):
        assert b"notebooks/01_tiny.ipynb" in saved[0][f"line.{kind}"]


@pytest.mark.parametrize("slides", [False, True])
def test_slides_have_larger_type_that_still_fits(tmp_path, monkeypatch, slides):
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    with matplotlib.rc_context():
        figures, figure = Figures("01_tiny", slides=slides), Figure(figsize=(4, 3))
        label = figure.subplots().set_ylabel("rows stored, and $a + b$ distances a query")
        figures.save(figure, "line", pd.DataFrame())
    assert (label.get_fontsize() > 12) == (tmp_path / "line.svg").exists() == slides
    assert label.get_window_extent().height < figure.bbox.height
    assert "$a + b$" in label.get_text()


def test_an_animation_has_every_frame_and_a_changed_early_frame_is_noticed(tmp_path, monkeypatch):
    def frame(word):
        figure = Figure(figsize=(1, 1))
        figure.text(0.5, 0.5, word)
        return figure

    for words in ("abc", "xbc"):
        monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / words))
        with matplotlib.rc_context():
            Figures("01_tiny").save_animation(map(frame, words), "film", pd.DataFrame({"x": [1]}))
    old, new = tmp_path / "abc", tmp_path / "xbc"
    assert len(frames(old / "film.gif")) == 3
    assert figure_difference("film", old, old, pixels=True) is None
    assert figure_difference("film", new, old, pixels=True) == "film has other pixels"
    (new / "film.gif").unlink()
    assert figure_difference("film", new, old, pixels=False) == "film was not made"


@pytest.mark.parametrize(
    ("value", "expected"),
    [(0.2, [0.2]), ("iris", ["iris"]), ((1, 3), [1, 3]), (np.arange(2), [0, 1]), ([], [])],
)
def test_a_list_parameter_takes_one_value_or_any_collection(value, expected):
    assert as_list(value) == expected


@pytest.mark.parametrize(
    ("value", "label"), [(0.005, "0.005"), (0.3, "0.3"), (100_000, "100,000"), (1e-12, "1e-12")]
)
def test_a_slider_starts_at_the_exact_value_wherever_that_lies(value, label):
    control = slider(value, [0.01, 0.1 + 0.2, 2000])
    assert control.options[control.index] == (label, value)
    assert [label for label, _ in control.options].count("0.3") == 1
    assert [stop for _, stop in control.options] == sorted(stop for _, stop in control.options)


def test_a_play_button_and_its_slider_move_together():
    drawn = []
    explorer = Explorer(lambda _, step: drawn.append(step), step=ipywidgets.Play(max=5))
    play, linked = explorer.children[0].children
    play.value = 1
    assert linked.value == 1
    linked.value = 4
    assert drawn == [0, 1, 4]


def test_a_hundred_classes_all_look_different():
    assert len({tuple(series_style(index).values()) for index in range(100)}) == 100


def test_a_slider_redraws_the_picture_and_a_broken_drawing_is_an_error():
    def draw(figure, size):
        figure.text(0.5, 0.5, 1 / size)

    size = slider(1, [2])
    explorer = Explorer(draw, size=size)
    first = bytes(explorer.picture.value)
    size.value = 2
    assert bytes(explorer.picture.value) != first
    with pytest.raises(ZeroDivisionError):
        Explorer(draw, size=slider(0, [1]))
