import numpy as np
import pandas as pd
import pytest

from hubknn.study.datasets import load
from hubknn.study.experiments import make_methods, run
from hubknn.study.own_table import own_table


@pytest.fixture
def wine(tmp_path):
    X, y = load("wine")
    table = pd.DataFrame(X).add_prefix("measure ").assign(leak=X[:, 0] ** 2, grape=y)
    with pd.ExcelWriter(tmp_path / "wine.xlsx") as book:
        table[:100].to_excel(book, sheet_name="Draft", index=False)
        table.to_excel(book, sheet_name="Data", index=False)
    return str(tmp_path / "wine.xlsx")


def test_a_file_gives_the_results_of_the_shipped_set_that_it_holds(wine, capsys):
    table = own_table(wine, "grape", ["leak"], "sheet: Data")
    mine, shipped = (run(make_methods(["full", "centroid"]), [each]) for each in (table, "wine"))
    assert mine.accuracy.tolist() == shipped.accuracy.tolist()
    assert "leak" in capsys.readouterr().out


@pytest.mark.parametrize("options", ["shet: Data", "sheet=Data", "sheet: [", "label_column: x"])
def test_options_that_cannot_be_read_are_refused_with_the_choices(wine, options):
    with pytest.raises(ValueError, match="table_options takes .*sheet"):
        own_table(wine, "grape", options=options)


def test_categories_and_gaps_are_used_and_no_patient_is_on_both_sides(tmp_path):
    patient = np.arange(90) // 3
    colour = np.array(["red", "blue", "green"])[patient % 3]
    dose = np.where(patient % 7, np.linspace(0.5, 1.5, 90), np.nan)
    columns = {"who": patient, "colour": colour, "dose": dose, "ill": colour == "red"}
    pd.DataFrame(columns).to_csv(path := tmp_path / "visits.csv", index=False)
    table = own_table(path, "ill", options="group_column: who", folds=3, repeats=2)
    assert not any(set(patient[train]) & set(patient[test]) for train, test in table.splits)
    assert run(make_methods(["full"]), [table], folds=3, repeats=2).accuracy.tolist() == [1] * 6
