"""Move the results of finished runs to where they belong, replacing nobody's work."""

import hashlib
import itertools
import json
import os
import stat
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path

from hubknn import shipped
from hubknn.runner import STOP_SIGNALS, CommandError, ignoring
from hubknn.study.output import DEFAULT_FOLDER, FIGURE_SUFFIXES, made_by

LEDGER = ".hubknn-written.json"  # the digests of the files that earlier runs put in a folder

Files = dict[Path, bytes]


def check_folder(folder: Path) -> None:
    """Refuse a folder that could not, or must not, take a run's results."""
    folder = folder.resolve()
    if folder.is_relative_to(shipped.FIGURES) or folder == shipped.NOTEBOOKS:
        raise CommandError(f"Only `hubknn reproduce --in-place` writes into {folder}.")
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise CommandError(f"{existing} is not a writable folder; choose another with --out.")


def deliver(
    results: Callable[[Path], Files], out: Path | None, name: str, inputs: list[Path]
) -> tuple[Path, Files]:
    """Write `results(folder)` to `out`, or else to a new folder; return the folder and the files.

    A new folder inside `out` takes them all if any file there must not, or cannot, be replaced.
    """
    if out is not None:
        files, ours = results(out), _replaceable(out, inputs)
        if kept := [path for path in files if os.path.lexists(path) and path not in ours]:
            reason = f"Your {kept[0]} stays as it is"
        else:
            # An earlier run's SVG, say, must not stay beside this run's PNG of the same name.
            outdated = _all_formats(path for path in files if path.suffix == ".png")
            try:
                write_all(files | _ledger(out, files), remove=(outdated & ours) - files.keys())
                return out, files
            except (PermissionError, NotADirectoryError, FileExistsError) as error:
                reason = f"{error.filename} is locked or cannot be replaced"
    folder = _new_folder(out or DEFAULT_FOLDER, name)
    files = results(folder)
    write_all(files | _ledger(folder, files))
    if out is not None:
        print(f"{reason}; this run's files are in {folder} instead.")
    return folder, files


def update_checkout(files: Files) -> None:
    """Refresh figures/ and the stored outputs, dropping figures that these notebooks gave up."""
    notebooks = [path for path in files if path.suffix == ".ipynb"]
    figures = {path.stem for path in files if path.suffix == ".png"}
    contents = {shipped.NOTEBOOKS / path.name: files[path] for path in notebooks}
    contents |= {shipped.FIGURES / path.name: files[path] for path in files if path.stem in figures}
    origins = [made_by(notebook.stem).encode() for notebook in notebooks]
    pictures = shipped.FIGURES.glob("*.png")
    earlier = (png for png in pictures if any(origin in png.read_bytes() for origin in origins))
    write_all(contents, remove=_all_formats(earlier) - contents.keys())


def write_all(files: Files, remove: Iterable[Path] = ()) -> None:
    """Write all of `files` and delete those to `remove`, or else change nothing.

    The new files are first written beside their places, in case the disk is full. The old ones
    are then moved aside, and are moved back if one turns out to be locked by another program.
    """
    drafts = {path: path.with_name(f".hubknn-new-{path.name}") for path in files}
    old = [path for path in (*files, *remove) if path.is_file()]
    backups = {path: path.with_name(f".hubknn-old-{path.name}") for path in old}
    with ignoring(*STOP_SIGNALS), ExitStack() as undo:
        for path, draft in drafts.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            undo.callback(draft.unlink, missing_ok=True)
            draft.write_bytes(files[path])
        for path, backup in backups.items():
            path.replace(backup)
            undo.callback(backup.replace, path)
        for path, draft in drafts.items():
            draft.replace(path)
            undo.callback(path.unlink)
        undo.pop_all()
        for backup in backups.values():
            backup.unlink()


def _all_formats(pictures: Iterable[Path]) -> set[Path]:
    return {png.with_suffix(suffix) for png in pictures for suffix in FIGURE_SUFFIXES}


def _new_folder(parent: Path, name: str) -> Path:
    """Create and return the first of `name-1`, `name-2`, ... that does not exist."""
    folders = (parent / f"{name}-{number}" for number in itertools.count(1))
    folder = next(folder for folder in folders if not folder.exists())
    folder.mkdir(parents=True)
    return folder


def _replaceable(folder: Path, inputs: list[Path]) -> set[Path]:
    """Return the files that earlier runs put in `folder`, unless changed, protected or an input."""
    digests = {folder / name: digest for name, digest in _read_ledger(folder).items()}
    return {
        path
        for path, digest in digests.items()
        if path.is_file() and not path.is_symlink() and path.stat().st_mode & stat.S_IWUSR
        if not any(map(path.samefile, inputs)) and _holds(path, digest)
    }


def _holds(path: Path, digest: str) -> bool:
    try:
        return _digest(path.read_bytes()) == digest
    except PermissionError:  # on Windows, another program can lock a file against reading too
        return False


def _ledger(folder: Path, files: Files) -> Files:
    """Return the ledger of `folder`, with `files` noted as ours to replace."""
    added = {path.relative_to(folder).as_posix(): _digest(files[path]) for path in files}
    return {folder / LEDGER: json.dumps(_read_ledger(folder) | added, indent=1).encode()}


def _read_ledger(folder: Path) -> dict[str, str]:
    return json.loads((folder / LEDGER).read_bytes()) if (folder / LEDGER).exists() else {}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
