import numpy as np
import pandas as pd
import pytest
from scipy import stats

from hubknn.study.comparison import compare, holm, mean_ranks, per_set, rivals_ahead, summary


def results(measure="accuracy", **methods):
    return pd.DataFrame(
        {"dataset": f"set {i}", "method": method, measure: value}
        for method, values in methods.items()
        for i, value in enumerate(values)
    )


def test_summary_weighs_data_sets_equally_whatever_their_folds():
    table = results(b=[1.0, 0.4], a=[0.5, 0.5])
    table = pd.concat([table, results(b=[0.6])])
    assert summary(table, ["accuracy"]).accuracy.to_dict() == {"b": 0.6, "a": 0.5}


def test_a_method_that_misses_a_data_set_is_refused():
    with pytest.raises(ValueError, match="every data set"):
        per_set(results(a=[0.5, 0.5], b=[0.9]))


def test_ranks_share_ties_and_follow_the_direction_of_the_measure():
    values = {"a": [0.1 + 0.2, 0.9], "b": [0.3, 0.5], "c": [0.1, 0.1]}
    assert mean_ranks(results(**values)).tolist() == [1.25, 1.75, 3]
    assert mean_ranks(results("kept", **values), "kept").tolist() == [2.75, 2.25, 1]


@pytest.mark.parametrize("seed", range(6))
def test_test_and_interval_agree_with_scipy_despite_ties_and_zeros(seed):
    gains = np.random.default_rng(seed).integers(-2, 5, size=8) / 16
    row = compare(results(hubknn=0.5 + gains, other=[0.5] * 8)).loc["other"]
    assert row.p_holm == pytest.approx(stats.wilcoxon(gains).pvalue)
    assert (row.low, row.high) == pytest.approx(stats.ttest_1samp(gains, 0).confidence_interval())
    assert (row.wins, row.ties, row.losses) == (sum(gains > 0), sum(gains == 0), sum(gains < 0))


def test_equal_differences_tie_whatever_their_rounding():
    ours, gains = np.arange(140, 147), np.array([1, -1, 1, 1, -1, 2, 2])
    table = results(hubknn=ours / 150, other=(ours - gains) / 150)
    assert compare(table).p_holm.item() == pytest.approx(stats.wilcoxon(gains).pvalue)


def test_holm_steps_down_and_stays_monotone():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm(np.array([0.6, 0.9])).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("measure", "verdicts"),
    [("accuracy", ["better", "worse", "undecided"]), ("fitness", ["worse", "better", "undecided"])],
)
def test_verdicts_go_both_ways(measure, verdicts):
    ours = np.linspace(0.4, 0.6, 8)
    table = results(measure, hubknn=ours, lower=ours / 2, higher=ours * 1.5, same=ours)
    assert compare(table, measure).verdict.tolist() == verdicts


def test_correction_spans_all_levels_of_a_sweep():
    one = results(hubknn=np.linspace(0.6, 0.9, 6), other=[0.5] * 6)
    assert compare(one).verdict.tolist() == ["better"]
    both = compare(pd.concat([one.assign(noise=0.0), one.assign(noise=0.1)]), by="noise")
    assert both.p_holm.to_dict() == {(0.0, "other"): 1 / 16, (0.1, "other"): 1 / 16}
    assert set(both.verdict) == {"undecided"}


def test_groups_of_different_data_sets_get_the_intervals_that_they_get_alone():
    few = results(hubknn=[0.6, 0.7, 0.9], other=[0.5] * 3).assign(suite="few")
    more = results(hubknn=np.linspace(0.4, 0.9, 9), other=[0.5] * 9).assign(suite="more")
    both = compare(pd.concat([few, more]), by="suite").drop(columns="p_holm")
    pd.testing.assert_frame_equal(both.loc["few"], compare(few).drop(columns="p_holm"))


def test_comparison_needs_two_methods():
    with pytest.raises(ValueError, match="another method"):
        compare(results(hubknn=[0.5, 0.6]))


def test_losses_are_listed_with_the_rivals_that_are_also_smaller():
    table = results(hubknn=[0.9, 0.7, 0.5], big=[0.9, 0.8, 0.8], small=[0.1, 0.6, 0.6])
    table["kept"] = table.method.map({"hubknn": 0.1, "big": 1.0, "small": 0.05})
    assert rivals_ahead(table).to_records().tolist() == [
        ("set 2", "big", 0.3, 1.0, 0.1, "small"),
        ("set 1", "big", 0.1, 1.0, 0.1, "none"),
    ]
