"""What each of the method's ideas contributes. `benchmarks.quality` runs these as groups."""

from typing import Any

import pandas as pd

from benchmarks.clock import seconds
from benchmarks.inputs import fashion, folds, overlapping
from benchmarks.measure import SEEDS, held_out, over_seeds, show
from hubknn import HubKNNClassifier
from hubknn.study.comparison import compare
from hubknn.study.datasets import SMALL_SUITE

WITHOUT: dict[str, dict[str, Any]] = {
    "hubknn": {},
    "uncertainty weights": {"uncertainty_weight": 0},
    "hub guidance": {"hub_guidance": False},
    "crossover": {"crossover": False},
}


def each_part() -> None:
    """Switch off one part at a time, on the small suite, spambase and satimage."""
    names = [*SMALL_SUITE, "spambase", "satimage"]
    models = {part: HubKNNClassifier(**settings) for part, settings in WITHOUT.items()}
    results = over_seeds(models, names)
    show("Accuracy with each part, minus without", compare(results))
    show("Fitness, likewise", compare(results[results.method != "uncertainty weights"], "fitness"))
    parts = [folds(name)[0][0] for name in names]

    def fit_all(model: HubKNNClassifier) -> float:
        model.set_params(random_state=0).fit(*parts[0])
        return seconds(lambda: [model.fit(*part) for part in parts])

    times = pd.Series({part: fit_all(model) for part, model in models.items()})
    show("Time without each part, over time with", (times / times["hubknn"]).to_frame("ratio"))


def guidance_in_tiles() -> None:
    """A large search cannot try every row as often, so the order of the candidates matters."""
    sets = [
        held_out("letter", *folds("letter")[0]),
        held_out("overlapping", *overlapping(100_000)),
        held_out("Fashion-MNIST", *fashion()),
    ]
    models = {
        "guided": HubKNNClassifier(n_jobs=-1),
        "unguided": HubKNNClassifier(hub_guidance=False, n_jobs=-1),
    }
    results = over_seeds(models, sets).groupby(["dataset", "method"])[["accuracy", "kept"]]
    show(f"Large sets, over {len(SEEDS)} seeds", results.agg(["mean", "std"]))
