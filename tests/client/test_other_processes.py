import contextlib
import copy
import multiprocessing
import pickle

import gymnasium as gym
import pytest

import setle
from setle.transport import Transport
from tests.support.episodes import random_episode

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
FORK = multiprocessing.get_context("fork")


def add_in_a_child(memory, meanwhile=lambda: None):
    """What the child's `add` answered."""
    here, there = FORK.Pipe()

    def add():
        there.recv()
        try:
            with memory:
                there.send(memory.add(random_episode(1)))
        except setle.SetleError as error:
            there.send(error)

    child = FORK.Process(target=add)
    child.start()
    meanwhile()
    here.send("go")
    child.join()
    assert here.poll()
    return here.recv()


@pytest.mark.parametrize("parent_closes", [False, True])
def test_a_forked_child_never_writes_to_its_parents_folder(embedded, tmp_path, parent_closes):
    embedded.add(random_episode(0))
    answer = add_in_a_child(embedded, embedded.close if parent_closes else lambda: None)
    assert isinstance(answer, setle.StoreLocked)
    with setle.connect(tmp_path / "memory") as memory:
        memory.add(random_episode(2))
        assert [summary.id for summary in setle.all_episodes(memory)] == ["ep-0", "ep-2"]


@pytest.mark.parametrize("open_memory", ["http", "neo4j"], indirect=True)
def test_a_forked_child_has_a_connection_of_its_own(memory):
    memory.add(random_episode(0))
    assert add_in_a_child(memory).created
    assert memory.stats().episodes == 2


def test_a_bare_transport_leaves_its_parents_socket_alone(server_url):
    """The worker's clients use one without a `Memory` around it."""

    def port_used():
        transport.request("GET", "/healthz")
        return transport._idle[-1].sock.getsockname()[1]

    here, there = FORK.Pipe()
    with contextlib.closing(Transport(server_url)) as transport:
        own = port_used()
        child = FORK.Process(target=lambda: there.send(port_used()))
        child.start()
        child.join()
        assert here.poll()
        assert here.recv() != own == port_used()


def test_a_pickled_memory_is_the_same_memory_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with setle.connect("relative", "other") as memory:
        memory.add(pickle.loads(pickle.dumps(random_episode(0))))
        monkeypatch.chdir(tmp_path.parent)
        with pickle.loads(pickle.dumps(memory)) as twin:
            assert twin.get("ep-0") == random_episode(0)
        assert copy.deepcopy(setle.MemoryWrapper(gym.make("CartPole-v1"), memory)).memory is memory
