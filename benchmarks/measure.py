"""Run experiments over seeds, and judge a result against its target."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.inputs import Part
from hubknn.study.datasets import Dataset
from hubknn.study.experiments import run

SEEDS = (0, 1, 2)


class Target(NamedTuple):
    """A result, with the limit that it must reach and what we aim for beyond it."""

    name: str
    result: float
    at_least: float | None = None
    at_most: float | None = None
    aim: str = ""
    digits: str = ".4f"

    @property
    def met(self) -> bool:
        """Whether the unrounded result is within its limit. A missing result never is."""
        low = -np.inf if self.at_least is None else self.at_least
        high = np.inf if self.at_most is None else self.at_most
        return round(low, 9) <= round(self.result, 9) <= round(high, 9)

    def __str__(self) -> str:
        sign, limit = (">=", self.at_least) if self.at_most is None else ("<=", self.at_most)
        figures = f"{self.result:>7{self.digits}}  {sign} {limit:<7{self.digits}}"
        aim = f"aim: {self.aim}" if self.aim else ""
        return f"{self.name:<54} {figures} {'met' if self.met else 'MISSED':<7} {aim}".rstrip()


def over_seeds(
    methods: dict[str, Any], datasets: Iterable[str | Dataset], **settings: Any
) -> pd.DataFrame:
    """Run an experiment with each seed, on all cores: side by side, unless the fits use them."""
    n_jobs = None if any(getattr(model, "n_jobs", None) for model in methods.values()) else -1
    return pd.concat(run(methods, datasets, seed=seed, n_jobs=n_jobs, **settings) for seed in SEEDS)


def held_out(name: str, train: Part, test: Part) -> Dataset:
    """Describe a set that comes with its own test rows, and is used as it is."""
    X, y = (np.concatenate(both) for both in zip(train, test, strict=True))
    rows, n = np.arange(len(y)), len(train[1])
    return Dataset(name, X, y, None, [(rows[:n], rows[n:])])


def show(title: str, table: pd.DataFrame) -> None:
    print(f"{title}\n{table.round(4).to_string(na_rep='')}\n", flush=True)
