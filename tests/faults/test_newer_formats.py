"""What a later release wrote is refused, and not a byte of it changes."""

import contextlib
import io
import shutil
import sqlite3

import pytest

import setle
from setle_memory.stores.changes import FORMAT_VERSION
from setle_memory.transfer import export_memory, import_memory, lines
from tests.support.episodes import random_episode


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != "setle.lock"}


@pytest.mark.parametrize("state", ["closed", "killed"])
def test_a_newer_folder(tmp_path, state):
    with setle.connect(closed := tmp_path / "closed") as memory:
        memory.add(random_episode(1))
    with contextlib.closing(sqlite3.connect(closed / "setle.sqlite")) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
        shutil.copytree(closed, tmp_path / "killed")  # there, only the WAL says so
    before = files(folder := tmp_path / state)
    assert ("setle.sqlite-wal" in before) == (state == "killed")
    for use in (setle.connect, lambda target: export_memory(str(target), io.BytesIO())):
        with pytest.raises(setle.UnsupportedFormat, match=f"format version {FORMAT_VERSION + 1}"):
            use(folder)
    assert files(folder) == before


def test_a_file_that_is_no_store(tmp_path):
    (tmp_path / "setle.sqlite").write_bytes(b"something else" * 100)
    before = files(tmp_path)
    with pytest.raises(setle.UnsupportedFormat, match="not a setle store"):
        setle.connect(tmp_path)
    assert files(tmp_path) == before


def test_a_newer_export_changes_no_memory(tmp_path):
    with setle.connect(tmp_path) as memory:
        memory.add(random_episode(1))
    before = files(tmp_path)
    export = lines.render(lines.Header(lines.FORMAT_VERSION + 1, ["default"])) + lines.render(
        random_episode(2)
    )
    with pytest.raises(setle.UnsupportedFormat, match="Upgrade setle"):
        import_memory(io.BytesIO(export), str(tmp_path))
    assert files(tmp_path) == before
