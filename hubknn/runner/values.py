"""Turn the texts of `-p` and `--sweep` into values of the types that the notebook expects."""

import re
from collections.abc import Container
from contextlib import suppress
from decimal import Decimal
from math import isfinite
from pathlib import Path
from types import NoneType
from typing import Any, get_args, get_origin

import yaml

from hubknn.runner import CommandError
from hubknn.runner.catalogue import read_parameters, suggest
from hubknn.study.output import shell_word

_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    NoneType: "None",
}


def parse_values(notebook: Path, pairs: list[list[str]]) -> dict[str, Any]:
    """Return the typed values, refusing an unknown or repeated name and a value of a wrong type."""
    values = {}
    for name, text in pairs:
        kind = _kind(notebook, name)
        if name in values:
            texts = [text for other, text in pairs if other == name]
            message = f"{name} is given twice. To run once for each value, {_write(name, texts)}"
            if get_origin(kind) is list:
                joined = shell_word(",".join(text.strip("[]") for text in texts))
                message += f"\nFor one run with all of them, write: -p {name} {joined}"
            raise CommandError(message)
        values[name] = _parse(name, text, kind)
    return values


def parse_sweep(
    notebook: Path, sweeps: list[list[str]], fixed: Container[str]
) -> tuple[str, dict[str, Any]]:
    """Return the name of the swept parameter, and its typed values by the text given for each."""
    (name, *texts), *others = sweeps
    if others:
        raise CommandError("Give --sweep once, with one parameter and all its values.")
    kind = _kind(notebook, name)
    if name in fixed:
        raise CommandError(f"{name} is given with both -p and --sweep; leave out the -p.")
    if not texts:
        raise CommandError(f"--sweep {name} needs the values to run with, separated by spaces.")
    values: dict[str, Any] = {}
    for text in texts:
        if (value := _parse(name, text, kind)) in values.values():
            raise CommandError(f"--sweep {name} has the value {text} twice.")
        values[text] = value
    return name, values


def sweep_advice(name: str, text: Any) -> str:
    """Return how to sweep `name`, if `text` looks like several values: not 1,000 or 0,05."""
    if not isinstance(text, str) or not re.search(r"^\s*\[|,(?!0\d)", text):
        return ""
    items = re.findall(r"""[^\s,'"[\]]+""", text)
    return f" To run once for each of several values, {_write(name, items)}" if items else ""


def _write(name: str, texts: list[str]) -> str:
    return f"write: --sweep {name} {' '.join(map(shell_word, texts))}"


def _kind(notebook: Path, name: str) -> Any:
    parameters = read_parameters(notebook)
    if name not in parameters:
        hint = suggest(name, parameters)
        raise CommandError(f"{notebook.stem} has no parameter {name!r}. {hint}")
    return parameters[name].kind


def _parse(name: str, text: str, kind: Any) -> Any:
    try:
        return _convert(text, kind)
    except (ValueError, KeyError, yaml.YAMLError):
        advice = "" if get_origin(kind) is list else sweep_advice(name, text)
        raise CommandError(f"{name} takes {_describe(kind)}, not {text!r}.{advice}") from None


def _convert(text: str, kind: Any) -> Any:
    if get_origin(kind) is list:
        # BaseLoader leaves every item as text, so 007 and 1e-3 reach their own conversion intact.
        items = yaml.load(text if text.lstrip().startswith("[") else f"[{text}]", yaml.BaseLoader)
        if isinstance(items, list) and all(isinstance(item, str) for item in items):
            return [_convert(item, get_args(kind)[0]) for item in items]
    elif options := get_args(kind):
        for option in sorted(options, key=lambda option: option is str):
            with suppress(ValueError, KeyError):
                return _convert(text, option)
    elif kind is str:
        return text
    elif kind is bool:
        return _TRUTH[text.lower()]
    elif kind is NoneType:
        return {"none": None, "null": None}[text.lower()]
    elif kind is float and isfinite(float(text)):
        return float(text)
    elif kind is int and float(text).is_integer():
        return int(Decimal(text))
    raise ValueError(text)


def _describe(kind: Any) -> str:
    if get_origin(kind) is list:
        return f"a list in which each item is {_describe(get_args(kind)[0])}"
    return " or ".join(map(_describe, get_args(kind))) or _NAMES.get(kind, str(kind))
