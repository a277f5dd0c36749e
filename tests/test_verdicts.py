import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hubknn.study.comparison import compare
from hubknn.study.verdicts import gains_by_set, in_words, overall_gain

UP, FLAT, DOWN = [0.02, 0.03, 0.04], [0.05, -0.04, 0.02, 0.01], [-0.11, -0.1, -0.12]


def results(**gains):
    """The splits differ far more than the methods, so that only a paired test sees a gain."""
    return pd.DataFrame(
        {"dataset": name, "repeat": 0, "fold": fold, "method": method, "kept": kept}
        | {"accuracy": 0.2 + 0.2 * fold + shift}
        for name, values in gains.items()
        for fold, gain in enumerate(values)
        for method, shift, kept in (("hubknn", gain, 0.25), ("full", 0, 1))
    )


def words(**gains):
    table = results(**gains)
    return in_words("Suite", table, compare(table).loc["full"]).replace("\n", " ")


def test_each_set_gets_the_interval_of_a_paired_t_test():
    table = gains_by_set(results(up=UP, flat=FLAT, down=DOWN, same=[0, 0]), "full")
    assert table.outcome.tolist() == ["wins", "ties", "loses", "ties"]
    expected = stats.ttest_1samp(FLAT, 0).confidence_interval()
    assert tuple(table.loc["flat", ["low", "high"]]) == pytest.approx(expected)


def test_the_mean_of_two_sets_gets_half_of_welchs_interval():
    overall = overall_gain(results(flat=FLAT, down=DOWN), "full")
    welch = stats.ttest_ind(FLAT, np.negative(DOWN), equal_var=False).confidence_interval()
    assert (2 * overall.low, 2 * overall.high) == pytest.approx(welch)
    assert overall_gain(results(a=[0, 0], b=[0, 0]), "full").tolist() == [0, 0, 0, "ties"]


def test_a_clear_loss_on_too_few_sets_to_test_is_still_called_a_loss():
    said = words(up=UP, flat=FLAT, down=DOWN, also=np.add(DOWN, 0.02))
    assert said.startswith("Suite: selection loses. With 25% of the rows")
    assert "by -4.0 points" in said
    assert "wins on 1, ties on 1 and loses on 2" in said and "-11.0 points, on down" in said
    assert "with only 4 sets" in said


@pytest.mark.parametrize(
    ("signs", "outcome", "beyond"),
    [
        ([1] * 8, "wins", "be better"),
        ([-1] * 8, "loses", "be worse"),
        ([1, -1] * 4, "ties", "tell"),
    ],
)
def test_the_words_follow_the_results(signs, outcome, beyond):
    said = words(**{f"set {i}": np.multiply(UP, sign) for i, sign in enumerate(signs)})
    assert f"selection {outcome}." in said and beyond in said
