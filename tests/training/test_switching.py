"""What agents see while a memory changes its encoder."""

import contextlib
import itertools
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import setle
from setle_cli.processes import result_of, setle_command
from setle_encoder.hosting import UNTRAINED
from setle_encoder.local import LocalHost
from setle_encoder.set_encoder import weights
from tests.support.deployment import Service, eventually
from tests.support.episodes import random_episode
from tests.support.neo4j import fresh_namespace

EPISODES = 200  # several commits of embeddings

DIE_HALF_WAY = """
import itertools, os, signal, sys
import setle
from setle_encoder.local import LocalHost

encode, calls = LocalHost.encode_episodes, itertools.count()
LocalHost.encode_episodes = lambda *args: os.kill(os.getpid(), signal.SIGKILL) if next(calls) == 2 else encode(*args)
setle.connect(sys.argv[1]).encoders.activate(sys.argv[2])
"""


def prepare(memory):
    """Fill the memory and publish a second version."""
    memory.add_all(random_episode(seed, steps=3) for seed in range(EPISODES))
    return memory.encoders.publish(weights.untrained(memory.stats().sizes, seed=7)).id


def finder_of(memory, seed, **options):
    """The version that answers. A moment finds itself only if the query and the index share a version."""
    answer = memory.recall(random_episode(seed, steps=3).moment(2), k=1, **options)
    best = answer.matches[0]
    assert (best.episode_id, best.score) == (f"ep-{seed}", pytest.approx(1, abs=1e-4))
    return answer.encoder


def test_recalls_inserts_and_deletes_go_on_while_it_re_embeds(embedded, monkeypatch):
    new, half_way, carry_on = prepare(embedded), threading.Event(), threading.Event()
    encode, calls = LocalHost.encode_episodes, itertools.count()

    def pausing(host, encoder, episodes):
        if encoder.id == new and next(calls) == 1:
            half_way.set()
            assert carry_on.wait(600)
        return encode(host, encoder, episodes)

    monkeypatch.setattr(LocalHost, "encode_episodes", pausing)
    with ThreadPoolExecutor(1) as pool:
        switch = pool.submit(embedded.encoders.activate, new)
        try:
            assert half_way.wait(600)
            embedded.add(random_episode(EPISODES, steps=3))
            for gone in "ep-1", "ep-70", "ep-190":  # already embedded, being embedded, and still to come
                embedded.delete(gone)
            assert {finder_of(embedded, seed) for seed in (0, 150, EPISODES)} == {UNTRAINED}
        finally:
            carry_on.set()
        switch.result()
    kept = set(range(EPISODES + 1)) - {1, 70, 190}
    assert {finder_of(embedded, seed) for seed in kept} == {new}
    assert embedded.recall(random_episode(70, steps=3).moment(2)).matches[0].episode_id != "ep-70"


def test_a_crash_half_way_leaves_the_old_version_and_the_work_done(tmp_path, monkeypatch):
    with setle.connect(tmp_path) as memory:
        new = prepare(memory)
    assert subprocess.run([sys.executable, "-c", DIE_HALF_WAY, tmp_path, new]).returncode == -signal.SIGKILL
    encode, embedded = LocalHost.encode_episodes, []
    monkeypatch.setattr(LocalHost, "encode_episodes", lambda *args: embedded.extend(args[2]) or encode(*args))
    with setle.connect(tmp_path) as memory:
        assert {finder_of(memory, seed) for seed in (0, EPISODES - 1)} == {UNTRAINED}
        with pytest.raises(setle.EncoderMismatch):
            finder_of(memory, 0, encoder=new)
        memory.encoders.activate(new)
        assert 0 < len(embedded) < EPISODES
        assert {finder_of(memory, seed) for seed in range(EPISODES)} == {new}


def test_every_replica_switches_once_and_a_pinned_run_does_not(neo4j_uri):
    namespace = fresh_namespace()
    with contextlib.ExitStack() as stack:
        urls = [stack.enter_context(Service("serve", "--memory", neo4j_uri)).url for _ in range(2)]
        replicas = [stack.enter_context(setle.connect(url, namespace)) for url in urls]
        new, seeds = prepare(replicas[0]), itertools.count(EPISODES)
        answered = [[], []]

        def act():
            for replica, versions in zip(replicas, answered, strict=True):
                replica.add(random_episode(seed := next(seeds), steps=3))
                versions.append(finder_of(replica, seed))
                assert finder_of(replica, seed, encoder=UNTRAINED) == UNTRAINED

        act()
        switch = stack.enter_context(ThreadPoolExecutor(1)).submit(replicas[0].encoders.activate, new)
        while not switch.done():
            act()
        switch.result()
        eventually(lambda: finder_of(replicas[1], 0) == new)  # with no write to prompt it
        act()
        for versions in answered:
            assert [version for version, _ in itertools.groupby(versions)] == [UNTRAINED, new]
        assert {finder_of(replicas[1], seed) for seed in range(EPISODES - 20, next(seeds))} == {new}


def test_one_command_rolls_back_with_the_episodes_stored_since(server_url):
    namespace = fresh_namespace()
    with setle.connect(server_url, namespace) as memory:
        memory.encoders.activate(new := prepare(memory))
        memory.add(random_episode(EPISODES, steps=3))
        command = setle_command("encoders", "--roll-back", "--memory", server_url, "--namespace", namespace)
        listed = result_of([*command, "--json"])["encoders"]
        assert [(info["id"], info["active"]) for info in listed] == [(UNTRAINED, True), (new, False)]
        assert {finder_of(memory, seed) for seed in (0, EPISODES)} == {UNTRAINED}
