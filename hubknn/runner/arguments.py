"""The grammar of the command line."""

import argparse
from pathlib import Path

from hubknn.runner import commands
from hubknn.study.output import DEFAULT_FOLDER

_COMMANDS = {
    "reproduce": commands.reproduce,
    "run": commands.run,
    "predict": commands.predict,
    "list": commands.show,
    "copy": commands.copy,
}


def dispatch(argv: list[str]) -> None:
    """Call the command that `argv` names."""
    if argv[:1] == ["predict"]:  # it has a parser of its own
        return commands.predict(argv[1:])
    parser = _parser()
    namespace, extra = parser.parse_known_args(argv)
    arguments = vars(namespace)
    if extra:
        several = arguments.get("pairs") and not extra[0].startswith("-")
        hint = ". -p takes one value; to run once for each of several, use --sweep NAME VALUE..."
        parser.error(f"unrecognized arguments: {' '.join(extra)}{hint if several else ''}")
    arguments.pop("command")(**arguments)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="hubknn", description="Rerun the hubknn notebooks, and use the models that they save."
    )
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    parsers = {}
    for name, command in _COMMANDS.items():
        summary = command.__doc__
        parsers[name] = subparsers.add_parser(name, help=summary, description=summary)
        parsers[name].set_defaults(command=command)

    for name in ("reproduce", "list"):
        parsers[name].add_argument("names", nargs="*", metavar="NOTEBOOK", help="default: all")
    parsers["run"].add_argument(
        "name", metavar="NOTEBOOK", help="a name from `hubknn list`, its number, or an .ipynb file"
    )
    parsers["run"].add_argument(
        "-p",
        dest="pairs",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="set a parameter; write a list as '[0.01, 0.2]'",
    )
    parsers["run"].add_argument(
        "--sweep",
        dest="sweeps",
        nargs="+",
        action="append",
        default=[],
        metavar=("NAME", "VALUE"),
        help="run once for each value of one parameter, and put the figures side by side",
    )
    destination = parsers["reproduce"].add_mutually_exclusive_group()
    for group in (parsers["run"], destination):
        group.add_argument(
            "--out",
            type=Path,
            metavar="DIR",
            help=f"folder for the results (default: a new one in {DEFAULT_FOLDER}/)",
        )
    destination.add_argument(
        "--in-place",
        action="store_true",
        help="refresh the checkout's figures/ and the outputs stored in its notebooks",
    )
    for name in ("run", "reproduce"):
        parsers[name].add_argument(
            "--slides", action="store_true", help="draw with larger type, and also write SVG"
        )
    parsers["copy"].add_argument("folder", type=Path, metavar="DIR")
    return parser
