"""Print each target for accuracy and size beside its result, as a mean over three seeds."""

import argparse
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs

from benchmarks import ablation
from benchmarks.inputs import FASHION, fashion, overlapping
from benchmarks.measure import Target, held_out, over_seeds, show
from hubknn.study import suites
from hubknn.study.comparison import differences, per_set, summary
from hubknn.study.datasets import MEDIUM_SUITE, SMALL_SUITE, Dataset
from hubknn.study.experiments import make_methods, recorded, run

MEASURES = ["accuracy", "balanced_accuracy", "kept", "bound_score"]
Targets = Iterator[Target]


def measure(
    title: str,
    datasets: Sequence[str | Dataset],
    rivals: Sequence[str] = ("full", "tuned"),
    k: int = 1,
    parameters: dict[str, Any] | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Print and return the means of hubknn and of its rivals, and name the worst data set."""
    ours = make_methods(["hubknn"], k, **(parameters or {}))
    # The rivals have no seed, so only noise can make their results differ between seeds.
    repeat = over_seeds if "noise" in settings else run
    theirs = repeat(make_methods(rivals, k), datasets, **settings)
    results = pd.concat([over_seeds(ours, datasets, **settings), theirs])
    means, gains = summary(results, MEASURES), differences(results)["full"]
    if len(gains) > 1:
        worst = per_set(results).loc[gains.idxmin()]
        title += (
            f"; worst against full {k}-NN: {worst.name}, "
            f"{worst['hubknn']:.4f} against {worst['full']:.4f} ({gains.min():+.4f})"
        )
    show(title, means)
    return means


def trade(name: str, means: pd.DataFrame, accuracy: float, kept: float, aim: str = "") -> Targets:
    """Set hubknn's accuracy and size against their limits."""
    yield Target(f"{name}: accuracy", means.accuracy["hubknn"], at_least=accuracy, aim=aim)
    yield Target(f"{name}: rows kept", means.kept["hubknn"], at_most=kept, digits=".2%")


@cache
def small_suite(k: int = 1, /, **parameters: Any) -> pd.DataFrame:
    """Measure the small suite once for each setting, however many targets ask for it."""
    words = "".join(f", {name}={value}" for name, value in parameters.items())
    return measure(f"Small, k = {k}{words}", SMALL_SUITE, k=k, parameters=parameters)


def small() -> Targets:
    yield from trade("Small", small_suite(1), 0.853, 0.14, "0.86 at 10%")


def fifty() -> Targets:
    yield from trade("Fifty rows", measure("Fifty rows", suites.fifty()), 0.763, 0.30, "0.775")


def many() -> Targets:
    yield from trade("Many classes", measure("Many classes", suites.many()), 0.798, 0.55, "0.81")


def genes() -> Targets:
    yield from trade("Genes", measure("Genes", suites.genes()), 0.821, 0.20, "0.835")


def text() -> Targets:
    ours, full = measure("Text", suites.text(), ["full"]).accuracy
    yield Target("Text: accuracy minus full 1-NN's", ours - full, at_least=-0.03, aim="-0.01")


def medium() -> Targets:
    means = {
        name: measure(f"{name}, fold 0", [name], ["full", "FCNN"], only_fold=0)
        for name in MEDIUM_SUITE
    }
    show("Medium, fold 0", pd.concat(means).groupby("method", sort=False).mean())
    yield from trade("letter, fold 0", means["letter"], 0.937, 0.22, "0.95")


def noise() -> Targets:
    name = "Small, 20% of labels flipped"
    yield from trade(name, measure(name, SMALL_SUITE, noise=0.2), 0.807, 0.08, "0.82")


def images() -> Targets:
    name = "Fashion-MNIST"
    means = measure(name, [held_out(name, *fashion())], ["full"], parameters={"n_jobs": -1})
    yield from trade(name, means, 0.848, 0.03)


def compression() -> Targets:
    keel = summary(recorded(SMALL_SUITE), ["accuracy", "kept", "bound_score"])
    show("Small, recorded with KEEL", keel)
    yield from trade(
        "Small, compression=0.33", small_suite(1, compression=0.33), 0.843, 0.05, "0.855"
    )
    name, means = "Small, compression=1", small_suite(1, compression=1)
    aim = f"half of SSMA's rows, {keel.kept['SSMA (recorded)'] / 2:.2%}"
    yield from trade(name, means, 0.836, 0.031, aim)
    yield Target(f"{name}: bound score", means.bound_score["hubknn"], at_most=0.342)


def rare() -> Targets:
    name, plain = "Small: balanced accuracy", small_suite(1).balanced_accuracy
    yield Target(f"{name} minus full 1-NN's", plain["hubknn"] - plain["full"], at_least=-0.01)
    weighted = small_suite(1, class_weight="balanced").balanced_accuracy["hubknn"]
    yield Target('The same with class_weight="balanced"', weighted - plain["full"], at_least=0)

    X, y = make_blobs(1995, centers=[[0, 0], [2, 0]], random_state=0)
    apart, labels = np.random.default_rng(0).normal(12, 0.3, size=(105, 2)), np.full(105, 2)
    train = np.vstack([X, apart[:5]]), np.append(y, labels[:5])
    data = [held_out("a class apart", train, (apart[5:], labels[5:]))]
    for k in (1, 3, 5):
        recall = over_seeds(make_methods(["hubknn"], k), data).accuracy.mean()
        yield Target(f"A separate class of 5 among 2,000, k = {k}: recall", recall, at_least=1)


def votes() -> Targets:
    for k in (3, 5):
        gain = small_suite(k).accuracy["hubknn"] - small_suite(1).accuracy["hubknn"]
        yield Target(f"Small, k = {k}: accuracy minus that at k = 1", gain, at_least=0)


def large_k() -> Targets:
    name = "20,000 rows, k = 51"
    ours, full = measure(name, [held_out(name, *overlapping(20_000))], ["full"], k=51).accuracy
    yield Target(f"{name}: accuracy minus full k-NN's", ours - full, at_least=-0.02)


def cap() -> Targets:
    name, parameters = "digits within 200 rows", {"tolerance": 0, "max_references": 200}
    means = measure(f"{name}, tolerance=0", ["digits"], ["full"], parameters=parameters)
    yield Target(f"{name}: accuracy", means.accuracy["hubknn"], at_least=0.983)


def ties() -> Targets:
    """Many equal rows with conflicting labels, as in survey answers."""
    rng, name = np.random.default_rng(2), "20,000 copies of 10 points"
    points, labels = rng.normal(size=(10, 8)), rng.integers(3, size=10)
    point = rng.integers(10, size=20_000)
    X, y = points[point], labels[point]
    redrawn = rng.random(len(y)) < 0.1
    y[redrawn] = rng.integers(3, size=redrawn.sum())
    majority = pd.crosstab(point, y).max(axis="columns").sum() / len(y)
    results = over_seeds(make_methods(["hubknn"]), [held_out(name, (X, y), (X, y))])
    yield Target(f"{name}: training accuracy", results.accuracy.mean(), at_least=majority)


GROUPS: dict[str, Callable[[], Iterable[Target] | None]] = {
    "small": small,
    "fifty": fifty,
    "many": many,
    "genes": genes,
    "text": text,
    "medium": medium,
    "noise": noise,
    "compression": compression,
    "rare": rare,
    "votes": votes,
    "large-k": large_k,
    "cap": cap,
    "ties": ties,
    "fashion-mnist": images,
    "ablation": ablation.each_part,
}
ON_REQUEST = {"large-ablation": ablation.guidance_in_tiles}


def main(argv: Sequence[str] | None = None) -> None:
    known = GROUPS | ON_REQUEST
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    choices = f"any of {', '.join(known)}; by default all but the last"
    parser.add_argument("groups", nargs="*", help=choices)
    chosen = parser.parse_args(argv).groups or list(GROUPS)
    if unknown := set(chosen) - set(known):
        parser.error(f"unknown group {min(unknown)}; choose {choices}")
    if {"fashion-mnist", "large-ablation"} & set(chosen) and not FASHION.is_dir():
        parser.error(f"{FASHION} is missing: install Debian's package dataset-fashion-mnist")
    if targets := [target for group in chosen for target in known[group]() or ()]:
        print(*targets, sep="\n")
        print(f"\nTargets met: {sum(target.met for target in targets)} of {len(targets)}")


if __name__ == "__main__":
    main()
