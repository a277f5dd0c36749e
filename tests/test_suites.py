import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

from hubknn.study import suites
from hubknn.study.comparison import summary
from hubknn.study.experiments import make_methods, run


@pytest.mark.parametrize(
    ("suite", "fits", "accuracy"),
    [(suites.fifty, 13 * 20, 0.760), (suites.many, 33, 0.818), (suites.genes, 15 * 25, 0.809)],
)
def test_full_1nn_scores_what_an_independent_run_of_the_protocol_did(suite, fits, accuracy):
    results = run(make_methods(["full"]), suite())
    assert len(results) == fits
    assert summary(results).accuracy["full"] == pytest.approx(accuracy, abs=5e-4)


def test_fewer_draws_are_the_first_ones_of_the_protocol():
    spambase = next(each for each in suites.fifty(max_draws=2) if each.name == "spambase")
    expected = StratifiedShuffleSplit(20, train_size=50, random_state=0).split(*spambase[1:3])
    assert len(spambase.splits) == 2
    for (train, test), (rows, others) in zip(spambase.splits, expected, strict=False):
        assert train.tolist() == rows.tolist() and test.tolist() == others[:2000].tolist()
    assert [len(each.splits) for each in suites.many(max_draws=4)] == [4, 3, 4, 4, 4]


def test_genes_are_cross_validated_unscaled():
    alon = suites.genes(repeats=2)[0]
    train, test = list(StratifiedKFold(5, shuffle=True, random_state=1).split(alon.X, alon.y))[2]
    assert len(alon.splits) == 10 and alon.splits[7][1].tolist() == test.tolist()
    np.testing.assert_array_equal(alon.prepare(train, test)[0], alon.X[train])


def test_text_is_tf_idf_of_own_and_common_words_and_easy_for_full_1nn():
    (text,) = suites.text(max_draws=1)
    own = text.X[:, :500].reshape(-1, 5, 100).sum(axis=2)
    np.testing.assert_array_equal(own, 10 * np.eye(5)[text.y])
    assert set(text.X[:, 500:].sum(axis=1)) == {50}
    train, _ = text.prepare(*text.splits[0])
    assert train.shape == (1000, 3000)
    np.testing.assert_allclose(np.linalg.norm(train, axis=1), 1)
    assert run(make_methods(["full"]), [text]).accuracy.item() == pytest.approx(0.98, abs=0.01)


@pytest.mark.parametrize("suite", [suites.fifty, suites.many, suites.genes, suites.text])
def test_a_suite_without_splits_is_refused(suite):
    with pytest.raises(ValueError, match="at least 1, got 0"):
        suite(0)
