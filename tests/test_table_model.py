"""The saved model and `hubknn predict`."""

import codecs
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hubknn import HubKNNClassifier
from hubknn.runner.cli import main
from hubknn.tables import load_model
from hubknn.tables.analysis import Analysis
from hubknn.tables.errors import TableError
from hubknn.tables.model_file import to_json
from hubknn.tables.table import read_table
from hubknn.tables.writing import write_condensed

TABLES = Path(__file__).parent / "tables"
SAVED = TABLES / "model-format-1.json"
NEW = "sex,parch,pclass,age,sibsp\nfemale,0,2nd,20,0\nmale,1,3rd,,3\nmale,1,2nd,1.5,1\n"
ANSWERS = ["survived", "died", "survived"]


@pytest.fixture
def predict(tmp_path, monkeypatch, capsys):
    """Run the command on `content`, and return the labelled rows, or None, and what it printed."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(SAVED, "model.json")

    def run(content, *options, out="out.csv"):
        Path("new.csv").write_text(content, "utf-8")
        status = main(["predict", "model.json", "new.csv", "--out", out, *options])
        printed = "".join(capsys.readouterr())
        if status:
            return None, printed
        if out.endswith("xlsx"):
            return pd.read_excel(out), printed
        return pd.read_csv(out, sep=None, engine="python", encoding="utf-8-sig"), printed

    return run


def test_a_model_of_format_1_opens_whole_and_predicts_as_ever():
    model = load_model(SAVED)
    assert json.loads(to_json(model)) == json.loads(SAVED.read_bytes())
    passengers = pd.read_csv(TABLES / "titanic.csv.gz")
    answers = model.predict(passengers)
    assert (answers["prediction"] == passengers["survived"]).sum() == 1059
    # The first passenger is 9 years older than reference 560, and travels in another class.
    distance = np.sqrt((9 * 0.013544024174474988) ** 2 + 2)
    assert answers.iloc[0].tolist() == ["survived", "560", pytest.approx(distance)]


def test_the_command_repeats_the_notebook_exactly(predict, tmp_path):
    frame = pd.read_csv(TABLES / "crx.csv.gz")[::4]
    frame.loc[::28, ["A2", "A6"]] = np.nan
    frame.to_csv("my.csv", index=False, sep=";", decimal=",")
    table = read_table("my.csv", "approved")
    analysis = Analysis(table, HubKNNClassifier(scale=True, random_state=0), [3], folds=2)
    saved = analysis.model.saved_
    text, _, path = write_condensed(table, analysis.references, analysis.influence, tmp_path, saved)
    path.replace("model.json")
    rows, _ = predict(frame.iloc[:, ::-1].to_csv(index=False))
    expected = saved.predict(table.X)
    assert rows["prediction"].tolist() == list(table.classes[analysis.model.predict(table.X)])
    assert rows["distance"].tolist() == pytest.approx(expected["distance"].tolist(), abs=1e-15)
    pd.testing.assert_frame_equal(load_model("model.json").predict(table.X), expected)
    references, _ = predict(text.read_text())
    assert references["nearest_reference"].tolist() == references["source_row"].tolist()
    assert len(references) == len(saved.names)


@pytest.mark.parametrize(
    "content",
    [
        NEW,
        NEW.upper(),
        NEW.replace(",", ";").replace(".", ","),
        "Passengers\n\n" + NEW.replace(",,", ",NA,"),
        pd.DataFrame([line.split(",") for line in NEW.split()]).T.to_csv(index=False, header=False),
    ],
    ids=["clean", "capitals", "German", "title", "samples in columns"],
)
def test_columns_are_found_by_name_and_no_label_is_needed(predict, content):
    rows, printed = predict(content)
    assert rows["prediction"].tolist() == ANSWERS
    assert rows["nearest_reference"].tolist() == [560, 955, 549]
    assert "Gaps were filled in: 'age'" in printed
    assert "Accuracy" not in printed


def test_accuracy_is_printed_for_the_rows_with_a_label(predict):
    labels = ["Survived", "survived", "survived", ""]
    lines = (f"{line},{label}" for line, label in zip(NEW.split(), labels, strict=True))
    assert "Accuracy: 50.0% (1 of 2 rows)" in predict("\n".join(lines))[1]


def test_an_unseen_category_is_like_none_and_is_reported(predict):
    rows, printed = predict(NEW.replace("2nd", "Crew", 1), out="out.xlsx")
    assert rows.iloc[0, -3:].tolist() == ["survived", 560, 1]
    assert "New in 'pclass', so like no category: 'Crew'" in printed


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (NEW.replace("age", "years"), "lack columns that the model needs: 'age'."),
        ("a,b\n1,2\n", "needs: 'age', 'sibsp', 'parch', 'pclass', 'sex'."),
        (NEW.replace("1.5", "baby"), "Row 4 of column 'age' holds 'baby'"),
        (NEW.replace("1.5", "18 months").replace("20", "240 months"), "is in 'months'"),
        (NEW.replace("1.5", '"1,500"'), "set --decimal"),
        (NEW + "male,1,2nd\n", "only 3 of 5 cells"),
        ("age,sibsp,parch,pclass,sex,note\n1,9,0,0,1st,male,\n", "one cell more"),
        (NEW.split()[0], "No rows follow"),
        ("", "lack columns"),
    ],
)
def test_bad_rows_get_a_sentence_and_no_file(predict, content, message):
    rows, printed = predict(content)
    assert rows is None and not Path("out.csv").exists()
    assert message in printed


@pytest.mark.parametrize("out", ["new.csv", "./new.csv", "model.json"])
def test_no_input_is_written_over(predict, out):
    assert "its own input" in predict(NEW, out=out)[1]
    assert Path("new.csv").read_text() == NEW
    assert Path("model.json").read_bytes() == SAVED.read_bytes()


def test_output_keeps_the_mark_and_the_users_columns_and_runs_nothing(predict):
    Path("model.json").write_text(SAVED.read_text().replace('"died"', '"=1+1"'))
    content = "\ufeff" + NEW.replace("\n", ",007\n").replace("007", "distance", 1)
    predict(content)
    assert Path("out.csv").read_bytes().startswith(codecs.BOM_UTF8)
    header, _, row, _ = Path("out.csv").read_text("utf-8").split()
    assert header.endswith(",distance,prediction,nearest_reference,distance_new")
    assert row == "male,1,3rd,,3,007,'=1+1,955,0.0"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 2, "columns": 0', "format 2.*upgrade hubknn"),
        ('"format": 1,', "", "lacks 'format'"),
        ('"n_neighbors": 1', '"n_neighbors": 5', "n_neighbors must"),
        ('"n_neighbors": 1', '"n_neighbors": true', "not a valid int"),
        ("euclidean", "precomputed", "metric"),
        ('"fill": 28.0', '"fill": NaN', "not a valid float"),
        ('"fill": 28.0', '"fill": 1' + "0" * 400, "too large"),
        ('"category"', '"os.system"', "kind of column"),
        ('"sibsp"', '"age"', "different names"),
        ("[25.0, ", "[", "a value per column"),
        ("[25.0, ", '["25", ', "not a valid float"),
        ('"died"', '"\\ud800"', "surrogate"),
        ("{", "[" * 100_000, "not a hubknn model"),
        ("{", "\x80\x04pickle", "not a hubknn model"),
    ],
    ids=lambda text: text[:20],
)
def test_a_damaged_or_newer_model_is_refused(tmp_path, old, new, message):
    (tmp_path / "m.json").write_text(SAVED.read_text().replace(old, new, 1), "utf-8")
    with pytest.raises(TableError, match=message):
        load_model(tmp_path / "m.json")


def test_the_command_loads_no_notebook_and_no_plots(tmp_path):
    (tmp_path / "new.csv").write_text(NEW)
    script = (
        "import sys; from hubknn.runner.cli import main;"
        f"assert not main(['predict', {str(SAVED)!r}, 'new.csv', '--out', 'out.csv']);"
        "assert not {'matplotlib', 'IPython', 'nbformat', 'papermill'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
