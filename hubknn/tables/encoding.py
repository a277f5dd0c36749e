"""Turning a table's columns into points, with all that is learnt taken from training rows."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

from hubknn.tables.model import Category, Column, Number


def encoder(X: pd.DataFrame, scale: bool = True) -> ColumnTransformer:
    """Return an unfitted transformer that fills and scales numbers, and one-hot codes the rest."""
    is_number = (X.dtypes == np.float64).to_numpy()
    fill = SimpleImputer(strategy="median", keep_empty_features=True)
    numbers = make_pipeline(fill, MinMaxScaler() if scale else "passthrough")
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer(
        [("numbers", numbers, is_number), ("categories", categories, ~is_number)]
    )


def behind_encoder(
    classifier: BaseEstimator, X: pd.DataFrame, scale: bool, n_features: int
) -> Pipeline:
    """Return `classifier` after the encoding and, unless 0, a choice of so many features."""
    select = SelectKBest(k=n_features) if n_features else "passthrough"
    return Pipeline([("encode", encoder(X, scale)), ("select", select), ("classify", classifier)])


def is_scaled(pipeline: Pipeline) -> bool:
    """Tell whether a pipeline from `behind_encoder` scales its numbers."""
    return pipeline["encode"].transformers[0][1][-1] != "passthrough"


def learnt_columns(pipeline: Pipeline, X: pd.DataFrame, units: dict[str, str]) -> list[Column]:
    """Return as plain data what a fitted pipeline does to the columns that it uses."""
    (_, numbers, is_number), (_, categories, _) = pipeline["encode"].transformers_[:2]
    width = pipeline["encode"].output_indices_["categories"].stop or is_number.sum()
    everything = pipeline["select"] == "passthrough"
    selected = iter([True] * width if everything else pipeline["select"].get_support())
    columns: list[Column] = []
    for i, name in enumerate(X.columns[is_number]):
        fill, scaler = numbers[0].statistics_[i], numbers[-1]
        factor, offset = (scaler.scale_[i], scaler.min_[i]) if is_scaled(pipeline) else (1, 0)
        if next(selected):
            columns.append(Number(name, units[name], float(fill), float(factor), float(offset)))
    for i, name in enumerate(X.columns[~is_number]):
        known = categories.categories_[i].tolist()
        if used := [category for category in known if next(selected)]:
            columns.append(Category(name, used, [c for c in known if c not in used]))
    return columns
