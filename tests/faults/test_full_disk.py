"""A limit on file size stands in for a full disk, which only root could make."""

import contextlib
import itertools
import resource
import subprocess

import pytest

import setle
from setle import patience, transport
from setle_cli.processes import json_line, setle_command, started
from setle_memory.core.index.compiling import compiled
from setle_memory.transfer import export_memory, replacing
from tests.support.episodes import random_episode
from tests.support.http import call

UNLIMITED = resource.getrlimit(resource.RLIMIT_FSIZE)
needs_prlimit = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="prlimit is Linux's")


def fill(memory):
    """How many episodes fitted."""
    seeds = itertools.count()
    with pytest.raises(setle.StorageFull, match="disk is full"):
        [patience.patiently(memory.add, random_episode(seed)) for seed in seeds]
    return next(seeds) - 1


@contextlib.contextmanager
def room_for(size):
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, UNLIMITED[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, UNLIMITED)


@needs_prlimit
def test_a_server_says_so_at_once_still_reads_and_writes_again_when_there_is_room(tmp_path, monkeypatch):
    with started(setle_command("serve", "--memory", tmp_path, "--port", 0, "--json")) as server:
        url = json_line(server)["url"]
        resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (300_000, UNLIMITED[1]))
        with setle.connect(url) as memory, monkeypatch.context() as patch:
            patch.setattr(transport.time, "sleep", lambda _: pytest.fail("It was retried"))
            assert (fitted := fill(memory)) > 2
            assert memory.stats().episodes == fitted
            assert memory.get("ep-1") == random_episode(1)
            assert memory.recall(random_episode(1).moment(3), k=1).matches[0].episode_id == "ep-1"
            assert call(url, "GET", "/readyz")[0] == 200
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, UNLIMITED)
            assert memory.add(random_episode(fitted)).created
    with setle.connect(tmp_path) as memory:
        assert memory.stats().episodes == fitted + 1


def test_sqlites_own_word_for_it_is_understood(embedded):
    embedded._backend.replica.store._db.execute("PRAGMA max_page_count = 30")
    assert fill(embedded) == embedded.stats().episodes


def test_a_memory_can_be_opened_and_exported_with_no_room_at_all(tmp_path):
    with setle.connect(tmp_path) as memory:
        memory.add_all(map(random_episode, range(3)))
    done = subprocess.run(
        setle_command("export", "-", "--memory", tmp_path),
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, UNLIMITED[1])),
    )
    assert done.stdout.endswith(b'"episodes":3}\n'), done.stderr


def test_a_loop_is_compiled_with_no_room_or_no_folder_for_its_cache():
    fileless = eval("lambda number: 2 * number")
    with room_for(0):
        assert compiled(lambda number: number + 1)(1) == compiled(fileless)(1) == 2


def test_an_export_that_does_not_fit_leaves_the_one_before(tmp_path):
    with setle.connect(tmp_path / "memory") as memory:
        memory.add(random_episode(1, steps=2_000))
    (backup := tmp_path / "backup").write_text("before")
    with room_for(2**21), pytest.raises(OSError, match="too large"), replacing(backup) as output:
        export_memory(str(tmp_path / "memory"), output)
    assert backup.read_text() == "before"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["backup", "memory"]
