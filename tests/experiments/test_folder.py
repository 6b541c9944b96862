import sys

import pytest

from setle import InvalidInput, MissingExtra, StoreLocked, UnsupportedFormat
from setle_agents.experiments.execution.cluster import RayWorkers
from setle_agents.experiments.execution.folder import open_folder
from setle_agents.experiments.memories import Memories
from setle_agents.experiments.tracking import Tracker
from setle_agents.running.run import RunSettings


def test_somebody_elses_folder_is_left_alone(tmp_path):
    (tmp_path / "report.md").write_text("mine")
    with pytest.raises(InvalidInput, match="not an experiment's"), open_folder(tmp_path):
        pass
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_folder_serves_one_experiment_at_a_time(tmp_path):
    with open_folder(tmp_path) as folder:
        (folder.scratch / "in-use").touch()
        with pytest.raises(StoreLocked), open_folder(tmp_path):
            pass
        assert (folder.scratch / "in-use").exists()


def test_a_damaged_result_is_missing_and_a_newer_one_is_refused(tmp_path):
    with open_folder(tmp_path) as folder:
        folder.save("key", RunSettings("Task"), b"[1]")
        assert folder.load("key", list[int]) == [1]
        path = tmp_path / "results" / "key.json"
        path.write_bytes(path.read_bytes()[:-3])
        assert folder.load("key", list[int]) is None
        path.write_text('{"format": 2}')
        with pytest.raises(UnsupportedFormat, match="version 2"):
            folder.load("key", list[int])


def test_missing_extras_are_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(MissingExtra, match=r"\[ray\]"):
        RayWorkers("local", 1)
    with open_folder(tmp_path) as folder, pytest.raises(MissingExtra, match=r"\[wandb\]"):
        Tracker(folder, "project", print)


def test_a_folder_is_not_taken_for_a_server(tmp_path):
    with pytest.raises(InvalidInput, match="must be a server"):
        Memories(str(tmp_path))
