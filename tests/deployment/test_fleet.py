"""Eight agent processes, two API replicas, one worker and one Neo4j, with the last two killed in turn."""

import contextlib
import json
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path

import setle
from setle import Window, wire
from tests.deployment import writer
from tests.support.deployment import Service, call, eventually
from tests.support.neo4j import ask, fresh_namespace, open_driver

AGENTS = 8


class Fleet:
    def __init__(self, roots):
        self.events = []
        self._processes = [
            subprocess.Popen(
                [sys.executable, "-m", writer.__name__, roots[agent % len(roots)], str(agent)],
                cwd=Path(__file__).parents[2],
                stdout=subprocess.PIPE,
            )
            for agent in range(AGENTS)
        ]
        self._readers = [threading.Thread(target=self._read, args=[p]) for p in self._processes]
        for reader in self._readers:
            reader.start()

    def _read(self, process):
        with process.stdout:
            for line in process.stdout:
                self.events.append(json.loads(line))

    def acknowledged(self, since=0):
        return [e["id"] for e in self.events[since:] if e["path"] == "episodes" and e["status"] < 300]

    def refusals(self, since=0):
        return [event for event in self.events[since:] if event["status"] >= 300]

    def let_each_store(self, count):
        since = len(self.events)

        def done():
            assert all(process.poll() is None for process in self._processes)
            assert {event["status"] for event in self.refusals()} <= {503}, self.refusals()[-1]
            stored = Counter(key.partition("-")[0] for key in self.acknowledged(since))
            return len(stored) == AGENTS and min(stored.values()) >= count

        eventually(done)

    def close(self):
        for process, reader in zip(self._processes, self._readers, strict=True):
            process.kill()
            process.wait()
            reader.join()


def survive_killing(victim, named, fleet, replicas, unaffected):
    since = len(fleet.events)
    victim.kill()
    eventually(lambda: any(named in event["detail"] for event in fleet.refusals(since)))
    for replica in replicas:
        status, answer = call(f"{replica.url}/readyz")
        assert (status, named in answer["detail"]) == (503, True)
        assert call(f"{replica.url}/healthz")[0] == 200
    assert call(*unaffected)[0] == 200
    victim.start()
    fleet.let_each_store(3)
    eventually(lambda: all(call(f"{replica.url}/readyz")[0] == 200 for replica in replicas))


def check_store(uri, namespace, acknowledged):
    """Returns the ids stored: those acknowledged, and any whose answer was on its way when the fleet stopped."""
    text = """
        MATCH (episode:Episode {namespace: $namespace})
        RETURN episode.id, COUNT { (episode)-[:HAS_STATE]->()-[:INFLUENCES]->()-[:OUTCOME]->() },
          COUNT { (episode)-[:HAS_STATE]->()-[:HAS_OBJECT]->() }
    """
    shared = """
        RETURN COUNT { (:Object {namespace: $namespace}) }, COUNT { (:Interaction {namespace: $namespace}) }
    """
    with open_driver(uri) as driver:
        rows = ask(driver, text, namespace=namespace)
        ((objects, interactions),) = ask(driver, shared, namespace=namespace)
    stored = {row[0] for row in rows}
    assert len(stored) == len(rows)
    assert stored >= set(acknowledged)
    assert {(row[1], row[2]) for row in rows} == {(writer.STEPS, 2 * (writer.STEPS + 1))}
    numbers = len({key.partition("-")[2] for key in stored})
    assert (objects, interactions) == (numbers + 1, numbers)
    return stored


def test_a_fleet_loses_and_doubles_nothing_while_neo4j_and_the_worker_are_killed(neo4j_server):
    namespace = fresh_namespace()
    with contextlib.ExitStack() as running:
        worker = running.enter_context(Service("worker"))
        serve = ("serve", "--memory", neo4j_server.uri, "--worker", worker.url)
        replicas = [running.enter_context(Service(*serve)) for _ in range(2)]
        roots = [f"{replica.url}/v1/namespaces/{namespace}" for replica in replicas]
        with contextlib.closing(Fleet(roots)) as fleet:
            fleet.let_each_store(10)
            assert fleet.refusals() == []
            assert {event["status"] for event in fleet.events if event["path"] == "episodes"} == {201}
            window = wire.encode(Window(writer.episode(0, 0).states[:1]), wire.JSON)
            survive_killing(neo4j_server, "Neo4j", fleet, replicas, (f"{roots[0]}/recall", window))
            survive_killing(worker, "worker", fleet, replicas, (f"{roots[0]}/episodes",))
        assert {event["status"] for event in fleet.refusals()} == {503}
        assert not [event for event in fleet.refusals() if "deadlock" in event["detail"].lower()]

        first, second = (running.enter_context(setle.connect(r.url, namespace)) for r in replicas)
        for agent, memory in enumerate((first, second), AGENTS):  # queues behind any write still under way
            memory.add(writer.episode(agent, 0))
        stored = check_store(neo4j_server.uri, namespace, fleet.acknowledged())
        for memory in (first, second):
            assert sorted(summary.id for summary in setle.all_episodes(memory)) == sorted(stored)
        for key in fleet.acknowledged():
            assert second.get(key) == writer.episode(*map(int, key.split("-")))
        assert first.stats() == second.stats()

        # Recall reads RAM alone, so only following the log can show one replica the other's writes.
        late = writer.episode(99, 0)
        first.add(late)
        eventually(lambda: second.recall(late.moment()).matches[0].episode_id == late.id)
        first.delete(late.id)
        eventually(lambda: late.id not in {m.episode_id for m in second.recall(late.moment()).matches})
