import contextlib
import subprocess
import sys
import threading
import time

import pytest

import setle
from setle import transport
from setle_cli.processes import json_line, setle_command, started
from setle_memory.core import keys
from setle_memory.core.evidence import EvidenceTable
from tests.support.episodes import json_episode, random_episode


def test_every_acknowledged_episode_survives_kill_9(tmp_path, monkeypatch):
    monkeypatch.setattr(transport, "_RETRY_DELAYS", ())
    acknowledged, seeds = [], iter(range(10**6))

    def write(url):
        with setle.connect(url) as memory, contextlib.suppress(setle.Unavailable):
            for seed in seeds:
                memory.add(random_episode(seed, rich=True))
                acknowledged.append(seed)

    for kill_after in (5, 40, 90):
        with started(setle_command("serve", "--memory", tmp_path, "--port", 0, "--json")) as server:
            url = json_line(server)["url"]
            writers = [threading.Thread(target=write, args=(url,)) for _ in range(4)]
            for writer in writers:
                writer.start()
            while len(acknowledged) < kill_after and writers[0].is_alive():
                time.sleep(0.001)
            server.kill()
            for writer in writers:
                writer.join()

    with setle.connect(tmp_path) as memory:
        stored = {int(summary.id.removeprefix("ep-")) for summary in setle.all_episodes(memory)}
        assert len(acknowledged) >= 90
        assert stored >= set(acknowledged)
        for seed in stored:
            assert memory.get(f"ep-{seed}") == (episode := random_episode(seed, rich=True))
            assert memory.recall(episode.moment(3), k=1).matches[0].episode_id == episode.id


def test_a_reopened_memory_answers_as_before(tmp_path):
    window = random_episode(2, rich=True).moment(3)
    with setle.connect(tmp_path) as memory:
        memory.add_all(random_episode(seed, rich=True) for seed in range(6))
        memory.delete("ep-0")
        memory.tasks.annotate("task", {"goals": 1})
        before = memory.recall(window, next_steps=2), memory.stats(), memory.tasks.list()
    with setle.connect(tmp_path) as memory:
        assert (memory.recall(window, next_steps=2), memory.stats(), memory.tasks.list()) == before


def test_an_interrupt_while_indexing_loses_nothing(embedded, monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(EvidenceTable, "add", interrupted)
        with pytest.raises(KeyboardInterrupt):
            embedded.add(random_episode(1))
    assert embedded.recall(random_episode(1).moment(0)).evidence[0].tried == 1
    assert not embedded.add(random_episode(1)).created


def test_a_second_process_is_told_to_use_the_server(tmp_path):
    with setle.connect(tmp_path):
        code = f"import setle; setle.connect({str(tmp_path)!r})"
        refused = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "StoreLocked" in refused.stderr
    assert "setle serve" in refused.stderr


@pytest.mark.parametrize(
    "target", ["", "localhost:8000", "htp://localhost:8000", "http:/localhost", "http://"]
)
def test_a_mistyped_address_does_not_become_a_folder(tmp_path, monkeypatch, target):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(setle.InvalidInput, match="http://host:8000"):
        setle.connect(target)
    assert not list(tmp_path.iterdir())


def test_stored_keys_are_those_of_format_1():
    episode = setle.wire.as_record(json_episode(), setle.Episode)
    state, step = keys.state_key(episode.states[0]), keys.step_key(episode.steps[0])
    (node,) = keys.node_ids(episode.states[0].objects.features)
    assert (keys.window_key([state, state], [step]), node, keys.fingerprint(episode)) == (
        1404091338105902680,
        "6df08fee9a04e5b0",
        "74b842ce74bb3fffd033e2a140c26861",
    )
