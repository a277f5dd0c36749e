import pytest

from benchmarks import measure, quality
from benchmarks.measure import Target
from hubknn.study.comparison import per_set
from hubknn.study.experiments import make_methods, run


@pytest.mark.parametrize(
    ("target", "verdict"),
    [
        (Target("a", 0.853, at_least=0.853), "met"),
        (Target("a", 0.85296, at_least=0.853), "MISSED"),
        (Target("a", -0.001, at_least=0), "MISSED"),
        (Target("a", 0.1 + 0.2, at_most=0.3), "met"),
        (Target("a", 0.141, at_most=0.14), "MISSED"),
        (Target("a", float("nan"), at_least=0), "MISSED"),
    ],
)
def test_a_target_is_judged_on_the_unrounded_result(target, verdict):
    assert str(target).split()[-1] == verdict


def test_a_group_prints_its_mean_over_seeds_its_worst_set_and_its_targets(monkeypatch, capsys):
    names = ["iris", "glass"]
    monkeypatch.setattr(quality.suites, "fifty", lambda: names)
    monkeypatch.setattr(measure, "run", lambda *what, seed, n_jobs: run(*what, seed=seed))
    quality.main(["fifty"])
    printed = capsys.readouterr().out

    methods = make_methods(["hubknn", "full"])
    means = sum(per_set(run(methods, names, seed=seed)) for seed in (0, 1, 2)) / 3
    assert f"worst against full 1-NN: {(means.hubknn - means.full).idxmin()}," in printed
    (line,) = (line for line in printed.splitlines() if line.startswith("Fifty rows: accuracy"))
    assert f"{means.hubknn.mean():.4f}  >= 0.7630" in line and line.endswith("aim: 0.775")


def test_an_unknown_group_is_refused_before_any_runs(capsys):
    with pytest.raises(SystemExit):
        quality.main(["small", "fiffty"])
    printed = capsys.readouterr()
    assert "fiffty" in printed.err and not printed.out
