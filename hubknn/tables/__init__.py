"""From a reader's own table to a model that labels new rows, for the notebook `08_your_data`."""

from hubknn.tables.model_file import load_model

__all__ = ["load_model"]
