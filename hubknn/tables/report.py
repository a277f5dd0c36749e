"""The results of an analysis, in words."""

from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from hubknn.bound import format_bound, format_confidence
from hubknn.certificate import Certificate
from hubknn.study.output import as_typed
from hubknn.tables.encoding import is_scaled
from hubknn.tables.errors import TableError, paragraphs, quote, quote_some
from hubknn.tables.table import Table

if TYPE_CHECKING:
    from hubknn.tables.analysis import Analysis


class NotYet:
    """Stands in for the results of a cell until it succeeds, so that older ones cannot show."""

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise TableError("An earlier cell failed or has not run; mend it, and run all cells again.")


def verdict(bound: float, guess: float) -> str:
    """Compare a bound with the error of always guessing the largest class."""
    if bound >= guess:
        words = "too loose to mean anything: it is no better than"
    elif bound >= min(0.8 * guess, 0.5):
        words = "weak, though it is below"
    else:
        words = "informative: it is well below"
    return f"The bound is {words} the {guess:.1%} error of always guessing the largest class."


def certificate(table: Table, certified: Certificate) -> str:
    """State the bound, what it rests on, and whether it means anything."""
    name = quote(table.source.path.name)
    advice = "If every row is a case of its own, set group_column to 'none'."
    if not certified.n_trials:
        return paragraphs(f"No certificate for {name}: most rows could be copies. {advice}")
    grouped = certified.unit == "groups"
    new = f"rows of a new {quote(table.group_name)}" if grouped else "new rows"
    trials = "rows, one from each held-out group" if grouped else f"held-out {certified.unit}"
    return paragraphs(
        f"Certificate for {name}: with "
        f"{format_confidence(certified.delta)} confidence, the model's error on {new} from the "
        f"same source is at most {format_bound(certified.bound)}. It got {certified.n_errors:,} "
        f"wrong among {certified.n_trials:,} {trials}.",
        verdict(certified.bound, 1 - np.bincount(table.y).max() / len(table.y)),
        f"Equal rows were treated as copies. {advice}" * (certified.unit == "distinct rows"),
    )


def summary(analysis: "Analysis", model_path: Path) -> str:
    """Say in a few lines what was read, how good the model is, and how to use it."""
    table, model, criterion = analysis.table, analysis.model.saved_, analysis.criterion
    scores = analysis.scores.set_index("method")
    best = scores[criterion].idxmax()
    noise = np.hypot(*scores.loc[[best, "hubknn"], f"{criterion}_se"])
    behind = scores[criterion][best] - scores[criterion]["hubknn"] > noise
    kept, offered = (counts.sum() for counts in analysis.stability())
    used = [column.name for column in model.columns]
    unlearnt = sorted(set(table.classes) - set(model.labels))
    text = paragraphs(
        f"{quote(table.source.path.name)} has {len(table.y):,} rows in {len(table.classes):,} "
        "classes.",
        *table.describe(6),
        f"Selected: {quote_some(used, 6)}" * (len(used) < table.X.shape[1]),
        f"Cross-validated {criterion.replace('_', ' ')}: "
        + ", ".join(f"{method} {value:.1%}" for method, value in scores[criterion].items()),
        f"On this table, {best} does better than hubknn." * bool(behind),
        f"The model keeps {len(model.names):,} of {len(analysis.certified.train_indices):,} "
        f"training rows, with k = {model.n_neighbors} and "
        f"{'scaled' if is_scaled(analysis.model.pipeline_) else 'unscaled'} numbers.",
        f"Cross-validation chose the same rows {kept / max(offered, 1):.0%} of the time"
        + (", so other rows would serve as well." if kept < 0.8 * offered else "."),
        f"It never predicts {quote_some(unlearnt)}, as no such row was among the training rows."
        * bool(unlearnt),
    )
    command = f"hubknn predict {as_typed(model_path)} new.csv --out labelled.csv"
    return f"{text}\n{analysis.certificate()}\nTo label new rows:\n    {command}"
