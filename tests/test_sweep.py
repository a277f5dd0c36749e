from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from hubknn import compression_bound
from hubknn.runner import cli
from hubknn.runner.sweep import side_by_side, stack_tables
from tests.tiny_notebooks import write_notebook


def test_a_sweep_of_fig_3_gives_one_table_one_picture_and_each_run_for_slides(tmp_path):
    command = "run 03 -p error_rates 0.05 --sweep delta 0.1 1e-4 --slides --out"
    assert cli.main([*command.split(), str(tmp_path)]) == 0
    curves = pd.read_csv(tmp_path / "fig3_compression_bound.csv")
    assert list(curves) == ["delta", "error_rate", "n_reference", "bound"]
    assert list(curves["delta"]) == [0.1] * 99 + [1e-4] * 99
    expected = [
        compression_bound(100, size, 0.05 * (100 - size), delta)
        for delta, size in zip(curves["delta"], curves["n_reference"], strict=True)
    ]
    np.testing.assert_allclose(curves["bound"], expected, rtol=1e-8)
    single = tmp_path / "2_delta_1e-4/fig3_compression_bound.png"
    assert Image.open(tmp_path / single.name).width > 2 * Image.open(single).width
    assert "<svg" in single.with_suffix(".svg").read_text("utf-8")


def test_the_notebook_checks_every_value_before_the_first_run(checkout, capsys):
    checks = "from hubknn.study.output import require\nrequire(k < limit, 'k is too large.')"
    write_notebook(checkout, checks, "open('ran', 'w')")
    assert cli.main(["run", "tiny", "-p", "limit", "5", "--sweep", "k", "1", "2", "7"]) == 1
    assert capsys.readouterr().err == "hubknn: With k = 7, 01_tiny: k is too large.\n"
    assert not Path("ran").exists()


def test_stacked_tables_keep_every_cell_and_a_column_of_the_same_name(tmp_path):
    texts = {"1": "k,label\n5,007\n6,NA\n", "3": "k,label,extra\n7,,0.10\n"}
    for label, text in texts.items():
        (tmp_path / label).write_text(text)
    stacked = stack_tables("k", {label: tmp_path / label for label in texts})
    assert stacked == b"k,k_in_figure,label,extra\n1,5,007,\n1,6,NA,\n3,7,,0.10\n"


def test_pictures_stand_whole_in_order_under_titles_that_stay_text(tmp_path):
    colours = {"$a_{$": (255, 0, 0), "b": (0, 0, 255)}
    for title, colour in colours.items():
        Image.new("RGB", (200, 100), colour).save(tmp_path / f"{title}.png")
    pictures = {title: tmp_path / f"{title}.png" for title in (*colours, "missing")}
    sheet = np.asarray(Image.open(BytesIO(side_by_side(pictures, ""))).convert("RGB"))
    red, blue = (np.argwhere((sheet == colour).all(axis=2)) for colour in colours.values())
    assert len(red) == len(blue) == 200 * 100
    assert red[:, 1].max() < blue[:, 1].min()
    for top, left in (red[0], blue[0]):
        assert sheet[:top, left : left + 200].min() == 0  # the ink of a title
