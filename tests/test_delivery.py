"""Results reach their folder all together, and replace nobody's work."""

import errno
from pathlib import Path

import pytest

from hubknn.runner.deliver import deliver
from tests.tiny_notebooks import contents

NAMES = ("a.csv", "a.png", "z.xlsx")


def put(content, out, names=NAMES):
    return deliver(lambda to: {to / name: content for name in names}, out, "run", inputs=[])[0]


def test_untouched_results_are_replaced_and_no_outdated_format_stays(tmp_path):
    put(b"old", tmp_path, [*NAMES, "a.svg", "other.png"])
    (tmp_path / "a.pdf").write_bytes(b"mine")
    assert put(b"new", tmp_path) == tmp_path
    found = {name: content for name, content in contents(tmp_path).items() if name[0] != "."}
    assert found == dict.fromkeys(NAMES, b"new") | {"other.png": b"old", "a.pdf": b"mine"}
    assert len(contents(tmp_path)) == len(found) + 1  # the ledger, and no draft or backup


@pytest.mark.parametrize("obstacle", ["edited", "read-only", "locked", "locked late"])
def test_one_file_in_the_way_keeps_all_old_results_and_all_new(
    tmp_path, monkeypatch, capsys, obstacle
):
    put(b"old", tmp_path)
    last, replace = tmp_path / "z.xlsx", Path.replace

    def refuse(source, target):
        # Windows refuses to move a file that a spreadsheet holds open.
        draft = target == last and source.name.startswith(".hubknn-new")
        if source == last if obstacle == "locked" else draft:
            raise PermissionError(errno.EACCES, "in use", str(last))
        return replace(source, target)

    if obstacle == "edited":
        last.write_bytes(b"with notes")
    elif obstacle == "read-only":
        last.chmod(0o444)
    else:
        monkeypatch.setattr(Path, "replace", refuse)
    before = contents(tmp_path)
    folder = put(b"new", tmp_path)
    assert contents(tmp_path) == before
    assert [(folder / name).read_bytes() for name in NAMES] == [b"new"] * 3
    assert str(last) in capsys.readouterr().out
